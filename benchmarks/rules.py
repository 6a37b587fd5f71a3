"""The rule miner on NHDS 2010: are its figures right, is its search complete, and how fast is it?

    python -m benchmarks.rules DATA_FOLDER [PART ...] [--peers PYTHON ...]

`--peers` names interpreters that have the other miners; docs/rules.md says how to install them.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from subprocess import TimeoutExpired
from typing import Any

import numpy as np
import pandas as pd

import idml_widget as iw
from benchmarks.reading import BINS, CATEGORIES, measure
from benchmarks.rules_exact import Rule, exact_top
from benchmarks.rules_peers import Peers, peak_memory

SEEDS = range(10)
SETS = {"DX": r"DX\d+", "PR": r"PR\d+"}


def as_records(table: pd.DataFrame | Path) -> iw.Records:
    systems = {"DX": "icd9cm", "PR": "icd9pcs"}
    return iw.Records(table, SETS, CATEGORIES, BINS, systems=systems, verbose=False)


def fit(records: iw.Records, consequent: str | None, seed: int, **settings: Any) -> Any:
    return iw.CuckooRuleMiner(consequent, random_state=seed, verbose=False, **settings).fit(records)


def listed(rules: pd.DataFrame) -> list[Rule]:
    """The table's first 100."""
    return list(zip(rules["antecedents"], rules["consequents"], strict=True))[:100]


def has(table: pd.DataFrame, item: str) -> pd.Series:
    field, code = item.replace(".", "").split("=")
    return table.filter(regex=SETS[field]).eq(code).fillna(False).any(axis=1)


def values(table: pd.DataFrame, _: Peers) -> Iterator[str]:
    """Published counts, and a whole table of rules against pandas."""
    records = as_records(table)
    yield f"{len(records):,} records, {len(records.items):,} items"
    known = table[table["DIED"].notna()]
    died = (known["DIED"] == 1).to_numpy(bool)
    counts = ["count", "antecedent_count", "consequent_count", "n_records"]
    for conditions, right in (
        ({"DX=518.81"}, [1_134, 4_585, 2_784, 147_645]),
        ({"DX=518.81", "PR=96.04"}, [582, 1_681, 2_784, 147_645]),
    ):
        rules = fit(records, "DIED=1", 0, require=sorted(conditions), holdout=0).rules_
        found = rules.loc[rules["antecedents"] == frozenset(conditions), counts].iloc[0].tolist()
        assert found == right, (conditions, found)
        yield f"{' & '.join(sorted(conditions))}: {found}"

    rules = fit(records, "DIED=1", 0, exclude=["AGE", "LOS", "ATYPE", "FEMALE"]).rules_
    columns = {item: has(known, item).to_numpy(bool) for item in set().union(*rules["antecedents"])}
    for rule in rules.to_dict("records"):
        covered = np.all([columns[item] for item in rule["antecedents"]], axis=0)
        risk, support = died[covered].mean(), (died & covered).mean()
        naive = {
            "count": died[covered].sum(),
            "support": support,
            "confidence": risk,
            "lift": risk / died.mean(),
            "leverage": support - covered.mean() * died.mean(),
            "risk_ratio": risk / died[~covered].mean(),
        }
        np.testing.assert_allclose([rule[name] for name in naive], list(naive.values()))
    yield f"{len(rules):,} rules equal pandas"


def _runs(path: Path, consequent: str | None, settings: dict[str, int]) -> tuple[Any, float]:
    """Each seed's time, last line of history and best rules; and this process's peak memory."""
    records, runs = as_records(path), []
    iw.CuckooRuleMiner  # noqa: B018 - imports are not timed
    for seed in (0, *SEEDS):
        start = time.perf_counter()
        miner = fit(records, consequent, seed, **settings)
        seconds = time.perf_counter() - start
        runs.append((seconds, miner.history_.iloc[-1], listed(miner.rules_)))
        del miner
    return runs, peak_memory()


def _in_fresh_process(
    table: pd.DataFrame, peers: Peers, consequent: str | None, **settings: int
) -> tuple[Any, float]:
    fit(as_records(table.head(5000)), consequent, 0)  # so that the compiled code is on disk
    table.to_csv(peers.scratch / "nhds.csv", index=False)
    return measure(_runs, peers.scratch / "nhds.csv", consequent, settings)[0]


def _against_pyfim(
    table: pd.DataFrame, peers: Peers, consequent: str | None, conditions: int
) -> Iterator[str]:
    records = as_records(table)
    peer = peers.run("pyfim", records, consequent=consequent, conditions=conditions, count=20)
    yield (
        f"pyfim, {conditions} conditions, count 20: {peer['seconds']:.2f} s, "
        f"{peer['memory']:.2f} GB, {peer['found']:,} rules"
    )
    for settings in ({}, {"max_conditions": conditions, "min_count": 20}):
        (first, *runs), memory = _in_fresh_process(table, peers, consequent, **settings)
        limits = iw.CuckooRuleMiner(**settings)
        exact = exact_top(peers, records, consequent, limits.max_conditions, limits.min_count)
        recall = [len(exact.intersection(found)) for *_, found in runs]
        seconds = median(run[0] for run in runs)
        yield (
            f"{settings or 'defaults'}: {seconds:.2f} s ({seconds / peer['seconds']:.2f} of pyfim; "
            f"a process's first fit {first[0]:.2f} s), {memory:.2f} GB "
            f"({memory / peer['memory']:.2f}); of the exact top 100, by seed: {recall}"
        )


def died(table: pd.DataFrame, peers: Peers) -> Iterator[str]:
    return _against_pyfim(table, peers, "DIED=1", 4)


def any_consequent(table: pd.DataFrame, peers: Peers) -> Iterator[str]:
    return _against_pyfim(table, peers, None, 3)


def other_tasks(table: pd.DataFrame, peers: Peers) -> Iterator[str]:
    """Recall with three conditions, beside a search that only ever starts afresh."""
    records = as_records(table)
    synthetic = as_records(iw.datasets.make_discharges(random_state=0))
    afresh = {"pa": 1, "alpha": 100, "population": 625}  # as many eggs and new nests in all
    for name, some, consequent in (
        ("NHDS", records, None),
        ("NHDS", records, "LOS=8+"),
        ("NHDS type II", records.where("DX=250.?0|250.?2"), "DIED=1"),
        ("synthetic", synthetic, "DIED=1"),
        ("synthetic", synthetic, None),
    ):
        exact, means = exact_top(peers, some, consequent, 3, 11), []
        for settings in ({}, afresh):
            tables = [fit(some, consequent, s, max_conditions=3, **settings).rules_ for s in SEEDS]
            means.append(np.mean([len(exact.intersection(listed(rules))) for rules in tables]))
        yield f"{name}, {consequent or 'any'}: {means[0]:.1f} of the top 100; afresh {means[1]:.1f}"


def niaarm(table: pd.DataFrame, peers: Peers) -> Iterator[str]:
    rates = {}
    for consequent in ("DIED=1", None):
        (_, *runs), _ = _in_fresh_process(table, peers, consequent)
        name = consequent or "any"
        rates[f"{name}, search"] = median(end["evaluated"] / end["seconds"] for _, end, _ in runs)
        rates[f"{name}, fit"] = median(end["evaluated"] / whole for whole, end, _ in runs)
    seconds = median(run[0] for run in runs)
    yield "distinct rules a second: " + "; ".join(f"{k} {rate:,.0f}" for k, rate in rates.items())
    wide = peers.scratch / "wide.csv"
    usable = table.filter(regex=r"^(DX|PR)\d+$").columns.union([*CATEGORIES, *BINS])
    table[usable].to_csv(wide, index=False)
    for name, path in (("wide", str(wide)), ("one-hot", None)):
        peer = peers.run("niaarm", as_records(table), wide=path, evaluations=1000, seconds=seconds)
        ratios = "; ".join(f"{name} {rate / peer['rate']:,.0f}x" for name, rate in rates.items())
        yield (
            f"NiaARM, {name} ({peer['columns']} columns): {peer['rate']:.1f} a second ({ratios}); "
            f"{peer['found']} rules in 1,000 evaluations, {peer['in_time']} in {seconds:.2f} s"
        )


def others(table: pd.DataFrame, peers: Peers) -> Iterator[str]:
    records = as_records(table)
    (_, *runs), _ = _in_fresh_process(table, peers, "DIED=1")
    yield f"defaults, DIED=1: {median(run[0] for run in runs):.2f} s"
    for name, arguments in (
        ("pysubgroup", {"consequent": "DIED=1", "conditions": 3, "count": 150}),
        ("kingfisher", {"consequent": "DIED=1", "conditions": 1, "count": 20}),
        ("mlxtend", {"size": 4, "count": 150}),
    ):
        try:
            peer = peers.run(name, records, limit=60, **arguments)
            yield f"{name} {arguments}: {peer['seconds']:.1f} s, {peer['found']:,} found"
        except TimeoutExpired:
            yield f"{name} {arguments}: not done in 60 s"


def shuffled(table: pd.DataFrame, _: Peers) -> Iterator[str]:
    rng, false = np.random.default_rng(0), 0
    for seed in range(200):
        records = as_records(table.assign(DIED=table["DIED"].array[rng.permutation(len(table))]))
        false += fit(records, "DIED=1", seed).rules_["confirmed"].any()
    yield f"{false} of 200 runs confirm a rule"


def planted(table: pd.DataFrame, _: Peers) -> Iterator[str]:
    """Each seed draws three of the 30 commonest diagnoses that share 150 to 400 records."""
    common = as_records(table).items.query("field == 'DX'").nlargest(30, "count")["name"]
    columns = {item: has(table, item).to_numpy(bool) for item in common}
    for risk in (0.3, 0.2):
        met = confirmed = 0
        for seed in SEEDS:
            rng, covered = np.random.default_rng(seed), np.zeros(len(table), bool)
            while not 150 <= covered.sum() <= 400:
                triple = frozenset(rng.choice(list(columns), 3, replace=False).tolist())
                covered = np.all([columns[item] for item in triple], axis=0)
            outcome = table["DIED"].mask(covered & (rng.random(len(table)) < risk), 1)
            rules = fit(as_records(table.assign(DIED=outcome)), "DIED=1", seed).rules_
            found = rules[rules["antecedents"] == triple]
            met, confirmed = met + len(found), confirmed + found["confirmed"].sum()
        yield f"{risk:.0%} of its records die: {met} listed, {confirmed} confirmed"


def main() -> None:
    works = (values, died, any_consequent, other_tasks, niaarm, others, shuffled, planted)
    parts = {work.__name__: work for work in works}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--peers", nargs="+", default=[sys.executable], metavar="PYTHON")
    arguments = parser.parse_args()
    table = iw.datasets.fetch_nhds2010(arguments.data)
    with tempfile.TemporaryDirectory() as scratch:
        peers = Peers(arguments.peers, Path(scratch))
        for name in arguments.parts or parts:
            for line in parts[name](table, peers):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
