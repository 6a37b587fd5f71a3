"""Edits of a study as data, so that the same list can be applied, saved and replayed."""

from dataclasses import replace
from itertools import combinations

from idml_widget.cohorts.study import split_merge
from idml_widget.cohorts.study.state import Step, Study


def apply(study: Study, step: Step) -> Study:
    """The study after an edit, which joins its journal unless it changed nothing."""
    edited = _edited(study, step)
    return study if edited is study else replace(edited, journal=(*study.journal, step))


def _edited(study: Study, step: Step) -> Study:
    feedback = study.feedback
    match step.method, step.arguments:
        case "rename", (old, new):
            return study.renamed(old, new)
        case "must_link", (rows, group):
            feedback = feedback.must_link(rows, group, step.ways)
        case "cannot_link", sides:
            for a, b in combinations(sides, 2):
                feedback = feedback.cannot_link(a, b, step.ways)
        case "remove_link", (a, b):
            feedback = feedback.without_link(a, b)
        case "ungroup", (rows,):
            feedback = feedback.without_patients(rows)
        case "remove_group", (group,):
            feedback = feedback.without_patients(feedback.rows(group))
        case "split", (cohort,):
            feedback = split_merge.split(study, cohort)
        case "merge", cohorts:
            feedback = split_merge.merge(study, list(cohorts))
        case _:
            raise ValueError(f"{step.method!r} is no edit of a study.")
    return study.with_feedback(feedback)
