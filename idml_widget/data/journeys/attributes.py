"""Attributes: what is known of each patient beside the journey."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from idml_widget.data.columns.cells import MISSING_WORDS, Column, columns_of, found, read_numbers
from idml_widget.data.columns.ids import id_texts, read_ids
from idml_widget.data.tables import Source, Table, open_table
from idml_widget.data.tables.frames import to_arrow
from idml_widget.data.tables.names import columns_like


def read_attributes(
    source: Source, patient: str, ids: pd.Index, decimal: str | None
) -> tuple[pd.DataFrame, pd.Index]:
    """A row for each of `ids`, from a table of patients; and the ids of its other rows."""
    if isinstance(source, pd.Series):
        source = source.to_frame("attribute" if source.name is None else source.name)
    elif isinstance(source, dict):
        source = pd.DataFrame(source)
    table = open_table(source, [patient])
    if isinstance(source, pd.DataFrame):
        frame, key = source, Column(patient)
        if named := columns_like(patient, [str(name).strip() for name in source.columns]):
            name = next(name for name in source.columns if str(name).strip() == named[0])
            key.add(to_arrow(source[name]))
            frame = source.drop(columns=name)
        else:
            if isinstance(source.index, pd.RangeIndex) and source.index.name is None:
                _check_unnamed_index(source.index, ids, table, patient)
            key.add(to_arrow(source.index.to_series()))
    else:
        name = table.column(patient)
        key, *others = _gather(table, [name, *(c for c in table.columns if c != name)])
        frame = pd.DataFrame({column.name: typed_series(column, decimal) for column in others})
    own_ids, owner = read_ids(key)
    frame = frame.reindex(range(len(owner))) if frame.columns.empty and frame.empty else frame
    frame = frame.set_axis(owner)[owner >= 0]
    frame.attrs = {}
    _check_one_row_each(frame, own_ids)
    positions = id_texts(own_ids).get_indexer(id_texts(ids))
    if (positions < 0).all():
        raise ValueError(
            f"No id in the attributes is among the patients of the events. Give them a column "
            f"{patient!r}, and read it as text in both tables so that no leading zero is lost."
        )
    rows = frame[~frame.index.duplicated()].reindex(positions).set_axis(ids)
    return rows, own_ids.delete(positions[positions >= 0])


def earliest_values(
    columns: Sequence[Column],
    patients: NDArray[np.int32],
    times: NDArray[np.float64],
    ids: pd.Index,
    decimal: str | None,
) -> pd.DataFrame:
    """Each patient's earliest known value of columns of the events; the lowest, if several tie."""
    values = {}
    for column in columns:
        rows = pd.DataFrame({"at": patients, "time": times, "value": typed_series(column, decimal)})
        rows = rows.dropna()
        rows = rows[rows["time"] == rows.groupby("at")["time"].transform("min")]
        lowest = rows.sort_values("value").drop_duplicates("at").set_index("at")["value"]
        values[column.name] = lowest.reindex(range(len(ids))).set_axis(ids)
    return pd.DataFrame(values, index=ids)


def typed_series(column: Column, decimal: str | None) -> pd.Series:
    """A column as numbers if it holds nothing else, and no code with a leading zero."""
    if (cells := column.typed()) is not None:
        return cells.to_pandas()
    text, positions = column.text(MISSING_WORDS)
    if not found(text, r"^0\d|\d{16}|[a-df-zA-DF-Z/:]").any():
        numbers = read_numbers(column, decimal)
        if not numbers.n_words:
            whole = (numbers.values % 1 == 0).all()
            return pd.Series(numbers.values.astype(np.int64) if whole else numbers.values)
    return text.take(pa.array(positions)).to_pandas()


def _gather(table: Table, names: Sequence[str]) -> list[Column]:
    columns = list(columns_of(table, names).values())
    for batch in table.batches(names):
        for column in columns:
            column.add(batch.cells[column.name])
    return columns


def _check_unnamed_index(index: pd.Index, ids: pd.Index, table: Table, patient: str) -> None:
    """Row numbers are taken for ids only if they are exactly the ids; else a column is missing."""
    if set(id_texts(index)) != set(id_texts(ids)):
        Table("the attributes", table.parts).column(patient)


def _check_one_row_each(frame: pd.DataFrame, ids: pd.Index) -> None:
    repeated = frame[frame.index.duplicated(keep=False)]
    for name, values in repeated.items():
        kinds = values.astype(str).groupby(level=0).nunique(dropna=False)
        if (kinds > 1).any():
            raise ValueError(
                f"The attributes give patient {ids.tolist()[kinds.idxmax()]!r} more than one "
                f"{name!r}. Keep one row per patient, as with drop_duplicates({ids.name!r})."
            )
