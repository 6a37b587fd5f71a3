"""From scores to chances. They start modest, and patients held out of the fit move them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax, softmax

from idml_widget.cohorts.learning.arrays import Flags, Floats, Ints

PRIOR_PATIENTS = 3  # what a first guess of a class's centre and share is worth
SHARPNESS = 0.65  # from standardised scores to log chances, before any answers
SHARE_WEIGHT = 0.35  # of a class's log share of the answers
USUAL_SHARES = (1 / 40, 0.18)  # of all patients: for most cohorts, and for a large, clear one
OVERSIZE = 5  # a cohort takes a 1% risk of being this many times its true size
MISSED = (0.01, 0.1, 0.25, 0.45, 0.7)  # shares of a cohort that may look like anybody else


class Examples(NamedTuple):
    """The patients whom the feedback mentions."""

    rows: Ints
    member: Flags  # [examples, classes]
    outside: Flags  # [examples, classes] known not to belong there
    lassoed: Flags  # [examples]
    asked: Flags  # [examples]


@dataclass(frozen=True, eq=False)
class Exhaustive:
    """Everyone is in one of the classes: linear discriminants of the scores, then a softmax."""

    turn: Floats  # [classes, classes]
    offset: Floats

    @classmethod
    def of(cls, scores: Floats, examples: Examples) -> "Exhaustive":
        # The members of a lasso predict each other, which says nothing of the rest of the map.
        checked = ~examples.lassoed & examples.member.any(axis=1)
        held_out, member = scores[examples.rows[checked]], examples.member[checked]
        count, n_classes = member.sum(axis=0) + PRIOR_PATIENTS, member.shape[1]
        corners = 0.7 * np.sqrt(n_classes) * (np.eye(n_classes) - 1 / n_classes)
        centres = (member.T @ held_out + PRIOR_PATIENTS * corners) / count[:, None]
        middle = centres.mean(axis=0)
        turn = (centres - middle).T
        turn = turn / (np.sqrt((scores @ turn).var(axis=0).mean()) + 1e-3)
        offset = SHARE_WEIGHT * np.log(count) - ((centres + middle) * turn.T).sum(axis=1) / 2
        # The posterior mean of the softmax's factor, with a log-normal prior.
        drift, logits = np.linspace(-2, 3, 26), SHARPNESS * (held_out @ turn + offset)
        fit = np.array([log_softmax(np.exp(d) * logits, axis=1)[member].sum() for d in drift])
        factor = SHARPNESS * np.exp(softmax(fit - (drift / 0.3) ** 2 / 2) @ drift)
        return cls(factor * turn, factor * offset)

    def __call__(self, scores: Floats) -> tuple[Floats, Floats]:
        """Chances [patients, classes], and the claims: the chances again, with the best at 1."""
        chances = softmax(scores @ self.turn + self.offset, axis=1)
        return chances, chances / chances.max(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class WithBackground:
    """A patient is in none of the classes until a score says otherwise."""

    curves: list[tuple[Floats, Floats, float]]
    """For each class: scores, the chance at each, and the chance from which a patient belongs."""

    @classmethod
    def of(cls, scores: Floats, examples: Examples) -> "WithBackground":
        return cls([_curve(column, examples, index) for index, column in enumerate(scores.T)])

    def __call__(self, scores: Floats) -> tuple[Floats, Floats]:
        """Chances [patients, classes], and each class's claim, which is enough from 1."""
        pairs = zip(scores.T, self.curves, strict=True)
        alone = np.column_stack([np.interp(score, x, y) for score, (x, y, _) in pairs])
        odds = alone / (1 - alone)
        chances = odds / (1 + odds.sum(axis=1, keepdims=True))  # the classes exclude each other
        claims = alone / [least for *_, least in self.curves]
        return chances, np.where(claims >= 1, 1 + chances, claims)


def clumped(scores: Floats, members: Ints) -> float:
    """The log odds that standardised scores fall into two clumps, with the members on top."""
    # Kurtosis less squared skewness is 3 for a normal curve and 1 for two separate clumps.
    shape = np.square(scores**2).mean() - (scores**2 * scores).mean() ** 2
    return float(np.min([2.05 - shape, scores[members].mean() - 0.9, 0.5])) / 0.08


def _curve(scores: Floats, examples: Examples, index: int) -> tuple[Floats, Floats, float]:
    """The posterior mean of a logistic curve from score to chance, over a grid of such curves.

    An example that was sought out shows where members score. An answer also shows how many of the
    patients who score so are members. Together with a prior, that settles the cohort's size.
    """
    counts, edges = np.histogram(scores, 120)
    at, shares = (edges[1:] + edges[:-1]) / 2, counts / len(scores)
    middles = np.linspace(at[0], at[-1] + 1, 40)
    grid = np.meshgrid([0, 1], np.linspace(-1.5, 2, 6), middles, MISSED, indexing="ij")
    clear, drift, middle, missed = (axis.reshape(-1, 1) for axis in grid)
    slope, top = (1.3 + 2 * clear) * np.exp(drift), (0.75 + 0.25 * clear) * (1 - missed)
    alike = len(MISSED)  # successive curves that rise in the same way
    curves = top * expit(slope[::alike] * (at - middle[::alike])).repeat(alike, axis=0)
    curves = np.clip(curves + missed / (1 - missed) * (curves @ shares)[:, None], 1e-5, 0.999)
    sizes = curves @ shares

    own, member = scores[examples.rows], examples.member[:, index]
    yes, no, sought = (
        np.histogram(own[among], edges)[0]
        for among in (
            member & examples.asked,
            examples.outside[:, index] & examples.asked,
            member & ~examples.asked & ~examples.lassoed,
        )
    )
    usual = np.take(USUAL_SHARES, clear.ravel())
    if (lassoed := member & examples.lassoed).any():
        # A lasso stands for all who score nearer to it than to the average patient.
        usual[:] = max((scores > 0.45 * own[lassoed].mean()).mean(), USUAL_SHARES[0] / 10)
    width = 0.47 - 0.2 * clear.ravel() + (yes.sum() + no.sum()) / 60
    unusual = (drift**2 + clear * (5 * drift.clip(max=0) ** 2 + 40 * missed)).ravel()
    prior = log_softmax((-((np.log(sizes / usual) / width) ** 2) / 2 - unusual).reshape(2, -1), 1)
    prior[1] += clumped(scores, examples.rows[member])  # a sign of a large, clear cohort
    members, others = np.flatnonzero(yes + sought), np.flatnonzero(no)
    fit = np.log(curves[:, members]) @ (yes + sought)[members] - sought.sum() * np.log(sizes)
    posterior = softmax(prior.ravel() + fit + np.log1p(-curves[:, others]) @ no[others])
    chance = posterior @ curves
    # The cut with the best expected F1 score lies at half of that score (Lipton et al. 2014).
    found, taken = np.cumsum((chance * shares)[::-1]), np.cumsum(shares[::-1])
    cuts = [(found / (found[-1] + taken)).max(), 2 * min(found[-1], 0.25)]  # above the usual chance
    most = OVERSIZE * np.quantile(sizes, 0.01, weights=posterior, method="inverted_cdf")
    return at, chance, float(max(*cuts, np.interp(most, taken, chance[::-1])))
