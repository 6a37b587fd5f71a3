"""Attributes: what is known of each patient beside the journey."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from idml_widget.data.columns.cells import MISSING_WORDS, Column, columns_of, found, read_numbers
from idml_widget.data.columns.ids import id_texts, read_ids
from idml_widget.data.tables import Source, Table, open_table
from idml_widget.data.tables.frames import to_arrow
from idml_widget.data.tables.names import columns_like, fold


class Attributes(NamedTuple):
    """A row for each patient; see `Origin` for `capped`. `others` are the ids with no events."""

    table: pd.DataFrame
    capped: dict[str, Mapping[str, float] | None]
    id_column: str
    others: pd.Index


def read_attributes(
    source: Source, patient: str, ids: pd.Index, decimal: str | None, encoding: str | None
) -> Attributes:
    """A row for each of `ids`, from a table of patients."""
    if isinstance(source, pd.Series):
        source = source.to_frame("attribute" if source.name is None else source.name)
    elif isinstance(source, dict):
        source = pd.DataFrame(source)
    table = open_table(source, [patient], encoding)
    name, capped = _id_column(table, patient, ids), {}
    if isinstance(source, pd.DataFrame):
        frame, key = source.copy(deep=False), Column(name or patient)
        own = next((own for own in source.columns if str(own).strip() == name), None)
        key.add(to_arrow(source.index.to_series() if own is None else frame.pop(own)))
        for at, (label, cells) in enumerate(list(frame.items())):
            if _is_text(cells):
                column = Column(str(label))
                column.add(to_arrow(cells))
                with suppress(ValueError):  # Text that the user made, and that may stay text.
                    numbers, capped[label] = _typed(column, decimal)
                    if pd.api.types.is_numeric_dtype(numbers):
                        frame.isetitem(at, numbers.to_numpy())
    else:
        name = name or table.column(patient)
        key, *others = _gather(table, [name, *(c for c in table.columns if c != name)])
        typed = {column.name: _typed(column, decimal) for column in others}
        frame = pd.DataFrame({label: cells for label, (cells, _) in typed.items()})
        capped = {label: caps for label, (_, caps) in typed.items()}
    own_ids, owner = read_ids(key)
    frame = frame.reindex(range(len(owner))) if frame.columns.empty and frame.empty else frame
    _check_one_row_each(frame, owner, key.name)
    frame = frame.set_axis(owner)[owner >= 0]
    frame.attrs = {}
    positions = id_texts(own_ids).get_indexer(id_texts(ids))
    if (positions < 0).all():
        raise ValueError(
            f"No id in the attributes is among the patients of the events. Give them a column "
            f"{patient!r}, and read it as text in both tables so that no leading zero is lost."
        )
    rows = frame[~frame.index.duplicated()].reindex(positions).set_axis(ids)
    return Attributes(rows, capped, key.name, own_ids.delete(positions[positions >= 0]))


def _is_text(cells: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(cells)
    return kind == "string" or (
        kind.startswith("mixed") and cells.map(pd.api.types.is_scalar).all()
    )


def _id_column(table: Table, patient: str, ids: pd.Index) -> str | None:
    """The column named as in the events, or else "Id"; None for a DataFrame's index.

    Row numbers are taken for ids only if they are exactly the ids, and "Id" only if no other
    column could be meant: any column of small numbers would join, and to the wrong patients.
    """
    if named := columns_like(patient, table.columns):
        return named[0]
    index, known = table.index, set(id_texts(ids))
    is_numbered = isinstance(index, pd.RangeIndex) and index.name is None
    fits = index is not None and known.intersection(id_texts(index))
    plain = [name for name in table.columns if fold(name) == "id"]
    rivals = columns_like(r".*(patient|person|subject|member|mrn).*", table.columns)
    if plain and not rivals and (is_numbered or not fits):
        return plain[0]
    if index is None or (is_numbered and set(id_texts(index)) != known):
        Table("the attributes", table.parts).column(patient)
    return None


def earliest_values(
    columns: Sequence[Column],
    patients: NDArray[np.int32],
    times: NDArray[np.float64],
    ids: pd.Index,
    decimal: str | None,
) -> Attributes:
    """Each patient's earliest known value of columns of the events; the lowest, if several tie.

    Rows with no time come last. Forms such as REDCap's keep the attributes on such a row.
    """
    values, capped = {}, {}
    for column in columns:
        cells, capped[column.name] = _typed(column, decimal)
        times = np.nan_to_num(times, nan=np.inf)
        rows = pd.DataFrame({"at": patients, "time": times, "value": cells}).dropna()
        rows = rows[rows["time"] == rows.groupby("at")["time"].transform("min")]
        lowest = rows.sort_values("value").drop_duplicates("at").set_index("at")["value"]
        values[column.name] = lowest.reindex(range(len(ids))).set_axis(ids)
    return Attributes(pd.DataFrame(values, index=ids), capped, str(ids.name), ids[:0])


def _typed(column: Column, decimal: str | None) -> tuple[pd.Series, Mapping[str, float] | None]:
    """A column as numbers if it holds nothing else, and no code with a leading zero."""
    if (cells := column.typed()) is not None:
        return cells.to_pandas(), None
    texts = column.text(MISSING_WORDS)
    is_plain = found(texts.cells, r"^[-+(]?[\d.,'’\s]*\d([eE][-+]?\d+)?[-)]?$")
    if is_plain.any() and not found(texts.cells, r"^0\d|\d{16}|\d[/:]\d").any():
        numbers = read_numbers(column, decimal, capped=True)
        if not numbers.n_words:
            whole = (numbers.values % 1 == 0).all()
            return pd.Series(
                numbers.values.astype(np.int64) if whole else numbers.values
            ), numbers.capped
    return texts.cells.take(pa.array(texts.positions)).to_pandas(), {}


def _gather(table: Table, names: Sequence[str]) -> list[Column]:
    columns = list(columns_of(table, names).values())
    for batch in table.batches(names):
        for column in columns:
            column.add(batch.cells[column.name])
    return columns


def _check_one_row_each(frame: pd.DataFrame, owner: NDArray[np.int32], key: str) -> None:
    is_repeated = pd.Index(owner).duplicated(keep=False) & (owner >= 0)
    for name, values in frame.set_axis(owner)[is_repeated].items():
        kinds = values.astype(str).groupby(level=0).nunique(dropna=False)
        if (kinds > 1).any():
            row = int((owner == kinds.idxmax()).argmax()) + 1
            raise ValueError(
                f"The attributes give the patient of row {row:,} more than one {name!r}. "
                f"Keep one row per patient, as with drop_duplicates({key!r})."
            )
