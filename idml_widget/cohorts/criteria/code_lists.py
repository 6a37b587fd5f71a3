"""From the words of a study back to the cells of its table.

A table holds codes, dotted or not, and a study may hold their groups. A larger table also has
codes that the study never saw, so groups and words are spelt out over every known ICD code.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.codes.field import GROUP, Code, Field
from idml_widget.data.codes.groups import known_codes, starts_of_group
from idml_widget.data.codes.systems import SYSTEMS, CodeSystem, system_of_version
from idml_widget.data.journeys.data import Origin, Step
from idml_widget.data.journeys.vocabulary import UNNAMED, Word, catalog_of, grouped, rolled_up
from idml_widget.data.queries import Choice
from idml_widget.data.queries.spellings import Glob, Spellings

Cleaning = Literal["icd", "whole", "plain"]

MEASURE = "measure"
"""The tag of the rows that come from a column which is one measure."""


def cleaning_of(field: Field) -> Cleaning:
    """ICD codes lose their dots and case. Whole numbers lose the ".0" of a column of floats."""
    if field.version or any(field.systems.values()):
        return "icd"
    is_whole = field.codes and all(code.key.isdigit() for code in field.codes)
    return "whole" if is_whole and not field.is_ticks else "plain"


def cleaned(cell: str, cleaning: Cleaning) -> str:
    """A cell as the SQL and the pandas expression see it."""
    return cell.upper().replace(".", "").replace("-", "") if cleaning == "icd" else cell


def tag_of(field: Field, system: CodeSystem | None, version: str = "") -> str:
    """What tells one kind of code from the others, since 3893 may be of several."""
    if not field.version and len(set(field.systems.values())) == 1:
        return field.name
    return f"{field.name} {system.label if system else version}".strip()


@dataclass(frozen=True)
class CodeList:
    """The rows with one tag whose code is among `cells`, or fits `globs` and is no `exception`."""

    tag: str
    cells: list[str]
    globs: list[Glob]
    exceptions: list[str]


class _Cells:
    """Distinct `texts`, and pairs of a place among them and a word that this cell becomes."""

    def __init__(self, cells: np.ndarray, words: np.ndarray) -> None:
        self.places, texts = pd.factorize(cells, sort=True)
        self.texts, self.words = texts, words
        self.spelt = cache(lambda system: Spellings(texts, texts, system))


def codes_of(origin: Origin, steps: Sequence[Step]) -> "Codes":
    """The codes that these steps and any rule can reach. All of ICD-10 takes a few seconds."""
    choices = [c for step in steps for c in (*step.choices, step.index and step.index.codes) if c]
    is_wide = bool(origin.groups) or any(choice.words or choice.parts for choice in choices)
    return _codes_for(origin, is_wide)


class Codes:
    """Every code that a table may hold, with the words of a study that it becomes."""

    def __init__(self, origin: Origin, is_wide: bool) -> None:
        self._origin = origin
        met: list[list[Word]] = [[word] for word in origin.measures.values()]
        cells = [{(MEASURE, word.name)} for word in origin.measures.values()]
        for field in origin.columns.fields:
            for code, own_cells in _met_and_known(field, is_wide or bool(field.roll_up)):
                met.append(rolled_up(field, code, origin.columns.kind_of(field)))
                cells.append(own_cells)
        words = grouped(met, origin.groups)
        self._by_name = {word.name: word for own in words for word in own}
        self._catalog = catalog_of(pd.DataFrame(list(self._by_name.values()), columns=Word._fields))
        place = {name: at for at, name in enumerate(self._by_name)}
        # For each tag, a row for each cell and each word that it becomes.
        pairs = [
            (tag, cell, place[word.name])
            for own_cells, own in zip(cells, words, strict=True)
            for tag, cell in own_cells
            for word in own
        ]
        self._tags = {
            tag: _Cells(own["cell"].to_numpy(object), own["word"].to_numpy())
            for tag, own in pd.DataFrame(pairs, columns=["tag", "cell", "word"]).groupby("tag")
        }
        self._found: dict[Choice, NDArray[np.bool_]] = {}

    def named(self, choices: Sequence[Choice]) -> NDArray[np.bool_]:
        """Which words some choices stand for."""
        for choice in set(choices) - self._found.keys():
            self._found[choice] = self._catalog.again(choice)
        return np.asarray(np.any([self._found[choice] for choice in choices], axis=0))

    def marks(self, choices: Sequence[Choice], vocabulary: pd.DataFrame) -> NDArray[np.bool_]:
        """The same among the words of other journeys. One unknown here can only fit a glob."""
        globs = Choice(globs=tuple(glob for choice in choices for glob in choice.all_globs))
        places = pd.Index(self._catalog.table["name"]).get_indexer(vocabulary["name"])
        return np.where(
            places < 0, catalog_of(vocabulary).again(globs), self.named(choices)[places]
        )

    def rows(
        self, words: NDArray[np.bool_], choices: Sequence[Choice], *, only: bool = False
    ) -> list[CodeList]:
        """The rows that become one of the marked words or, if `only`, no other.

        The globs of the `choices` that named them also take in codes that are unknown here.
        """
        names = self._catalog.table["name"][words & self.named(choices)]
        groups = (glob for name in names for glob in self._globs_of(self._by_name[name]))
        globs: dict[str, dict[Glob, None]] = defaultdict(dict)
        for glob in (*(glob for choice in choices for glob in choice.all_globs), *groups):
            for tag, own_glob in self._in_cells(glob):
                globs[tag][own_glob] = None
        lists = []
        for tag in sorted({*self._tags, *globs}):
            cells = self._tags.get(tag) or _Cells(*np.empty((2, 0), np.int64))
            wanted, fits = np.zeros((2, len(cells.texts)), bool)
            wanted[cells.places[words[cells.words] != only]] = True
            wanted ^= only
            for glob in globs[tag]:
                fits |= cells.spelt(glob.system or "").fitting(glob)
            exact, exceptions = (list(cells.texts[m]) for m in (wanted & ~fits, fits & ~wanted))
            if exact or globs[tag]:
                lists.append(CodeList(tag, exact, list(globs[tag]), exceptions))
        return lists

    def _globs_of(self, word: Word) -> Iterator[Glob]:
        """What the codes of a group start with, where that defines it."""
        if word.system == GROUP and word.code in self._origin.groups:
            yield from self._origin.groups[word.code][1].all_globs
            return
        for field in self._origin.columns.fields:
            is_group = word.system == GROUP or field.roll_up == "category"
            if field.roll_up and is_group and word.kind == self._origin.columns.kind_of(field):
                for system in (s for s in _systems_of(field) if word.system in (GROUP, s.name)):
                    for start in starts_of_group(system, field.roll_up, word.code):
                        yield Glob(word.kind or UNNAMED, system.name, start + "*")

    def _in_cells(self, glob: Glob) -> Iterator[tuple[str, Glob]]:
        """A glob over words as globs over the cleaned cells of each tag."""
        for field in self._origin.columns.fields:
            kind, is_icd = self._origin.columns.kind_of(field), cleaning_of(field) == "icd"
            if glob.field == (kind or UNNAMED):
                if not is_icd and glob.system in (None, ""):
                    yield field.name, replace(glob, system="")
                for system in (s for s in _systems_of(field) if glob.system in (None, s.name)):
                    yield tag_of(field, system), replace(glob, system=system.name)
            elif not kind and not is_icd and glob.system in (None, ""):  # as in drug=1820
                start = glob.field.lower() + "="
                for text in glob.texts:
                    yield field.name, Glob(glob.field, "", start + text, glob.undotted)


_codes_for = lru_cache(2)(Codes)


def _systems_of(field: Field) -> list[CodeSystem]:
    own = [*field.systems.values(), *(SYSTEMS.get(code.system) for code in field.codes)]
    if field.version:
        own += [system_of_version(version, own[0]) for version in ("9", "10")]
    return list(filter(None, dict.fromkeys(own)))


def _met_and_known(field: Field, is_wide: bool) -> Iterator[tuple[Code, set[tuple[str, str]]]]:
    """The codes that were met, and if `is_wide` all known ones; each with its tags and cells."""
    cleaning, usual = cleaning_of(field), next(iter(field.systems.values()))
    codes = {code.value: code for code in field.codes}
    for system in _systems_of(field) if is_wide else ():
        for bare in sorted(known_codes(system, field.roll_up)):
            code = field.describe(bare, system)
            codes.setdefault(code.value, code)
    cells = {
        value: {(tag_of(field, SYSTEMS[code.system]), code.key)} if code.system else set()
        for value, code in codes.items()
    }
    for version, cell, met in field.spellings():
        if met is not None:
            own = [SYSTEMS[met.system]] if met.system else list(field.systems.values())
            systems = [system_of_version(version, usual)] if field.version else own
            cells[met.value] |= {
                (tag_of(field, s, version), cleaned(cell, cleaning)) for s in systems
            }
    return ((code, cells[value]) for value, code in codes.items())
