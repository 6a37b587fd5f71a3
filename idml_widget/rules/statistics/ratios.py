"""Risk ratios and their 95% intervals, crude and within strata."""

import numpy as np

Z_95 = 1.959963984540054


def cells_of(own: np.ndarray, base: np.ndarray) -> np.ndarray:
    """Count pairs of rules and of their bare consequents, as 2x2 tables along a new first axis.

    The order is: both; the conditions only; the consequent only; neither.
    """
    others = base - own
    return np.stack(
        [own[..., 1], own[..., 0] - own[..., 1], others[..., 1], others[..., 0] - others[..., 1]]
    )


def risk_ratio(cells: np.ndarray, extra_variance: np.ndarray | float = 0.0) -> np.ndarray:
    """[3, rules]: the Mantel-Haenszel risk ratio of [4, rules, strata], and its 95% interval.

    The variance is Greenland and Robins's. With one stratum these are the crude ratio and Katz's
    interval. `extra_variance` widens it for records that share a patient. Where a side has no
    case, or nothing but cases, the interval comes from adding a half to each cell of the pooled
    table. All are NaN if no stratum has both a case and records of either side.
    """
    a, b, c, d = cells.astype(float)
    ratio, _ = _pooled(a, b, c, d)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Each stratum that compares anything gets its share of the half.
        sizes = (a + b + c + d) * (a + b > 0) * (c + d > 0)
        is_empty = (np.einsum("crs,rs->cr", cells, sizes) == 0).any(axis=0)
        half = 0.5 * is_empty[:, None] * sizes / sizes.sum(axis=1, keepdims=True)
        centre, variance = _pooled(a + half, b + half, c + half, d + half)
        spread = np.exp(Z_95 * np.sqrt(np.maximum(variance, 0) + extra_variance))
    return np.stack([ratio, np.minimum(centre / spread, ratio), np.maximum(centre * spread, ratio)])


def _pooled(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    inside, outside = a + b, c + d
    total = np.where(inside + outside > 0, inside + outside, 1)
    above, below = (a * outside / total).sum(axis=1), (c * inside / total).sum(axis=1)
    spread = ((inside * outside * (a + c) - a * c * total) / total**2).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return above / below, spread / (above * below)


def is_explained(crude: np.ndarray, adjusted: np.ndarray) -> np.ndarray:
    """Whether adjusting takes away a clear ratio: most of it, and all certainty of its direction.

    So it does too where nothing is left to compare, as for a rule about age alone.
    """
    raised, lowered = crude[1] > 1, crude[2] < 1
    stays = np.where(
        raised,
        (adjusted[1] > 1) | (adjusted[0] >= np.sqrt(crude[0])),
        (adjusted[2] < 1) | (adjusted[0] <= np.sqrt(crude[0])),
    )
    return (raised | lowered) & ~stays
