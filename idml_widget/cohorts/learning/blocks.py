"""Links as blocks of patients that move together, and the search for cohorts they may take."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import optimize, sparse

from idml_widget.cohorts.learning.arrays import Floats, Ints
from idml_widget.cohorts.learning.links import Links


@dataclass(frozen=True, eq=False)
class Blocks:
    """The groups, then the other linked patients, gathered by their links and by likeness."""

    rows: list[Ints]
    apart: Ints  # [pairs, 2] blocks that cannot share a cohort

    @classmethod
    def of(cls, links: Links, likeness: Ints) -> "Blocks":
        """A listed set is not a group, so it is split wherever `likeness` [patients] differs."""
        block = links.group_of(len(likeness))
        loose = np.flatnonzero(links.linked(len(likeness)) & (block < 0))
        if len(loose):
            key = likeness[loose]
            for rows in links.sets[links.n_groups :]:
                key = np.unique(2 * key + np.isin(loose, rows), return_inverse=True)[1]
            block[loose] = links.n_groups + key
        inside = [np.unique(block[rows]) for rows in links.sets]
        pairs = {
            (min(a, b), max(a, b))
            for left, right in links.apart
            for a, b in product(inside[left], inside[right])
            if a != b
        }
        return cls(
            [np.flatnonzero(block == index) for index in range(block.max() + 1)],
            np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2),
        )

    def place(self, costs: Floats) -> Ints | None:
        """The cheapest cohort for each block that keeps every cannot-link, or None if none does.

        `costs` is [blocks, cohorts].
        """
        n_blocks, n_cohorts = costs.shape
        cheapest = costs.argmin(axis=1)
        if (cheapest[self.apart[:, 0]] != cheapest[self.apart[:, 1]]).all():
            return cheapest
        if len(self.apart) == n_blocks * (n_blocks - 1) // 2:
            return optimize.linear_sum_assignment(costs)[1] if n_blocks <= n_cohorts else None
        # Graph colouring with costs, as an integer program over [blocks, cohorts] choices.
        ends = (np.repeat(np.arange(len(self.apart)), 2), self.apart.ravel())
        pairs = sparse.coo_array((np.ones(self.apart.size), ends), (len(self.apart), n_blocks))
        one_each = sparse.kron(sparse.eye(n_blocks), np.ones((1, n_cohorts)), format="csr")
        not_both = sparse.kron(pairs, sparse.eye(n_cohorts), format="csr")
        choice = optimize.milp(
            (costs - costs.min(axis=1, keepdims=True)).ravel(),
            integrality=1,
            bounds=optimize.Bounds(0, 1),
            constraints=[
                optimize.LinearConstraint(one_each.astype(float), 1, 1),
                optimize.LinearConstraint(not_both.astype(float), 0, 1),
            ],
            options={"mip_rel_gap": 0.05, "node_limit": 1_000},
        ).x
        return None if choice is None else choice.reshape(costs.shape).argmax(axis=1)

    def place_or_refuse(self, costs: Floats) -> Ints:
        cohorts = self.place(costs)
        if cohorts is None:
            raise ValueError(
                f"The cannot-links need more cohorts than n_cohorts={costs.shape[1]}. "
                "Raise n_cohorts, set it to None, or remove a cannot-link."
            )
        return cohorts
