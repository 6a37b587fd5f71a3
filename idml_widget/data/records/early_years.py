"""Columns that the NIS named otherwise in some years, read under one name in all."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from idml_widget.data.columns.cells import as_text, trimmed
from idml_widget.data.tables import Batch, Hint, Table
from idml_widget.data.tables.names import columns_like


class _Renamed(Table):
    """Where a column is empty or absent, its cells come from the first of its `stand_ins`."""

    stand_ins: dict[str, list[str]]

    def batches(self, columns: Sequence[str], hints: Sequence[Hint] = ()) -> Iterator[Batch]:
        needed = [*columns, *(other for name in columns for other in self.stand_ins.get(name, ()))]
        hints = [hint for hint in hints if not self.stand_ins.keys() & set(hint.columns)]
        for batch in super().batches(needed, hints):
            cells = dict(batch.cells)
            for name in self.stand_ins.keys() & set(columns):
                others = [_later_form(n, batch.cells[n]) for n in (name, *self.stand_ins[name])]
                cells[name] = pc.coalesce(*others)
            yield Batch(cells, batch.rows, batch.read)


def _later_form(name: str, cells: pa.Array) -> pa.Array:
    text = trimmed(as_text(cells))
    if name.upper() != "SEX":
        return text
    return pa.array(["0", "1"] * 2).take(pc.index_in(text, pa.array(["1", "2", "1.0", "2.0"])))


def with_later_names(table: Table, weight: str | None) -> Table:
    """Before 1998 the weight was DISCWT_U, and SEX was 1 or 2. From 2012, DISCWT is the TRENDWT."""
    earlier = {"FEMALE": ["SEX"], "DISCWT": ["DISCWT_U"]}
    if weight and weight.upper() == "TRENDWT" and columns_like(weight, table.columns):
        earlier["TRENDWT"] = ["DISCWT"]
    renamed = _Renamed(table.name, table.parts, table.index, table.attrs)
    renamed.stand_ins = {}
    for name, others in earlier.items():
        if present := [c for other in others for c in columns_like(other, table.columns)]:
            own = columns_like(name, table.columns) or [name]
            renamed.columns += [column for column in own if column not in renamed.columns]
            renamed.stand_ins[own[0]] = present
    return renamed
