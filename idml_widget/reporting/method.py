"""How the cohorts were made, in words. Every sentence follows from what the study holds."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from idml_widget.cohorts.learning.aspects import attribute_aspects
from idml_widget.cohorts.learning.basis import SAMPLE
from idml_widget.cohorts.learning.clustering import MAX_CLUSTERS
from idml_widget.cohorts.study.state import Study
from idml_widget.data.summary import counted
from idml_widget.reporting.page import in_a_row

if TYPE_CHECKING:
    from idml_widget.cohorts.methods.snapshot import Snapshot

_ASPECTS = {
    "codes": "the codes",
    "values": "the measured values",
    "measured": "how often each was measured",
    "timing": "when in the journey things happened",
}


def paragraphs(now: "Snapshot") -> list[str]:
    parts = (_likeness(now), _clusters(now), _feedback(now.study, now.journeys.noun))
    return [" ".join(sentences) for sentences in parts]


def _likeness(now: "Snapshot") -> Iterator[str]:
    journeys, weights = now.journeys, now.aspects_
    data, noun, attributes = journeys.data, journeys.noun, attribute_aspects(journeys)
    visit = f"of up to {data.clock.in_words(data.window)}" if data.window else "by their time"
    yield f"The events of each {noun} were gathered into visits {visit}, which form a journey."
    if roll_ups := sorted({field.roll_up for field in data.origin.columns.fields if field.roll_up}):
        yield f"Codes were rolled up ({in_a_row(roll_ups)})."
    if data.origin.groups:
        yield f"Some codes were replaced by the groups {in_a_row(data.origin.groups, '“{}”')}."

    def words(name: str) -> str:
        usual = f"the attribute {name}" if name in attributes else f"the {name} codes"
        return _ASPECTS.get(name, usual) + f" (weight {weights[name]:g})" * int(weights[name] != 1)

    used = weights.index[weights > 0]
    yield f"Likeness was based on {in_a_row(map(words, used))}."
    if unused := [name for name in weights.index[weights == 0] if name not in attributes]:
        yield f"It left out {in_a_row(_ASPECTS.get(n, f'the {n} codes') for n in unused)}."
    if attributes:
        yield f"No {'other ' * int(used.isin(attributes).any())}attribute was an input."
    summaries = "Each journey was described by summaries of its events"
    lstm = "an LSTM that was trained, without labels, to predict each next visit"
    yield {
        True: f"{summaries} and by the states of {lstm}.",
        False: f"{summaries}; no LSTM was used.",
        "only": f"Each journey was embedded by {lstm}.",
    }[now.study.round.learner.use_lstm]
    sample = f", learned from a random {SAMPLE:,} {noun}s" * (len(journeys) > SAMPLE)
    yield f"These were reduced to their principal components{sample}."


def _clusters(now: "Snapshot") -> Iterator[str]:
    study = now.study
    if study.clusters is None:
        yield "The cohorts come from a study that was saved by version 0.1, and by its learner."
    elif len(study.taught) < len(study.names) and not study.exhaustive:
        who = f"The {now.journeys.noun}s" + " in no group’s cohort" * bool(study.taught)
        if study.wanted is not None:
            yield f"{who} were clustered by k-means; the analyst set the number of cohorts."
        elif now.has_structure_:
            yield f"{who} were clustered by k-means, with the best silhouette among 2 to "
            yield f"{MAX_CLUSTERS} clusters deciding their number."
        else:
            yield f"{who} were not clustered."
    if not now.has_structure_:
        yield "The codes and values go together no more than by chance (parallel analysis), so "
        yield "cohorts that do not come from feedback are arbitrary."
    steps = Counter(step.method for step in study.journal)
    if edits := [counted(steps[edit], edit) for edit in ("split", "merge") if steps[edit]]:
        yield f"The analyst then made {in_a_row(edits)} of cohorts."
    if study.updates:
        yield f"The study took in {counted(study.updates, 'newer extract')} of the data."
    yield f"The seed was {study.settings['random_state']}."


def _feedback(study: Study, noun: str) -> Iterator[str]:
    learned = study.learned
    if not (learned.groups or learned.pairs or len(learned.answered)):
        yield "No feedback shaped the cohorts."
    else:
        members = sum(map(len, learned.groups.values()))
        ways = {
            "marked patches of the map": len(learned.lassoed),
            f"answered for single {noun}s": len(learned.answered),
            f"listed {noun}s who belong together": members
            - len(learned.lassoed)
            - sum(len({*rows.tolist()} & {*learned.answered}) for rows in learned.groups.values()),
            "gave reasons for groups": len(learned.reasons),
            f"set {counted(len(learned.pairs), 'cannot-link')}": len(learned.pairs),
            "said that the groups cover everyone": learned.covers,
        }
        yield f"The analyst {in_a_row(way for way, count in ways.items() if count)}."
        if retrained := sum(bool(outcome.losses) for outcome in study.round.history):
            yield f"The LSTM was retrained on the links in {counted(retrained, 'round')}."
        if study.taught:
            yield (
                f"A kernel ridge regression learned from this feedback who belongs with each "
                f"group, which gave the cohorts {in_a_row(study.taught, '“{}”')}."
            )
    if study.feedback is not learned:
        yield "Later feedback has not been learned, and is not reported."
