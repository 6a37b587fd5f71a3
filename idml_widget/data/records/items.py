"""The table of items: one row for each value of each field."""

import re
from collections.abc import Mapping, Sequence
from math import nan

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.codes.field import Code
from idml_widget.data.columns.bins import Band
from idml_widget.data.records.options import Reader, RecordOptions

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_TYPES = {"count": np.int64, "parent": np.int64, "low": np.float64, "high": np.float64}


def item_table(
    readers: Sequence[Reader],
    met: Sequence[tuple[Reader, Code]],
    bands: Mapping[str, Sequence[Band]],
    options: RecordOptions,
) -> tuple[pd.DataFrame, NDArray[np.int32]]:
    """The items, in an order that owes nothing to the rows'; and where each of `met` is, or -1.

    The counts are left at zero.
    """
    codes: dict[str, dict[str, Code]] = {reader.name: {} for reader in readers}
    parents: dict[tuple[str, str], tuple[str, str]] = {}
    for reader, code in met:
        codes[reader.name][code.value] = code
        if reader.name != reader.codes.name:
            parents[reader.name, code.value] = reader.codes.name, code.value
        elif group := reader.codes.group(code):
            codes[reader.name].setdefault(group.value, group)
            parents[reader.name, code.value] = reader.name, group.value

    rows = []
    for reader in readers:
        own = sorted(codes[reader.name].values())
        if reader.codes.is_category:
            own = _categories(own, options)
        rows += [(reader.name, c.value, c.title, c.system, c.key, nan, nan) for c in own]
    for name, own_bands in bands.items():
        rows += [(name, b.label, "", "", b.label, b.low, b.high) for b in own_bands]
    position = {row[:2]: at for at, row in enumerate(rows)}
    items = pd.DataFrame(rows, columns=["field", "value", "title", "system", "key", "low", "high"])
    items.insert(0, "name", [f"{field}={value}" for field, value in position])
    items.insert(4, "count", 0)
    items.insert(5, "parent", [position[parents[i]] if i in parents else -1 for i in position])
    places = [position.get((reader.name, code.value), -1) for reader, code in met]
    return items.astype(_TYPES), np.array(places, np.int32)


def _categories(codes: list[Code], options: RecordOptions) -> list[Code]:
    """Without fillers, and with numbers in their own order."""
    negatives = {code.key for code in codes if _NUMBER.fullmatch(code.key) and code.key[0] == "-"}
    if options.missing_among(negatives):
        codes = [code for code in codes if code.key not in negatives]
    if all(_NUMBER.fullmatch(code.key) for code in codes):
        return sorted(codes, key=lambda code: float(code.key))
    return codes
