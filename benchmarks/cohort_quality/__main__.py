"""Cohort quality: how well cohorts follow simulated analysts, and how true their confidence is.

    python -m benchmarks.cohort_quality DATA_FOLDER [--trials ...] [--tasks ...] [--results FILE]

With `--results`, scores are kept in that file as they come, and a later run does only the rest.
PCKMeans needs `pip install active-semi-supervised-clustering`.
"""

import argparse
import json
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.cohort_quality import asking, trials
from benchmarks.cohort_quality.ablations import ablations
from benchmarks.cohort_quality.tasks import OTHER, RARE, REAL, load
from benchmarks.cohort_quality.trials import GUIDED_PEERS, Trial

# Each trial, with its usual tasks.
TRIALS = {
    "one-cohort": (asking.one_cohort, RARE),
    "some-kinds": (asking.some_kinds, RARE),
    "common-cohort": (asking.one_cohort, ["ICU type", "Organ system", "Disease"]),
    "first-lassos": (asking.first_lassos, REAL),
    "audit": (asking.audits, ["Admissions", "Specialties", "Organ system", "Severity"]),
    "none": (trials.no_feedback, REAL | OTHER),
    "random": (trials.random_analyst, REAL | OTHER),
    "literal": (trials.literal_methods, REAL),
    "curve": (trials.curve, REAL),
    "lasso": (trials.lasso_analyst, REAL),
    "ablations": (ablations, [*REAL, "Order", "Numbered codes", *RARE]),
}
SIBLINGS = {
    "ICU type": "Severity",
    "Severity": "ICU type",
    "Disease": "Course",
    "Course": "Disease",
}


def run(options: argparse.Namespace) -> pd.DataFrame:
    kept: Path | None = options.results
    lines = kept.read_text().splitlines() if kept and kept.exists() else []
    rows: list[dict[str, Any]] = [json.loads(line) for line in lines]
    done = {(row["trial"], row["task"], row["seed"]) for row in rows}
    runs = [(kind, name) for kind in options.trials for name in options.tasks or TRIALS[kind][1]]
    for (kind, name), seed in product(runs, options.seeds):
        if (kind, name, seed) in done:
            continue
        sibling = load(SIBLINGS[name], options.folder) if name in SIBLINGS else None
        trial = Trial(load(name, options.folder), seed, options.device, sibling)
        new = [{"trial": kind, "task": name, "seed": seed} | row for row in TRIALS[kind][0](trial)]
        rows += new
        if kept:
            kept.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return pd.DataFrame(rows)


def table(scores: pd.DataFrame, kind: str, measure: str) -> pd.DataFrame:
    """Means over seeds: methods by task, and the mean of the real tasks."""
    index = ["method", "shown"] if kind == "curve" else "method"
    summary = "max" if measure == "times its size" else "mean"
    means = scores[scores["trial"] == kind].pivot_table(measure, index, "task", summary, sort=False)
    if kind == "random":
        means.loc["Best of the three peers"] = means.loc[list(GUIDED_PEERS)].max()
    if set(REAL) <= set(means.columns):
        means.insert(0, "Real tasks", means[list(REAL)].mean(axis=1, skipna=False))
    elif set(RARE) == set(means.columns):
        means.insert(0, "Both", means.agg(summary, axis=1))
    return means.sort_index() if kind == "curve" else means


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=list(TRIALS))
    parser.add_argument("--tasks", nargs="+", choices=REAL | OTHER | RARE, metavar="TASK")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--results", type=Path)
    options = parser.parse_args()
    scores = run(options)
    for kind in options.trials:
        measured = scores[scores["trial"] == kind].dropna(axis=1, how="all")
        for measure in measured.columns.drop(
            ["trial", "task", "seed", "method", "shown"], errors="ignore"
        ):
            print(f"\n{kind}: {measure}")
            print(table(scores, kind, measure).to_string(float_format="%.3f", na_rep=""))


if __name__ == "__main__":
    main()
