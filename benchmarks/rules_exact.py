"""The exact best rules, from pyfim's item sets. Only the fitness function is the miner's."""

from collections.abc import Iterable

import numpy as np

import idml_widget as iw
from benchmarks.rules_peers import Peers
from idml_widget.rules.counting.measures import Counts
from idml_widget.rules.search.fitness import informative

Rule = tuple[frozenset[str], frozenset[str]]


def exact_top(
    peers: Peers,
    records: iw.Records,
    consequent: str | None,
    max_conditions: int,
    min_count: int,
    n: int = 100,
) -> set[Rule]:
    """The `n` fittest rules on all records, for records whose items have no parents."""
    items = records.items
    assert (items["parent"] < 0).all()
    wanted = items if consequent is None else items[items["name"] == consequent]
    in_field = items.groupby("field")["count"].sum()
    has_gaps = [
        f for f, kind in records.fields.items() if kind != "set" and in_field[f] < len(records)
    ]
    scored = []
    # A rule leaves out the records that lack its consequent's field, so each such field is a job.
    for field, group in wanted.groupby(wanted["field"].where(wanted["field"].isin(has_gaps), "")):
        known = records.where(f"{field}=*") if field else records
        out = peers.scratch / "itemsets.npz"
        peers.run("itemsets", known, size=max_conditions + 1, count=min_count, out=str(out))
        with np.load(out) as levels:
            scored += _best(levels.values(), len(known), np.isin(items.index, group.index), n)
    names = items["name"].to_numpy()
    return {
        (frozenset(names[conditions]), frozenset([names[outcome]]))
        for _, conditions, outcome in sorted(scored, reverse=True)[:n]
    }


def _best(
    levels: Iterable[np.ndarray], n_records: int, is_consequent: np.ndarray, n: int
) -> list[tuple[float, list[int], int]]:
    # An item set's key is the sum of its items' random tags, so a subset's is one subtraction away.
    tags = np.random.default_rng(0).integers(2**64, size=len(is_consequent), dtype=np.uint64)
    best = []
    keys, counts = np.zeros(1, np.uint64), np.array([n_records])
    base = np.zeros(len(is_consequent), np.int64)
    highest = np.zeros((1, 1))  # [item sets, consequent's place] best confidence of a rule's forms
    for size, level in enumerate(levels, start=1):
        sets = np.sort(level[:, :-1], axis=1)
        new_keys = tags[sets].sum(axis=1)
        order = np.argsort(new_keys)
        sets, new_keys = sets[order], new_keys[order]
        new_counts = level[order, -1].astype(np.int64)
        subsets = np.searchsorted(keys, new_keys[:, None] - tags[sets])
        confidence = new_counts[:, None] / counts[subsets]
        if size == 1:
            base[sets[:, 0]] = new_counts
        ceiling = np.zeros(sets.shape)
        for at in range(size):
            for dropped in set(range(size)) - {at}:
                simpler = highest[subsets[:, dropped], at - (dropped < at)]
                ceiling[:, at] = np.maximum(ceiling[:, at], simpler)
        rows, places = np.nonzero((confidence > ceiling) & is_consequent[sets] & (size > 1))
        outcomes = sets[rows, places]
        fitness = informative(
            Counts(
                new_counts[rows],
                counts[subsets[rows, places]],
                base[outcomes],
                np.full(len(rows), n_records),
                ceiling[rows, places],
            )
        )
        for at in np.argsort(-fitness)[:n]:
            best.append((fitness[at], np.delete(sets[rows[at]], places[at]).tolist(), outcomes[at]))
        keys, counts, highest = new_keys, new_counts, np.maximum(confidence, ceiling)
    return best
