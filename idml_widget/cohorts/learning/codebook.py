"""The codes a model knows: their kinds, their ancestors and the scale of their measurements."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from idml_widget.cohorts.learning.arrays import Flags, Floats, Ints, Sparse
from idml_widget.data.journeys import Journeys
from idml_widget.data.ragged import pick, starts_of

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
    patient: Ints  # [visits]
    position: Ints  # [visits] which of the patient's visits, from 0
    visit: Ints  # [events]
    code: Ints  # [events] into the codebook
    rank: Floats  # [events] share of the code's readings below this one; NaN for a plain code

    @property
    def course(self) -> Floats:
        """How far into its journey each visit lies, from 0 to 1."""
        return ((self.position + 0.5) / self.lengths[self.patient]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Codebook:
    names: NDArray[np.str_]  # [codes]
    measured: Flags  # [codes]
    quantiles: Floats  # [measured codes, QUANTILES]
    families: Sparse  # [codes, families], 1 where a code is or descends from a family
    family_level: Ints  # [families] numbers each level of each kind of code

    @classmethod
    def of(cls, journeys: Journeys, rows: Ints) -> "Codebook":
        """The codes that these patients have."""
        events = pick(journeys.event_starts[journeys.visit_starts], rows)[1]
        seen = np.bincount(journeys.event_codes[events], minlength=len(journeys.vocabulary)) > 0
        names = journeys.vocabulary["name"][seen].to_numpy(dtype=str)
        measured = np.zeros(len(names), dtype=bool)
        quantiles = []
        if journeys.event_values is not None:
            codes = (np.cumsum(seen) - 1)[journeys.event_codes[events]]
            values = journeys.event_values[events]
            for code, read in _readings(codes, values):
                places = (np.arange(QUANTILES) + 0.5) * len(read) / QUANTILES
                quantiles.append(np.sort(values[read])[places.astype(int)])
                measured[code] = True
        table = np.array(quantiles, dtype=np.float32).reshape(-1, QUANTILES)
        return cls(names, measured, table, *_families(names.tolist()))

    def read(self, journeys: Journeys, rows: Ints) -> Events:
        """These patients' events, without unknown codes or the visits that held nothing else."""
        visit_starts, visits = pick(journeys.visit_starts, rows)
        event_starts, events = pick(journeys.event_starts, visits)
        known = pd.Index(self.names).get_indexer(journeys.vocabulary["name"]).astype(np.int32)
        code = known[journeys.event_codes[events]]
        sizes = np.add.reduceat(code >= 0, event_starts[:-1], dtype=np.int64)
        events, code = events[code >= 0], code[code >= 0]

        kept = sizes > 0
        lengths = np.add.reduceat(kept, visit_starts[:-1], dtype=np.int64)
        kept[visit_starts[:-1][lengths == 0]] = True  # such a patient has one empty visit
        lengths = np.maximum(lengths, 1)
        patient = np.repeat(np.arange(len(rows)), lengths)
        position = np.arange(len(patient)) - starts_of(lengths)[patient]

        rank = np.full(len(code), np.nan, dtype=np.float32)
        if journeys.event_values is not None:
            values = np.where(self.measured[code], journeys.event_values[events], np.nan)
            row = np.cumsum(self.measured) - 1
            for measure, read in _readings(code, values):
                # Both sides, so that tied readings take the middle of their ranks.
                below = self.quantiles[row[measure]].searchsorted(values[read], "left")
                up_to = self.quantiles[row[measure]].searchsorted(values[read], "right")
                rank[read] = (below + up_to + 1) / (2 * QUANTILES + 2)
        visit = np.repeat(np.arange(len(patient)), sizes[kept])
        return Events(
            lengths, journeys.visit_times[visits[kept]], patient, position, visit, code, rank
        )


def _readings(codes: Ints, values: Floats) -> list[tuple[int, Ints]]:
    """Each code that has readings, in order, with the events that hold them."""
    events = np.flatnonzero(~np.isnan(values))
    events = events[np.argsort(codes[events], kind="stable")]
    parts = np.split(events, np.flatnonzero(np.diff(codes[events])) + 1)
    return [(int(codes[part[0]]), part) for part in parts if len(part)]


def _families(names: list[str]) -> tuple[Sparse, Ints]:
    """Roll each large kind of code up through its hierarchy, where its spelling shows one."""
    kinds: dict[str, dict[int, str]] = {}
    for row, name in enumerate(names):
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
    shape = (len(names), len(family_level))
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
