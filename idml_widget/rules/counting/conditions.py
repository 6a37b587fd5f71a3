"""Everything that a rule can say of a record: an item, a range of bands, or an item's absence.

A rule is a row of condition numbers: its consequent, then its conditions in any order, with
`ALWAYS` in the places that it does not use.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from idml_widget.data.records import Records

ALWAYS, NEVER = -1, -2
MOST_BANDS = 128
"""A number with more bands has no ranges."""


class Conditions:
    """Numbers the items as `records.items` does, then the ranges, absences, NEVER and ALWAYS.

    Every array has a line for each. The numbers hold for any subset of the records.
    """

    def __init__(self, records: Records) -> None:
        self.items, self.fields, self.implied = records.items, records.fields, records.implied
        self.n_items = n = len(self.items)
        self._field_of, names = pd.factorize(self.items["field"])
        kinds = np.array([self.fields.get(name, "") for name in names], str)
        self.bands = [
            np.flatnonzero(self._field_of == at) for at in np.flatnonzero(kinds == "number")
        ]
        """For each number, its bands: consecutive items, in rising order."""
        spans = [np.empty((2, 0), np.int64)]
        spans += [
            b[np.stack(np.triu_indices(len(b), 1))] for b in self.bands if len(b) <= MOST_BANDS
        ]
        ranges = np.concatenate(spans, axis=1)
        self.ranges = slice(n, n + ranges.shape[1])
        self.absences = slice(self.ranges.stop, self.ranges.stop + n)
        items = np.arange(n)
        self.low, self.high = (np.concatenate([items, ends, items, [-1, -1]]) for ends in ranges)
        """The first and last of the items that a condition is about."""
        self.field = self.spread(self._field_of, -1)
        """A number for its field."""
        self.is_code = self.spread((kinds == "set")[self._field_of], False)
        self.is_number = self.spread((kinds == "number")[self._field_of], False)
        self.is_derived = self.spread(names.isin(records.data.derived)[self._field_of], False)
        """Whether its field was worked out from the others, as a cohort is."""
        self._range_keys = ranges[0] * n + ranges[1]

    def __len__(self) -> int:
        return len(self.low)

    def spread(self, of_items: np.ndarray, neither: object) -> np.ndarray:
        """Give each condition the value of its first item. NEVER and ALWAYS get `neither`."""
        return np.append(of_items, np.array([neither], of_items.dtype))[self.low]

    def total(self, of_items: np.ndarray) -> np.ndarray:
        """Give each condition the sum of its items' values."""
        sums = np.concatenate([[0], np.cumsum(of_items)])
        return np.where(self.low >= 0, sums[self.high + 1] - sums[self.low], 0)

    def sizes(self, of_items: np.ndarray, n_records: int) -> np.ndarray:
        """How many records meet each condition, given how many have each item."""
        sizes = self.total(of_items)
        sizes[self.absences] = n_records - sizes[self.absences]
        sizes[ALWAYS] = n_records
        return sizes

    @cached_property
    def lineage(self) -> np.ndarray:
        """Two conditions clash if the first entry of one is among the other's, and is not -1.

        That entry stands for the item or, where a record has only one value, for the field. The
        others are what the item implies.
        """
        subject = np.where(self.is_code, self.low, self.n_items + self.field)
        subject[[NEVER, ALWAYS]] = -1
        implied = np.vstack([self.implied, np.full((1, self.implied.shape[1]), -1)])[self.low]
        implied = np.where(implied >= 0, subject[implied], -1)
        implied[implied == subject[:, None]] = -1
        return np.column_stack([subject, implied]).astype(np.int32)

    def items_of(self, some: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of a condition, as a position in `some`, and an item that it is about."""
        spans = self.high[some] - self.low[some] + 1
        owners = np.arange(len(some)).repeat(spans)
        return owners, np.arange(len(owners)) - (np.cumsum(spans) - spans - self.low[some])[owners]

    def between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The ranges from and to these bands, or the band itself where they are the same."""
        at = np.searchsorted(self._range_keys, low * self.n_items + high)
        return np.where(low < high, self.n_items + at, low)

    def in_order(self, rules: np.ndarray) -> np.ndarray:
        """The rules with their conditions in the order of the items, and absences last."""
        place = self.low + np.where(np.arange(len(self)) >= self.absences.start, self.n_items, 0)
        place[[NEVER, ALWAYS]] = 2 * self.n_items
        order = np.argsort(place[rules[:, 1:]], axis=1, kind="stable")
        return np.column_stack([rules[:, 0], np.take_along_axis(rules[:, 1:], order, axis=1)])

    def name(self, at: int) -> str:
        """As "DX=428.0", "AGE>=60", "AGE=40-69" or "DX!=428.0"."""
        low, high, items = self.low[at], self.high[at], self._columns
        if at < self.n_items:
            return str(items["name"][at])
        field = items["field"][low]
        if at >= self.absences.start:
            return f"{field}!={items['value'][low]}"
        start, end = _shown(items["low"][low]), _shown(items["high"][high])
        if high + 1 == self.n_items or items["field"][high + 1] != field:
            return f"{field}>={start}"
        follows = items["low"][high + 1]
        is_open = follows == np.nextafter(items["high"][high], np.inf)
        if low == 0 or items["field"][low - 1] != field:
            return f"{field}<{_shown(follows)}" if is_open else f"{field}<={end}"
        if is_open:
            return f"{field}={start} to <{_shown(follows)}"
        return f"{field}={start}{' to ' if start[0] == '-' else '-'}{end}"

    def title(self, at: int) -> str:
        """What the condition means, where its name does not say."""
        if self.ranges.start <= at < self.ranges.stop:
            return ""
        item = self.low[at]
        title = self._columns["title"][item]
        if title and self.plain[item] != item:
            title = f"Principal: {title}"
        return f"Without: {title}" if title and at != item else title

    def label(self, at: int) -> str:
        """As "DX=428.0 (Congestive heart failure)"."""
        name, title = self.name(at), self.title(at)
        return f"{name} ({title})" if title else name

    def subject(self, at: int) -> str:
        """The pattern that leaves a condition out: its code in any position, or its field."""
        item = self.plain[self.low[at]]
        return str(self._columns["field" if self.is_number[at] else "name"][item])

    @cached_property
    def plain(self) -> np.ndarray:
        """For each item: the same code in any position if it is a principal one, else itself."""
        parent, value = self._columns["parent"], self._columns["value"]
        is_twin = (
            (parent >= 0) & (value[parent] == value) & (self._field_of[parent] != self._field_of)
        )
        return np.where(is_twin, parent, np.arange(self.n_items))

    def named(self, names: Iterable[str]) -> np.ndarray:
        """The conditions of exactly these names; NEVER where there is none."""
        names = list(names)
        found = self._index.get_indexer(names)
        absent = self._index.get_indexer([name.replace("!=", "=", 1) for name in names])
        is_absence = (found < 0) & self.is_code[absent]
        found[is_absence] = self.absences.start + absent[is_absence]
        if (found < 0).any():
            ranges = {self.name(at): at for at in range(self.ranges.start, self.ranges.stop)}
            found[found < 0] = [ranges.get(names[at], NEVER) for at in np.flatnonzero(found < 0)]
        return found.astype(np.int32)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self._columns["name"], dtype=object)

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        names = ("name", "field", "value", "title", "parent", "low", "high")
        return {name: self.items[name].to_numpy() for name in names}


def _shown(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")
