"""Whether the same cohorts come back from other patients and another seed."""

import html
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Integral
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from joblib import cpu_count
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score

from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.learning.arrays import at_most, thinned
from idml_widget.cohorts.learning.basis import SAMPLE
from idml_widget.cohorts.learning.clustering import MAX_CLUSTERS, kmeans
from idml_widget.cohorts.learning.links import Labels, Rows
from idml_widget.cohorts.learning.threads import MOST_THREADS, one_thread
from idml_widget.cohorts.study.cohorts import Clusters, Cohorts
from idml_widget.cohorts.study.forming import form_cohorts
from idml_widget.cohorts.study.learner import Learner
from idml_widget.cohorts.study.relearning import find_clusters
from idml_widget.cohorts.study.state import Study
from idml_widget.data.journeys import Journeys, design
from idml_widget.data.summary import counted
from idml_widget.progress import Job, Progress, finish

REPEATS, SHARE = 10, 0.8
STABLE, DOUBTFUL = 0.75, 0.6  # Hennig's bounds on the mean Jaccard index
FEWEST, _MOST_REPEATS, _COMPARED = 20, 1_000, 1_500

_measured: "WeakKeyDictionary[Cohorts, Stability]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """How well the study came back when it was made again from resampled patients.

    Attributes
    ----------
    by_cohort : DataFrame
        Each cohort's `stability`, the mean Jaccard index with its match in a repeat; the range over
        the repeats, from `stability_low` to `stability_high`; and a `verdict`.
    by_count : DataFrame
        For each number of clusters, before any feedback: the mean adjusted Rand index between the
        study's clusters and a repeat's (`agreement`), its range, and the `silhouette`.
    repeats : DataFrame
        For each repeat, its `patients`, its number of `cohorts` and its `agreement` with the study.
    """

    by_cohort: pd.DataFrame
    by_count: pd.DataFrame
    repeats: pd.DataFrame
    has_structure: bool

    @property
    def agreement(self) -> float:
        """The mean adjusted Rand index between the study's cohorts and a repeat's."""
        return float(self.repeats["agreement"].mean())

    @property
    def best_count(self) -> int | None:
        """Of the numbers that agree about as well as any, that with the best silhouette.

        None if no number of clusters is stable.
        """
        agreement = self.by_count["agreement"]
        good = self.by_count[agreement >= max(agreement.max() - 0.05, STABLE)]
        return int(good["silhouette"].idxmax()) if len(good) and self.has_structure else None

    def verdict(self) -> str:
        """In a few words."""
        if len(self.by_cohort) == 1:
            return "one cohort, with nothing to compare"
        stable = int((self.by_cohort["verdict"] == "stable").sum())
        return f"{stable} of {counted(len(self.by_cohort), 'cohort')} stable"

    def summary(self) -> str:
        low, high = self.repeats["cohorts"].agg(["min", "max"])
        formed = counted(low, "cohort") if low == high else f"{low} to {high} cohorts"
        agreed = f", which agree with these at an adjusted Rand index of {self.agreement:.2f}"
        if not self.has_structure:
            advice = "The data shows no more structure than chance."
        elif self.best_count:
            advice = f"Without feedback, the data supports {self.best_count} clusters best."
        else:
            advice = "Without feedback, no number of clusters comes back reliably."
        return (
            f"{self.verdict().capitalize()}. {counted(len(self.repeats), 'repeat')} gave {formed}"
            f"{agreed * (len(self.by_cohort) > 1)}. {advice}"
        )

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.by_cohort.round(2).to_string()}"

    def _repr_html_(self) -> str:
        table = self.by_cohort.to_html(float_format="{:.2f}".format, na_rep="")
        summary = html.escape(self.summary())
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{summary}</p>{table}</div>'


def measured(study: Study) -> Stability | None:
    """The last result for these very cohorts, if there is one."""
    return _measured.get(study.cohorts)


def measure_stability(study: Study, repeats: int = REPEATS) -> Job[Stability]:
    """Each repeat learns everything again, LSTM included, from the feedback on its own patients."""
    if not isinstance(repeats, Integral) or not 2 <= repeats <= _MOST_REPEATS:
        raise ValueError(f"repeats is a whole number from 2 to {_MOST_REPEATS}, not {repeats!r}.")
    if len(study.labels) < FEWEST:
        raise ValueError(f"Stability needs {FEWEST} patients or more to resample.")
    if (known := measured(study)) and len(known.repeats) == repeats:
        return known
    learner, stage = study.round.learner, "Checking stability"
    yield from learner.prepare()
    yield Progress(stage, 0, repeats)
    points = learner.own.patients.points
    most = min(max(MAX_CLUSTERS, min(len(study.names) + 2, 30)), len(points) // 5)
    counts = list(range(2, most + 1))
    with one_thread():
        own = [kmeans(points, count, study.seed).predict(points) for count in counts]
        distances = pairwise_distances(thinned(points, _COMPARED))
        silhouettes = [_silhouette(distances, thinned(labels, _COMPARED)) for labels in own]

    results, n_threads = [], min(cpu_count(), MOST_THREADS)
    with ThreadPoolExecutor(n_threads) as pool:
        for first in range(0, repeats, n_threads):
            yield Progress(stage, first, repeats)
            numbers = range(first, min(first + n_threads, repeats))
            results += pool.map(lambda number: _repeat(study, number, counts, own), numbers)
    summaries, overlaps, agreements = zip(*results, strict=True)

    by_cohort = _ranges(pd.DataFrame(overlaps, columns=study.names), "stability")
    by_cohort = by_cohort.loc[study.named(study.labels[:0]).categories].rename_axis("cohort")
    score = by_cohort["stability"].round(2)
    # Random codes can give clusters that come back, by the length of the journeys alone.
    has_structure = study.clusters is None or study.clusters.signal > 0
    verdicts = {
        "": score.isna(),
        "arbitrary": ~by_cohort.index.isin(study.taught) & (not has_structure),
        "stable": score >= STABLE,
        "doubtful": score >= DOUBTFUL,
    }
    by_cohort["verdict"] = np.select(list(verdicts.values()), list(verdicts), "unstable")
    by_cohort.attrs["colours"] = {name: study.look(name) for name in study.names}
    by_count = _ranges(pd.DataFrame(agreements, columns=counts), "agreement")
    result = _measured[study.cohorts] = Stability(
        by_cohort,
        by_count.assign(silhouette=silhouettes).rename_axis("clusters"),
        pd.DataFrame(summaries),
        has_structure,
    )
    return result


def _ranges(scores: pd.DataFrame, name: str) -> pd.DataFrame:
    columns = {name: scores.mean(), f"{name}_low": scores.min(), f"{name}_high": scores.max()}
    return pd.DataFrame(columns)


def _silhouette(distances: np.ndarray, labels: np.ndarray) -> float:
    enough = len(np.unique(labels)) > 1
    return float(silhouette_score(distances, labels, metric="precomputed")) if enough else np.nan


@one_thread()
def _repeat(
    study: Study, number: int, counts: list[int], clusterings: list[np.ndarray]
) -> tuple[dict[str, float], np.ndarray, list[float]]:
    """Its summary, each cohort's Jaccard index, and the agreement at each number of clusters."""
    rng, old = np.random.default_rng([study.seed, number]), study.round.learner
    linked = study.learned.links.linked(len(study.labels))
    rows = np.sort(rng.permutation(len(linked))[: round(SHARE * len(linked))])
    rows = np.union1d(rows[linked[rows]], at_most(rows[~linked[rows]], SAMPLE, rng))
    places = np.full(len(linked), -1)
    places[rows] = np.arange(len(rows))
    feedback, seed = study.learned.moved(places), int(rng.integers(2**31 - 2**16))

    features = Features(Journeys.of(design.taken(old.features.journeys.data, rows)))
    learner = Learner(features, old.aspects, old.use_lstm, seed, old.device)
    for round_number, outcome in enumerate(study.round.history):
        if outcome.losses and feedback.links.sets:
            learner = finish(learner.retrained(feedback.links, seed + round_number))
    cohorts = form_cohorts(learner, feedback, _clusters(study, learner, rows), study.aliases)

    # Marked patients stay where the analyst put them, which says nothing of stability.
    free = ~linked[rows] if (~linked[rows]).sum() >= FEWEST else np.ones(len(rows), bool)
    before, after = study.labels[rows][free], cohorts.labels[free]
    overlap = _jaccard(before, after, len(study.names), len(cohorts.names))
    best = overlap.max(axis=1)
    for index, name in enumerate(study.names):
        if name in study.learned.groups:
            best[index] = overlap[index, cohorts.names.index(name)] if name in cohorts.names else 0
    best[np.bincount(before, minlength=len(best)) == 0] = np.nan
    alone = len(study.names) == 1
    summary = {
        "patients": len(rows),
        "cohorts": len(cohorts.names),
        "agreement": np.nan if alone else adjusted_rand_score(before, after),
    }
    points, compared = learner.own.patients.points, thinned(np.arange(len(rows)), _COMPARED)
    agreements = [
        adjusted_rand_score(own[rows[compared]], kmeans(points, k, seed).predict(points[compared]))
        for k, own in zip(counts, clusterings, strict=True)
    ]
    return summary, best * (np.nan if alone else 1), agreements


def _clusters(study: Study, learner: Learner, rows: Rows) -> Clusters:
    """As the study found its own. After a split or merge, as many, and merged alike."""
    old = study.clusters
    if old is None or not any(step.method in ("split", "merge") for step in study.journal):
        found = find_clusters(learner, study.wanted)
        names = tuple(f"cluster {number} of a repeat" for number in range(len(found.names)))
        return Clusters(found.labels, names, found.wanted, found.signal)
    found = find_clusters(learner, len(old.names))
    overlap = _jaccard(found.labels, old.labels[rows], len(found.names), len(old.names))
    names = tuple(old.names[match] for match in linear_sum_assignment(overlap, maximize=True)[1])
    return Clusters(found.labels, names, old.wanted, found.signal)


def _jaccard(a: Labels, b: Labels, n_a: int, n_b: int) -> np.ndarray:
    shared = np.bincount(a.astype(np.int64) * n_b + b, minlength=n_a * n_b).reshape(n_a, n_b)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.asarray(shared / np.maximum(either, 1))
