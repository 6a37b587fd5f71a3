"""A few confirmed rules that each add cases, with their near-duplicates folded beneath them."""

from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
import pandas as pd

from idml_widget.data.records import Records
from idml_widget.progress import Job, Progress, finish
from idml_widget.rules.counting.conditions import ALWAYS, Conditions
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.index import KNOWN, Index, bits_of, build_index, narrowed
from idml_widget.rules.counting.strata import Strata
from idml_widget.rules.results.findings import Findings
from idml_widget.rules.statistics.census import Census, add_bases
from idml_widget.rules.statistics.ratios import Z_95

USUAL_LENGTH = 10
_SAME = 2 / 3  # the share of its cases that makes a rule another's near-duplicate
_FEWEST_ADDED, _LEAST_SHARE_ADDED = 3, 0.1  # of its cases, that a rule must add to be listed
_REVISIONS = 3
_LENIENCY = 0.75  # F1 hardly falls this far below its best bar, and rules with more cases get in
_PROGRESS = Progress("Making the short list")


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Arrays with a line for each listed rule. Rules are given by their rows in the findings."""

    rows: np.ndarray
    folded: list[list[int]]
    measures: dict[str, np.ndarray]

    def to_frame(self, findings: Findings) -> pd.DataFrame:
        table = findings.to_frame(self.rows).assign(**self.measures)
        return table.assign(folded=pd.Series(self.folded, table.index, dtype=object))


def make_shortlist(
    findings: Findings, records: Records, sample: np.ndarray, n: int, counter: Counter
) -> Job[Shortlist]:
    """Choose by the records in `sample`, and count what the chosen rules cover on all of them."""
    rows = np.arange(len(findings)) if findings.passed is None else np.flatnonzero(findings.passed)
    rules, unstratified = findings.rules[rows], Strata.by(records)
    consequents = np.unique(rules[:, 0])
    index = yield from build_index(
        records, findings.conditions, sample, rules.ravel(), unstratified, consequents
    )
    pool = _Pool(findings, rules, index, counter)
    chosen = yield from (_by_cases(pool, n) if len(consequents) == 1 else _by_fitness(pool, n))

    nearness = np.array([pool.nearness(at) for at in chosen]).reshape(len(chosen), len(rows))
    nearness[:, chosen] = 0
    folded = [
        rows[(line >= _SAME) & (nearness.argmax(axis=0) == at)].tolist()
        for at, line in enumerate(nearness)
    ]
    census = Census(records, findings.conditions, rules[chosen], unstratified, counter)
    added = yield from _added(census)
    same = np.tril(rules[chosen, :1] == rules[chosen, 0])
    covered, cases = (same @ added).T
    measures = {
        "added_count": added[:, 1],
        "added_antecedent_count": added[:, 0],
        "joint_count": cases,
        "joint_antecedent_count": covered,
        "joint_confidence": cases / covered,
        "joint_recall": cases / findings.measures["consequent_count"][rows[chosen]],
    }
    return Shortlist(rows[chosen], folded, measures)


class _Pool:
    """The rules to choose from. A hit is a case or, for a lower risk, a record that is none."""

    def __init__(
        self, findings: Findings, rules: np.ndarray, index: Index, counter: Counter
    ) -> None:
        self.rules, self.index, self._counter, self._lower = rules, index, counter, findings.lower
        self.everyone = bits_of(index, rules[:0, 0])
        self.covered, self.hits = self.count(self.everyone)
        self.met = cache(lambda at: bits_of(index, rules[at, 1:]))
        self.nearness = cache(self._nearness)
        self._topics = _topics(findings.conditions, rules)
        self._outcomes = _plain(findings.conditions)[rules[:, 0]]

    def count(self, within: np.ndarray, rules: np.ndarray | None = None) -> np.ndarray:
        """[2, rules]: records and hits among some packed rows."""
        with narrowed(self.index, within):
            job = self._counter.count(self.index, self.rules if rules is None else rules, _PROGRESS)
            covered, cases = finish(job)[:, 0].T
        return np.stack([covered, covered - cases if self._lower else cases])

    def uncovered(self, chosen: list[int]) -> np.ndarray:
        return reduce(lambda left, at: left & ~self.met(at), chosen, self.everyone)

    def best_beside(
        self, chosen: list[int], bar: float, among: list[int] | None = None
    ) -> list[int]:
        """The rule that adds the most hits above a bar, if one adds any and repeats none."""
        covered, hits = self.count(self.uncovered(chosen))
        is_new = hits >= np.maximum(_LEAST_SHARE_ADDED * self.hits, _FEWEST_ADDED)
        for at in chosen:
            is_new &= self.nearness(at) < _SAME
        if among is not None:
            is_new = np.isin(np.arange(len(hits)), among)
        gains = (hits - bar * covered) * is_new
        return [int(gains.argmax())] if gains.max() > 0 else []

    def is_part_of(self, part: int, whole: int) -> bool:
        """Whether another rule has most of a rule's hits, at a risk that is not clearly lower."""
        own, other = (self.hits[at] / self.covered[at] for at in (part, whole))
        error = np.sqrt(other * (1 - other) / self.covered[part])
        return bool(self.nearness(whole)[part] >= _SAME and own - other < Z_95 * error)

    def _nearness(self, at: int) -> np.ndarray:
        """How nearly each rule repeats one of them: 2 if it is about the same things, or else the
        share of its hits that the other has. With another consequent, that must go both ways.
        """
        met, outcome = self.met(at), bits_of(self.index, self.rules[at, :1])
        shared = self.count(met & (~outcome if self._lower else outcome))[1]
        whole = np.where(
            self._outcomes == self._outcomes[at], self.hits, np.maximum(self.hits, self.hits[at])
        )
        is_twin = (self._topics == self._topics[at]).all(axis=1)
        return np.where(is_twin, 2, shared / np.maximum(whole, 1))


def _plain(conditions: Conditions) -> np.ndarray:
    """Each condition's own number, but for a principal code that of the code in any position."""
    return np.concatenate([conditions.plain, np.arange(conditions.n_items, len(conditions))])


def _topics(conditions: Conditions, rules: np.ndarray) -> np.ndarray:
    """The same for a rule reversed, with a principal code, or with other ranges or absences."""
    narrows = conditions.is_number[rules] | (rules >= conditions.absences.start) | (rules == ALWAYS)
    narrows[:, 0] = False
    parts = np.where(narrows, ALWAYS, _plain(conditions)[rules])
    bare = narrows[:, 1:].all(axis=1)  # such a rule is about the fields that it narrows
    parts[bare, 1:] = -2 - conditions.lineage[rules[bare, 1:], 0]
    return np.sort(parts, axis=1)


def _by_cases(pool: _Pool, n: int) -> Job[list[int]]:
    """For one consequent: cover its cases, with few other records.

    A rule raises the list's F1 score if the risk in the records that it adds is above half that
    score. The bar is a little under that, and never under twice the usual odds. Each rule in turn
    gives way if another would add more to the rest.
    """
    bare = add_bases(pool.rules)[0][-1:]
    everyone, hits = pool.count(pool.everyone, bare)[:, 0]
    base = hits / max(everyone, 1)
    floor = 2 * base / (1 + base)
    # Starting strict keeps one broad rule from crowding out several sharp ones.
    bar = max((2 * pool.hits / np.maximum(pool.covered + hits, 1)).max(), floor)
    chosen: list[int] = []
    for _ in range(_REVISIONS + 1):
        for old in list(chosen):
            yield _PROGRESS
            chosen.remove(old)
            chosen += pool.best_beside(chosen, bar)
        while len(chosen) < n and (new := pool.best_beside(chosen, bar)):
            chosen += new
        covered, found = pool.count(~pool.uncovered(chosen), bare)[:, 0]
        bar = max(_LENIENCY * found / max(covered + hits, 1), floor)

    listed: list[int] = []  # the same rules, those that add most first
    while new := pool.best_beside(listed, bar, among=chosen):
        listed += new
    # If there is room, the bar comes down to the base rate.
    for lower in base + (bar - base) * np.array([1, 1 / 2, 1 / 4, 1 / 8, 0]):
        while len(listed) < n and (new := pool.best_beside(listed, lower)):
            listed = [old for old in listed if not pool.is_part_of(old, *new)] + new
    return listed


def _by_fitness(pool: _Pool, n: int) -> Job[list[int]]:
    """For several consequents: the fittest rules that repeat none above them."""
    chosen: list[int] = []
    is_new = pool.hits > 0
    while len(chosen) < n and is_new.any():
        yield _PROGRESS
        chosen.append(int(is_new.argmax()))
        is_new &= pool.nearness(chosen[-1]) < _SAME
    return chosen


def _added(census: Census) -> Job[np.ndarray]:
    """[rules, 2]: the records and cases that each rule adds to earlier ones with its consequent."""
    added = np.zeros((len(census.rules), 2), np.int64)
    for index, progress in census.blocks(_PROGRESS.stage):
        left = {part: index.bits[index.about[part, KNOWN]].copy() for part in census.rules[:, 0]}
        for at, rule in enumerate(census.rules):
            new = bits_of(index, rule[1:]) & left[rule[0]]
            left[rule[0]] &= ~new
            added[at] += [
                int(np.bitwise_count(bits).sum()) for bits in (new, new & bits_of(index, rule[:1]))
            ]
        yield progress
    return added
