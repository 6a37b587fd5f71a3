"""Searching a table whose rows are sets of items, such as rules."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from idml_widget.data.queries import Catalog, Clause, Term, parse
from idml_widget.data.ragged import Ints
from idml_widget.data.records.containment import implying
from idml_widget.data.records.records import Records


def rows_matching(records: Records, rows: Ints, text: str) -> NDArray[np.bool_]:
    """Which `rows` (item positions, padded with -1) have an item for each clause of a search.

    A principal code counts as its code, and a code as its groups. Words that no one title has may
    be in different items. A search that is half typed finds nothing, and raises no error.
    """
    catalog, kept = records.catalog, np.ones(len(rows), bool)
    for clause in parse(text.replace("→", "&"), catalog):
        each = [_marks(catalog, clause)]
        if not each[0].any() and not clause.excepted:
            words = str(Clause(False, clause.terms)).split()
            each = [_marks(catalog, own) for word in words for own in parse(word, catalog)]
        has = [
            np.append(implying(marks, records.implied), False)[rows].any(axis=1) for marks in each
        ]
        kept &= np.all(has, axis=0) != clause.negated
    return kept


def _marks(catalog: Catalog, clause: Clause) -> NDArray[np.bool_]:
    with suppress(ValueError):
        return catalog.clause(clause).marks
    # A field's name, or a code that several fields have.
    text = str(Clause(False, clause.terms)).removesuffix("=")
    name = catalog.field_named(text)
    terms = [Term(name, "=", ["*"])] if name else [Term(own, "=", [text]) for own in catalog.fields]
    return catalog.either(terms, strict=False).marks
