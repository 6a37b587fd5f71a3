"""How completely and how fast the miner searches, beside other miners."""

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
from benchmarks.rules_exact import Rule, conditions_of, exact_top
from benchmarks.rules_peers import Peers, peak_memory

SEEDS = range(10)
AFRESH = {"pa": 1, "alpha": 100, "population": 625}  # as many eggs and new nests in all
SETS = {"DX": r"DX\d+", "PR": r"PR\d+"}


def as_records(table: pd.DataFrame | Path) -> iw.Records:
    systems = {"DX": "icd9cm", "PR": "icd9pcs"}
    return iw.Records(table, SETS, CATEGORIES, BINS, systems=systems, verbose=False)


def fit(records: iw.Records, consequent: str | None, seed: int, **settings: Any) -> Any:
    return iw.CuckooRuleMiner(consequent, random_state=seed, verbose=False, **settings).fit(records)


def listed(rules: pd.DataFrame) -> list[Rule]:
    """The table's first 100."""
    return list(zip(rules["antecedents"], rules["consequents"], strict=True))[:100]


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
    for settings in ({}, {"ranges": False, "max_conditions": conditions, "min_count": 20}):
        (first, *runs), memory = _in_fresh_process(table, peers, consequent, **settings)
        limits, recall = iw.CuckooRuleMiner(**settings), None
        if consequent or settings:  # else the exact list takes too long
            exact = exact_top(
                records, consequent, limits.max_conditions, limits.min_count, limits.ranges
            )
            recall = [len(exact.keys() & found) for *_, found in runs]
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


def richer(table: pd.DataFrame, peers: Peers) -> Iterator[str]:
    """With ranges and absences, and three conditions. The exact miners get the same conditions."""
    records, settings = as_records(table), {"max_conditions": 3, "absent": True}
    exact_top(records.take(np.arange(5000)), "DIED=1", 2)  # compiles
    start = time.perf_counter()
    exact = set(exact_top(records, "DIED=1", 3, absent=True))
    bounded = time.perf_counter() - start
    (_, *runs), _ = _in_fresh_process(table, peers, "DIED=1", **settings)
    seconds = median(run[0] for run in runs)
    yield f"{seconds:.2f} s; of the exact top 100: {[len(exact.intersection(r[2])) for r in runs]}"
    yield f"branch and bound: {bounded:.2f} s, of which that is {seconds / bounded:.2f}"

    found = conditions_of(records.where("DIED=*"), 11, ranges=True, absent=True)
    np.savez(
        path := peers.scratch / "bits.npz",
        names=list(found),
        bits=[line for _, line in found.values()],
    )
    try:
        known = records.where("DIED=*")
        peer = peers.run("pyfim_given", known, limit=120, path=str(path), conditions=3, count=11)
        yield f"pyfim: {peer['seconds']:.1f} s, of which that is {seconds / peer['seconds']:.3f}"
    except TimeoutExpired:
        yield "pyfim: not done in 120 s"


def afresh(table: pd.DataFrame, _: Peers) -> Iterator[str]:
    """The rules evaluated, on that task, before 90 of the exact top 100 head the table."""
    records = as_records(table)
    exact = set(exact_top(records, "DIED=1", 3, absent=True))
    for name, settings in (("Cuckoo Search", {}), ("afresh", AFRESH)):
        needed = []
        for seed in SEEDS:
            miner = fit(
                records, "DIED=1", seed, max_conditions=3, absent=True, generations=2, **settings
            )
            while (found := len(exact.intersection(listed(miner.rules_)))) < 90:
                if len(miner.history_) > 600:  # ten times the default
                    break
                miner.resume(max(2, len(miner.history_) // 10))
            needed.append(int(miner.history_["evaluated"].iloc[-1]))
            yield f"{name}, seed {seed}: {found} after {needed[-1]:,}"
        yield f"{name}: median {median(needed):,.0f}"


def other_tasks(table: pd.DataFrame, _: Peers) -> Iterator[str]:
    """Recall with three conditions, beside a search that only ever starts afresh."""
    records = as_records(table)
    synthetic = as_records(iw.datasets.make_discharges(random_state=0))
    for name, some, consequent, ranges in (
        ("NHDS", records, None, True),
        ("NHDS", records, "LOS=8+", True),
        ("NHDS type II", records.where("DX=250.?0|250.?2"), "DIED=1", True),
        ("synthetic", synthetic, "DIED=1", True),
        ("synthetic, no ranges", synthetic, "DIED=1", False),
    ):
        exact, means = set(exact_top(some, consequent, 3, ranges=ranges)), []
        for settings in ({}, AFRESH):
            given = {"max_conditions": 3, "ranges": ranges, **settings}
            tables = [fit(some, consequent, seed, **given).rules_ for seed in SEEDS]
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
            peer = peers.run(name, records, limit=120, **arguments)
            yield f"{name} {arguments}: {peer['seconds']:.1f} s, {peer['found']:,} found"
        except TimeoutExpired:
            yield f"{name} {arguments}: not done in 120 s"


PARTS = (died, any_consequent, richer, afresh, other_tasks, niaarm, others)
