"""The words of journeys: each code of the table, or the groups that take its place."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from idml_widget.data.codes.field import GROUP, Code, Field
from idml_widget.data.codes.systems import SYSTEMS
from idml_widget.data.queries import Catalog, Choice

UNNAMED = "code"
"""The field of the codes whose names have none."""


class Word(NamedTuple):
    """A row of `Journeys.vocabulary`."""

    name: str
    title: str
    kind: str
    code: str
    system: str


def word_of(code: Code, kind: str) -> Word:
    return Word(
        f"{kind}={code.value}" if kind else code.value, code.title, kind, code.value, code.system
    )


def catalog_of(vocabulary: pd.DataFrame) -> Catalog:
    """The words, ready to be named. A code written `drug=1820` is 1820 in the field drug."""
    rows = []
    for name, title, kind, code, system in vocabulary[list(Word._fields)].to_numpy(object).tolist():
        if not kind and (parts := re.fullmatch(r"(?s)(\w+)=(.+)", name)):
            kind, code = parts.groups()
        key = code.removesuffix(" (ICD-9)").replace(".", "") if system in SYSTEMS else code
        rows.append((name, kind or UNNAMED, code, title, system, key))
    table = pd.DataFrame(rows, columns=["name", "field", "value", "title", "system", "key"])
    return Catalog(
        table, dict.fromkeys(table["field"], "set"), nobody="No code, title or attribute matches"
    )


def rolled_up(field: Field, code: Code, kind: str) -> list[Word]:
    """A code, and after it the groups of its field's roll-up."""
    groups = field.groups(code) or ([code] if field.roll_up == "category" and code.system else [])
    return [word_of(own, kind) for own in (code, *groups)]


def catalog_of_codes(codes: Sequence[Sequence[Word]]) -> Catalog:
    """Codes and their groups, as `rolled_up` gives them, for the user's groups to choose from."""
    words = {word.name: word for own in codes for word in own}
    return catalog_of(pd.DataFrame(list(words.values()), columns=Word._fields))


def grouped(
    codes: Sequence[Sequence[Word]], groups: Mapping[str, tuple[str, Choice]]
) -> list[list[Word]]:
    """For each code, its groups or else itself. `groups` has the kind and members of each."""
    words = [list(own[1:]) for own in codes]
    catalog = catalog_of_codes(codes) if groups else None
    for name, (kind, choice) in groups.items():
        assert catalog is not None
        members = set(catalog.table["name"][catalog.again(choice)])
        group = word_of(Code(name, "", GROUP), kind)
        for own, found in zip(codes, words, strict=True):
            if any(word.name in members for word in own):
                found.append(group)
    return [found or [own[0]] for own, found in zip(codes, words, strict=True)]


def own_groups(
    codes: Sequence[Sequence[Word]], wanted: Mapping[str, str | Sequence[str]]
) -> dict[str, tuple[str, Choice]]:
    """The user's groups. One within a field belongs to it, and any other to "group"."""
    catalog, kinds = catalog_of_codes(codes), {w.name: w.kind for own in codes for w in own}
    groups = {}
    for name, found in catalog.groups(wanted).items():
        kind, *others = {kinds[member] for member in found.choice.names}
        groups[name] = ("group" if others else kind), found.choice
        if word_of(Code(name), groups[name][0]).name in kinds.keys() - found.choice.names:
            raise ValueError(f"The group {name!r} has the name of a code that is not in it.")
    return groups
