"""The commands behind the rule table, its plot and the chosen rule."""

from typing import Any, TypedDict

import numpy as np

from idml_widget.data.records.searching import rows_matching
from idml_widget.plots.rules import support_confidence
from idml_widget.plots.style import as_json
from idml_widget.rules.results.explanation import explain
from idml_widget.rules.results.export import as_csv
from idml_widget.rules.results.findings import Findings
from idml_widget.widgets.bridge.widget import command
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
    """A rule is named by its item positions: its row changes while the search runs."""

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
            **_row(findings, at),
            "sentence": told.sentence,
            "verdict": told.verdict,
            "cells": told.table.to_numpy().tolist(),
            "without": told.conditions[["confidence_without", "adds"]].to_dict("records"),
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
            "rows": [_row(findings, at) for at in shown],
            "number": number,
            "pages": pages,
            "first": number * PAGE_ROWS + 1,
            "total": len(rows),
        }

    @command
    def plot(self, query: Query) -> dict[str, Any]:
        """The first of the matching rules. `keys` has a line of item positions for each point."""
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
        for name, least in query["least"].items():
            kept &= measures[name] >= least - 1e-12  # a typed percentage is not exact in binary
        if query["search"].strip() and (result := self._runner.result):
            kept &= rows_matching(result.records, rules, query["search"])
        rows = np.flatnonzero(kept)
        values = measures[query["sort"]][rows]
        return rows[np.argsort(-values if query["descending"] else values, kind="stable")]


def _row(findings: Findings, at: int) -> dict[str, Any]:
    key = findings.key(at)
    return {
        "position": at,
        "key": key,
        "items": [{"name": findings.names[item], "title": findings.titles[item]} for item in key],
        **{name: column[at] for name, column in findings.measures.items()},
    }
