"""A rule is four counts, and every measure derives from them."""

from dataclasses import dataclass

import numpy as np

_Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Counts:
    """The counts of many rules, one array entry each. This is what a fitness function receives.

    A record whose consequent field is missing is in none of the counts.
    """

    count: np.ndarray
    """Records with the conditions and the consequent."""
    antecedent_count: np.ndarray
    """Records with the conditions."""
    consequent_count: np.ndarray
    """Records with the consequent."""
    n_records: np.ndarray
    simpler_confidence: np.ndarray
    """The highest confidence among the rule's simpler forms, the base rate included."""

    @property
    def support(self) -> np.ndarray:
        return self.count / self.n_records

    @property
    def confidence(self) -> np.ndarray:
        return self.count / self.antecedent_count

    @property
    def base_rate(self) -> np.ndarray:
        return self.consequent_count / self.n_records

    @property
    def lift(self) -> np.ndarray:
        return self.confidence / self.base_rate

    @property
    def leverage(self) -> np.ndarray:
        return self.support - self.base_rate * self.antecedent_count / self.n_records

    @property
    def improvement(self) -> np.ndarray:
        return self.confidence - self.simpler_confidence

    @property
    def cells(self) -> np.ndarray:
        """[4, rules]: both; the conditions only; the consequent only; neither."""
        only_conditions = self.antecedent_count - self.count
        only_consequent = self.consequent_count - self.count
        neither = self.n_records - self.antecedent_count - only_consequent
        return np.stack([self.count, only_conditions, only_consequent, neither])


def risk_ratio(counts: Counts, extra_variance: np.ndarray | float = 0.0) -> np.ndarray:
    """[3, rules]: risk with the conditions over risk without them, and its 95% interval.

    The interval is Katz's, on the log scale, with a half added to each cell where one is empty.
    `extra_variance` widens it for records that share a patient. The ratio and its upper limit are
    infinite where the consequent never occurs without the conditions.
    """
    cells = counts.cells
    with np.errstate(divide="ignore"):
        ratio = counts.confidence / (cells[2] / (cells[2] + cells[3]))
    a, b, c, d = cells + 0.5 * (cells == 0).any(axis=0)
    centre = (a / (a + b)) / (c / (c + d))
    variance = 1 / a - 1 / (a + b) + 1 / c - 1 / (c + d) + extra_variance
    spread = np.exp(_Z_95 * np.sqrt(variance))
    return np.stack([ratio, np.minimum(centre / spread, ratio), np.maximum(centre * spread, ratio)])
