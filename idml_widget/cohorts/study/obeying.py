"""Making the cohorts obey every group, answer and cannot-link."""

from collections import Counter, defaultdict, deque
from itertools import chain, count

import numpy as np

from idml_widget.cohorts.learning.arrays import Floats, Ints
from idml_widget.cohorts.learning.links import Links
from idml_widget.cohorts.study.cohorts import Cohorts

NONE_OF_THESE = "None of these"


def obeying(
    links: Links, names: list[str], chances: Floats, claims: Floats, aliases: dict[str, str]
) -> Cohorts:
    """Members stay with their group, and nobody joins a cohort that the analyst ruled out."""
    distinct = list(dict.fromkeys(names))
    cohort = np.array([distinct.index(name) for name in names])
    pooling = np.eye(len(distinct), dtype=np.float32)[cohort]
    chances = chances.astype(np.float32) @ pooling
    claims = np.column_stack([claims[:, cohort == c].max(axis=1) for c in range(len(distinct))])
    for index, rows in enumerate(links.outside):
        claims[rows, cohort[index]], chances[rows, cohort[index]] = -np.inf, 0
    labels = np.where(np.isinf(claims).all(axis=1), len(distinct), claims.argmax(axis=1))
    group = links.group_of(len(labels))
    labels[group >= 0] = cohort[group[group >= 0]]
    _part_lists(links, labels, claims, group >= 0)

    extra = int(labels.max()) + 1 - len(distinct)
    for index in range(extra):
        name = NONE_OF_THESE + f" {index + 1}" * (index > 0)
        distinct.append(aliases.get(name, name))
    chances = np.pad(chances, ((0, 0), (0, max(extra, 0))))
    certain = (group >= 0) | (labels >= claims.shape[1])
    certain[links.lassoed] = False
    chances[certain] = np.eye(len(distinct), dtype=np.float32)[labels[certain]]
    return Cohorts.of(labels, distinct, chances)


def _part_lists(links: Links, labels: Ints, claims: Floats, fixed: np.ndarray) -> None:
    """Move listed patients to their best cohort that holds nobody from an opposite list.

    This is greedy graph colouring, breadth first. Who fits nowhere goes to a cohort of their own.
    """
    opposite: dict[int, list[int]] = defaultdict(list)
    for a, b in links.apart:
        if min(a, b) >= links.n_groups:
            opposite[a].append(b)
            opposite[b].append(a)
    members = {side: links.sets[side].tolist() for side in opposite}
    sides_of: dict[int, list[int]] = defaultdict(list)
    for side, rows in members.items():
        for row in rows:
            sides_of[row].append(side)
    usual = {side: Counter(labels[rows].tolist()) for side, rows in members.items()}
    taken = {side: {int(labels[r]) for r in rows if fixed[r]} for side, rows in members.items()}

    def place(row: int) -> None:
        rivals = [(side, rival) for side in sides_of[row] for rival in opposite[side]]
        barred = set().union(*(taken[rival] for _, rival in rivals))
        # Where there is a choice, a cohort is left to the side that has more of its patients there.
        theirs = {
            c
            for side, rival in rivals
            for c, n in usual[rival].items()
            if n / len(members[rival]) > usual[side][c] / len(members[side])
        }
        allowed = [c for c in np.argsort(-claims[row]).tolist() if claims[row, c] > -np.inf]
        choices = chain(sorted(allowed, key=lambda c: c in theirs), count(claims.shape[1]))
        labels[row] = next(c for c in choices if c not in barred)
        for side in sides_of[row]:
            taken[side].add(int(labels[row]))

    seen: set[int] = set()
    for start in sorted(opposite, key=lambda side: not taken[side]):
        queue = deque([start])
        while queue:
            if (side := queue.popleft()) not in seen:
                seen.add(side)
                for row in members[side]:
                    if not fixed[row]:
                        place(row)
                        fixed[row] = True
                queue.extend(opposite[side])
