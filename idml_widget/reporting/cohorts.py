"""The report's chapter on a cohort study."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from idml_widget import plots
from idml_widget.cohorts.analysis.population import Population
from idml_widget.cohorts.analysis.profiles import telling_variables
from idml_widget.cohorts.analysis.survival import log_rank_words
from idml_widget.cohorts.analysis.table_one import table_one
from idml_widget.cohorts.criteria import covering
from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.methods.analyses import outcome_table
from idml_widget.data.summary import counted
from idml_widget.plots.style import shade
from idml_widget.reporting import checks, method
from idml_widget.reporting.page import Html, caution, chart, interval, swatch, table, tag

if TYPE_CHECKING:
    from idml_widget.cohorts.methods.snapshot import Snapshot

_MOST_DEFINED = 30


@dataclass(frozen=True)
class Contents:
    """What `write_report` was asked to include."""

    table_one: Any
    also: Any
    outcomes: Sequence[Mapping[str, Any]]
    courses: Sequence[str]
    stability: bool
    truth: Any
    patient_ids: bool


def chapter(now: "Snapshot", contents: Contents, min_count: int) -> Iterator[Html]:
    people = Population.of(now.features, now.study, min_count)
    yield tag("h2", "Cohorts")
    yield from _sizes(now, people)
    if len(people.names):
        # Before the slow parts, so that a misspelt name is refused at once.
        results = list(_results(now, people, contents))
        yield chart(plots.cohort_map(now, min_count=min_count), 440)
        dots = f" A dot is the centre of at least {min_count} of them." * people.disclosure.applies
        noun = now.journeys.noun
        yield tag("aside", f"A UMAP map, on which like {noun}s lie close together.{dots}")
        yield tag("h2", f"Flow of {noun}s")
        yield from _flow(now, people)
        yield from results
        yield from _profiles(now, people, contents.patient_ids)
        yield tag("h2", "How far the cohorts can be trusted")
        yield from checks.section(now, people, contents.stability, contents.truth)
    yield tag("h2", "How the cohorts were made")
    yield from (tag("p", " ".join(text.split())) for text in method.paragraphs(now))
    yield from _feedback(now, people)


def _sizes(now: "Snapshot", people: Population) -> Iterator[Html]:
    noun, total, least = now.journeys.noun, people.sizes.sum(), people.disclosure.min_count
    small = [name for name in now.labels_.cat.categories if name not in people.names]
    text = f"{counted(int(total), noun)} in {counted(len(people.names), 'cohort')}."
    left_out = f" Cohorts of fewer than {least} are left out of every figure and total."
    yield tag("p", text * bool(total), left_out * bool(small))
    lines = [
        [
            Html(swatch(shade(*people.colours[name])) + tag("span", name)),
            f"{n:,.0f}",
            f"{n / total:.0%}",
        ]
        for name, n in zip(people.names, people.sizes, strict=True)
    ]
    lines += [[name, people.disclosure.words(np.nan), ""] for name in small]
    yield table(["Cohort", f"{noun.capitalize()}s", "Share"], lines)


def _flow(now: "Snapshot", people: Population) -> Iterator[Html]:
    """Only those whom each step left out are counted. The numbers that remain are sums."""
    flow, disclosure = now.journeys.flow, people.disclosure
    changes = -np.diff(flow["patients"], prepend=flow["patients"].iloc[0])
    released = disclosure.release(abs(changes))
    later = np.append((np.nan_to_num(released) * np.sign(changes))[:0:-1].cumsum()[::-1], 0)
    lines = [
        [step, "added " * int(change < 0) + disclosure.words(gone) * bool(change), f"{left:,.0f}"]
        for step, change, gone, left in zip(
            flow["step"], changes, released, people.sizes.sum() + later, strict=True
        )
    ]
    yield table(["Step", "Left out", "Remaining"], lines)
    reasons = [
        f"{reason}: {disclosure.words(disclosure.release(count))}"
        for reason, count in now.journeys.left_out.items()
    ]
    if reasons:
        yield tag("aside", f"Left out in reading: {'; '.join(reasons)}.")


def _results(now: "Snapshot", people: Population, contents: Contents) -> Iterator[Html]:
    least = people.disclosure.min_count
    yield tag("h2", "Table 1")
    yield Html(now.table_one(contents.table_one, also=contents.also, min_count=least).to_html())
    if contents.outcomes:
        yield tag("h2", "Outcomes")
    for options in contents.outcomes:
        arguments = {name: value for name, value in options.items() if name != "title"}
        found = outcome_table(now, **arguments, min_count=least)
        found.attrs["outcome"] = str(options.get("title", found.attrs["outcome"]))
        yield tag("h3", found.attrs["outcome"])
        if found.attrs["caution"]:
            yield caution(found.attrs["caution"])
        yield chart(plots.outcomes(found))
        yield from (_curves if "at_risk" in found else _risks)(found, people)
    if contents.courses:
        yield tag("h2", "Course over time")
    for what in contents.courses:
        course = now.course_of(what, min_count=least)
        yield tag("h3", course.attrs["of"])
        yield chart(plots.course_of(course))
        what = "The mean of each one’s mean reading in the period, with its t interval"
        if "share" in course:
            what = "The share of those followed in the period, with Wilson’s interval"
        yield tag("aside", f"{what} at 95%. Later periods have only those who are still followed.")


def _risks(risks: Any, people: Population) -> Iterator[Html]:
    words, masked, base = people.disclosure.words, risks.attrs["masked"], risks.attrs["against"]
    lines = [
        [
            row.Index,
            words(row.patients),
            words(row.missing),
            masked.get(row.Index) or words(row.events),
            interval(row.risk, row.risk_low, row.risk_high, "{:.1%}"),
            "reference"
            if row.Index == base
            else interval(row.risk_ratio, row.risk_ratio_low, row.risk_ratio_high, "{:.2f}"),
        ]
        for row in risks.itertuples()
    ]
    header = ["Cohort", "Known", "Missing", "Events", "Risk (95% CI)", "Risk ratio (95% CI)"]
    yield table(header, lines)
    yield tag("aside", "Unadjusted. The intervals are Wilson’s for risks and Katz’s for ratios.")


def _curves(curves: Any, people: Population) -> Iterator[Html]:
    """Risks by the last tick that every curve reaches."""
    known = curves.dropna(subset="risk").reset_index("time")
    drawn = {name: own for name, own in known.groupby("cohort") if len(own) > 1}
    end = min((own["time"].max() for own in drawn.values()), default=0)
    time = max(tick for tick in curves.attrs["ticks"] if tick <= end) or end
    released = curves.attrs["step"] is not None

    def risk(name: str) -> str:
        if name not in drawn:
            return ""
        row = drawn[name][drawn[name]["time"] <= time].iloc[-1]
        if released and row["time"] < time:
            return "masked"
        low = row.risk_low if row.risk_low < row.risk_high else np.nan
        return interval(row.risk, low, row.risk_high, "{:.1%}")

    lines = [[name, *totals, risk(name)] for name, totals in curves.attrs["totals"].items()]
    yield table(["Cohort", "Followed", "Events in all", f"Risk by {time:g} (95% CI)"], lines)
    note = f"Kaplan-Meier estimates with Greenwood’s log-log intervals. {log_rank_words(curves)}"
    if step := curves.attrs["step"]:
        note += (
            f" Times are rounded up to steps of {step:g}. A curve has points only while at least "
            f"{people.disclosure.min_count} have had the outcome and as many remain. The "
            "test leaves out a cohort that has none."
        )
    yield tag("aside", note)


def _profiles(now: "Snapshot", people: Population, ids: bool) -> Iterator[Html]:
    yield tag("h2", "What sets the cohorts apart")
    if telling := telling_variables(people):
        yield Html(table_one(people, telling).to_html(shaded=True))
        yield tag(
            "aside",
            "Orange is above the others, and blue below. These differences describe the cohorts "
            "and are no tests, since the cohorts were formed from the same data.",
        )
    else:
        yield tag("p", "No code or measurement differs between them more than chance would give.")
    if 1 < len(people.names) <= _MOST_DEFINED and (lines := list(_rules(now, people))):
        yield tag("h3", "Inclusion rules")
        yield table(["Cohort", "Any of these rules", "Precision", "Recall"], lines, texts=2)
        yield tag("aside", "On the patients from whom the rules were found, which flatters them.")
    if ids:
        yield tag("h3", "The most typical patients")
        typical = ((name, ", ".join(map(str, now.typical(name)))) for name in people.names)
        yield table(["Cohort", "Ids"], typical, texts=2)


def _rules(now: "Snapshot", people: Population) -> Iterator[list[str]]:
    disclosure, features, shown = people.disclosure, now.features, people.cohort >= 0
    if not shown.all():
        features = Features(now.journeys.take(now.ids(shown)))
    for index, name in enumerate(people.names):
        rows = np.flatnonzero(people.cohort[shown] == index)
        definition = covering.define(features, rows, (), 3, 3, now.study.seed)
        if (
            not definition.conditions
            or np.isnan(disclosure.release(definition.rules["members"])).any()
        ):
            continue
        scores, size = definition.scores.iloc[0], people.sizes[index]
        held = disclosure.part(scores["members"], len(rows), size)
        strangers = disclosure.release(scores["includes"] - scores["members"])
        about = disclosure.guess(held, size)
        precision = f"{about / (about + strangers):.0%}"
        recall = f"{held / size:.0%}" if np.isfinite(held) else disclosure.words(held)
        rules = Html(
            f"<br>{tag('b', 'or')}".join(tag("span", rule) for rule in definition.rules["rule"])
        )
        yield [name, rules, disclosure.words(np.inf) if np.isnan(strangers) else precision, recall]


def _feedback(now: "Snapshot", people: Population) -> Iterator[Html]:
    feedback, disclosure = now.study.learned, people.disclosure

    def count(n: int) -> str:
        return disclosure.words(disclosure.release(n))

    lines = []
    for name, rows in feedback.groups.items():
        lassoed = int(np.isin(rows, feedback.lassoed).sum())
        apart = (s if isinstance(s, str) else "listed patients" for s in feedback.apart_from(name))
        reasons = "; ".join(feedback.reasons.get(name, ()))
        others = ", ".join(dict.fromkeys(apart))
        lines.append([name, others, reasons, count(lassoed), count(len(rows) - lassoed)])
    if lines:
        yield table(
            ["Group", "Cannot-link with", "Reasons", "As patches", "One by one"], lines, texts=3
        )
    if len(history := now.history_) > 1:
        rounds = zip(history.index, history["cohorts"], history["moved"].map(count), strict=True)
        yield table(["Round", "Cohorts", "Changed cohort"], rounds)
