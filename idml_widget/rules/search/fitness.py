"""What makes one rule better than another."""

from collections.abc import Callable
from functools import partial

import numpy as np

from idml_widget.rules.counting.measures import Counts
from idml_widget.spelling import did_you_mean

type Fitness = Callable[[Counts], np.ndarray]

NAMES = ("informative", "support_confidence", "lift", "leverage")

# Far above ordinary significance, because a search picks the luckiest of some 100,000 rules.
_HALF_CREDIT_Z = 10.0


def evidence(counts: Counts) -> np.ndarray:
    """By how many standard errors a rule beats its best simpler form.

    On the arcsine scale the error depends on the count alone, so it does not vanish at 0 or 1.
    """
    rise = np.arcsin(np.sqrt(counts.confidence)) - np.arcsin(np.sqrt(counts.simpler_confidence))
    return 2 * rise * np.sqrt(counts.antecedent_count)


def informative(counts: Counts) -> np.ndarray:
    """The rise in confidence over the best simpler form, discounted where evidence is thin."""
    squared = evidence(counts) ** 2
    return counts.improvement * squared / (squared + _HALF_CREDIT_Z**2)


def support_confidence(counts: Counts, beta: float = 1.0, gamma: float = 1.0) -> np.ndarray:
    """The fitness of Mlakar et al. (2017)."""
    return (beta * counts.support + gamma * counts.confidence) / (beta + gamma)


def choose_fitness(fitness: str | Fitness, beta: float, gamma: float) -> Fitness:
    """The function that a setting names."""
    if callable(fitness):
        return partial(_checked, fitness)
    if fitness not in NAMES:
        hint = did_you_mean(fitness, NAMES) or f" Choose from {', '.join(NAMES)}, or a function."
        raise ValueError(f"No fitness {fitness!r}.{hint}")
    if fitness == "support_confidence":
        if beta + gamma == 0:
            raise ValueError("beta and gamma are both 0. Give support or confidence some weight.")
        return partial(support_confidence, beta=beta, gamma=gamma)
    return informative if fitness == "informative" else partial(_measure, fitness)


def _measure(name: str, counts: Counts) -> np.ndarray:
    return getattr(counts, name)


def _checked(fitness: Fitness, counts: Counts) -> np.ndarray:
    scores = np.asarray(fitness(counts), float)
    if scores.shape != counts.count.shape or not (scores < np.inf).all():
        raise ValueError(
            "A fitness function gets the counts of many rules as arrays and must return a finite "
            "number for each (or -inf to reject it), as `lambda c: c.support * c.lift` does."
        )
    return scores
