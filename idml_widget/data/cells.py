"""Columns of cells as text and as numbers. The work is done once per distinct cell."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idml_widget.data.tables.frames import cell_text

# What R, SQL, pandas, Excel, SAS and Stata write for a missing value.
MISSING_WORDS = frozenset(
    ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", r"\N", ".", "?", "-"]
)
# HCUP fills a missing number with one digit repeated to the width of its field.
FILLER = re.compile(r"-([5-9])\1*(\.\1+)?")

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def is_number(kind: pa.DataType) -> bool:
    """Whether cells of this type are numbers."""
    if pa.types.is_dictionary(kind):
        return is_number(kind.value_type)
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def plain(cells: pa.Array) -> pa.Array:
    """Cells without dictionary encoding."""
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def as_text(cells: pa.Array) -> pa.Array:
    """Cells of any type as text. Whole numbers have no decimals, and NaN is missing."""
    cells = plain(cells)
    if pa.types.is_floating(cells.type) or pa.types.is_boolean(cells.type):
        encoded = cells.dictionary_encode()
        distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
        return pa.array(map(cell_text, distinct), pa.string()).take(encoded.indices)
    if pa.types.is_nested(cells.type):
        raise ValueError("Only a column of codes may hold lists. Give each row a single value.")
    return cells.cast(pa.string())


def trimmed(text: pa.Array) -> pa.Array:
    """Text without the spaces around it; missing where nothing else is left."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(text, ""), None, text)


def found(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which cells hold a match of a regular expression."""
    matches = pc.match_substring_regex(text, pattern).fill_null(False)
    return np.asarray(matches.to_numpy(zero_copy_only=False))


def first(text: pa.Array, mask: NDArray[np.bool_]) -> str:
    """The first marked cell, to quote in a message."""
    return str(text[int(mask.argmax())].as_py())[:60]


class Column:
    """A whole column, gathered batch by batch, so that every cell can inform how it is read."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._chunks: list[pa.Array] = []

    def add(self, cells: pa.Array) -> None:
        cells = plain(cells)
        is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
        self._chunks.append(cells.cast(pa.string()).dictionary_encode() if is_text else cells)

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

    def text(self, missing: Collection[str] = ()) -> tuple[pa.Array, NDArray[np.int32]]:
        """Trimmed texts, with few repeats, and each row's position among them."""
        texts, positions = [pa.nulls(1, pa.string())], [np.empty(0, np.int32)]
        before = 1
        for chunk in self._chunks:
            encoded = chunk.dictionary_encode()
            texts.append(trimmed(as_text(encoded.dictionary)))
            positions.append(encoded.indices.fill_null(-before).to_numpy() + np.int32(before))
            before += len(encoded.dictionary)
        text = pa.concat_arrays(texts)
        if missing:
            text = pc.if_else(pc.is_in(text, pa.array(missing, pa.string())), None, text)
        return text, np.concatenate(positions)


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
        values = cells.cast(pa.float64(), safe=False).to_numpy()
        return Numbers(np.where(np.isfinite(values), values, np.nan))
    text, positions = column.text(missing)
    values = parse_numbers(text, column.name, decimal)
    words = np.isnan(values) & text.is_valid().to_numpy(zero_copy_only=False)
    if not words.any():
        return Numbers(values[positions])
    return Numbers(values[positions], int(words[positions].sum()), first(text, words))


def parse_numbers(text: pa.Array, name: str, decimal: str | None) -> NDArray[np.float64]:
    """Texts as numbers, NaN where they are none. The decimal mark is found unless it is given."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if decimal == "," or found(text, r"[,'’\s\x{a0}\x{202f}−]|\..*\.").any():
        text = pc.replace_substring(text, "−", "-")
        text = pc.replace_substring_regex(text, r"(\d)['’ \x{a0}\x{202f}](\d{3})", r"\1\2")
        text = pc.replace_substring_regex(text, r"(\d)['’ \x{a0}\x{202f}](\d{3})", r"\1\2")
        decimal = decimal or _decimal_mark(text, name)
        group = "," if decimal == "." else "."
        grouped = pc.match_substring_regex(text, _grouped(group, decimal))
        # The other mark anywhere but between thousands makes the cell no number.
        text = pc.if_else(
            grouped, pc.replace_substring(text, group, ""), pc.replace_substring(text, group, "x")
        )
        text = pc.replace_substring(text, decimal, ".")
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def _grouped(group: str, decimal: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}({re.escape(group)}\d{{3}})+({re.escape(decimal)}\d*)?$"


def _decimal_mark(text: pa.Array, name: str) -> str:
    either = found(text, _EITHER_MARK)
    shows = {
        mark: ~either
        & found(text, rf"^[-+]?\d*{re.escape(mark)}\d+([eE][-+]?\d+)?$|{_grouped(other, mark)}")
        for mark, other in (".,", ",.")
    }
    if shows["."].any() and shows[","].any():
        raise ValueError(
            f"Column {name!r} mixes decimal marks: {first(text, shows['.'])!r} and "
            f"{first(text, shows[','])!r}. Write its numbers in one way."
        )
    if shows[","].any():
        return ","
    if not shows["."].any() and (unclear := either & found(text, ",")).any():
        raise ValueError(
            f"In column {name!r}, the comma of {first(text, unclear)!r} could mark decimals or "
            "thousands. Pass decimal=',' or decimal='.'."
        )
    return "."
