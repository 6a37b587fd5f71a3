"""Queries as tests on records: which items a record must hold, and what a row must show for it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from idml_widget.data.codes.field import Field
from idml_widget.data.queries import Catalog, Clause, Term, parse
from idml_widget.data.queries.spellings import is_code_like
from idml_widget.data.ragged import Ints
from idml_widget.data.records.arrays import holding
from idml_widget.data.records.options import Reader
from idml_widget.data.tables import Hint


class Test(NamedTuple):
    """A record must hold one of `items`; or, if `negated`, none."""

    items: NDArray[np.bool_]
    negated: bool
    blind_spot: str


def tests_of(queries: Iterable[str], catalog: Catalog) -> list[Test]:
    """A test for each clause of the queries."""
    tests = []
    for clause in (clause for query in queries for clause in parse(query, catalog)):
        clause = catalog.with_sets_negated(clause)
        found = catalog.clause(clause)
        tests.append(Test(found.marks, clause.negated, catalog.blind_spot([found])))
    return tests


def passing(starts: Ints, items: Ints, tests: Sequence[Test]) -> NDArray[np.bool_]:
    """Which records pass every test."""
    kept = np.ones(len(starts) - 1, bool)
    for test in tests:
        kept &= holding(starts, items, test.items) != test.negated
    return kept


def hints_of(clauses: Iterable[Clause], readers: Sequence[Reader], catalog: Catalog) -> list[Hint]:
    """What a row must show to pass, for the clauses that name codes of one field."""
    by_name = {reader.name: reader for reader in readers}
    hints = []
    for clause in clauses:
        term, *others = clause.terms
        reader = by_name.get(catalog.field_named(term.subject or "") or "")
        if reader and not (others or clause.negated) and _is_spelt_out(term, reader.codes):
            hints.append(Hint(reader.columns, [s for c in term.choices for s in _spellings(c)]))
    return hints


def _is_spelt_out(term: Term, field: Field) -> bool:
    # With a version column, the rows that fail must show which versions there are.
    recoded = field.labels or field.version or field.is_ticks
    plain = not recoded and field.roll_up != "chapter"
    return plain and term.sign == "=" and all(map(is_code_like, term.choices))


def _spellings(code: str) -> list[list[str]]:
    """What every cell that matches must hold: the first letter and the digits, in order."""
    text = re.sub(r" \(ICD-9\)$|(?<=^\d)\.0+$", "", code)
    digits = list(re.sub(r"[^0-9]", "", text).lstrip("0"))
    return (
        [[first, *digits] for first in {text[0].upper(), text[0].lower()}]
        if text[0].isalpha()
        else [digits]
    )
