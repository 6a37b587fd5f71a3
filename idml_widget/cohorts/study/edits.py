"""Edits of a study as data, so that the same list can be applied, saved and replayed."""

from dataclasses import replace

import numpy as np

from idml_widget.cohorts.criteria.query import matching
from idml_widget.cohorts.learning.arrays import thinned
from idml_widget.cohorts.learning.lassos import is_lasso
from idml_widget.cohorts.learning.links import Rows
from idml_widget.cohorts.study import reshaping
from idml_widget.cohorts.study.relearning import relearned
from idml_widget.cohorts.study.state import Step, Study

_SAMPLE = 50  # members by whom a cohort is found again among other patients
_WITHIN_REACH = 100  # patients beyond a cohort's edge whom `suggest` might offer


def apply(study: Study, step: Step) -> Study:
    """The study after an edit, which joins its journal unless it changed nothing."""
    edited = _edited(study, step)
    if edited is study:
        return study
    about = {
        name: (thinned(rows := study.members(name), _SAMPLE), len(rows) / len(study.labels))
        for name in step.arguments[: cohorts_named(step.method)]
        if name not in study.feedback.groups
    }
    return replace(edited, journal=(*study.journal, replace(step, about=about)))


def cohorts_named(method: str) -> int | None:
    """How many of an edit's first arguments may be names of cohorts; None for all."""
    return {"rename": 1, "split": 1, "merge": None}.get(method, 0)


def is_dispensable(step: Step) -> bool:
    """Whether it is about cohorts, which another round or other patients may not have."""
    return bool(step.about) or step.method in ("split", "merge")


def _edited(study: Study, step: Step) -> Study:
    feedback, ways = study.feedback, step.options.get("on_conflict", ())
    match step.method, step.arguments:
        case "rename", (old, new):
            return reshaping.rename(study, old, new)
        case "split", (cohort,):
            return reshaping.split(study, cohort)
        case "merge", cohorts:
            return reshaping.merge(study, list(cohorts))
        case "answer", (rows, groups):
            return _answered(study, rows, groups, ways)
        case "must_link", (rows, group):
            feedback = feedback.must_link(rows, group, ways, is_lasso(study.round.embedding, rows))
            if "because" in step.options:
                for query in step.options["because"]:
                    matching(study.round.learner.features, query)  # raises if it is no query
                feedback = feedback.because(group, step.options["because"])
        case "cannot_link", sides:
            feedback = feedback.cannot_link(sides, ways)
        case "remove_link", (a, b):
            feedback = feedback.without_link(a, b)
        case "ungroup", (rows,):
            feedback = feedback.without_patients(rows)
        case "remove_group", (group,):
            feedback = feedback.without_patients(feedback.rows(group))
        case "cover_everyone", (covers,):
            feedback = feedback.covering(covers)
        case _:
            raise ValueError(f"{step.method!r} is no edit of a study.")
    return study.with_feedback(feedback)


def _answered(study: Study, rows: Rows, groups: list[str | None], ways: list[str]) -> Study:
    """Note whether the cohorts foresaw each answer, then learn from it."""
    given, taught, checks = np.array(groups, object), study.taught, dict(study.checks)
    unseen = ~study.learned.links.linked(len(study.labels))[rows]
    for row, group in zip(rows[unseen].tolist(), given[unseen], strict=True):
        guess = name if (name := study.names[study.labels[row]]) in taught else None
        # Most patients are in no group, so saying that of them rightly would flatter the score.
        if group in taught or (group is None and guess is not None):
            checks[row] = guess == group

    # Members whom the analyst sought out say nothing of how common they are. She was asked about
    # those who come with others who are no members, or whom the cohort ranks near its own.
    asked = np.full(len(rows), None in groups)
    for name in {*taught} & {*groups}:
        chances = study.cohorts.chances[:, study.names.index(name)]
        reach = min(len(study.members(name)) + _WITHIN_REACH, len(chances))
        asked |= (given == name) & (chances[rows] >= np.partition(chances, -reach)[-reach])
    answers = {name: rows[given == name] for name in dict.fromkeys(groups)}
    feedback = study.feedback.answer(
        answers, rows[asked & ~np.isin(rows, study.feedback.answered)], ways
    )
    if feedback is study.feedback:
        return study
    return relearned(replace(study, feedback=feedback, checks=checks))
