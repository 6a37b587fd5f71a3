"""The short account that `Journeys` and `Records` give of themselves. It names no patient."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from textwrap import shorten
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from idml_widget.data.codes.field import Field

_SHOWN = 8
_INVALID = "Not ICD codes, and kept as written"


class LeftOutWarning(UserWarning):
    """Part of a table could not be used."""


def counted(count: int, noun: str) -> str:
    """A count with its noun, in the singular or the plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(counts: Mapping[str, int]) -> str:
    """Counts by reason, as part of a sentence."""
    return "; ".join(f"{reason}: {count:,}" for reason, count in counts.items())


def code_notes(
    fields: Iterable["Field"], groups: Iterable[str] | None, values: Iterable[str]
) -> dict[str, str]:
    """Which codes stay as they were written, and which of the user's groups found no code."""
    fields = list(fields)
    counts = {
        _INVALID: sum(len(field.invalid) for field in fields),
        "In no group, and kept as they are": sum(len(field.ungrouped()) for field in fields),
    }
    notes = {reason: counted(count, "code") for reason, count in counts.items() if count}
    if empty := groups and sorted(set(map(str, groups)) - set(values)):
        notes["Groups that match no code"] = ", ".join(empty)
    return notes


def report(
    table: str, left_out: Mapping[str, int], codes: Mapping[str, str], others: Iterable[str] = ()
) -> None:
    """Warn once, at the user's line, of all that was left out or could not be rolled up."""
    sentences = [f"Left out of {table}: {listed(left_out)}."] if left_out else []
    sentences += [f"{reason}: {note}." for reason, note in codes.items() if reason != _INVALID]
    warn(*sentences, *others)


def warn(*sentences: str) -> None:
    """A `LeftOutWarning` at the first line outside this package, if there is anything to say."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("idml_widget."):
        level, frame = level + 1, frame.f_back
    if text := " ".join(filter(None, sentences)):
        warnings.warn(text, LeftOutWarning, stacklevel=level)


@dataclass(frozen=True)
class Summary:
    """`commonest` has the columns name, title and count, where count is out of `total`."""

    headline: str
    commonest: pd.DataFrame
    total: int
    unit: str
    notes: Iterable[tuple[str, str]]

    def _rows(self) -> list[tuple[str, str, str]]:
        top = self.commonest[self.commonest["count"] > 0].nlargest(_SHOWN, "count")
        return [
            (f"{count / self.total:.0%}", name[:60], shorten(title, 80, placeholder=" ..."))
            for name, title, count in top[["name", "title", "count"]].itertuples(index=False)
        ]

    def text(self) -> str:
        rows = self._rows()
        width = max((len(name) for _, name, _ in rows), default=0)
        lines = [self.headline, *([f"Commonest, as a share of {self.unit}:"] if rows else [])]
        lines += [f"  {share:>4}  {name:{width}}  {title}".rstrip() for share, name, title in rows]
        return "\n".join([*lines, *(f"{label}: {note}" for label, note in self.notes if note)])

    def html(self) -> str:
        def row(tag: str, cells: Iterable[str]) -> str:
            inner = "".join(f'<{tag} style="text-align:left">{escape(c)}</{tag}>' for c in cells)
            return f"<tr>{inner}</tr>"

        head = row("th", [f"Share of {self.unit}", "Commonest", "Title"])
        body = "".join(row("td", cells) for cells in self._rows())
        notes = "".join(f"<div>{label}: {escape(note)}</div>" for label, note in self.notes if note)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(self.headline)}</b>'
            f'<table style="margin:0.5em 0"><thead>{head}</thead><tbody>{body}</tbody></table>'
            f"{notes}</div>"
        )
