"""Other rule miners, each run by an interpreter that has it. This file imports no idml_widget.

    PYTHON benchmarks/rules_peers.py TASK RECORDS.npz 'JSON arguments'

Only the mining is timed: each peer is handed its input in the form that it likes best.
"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

Figures = dict[str, Any]
_NOT_INSTALLED = 3


class Peers:
    """Calls this file's tasks, each in the first of some interpreters that can run it."""

    def __init__(self, pythons: Sequence[str], scratch: Path) -> None:
        self.pythons, self.scratch = pythons, scratch

    def run(self, task: str, records: Any, limit: float | None = None, **arguments: Any) -> Figures:
        path = self.scratch / "records.npz"
        names = records.items["name"].to_numpy(str)
        np.savez(path, starts=records.record_starts, items=records.record_items, names=names)
        for python in self.pythons:
            command = [python, __file__, task, str(path), json.dumps(arguments)]
            done = subprocess.run(
                command, stdout=subprocess.PIPE, text=True, check=False, timeout=limit
            )
            if done.returncode != _NOT_INSTALLED:
                done.check_returncode()
                return json.loads(done.stdout.splitlines()[-1])
        raise SystemExit(f"No interpreter given with --peers can run {task}.")


def peak_memory() -> float:
    """This process's peak in GB, on Linux. getrusage would include that of its parent."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9


def _timed(mine: Callable[[], Any], repeats: int = 1) -> Figures:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        found = len(mine())
        seconds.append(time.perf_counter() - start)
    return {"seconds": float(np.median(seconds)), "found": found}


def _baskets(data: Any) -> list[list[int]]:
    items = data["items"].tolist()
    return [items[start:stop] for start, stop in pairwise(data["starts"].tolist())]


def _one_hot(data: Any, least: int) -> Any:
    """A boolean table of the items in at least so many records."""
    import pandas as pd

    items, starts = data["items"], data["starts"]
    kept = np.bincount(items, minlength=len(data["names"])) >= least
    rows = np.arange(len(starts) - 1).repeat(np.diff(starts))
    table = np.zeros((len(starts) - 1, kept.sum()), bool, order="F")
    table[rows[kept[items]], (kept.cumsum() - 1)[items[kept[items]]]] = True
    return pd.DataFrame(table, columns=data["names"][kept])


def pyfim(data: Any, consequent: str | None, conditions: int, count: int) -> Figures:
    import fim

    baskets = _baskets(data)
    options = {"supp": -count, "conf": 0, "zmin": 2, "zmax": conditions + 1, "mode": "o"}
    if consequent:
        options["appear"] = {None: "a", data["names"].tolist().index(consequent): "c"}
    return _timed(lambda: fim.arules(baskets, report="ac", **options), repeats=3)


def pyfim_given(data: Any, path: str, conditions: int, count: int) -> Figures:
    """Rules for death from packed conditions. It gets only those in `count` deaths, and returns
    only rules with over a tenth's confidence, as all of the top 100 have.
    """
    import fim

    given = np.load(path)
    met = np.unpackbits(
        given["bits"].view(np.uint8), axis=1, count=len(data["starts"]) - 1, bitorder="little"
    )
    died = met[outcome := given["names"].tolist().index("DIED=1")] == 1
    kept = np.flatnonzero(met[:, died].sum(axis=1) >= count)
    baskets = [kept[row].tolist() for row in met[kept].T.astype(bool)]
    options = {"supp": -count, "conf": 10, "zmin": 2, "zmax": conditions + 1, "mode": "o"}
    return _timed(
        lambda: fim.arules(baskets, report="ac", appear={None: "a", outcome: "c"}, **options)
    )


def classifiers(data: Any, split: str, conditions: int, figs: bool) -> Figures:
    """F1 for death of a decision tree and of imodels' FIGS, each with so many conditions."""
    from imodels import FIGSClassifier
    from scipy import sparse
    from sklearn.metrics import f1_score
    from sklearn.tree import DecisionTreeClassifier

    given, table = np.load(split), _one_hot(data, 11)
    mined, died = given["is_mined"], table["DIED=1"].to_numpy()
    # Age and stay as numbers, and the codes that 11 of the mined deaths have.
    codes = table.filter(regex="^(?!DIED=|AGE=|LOS=)").to_numpy()
    columns = np.column_stack(
        [given["numbers"], codes[:, codes[mined & died].sum(axis=0) >= 11]]
    ).astype(np.float32)
    scores = {}
    tree = DecisionTreeClassifier(max_leaf_nodes=conditions + 1, random_state=0)
    models = [("tree", tree, sparse.csr_matrix(columns))]
    models += [("FIGS", FIGSClassifier(max_rules=conditions, random_state=0), columns)] * figs
    for name, model, inputs in models:
        risk = model.fit(inputs[mined], died[mined].astype(int)).predict_proba(inputs)[:, 1]
        cut = max(np.unique(risk), key=lambda cut: f1_score(died[mined], risk[mined] >= cut))
        scores[name] = f1_score(died[~mined], risk[~mined] >= cut)
    return scores


def niaarm(data: Any, wide: str | None, evaluations: int, seconds: float) -> Figures:
    """Cuckoo Search with the paper's fitness, on a wide CSV file or else on a one-hot table."""
    import pandas as pd
    from niaarm import Dataset, NiaARM
    from niapy.algorithms.basic import CuckooSearch
    from niapy.task import OptimizationType, Task

    if wide:
        table = pd.read_csv(wide, dtype=str).fillna("").astype({"AGE": int, "LOS": int})
        table = table.astype(dict.fromkeys(table.columns.drop(["AGE", "LOS"]), "category"))
    else:
        table = _one_hot(data, least=len(data["starts"]) // 20)
    dataset = Dataset(table)
    found_at = []

    class Timed(NiaARM):
        def _evaluate(self, solution: np.ndarray) -> float:
            fitness = super()._evaluate(solution)
            found_at.extend([time.perf_counter() - start] * (len(self.rules) - len(found_at)))
            return fitness

    metrics = ("support", "confidence")
    problem = Timed(dataset.dimension, dataset.features, dataset.transactions, metrics)
    task = Task(problem, max_evals=evaluations, optimization_type=OptimizationType.MAXIMIZATION)
    start = time.perf_counter()
    CuckooSearch(seed=0).run(task)
    return {
        "rate": task.evals / (time.perf_counter() - start),
        "found": len(found_at),
        "in_time": sum(at <= seconds for at in found_at),
        "columns": table.shape[1],
    }


def pysubgroup(data: Any, consequent: str, conditions: int, count: int) -> Figures:
    import pysubgroup as ps

    table = _one_hot(data, count)
    selectors = [ps.EqualitySelector(name, True) for name in table if not name.startswith("DIED=")]
    target = ps.BinaryTarget(consequent, True)
    task = ps.SubgroupDiscoveryTask(
        table, target, selectors, ps.StandardQF(0.5), result_set_size=100, depth=conditions
    )
    return _timed(lambda: ps.BeamSearch(beam_width=100).execute(task).results)


def kingfisher(data: Any, consequent: str, conditions: int, count: int) -> Figures:
    from kingfisher_bnb import find_rules_from_data

    table = _one_hot(data, count)
    baskets, names = (
        [np.flatnonzero(row).tolist() for row in table.to_numpy().copy("C")],
        list(table),
    )
    options = {"l_max": conditions + 1, "required_consequents": [names.index(consequent)]}
    return _timed(lambda: find_rules_from_data(baskets, len(names) - 1, min_fr=count, **options))


def mlxtend(data: Any, size: int, count: int) -> Figures:
    from mlxtend.frequent_patterns import fpgrowth

    table = _one_hot(data, count)
    return _timed(lambda: fpgrowth(table, count / len(table), max_len=size))


if __name__ == "__main__":
    name, records_file, given = sys.argv[1:]
    try:
        figures = globals()[name](dict(np.load(records_file)), **json.loads(given))
    except ModuleNotFoundError:
        sys.exit(_NOT_INSTALLED)
    print(json.dumps(figures | {"memory": peak_memory()}))
