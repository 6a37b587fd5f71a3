"""Names and colours that cohorts keep from round to round."""

import re
from collections.abc import Collection, Iterable
from itertools import chain, count
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from idml_widget.cohorts.learning.links import Labels

# Two cohorts of successive rounds are the same one if they share this much of their union.
_LEAST_OVERLAP = 0.2
_LONGEST_NAME = 200
_COLOURS, _SAFE_COLOURS = 12, 6  # in the palette, and the colour-blind-safe ones at its start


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


def name_clusters(
    labels: Labels, old_labels: Labels, old_names: tuple[str, ...], groups: Collection[str]
) -> tuple[str, ...]:
    """Each cluster takes the name of the old cohort that it most overlaps, or else a new one."""
    sizes = np.bincount(labels)
    shared = _shared(labels, old_labels, (len(sizes), len(old_names)))
    overlap = shared / np.maximum(sizes[:, None] + shared.sum(axis=0) - shared, 1)
    overlap[:, [name in groups for name in old_names]] = 0
    pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
    names = {int(new): old_names[old] for new, old in pairs if overlap[new, old] >= _LEAST_OVERLAP}
    for cluster in range(len(sizes)):
        if cluster not in names:
            names[cluster] = numbered("Cohort", {*names.values(), *old_names, *groups})
    return tuple(names[cluster] for cluster in range(len(sizes)))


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

    No two groups share one, nor two other cohorts. Those are drawn paler than groups, so a group
    may share with one of them once the palette has run out.
    """
    groups = list(groups)
    others = [name for name in cohorts if name not in groups]
    worn = {wanted[name] for name in (*groups, *others) if name in wanted}
    colours: dict[str, int] = {}
    for names in (groups, others):
        own: set[int] = set()
        for name in sorted(names, key=lambda name: name not in wanted):
            free = chain(
                [wanted[name]] if name in wanted else (), sorted({*range(_COLOURS)} - worn), count()
            )
            colours[name] = next(colour for colour in free if colour not in own)
            own.add(colours[name])
            worn.add(colours[name])
    return colours


def safest(colours: dict[str, int]) -> dict[str, int]:
    """Trade later palette positions for the colour-blind-safe ones that nobody wears any more."""
    worn = dict.fromkeys(colours.values())
    free = (colour for colour in range(_SAFE_COLOURS) if colour not in worn)
    trade = dict(zip((colour for colour in worn if colour >= _SAFE_COLOURS), free, strict=False))
    return {name: trade.get(colour, colour) for name, colour in colours.items()}
