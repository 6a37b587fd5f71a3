"""A ranked list of rules, as a table and in words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.counting.conditions import ALWAYS, Conditions
from idml_widget.rules.statistics.confirmation import LEVEL
from idml_widget.rules.statistics.description import Columns, crude
from idml_widget.rules.statistics.ratios import cells_of

type Labels = Sequence[int] | np.ndarray | pd.Index | None
"""Row labels of the table. None stands for all of them."""


@dataclass(frozen=True, eq=False)
class Findings:
    """Arrays with one line per rule, best first."""

    conditions: Conditions
    rules: np.ndarray
    lower: bool
    measures: Columns
    """The numeric columns of the table."""
    without: np.ndarray  # [rules, conditions, 2] records and cases, with that condition dropped
    adjusted_for: tuple[str, ...] = ()
    within_strata: bool = False
    """Whether the search and the test were adjusted too, and not only the ratios."""
    passed: np.ndarray | None = None
    """Which rules passed the held-out test, if there was one. For a description that only shows
    that it fits both halves of the records."""

    @classmethod
    def of(cls, cache: RuleCache, ids: np.ndarray) -> "Findings":
        """Copy judged rules out of the cache."""
        space, counts = cache.space, cache.counts(ids)
        rules = space.conditions.in_order(cache.table.rules[ids])
        places = np.arange(rules.shape[1])
        forms = [cache.find(np.where(places == at, ALWAYS, rules)) for at in places[1:]]
        own = np.column_stack([counts.antecedent_count, counts.count])
        base = np.column_stack([counts.n_records, counts.consequent_count])
        measures = crude(cells_of(cache.as_hits(own), cache.as_hits(base))) | {
            "improvement": counts.improvement * (-1 if space.lower else 1),
            "fitness": cache.table.fitness[ids],
            "p_value": np.full(len(ids), np.nan),
            "confirmed": np.zeros(len(ids), bool),
            "descriptive": space.conditions.is_derived[rules].any(axis=1),
        }
        without = cache.as_hits(cache.table.counts[np.column_stack(forms)])
        return cls(
            space.conditions, rules, space.lower, measures, without, (), bool(space.strata.names)
        )

    def with_measures(self, columns: Columns, adjusted_for: tuple[str, ...]) -> "Findings":
        return replace(self, measures=self.measures | columns, adjusted_for=adjusted_for)

    def with_tests(self, p_values: np.ndarray, held_out: np.ndarray) -> "Findings":
        """A rule about a cohort gets no verdict: the held-out patients helped to form it."""
        shown = np.where(self.measures["descriptive"], np.nan, p_values)
        columns = {"p_value": shown, "confirmed": shown <= LEVEL}
        columns |= {"held_out_count": held_out[:, 1], "held_out_antecedent_count": held_out[:, 0]}
        return replace(self, measures=self.measures | columns, passed=p_values <= LEVEL)

    def __len__(self) -> int:
        return len(self.rules)

    @property
    def is_tested(self) -> bool:
        return self.passed is not None

    @cached_property
    def names(self) -> dict[int, str]:
        """The name of each condition in the rules."""
        return self._words(self.conditions.name)

    @cached_property
    def labels(self) -> dict[int, str]:
        """Each one's name with its title."""
        return self._words(self.conditions.label)

    def _words(self, word: Callable[[int], str]) -> dict[int, str]:
        return {at: word(at) for at in np.unique(self.rules[self.rules >= 0]).tolist()}

    def positions(self, labels: Labels) -> np.ndarray:
        """Check row labels of the table."""
        rows = np.arange(len(self)) if labels is None else np.asarray(labels)
        if rows.ndim != 1 or (len(rows) and rows.dtype.kind not in "iu"):
            raise ValueError("Name rules by their row labels in rules_, which are whole numbers.")
        if (wrong := rows[(rows < 0) | (rows >= len(self))]).size:
            raise ValueError(f"No rule {wrong[0]}: rules_ has {len(self):,} rows, labelled from 0.")
        return rows.astype(np.int64)

    def key(self, label: int) -> list[int]:
        """A rule's consequent, then its conditions."""
        return [part for part in self.rules[self.positions([label])[0]].tolist() if part >= 0]

    def spelt(self, rows: np.ndarray, words: dict[int, str]) -> list[str]:
        """Some rules as "A & B → C", given a word for each condition."""
        return [spell(rule, words.__getitem__, self.lower) for rule in self.rules[rows].tolist()]

    def to_frame(self, labels: Labels = None) -> pd.DataFrame:
        """The table that users get as `rules_`, or some of its rows."""
        rows, names = self.positions(labels), self.names
        index = pd.RangeIndex(len(rows)) if labels is None else pd.Index(rows)

        def sets(part: np.ndarray) -> pd.Series:
            named = [frozenset(names[i] for i in line if i >= 0) for line in part.tolist()]
            return pd.Series(named, index, dtype=object)

        return pd.DataFrame(
            {
                "antecedents": sets(self.rules[rows, 1:]),
                "consequents": sets(self.rules[rows, :1]),
                **{name: column[rows] for name, column in self.measures.items()},
                "description": pd.Series(self.spelt(rows, self.labels), index, dtype=str),
            }
        )


def spell(rule: Sequence[int], word: Callable[[int], str], lower: bool) -> str:
    """As "A & B → C", or "A & B → less C"."""
    conditions = " & ".join(word(part) for part in rule[1:] if part >= 0)
    return f"{conditions or 'everyone'} → {'less ' * lower}{word(rule[0])}"
