"""Cohort quality: NMI, ARI and purity on patients whom the simulated analyst never showed.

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

from benchmarks.cohort_quality.tasks import OTHER, REAL, load
from benchmarks.cohort_quality.trials import GUIDED_PEERS, TRIALS, Trial

SIBLINGS = {
    "ICU type": "Severity",
    "Severity": "ICU type",
    "Disease": "Course",
    "Course": "Disease",
}
ON_EVERY_TASK = ("none", "random")


def run(options: argparse.Namespace) -> pd.DataFrame:
    kept: Path | None = options.results
    lines = kept.read_text().splitlines() if kept and kept.exists() else []
    rows: list[dict[str, Any]] = [json.loads(line) for line in lines]
    done = {(row["trial"], row["task"], row["seed"]) for row in rows}
    for kind, name, seed in product(options.trials, options.tasks or REAL | OTHER, options.seeds):
        if (kind, name, seed) in done or not (
            options.tasks or name in REAL or kind in ON_EVERY_TASK
        ):
            continue
        sibling = load(SIBLINGS[name], options.folder) if name in SIBLINGS else None
        trial = Trial(load(name, options.folder), seed, options.device, sibling)
        new = [{"trial": kind, "task": name, "seed": seed} | row for row in TRIALS[kind](trial)]
        rows += new
        if kept:
            kept.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return pd.DataFrame(rows)


def table(scores: pd.DataFrame, kind: str, measure: str) -> pd.DataFrame:
    """Means over seeds: methods by task, and the mean of the real tasks."""
    index = ["method", "shown"] if kind == "curve" else "method"
    means = scores[scores["trial"] == kind].pivot_table(measure, index, "task", sort=False)
    if kind == "random":
        means.loc["Best of the three peers"] = means.loc[list(GUIDED_PEERS)].max()
    if set(REAL) <= set(means.columns):
        means.insert(0, "Real tasks", means[list(REAL)].mean(axis=1, skipna=False))
    return means.sort_index() if kind == "curve" else means


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=list(TRIALS))
    parser.add_argument("--tasks", nargs="+", choices=REAL | OTHER, metavar="TASK")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--results", type=Path)
    options = parser.parse_args()
    scores = run(options)
    for kind, measure in product(options.trials, ("nmi", "ari", "purity")):
        print(f"\n{kind}: {measure}")
        print(table(scores, kind, measure).to_string(float_format="%.3f", na_rep=""))


if __name__ == "__main__":
    main()
