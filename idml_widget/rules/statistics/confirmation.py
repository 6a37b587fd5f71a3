"""Testing a frozen list of rules on records that the search never saw."""

from dataclasses import dataclass

import numpy as np

from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.statistics.tails import fisher, stratified

LEVEL = 0.05
_FIRST_SHARE = 0.8  # of the level; later searches share the rest
_CELLS = 2**18  # rules x strata tested at a time


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Every rule that has been tested on one set of held-out records. None is tested twice.

    Each search that brings new rules spends a share of the level on them, and the shares add up to
    less than one however many follow.
    """

    rules: np.ndarray
    p_values: np.ndarray
    """Corrected, and divided by their search's share."""
    shares: tuple[float, ...] = ()

    @classmethod
    def none(cls, max_conditions: int) -> "Verdicts":
        return cls(np.empty((0, 1 + max_conditions), np.int32), np.empty(0))

    def of(self, cache: RuleCache, ids: np.ndarray) -> np.ndarray:
        """The p-values of some rules; NaN for one that was never tested."""
        p_values = np.full(cache.size + 1, np.nan)
        p_values[cache.find(self.rules)] = self.p_values
        return p_values[ids]

    def with_tests_of(
        self,
        cache: RuleCache,
        ids: np.ndarray,
        tested: np.ndarray,
        evidence: np.ndarray,
        share: float | None = None,
    ) -> "Verdicts":
        """These verdicts, and those on the rules that have none. See `confirm`."""
        if not (new := np.isnan(self.of(cache, ids))).any():
            return self
        later = len(self.shares)
        share = share or ((1 - _FIRST_SHARE) / (later * (later + 1)) if later else _FIRST_SHARE)
        p_values = np.minimum(confirm(cache, ids[new], tested, evidence[new]) / share, 1.0)
        rules = np.concatenate([self.rules, cache.table.rules[ids[new]]])
        return Verdicts(rules, np.concatenate([self.p_values, p_values]), (*self.shares, share))


def confirm(
    cache: RuleCache, ids: np.ndarray, tested: np.ndarray, evidence: np.ndarray
) -> np.ndarray:
    """Corrected p-values for "this rule beats the base rate and each of its simpler forms".

    `tested` is [cache.size, strata, 2], each rule's records and hits among the held-out records.
    `evidence` ranks the rules and must owe nothing to those records.
    """
    step = max(1, _CELLS // tested.shape[1])
    parts = [_against_forms(cache, ids[at : at + step], tested) for at in range(0, len(ids), step)]
    # Weights of 1 / rank keep many weak candidates from taking the strong ones' power.
    ranks = np.argsort(np.argsort(-evidence, kind="stable")) + 1
    return holm(np.concatenate([np.empty(0), *parts]), 1 / ranks)


def _against_forms(cache: RuleCache, ids: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """An intersection-union test: all comparisons must hold, so the largest p-value counts."""
    owners, forms = cache.forms(ids)
    part, whole = tested.take(ids[owners], axis=0), tested.take(forms, axis=0)
    excess = part[..., 1] - part[..., 0] * (whole[..., 1] / np.maximum(whole[..., 0], 1))
    p_values = np.zeros(len(ids))
    p_values[owners[excess.sum(axis=1) <= 1e-9]] = 1.0
    ahead = p_values[owners] == 0
    part, whole = part[ahead], whole[ahead]
    tails = stratified(part, whole) if tested.shape[1] > 1 else fisher(part[:, 0], whole[:, 0])
    np.maximum.at(p_values, owners[ahead], tails)
    return p_values


def holm(p_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Holm's weighted step-down correction, which bounds the chance of any false finding."""
    order = np.argsort(p_values / weights, kind="stable")
    remaining = np.cumsum(weights[order][::-1])[::-1]
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] / weights[order] * remaining)
    return np.minimum(corrected, 1.0)
