"""Slow, obvious versions of the miner's arithmetic, on a table of booleans."""

from itertools import combinations

import numpy as np
import pandas as pd

import idml_widget as iw


def random_table(seed, n=400):
    """Two code columns, a category, and an outcome with gaps that depends on them."""
    rng = np.random.default_rng(seed)
    codes = np.array([*"ABCDEFG", None], object)
    shares = rng.dirichlet(np.full(len(codes), 2.0))
    table = pd.DataFrame({f"DX{i}": rng.choice(codes, n, p=shares) for i in (1, 2, 3)})
    table["WARD"] = rng.choice(np.array(["east", "west", None], object), n, p=[0.5, 0.4, 0.1])
    has = {code: (table.filter(like="DX") == code).any(axis=1) for code in "ABC"}
    died = rng.random(n) < 0.1 + 0.3 * has["A"] + 0.5 * (has["B"] & has["C"])
    table["DIED"] = np.where(rng.random(n) < 0.1, None, died.astype(int).astype(str))
    table["WEIGHT"] = rng.uniform(1, 9, n)
    table["ID"] = rng.integers(n // 3 + 1, size=n)
    return table


def as_records(table, **options):
    return iw.Records(table, sets={"DX": r"DX\d"}, categories=["WARD", "DIED"], **options)


class Naive:
    """Built from the raw table, never from `Records`."""

    def __init__(self, table, principal=False):
        self.table = table
        codes = table.filter(like="DX")
        columns = {f"DX={code}": (codes == code).any(axis=1) for code in "ABCDEFG"}
        for field in ["WARD", "DIED", *["DX1"] * principal]:
            columns |= {f"{field}={v}": table[field] == v for v in table[field].dropna().unique()}
        self.has = pd.DataFrame(columns)
        self._arrays = {name: column.to_numpy(bool) for name, column in columns.items()}
        self._known = {field: table[field].notna().to_numpy() for field in ("WARD", "DIED")}

    def masks(self, conditions, consequent):
        """Where the outcome is known, where the conditions hold too, and where the outcome does."""
        known = self._known.get(consequent.split("=")[0], np.ones(len(self.table), bool))
        covered = np.all([known, *(self._arrays[item] for item in conditions)], axis=0)
        return known, covered, self._arrays[consequent]

    def confidence(self, conditions, consequent):
        _, covered, outcome = self.masks(conditions, consequent)
        return (covered & outcome).sum() / covered.sum()

    def simpler_forms(self, conditions, consequent):
        """Every way to drop conditions, or to widen a principal code to any position."""
        forms = set()
        for item in conditions:
            rest = frozenset(conditions) - {item}
            wider = item.replace("DX1=", "DX=")
            form = rest | {wider} if wider != item else rest
            forms |= {form, *self.simpler_forms(form, consequent)}
        return forms

    def measures(self, conditions, consequent):
        known, covered, outcome = self.masks(conditions, consequent)
        n, both = known.sum(), (covered & outcome).sum()
        confidence, base = both / covered.sum(), outcome.sum() / n
        simpler = max(
            self.confidence(form, consequent) for form in self.simpler_forms(conditions, consequent)
        )
        others = outcome[known & ~covered].mean()
        z = 2 * np.sqrt(covered.sum()) * (np.arcsin(confidence**0.5) - np.arcsin(simpler**0.5))
        return {
            "count": both,
            "antecedent_count": covered.sum(),
            "consequent_count": outcome.sum(),
            "n_records": n,
            "support": both / n,
            "confidence": confidence,
            "lift": confidence / base,
            "leverage": both / n - base * covered.sum() / n,
            "improvement": confidence - simpler,
            "risk_ratio": confidence / others if others else np.inf,
            "fitness": (confidence - simpler) * z**2 / (z**2 + 100),
        }

    def all_rules(self, consequents, max_conditions, min_count):
        """Every rule that is frequent enough and beats its simpler forms."""
        rules = set()
        for consequent in consequents:
            for size in range(1, max_conditions + 1):
                for conditions in combinations(self.has.columns.drop(consequent), size):
                    items = [item.replace("DX1=", "DX=") for item in (*conditions, consequent)]
                    _, covered, outcome = self.masks(conditions, consequent)
                    if len(set(items)) < len(items) or (covered & outcome).sum() < min_count:
                        continue
                    confidence = self.confidence(conditions, consequent)
                    forms = self.simpler_forms(conditions, consequent)
                    if all(confidence > self.confidence(form, consequent) for form in forms):
                        rules.add((frozenset(conditions), consequent))
        return rules


def mine(records, consequent="DIED=1", **settings):
    """A search that is quick on small tables."""
    quick = {"population": 100, "generations": 30, "min_count": 5, "random_state": 0}
    return iw.CuckooRuleMiner(consequent, **(quick | settings)).fit(records)


def listed(miner):
    """The miner's rules as (conditions, consequent)."""
    rules = miner.rules_
    return [(a, c) for a, (c,) in zip(rules["antecedents"], rules["consequents"], strict=True)]
