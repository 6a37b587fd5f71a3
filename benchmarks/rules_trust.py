"""Whether the miner's figures are right, its confirmations sound, and its short list useful."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import f1_score

import idml_widget as iw
from benchmarks.rules_peers import Peers
from benchmarks.rules_search import SEEDS, SETS, as_records, fit


def has(table: pd.DataFrame, item: str) -> pd.Series:
    field, code = item.replace(".", "").split("=")
    return table.filter(regex=SETS[field]).eq(code).fillna(False).any(axis=1)


def values(table: pd.DataFrame, _: Peers) -> Iterator[str]:
    """Published counts, and a whole table of rules against pandas."""
    records = as_records(table)
    yield f"{len(records):,} records, {len(records.items):,} items"
    known = table[table["DIED"].notna()]
    died = (known["DIED"] == 1).to_numpy(bool)
    counts = ["count", "antecedent_count", "consequent_count", "n_records"]
    for conditions, right in (
        ({"DX=518.81"}, [1_134, 4_585, 2_784, 147_645]),
        ({"DX=518.81", "PR=96.04"}, [582, 1_681, 2_784, 147_645]),
    ):
        rules = fit(records, "DIED=1", 0, require=sorted(conditions), holdout=0).rules_
        found = rules.loc[rules["antecedents"] == frozenset(conditions), counts].iloc[0].tolist()
        assert found == right, (conditions, found)
        yield f"{' & '.join(sorted(conditions))}: {found}"

    rules = fit(records, "DIED=1", 0, exclude=["AGE", "LOS", "ATYPE", "FEMALE"]).rules_
    columns = {item: has(known, item).to_numpy(bool) for item in set().union(*rules["antecedents"])}
    for rule in rules.to_dict("records"):
        covered = np.all([columns[item] for item in rule["antecedents"]], axis=0)
        risk, support = died[covered].mean(), (died & covered).mean()
        naive = {
            "count": died[covered].sum(),
            "support": support,
            "confidence": risk,
            "lift": risk / died.mean(),
            "leverage": support - covered.mean() * died.mean(),
            "risk_ratio": risk / died[~covered].mean(),
        }
        np.testing.assert_allclose([rule[name] for name in naive], list(naive.values()))
    yield f"{len(rules):,} rules equal pandas"
    dementia = fit(records, "DIED=1", 0, require="DX=294.8", max_conditions=1).rules_.iloc[0]
    yield f"DX=294.8: {dementia['risk_ratio']:.2f}, adjusted {dementia['adjusted_risk_ratio']:.2f}"


def shuffled(table: pd.DataFrame, _: Peers) -> Iterator[str]:
    rng, false = np.random.default_rng(0), 0
    for seed in range(200):
        records = as_records(table.assign(DIED=table["DIED"].array[rng.permutation(len(table))]))
        false += fit(records, "DIED=1", seed).rules_["confirmed"].any()
    yield f"{false} of 200 runs confirm a rule"


def planted(table: pd.DataFrame, _: Peers) -> Iterator[str]:
    """Each seed draws three of the 30 commonest diagnoses that share 150 to 400 records."""
    columns = _commonest(table)
    for risk in (0.3, 0.2):
        met = confirmed = 0
        for seed in SEEDS:
            rng, covered = np.random.default_rng(seed), np.zeros(len(table), bool)
            while not 150 <= covered.sum() <= 400:
                triple = frozenset(rng.choice(list(columns), 3, replace=False).tolist())
                covered = np.all([columns[item] for item in triple], axis=0)
            rules = fit(_with_deaths(table, covered, risk, rng), "DIED=1", seed).rules_
            found = rules[rules["antecedents"] == triple]
            met, confirmed = met + len(found), confirmed + found["confirmed"].sum()
        yield f"{risk:.0%} of its records die: {met} listed, {confirmed} confirmed"


def only_age(table: pd.DataFrame, _: Peers) -> Iterator[str]:
    """The odds of death rise with each year of age, about as in the real data, and with no code."""
    risk = expit(-6.6 + 0.042 * table["AGE"].to_numpy(float))
    adjusted = crude = 0
    for seed in range(200):
        died = np.random.default_rng(seed).random(len(table)) < risk
        records = as_records(table.assign(DIED=died.astype(int)))
        adjusted += fit(records, "DIED=1", seed, adjust=["AGE", "FEMALE"]).rules_["confirmed"].any()
        if seed < 10:
            crude += fit(records, "DIED=1", seed, exclude="AGE").rules_["confirmed"].any()
    yield f"{adjusted} of 200 runs confirm a rule; without adjusting, {crude} of 10 confirm a code"


def planted_range(table: pd.DataFrame, _: Peers) -> Iterator[str]:
    """One of the 30 commonest diagnoses, in two or three decades of age, and without another.

    The range and the absence must each take away at least a quarter of the records.
    """
    columns, age = _commonest(table), table["AGE"].to_numpy(float)
    for risk, fewest, most in ((0.3, 1000, 4000), (0.3, 300, 1000), (0.2, 300, 1000)):
        confirmed = listed = 0
        for seed in SEEDS:
            rng = np.random.default_rng([seed, fewest])
            while True:
                present, absent = rng.choice(list(columns), 2, replace=False).tolist()
                low = rng.choice([30, 40, 50])
                high = low + rng.choice([19, 29])
                aged = columns[present] & (age >= low) & (age <= high)
                covered = aged & ~columns[absent]
                wider = min(aged.sum(), (columns[present] & ~columns[absent]).sum())
                if fewest <= covered.sum() <= min(most, 0.75 * wider):
                    break
            rule = frozenset({present, absent.replace("=", "!="), f"AGE={low}-{high}"})
            miner = fit(_with_deaths(table, covered, risk, rng), "DIED=1", seed, absent=True)
            confirmed += rule in set(miner.rules_.query("confirmed")["antecedents"])
            listed += rule in set(miner.shortlist()["antecedents"])
        yield f"{risk:.0%} of {fewest} to {most} die: {confirmed} confirmed, {listed} short-listed"


def short_list(table: pd.DataFrame, peers: Peers) -> Iterator[str]:
    """F1 for death on unseen records. The peers choose their thresholds on the mined ones."""
    records, scores = iw.read_nis(table, verbose=False).where("DIED=*"), []
    for seed in SEEDS:
        is_mined = np.random.default_rng(seed).permutation(len(records)) < 100_000
        miner, unseen = fit(records.take(is_mined), "DIED=1", seed), records.take(~is_mined)
        listed = miner.shortlist(10)
        ours = {
            name: f1_score(unseen.mask("DIED=1"), miner.transform(unseen, rules).any(axis=1))
            for name, rules in (("short list", listed.index), ("fittest ten", range(10)))
        }
        conditions = int(listed["antecedents"].map(len).sum())
        numbers = table.loc[records.index, ["AGE", "LOS"]].to_numpy(float)
        np.savez(out := peers.scratch / "split.npz", is_mined=is_mined, numbers=numbers)
        figs = seed < 3  # it takes a minute or two
        theirs = peers.run("classifiers", records, split=str(out), conditions=conditions, figs=figs)
        scores.append(ours | {"conditions": conditions} | theirs)
        yield ", ".join(f"{name} {value:.3g}" for name, value in scores[-1].items())
    yield str(pd.DataFrame(scores).drop(columns="memory").mean().round(3).to_dict())


def _commonest(table: pd.DataFrame) -> dict[str, np.ndarray]:
    common = as_records(table).items.query("field == 'DX'").nlargest(30, "count")["name"]
    return {item: has(table, item).to_numpy(bool) for item in common}


def _with_deaths(
    table: pd.DataFrame, covered: np.ndarray, risk: float, rng: np.random.Generator
) -> iw.Records:
    return as_records(
        table.assign(DIED=table["DIED"].mask(covered & (rng.random(len(table)) < risk), 1))
    )


PARTS = (values, shuffled, only_age, planted, planted_range, short_list)
