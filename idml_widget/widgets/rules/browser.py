"""The commands behind the rule table, its plot and the chosen rule."""

import re
from typing import Any, TypedDict

import numpy as np

from idml_widget.data.records import Records
from idml_widget.data.records.searching import rows_matching
from idml_widget.plots.rules import support_confidence
from idml_widget.plots.style import as_json
from idml_widget.rules.results.explanation import explain
from idml_widget.rules.results.export import as_csv
from idml_widget.rules.results.findings import Findings
from idml_widget.rules.results.numbers import percent, points
from idml_widget.widgets.bridge.widget import command
from idml_widget.widgets.rules.rows import row_of
from idml_widget.widgets.rules.runner import Runner

PAGE_ROWS = 10
_MOST_PLOTTED = 1000  # more points than this make an SVG plot lag
_MOST_PLOTTED_LIVE = 250


class Query(TypedDict):
    search: str
    sort: str
    descending: bool
    confirmed: bool
    least: dict[str, float]


class Browser:
    """A rule is named by its conditions' numbers: its row changes while the search runs."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.chosen: list[int] | None = None

    def findings(self) -> Findings:
        result = self._runner.result
        if result is None:
            raise ValueError("There are no rules yet. Press Run first.")
        return result.findings

    def position(self, findings: Findings) -> int | None:
        """The chosen rule's row, if these findings have it."""
        rules, chosen = findings.rules, self.chosen
        if chosen is None or len(chosen) > rules.shape[1]:
            return None
        same = (rules == chosen + [-1] * (rules.shape[1] - len(chosen))).all(axis=1)
        return int(same.argmax()) if same.any() else None

    def detail(self, findings: Findings) -> dict[str, Any] | None:
        """The chosen rule, spelt out."""
        at = self.position(findings)
        if at is None:
            return None
        told = explain(findings, at)
        return {
            **row_of(findings, at),
            "sentence": told.sentence,
            "verdict": told.verdict,
            "cells": told.table.to_numpy().tolist(),
            "adjusted": told.adjusted,
            "population": told.population,
            "risks": [
                percent(cases / max(1, cases + others)) for cases, others in told.table.to_numpy()
            ],
            "without": [
                {"confidence": before, "shown": percent(before), "adds": points(adds)}
                for before, adds in told.conditions[["confidence_without", "adds"]].to_numpy()
            ],
        }

    @command
    def page(self, query: Query, number: int | None) -> dict[str, Any]:
        """One page of the matching rules; without a `number`, the chosen rule's."""
        findings = self.findings()
        rows = self._matching(findings, query)
        if number is None:
            number = (
                int(np.argmax(rows == self.position(findings))) // PAGE_ROWS if len(rows) else 0
            )
        pages = max(1, -(-len(rows) // PAGE_ROWS))
        number = min(max(number, 0), pages - 1)
        shown = rows[number * PAGE_ROWS :][:PAGE_ROWS]
        return {
            "rows": [row_of(findings, at) for at in shown],
            "number": number,
            "pages": pages,
            "first": number * PAGE_ROWS + 1,
            "total": len(rows),
        }

    @command
    def plot(self, query: Query) -> dict[str, Any]:
        """The first of the matching rules. `keys` has each point's rule."""
        findings = self.findings()
        rows = self._matching(findings, query)
        most = _MOST_PLOTTED if self._runner.state == "idle" else _MOST_PLOTTED_LIVE
        shown, at = rows[:most], self.position(findings)
        points = findings.to_frame(shown).reset_index(drop=True)
        ringed = findings.to_frame(rows[rows == at])
        return {
            "figure": as_json(support_confidence(points, ringed)),
            "keys": findings.rules[shown],
            "shown": len(shown),
            "total": len(rows),
        }

    @command
    def csv(self, query: Query) -> np.ndarray:
        findings = self.findings()
        return np.frombuffer(as_csv(findings.to_frame(self._matching(findings, query))), np.uint8)

    def _matching(self, findings: Findings, query: Query) -> np.ndarray:
        rules = findings.rules
        measures = {**findings.measures, "conditions": (rules[:, 1:] >= 0).sum(axis=1)}
        kept = measures["confirmed"].copy() if query["confirmed"] else np.ones(len(rules), bool)
        for name, least in query["least"].items():  # a typed percentage is not exact in binary
            kept &= measures.get(name, np.inf) >= least - 1e-12
        if query["search"].strip() and (result := self._runner.result):
            kept &= _having(result.records, findings, query["search"])
        rows = np.flatnonzero(kept)
        values = measures.get(query["sort"], measures["fitness"])[rows]
        return rows[np.argsort(-values if query["descending"] else values, kind="stable")]


def _having(records: Records, findings: Findings, search: str) -> np.ndarray:
    """A range or an absence is found by its own name, and also by the items that it is about."""
    conditions, rules, parts = findings.conditions, findings.rules, re.split("[&→]", search)
    named = conditions.named(part.strip() for part in parts)
    is_own = (named >= conditions.n_items) & np.isin(named, rules)
    kept = np.all([(rules == part).any(axis=1) for part in named[is_own]], axis=0)
    if rest := "&".join(part for part, own in zip(parts, is_own, strict=True) if not own):
        items = np.column_stack([conditions.low[rules], conditions.high[rules]])
        return kept & rows_matching(records, items, rest)
    return np.asarray(kept)
