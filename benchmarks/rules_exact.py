"""The exact best rules, by branch and bound. Only the fitness function is the miner's."""

from itertools import combinations

import numpy as np
from numba import njit

import idml_widget as iw
from idml_widget.rules.counting.compiled import popcount
from idml_widget.rules.counting.measures import Counts
from idml_widget.rules.search.fitness import informative

Rule = tuple[frozenset[str], frozenset[str]]
ABSENT_CODES = 200


def conditions_of(
    records: iw.Records, min_count: int, ranges: bool, absent: bool
) -> dict[str, tuple[str, np.ndarray]]:
    """For each condition's name: what it is about, and the packed records that meet it."""
    items, n = records.items, len(records)
    assert (items["parent"] < 0).all()
    rows = np.arange(n).repeat(np.diff(records.record_starts))
    bits = np.zeros((len(items), -(-n // 64)), np.uint64)
    np.add.at(
        bits, (records.record_items, rows >> 6), np.uint64(1) << (rows & 63).astype(np.uint64)
    )
    is_code = items["field"].map(records.fields) == "set"
    usable = items[(items["count"] >= min_count) & (items["count"] < n)]
    found = {
        i.name: (i.name if is_code[i.Index] else i.field, bits[i.Index])
        for i in usable.itertuples()
    }
    for field, bands in items[items["low"].notna() & ranges].groupby("field"):
        held = np.flatnonzero(bands["count"])
        for first, last in combinations(held, 2):
            low, high = int(bands["low"].iloc[first]), bands["high"].iloc[last]
            name = f"={low}-{high:.0f}" if first > held[0] else f"<={high:.0f}"
            if last < held[-1] or first > held[0]:
                line = np.bitwise_or.reduce(bits[bands.index[first : last + 1]])
                found[field + (name if last < held[-1] else f">={low}")] = field, line
    for i in usable[is_code[usable.index]].nlargest(ABSENT_CODES * absent, "count").itertuples():
        found[f"{i.field}!={i.value}"] = i.name, ~bits[i.Index]
    return found


def exact_top(
    records: iw.Records,
    consequent: str | None,
    max_conditions: int,
    min_count: int = 11,
    ranges: bool = True,
    absent: bool = False,
    n: int = 100,
) -> dict[Rule, float]:
    """The `n` fittest rules on all records, for records whose items have no parents."""
    if consequent:  # its records first, where they fill few words
        records = records.take(np.argsort(~records.mask(consequent), kind="stable"))
    found = conditions_of(records, min_count, ranges, absent)
    names = list(found)
    subjects = np.unique([subject for subject, _ in found.values()], return_inverse=True)[1]
    bits = np.array([line for _, line in found.values()])
    outcomes = [consequent] if consequent else [i for i in records.items["name"] if i in found]
    known = {
        field: _packed(records.mask(f"{field}=*") | (kind == "set"))
        for field, kind in records.fields.items()
    }
    best: dict[Rule, float] = {}
    # The shorter rules come first, since they raise the bar for the longer ones.
    for size in range(1, max_conditions + 1):
        for outcome in outcomes:
            floor = min(best.values()) if len(best) == n else 0.0
            cases, within = bits[at := names.index(outcome)], known[outcome.split("=")[0]]
            words = np.flatnonzero(cases)
            shared = np.bitwise_count(bits[:, words] & cases[words]).sum(axis=1)
            usable = np.flatnonzero((shared >= min_count) & (subjects != subjects[at]))
            usable = usable[np.argsort(shared[usable], kind="stable")]
            lines = bits[usable] & within
            rules, counts = _promising(
                lines, lines[:, words] & cases[words], subjects[usable], size, min_count, floor
            )
            if not len(rules):
                continue
            ceilings = np.full(len(rules), _size(cases) / _size(within))
            for places in (p for less in range(1, size) for p in combinations(range(size), less)):
                forms, which = np.unique(rules[:, places], axis=0, return_inverse=True)
                ceilings = np.maximum(ceilings, _confidences(lines, cases, forms)[which.ravel()])
            fitness = informative(Counts(*counts.T, None, None, ceilings))
            for row in np.argsort(-fitness)[:n]:
                best[frozenset(names[c] for c in usable[rules[row]]), frozenset([outcome])] = (
                    fitness[row]
                )
            best = dict(sorted(best.items(), key=lambda pair: -pair[1])[:n])
    return best


def _packed(mask: np.ndarray) -> np.ndarray:
    return np.packbits(np.pad(mask, (0, -len(mask) % 64)), bitorder="little").view(np.uint64)


@njit(cache=True)
def _size(line: np.ndarray) -> int:
    total = 0
    for word in range(len(line)):
        total += popcount(line[word])
    return total


@njit(cache=True, inline="always")
def _both(first: np.ndarray, second: np.ndarray) -> int:
    total = 0
    for word in range(len(first)):
        total += popcount(first[word] & second[word])
    return total


@njit(cache=True)
def _confidences(lines: np.ndarray, cases: np.ndarray, forms: np.ndarray) -> np.ndarray:
    found = np.empty(len(forms))
    for at, form in enumerate(forms):
        met = lines[form[0]].copy()
        for condition in form[1:]:
            met &= lines[condition]
        found[at] = _both(met, cases) / _size(met)
    return found


@njit(cache=True)
def _bound(hits: int, covered: int, ceiling: float) -> float:
    """The fitness, if no simpler form has a confidence above `ceiling`."""
    squared = 4 * covered * (np.arcsin(np.sqrt(hits / covered)) - np.arcsin(np.sqrt(ceiling))) ** 2
    return (hits / covered - ceiling) * squared / (squared + 100)


@njit(cache=True)
def _promising(
    lines: np.ndarray, hits: np.ndarray, subjects: np.ndarray, size: int, least: int, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """Every set of `size` conditions that may be fitter than `floor`; its hits and records."""
    alone = np.array([_size(hits[at]) / _size(lines[at]) for at in range(len(lines))])
    met, hit = (
        np.empty((size + 1, lines.shape[1]), np.uint64),
        np.empty((size + 1, hits.shape[1]), np.uint64),
    )
    met[0] = hit[0] = ~np.uint64(0)
    path, ceilings, depth = np.full(size, -1), np.zeros(size + 1), 0
    found = []
    while depth >= 0:
        path[depth] += 1
        new = path[depth]
        if new == len(lines):
            depth -= 1
            continue
        clash = False
        for at in range(depth):
            clash |= subjects[path[at]] == subjects[new]
        count, ceiling = _both(hit[depth], hits[new]), max(ceilings[depth], alone[new] * (size > 1))
        if clash or count < least or _bound(count, count, ceiling) <= floor:
            continue
        covered = _both(met[depth], lines[new])
        if depth + 1 < size:
            met[depth + 1], hit[depth + 1] = met[depth] & lines[new], hit[depth] & hits[new]
            ceilings[depth + 1], path[depth + 1] = max(ceiling, count / covered), new
            depth += _bound(count, count, ceilings[depth + 1]) > floor
        elif _bound(count, covered, ceiling) > floor:
            found.append(np.append(path, np.array([count, covered])))
    table = np.empty((len(found), size + 2), np.int64)
    for at, line in enumerate(found):
        table[at] = line
    return table[:, :size], table[:, size:]
