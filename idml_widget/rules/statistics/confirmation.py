"""Testing a frozen list of rules on records that the search never saw."""

import math

import numpy as np

from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.counting.compiled import inlined, kernel

LEVEL = 0.05


def confirm(
    cache: RuleCache, ids: np.ndarray, tested: np.ndarray, evidence: np.ndarray
) -> np.ndarray:
    """Corrected p-values for "this rule beats the base rate and each of its simpler forms".

    `tested` is [cache.size, 2], each rule's counts on the held-out records. `evidence` ranks the
    rules and must come from the searched records alone.
    """
    owners, forms = cache.forms(ids)
    # An intersection-union test: all comparisons must hold, so the largest p-value is the rule's.
    p_values = np.zeros(len(ids))
    np.maximum.at(p_values, owners, fisher_greater(tested[ids[owners]], tested[forms]))
    # Weights of 1 / rank keep many weak candidates from taking the strong ones' power.
    ranks = np.argsort(np.argsort(-evidence, kind="stable")) + 1
    return holm(p_values, 1 / ranks)


def holm(p_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Holm's weighted step-down correction, which bounds the chance of any false finding."""
    order = np.argsort(p_values / weights, kind="stable")
    remaining = np.cumsum(weights[order][::-1])[::-1]
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] / weights[order] * remaining)
    return np.minimum(corrected, 1.0)


@inlined
def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def fisher_greater(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Fisher's one-sided exact test that the outcome is commoner in a part than in the remainder.

    Both arguments are [tests, 2]: records, and those of them with the outcome. SciPy's
    hypergeom.sf gives the same values, but takes seconds for the tests of one run.
    """
    p_values = np.empty(len(part))
    _sum_tails(part, whole, p_values)
    return p_values


@kernel
def _sum_tails(part: np.ndarray, whole: np.ndarray, p_values: np.ndarray) -> None:
    for at in range(len(part)):
        n, observed, total, cases = part[at, 0], part[at, 1], whole[at, 0], whole[at, 1]
        # Sum the tail that leads away from the mean, where the terms soon vanish.
        upper = observed * total > n * cases
        k = observed if upper else observed - 1
        lowest, highest = max(0, n + cases - total), min(n, cases)
        tail = term = 0.0
        if k >= lowest:
            ways = _log_choose(cases, k) + _log_choose(total - cases, n - k)
            term = math.exp(ways - _log_choose(total, n))
        while lowest <= k <= highest and term > 1e-17 * tail:
            tail += term
            if upper:
                term *= (cases - k) / (k + 1) * (n - k) / (total - cases - n + k + 1)
            else:
                term *= k / (cases - k + 1) * (total - cases - n + k) / (n - k + 1)
            k += 1 if upper else -1
        p_values[at] = min(1.0, tail) if upper else 1.0 - tail
