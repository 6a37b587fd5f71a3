"""The codes a model knows: their kinds, their ancestors and the scale of their measurements."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from idml_widget.cohorts.learning.arrays import Flags, Floats, Ints, Sparse
from idml_widget.data.journeys import Journeys

QUANTILES = 64
MAX_KINDS = 6
MIN_KIND_SIZE = 10
# ICD-9, ICD-10 and ATC codes all grow more specific from left to right.
NESTED_CODE = re.compile(r"([A-Z]\d\d|\d{3})(\.?\w{1,4})?")


@dataclass(frozen=True)
class Events:
    """The events of some journeys whose codes the model knows."""

    lengths: Ints  # [patients] number of visits
    times: Floats  # [visits]
    patient: Ints  # [events]
    position: Ints  # [events] which of the patient's visits, from 0
    code: Ints  # [events] into the codebook
    rank: Floats  # [events] share of the code's readings below this one; NaN for a plain code

    @property
    def course(self) -> Floats:
        """How far into its journey each event lies, from 0 to 1."""
        return ((self.position + 0.5) / self.lengths[self.patient]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Codebook:
    names: NDArray[np.str_]  # [codes]
    measured: Flags  # [codes]
    quantiles: Floats  # [measured codes, QUANTILES]
    families: Sparse  # [codes, families], 1 where a code is or descends from a family
    family_level: Ints  # [families] numbers each level of each kind of code

    @classmethod
    def of(cls, journeys: Journeys) -> "Codebook":
        vocabulary = journeys.vocabulary
        measured = np.zeros(len(vocabulary), dtype=bool)
        quantiles = []
        if journeys.event_values is not None:
            for code, events in _readings(journeys.event_codes, journeys.event_values):
                values = np.sort(journeys.event_values[events])
                places = (np.arange(QUANTILES) + 0.5) * len(values) / QUANTILES
                quantiles.append(values[places.astype(int)])
                measured[code] = True
        return cls(
            vocabulary["name"].to_numpy(dtype=str),
            measured,
            np.array(quantiles, dtype=np.float32).reshape(-1, QUANTILES),
            *_families(vocabulary),
        )

    def read(self, journeys: Journeys) -> Events:
        """The journeys in this codebook's terms. Unknown codes are left out."""
        lengths = np.diff(journeys.visit_starts)
        sizes = np.diff(journeys.event_starts)
        patient = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        position = (np.arange(len(patient)) - journeys.visit_starts[patient]).astype(np.int32)
        known = pd.Index(self.names).get_indexer(journeys.vocabulary["name"])
        code = known.astype(np.int32)[journeys.event_codes]
        keep = code >= 0
        code = code[keep]
        rank = np.full(len(code), np.nan, dtype=np.float32)
        if journeys.event_values is not None:
            values = np.where(self.measured[code], journeys.event_values[keep], np.nan)
            row = np.cumsum(self.measured) - 1
            for measure, events in _readings(code, values):
                # Both sides, so that tied readings take the middle of their ranks.
                below = self.quantiles[row[measure]].searchsorted(values[events], "left")
                up_to = self.quantiles[row[measure]].searchsorted(values[events], "right")
                rank[events] = (below + up_to + 1) / (2 * QUANTILES + 2)
        patient, position = np.repeat(patient, sizes)[keep], np.repeat(position, sizes)[keep]
        return Events(lengths, journeys.visit_times, patient, position, code, rank)


def _readings(codes: Ints, values: Floats) -> list[tuple[int, Ints]]:
    """Each code that has readings, in order, with the events that hold them."""
    events = np.flatnonzero(~np.isnan(values))
    events = events[np.argsort(codes[events], kind="stable")]
    parts = np.split(events, np.flatnonzero(np.diff(codes[events])) + 1)
    return [(int(codes[part[0]]), part) for part in parts if len(part)]


def _families(vocabulary: pd.DataFrame) -> tuple[Sparse, Ints]:
    """Roll each large kind of code up through its hierarchy, where its spelling shows one."""
    kinds: dict[str, dict[int, str]] = {}
    for row, name in enumerate(vocabulary["name"]):
        kind, equals, code = name.partition("=")
        kinds.setdefault(kind if equals else "", {})[row] = code if equals else name
    levels: list[dict[int, str]] = []
    for codes in sorted(kinds.values(), key=len, reverse=True)[:MAX_KINDS]:
        if len(codes) >= MIN_KIND_SIZE:
            levels += ([codes] if len(kinds) > 1 else []) + _ancestors(codes)
    rows: list[int] = []
    columns: list[int] = []
    family_level: list[int] = []
    for level, family_of in enumerate(levels):
        family, distinct = pd.factorize(pd.Series(family_of), sort=True)
        rows.extend(family_of)
        columns.extend(family + len(family_level))
        family_level += [level] * len(distinct)
    shape = (len(vocabulary), len(family_level))
    places = np.array([rows, columns], dtype=np.int32)
    families = sparse.csr_array((np.ones(len(rows), np.float32), tuple(places)), shape=shape)
    return families, np.array(family_level, dtype=np.int64)


def _ancestors(codes: dict[int, str]) -> list[dict[int, str]]:
    """For each level above the codes, the ancestor of each code that has one."""
    paths = {row: code.split("|") for row, code in codes.items() if "|" in code}
    nested = {row: code for row, code in codes.items() if NESTED_CODE.fullmatch(code)}
    if 2 * len(paths) >= len(codes):
        levels = [{row: "|".join(path[:n]) for row, path in paths.items()} for n in (1, 2)]
    elif 2 * len(nested) >= len(codes) and not all(code.isdigit() for code in nested.values()):
        # Digits alone are more likely serial numbers, whose first digits mean nothing.
        levels = [{row: code[:n] for row, code in nested.items()} for n in (1, 2, 3)]
    else:
        return []
    return [level for level in levels if 1 < len(set(level.values())) < len(level)]
