"""One-sided tests that hits are commoner in a part of some records than in the remainder.

Arguments are count pairs, records and hits, for the part and for the whole. The part must have
more hits than chance gives it.
"""

import numpy as np
from scipy.special import gammaln, ndtr, xlogy

_TERMS = np.arange(8)  # of a tail, summed at a time


def fisher(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Fisher's exact test, on [tests, 2].

    SciPy's hypergeom.sf gives the same values, but takes seconds for the tests of one run.
    """
    (n, k), (total, hits) = part.T.astype(float), whole.T.astype(float)
    cells = np.stack([k, n - k, hits - k, total - n - hits + k])
    margins = np.stack([n, total - n, hits, total - hits])
    term = np.exp((gammaln(margins + 1) - gammaln(cells + 1)).sum(axis=0) - gammaln(total + 1))
    tails, going, done = term.copy(), np.arange(len(term)), 0
    while len(going):
        steps = done + np.arange(len(_TERMS) + done)[:, None]
        a, b, c, d = cells[:, going]
        terms = term * np.cumprod(
            (b - steps) * (c - steps) / ((a + 1 + steps) * (d + 1 + steps)), axis=0
        )
        tails[going] += terms.sum(axis=0)
        matters = terms[-1] > 1e-12 * tails[going]
        going, term, done = going[matters], terms[-1, matters], done + len(steps)
    return np.minimum(tails, 1.0)


def stratified(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Fisher's test within strata, on [tests, strata, 2].

    This is Skovgaard's (1987) saddlepoint approximation, with a continuity correction. The usual
    chi-squared one of Mantel and Haenszel can be a hundred times too small for a rare outcome.
    """
    (n, k), (total, hits) = np.moveaxis(part, -1, 0), np.moveaxis(whole, -1, 0)
    varies = (n > 0) & (n < total) & (hits > 0) & (hits < total)
    test = np.nonzero(varies)[0]
    n, k, total, hits = (counts[varies].astype(float) for counts in (n, k, total, hits))

    def summed(values: np.ndarray) -> np.ndarray:
        return np.bincount(test, values, minlength=len(part))

    def cells(log_odds: np.ndarray) -> np.ndarray:
        """Each stratum's 2x2 table with its own margins and this odds ratio."""
        odds = np.exp(log_odds)[test]
        linear = total + (odds - 1) * (n + hits)
        a = 2 * odds * n * hits / (linear + np.sqrt(linear**2 - 4 * (odds - 1) * odds * n * hits))
        return np.maximum(np.stack([a, n - a, hits - a, total - n - hits + a]), 1e-12)

    log_odds = np.zeros(len(part))
    fitted = by_chance = cells(log_odds)
    observed = np.maximum(summed(k) - 0.5, summed(by_chance[0]))
    for _ in range(50):  # Newton's method for the common odds ratio that gives what was observed
        variance = summed(1 / (1 / fitted).sum(axis=0))
        step = (observed - summed(fitted[0])) / variance
        if not (np.abs(step) > 1e-6).any():
            break
        log_odds += np.clip(step, -2, 2)
        fitted = cells(log_odds)

    a, b, c, d = fitted
    w = np.sqrt(2 * np.maximum(summed(xlogy(fitted, fitted / by_chance).sum(axis=0)), 1e-12))
    narrowing = summed(np.log((a * b / n + c * d / (total - n)) * total / (hits * (total - hits))))
    log_u = (
        np.log(2 * np.sinh(np.maximum(log_odds, 1e-12) / 2)) + (np.log(variance) + narrowing) / 2
    )
    return np.where(w > 0.1, ndtr(-w - (log_u - np.log(w)) / w), 1.0)
