"""The codes a model knows: their kinds, their ancestors and the scale of their measurements."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from idml_widget.cohorts.learning.arrays import Flags, Floats, Ints, Sparse
from idml_widget.cohorts.learning.aspects import kinds_of
from idml_widget.data.journeys import Journeys
from idml_widget.data.ragged import pick, starts_of

QUANTILES = 64
MIN_KIND_SIZE = 10
# ICD-9, ICD-10 and ATC codes all grow more specific from left to right.
NESTED_CODE = r"(?:[A-Z]\d\d|\d{3})(?:\.?\w{1,4})?"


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
    names: pd.Index  # [codes]
    measured: Flags  # [codes]
    weight: Floats  # [codes] that of the code's kind
    quantiles: Floats  # [measured codes, QUANTILES]
    levels: list[tuple[Sparse, float]]
    """For each kind of code and each level above it: [codes, families], and the kind's weight."""

    @classmethod
    def of(cls, journeys: Journeys, rows: Ints, aspects: dict[str, float]) -> "Codebook":
        """The codes that these patients have, without the kinds whose weight is 0."""
        events = pick(journeys.event_starts[journeys.visit_starts], rows)[1]
        codes = journeys.vocabulary[["name", "measured"]].join(kinds_of(journeys.vocabulary))
        codes["weight"] = [1.0 if kind == "values" else aspects[kind] for kind in codes["kind"]]
        seen = np.bincount(journeys.event_codes[events], minlength=len(codes)) > 0
        seen &= codes["weight"].to_numpy() > 0
        if not (aspects.get("values") or aspects.get("measured")):
            seen &= ~codes["measured"].to_numpy(bool)
        codes, events = codes[seen].reset_index(), events[seen[journeys.event_codes[events]]]
        measured = np.zeros(len(codes), dtype=bool)
        quantiles = []
        if journeys.event_values is not None:
            known = (np.cumsum(seen) - 1)[journeys.event_codes[events]]
            values = journeys.event_values[events]
            for code, read in _readings(known, values):
                places = (np.arange(QUANTILES) + 0.5) * len(read) / QUANTILES
                quantiles.append(np.sort(values[read])[places.astype(int)])
                measured[code] = True
        table = np.array(quantiles, dtype=np.float32).reshape(-1, QUANTILES)
        weight = codes["weight"].to_numpy(np.float32)
        return cls(pd.Index(codes["name"]), measured, weight, table, _levels(codes, measured))

    def read(self, journeys: Journeys, rows: Ints) -> Events:
        """These patients' events, without unknown codes or the visits that held nothing else."""
        visit_starts, visits = pick(journeys.visit_starts, rows)
        event_starts, events = pick(journeys.event_starts, visits)
        known = self.names.get_indexer(journeys.vocabulary["name"]).astype(np.int32)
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


def _levels(codes: pd.DataFrame, measured: Flags) -> list[tuple[Sparse, float]]:
    """Each large kind of code by itself, and rolled up where its spelling shows a hierarchy."""
    kinds, levels = codes[~measured].groupby("kind"), []
    for _, kind in kinds:
        if len(kind) < MIN_KIND_SIZE:
            continue
        for level in [kind["rest"]] * (kinds.ngroups > 1) + _ancestors(kind["rest"]):
            family, distinct = pd.factorize(level, sort=True)
            cells = (np.ones(len(level), np.float32), (level.index, family))
            table = sparse.csr_array(cells, shape=(len(codes), len(distinct)))
            levels.append((table, kind["weight"].iloc[0]))
    return levels


def _ancestors(codes: pd.Series) -> list[pd.Series]:
    """For each level above the codes, the ancestor of each code that has one."""
    paths = codes[codes.str.contains(r"\||//")].str.split(r"\||//")
    nested = codes[codes.str.fullmatch(NESTED_CODE)]
    if 2 * len(paths) >= len(codes):
        levels = [paths.str[:n].str.join("|") for n in (1, 2)]
    elif 2 * len(nested) >= len(codes) and not nested.str.isdigit().all():
        # Digits alone are more likely serial numbers, whose first digits mean nothing.
        levels = [nested.str[:n] for n in (1, 2, 3)]
    else:
        return []
    return [level for level in levels if 1 < level.nunique() < len(level)]
