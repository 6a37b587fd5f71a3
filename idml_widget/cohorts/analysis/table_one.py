"""Table 1: the patients' characteristics by cohort."""

import html
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from idml_widget.cohorts.analysis.population import Population
from idml_widget.cohorts.analysis.variables import MOST_LEVELS, Variable
from idml_widget.disclosure import Counts, Disclosure
from idml_widget.spreadsheet import csv_bytes
from idml_widget.storage import FilePath, replacing

ALL, MISSING, OTHER = "All", "missing", "other values"
_SKEWED = 1.0
_FIGURES = ["known", "missing", "count", "share", "mean", "sd", "median", "q1", "q3"]


@dataclass(frozen=True)
class Line:
    """A line as it is printed. `level` is empty on a variable's own line."""

    label: str
    level: str
    cells: list[str]
    """For all patients, and then for each cohort."""
    smd: str = ""
    departures: Sequence[float] = ()
    """How far each cohort lies from all patients, in standard deviations."""

    @property
    def tints(self) -> list[str]:
        """A CSS colour for each cohort; empty for one that hardly departs."""
        steps = np.nan_to_num(self.departures).clip(-1.5, 1.5) / 0.3
        return [
            f"rgba({'230,130,0' if step > 0 else '60,150,225'},{0.08 * abs(step):.2f})" * bool(step)
            for step in steps.astype(int).tolist()
        ]


@dataclass(frozen=True, eq=False, repr=False)
class TableOne:
    """It shows as a table in a notebook, and `to_frame` gives the same text.

    Attributes
    ----------
    figures : DataFrame
        The numbers, by `variable`, `level` and `cohort`.
    smd : Series
        For each variable, the largest standardised difference between two cohorts.
    """

    cohorts: list[str]
    lines: list[Line]
    figures: pd.DataFrame
    smd: pd.Series
    note: str

    @property
    def header(self) -> list[str]:
        return [ALL + " cohorts" * (ALL in self.cohorts), *self.cohorts, "SMD"]

    def to_frame(self) -> pd.DataFrame:
        """The table as text, by `variable` and `level`."""
        keys = [(line.label, line.level) for line in self.lines]
        index = pd.MultiIndex.from_tuples(keys, names=["variable", "level"])
        return pd.DataFrame([[*line.cells, line.smd] for line in self.lines], index, self.header)

    def to_csv(self, path: FilePath) -> None:
        """Write it for a spreadsheet, with no text that it could run as a formula."""
        with replacing(path) as file:
            file.write(self.csv())

    def csv(self) -> bytes:
        table = self.to_frame()
        rows = [[level, *cells] for (_, level), *cells in table.itertuples()]
        flat = pd.DataFrame(rows, table.index.get_level_values(0), ["level", *self.header])
        return csv_bytes(flat, "variable")

    def to_html(self, path: FilePath | None = None, *, shaded: bool = False) -> str:
        """The table and its note as HTML, which a word processor opens. It is also returned.

        `shaded` tints a cell orange if the cohort is above the others there, and blue if below.
        """

        def row(tag: str, first: str, cells: list[str], line: Line | None = None) -> str:
            left = "text-align:left" + ";padding-left:1.6em" * bool(line and line.level)
            right = "text-align:right" + ";white-space:nowrap" * bool(line)
            tints = [
                "",
                *(t and f";background:{t}" for t in (line.tints if line and shaded else ())),
            ]
            rest = "".join(
                f'<{tag} style="{right}{tint}">{html.escape(cell)}</{tag}>'
                for cell, tint in zip_longest(cells, tints, fillvalue="")
            )
            return f'<tr><{tag} style="{left}">{html.escape(first)}</{tag}>{rest}</tr>\n'

        body = "".join(
            row("td", line.level or line.label, [*line.cells, line.smd], line)
            for line in self.lines
        )
        text = (
            f'<div class="tex2jax_ignore mathjax_ignore"><table>\n'
            f"<thead>{row('th', '', self.header)}</thead>\n<tbody>{body}</tbody></table>\n"
            f"<p><small>{html.escape(self.note)}</small></p></div>\n"
        )
        if path is not None:
            with replacing(path) as file:
                file.write(f'<!doctype html>\n<meta charset="utf-8">\n{text}'.encode())
        return text

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        return f"{self.to_frame().to_string()}\n{self.note}"


def table_one(
    people: Population, variables: Sequence[Variable], medians: Collection[str] | None = None
) -> TableOne:
    """`medians` are the labels of the numbers to give as medians. By default, the skewed ones."""
    words, sizes = people.checked().disclosure.words, people.sizes
    noun = f"{people.features.journeys.noun.capitalize()}s"
    lines = [Line(noun, "", [words(size) for size in (sizes.sum(), *sizes)])]
    figures, smd = {}, {}
    for own in {own.label: own for own in variables}.values():
        known, missing = people.known(own.known)
        if own.kind == "number":
            table, line, smd[own.label] = _numbers(people, own, known, medians)
            tables, found = {"": table}, [line]
        else:
            tables, found, smd[own.label] = _categories(people, own, known)
        found[0] = replace(found[0], smd=_difference(smd[own.label]))
        if missing.any():
            found.append(Line(own.label, MISSING, _shares(people.disclosure, missing, sizes)))
        lines += [replace(line, label=found[0].label) for line in found]
        for level, table in tables.items():
            figures[own.label, level] = table.assign(known=known, missing=_numeric(missing))
    names = ["variable", "level", "cohort"]
    table = pd.concat(figures, names=names).reindex(columns=_FIGURES)
    table = table.sort_index(level=names[:2], sort_remaining=False)
    smds = pd.Series(smd, name="smd", dtype=float).rename_axis("variable")
    return TableOne(list(people.names), lines, table, smds, _note(people.disclosure, variables))


def _note(disclosure: Disclosure, variables: Sequence[Variable]) -> str:
    note = (
        "Shares are of those whose value is not missing. SMD is the largest standardised mean "
        "difference between two cohorts."
    )
    if any(own.kind == "number" and own.codes for own in variables):
        note += " A measurement is each patient’s mean reading, unless its row says otherwise."
    if not disclosure.applies:
        return note
    middle = disclosure.guess(np.nan, 0)
    return f"{note} {disclosure.statement()} The SMD takes a masked count as {middle:.0f}."


def _numbers(
    people: Population, own: Variable, known: Counts, medians: Collection[str] | None
) -> tuple[pd.DataFrame, Line, float]:
    """The column for all leaves out a cohort with too few values, as it would give them away."""
    counted = own.known & np.append(known > 0, False)[people.cohort]
    values, cohort = own.values[counted], people.cohort[counted]
    parts = np.split(values[np.argsort(cohort, kind="stable")], people.count(counted).cumsum()[:-1])
    rows = np.array([_summary(part) for part in (values, *parts)])
    mean, sd = rows[1:, 0], rows[1:, 1]
    if len(values) > 1:  # from the released counts, or the means would give the exact ones away
        n, m, s = known[known > 0], mean[known > 0], np.nan_to_num(sd[known > 0])
        centre = np.average(m, weights=n)
        rows[0, :2] = (
            centre,
            np.sqrt(((n - 1) * s**2 + n * (m - centre) ** 2).sum() / (n.sum() - 1)),
        )
    as_median = abs(pd.Series(values).skew()) > _SKEWED if medians is None else own.label in medians
    digits = _decimals(rows[0, 4] - rows[0, 3] if as_median else rows[0, 1], values, as_median)

    def cell(row: Any, n: float) -> str:
        if not n > 0:
            return "masked" if np.isnan(n) else ""
        m, s, median, low, high = ("–" if np.isnan(x) else f"{x:z,.{digits}f}" for x in row)
        return f"{median} [{low}, {high}]" if as_median else f"{m} ({s})"

    with np.errstate(invalid="ignore", divide="ignore"):
        gaps = abs(mean[:, None] - mean) / np.sqrt((sd[:, None] ** 2 + sd**2) / 2)
        tint = (mean - rows[0, 0]) / rows[0, 1]
    label = f"{own.label}, {'median [IQR]' if as_median else 'mean (SD)'}"
    cells = list(map(cell, rows, [np.nansum(known) or known.sum(), *known]))
    table = pd.DataFrame(rows[1:], people.names, _FIGURES[4:])
    return table, Line(label, "", cells, departures=tint.tolist()), _largest(gaps)


def _summary(values: np.ndarray) -> list[float]:
    if not len(values):
        return [np.nan] * 5
    spread = values.std(ddof=1) if len(values) > 1 else np.nan
    return [values.mean(), spread, *np.quantile(values, [0.5, 0.25, 0.75])]


def _decimals(spread: float, values: np.ndarray, as_median: bool) -> int:
    """Enough for two or three digits of the spread."""
    if as_median and (values % 1 == 0).all():
        return 0
    scale = spread if spread > 0 else np.abs(values).max(initial=0) or 1
    return int(np.clip(np.floor(np.log10(300 / scale)), 0, 6)) if scale < 3 else int(scale < 100)


def _categories(
    people: Population, own: Variable, known: Counts
) -> tuple[dict[str, pd.DataFrame], list[Line], float]:
    disclosure, label = people.disclosure, f"{own.label}, n (%)"
    flags = {"": own.values == 1} if own.kind == "yes or no" else dict(_levels(people, own))
    counts = {level: people.having(marks, own.known) for level, marks in flags.items()}
    with np.errstate(invalid="ignore", divide="ignore"):
        guessed = np.array([disclosure.guess(count, known) / known for count in counts.values()])
        guessed = guessed.reshape(len(counts), len(known))
        usual = np.nansum(guessed * known, axis=1, keepdims=True) / np.nansum(known)
        tints = (guessed - usual) / np.sqrt(usual * (1 - usual))
        tables = {
            level: pd.DataFrame({"count": count, "share": count / known}, people.names)
            for level, count in zip(counts, map(_numeric, counts.values()), strict=True)
        }
    lines = [
        Line(label, level, _shares(disclosure, count, known), departures=tint.tolist())
        for (level, count), tint in zip(counts.items(), tints, strict=True)
    ]
    if own.kind == "category":
        lines.insert(0, Line(label, "", [""] * (len(known) + 1)))
    shares = np.vstack([1 - guessed, guessed]) if own.kind == "yes or no" else guessed
    nothing = {"": pd.DataFrame(index=people.names)}
    return tables or nothing, lines, _share_difference(shares.T[known > 0])


def _levels(people: Population, own: Variable) -> Iterator[tuple[str, np.ndarray]]:
    """The commonest values. A rare one is pooled with the rest: its name may point to a patient."""
    level = own.values[own.known & (people.cohort >= 0)].astype(np.int64)
    totals = people.disclosure.release(np.bincount(level, minlength=len(own.levels)))
    kept = np.argsort(-np.nan_to_num(totals), kind="stable")[:MOST_LEVELS]
    kept = np.sort(kept[totals[kept] > 0])
    for position in kept:
        yield own.levels[position] or "(empty)", own.values == position
    if not np.isin(level, kept).all():
        yield OTHER, ~np.isin(own.values, kept)


def _shares(disclosure: Disclosure, counts: Counts, totals: Counts) -> list[str]:
    """Cells for all patients and each cohort. With a masked part, the sum is only a bound."""

    def cell(count: float, total: float, bound: str = "") -> str:
        if not np.isfinite(count) or not total > 0:
            return disclosure.words(count) if count else ""
        return f"{bound}{count:,.0f} ({bound}{count / total:.1%})"

    least = np.where(np.isinf(counts), totals - disclosure.min_count + 1, counts)
    if np.isfinite(counts).all():
        whole = cell(counts.sum(), np.nansum(totals))
    else:
        whole = cell(np.nansum(least), np.nansum(totals), "≥") if np.nansum(least) else "masked"
    return [whole, *map(cell, counts, totals)]


def _share_difference(shares: np.ndarray) -> float:
    """The largest of Yang and Dalton's standardised differences, from shares [cohorts, levels]."""
    if len(shares) < 2 or shares.shape[1] < 2:
        return np.nan
    shares = (shares / shares.sum(axis=1, keepdims=True))[:, 1:]
    spreads = shares[:, :, None] * (np.eye(shares.shape[1]) - shares[:, None, :])
    a, b = np.triu_indices(len(shares), 1)
    gaps, pooled = (shares[a] - shares[b])[..., None], (spreads[a] + spreads[b]) / 2
    solved = np.linalg.pinv(pooled, 1e-10, hermitian=True) @ gaps
    # Two cohorts that share no level differ in a direction in which neither varies.
    apart = abs(pooled @ solved - gaps).max(axis=(1, 2)) > 1e-6
    return _largest(np.where(apart, np.inf, np.sqrt(abs((gaps * solved).sum(axis=(1, 2))))))


def _largest(differences: np.ndarray) -> float:
    if differences.ndim == 2:
        differences = differences[np.triu_indices(len(differences), 1)]
    return float(np.fmax.reduce(differences, initial=np.nan))


def _difference(smd: float) -> str:
    return "" if np.isnan(smd) else "∞" if np.isinf(smd) else f"{smd:.2f}"


def _numeric(counts: Counts) -> Counts:
    return np.where(np.isinf(counts), np.nan, counts)
