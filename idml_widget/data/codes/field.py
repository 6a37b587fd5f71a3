"""A field: the codes or categories in one or more columns, numbered as they are met."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idml_widget.data import limits
from idml_widget.data.codes.checks import READ_AS_TEXT, check_codes
from idml_widget.data.codes.groups import groups_of, levels_of
from idml_widget.data.codes.systems import SYSTEMS, CodeSystem, system_of_version
from idml_widget.data.columns.cells import (
    FILLER,
    MISSING_WORDS,
    as_text,
    check_unrounded,
    is_number,
    shape,
    single,
)
from idml_widget.data.ragged import pick, starts_of
from idml_widget.data.tables import Batch, Table
from idml_widget.data.tables.frames import plain
from idml_widget.data.tables.names import fold

GROUP = "group"
"""Stands in place of a system for a CCS group or chapter, which no prefix of a code may match."""

TICKS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "y", "checked"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "n", "unchecked"), False),
}
_JOINER = "\x1f"
_LIST = re.compile(r"""[\[({]\s*((?:'[^']*'|"[^"]*")(?:[,\s]+(?:'[^']*'|"[^"]*"))*)?,?\s*[\])}]""")


class Code(NamedTuple):
    """`value` is what is shown; `key` is the bare code, or a category before it was labelled."""

    value: str
    title: str = ""
    system: str = ""
    key: str = ""


@dataclass
class Field:
    """Reads columns batch by batch. Each spelling of a code is cleaned once."""

    name: str
    systems: Mapping[str, CodeSystem | None]
    """Each of the field's columns, with its code system."""
    is_category: bool = False
    is_ticks: bool = False
    """Whether each column is a tick box, whose name is the code."""
    version: str | None = None
    separator: str | None = None
    roll_up: str | None = None
    missing: Collection[str] = MISSING_WORDS
    titles: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    codes: list[Code] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._spellings: dict[CodeSystem | None, dict[str, tuple[int, ...]]] = {}
        self._mixed = bool(self.version) or len(set(self.systems.values())) > 1
        self.invalid: dict[str, CodeSystem] = {}
        self.has_lists = False

    @property
    def columns(self) -> list[str]:
        """Every column that reading this field needs."""
        return [*self.systems, *([self.version] if self.version else [])]

    def read(
        self, batch: Batch, table: Table, columns: Sequence[str] | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Pairs of a row of the batch and the number of a code that it holds."""
        rows, codes = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for system in dict.fromkeys(self.systems.values()):
            own = [c for c in columns or self.systems if self.systems[c] == system]
            filled = [self._cells(batch, c, system, table) for c in own]
            if not (filled := [(at, cells) for at, cells in filled if len(at)]):
                continue
            cell_rows = np.concatenate([at for at, _ in filled])
            texts, spellings = _distinct([cells for _, cells in filled])
            known = self._spellings.setdefault(system, {})
            held = [known.get(text) or self._learn(text, system) for text in texts]
            flat = np.array([code for cell in held for code in cell], np.int32)
            lengths = np.fromiter(map(len, held), np.int64, len(held))
            if (lengths == 1).all():
                rows.append(cell_rows)
                codes.append(flat.take(spellings))
            else:
                starts, entries = pick(starts_of(lengths), spellings)
                rows.append(np.repeat(cell_rows, np.diff(starts)))
                codes.append(flat[entries])
        return np.concatenate(rows), np.concatenate(codes)

    def groups(self, code: Code) -> list[Code]:
        """What a code rolls up to, other than the code itself."""
        system = SYSTEMS.get(code.system)
        if system is None or self.roll_up is None:
            return []
        groups = [own for own in groups_of(system, code.key, self.roll_up) if own[0] != code.key]
        if self.roll_up == "category":
            return [self.describe(name, system) for name, _ in groups]
        return [Code(name, title, GROUP, name) for name, title in groups]

    def ungrouped(self) -> list[Code]:
        """The codes that a classification of all codes has no place for."""
        return [
            code
            for code in (self.codes if self.roll_up in ("ccs", "chapter") else ())
            if code.system
            and self.roll_up in levels_of(SYSTEMS[code.system])
            and not self.groups(code)
        ]

    def spellings(self) -> Iterator[tuple[str, str, Code | None]]:
        """Each version and cell that was met, as written, with its code."""
        for text, held in (own for known in self._spellings.values() for own in known.items()):
            version, _, cell = text.rpartition(_JOINER)
            yield version, cell.strip(), self.codes[held[0]] if held else None

    def check(self) -> None:
        """Once all is read, refuse codes that are damaged or of another system."""
        undotted = {cell for _, cell, _ in self.spellings()}
        own = pa.array([code.key for code in self.codes if not code.system], pa.string())
        check_unrounded(own if not self.is_category else own[:0], f"codes of {self.name!r}")
        for system in SYSTEMS.values():
            valid = {code.key for code in self.codes if code.system == system.name}
            invalid = {text for text, own in self.invalid.items() if own == system}
            check_codes(self.name, system, valid, invalid, undotted)

    def _cells(
        self, batch: Batch, column: str, system: CodeSystem | None, table: Table
    ) -> tuple[NDArray[np.int32], pa.Array]:
        """The rows that have something in a column, and those cells."""
        cells, rows = plain(batch.cells[column]), np.arange(len(batch), dtype=np.int32)
        if hasattr(cells.type, "value_field") and not self.is_category:
            rows = np.repeat(rows, pc.list_value_length(cells).fill_null(0).to_numpy())
            cells, self.has_lists = plain(cells.flatten()), True
        cells = single(cells, column)
        numeric = is_number(cells.type) or table.mixes_in_numbers(column)
        if pa.types.is_floating(cells.type):
            cells = pc.if_else(pc.is_nan(cells), None, cells)
        if cells.null_count:
            filled = np.flatnonzero(cells.is_valid().to_numpy(zero_copy_only=False))
            rows, cells = rows.take(filled), cells.take(filled)
        if numeric and system and len(cells):
            raise ValueError(
                f"Column {column!r} holds ICD codes as numbers, so zeros may be lost: 0389 becomes "
                f"389, and 250.00 becomes 250. {READ_AS_TEXT}"
            )
        if self.is_ticks:
            rows = rows[self._ticked(cells, column)]
            return rows, pa.repeat(column, len(rows))
        if self.version:
            versions = as_text(batch.cells[self.version]).fill_null("").take(rows)
            cells = pc.binary_join_element_wise(versions, as_text(cells), _JOINER)
        return rows, cells

    def _ticked(self, cells: pa.Array, column: str) -> NDArray[np.bool_]:
        texts, places = _distinct([cells]) if len(cells) else ([], np.empty(0, np.int32))
        ticks = [
            TICKS.get(fold(t), None if t.strip() not in {"", *self.missing} else False)
            for t in texts
        ]
        if None in ticks:
            raise ValueError(
                f"The columns of {self.name!r} begin as tick boxes, but {column!r} also holds "
                "other values. List those in missing=, or use the columns as categories."
            )
        return np.array(ticks, bool)[places]

    def _learn(self, text: str, column_system: CodeSystem | None) -> tuple[int, ...]:
        system, version, cell = column_system, "", text
        if self.version:
            version, _, cell = (part.strip() for part in text.partition(_JOINER))
            version = "" if version in self.missing or FILLER.fullmatch(version) else version
            system = system_of_version(version, column_system)
        pieces = [p for p in self._split(cell.strip(), system) if p and p not in self.missing]
        self.has_lists |= len(pieces) > 1
        if pieces and self.version and not version:
            system = self._only_system(pieces[0], column_system)
        prefix = f"{version}/" if self.version and system is None else ""
        numbers = tuple(self._number(prefix + piece, system) for piece in pieces)
        if len(numbers) <= 1:  # Lists seldom repeat, and would only fill the memory.
            self._spellings[column_system][text] = numbers
        return numbers

    def _only_system(self, written: str, usual: CodeSystem | None) -> CodeSystem:
        """For a code with no version: the one version that has it."""
        both = filter(None, (system_of_version(version, usual) for version in ("9", "10")))
        fits = [system for system in both if system.has_start(system.bare(written) or "~")]
        if len(fits) != 1:
            raise ValueError(
                f"A code of the form {shape(written)} has no version in column {self.version!r}. "
                "Fill in 9 or 10."
            )
        return fits[0]

    def _split(self, cell: str, system: CodeSystem | None) -> list[str]:
        if self.is_category:
            whole = re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell.replace("−", "-"))
            return [whole.title() if whole.lower() in ("true", "false") else whole]
        if listed := _LIST.fullmatch(cell):
            return [code[1:-1].strip() for code in re.findall(r"""'[^']*'|"[^"]*\"""", listed[0])]
        if self.separator:
            return [piece.strip() for piece in cell.split(self.separator)]
        if system and FILLER.fullmatch(cell):
            return []
        if system is None or system.bare(cell):
            return [cell]
        # A spreadsheet with decimal commas writes 250.00 as 250,00.
        if re.fullmatch(r"\d+,\d\d?", cell) and system.bare(cell.replace(",", ".")):
            return [cell.replace(",", ".")]
        pieces = re.findall(r"[^\s,;|+\[\]{}]+", cell.strip("-"))
        return pieces if all(map(system.bare, pieces)) else [cell]

    def _number(self, written: str, system: CodeSystem | None) -> int:
        bare = system.bare(written) if system else None
        if system and bare:
            code = self.describe(bare, system, written)
        else:
            if system:
                self.invalid[written] = system
            code = Code(
                self.labels.get(written, written), self.titles.get(written, ""), "", written
            )
        if code.value not in self._numbers:
            self._numbers[code.value] = len(self.codes)
            self.codes.append(code)
            limits.check_limit(
                len(self.codes),
                limits.MOST_CATEGORIES if self.is_category else limits.MOST_CODES,
                f"different values of {self.name!r}",
                "A column of ids, measurements or free text is not a column of codes: "
                "leave it out, or read it as numbers.",
            )
        return self._numbers[code.value]

    def describe(self, bare: str, system: CodeSystem, written: str = "") -> Code:
        value = system.dotted(bare)
        own = self.titles.get(value) or self.titles.get(bare) or self.titles.get(written)
        # V codes exist in both versions with the dot in the same place.
        if self._mixed and system.name == "icd9cm" and bare.startswith("V"):
            value += " (ICD-9)"
        return Code(value, own or system.title(bare), system.name, bare)


def _distinct(columns: Sequence[pa.Array]) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct cells of some columns as text, and each cell's position among them."""
    if len({cells.type for cells in columns}) > 1:
        columns = [as_text(cells) for cells in columns]
    encoded = pa.chunked_array(columns).dictionary_encode()
    places = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    return as_text(encoded.chunks[-1].dictionary).to_pylist(), places
