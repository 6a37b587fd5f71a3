"""Columns of cells as text and as numbers. The work is done once per distinct cell."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idml_widget.data.tables import Table
from idml_widget.data.tables.frames import cell_text, plain

# What R, SQL, pandas, Excel, SAS and Stata write for a missing value.
MISSING_WORDS = frozenset(
    {
        *("NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", r"\N", ".", "?", "-"),
        *("#N/A", "#DIV/0!", "#NULL!", "#NUM!", "#REF!", "#VALUE!"),
    }
)
# HCUP fills a missing number with one digit repeated to the width of its field.
FILLER = re.compile(r"-([5-9])\1*(\.\1+)?")

_SAMPLE = 1 << 13
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_CAPPED = (
    r"(?i)^([<>]=?|[≤≥]|over|above|under|below) ?\d+([.,]\d+)?$"
    r"|^\d+ ?(\+|(or|and) (older|over|more|above))$"
)


def is_number(kind: pa.DataType) -> bool:
    """Whether cells of this type are numbers."""
    if pa.types.is_dictionary(kind):
        return is_number(kind.value_type)
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def single(cells: pa.Array, column: str) -> pa.Array:
    """The cells, which must not be lists or structures."""
    if pa.types.is_nested(cells.type):
        raise ValueError(f"Column {column!r} holds several values in a cell. Give each row one.")
    return cells


def as_text(cells: pa.Array) -> pa.Array:
    """Cells of any type as text. Whole numbers have no decimals, and NaN is missing."""
    cells = plain(cells)
    if pa.types.is_floating(cells.type) or pa.types.is_boolean(cells.type):
        encoded = cells.dictionary_encode()
        distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
        return pa.array(map(cell_text, distinct), pa.string()).take(encoded.indices)
    if pa.types.is_temporal(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"( 00:00:00)?\.0+$", "")
    return cells.cast(pa.string())


def trimmed(text: pa.Array) -> pa.Array:
    """Text without the spaces around it; missing where nothing else is left."""
    text = pc.utf8_trim_whitespace(text)
    is_empty = pc.equal(text, "")
    return pc.if_else(is_empty, None, text) if is_empty.true_count else text


def found(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which cells hold a match of a regular expression."""
    matches = pc.match_substring_regex(text, pattern).fill_null(False)
    return np.asarray(matches.to_numpy(zero_copy_only=False))


def shape(cell: str) -> str:
    """A cell for a message, with 9 for each digit and a for each letter. It may be a patient's."""
    return repr(re.sub(r"\d", "9", re.sub(r"[^\W\d_]", "a", cell[:30])))


def check_unrounded(text: pa.Array, what: str) -> None:
    """Refuse distinct ids or codes that a spreadsheet has rounded, which merges different ones."""
    long = text.filter(pc.greater_equal(pc.binary_length(text), 5))
    long = long.filter(pc.or_(pc.match_substring(long, "+"), pc.ends_with(long, "0")))
    all_cut = len(long) == len(text) > 1 and found(long, r"^\d{6}0{6,}$|^\d{15}0{3,}$").all()
    if all_cut or found(long, r"^\d([.,]\d{1,10})?[eE]\+(1[1-9]|[2-9]\d)$").any():
        raise ValueError(
            f"The {what} have been rounded, as a spreadsheet does to long numbers (1.2346E+14), so "
            "different ones may now be equal. Export them again, with the column formatted as text."
        )


class Column:
    """A whole column, gathered batch by batch, so that every cell can inform how it is read."""

    def __init__(self, name: str, table: Table | None = None) -> None:
        self.name, self.semicolons = name, table is not None and table.has_semicolons
        self.numbers_of = table.numbers_of(name) if table else {}
        self.decimal = "."
        self.dayfirst: bool | None = None
        """Both are set as the cells are read."""
        self.rows: list[NDArray[np.int64]] = []
        """Where the cells stand in their table, if some rows were skipped."""
        self._chunks: list[pa.Array] = []

    def add(self, cells: pa.Array) -> None:
        cells = single(plain(cells), self.name)
        is_text = cells.type in (pa.string(), pa.large_string())
        # Without a copy, these cells would keep every other column of their batch in memory.
        cells = pa.concat_arrays([cells])
        self._chunks.append(_encoded(cells) if is_text else cells)

    def typed(self) -> pa.ChunkedArray | None:
        """The cells, if they are all of one type other than text."""
        kinds = {chunk.type for chunk in self._chunks if chunk.null_count < len(chunk)}
        if len(kinds) > 1 and all(map(is_number, kinds)):
            whole = all(map(pa.types.is_integer, kinds))
            kinds = {pa.int64() if whole else pa.float64()}
        if len(kinds) != 1 or pa.types.is_dictionary(kind := kinds.pop()):
            return None
        chunks = [
            chunk.cast(kind) if chunk.null_count < len(chunk) else pa.nulls(len(chunk), kind)
            for chunk in self._chunks
        ]
        return pa.chunked_array(chunks, kind)

    def text(self, missing: Collection[str] = ()) -> "Texts":
        words, texts, before = pa.array(missing, pa.string()), [pa.nulls(1, pa.string())], 1
        positions, done = np.empty(sum(map(len, self._chunks)), np.int32), 0
        for chunk in self._chunks:
            encoded = chunk if pa.types.is_dictionary(chunk.type) else _encoded(chunk)
            text, places = encoded.dictionary, encoded.indices
            if (is_missing := pc.is_in(text, words)).true_count:
                text = pc.if_else(is_missing, None, text)
            texts.append(text)
            positions[done : done + len(chunk)] = places.fill_null(-before).to_numpy() + before
            before, done = before + len(text), done + len(chunk)
        return Texts(self, pa.chunked_array(texts), positions)


@dataclass(frozen=True)
class Texts:
    """A column's trimmed `cells`, with few repeats, and each row's position among them."""

    column: Column
    cells: pa.ChunkedArray
    positions: NDArray[np.int32]

    def point(self, marks: NDArray[np.bool_]) -> str:
        """The first row that has a marked cell, in words that do not give the cell away."""
        row = int(marks[self.positions].argmax())
        cell = self.cells[int(self.positions[row])].as_py() or ""
        row = np.concatenate(self.column.rows)[row] if self.column.rows else row
        return f"row {row + 1:,} (of the form {shape(cell)})"


def _encoded(cells: pa.Array) -> pa.DictionaryArray:
    """Cells as positions among trimmed texts. Repeats are sought only if there are many."""
    if len(cells) > _SAMPLE and len(cells[:_SAMPLE].unique()) > 0.7 * _SAMPLE:
        places, distinct = pa.array(np.arange(len(cells), dtype=np.int32)), cells
    else:
        encoded = cells.dictionary_encode()
        places, distinct = encoded.indices, encoded.dictionary
    return pa.DictionaryArray.from_arrays(places, trimmed(as_text(distinct)), safe=False)


def columns_of(table: Table, names: Iterable[str | None]) -> dict[str, Column]:
    """Empty columns, to be filled from this table."""
    return {name: Column(name, table) for name in names if name}


@dataclass(frozen=True)
class Numbers:
    """A column as numbers, NaN where missing. `n_words` cells, the first at `where`, held text.

    `capped` has the number that was taken for each cell like "> 89".
    """

    values: NDArray[np.float64]
    n_words: int = 0
    where: str = ""
    capped: Mapping[str, float] = field(default_factory=dict)


def read_numbers(
    column: Column,
    decimal: str | None,
    missing: Collection[str] = MISSING_WORDS,
    *,
    capped: bool = False,
) -> Numbers:
    """The numbers in a column. If `capped`, "> 89" and "90+" count as 90, and "<11" as 10."""
    cells = column.typed()
    if cells is not None and (is_number(cells.type) or pa.types.is_boolean(cells.type)):
        if pa.types.is_float32(cells.type):  # Else 0.7 would be 0.699999988, and in another band.
            cells = cells.cast(pa.string())
        return Numbers(_finite(cells.cast(pa.float64(), safe=False).to_numpy()))
    texts = column.text(missing)
    values, caps = parse_numbers(texts, decimal), {}
    words = np.isnan(values) & texts.cells.is_valid().to_numpy()
    if capped and words.any():
        is_cap = words & found(texts.cells, _CAPPED)
        whole = not (values % 1 > 0).any()
        written = texts.cells.filter(is_cap).to_pylist()
        caps = {cell: _nearest_within(cell, whole) for cell in written}
        values[is_cap], words = [caps[cell] for cell in written], words & ~is_cap
    if not words.any():
        return Numbers(values[texts.positions], capped=caps)
    return Numbers(values[texts.positions], int(words[texts.positions].sum()), texts.point(words))


def _nearest_within(cell: str, whole: bool) -> float:
    bound = float(re.findall(r"\d+(?:[.,]\d+)?", cell)[0].replace(",", "."))
    side = bool(re.match(r"(?i)>(?!=)|over|above", cell)) - bool(
        re.match(r"(?i)<(?!=)|under|below", cell)
    )
    return bound + side * (1 if whole and bound % 1 == 0 else bound * 1e-4)


def parse_numbers(texts: Texts, decimal: str | None) -> NDArray[np.float64]:
    """Each cell as a number, or NaN. The decimal mark is the one that the column shows."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    text, column = texts.cells, texts.column
    if column.numbers_of:
        plain_text = [str(column.numbers_of.get(cell, cell)) for cell in text.to_pylist()]
        text = pa.chunked_array([plain_text])
    if decimal == "," or column.semicolons or found(text, r"[^-+.\w]|\..*\.|-$").any():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
        text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        text = pc.replace_substring_regex(text, r"['’ ](\d{3})\b", r"\1")
        decimal = column.decimal = decimal or _decimal_mark(text, texts)
        group = "," if decimal == "." else "."
        text = pc.if_else(found(text, _written_with(decimal)), text, None)
        text = pc.replace_substring(pc.replace_substring(text, group, ""), decimal, ".")
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64())
    return _finite(numbers.to_numpy())


def _finite(values: NDArray[np.float64]) -> NDArray[np.float64]:
    values = np.require(values, requirements="W")
    values[np.isinf(values)] = np.nan
    return values


def _written_with(decimal: str) -> str:
    """Numbers with this decimal mark, in which the other mark stands only between thousands."""
    group = "," if decimal == "." else "."
    return rf"^[-+]?(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{decimal}]\d*)?([eE][-+]?\d+)?$"


def _decimal_mark(text: pa.ChunkedArray, texts: Texts) -> str:
    point, comma = (found(text, _written_with(mark)) for mark in ".,")
    only_point, only_comma, name = point & ~comma, comma & ~point, texts.column.name
    if only_point.any() and only_comma.any():
        raise ValueError(
            f"Column {name!r} mixes decimal marks, in {texts.point(only_point)} and "
            f"{texts.point(only_comma)}. Write its numbers in one way."
        )
    unclear = point & comma & found(text, "[.,]" if texts.column.semicolons else ",")
    if unclear.any() and not (only_point | only_comma).any():
        raise ValueError(
            f"In column {name!r}, {texts.point(unclear)} could have decimals or thousands. "
            "Pass decimal=',' or decimal='.'."
        )
    return "," if only_comma.any() else "."
