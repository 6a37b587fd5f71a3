import numpy as np
import pytest

import idml_widget as iw
from tests.cohorts import studies


def test_it_tells_the_synthetic_diseases_from_noise():
    real = iw.CohortModel(4, use_lstm=False).fit(studies.journeys()).stability(3)
    assert (real.by_cohort["verdict"] == "stable").all()
    assert real.agreement > 0.8 and real.best_count == 4
    assert real.summary().startswith("4 of 4 cohorts stable")

    events = iw.datasets.make_journeys(600, random_state=0).events
    events["code"] = np.random.default_rng(0).permutation(events["code"])
    with pytest.warns(UserWarning, match="arbitrary"):
        model = iw.CohortModel(4, use_lstm=False).fit(iw.Journeys(events, codes="code"))
    noise = model.stability(3)
    assert (noise.by_cohort["verdict"] == "arbitrary").all()
    assert noise.agreement < 0.5 and noise.best_count is None
    assert model.stability(3) is noise
    for chart in (iw.plots.stability, iw.plots.cohort_count):
        assert chart(noise).data


def test_a_group_of_like_patients_is_stable_and_an_arbitrary_one_is_not():
    journeys = studies.journeys()
    disease, site = (journeys.attributes[name] for name in ("disease", "site"))
    model = iw.CohortModel(use_lstm=False).fit(journeys)
    model.answer(dict.fromkeys(disease.index[disease == "COPD"][:30], "COPD"))
    model.answer(dict.fromkeys(site.index[site == "North"][-15:], "North"))
    verdict = model.stability(2).by_cohort["verdict"]
    assert (verdict["COPD"], verdict["North"]) == ("stable", "unstable")


def test_merged_cohorts_are_merged_in_the_repeats():
    model = iw.CohortModel(4, use_lstm=False).fit(studies.journeys())
    result = model.merge("Cohort 2", "Cohort 4").stability(2)
    assert result.repeats["cohorts"].tolist() == [3, 3]
    assert result.by_cohort["stability"].min() > 0.8


def test_too_few_patients_or_repeats():
    with pytest.raises(ValueError, match="20 patients or more"):
        iw.CohortModel(2, use_lstm=False).fit(studies.journeys(10)).stability()
    with pytest.raises(ValueError, match="from 2"):
        studies.fitted().stability(1)
