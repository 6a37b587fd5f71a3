"""Estimates for the population that a survey was drawn from, with design-based intervals.

Variances are by Taylor linearisation, with clusters drawn with replacement within strata. The
design is that of the whole table, so records that were filtered are a subpopulation of it.
"""

import numpy as np
from scipy.special import expit, logit, stdtrit

from idml_widget.data.records import Records
from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.index import Index
from idml_widget.rules.statistics.census import Census, add_bases

_CELLS = 2**21  # rules x clusters x strata at a time


def with_weights(index: Index, records: Records) -> Index:
    """An index in which each record counts by its weight."""
    weights = np.ones(len(index.rows)) if records.weights is None else records.weights[index.rows]
    return index._replace(weights=np.nan_to_num(weights.astype(float)))


def design_based(census: Census, cells: np.ndarray) -> Job[dict[str, np.ndarray]]:
    """[3, rules] for each measure: the estimate and its 95% interval.

    `cells` is [4, rules, strata], the weighted 2x2 tables within the census's strata.
    """
    pooled = cells.sum(axis=2, keepdims=True)
    a, b, _, _ = pooled
    none = np.zeros_like(a)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Each measure on the scale where it is nearest to normal, its gradient, and the way back.
        measures = {
            "count": (a[:, 0], np.stack([none + 1, none, none, none]), lambda x: np.maximum(x, 0)),
            "confidence": (logit(a / (a + b))[:, 0], np.stack([1 / a, -1 / b, none, none]), expit),
            "risk_ratio": (*_log_ratio(pooled), np.exp),
        }
        if census.strata.names:
            measures["adjusted_risk_ratio"] = (*_log_ratio(cells), np.exp)
        gradients = np.stack([np.broadcast_to(g, cells.shape) for _, g, _ in measures.values()], -1)
    errors = np.sqrt((yield from _variances(census, np.nan_to_num(gradients, posinf=0, neginf=0))))
    sizes = census.records.clusters_per_stratum
    assert sizes is not None
    reach = stdtrit(max(1, sizes.sum() - np.count_nonzero(sizes)), 0.975) * errors.T
    return {
        name: back(
            np.stack([value, *np.where(np.isfinite(value), [value - far, value + far], np.nan)])
        )
        for (name, (value, _, back)), far in zip(measures.items(), reach, strict=True)
    }


def _log_ratio(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of the Mantel-Haenszel risk ratio, and its derivative by each cell."""
    a, b, c, d = cells
    total = np.where(cells.sum(axis=0) > 0, cells.sum(axis=0), 1)
    inside, outside = (a + b) / total, (c + d) / total
    above, below = (a * outside).sum(axis=1, keepdims=True), (c * inside).sum(axis=1, keepdims=True)
    shared = (a / above + c / below) / total
    by_b, by_d = -shared * outside, shared * inside
    gradient = np.stack([by_b + outside / above, by_b, by_d - inside / below, by_d])
    return np.log(above / below)[:, 0], gradient


def _variances(census: Census, gradients: np.ndarray) -> Job[np.ndarray]:
    """[rules, measures], from gradients of [4, rules, strata, measures]."""
    records, n_strata, counter = census.records, census.strata.size, census.counter
    sizes = records.clusters_per_stratum
    assert sizes is not None
    # A stratum's only cluster is compared with zero, which errs on the wide side.
    scale = np.where(sizes > 1, sizes / np.maximum(sizes - 1, 1), 1.0)
    layers = np.zeros(len(records), np.int32) if records.strata is None else records.strata
    units = layers if records.clusters is None else records.clusters
    squares = np.zeros((len(census.rules), gradients.shape[-1]))
    totals = np.zeros((len(sizes), *squares.shape))
    for index, progress in census.blocks("Allowing for the survey", together=records.clusters):
        rows = np.where(index.rows < 0, index.rows.max(), index.rows)
        _, first, unit = np.unique(units[rows], return_index=True, return_inverse=True)
        layer, groups = layers[rows[first]], (unit * n_strata + index.groups).astype(np.int32)
        index = with_weights(index, records)._replace(groups=groups, n_groups=len(layer) * n_strata)
        squared = index._replace(weights=index.weights**2)
        step = max(1, _CELLS // index.n_groups)
        for some in (slice(at, at + step) for at in range(0, len(census.rules), step)):
            rules, slopes = census.rules[some], gradients[:, some]
            scores = yield from _scores(index, rules, slopes, counter, progress)
            np.add.at(totals[:, some], layer, scores.swapaxes(0, 1))
            if records.clusters is None:  # each record is a cluster of its own
                squares[some] += scale[layer] @ (
                    yield from _scores(squared, rules, slopes**2, counter, progress)
                )
            else:
                squares[some] += scale[layer] @ scores**2
            yield progress
    means = np.einsum("h,hrm->rm", scale / np.maximum(sizes, 1) * (sizes > 1), totals**2)
    return np.maximum(squares - means, 0)


def _scores(
    index: Index, rules: np.ndarray, slopes: np.ndarray, counter: Counter, progress: Progress
) -> Job[np.ndarray]:
    """[rules, clusters, measures]: each cluster's weighted cells, times their slopes."""
    with_bases, base_of = add_bases(rules)
    counts = yield from counter.count(index, with_bases, progress)
    counts = counts.reshape(len(counts), -1, 2 * slopes.shape[2])
    # A record counts under its rule's base, and also under the rule if it meets the conditions.
    a, b, c, d = slopes
    own, base = (np.stack(pair, axis=2) for pair in ((b - d, a - b - c + d), (d, c - d)))
    shape = len(rules), -1, slopes.shape[-1]
    return counts[: len(rules)] @ own.reshape(shape) + counts[base_of] @ base.reshape(shape)
