"""Which records the search sees, and which are kept for testing what it finds."""

import numpy as np

from idml_widget.data.records import Records
from idml_widget.progress import Job, Progress

SEARCHED, TESTED, SPARE = 0, 1, 2
BLOCK = 2**19  # records handled at a time, so that memory does not grow with their number


def split(records: Records, share: float, rng: np.random.Generator) -> Job[np.ndarray]:
    """Each record's side, with about `share` of them SEARCHED.

    A patient's records stay on one side. Only one record of each held-out patient is TESTED and
    the others are SPARE, because Fisher's test needs independent records.
    """
    if records.patients is None:
        return (yield from _deal(len(records), share, rng))
    shuffled = rng.permutation(len(records))
    _, first, patient = np.unique(
        records.patients[shuffled], return_index=True, return_inverse=True
    )
    side_of_patient = yield from _deal(len(first), share, rng)
    sides = np.empty(len(records), np.int8)
    sides[shuffled] = np.where(side_of_patient[patient] == SEARCHED, SEARCHED, SPARE)
    sides[shuffled[first[side_of_patient == TESTED]]] = TESTED
    return sides


def _deal(n: int, share: float, rng: np.random.Generator) -> Job[np.ndarray]:
    sides = np.full(n, TESTED, np.int8)
    for start in range(0, n, BLOCK):
        block = sides[start : start + BLOCK]
        block[rng.choice(len(block), round(share * len(block)), replace=False)] = SEARCHED
        yield Progress("Holding out records", start + len(block), n)
    return sides
