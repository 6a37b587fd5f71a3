"""The report's section on how far the cohorts can be trusted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from idml_widget import plots
from idml_widget.cohorts.analysis import stability
from idml_widget.cohorts.analysis.population import Population
from idml_widget.cohorts.explain.agreement import agreement, reference_labels
from idml_widget.disclosure import STEP
from idml_widget.reporting.page import Html, caution, chart, interval, table, tag

if TYPE_CHECKING:
    from idml_widget.cohorts.methods.snapshot import Snapshot


def section(now: "Snapshot", people: Population, resample: bool, truth: Any) -> Iterator[Html]:
    scored = [] if truth is None else list(_scores(now, people, truth))
    yield tag("h3", "Stability")
    yield from _stability(now, people, resample)
    yield tag("h3", "Audit")
    yield from _audit(now, people)
    yield from scored


def _stability(now: "Snapshot", people: Population, resample: bool) -> Iterator[Html]:
    result = stability.measured(now.study)
    if result is None and resample and len(now.journeys) >= stability.FEWEST:
        result = now.stability()
    if result is None:
        yield tag("p", "Stability was not checked.")
        return
    result = replace(result, by_cohort=result.by_cohort.loc[people.names])
    doubted = result.by_cohort["verdict"].isin(["unstable", "arbitrary"]).any()
    yield caution(result.summary()) if doubted else tag("p", result.summary())
    if len(people.names) > 1:
        yield chart(plots.stability(result))
    yield chart(plots.cohort_count(result))
    sample = f" (at most {stability.SAMPLE:,})" * (len(now.journeys) > stability.SAMPLE)
    yield tag(
        "aside",
        f"Each repeat made the study again with another seed, from a random "
        f"{stability.SHARE:.0%} of the {now.journeys.noun}s{sample}"
        f"{' and the feedback on them' * bool(now.study.taught)}. Dots are means, and lines and "
        f"bands the range over the repeats. A cohort is stable from {stability.STABLE}, and "
        f"doubtful from {stability.DOUBTFUL}.",
    )


def _audit(now: "Snapshot", people: Population) -> Iterator[Html]:
    audit, disclosure = now.study.audit, people.disclosure
    if audit is None or len(audit.open) == len(audit.sample):
        yield tag("p", "No audit was done, so nothing here says how many are in the right cohort.")
        return
    if not audit.is_of(now.study.cohorts):
        yield caution("The cohorts have changed since this audit. It is of the earlier ones.")
    answered = disclosure.words(disclosure.release(len(audit.sample) - len(audit.open)))
    unanswered = " Some of the sample went unanswered." * bool(len(audit.open))
    text = (
        f"The analyst answered for {answered} {now.journeys.noun}s of a stratified random sample."
    )
    yield tag("p", text, unanswered)

    def share(row: Any, measure: str) -> str:
        step = (STEP if disclosure.applies else 1) / 100
        value, low, high = (getattr(row, measure + end) / step for end in ("", "_low", "_high"))
        ends = np.round(value), np.floor(round(low, 6)), np.ceil(round(high, 6))
        return interval(ends[0] * step, ends[1] * step, ends[2] * step, "{:.0%}")

    def size(row: Any) -> str:
        if np.isnan(row.size):
            return ""
        counts = disclosure.release(np.round([row.size, row.size_low, row.size_high]))
        return "{} ({}–{})".format(*map(disclosure.words, counts))

    lines = [
        [row.Index, share(row, "precision"), share(row, "recall"), size(row)]
        for row in audit.estimates().itertuples()
        if disclosure.release(row.patients) > 0
    ]
    yield table(["Cohort", "Precision", "Recall", "True size"], lines)
    rounded = f" Shares are rounded to {STEP} points." * disclosure.applies
    yield tag(
        "aside",
        "Estimates with 95% intervals. Precision is the share of a cohort that belongs there, and "
        f"recall the share of those who belong that it holds.{rounded}",
    )


def _scores(now: "Snapshot", people: Population, truth: Any) -> Iterator[Html]:
    labels, study, lines = reference_labels(truth, now.journeys), now.study, []
    states = [(n, outcome.labels, outcome.linked) for n, outcome in enumerate(study.round.history)]
    if not np.array_equal(study.labels, states[-1][1]):
        states.append((-1, study.labels, study.learned.links.linked(len(labels))))
    for number, cohorts, linked in states:
        among = ~linked & (cohorts >= 0) & (people.cohort >= 0)
        scores = agreement(labels[among], cohorts[among])
        if people.disclosure.release(scores["patients"]) > 0:
            shown = (f"{scores[name]:.2f}" for name in ("nmi", "ari", "purity"))
            lines.append(["Now" if number < 0 else number, *shown])
    yield tag("h3", "Agreement with reference labels")
    yield table(["Round", "NMI", "ARI", "Purity"], lines)
    name = f"the attribute {truth}" if isinstance(truth, str) else "the labels given"
    yield tag("aside", f"Against {name}, among those whom the feedback did not mention.")
