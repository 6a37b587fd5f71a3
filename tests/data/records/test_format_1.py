"""A rule run opens on records that are now read more fully than when it was saved."""

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.cohorts.criteria.as_records import as_records
from idml_widget.cohorts.explain.features import Features


def reopened(then, now, path, consequent):
    miner = iw.CuckooRuleMiner(consequent, generations=3, random_state=0, verbose=False).fit(then)
    miner.save(path / "run.idml")
    loaded = iw.CuckooRuleMiner.load(path / "run.idml", now)
    assert loaded.rules_["description"].tolist() == miner.rules_["description"].tolist() != []


def test_nis_files_with_external_causes_and_early_names(tmp_path):
    table = iw.datasets.make_discharges(2_000, random_state=0)
    table = table.rename(columns={"FEMALE": "SEX", "DISCWT": "DISCWT_U"}).eval("SEX = SEX + 1")
    table = table.assign(
        **{c: table[c].mask(table[c].str[0] == "E") for c in table.filter(like="DX")}
    )
    then = iw.read_nis(table.drop(columns=["SEX", "DISCWT_U"]), roll_up="ccs")
    now = iw.read_nis(table.assign(ECODE1="E8788"), roll_up="ccs")
    reopened(then.where("AGE>=40"), now.where("AGE>=40"), tmp_path, "DIED=1")
    with pytest.raises(ValueError, match="other records"):
        wider = iw.read_nis(table.assign(RACE=1), roll_up="ccs", categories="RACE")
        iw.CuckooRuleMiner.load(tmp_path / "run.idml", wider.where("AGE>=40"))


def test_patients_whose_measurements_were_banded_by_visit_means(tmp_path):
    rng = np.random.default_rng(0)
    events = pd.DataFrame({"patient": rng.integers(300, size=2_000), "code": "HR"})
    events = events.assign(time=rng.integers(9, size=2_000), value=rng.normal(80, 9, 2_000).round())
    journeys = iw.Journeys(events, codes="code", value="value", window=4)
    means = journeys.to_frame().groupby("patient")["value"].mean().astype("float64")
    cohorts = (means > 80).map({True: "fast", False: "slow"})
    then = iw.Records(pd.DataFrame({"cohort": cohorts, "HR": means}), None, "cohort", "HR")
    reopened(then, as_records(Features(journeys), cohorts), tmp_path, "cohort=fast")
