"""Which codes, categories and bands a typed code or some words stand for."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import or_

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.codes.field import GROUP
from idml_widget.data.codes.systems import SYSTEMS
from idml_widget.data.queries import spellings
from idml_widget.data.queries.advice import advice
from idml_widget.data.queries.choice import Choice
from idml_widget.data.queries.labels import label_index, spaced
from idml_widget.data.queries.spellings import Glob
from idml_widget.data.queries.syntax import COMPARE, Clause, Term, parse
from idml_widget.data.queries.words import WordIndex, words_of
from idml_widget.data.tables.names import as_list, fold
from idml_widget.spelling import did_you_mean

Marks = NDArray[np.bool_]
_SPAN = re.compile(r"(-?[\d.]+)(?:-| to (<)?)(-?[\d.]+)")


class NoMatchError(ValueError):
    """A pattern that stands for nothing in this data."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(cause + advice)
        self.advice = advice


@dataclass(frozen=True)
class Found:
    """The marked entries of a catalog, the `choice` that finds their like in other data, and the
    `texts` that were typed for them."""

    marks: Marks
    choice: Choice = field(default_factory=Choice)
    texts: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.marks.any())

    def __or__(self, other: "Found") -> "Found":
        return Found(self.marks | other.marks, self.choice | other.choice, self.texts + other.texts)


@dataclass(eq=False)
class Catalog:
    """Entries that can be named. `table` has `name`, `field`, `value`, `title`, `system` and `key`.

    It may also have a band's `low` and `high`, and `count`. `fields` gives each field's kind, as
    in `Records`. Fields in `repeats`, such as DX1, are searched only if they are named.
    """

    table: pd.DataFrame
    fields: Mapping[str, str]
    repeats: Collection[str] = ()
    nobody: str = "No record has"
    systems: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The code systems of each field, where the table may not show them all."""

    def __post_init__(self) -> None:
        self._field, self._value, self._system, self._key = (
            self.table[name].to_numpy(object) for name in ("field", "value", "system", "key")
        )
        self._name = self.table["name"].to_numpy(object)
        self._position = {name: at for at, name in enumerate(self._name)}
        self._of = {name: np.asarray(self._field == name, bool) for name in self.fields}
        self._none = np.zeros(len(self.table), bool)
        sets = [name for name, kind in self.fields.items() if kind == "set"]
        self._is_code = self._in(sets)
        self.usual_fields = [name for name in sets if name not in self.repeats]
        self._usual = self._in(self.usual_fields)

    def _in(self, fields: Sequence[str]) -> Marks:
        return reduce(or_, (self._of[name] for name in fields), self._none)

    def field_named(self, text: str) -> str | None:
        """The field with this name, in any case."""
        alike = (name for name in self.fields if fold(name) == fold(text))
        return text if text in self.fields else next(alike, None)

    def has_name(self, text: str) -> bool:
        return text in self._position

    def has_subject(self, text: str) -> bool:
        return self.field_named(text) is not None

    def has_compound(self, text: str) -> bool:
        start = fold(text).removesuffix("*")
        ends = ("",) if text.endswith("*") else ("|", "\n")
        return any(f"\n{start}{end}" in self._compounds for end in ends)

    @cached_property
    def _compounds(self) -> str:
        names = [*self.fields, *self._position, *self._value]
        return "".join(f"\n{fold(n)}\n" for n in names if "|" in n or "&" in n or " except " in n)

    def select(self, pattern: str, *, strict: bool = True) -> Found:
        """The entries that a pattern stands for. A field's name stands for all of it."""
        name = isinstance(pattern, str) and self.field_named(pattern)
        if name and not self.has_name(pattern):
            return self._named(self._whole(name))
        clauses = parse(pattern, self)
        if len(clauses) != 1 or clauses[0].negated:
            raise ValueError(
                f"{pattern!r} is no list of codes. Join them with |, and use except for "
                "those to leave out."
            )
        return self.clause(clauses[0], strict=strict)

    def several(self, patterns: Sequence[str]) -> list[Found]:
        """What each pattern stands for. A list may have codes that nobody here has."""
        each = [self.select(pattern, strict=False) for pattern in patterns]
        for pattern, found in zip(patterns, each, strict=True):
            if not found and not (any(each) and re.search(r"\d", pattern)):
                self.select(pattern)
        return each

    def groups(self, groups: Mapping[str, str | Sequence[str]]) -> dict[str, Found]:
        """Those of the user's groups that have a member here."""
        if not isinstance(groups, Mapping):
            raise ValueError("groups is a dict, as in {'metastasis': ['DX=196*', 'DX=197*']}.")
        found = {
            str(name): reduce(
                or_, (self.select(one, strict=False) for one in as_list(own)), Found(self._none)
            )
            for name, own in groups.items()
        }
        return {name: own for name, own in found.items() if own}

    def again(self, choice: Choice) -> Marks:
        """The entries here of a choice that was made elsewhere."""
        marks = self.table["name"].isin(choice.names).to_numpy(bool, copy=True)
        for glob in choice.globs:
            for system, own in self._by_system.get(glob.field, {}).items():
                if glob.system in (None, system):
                    marks[own] |= self._texts[glob.field, system].fitting(glob)
        for name, text in choice.words:
            scope = self._usual if name is None else self._of.get(name, self._none)
            marks |= self.worded(text) & scope & (self._system != GROUP)
        for part, unless in choice.parts:
            marks |= self.again(part) & ~self.again(unless)
        return marks

    def _whole(self, name: str) -> Found:
        return Found(self._of[name], Choice(globs=(Glob(name, None, "*"),)))

    def _named(self, found: Found) -> Found:
        names = frozenset(self._name[found.marks])
        return replace(found, choice=replace(found.choice, names=names))

    def with_sets_negated(self, clause: Clause) -> Clause:
        """`DX!=250*` asks for no such code, where `sex!=F` asks for another value."""
        first, *others = clause.terms
        fields = [
            self.field_named(term.subject or "") for term in clause.terms if term.sign == "!="
        ]
        if not any(self.fields.get(name or "") == "set" for name in fields):
            return clause
        if others:
            raise ValueError(f"{str(clause)!r} mixes != with other choices. Write 'not ...'.")
        return Clause(not clause.negated, [replace(first, sign="=")], clause.excepted)

    def clause(self, clause: Clause, *, strict: bool = True) -> Found:
        """The entries of a clause, whether or not it is negated: if `strict`, at least one."""
        found = self.either(clause.terms, strict=strict)
        if not clause.excepted:
            return found
        excepted = self.either(clause.excepted, strict=strict and not clause.excepted[0].subject)
        choice = Choice(parts=((found.choice, excepted.choice),))
        return self._named(Found(found.marks & ~excepted.marks, choice, found.texts))

    def either(self, terms: Sequence[Term], *, strict: bool = True) -> Found:
        """The entries of any term. A code in a list may match nothing, but words must match."""
        each = [self.term(term) for term in terms]
        for term, found in zip(terms, each, strict=True):
            if strict and not found and not (any(each) and re.search(r"\d|=", str(term))):
                raise NoMatchError(f"{self.nobody} {str(term)!r}.", advice(self, term))
        texts = tuple(choice for term in terms for choice in term.choices)
        return self._named(replace(reduce(or_, each), texts=texts))

    def term(self, term: Term) -> Found:
        """The entries of one term, which may be none."""
        if term.subject is None:
            return self._anywhere(term.choices[0])
        name = self.field_named(term.subject)
        if name is None:
            listing = f" The fields are {', '.join(self.fields)}."
            raise ValueError(
                f"No field {term.subject!r}.{did_you_mean(term.subject, self.fields) or listing}"
            )
        if term.sign not in ("=", "!="):
            return Found(self._compared(name, term))
        found = reduce(or_, (self._within(name, choice) for choice in term.choices))
        return Found(self._of[name] & ~found.marks) if term.sign == "!=" and found else found

    def _within(self, name: str, text: str) -> Found:
        """An entry's own name stands for it alone. Anything else is a code, a label or words."""
        own = self._of[name]
        if text == "*":
            return self._whole(name)
        at = self._position.get(f"{name}={text}", self._position.get(text))
        if at is not None and own[at]:
            return Found(np.arange(len(own)) == at)
        if self.fields[name] == "number" and (span := _SPAN.fullmatch(text)):
            start, end = Term(name, ">=", [span[1]]), Term(name, span[2] or "<=", [span[3]])
            return Found(self._compared(name, start) & self._compared(name, end))
        found = self._coded(text, name, whole=True)
        if self.fields[name] != "set":
            return found or Found(self.labelled(text) & own)
        found = found or self._coded(text, name, whole=False)
        if found or spellings.is_code_like(text):
            return found
        return Found(self.labelled(text) & own) or self._worded(text, name)

    def _anywhere(self, text: str) -> Found:
        at = self._position.get(text)
        if at is not None and self._system[at] not in SYSTEMS and not spellings.is_code_like(text):
            return Found(np.arange(len(self._name)) == at)
        fields = self.usual_fields
        found = {name: self._coded(text, name, whole=False) for name in fields}
        coded = {name: own for name, own in found.items() if own}
        # 250 is the start of the diagnosis 250.00 as it is printed, but not of the procedure 25.01.
        printed = {
            n: f for n, f in coded.items() if spellings.starts_one(text, self._value[f.marks])
        }
        coded = printed or coded
        if len({kind for name in coded for kind in self._kinds(name)}) > 1 and len(coded) > 1:
            either = " or ".join(f"{name}={text}" for name in coded)
            raise ValueError(f"{text!r} could be {either}. Write one of these.")
        if coded:
            return reduce(or_, coded.values())
        if (name := self.field_named(text)) and self.fields[name] == "set":
            return self._whole(name)
        other = Found(self.labelled(text))
        if not (other or spellings.is_code_like(text)):
            other = self._worded(text, None)
        elif not other and re.fullmatch(r"[A-Za-z]\d+", text):  # as in vitamin B12
            other = self._worded(text, None) or other
        # A code that nobody here has may turn up elsewhere. It is taken for a diagnosis.
        unseen = [found[name] for name in fields if "procedure" not in self._kinds(name)]
        return other or reduce(or_, unseen or found.values(), other)

    def _kinds(self, name: str) -> set[str]:
        return {SYSTEMS[system].kind for system in self._by_system[name] if system in SYSTEMS}

    def _coded(self, text: str, name: str, whole: bool) -> Found:
        """Codes spelt like `text` or, unless `whole`, that start so."""
        marks, globs = self._none.copy(), []
        for system, own in self._by_system[name].items():
            glob = spellings.glob_for(text, name, system, self._texts[name, system], whole)
            if glob is not None:
                marks[own] = self._texts[name, system].fitting(glob)
                globs.append(glob)
        return Found(marks, Choice(globs=tuple(globs)))

    @cached_property
    def _by_system(self) -> dict[str, dict[str, NDArray[np.int64]]]:
        return {
            name: {
                s: np.flatnonzero(own & (self._system == s))
                for s in dict.fromkeys(self._system[own])
            }
            for name, own in self._of.items()
        }

    @cached_property
    def _texts(self) -> dict[tuple[str, str], spellings.Spellings]:
        return {
            (name, system): spellings.Spellings(self._value[own], self._key[own], system)
            for name, systems in self._by_system.items()
            for system, own in systems.items()
        }

    def labelled(self, text: str) -> Marks:
        """Categories and bands that are called just this."""
        marks = self._none.copy()
        marks[self._labels.get(" ".join(words_of(text)), [])] = True
        return marks

    @cached_property
    def _labels(self) -> dict[str, list[int]]:
        return label_index(
            self.table[["field", "value", "title"]].reset_index(drop=True)[~self._is_code]
        )

    @cached_property
    def _title(self) -> NDArray[np.object_]:
        return self.table["title"].to_numpy(object)

    @cached_property
    def _words(self) -> WordIndex:
        """An ICD code is no word, but a code such as LAB//Glucose is, and so is a category."""
        spelt = [
            "" if system in SYSTEMS else spaced(value) + f" | {name}" * (self.fields[name] == "set")
            for name, value, system in zip(self._field, self._value, self._system, strict=True)
        ]
        return WordIndex(f"{title} | {own}" for title, own in zip(self._title, spelt, strict=True))

    def worded(self, text: str) -> Marks:
        """Every entry that has these words."""
        return self._words.search(text)

    def _worded(self, text: str, name: str | None) -> Found:
        """Codes come before groups: "poisoning" is not the whole of "Injury and poisoning"."""
        hits, own = self.worded(text), self._of[name] if name else self._usual
        is_group = self._system == GROUP
        codes = Found(hits & own & ~is_group, Choice(words=((name, text),)))
        others = Found(hits & own) or Found(hits & ~self._is_code & (name is None))
        return codes or others or codes

    def _compared(self, name: str, term: Term) -> Marks:
        own, (text, *others) = self.table[self._of[name]], term.choices
        bands = own[["low", "high"]] if self.fields[name] == "number" else own[["key", "key"]]
        low, high = (pd.to_numeric(edge, errors="coerce") for _, edge in bands.items())
        bound = pd.to_numeric(text, errors="coerce")
        if self.fields[name] == "set" or low.isna().any() or others or pd.isna(bound):
            raise ValueError(
                f"{str(term)!r} needs a field of numbers and a number, as in 'AGE>=60'."
            )
        low, high = COMPARE[term.sign](low, bound), COMPARE[term.sign](high, bound)
        if (low != high).any():
            raise ValueError(
                f"{str(term)!r} cuts through the band {own['name'][low != high].iloc[0]!r}. Choose "
                f"the edge of a band, or give your own: numbers={{{name!r}: [...]}}."
            )
        marks = self._none.copy()
        marks[self._of[name]] = low
        return marks

    def blind_spot(self, each: Sequence[Found]) -> str:
        """A sentence if these are codes of one ICD version, where the data has both."""
        found = reduce(or_, each)
        for name in dict.fromkeys(self._field[found.marks]):
            present = SYSTEMS.keys() & {*self._by_system[name], *self.systems.get(name, ())}
            met = set(self._system[found.marks & self._of[name]])
            if GROUP in met or not found.texts or not all(map(spellings.is_code_like, found.texts)):
                continue
            for other in (SYSTEMS[system] for system in present - met):
                if not any(spellings.could_be(text, other) for text in found.texts):
                    return (
                        f"{'|'.join(found.texts)!r} cannot match the {other.label} codes of "
                        f"{name}. Add their codes after a |, or use words."
                    )
        return ""
