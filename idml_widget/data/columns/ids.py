"""Patient ids: compared as text, returned as given."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idml_widget.data.columns.cells import Column, check_unrounded, is_number
from idml_widget.data.tables.frames import cell_text


def read_ids(column: Column) -> tuple[pd.Index, NDArray[np.int32]]:
    """The distinct ids, and each row's position among them or -1.

    Shorter ids come first, so that 9 precedes 10 whether the table held numbers or text.
    """
    cells = column.typed()
    if cells is not None and pa.types.is_floating(cells.type):
        exact = 2 ** (53 if pa.types.is_float64(cells.type) else 24)
        if (pc.max(pc.abs(cells)).as_py() or 0) >= exact:
            raise ValueError(
                f"The ids in column {column.name!r} were stored as decimals too short to tell "
                "them apart. Read the column as text: pandas.read_csv(path, dtype=str)."
            )
    texts = column.text()
    encoded = texts.cells.dictionary_encode()
    distinct = encoded.chunks[-1].dictionary
    check_unrounded(distinct, f"ids in column {column.name!r}")
    keys = pa.table({"length": pc.utf8_length(distinct), "text": distinct})
    order = pc.sort_indices(keys, [("length", "ascending"), ("text", "ascending")]).to_numpy()
    rank = np.full(len(order) + 1, -1, np.int32)
    rank[order] = np.arange(len(order))
    ids = distinct.take(order)
    if cells is not None and is_number(cells.type):
        whole = pc.all(pc.match_substring_regex(ids, r"^-?\d{1,18}$")).as_py()
        kind = cells.type if pa.types.is_integer(cells.type) else pa.int64()
        ids = ids.cast(kind if whole or pa.types.is_integer(cells.type) else pa.string())
    index = pd.Index(ids.to_pandas(), name=column.name)
    ranks = [rank.take(chunk.indices.fill_null(-1).to_numpy()) for chunk in encoded.chunks]
    return index, np.concatenate(ranks)[texts.positions]


def id_texts(ids: Iterable[object]) -> pd.Index:
    """Ids as the text by which they are compared: 7, 7.0 and " 7" are one id, "007" another."""
    if isinstance(ids, pd.Index) and ids.dtype.kind in "iu":
        return pd.Index(pa.array(ids).cast(pa.string()).to_numpy(zero_copy_only=False), object)
    given = ids.tolist() if isinstance(ids, pd.Index | pd.Series) else ids
    return pd.Index([(cell_text(one) or "").strip() for one in given], dtype=object)
