"""Columns of cells as text and as numbers. The work is done once per distinct cell."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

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
_EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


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


def first(text: pa.Array, mask: NDArray[np.bool_]) -> str:
    """The first marked cell, to quote in a message."""
    return str(text[int(mask.argmax())].as_py())[:60]


class Column:
    """A whole column, gathered batch by batch, so that every cell can inform how it is read."""

    def __init__(self, name: str, *, semicolons: bool = False) -> None:
        self.name, self.semicolons = name, semicolons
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

    def text(self, missing: Collection[str] = ()) -> tuple[pa.ChunkedArray, NDArray[np.int32]]:
        """Trimmed texts, with few repeats, and each row's position among them."""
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
        return pa.chunked_array(texts), positions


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
    return {name: Column(name, semicolons=table.has_semicolons) for name in names if name}


@dataclass(frozen=True)
class Numbers:
    """A column as numbers, NaN where missing. `n_words` cells, like `word`, held other text."""

    values: NDArray[np.float64]
    n_words: int = 0
    word: str = ""


def read_numbers(
    column: Column, decimal: str | None, missing: Collection[str] = MISSING_WORDS
) -> Numbers:
    """The numbers in a column."""
    cells = column.typed()
    if cells is not None and (is_number(cells.type) or pa.types.is_boolean(cells.type)):
        if pa.types.is_float32(cells.type):  # Else 0.7 would be 0.699999988, and in another band.
            cells = cells.cast(pa.string())
        values = cells.cast(pa.float64(), safe=False).to_numpy()
        return Numbers(_finite(values))
    text, positions = column.text(missing)
    values = parse_numbers(text, column, decimal)
    words = np.isnan(values) & text.is_valid().to_numpy(zero_copy_only=False)
    if not words.any():
        return Numbers(values[positions])
    return Numbers(values[positions], int(words[positions].sum()), first(text, words))


def parse_numbers(text: pa.Array, column: Column, decimal: str | None) -> NDArray[np.float64]:
    """Texts as numbers, NaN where they are none. The decimal mark is found unless it is given."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if decimal == "," or column.semicolons or found(text, r"[^-+.\w]|\..*\.|-$").any():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
        text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        for _ in range(2):  # Matches cannot overlap, so every other gap is left at first.
            text = pc.replace_substring_regex(text, r"(\d)['’ ](\d{3})", r"\1\2")
        decimal = decimal or _decimal_mark(text, column)
        group = "," if decimal == "." else "."
        grouped = pc.match_substring_regex(text, _grouped(group, decimal))
        # The other mark anywhere but between thousands makes the cell no number.
        text = pc.if_else(
            grouped, pc.replace_substring(text, group, ""), pc.replace_substring(text, group, "x")
        )
        text = pc.replace_substring(text, decimal, ".")
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    return _finite(values)


def _finite(values: NDArray[np.float64]) -> NDArray[np.float64]:
    values = np.require(values, requirements="W")
    values[np.isinf(values)] = np.nan
    return values


def _grouped(group: str, decimal: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}({re.escape(group)}\d{{3}})+({re.escape(decimal)}\d*)?$"


def _decimal_mark(text: pa.Array, column: Column) -> str:
    either = found(text, _EITHER_MARK)
    shows = {
        mark: ~either
        & found(text, rf"^[-+]?\d*{re.escape(mark)}\d+([eE][-+]?\d+)?$|{_grouped(other, mark)}")
        for mark, other in (".,", ",.")
    }
    if shows["."].any() and shows[","].any():
        raise ValueError(
            f"Column {column.name!r} mixes decimal marks: {first(text, shows['.'])!r} and "
            f"{first(text, shows[','])!r}. Write its numbers in one way."
        )
    if shows[","].any():
        return ","
    unclear = either if column.semicolons else either & found(text, ",")
    if not shows["."].any() and unclear.any():
        raise ValueError(
            f"In column {column.name!r}, {first(text, unclear)!r} could have decimals or "
            "thousands. Pass decimal=',' or decimal='.'."
        )
    return "."
