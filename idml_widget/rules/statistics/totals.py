"""Passes over all the records for a fixed list of rules, a block at a time."""

from collections.abc import Iterator

import numpy as np

from idml_widget.data.records import Records
from idml_widget.progress import Job, Progress, finish
from idml_widget.rules.counting.counter import Counter, covered_rows, outcomes
from idml_widget.rules.counting.index import Index, build_index, field_lines
from idml_widget.rules.counting.measures import Counts
from idml_widget.rules.statistics.holdout import TESTED, blocks

_RULES_PER_STEP = 200


class Census:
    """Indexes blocks of records for just the items that some rules use."""

    def __init__(self, records: Records, rules: np.ndarray, stage: str) -> None:
        self._records, self._stage = records, stage
        self._known = field_lines(records)
        self._wanted = np.zeros(len(records.items), bool)
        self._wanted[rules[rules >= 0]] = True

    def __iter__(self) -> Iterator[tuple[np.ndarray, Progress]]:
        done = 0
        for rows in blocks(self._records):
            yield rows, Progress(self._stage, done, len(self._records))
            done += len(rows)

    def index(self, rows: np.ndarray) -> Index:
        return finish(build_index(self._records, rows, self._wanted, self._known))


def tally(
    records: Records, rules: np.ndarray, sides: np.ndarray, counter: Counter
) -> Job[tuple[np.ndarray, np.ndarray]]:
    """The rules' counts, as Counter.count gives them: on all records, and on the TESTED ones."""
    census = Census(records, rules, "Confirming rules")
    tested, others = np.zeros((2, len(rules), 2), np.int64)
    for rows, progress in census:
        is_tested = sides[rows] == TESTED
        for part, counts in ((rows[is_tested], tested), (rows[~is_tested], others)):
            yield progress
            counts += yield from counter.count(census.index(part), rules, progress)
    return tested + others, tested


def weigh(records: Records, rules: np.ndarray, weights: np.ndarray) -> Job[np.ndarray]:
    """The same two counts for each rule, with each record counted by its weight."""
    census = Census(records, rules, "Weighting counts")
    sums = np.zeros((len(rules), 2))
    for rows, progress in census:
        index, of_block = census.index(rows), np.nan_to_num(weights[rows].astype(float))
        for at, rule in enumerate(rules):
            if at % _RULES_PER_STEP == 0:
                yield progress
            covered = covered_rows(index, rule[1:])
            found = outcomes(index, covered, rule[0])
            _, without, with_it = np.bincount(found + 1, of_block[covered], minlength=3)
            sums[at] += without + with_it, with_it
    return sums


def patient_variance(
    records: Records, rules: np.ndarray, counts: Counts, patients: np.ndarray
) -> Job[np.ndarray]:
    """How much the variance of each log risk ratio grows because records share patients.

    This is the cluster-robust (sandwich) estimate less Katz's, which it equals where each
    patient has one record. It is never negative.
    """
    a, b, c, d = counts.cells
    c = np.maximum(c, 0.5)
    inside, outside = a / (a + b), c / (c + d)
    census = Census(records, rules, "Allowing for repeat patients")
    variance = np.zeros(len(rules))
    for rows, progress in census:
        index = census.index(rows)
        patient = np.unique(patients[rows], return_inverse=True)[1]
        for consequent in np.unique(rules[:, 0]):
            found = outcomes(index, np.arange(len(rows), dtype=np.int32), consequent)
            cases, known = np.bincount(patient, found == 1), np.bincount(patient, found >= 0)
            squares = np.array([cases @ cases, -2 * cases @ known, known @ known])
            for at in np.flatnonzero(rules[:, 0] == consequent):
                yield progress
                # Sum each patient's squared influence as if no record were covered, then mend
                # the patients who have one that is.
                variance[at] += squares @ outside[at] ** np.arange(3) / c[at] ** 2
                covered = covered_rows(index, rules[at, 1:])
                covered = covered[found[covered] >= 0]
                shift = (found[covered] - inside[at]) / a[at]
                shift += (found[covered] - outside[at]) / c[at]
                touched, which = np.unique(patient[covered], return_inverse=True)
                before = (outside[at] * known[touched] - cases[touched]) / c[at]
                variance[at] += ((before + np.bincount(which, shift)) ** 2 - before**2).sum()
    return np.maximum(variance - (1 - inside) / a - (1 - outside) / c, 0.0)
