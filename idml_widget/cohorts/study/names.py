"""Names and colours that cohorts keep from round to round."""

import re
from collections.abc import Collection, Iterable
from itertools import count
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from idml_widget.cohorts.learning.links import Labels
from idml_widget.cohorts.study.feedback import Feedback

# Two cohorts of successive rounds are the same one if they share this much of their union.
_LEAST_OVERLAP = 0.2
_LONGEST_NAME = 200
_SAFE_COLOURS = 6  # the first of the palette


def clean_name(name: object) -> str:
    text = str(name).strip()
    if not 0 < len(text) <= _LONGEST_NAME:
        raise ValueError(f"A name needs between 1 and {_LONGEST_NAME} characters.")
    return text


def numbered(stem: str, taken: Collection[str], start: int = 1) -> str:
    """The first of "stem 1", "stem 2" ... that is free."""
    return next(name for n in count(start) if (name := f"{stem} {n}") not in taken)


def in_order(names: Iterable[str]) -> list[str]:
    """Alphabetical, with "Cohort 2" before "Cohort 10"."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name.casefold()))


def name_cohorts(
    labels: Labels,
    feedback: Feedback,
    old_labels: Labels | None = None,
    old_names: tuple[str, ...] = (),
) -> tuple[str, ...]:
    """Name each cohort after the largest group that it holds most of, else as it was before."""
    sizes = np.bincount(labels)
    names: dict[int, str] = {}
    for group, rows in sorted(feedback.groups.items(), key=lambda item: -len(item[1])):
        held = np.bincount(labels[rows])
        if held.max() * 2 > len(rows):
            names.setdefault(int(held.argmax()), group)

    if old_labels is not None:
        shared = _shared(labels, old_labels, (len(sizes), len(old_names)))
        overlap = shared / np.maximum(sizes[:, None] + shared.sum(axis=0) - shared, 1)
        overlap[list(names)] = 0
        overlap[:, [name in feedback.groups for name in old_names]] = 0
        for new, old in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
            if overlap[new, old] >= _LEAST_OVERLAP:
                names[int(new)] = old_names[old]

    for cohort in np.argsort(-sizes, kind="stable").tolist():
        if cohort not in names:
            names[cohort] = numbered("Cohort", {*names.values(), *old_names, *feedback.groups})
    return tuple(names[cohort] for cohort in range(len(sizes)))


def stayed(
    old_labels: Labels, old_names: tuple[str, ...], labels: Labels, names: tuple[str, ...]
) -> NDArray[np.bool_]:
    """Who is still in their cohort. One that only took a group's name is the same cohort."""
    same_name = np.equal.outer(np.array(old_names, object), np.array(names, object)).astype(bool)
    claim = _shared(old_labels, labels, same_name.shape) + same_name * len(labels)
    heir = np.full(len(old_names), -1)
    old, new = linear_sum_assignment(claim, maximize=True)
    heir[old] = new
    return np.asarray(heir[old_labels] == labels)


def _shared(a: Labels, b: Labels, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """How many patients each pair of cohorts has in common."""
    return np.bincount(np.ravel_multi_index((a, b), shape), minlength=prod(shape)).reshape(shape)


def assign_colours(
    groups: Iterable[str], cohorts: Iterable[str], wanted: dict[str, int]
) -> dict[str, int]:
    """A palette position for each name, `wanted` where possible.

    No two groups share one, nor two cohorts. A cohort named after a group has that group's.
    """
    groups, cohorts = list(groups), list(cohorts)
    worn = {wanted[name] for name in (*groups, *cohorts) if name in wanted}

    def share_out(names: list[str], colours: dict[str, int]) -> dict[str, int]:
        for name in names:
            if name not in colours and name in wanted and wanted[name] not in colours.values():
                colours[name] = wanted[name]
        for name in names:
            if name not in colours:
                colours[name] = next(colour for colour in count() if colour not in worn)
                worn.add(colours[name])
        return colours

    of_groups = share_out(groups, {})
    return of_groups | share_out(cohorts, {n: of_groups[n] for n in cohorts if n in of_groups})


def safest(colours: dict[str, int]) -> dict[str, int]:
    """Trade later palette positions for the colour-blind-safe ones that nobody wears any more."""
    worn = dict.fromkeys(colours.values())
    free = (colour for colour in range(_SAFE_COLOURS) if colour not in worn)
    trade = dict(zip((colour for colour in worn if colour >= _SAFE_COLOURS), free, strict=False))
    return {name: trade.get(colour, colour) for name, colour in colours.items()}
