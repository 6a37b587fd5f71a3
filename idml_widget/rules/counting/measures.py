"""A rule is four counts, and every measure derives from them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Counts:
    """The counts of many rules, one array entry each. This is what a fitness function receives.

    A record whose consequent field is missing is in none of the counts. With
    direction="lower", "the consequent" here is the absence of the one that was named.
    """

    count: np.ndarray
    """Records with the conditions and the consequent."""
    antecedent_count: np.ndarray
    """Records with the conditions."""
    consequent_count: np.ndarray
    """Records with the consequent."""
    n_records: np.ndarray
    simpler_confidence: np.ndarray
    """The highest confidence among the rule's simpler forms, the base rate included.

    With `adjust`, each form's confidence is standardised to the rule's mix of strata.
    """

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
