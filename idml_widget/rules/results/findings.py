"""A ranked list of rules, as a table and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.counting.measures import Counts, risk_ratio
from idml_widget.rules.statistics.confirmation import LEVEL

_COUNTS = ("count", "antecedent_count", "consequent_count", "n_records")
_MEASURES = ("support", "confidence", "lift", "leverage", "improvement")


def titled(name: str, title: str) -> str:
    """An item as people read it: "DX=428.0 (Congestive heart failure)"."""
    return f"{name} ({title})" if title else name


@dataclass(frozen=True, eq=False)
class Findings:
    """Arrays with one line per rule, best first. Count pairs are as Counter.count gives them."""

    items: pd.DataFrame
    rules: np.ndarray
    counts: Counts
    fitness: np.ndarray
    without: np.ndarray  # [rules, conditions, 2] the counts with that condition dropped
    p_values: np.ndarray | None = None
    held_out: np.ndarray | None = None  # [rules, 2]
    weighted: np.ndarray | None = None  # [rules, 2]
    extra_variance: np.ndarray | float = 0.0

    @classmethod
    def of(cls, items: pd.DataFrame, cache: RuleCache, ids: np.ndarray) -> "Findings":
        """Copy judged rules out of the cache."""
        rules = cache.table.rules[ids]
        positions = range(1, rules.shape[1])
        padded = np.column_stack([rules, np.full(len(ids), -1, np.int32)])
        forms = [cache.find(np.delete(padded, at, axis=1)) for at in positions]
        without = cache.table.counts[np.column_stack(forms)]
        return cls(items, rules, cache.counts(ids), cache.table.fitness[ids], without)

    def __len__(self) -> int:
        return len(self.rules)

    @cached_property
    def names(self) -> list[str]:
        """Each item's name."""
        return self.items["name"].tolist()

    @cached_property
    def titles(self) -> list[str]:
        return self.items["title"].tolist()

    @cached_property
    def labels(self) -> list[str]:
        """Each item's name with its title."""
        return list(map(titled, self.names, self.titles))

    def positions(self, labels: Sequence[int] | np.ndarray | None) -> np.ndarray:
        """Check row labels of the table. None stands for all of them."""
        rows = np.arange(len(self)) if labels is None else np.asarray(labels)
        if rows.ndim != 1 or (len(rows) and rows.dtype.kind not in "iu"):
            raise ValueError("Name rules by their row labels in rules_, which are whole numbers.")
        if (wrong := rows[(rows < 0) | (rows >= len(self))]).size:
            raise ValueError(f"No rule {wrong[0]}: rules_ has {len(self):,} rows, labelled from 0.")
        return rows.astype(np.int64)

    def key(self, label: int) -> list[int]:
        """A rule's item positions: the consequent, then the conditions."""
        return [item for item in self.rules[self.positions([label])[0]].tolist() if item >= 0]

    def spelt(self, rows: np.ndarray, words: list[str]) -> list[str]:
        """Some rules as "A & B → C", given a word for each item."""
        return [
            f"{' & '.join(words[item] for item in conditions if item >= 0)} → {words[consequent]}"
            for consequent, *conditions in self.rules[rows].tolist()
        ]

    @cached_property
    def measures(self) -> dict[str, np.ndarray]:
        """The numeric columns of the table."""
        columns = {name: getattr(self.counts, name) for name in _COUNTS + _MEASURES}
        ratio, low, high = risk_ratio(self.counts, self.extra_variance)
        p_values = np.full(len(self), np.nan) if self.p_values is None else self.p_values
        columns |= {"risk_ratio": ratio, "risk_ratio_low": low, "risk_ratio_high": high}
        columns |= {"fitness": self.fitness, "p_value": p_values, "confirmed": p_values <= LEVEL}
        for kind, pairs in (("held_out", self.held_out), ("weighted", self.weighted)):
            if pairs is not None:
                columns |= {f"{kind}_count": pairs[:, 1], f"{kind}_antecedent_count": pairs[:, 0]}
        return columns

    def to_frame(self, labels: Sequence[int] | np.ndarray | None = None) -> pd.DataFrame:
        """The table that users get as `rules_`, or some of its rows."""
        rows = self.positions(labels)
        index = pd.RangeIndex(len(rows)) if labels is None else pd.Index(rows)

        def sets(part: np.ndarray) -> pd.Series:
            named = [frozenset(self.names[i] for i in line if i >= 0) for line in part.tolist()]
            return pd.Series(named, index, dtype=object)

        return pd.DataFrame(
            {
                "antecedents": sets(self.rules[rows, 1:]),
                "consequents": sets(self.rules[rows, :1]),
                **{name: column[rows] for name, column in self.measures.items()},
                "description": pd.Series(self.spelt(rows, self.labels), index, dtype=str),
            }
        )
