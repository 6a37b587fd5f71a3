"""The table of items: one row for each value of each field."""

import re
from collections.abc import Mapping, Sequence
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.codes.field import GROUP, Code
from idml_widget.data.columns.bins import Band
from idml_widget.data.queries import Catalog
from idml_widget.data.records.containment import implied_items
from idml_widget.data.records.options import Reader, RecordColumns, RecordOptions

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_TYPES = {"count": np.int64, "parent": np.int64, "low": np.float64, "high": np.float64}
_COLUMNS = ["field", "value", "title", "system", "key", "low", "high"]


class Items(NamedTuple):
    """`places` has the position in `table` of each code that was met while reading, or -1."""

    table: pd.DataFrame
    fields: dict[str, str]
    implied: NDArray[np.int32]
    places: NDArray[np.int32]


def item_table(
    layout: RecordColumns,
    met: Sequence[tuple[Reader, Code]],
    bands: Mapping[str, Sequence[Band]],
    options: RecordOptions,
) -> Items:
    """The items, in an order that owes nothing to the rows'. The counts are left at zero."""
    codes: dict[str, dict[str, Code]] = {reader.name: {} for reader in layout.readers}
    implies: list[tuple[tuple[str, str], tuple[str, str]]] = []
    groups = set()
    for reader, code in met:
        codes[reader.name][code.value] = code
        if reader.name != reader.codes.name:
            implies.append(((reader.name, code.value), (reader.codes.name, code.value)))
            continue
        for group in reader.codes.groups(code):
            codes[reader.name].setdefault(group.value, group)
            implies.append(((reader.name, code.value), (reader.name, group.value)))
            groups.add((reader.name, group.value))

    rows = []
    for reader in layout.readers:
        own = sorted(codes[reader.name].values())
        if reader.codes.is_category:
            own = _categories(own, options)
        rows += [(reader.name, c.value, c.title, c.system, c.key, nan, nan) for c in own]
    for name, own_bands in bands.items():
        rows += [(name, b.label, "", "", b.label, b.low, b.high) for b in own_bands]
    position = {row[:2]: at for at, row in enumerate(rows)}
    pairs = [(position[item], position[wider]) for item, wider in implies]

    fields = layout.fields
    wanted = options.coding.groups
    own_groups = catalog_of(_table(rows, pairs, groups), layout).groups(wanted) if wanted else {}
    for name, found in own_groups.items():
        members = np.flatnonzero(found.marks).tolist()
        field, *others = {rows[member][0] for member in members}
        field = field if fields[field] == "set" and not others else "group"
        if (field, name) in position or fields.setdefault(field, "set") != "set":
            raise ValueError(f"The group {name!r} would read {field}={name}, which is taken.")
        pairs += [(member, len(rows)) for member in members]
        rows.append((field, name, "", GROUP, name, nan, nan))
        groups.add((field, name))

    table = _table(rows, pairs, groups)
    places = [position.get((reader.name, code.value), -1) for reader, code in met]
    implied = implied_items(pairs, table["is_group"].to_numpy())
    return Items(table, fields, implied, np.array(places, np.int32))


def catalog_of(
    items: pd.DataFrame, layout: RecordColumns, fields: Mapping[str, str] | None = None
) -> Catalog:
    """The items, ready to be named. Rows that were skipped may have held other code systems."""
    systems = {
        reader.name: {s.name for c in reader.columns if (s := reader.codes.systems[c])}
        for reader in layout.readers
        if not reader.codes.version
    }
    principal = [reader.name for reader in layout.readers if reader.name != reader.codes.name]
    return Catalog(items, fields or layout.fields, principal, systems=systems)


def _table(
    rows: Sequence[tuple], pairs: Sequence[tuple[int, int]], groups: set[tuple[str, str]]
) -> pd.DataFrame:
    items = pd.DataFrame(rows, columns=_COLUMNS)
    parent = dict(reversed(pairs))
    items.insert(0, "name", [f"{row[0]}={row[1]}" for row in rows])
    items.insert(4, "count", 0)
    items.insert(5, "parent", [parent.get(at, -1) for at in range(len(rows))])
    items["is_group"] = np.array([row[:2] in groups for row in rows], bool)
    return items.astype(_TYPES)


def _categories(codes: list[Code], options: RecordOptions) -> list[Code]:
    """Without fillers, and with numbers in their own order."""
    negatives = {code.key for code in codes if _NUMBER.fullmatch(code.key) and code.key[0] == "-"}
    if options.missing_among(negatives):
        codes = [code for code in codes if code.key not in negatives]
    if all(_NUMBER.fullmatch(code.key) for code in codes):
        return sorted(codes, key=lambda code: float(code.key))
    return codes
