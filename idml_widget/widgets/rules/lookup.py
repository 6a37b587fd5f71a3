"""What the pickers suggest for typed text, and what a chosen pattern includes."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from idml_widget.data.queries import Found, Term, parse
from idml_widget.data.records import Records
from idml_widget.data.records.filters import passing, tests_of
from idml_widget.data.summary import counted

_SUGGESTIONS = 30
_MOST_LISTED = 200
_MOST_COUNTED = 20_000_000  # entries: a pass over more would lag behind the typing


def suggest(records: Records, text: str, setting: str) -> list[dict[str, Any]]:
    """Patterns for what was typed. The first, which Enter takes, means what the text means."""
    items, catalog, text = records.items, records.catalog, text.strip()
    held = items["count"].to_numpy() > 0
    some = "any" if setting in ("where", "require") else "each"
    meanings = _meanings(records, text)
    first = [_together(records, pattern, found, held, some) for pattern, found in meanings]
    if setting == "where" and not first and text:
        first = _query(records, text)

    whole = [
        _entry(field, f"{some} item of this field")
        for field in records.fields
        if setting != "where" and field.lower().startswith(text.lower())
    ]
    # "died" is the outcome DIED=1, but to exclude DIED is to exclude the field.
    if (name := catalog.field_named(text)) and (setting == "exclude" or not first):
        first = [entry for entry in whole if entry["pattern"] == name] + first

    hits = np.any([found.marks for _, found in meanings] or [~held], axis=0)
    named = items["field"].str.lower().str.startswith(text.lower().removesuffix("=")).to_numpy(bool)
    found = items[
        held
        & (hits | named | (catalog.worded(text) & ~items["field"].isin(catalog.repeats).to_numpy()))
    ]
    # Outcomes such as DIED come first, in the order of their fields, and then the commonest codes.
    is_code = (found["field"].map(records.fields) == "set").to_numpy()
    order = np.lexsort((np.where(is_code, -found["count"], found.index), is_code))
    singles = [
        _entry(*own)
        for own in found[["name", "title", "count"]].to_numpy(object)[order[:_SUGGESTIONS]]
    ]
    listed = [*first, *whole, *singles] if text else [*singles, *whole]
    return _once(listed)


def members(records: Records, pattern: str) -> dict[str, Any]:
    """The items of a pattern, unticked if it leaves them out, and the `base` that has them all."""
    catalog = records.catalog
    name = catalog.field_named(pattern)
    clause, *others = parse(f"{name}=*" if name else pattern, catalog)
    if others:
        return {"base": pattern, "items": [], "note": "This has several conditions."}
    base = replace(catalog.with_sets_negated(clause), excepted=[])
    every, ticked = catalog.clause(base), catalog.clause(replace(base, excepted=clause.excepted))
    own = records.items.assign(ticked=ticked.marks)[every.marks]
    own = own.sort_values("count", ascending=False, kind="stable")
    shown = own[(np.arange(len(own)) < _MOST_LISTED) | ~own["ticked"]]
    more = f"And {counted(len(own) - len(shown), 'rarer item')}." if len(shown) < len(own) else ""
    return {
        "base": str(base),
        "items": shown[["name", "title", "count", "ticked"]].to_dict("records"),
        "note": f"{catalog.blind_spot([every])} {more}".strip(),
    }


def _entry(pattern: str, title: str, count: int | None = None) -> dict[str, Any]:
    return {"pattern": pattern, "title": title, "count": count}


def _once(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    by_pattern: dict[str, dict[str, Any]] = {}
    for entry in entries:
        by_pattern.setdefault(entry["pattern"], entry)
    return list(by_pattern.values())


def _meanings(records: Records, text: str) -> list[tuple[str, Found]]:
    """The text as one pattern; or, for a code in two fields, as one for each, commonest first."""
    catalog, counts = records.catalog, records.items["count"].to_numpy()
    with suppress(ValueError):  # still being typed
        (clause,) = parse(text, catalog)
        return [] if clause.negated else [(text, catalog.clause(clause))]
    each = [Term(name, "=", [text]) for name in catalog.usual_fields if text]
    found = [(str(term), own) for term in each if (own := catalog.term(term))]
    return sorted(found, key=lambda own: -counts[own[1].marks].sum())


def _together(
    records: Records, pattern: str, found: Found, held: np.ndarray, some: str
) -> dict[str, Any]:
    own = records.items[found.marks]
    if len(own) == 1:
        return _entry(*own.iloc[0][["name", "title", "count"]])
    title = f"{some} of {counted(int(held[found.marks].sum()), 'item')}"
    blind_spot = records.catalog.blind_spot([found])
    return _entry(
        pattern, f"{title}. {blind_spot}" if blind_spot else title, _count(records, pattern)
    )


def _query(records: Records, text: str) -> list[dict[str, Any]]:
    with suppress(ValueError):
        for clause in parse(text, records.catalog):
            records.catalog.clause(clause)
        return [_entry(text, "the records that meet this", _count(records, text))]
    return []


def _count(records: Records, query: str) -> int | None:
    if len(records.record_items) > _MOST_COUNTED:
        return None
    tests = tests_of([query], records.catalog)
    return int(passing(records.record_starts, records.record_items, tests).sum())
