"""What the view shows of a run."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from idml_widget.data.records import Records
from idml_widget.progress import Job
from idml_widget.rules.miner import CuckooRuleMiner
from idml_widget.rules.results.findings import Findings
from idml_widget.rules.results.shortlist import USUAL_LENGTH, Shortlist
from idml_widget.rules.run import Run
from idml_widget.rules.search.cuckoo import Flights


@dataclass(frozen=True, eq=False)
class Result:
    """A run at one moment. One with `until`, its last generation, is still searching."""

    run: Run
    findings: Findings
    history: pd.DataFrame
    flights: tuple[Flights, ...]
    until: int | None = None
    stopped_by: str = ""
    reason: str | None = None

    @classmethod
    def live(cls, run: Run, until: int) -> "Result":
        return cls(run, run.so_far(), run.history(), tuple(run.search.flights), until)

    @classmethod
    def finished(cls, miner: CuckooRuleMiner) -> "Result":
        run, flights = miner.run_, tuple(miner.run_.search.flights)
        return cls(
            run, miner.findings_, run.history(), flights, None, miner.stopped_by_, miner.reason_
        )

    @property
    def records(self) -> Records:
        return self.run.records

    @property
    def set_up(self) -> str:
        """The same for two runs that are bound to give the same rules."""
        settings = {k: v for k, v in self.run.settings.items() if k not in ("n_jobs", "verbose")}
        luck = id(self.run.sides) if settings["random_state"] is None else None
        return repr((self.records.filters, len(self.records), settings, luck))


@dataclass(frozen=True, eq=False)
class Digest:
    """A finished result's short list, and how that fares on other records."""

    result: Result
    others: Mapping[str, Records]
    shortlist: Shortlist
    replications: dict[str, pd.DataFrame]
    problems: dict[str, str]
    """For records on which the rules could not be evaluated, why not."""


def digest_of(result: Result, others: Mapping[str, Records]) -> Job[Digest]:
    """The other records get the filters that the mined ones have."""
    shortlist = yield from result.run.shortlist(result.findings, USUAL_LENGTH)
    replications, problems = {}, {}
    for name, records in others.items() if len(shortlist.rows) else ():
        filters = [
            f for f in result.records.filters if f not in (*records.filters, "chosen by position")
        ]
        try:
            job = result.run.replicate(result.findings, shortlist.rows, records.where(*filters))
            replications[name] = yield from job
        except ValueError as error:
            problems[name] = str(error)
    return Digest(result, others, shortlist, replications, problems)
