"""The report's chapter on a cohort study."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from idml_widget.plots import cohorts as plots
from idml_widget.reporting.masking import Masking
from idml_widget.reporting.page import Html, chart, table, tag

if TYPE_CHECKING:
    from idml_widget.cohorts.methods.snapshot import Snapshot

_METHOD = (
    "Each patient's journey of visits was embedded without labels. Where the analyst marked groups "
    "or answered for single patients, a metric was learned from that feedback, and each group's "
    "cohort holds the patients who are likely to belong with it. The other cohorts are clusters. "
    "The map is a UMAP picture of the learned space; distances on it are rough. Differences "
    "between cohorts describe them and are not tests, since they were formed from the same data."
)


def chapter(now: "Snapshot", truth: Any, masking: Masking, ids: bool) -> Iterator[Html]:
    sizes = now.labels_.value_counts()
    shown = [name for name, size in sizes.items() if not masking.hides(size, sizes.sum() - size)]
    yield tag("h2", "Cohorts")
    yield tag("p", f"{masking.total(*sizes)} patients in {len(sizes)} cohorts.".capitalize())
    if shown:
        yield chart(plots.cohort_map(now, shown), 520)
    yield table(["Cohort", "Patients"], ((n, masking.count(size)) for n, size in sizes.items()))
    for name in shown:
        yield tag("h3", name)
        yield from _cohort(now, name, masking)
        if ids:
            yield tag("p", "Most typical patients: ", ", ".join(map(str, now.typical(name))))

    yield tag("h2", "How the cohorts were made")
    yield tag("p", _METHOD)
    yield table(["Setting at the first fit", "Value"], now.study.settings.items())
    yield from _feedback(now, masking)
    yield from _rounds(now, truth, masking)


def _cohort(now: "Snapshot", name: str, masking: Masking) -> Iterator[Html]:
    def safe(row: Any) -> bool:
        cells = [row.n_inside, row.n_outside]
        if row.measure == "share":  # then those without the feature can be counted too
            sides = ((row.n_inside, row.inside), (row.n_outside, row.outside))
            cells += [count / share - count for count, share in sides if share]
        return not masking.hides(*cells)

    explained = now.explain(name, n=40)
    explained = explained.loc[[row.Index for row in explained.itertuples() if safe(row)][:8]]
    if len(explained):
        yield tag("aside", "What sets it apart: this cohort against all other patients.")
        yield chart(plots.effects(explained))

    definition = now.describe(name)
    members = (now.labels_ == name).sum()

    def measured(row: Any) -> list[str]:
        if masking.hides(row.members, row.includes - row.members, members - row.members):
            return ["masked", "masked"]
        return [f"{row.precision:.0%}", f"{row.recall:.0%}"]

    lines = [[row.rule, *measured(row)] for row in definition.rules.itertuples()]
    if len(lines) > 1:
        lines.append(["Any of these", *measured(next(definition.scores.itertuples()))])
    if lines:
        yield table(["Inclusion rule", "Precision", "Recall"], lines)


def _feedback(now: "Snapshot", masking: Masking) -> Iterator[Html]:
    feedback = now.study.round.feedback
    lines = [
        (
            name,
            masking.count(len(rows)),
            ", ".join(
                s if isinstance(s, str) else "listed patients" for s in feedback.apart_from(name)
            ),
        )
        for name, rows in feedback.groups.items()
    ]
    if lines:
        yield table(["Must-link group", "Patients", "Cannot-link with"], lines)


def _rounds(now: "Snapshot", truth: Any, masking: Masking) -> Iterator[Html]:
    history = now.history_
    evaluated = None if truth is None else now.evaluate(truth, by_round=True)
    if len(history) > 1:
        yield chart(plots.scores(history, evaluated), 280)
    lines = pd.DataFrame({
        "Round": history.index,
        "Cohorts": history["cohorts"],
        "Linked patients": history["linked"].map(masking.count),
        "Patients who moved": history["moved"].map(masking.count),
        "Links that hold": ["" if pd.isna(x) else f"{x:.0%}" for x in history["links_held"]],
    })  # fmt: skip
    if evaluated is not None:
        lines["NMI, unlinked patients"] = evaluated.xs("unlinked", level=1)["nmi"].map(
            "{:.2f}".format
        )
    yield table(list(lines), lines.itertuples(index=False))
