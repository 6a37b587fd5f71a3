"""Slow, obvious versions of the miner's arithmetic, on a table of booleans."""

import re
from itertools import combinations, product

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


def with_people(table, seed=0):
    """Adds a sex, and an age with gaps. Code D comes with age, and so does death."""
    rng, n = np.random.default_rng(seed), len(table)
    age = rng.integers(0, 100, n)
    table = table.assign(
        AGE=np.where(rng.random(n) < 0.05, np.nan, age), FEMALE=rng.integers(2, size=n)
    )
    table.loc[rng.random(n) < (age / 120) ** 2, "DX3"] = "D"
    table.loc[(age >= 60) & (rng.random(n) < 0.3) & table["DIED"].notna(), "DIED"] = "1"
    return table


def as_records(table, **options):
    people = {"categories": ["WARD", "DIED", "FEMALE"], "numbers": {"AGE": [20, 40, 60, 80]}}
    fields = people if "AGE" in table else {"categories": ["WARD", "DIED"]}
    return iw.Records(table, sets={"DX": r"DX\d"}, **fields, **options)


def subject(name):
    """The code that a condition is about, or else its field."""
    return f"DX={name[-1]}" if name.startswith("DX") else re.split("[<>=]", name)[0]


class Naive:
    """Built from the raw table, never from `Records`."""

    def __init__(self, table, principal=False, adjust=(), lower=False):
        self.table, self.sign = table, -1 if lower else 1
        codes = table.filter(like="DX")
        columns = {f"DX={code}": (codes == code).any(axis=1) for code in "ABCDEFG"}
        for field in table.columns.intersection(["WARD", "DIED", "FEMALE", *["DX1"] * principal]):
            columns |= {f"{field}={v}": table[field] == v for v in table[field].dropna().unique()}
        columns |= {name.replace("=", "!="): ~has for name, has in columns.items() if "DX" in name}
        if "AGE" in table:
            table = table.assign(BAND=(table["AGE"] // 20).fillna(-1))
            for low, end in combinations(range(0, 101, 20), 2):
                name = f"={low}-{end - 1}" if low or end == 20 else f"<={end - 1}"
                name = name if end < 100 else "=80+" if low == 80 else f">={low}"
                columns[f"AGE{name}"] = table["AGE"].between(low, end - 1)
            del columns["AGE>=0"]
            self.age_and_sex = table.groupby(["BAND", "FEMALE"]).ngroup().to_numpy()
        by = [field.replace("AGE", "BAND") for field in adjust]
        self.strata = (
            table.groupby(by, dropna=False).ngroup().to_numpy() if by else np.zeros(len(table), int)
        )
        self.has = pd.DataFrame(columns)
        self._arrays = {name: column.to_numpy(bool) for name, column in columns.items()}
        self._known = {
            f: table[f].notna().to_numpy() for f in ("WARD", "DIED", "AGE") if f in table
        }

    def masks(self, conditions, consequent):
        """Where the outcome is known, where the conditions hold too, and where the outcome does."""
        known = self._known.get(subject(consequent), np.ones(len(self.table), bool))
        covered = np.all([known, *(self._arrays[item] for item in conditions)], axis=0)
        return known, covered, self._arrays[consequent]

    def confidence(self, conditions, consequent):
        _, covered, outcome = self.masks(conditions, consequent)
        return (covered & outcome).sum() / covered.sum()

    def best_simpler(self, conditions, consequent):
        """The confidence of the best form, had its records the rule's mix of strata."""
        _, covered, outcome = self.masks(conditions, consequent)
        found = []
        for form in self.simpler_forms(conditions, consequent):
            theirs = self.masks(form, consequent)[1]
            risks = np.bincount(self.strata, theirs & outcome) / np.bincount(
                self.strata, theirs
            ).clip(1)
            found.append(risks[self.strata[covered]].mean())
        return max(found, key=lambda risk: self.sign * risk)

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
        simpler = self.best_simpler(conditions, consequent)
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
            "fitness": abs(confidence - simpler) * z**2 / (z**2 + 100),
        }

    def all_rules(self, consequents, max_conditions, min_count, absent=False):
        """Every rule that is frequent enough and beats its simpler forms."""
        rules, names = set(), [name for name in self.has if absent or "!" not in name]
        for consequent, size in product(consequents, range(1, max_conditions + 1)):
            for conditions in combinations(names, size):
                _, covered, outcome = self.masks(conditions, consequent)
                hits = (covered & (outcome == (self.sign > 0))).sum()
                if len({*map(subject, (*conditions, consequent))}) <= size or hits < min_count:
                    continue
                gain = self.confidence(conditions, consequent) - self.best_simpler(
                    conditions, consequent
                )
                if self.sign * gain > 1e-12:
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
