"""The short account that `Journeys` and `Records` give of themselves. It names no patient."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from textwrap import shorten

import pandas as pd

_SHOWN = 8


class LeftOutWarning(UserWarning):
    """Part of a table could not be used."""


def counted(count: int, noun: str) -> str:
    """A count with its noun, in the singular or the plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(counts: Mapping[str, int]) -> str:
    """Counts by reason, as part of a sentence."""
    return "; ".join(f"{reason}: {count:,}" for reason, count in counts.items())


def invalid_note(count: int) -> tuple[str, str]:
    """A note on the cells that were no codes of their system."""
    return "Not ICD codes, and kept as written", counted(count, "code") if count else ""


def report(left_out: Mapping[str, int], table: str) -> None:
    """Warn once, at the line that built the `Journeys` or `Records`, of all that was left out."""
    if left_out:
        warnings.warn(f"Left out of {table}: {listed(left_out)}.", LeftOutWarning, stacklevel=3)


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
