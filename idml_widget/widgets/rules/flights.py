"""The command behind the view of single flights."""

from typing import Any

import pandas as pd

from idml_widget.plots.rules import flights
from idml_widget.plots.style import as_json
from idml_widget.rules.results.flights import flights_table
from idml_widget.rules.results.numbers import score
from idml_widget.widgets.bridge.widget import command
from idml_widget.widgets.rules.runner import Runner

_LISTED = 10
_CHARTED_GENERATIONS = 20


class FlightLog:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    @command
    def flights(self, generation: int | None) -> dict[str, Any] | None:
        """Some flights of one generation, or of the latest; and a chart of those up to it."""
        result = self._runner.result
        kept = [flown for flown in result.flights if len(flown.nests)] if result else []
        if not result or not kept:
            return None
        first, last = int(kept[0].generation[0]), int(kept[-1].generation[0])
        generation = last if generation is None else min(max(generation, first), last)
        earlier = [flown for flown in kept if flown.generation[0] <= generation]
        table = flights_table(result.run.search, earlier[-_CHARTED_GENERATIONS:])
        own = table[table["generation"] == generation]
        hatched = own[own["fate"] == "hatched"].head(_LISTED // 2)  # late on, these are rare
        listed = pd.concat([hatched, own[own["fate"] != "hatched"]]).head(_LISTED)
        scores = {name: listed[name].map(score) for name in listed if name.endswith("fitness")}
        return {
            "generation": generation,
            "first": first,
            "last": last,
            "since": int(table["generation"].min()),
            "rows": listed.assign(**scores).to_dict("records"),
            "figure": as_json(flights(table)),
        }
