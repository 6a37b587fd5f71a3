"""Giving the surest rules their best range and their best absence.

Flights favour the fittest rules. A common rule with a modest gain is seldom among those, and yet
it is what gets confirmed, so its ends should not be left to luck.
"""

import numpy as np
from scipy import sparse

from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.counting.conditions import ALWAYS
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.index import Index
from idml_widget.rules.counting.space import Space
from idml_widget.rules.search.fitness import evidence

_SURE, _PROMISING = 4.0, 2.5  # standard errors: of a rule to be narrowed, and of what narrows it
_MOST_CELLS = 2**22  # rules x items x strata at a time


class Narrowing:
    """Counts a rule with each band and common code, from which every range and absence follows."""

    def __init__(self, space: Space, allowed: np.ndarray) -> None:
        conditions = space.conditions
        is_absence = np.arange(len(conditions)) >= conditions.absences.start
        is_range = conditions.is_number & allowed[conditions.ranges].any()
        self._choices = np.flatnonzero(allowed & (is_range | is_absence))
        self._is_range, self._is_absence = allowed & is_range, is_absence[self._choices]
        owners, items = conditions.items_of(self._choices)
        self._items, places = np.unique(items, return_inverse=True)
        self._sums = sparse.csr_array(
            (np.ones(len(items)), (owners, places)), (len(self._choices), len(self._items))
        )
        self._done = np.empty(0, np.int64)
        self.counted = 0

    def narrow(
        self,
        cache: RuleCache,
        ids: np.ndarray,
        n: int,
        index: Index,
        counter: Counter,
        progress: Progress,
    ) -> Job[np.ndarray]:
        """New rules from the `n` surest of some passing rules that have not had their turn."""
        table, space = cache.table, cache.space
        n = min(n, max(1, _MOST_CELLS // (max(1, len(self._items)) * space.strata.size)))
        bases = self._bases(cache, ids)[:n] if len(self._choices) and len(ids) else ids[:0]
        if not len(bases):
            return table.rules[:0]
        self._done = np.concatenate([self._done, bases])
        rules = table.rules[bases]
        joined = np.column_stack(
            [rules.repeat(len(self._items), axis=0), np.tile(self._items, len(bases))]
        )
        counts = cache.as_hits((yield from counter.count(index, joined, progress)))
        self.counted += len(joined)

        # The score test of Mantel and Haenszel, for each part of a rule against the remainder.
        covered, hits = np.moveaxis(counts.reshape(len(bases), len(self._items), -1, 2), -1, 0)
        sizes, found = np.moveaxis(table.by_stratum[bases][:, None], -1, 0)
        risk = found / np.maximum(sizes, 1)
        excess = self._sums @ (hits - covered * risk).sum(axis=2).T
        variance = self._sums @ (covered * risk * (1 - risk)).sum(axis=2).T
        whole = (sizes * risk * (1 - risk)).sum(axis=2).T
        excess[self._is_absence] *= -1
        scores = excess / np.sqrt(np.maximum(variance * (1 - variance / (whole + 1e-9)), 1e-3))
        subjects = space.conditions.lineage[:, 0]
        scores[(subjects[self._choices, None, None] == subjects[rules]).any(axis=2)] = 0

        narrowed = []
        for kind in (self._is_absence, ~self._is_absence):
            own = scores * kind[:, None]
            at = np.flatnonzero(own.max(axis=0) >= _PROMISING)
            narrowed.append(rules[at])
            narrowed[-1][np.arange(len(at)), rules[at].argmin(axis=1)] = self._choices[
                own.argmax(axis=0)[at]
            ]
        return np.concatenate(narrowed)

    def _bases(self, cache: RuleCache, ids: np.ndarray) -> np.ndarray:
        """Surest first: each rule if it has room, and each without one of its ranges."""
        strength = evidence(cache.counts(ids))
        sure = strength >= _SURE
        ids = ids[sure][np.argsort(-strength[sure], kind="stable")]
        rules, steps = cache.table.rules[ids, 1:], cache.space.wider.shape[1]
        roomy = np.where((rules == ALWAYS).any(axis=1), ids, -1)
        without = np.where(self._is_range[rules], cache.table.simpler[ids, ::steps], -1)
        bases = np.column_stack([without, roomy]).ravel()
        bases = bases[np.sort(np.unique(bases, return_index=True)[1])]
        return bases[(bases >= 0) & ~np.isin(bases, self._done)]
