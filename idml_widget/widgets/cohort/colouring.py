"""The ways to colour the map. Each sorts the patients into a few classes with a legend."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.explain.features import categories, is_number
from idml_widget.cohorts.learning.links import Labels
from idml_widget.cohorts.study.names import in_order
from idml_widget.cohorts.study.state import Study
from idml_widget.data.journeys import Journeys
from idml_widget.plots.style import GREY, PALETTE, cohort_colour

# Viridis without its two ends, which vanish on dark and on white pages.
_RAMP = ("#5b4a9e", "#3273a0", "#1f998a", "#63c15f", "#dcc91f")
_CHANCES = [0.1, 0.3, 0.5, 0.8]

Colouring = dict[str, Any]


def colourings(
    journeys: Journeys, cohorts: Sequence[str] = ()
) -> dict[str, Callable[[Study], Colouring]]:
    """Every colouring, by its name in the menu."""
    ways: dict[str, Callable[[Study], Colouring]] = {
        "cohort": lambda study: _cohorts(study, study.labels),
        "group": lambda study: _named(
            study.feedback.links.group_of(len(journeys)), list(study.feedback.groups), study
        ),
        "confidence": lambda study: _banded(study.cohorts.confidence, _CHANCES),
        "moved last round": lambda study: _cohorts(
            study, np.where(study.round.moved, study.labels, -1)
        ),
    }
    ways |= {f"chance of {name}": partial(_chance, name) for name in in_order(cohorts)}
    for name, column in journeys.attributes.items():
        ways[f"{name} (attribute)" if name in ways else str(name)] = partial(_attribute, column)
    return ways


def _chance(name: str, study: Study) -> Colouring:
    """The unlikely are grey and drawn beneath, or they would hide a small cohort."""
    bands = _banded(study.cohorts.chances[:, study.names.index(name)], _CHANCES)
    names = [band["name"] for band in bands["legend"][1:]]
    return _classed(bands["classes"].astype(np.int64) - 2, names[1:], _RAMP[1:], names[0])


def _cohorts(study: Study, labels: Labels) -> Colouring:
    cohorts = study.named(labels)
    return _named(cohorts.codes.astype(np.int64), cohorts.categories, study, "stayed")


def _named(
    classes: Labels, names: Sequence[str], study: Study, rest: str = "no group"
) -> Colouring:
    return _classed(classes, names, [cohort_colour(study, name) for name in names], rest)


def _attribute(column: pd.Series, _study: Study) -> Colouring:
    if is_number(column):
        values = column.to_numpy(np.float64, na_value=np.nan)
        cuts = np.quantile(values[np.isfinite(values)], [0.2, 0.4, 0.6, 0.8], method="nearest")
        return _banded(values, np.unique(cuts).tolist())
    level, levels = categories(column)
    commonest = np.argsort(-np.bincount(level + 1)[1:], kind="stable")
    shown = np.sort(commonest[: len(PALETTE)])
    rest = "missing" if len(shown) == len(levels) else "other or missing"
    return _classed(pd.Index(shown).get_indexer(level), [levels[i] for i in shown], PALETTE, rest)


def _banded(values: NDArray[Any], cuts: list[float]) -> Colouring:
    edges = [f"{cut:g}" for cut in cuts]
    names = [f"< {edges[0]}", *(f"{a} – {b}" for a, b in pairwise(edges)), f"≥ {edges[-1]}"]
    classes = np.where(np.isnan(values), -1, np.digitize(values, cuts))
    return _classed(classes, names, _RAMP, "missing")


def _classed(classes: Labels, names: Sequence[str], colours: Sequence[str], rest: str) -> Colouring:
    """Class 0 is the grey rest, which the map draws beneath the others."""
    sizes = np.bincount(classes + 1, minlength=len(names) + 1)
    legend = zip([rest, *names], [GREY, *colours], sizes, strict=False)
    return {
        "classes": (classes + 1).astype(np.uint8),
        "legend": [{"name": name, "colour": shade, "size": size} for name, shade, size in legend],
    }
