"""The measures of a fixed list of rules on all of some records."""

from dataclasses import replace

import numpy as np

from idml_widget.progress import Job
from idml_widget.rules.counting.measures import Counts
from idml_widget.rules.statistics.census import Census, add_bases
from idml_widget.rules.statistics.patients import patient_variance
from idml_widget.rules.statistics.ratios import cells_of, is_explained, risk_ratio
from idml_widget.rules.statistics.survey import design_based, with_weights

Columns = dict[str, np.ndarray]

_PLAIN = (
    "count", "antecedent_count", "consequent_count", "n_records",
    "support", "confidence", "lift", "leverage",
)  # fmt: skip


def crude(cells: np.ndarray, extra_variance: np.ndarray | float = 0.0) -> Columns:
    """What follows from each rule's 2x2 table, given as [4, rules]."""
    a, b, c, _ = cells
    counts = Counts(a, a + b, a + c, cells.sum(axis=0), np.zeros(len(a)))
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = {name: getattr(counts, name) for name in _PLAIN}
    return columns | _with_limits("risk_ratio", risk_ratio(cells[..., None], extra_variance))


def describe(census: Census) -> Job[Columns]:
    """Crude measures, the ratio within the census's strata, and estimates for the population."""
    records, n = census.records, len(census.rules)
    with_bases, base_of = add_bases(census.rules)
    both = replace(census, rules=with_bases)
    has_design = records.clusters_per_stratum is not None

    counts, weighted = np.zeros((2, len(both.rules), census.strata.size, 2))
    for index, progress in both.blocks("Describing rules"):
        passes = [(both, index, counts)]
        if has_design or records.weights is not None:
            passes.append((both if has_design else census, with_weights(index, records), weighted))
        for which, rows, sums in passes:
            for some, found in which.batches(rows, progress):
                sums[some.start : some.start + len(found)] += found
                yield progress

    cells = cells_of(counts[:n], counts[base_of]).astype(np.int64)
    extra: np.ndarray | float = 0.0
    if records.patients is not None:
        extra = yield from patient_variance(census, cells.sum(axis=2), records.patients)
    columns = crude(cells.sum(axis=2), extra)
    if census.strata.names:
        adjusted = risk_ratio(cells, extra)
        # A consequent that the strata are made of has no adjusted ratio to speak of.
        is_stratum = census.conditions.total(census.strata.marks)[census.rules[:, 0]] > 0
        adjusted[:, is_stratum] = np.nan
        unadjusted = risk_ratio(cells.sum(axis=2, keepdims=True), extra)
        columns |= _with_limits("adjusted_risk_ratio", adjusted)
        columns["explained"] = is_explained(unadjusted, adjusted) & ~is_stratum
    if has_design or records.weights is not None:
        covered, cases = weighted[:n].sum(axis=1).T
        columns |= {"weighted_antecedent_count": covered, "weighted_count": cases}
    if has_design:
        cells = cells_of(weighted[:n], weighted[base_of])
        for name, estimate in (yield from design_based(census, cells)).items():
            columns |= _with_limits(f"weighted_{name}", estimate)
    return columns


def _with_limits(name: str, estimates: np.ndarray) -> Columns:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimates, strict=True))
