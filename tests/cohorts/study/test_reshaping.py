import pytest

from tests.cohorts.learning.studies import DISEASE, sample, six_diseases
from tests.cohorts.studies import fitted, teach

STUDIES = {
    "clusters": lambda: (fitted(None), "Cohort 1", "Cohort 2"),
    "so many clusters": lambda: (fitted(4), "Cohort 1", "Cohort 2"),
    "groups that cover everyone": lambda: (teach(fitted(), "disease").refine(), "COPD", "diabetes"),
    "a group and a cluster": lambda: (
        six_diseases().answer(dict.fromkeys(sample(DISEASE == 0, 15), "d0")),
        "d0",
        six_diseases().labels_[1],
    ),
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_split_and_a_merge_move_only_their_own_patients_and_are_one_step(name):
    model, first, second = STUDIES[name]()
    before, count, asked = model.labels_.astype(str), model.n_cohorts_, model.n_cohorts

    split = model.split(first).labels_.astype(str)
    assert split[before != first].equals(before[before != first])
    assert split[before == first].value_counts().min() > 10
    assert model.refine().labels_.astype(str).equals(split)
    assert model.n_cohorts_ == count + 1
    assert model.answer({before.index[-1]: None}).n_cohorts_ >= count + 1  # learning keeps it
    assert model.undo().undo().undo().labels_.astype(str).equals(before)

    merged = before.replace(second, first)
    assert model.merge(first, second).labels_.astype(str).equals(merged)
    assert model.refine().labels_.astype(str).equals(merged)
    relearned = model.answer({before.index[before == first][-1]: first}).labels_.astype(str)
    assert (relearned == merged).mean() > 0.9
    assert model.n_cohorts == asked


def test_a_merge_takes_along_a_group_of_another_name():
    model = six_diseases()
    big = model.similar([0], 40)
    small = model.similar([6], 30, among=model.labels_.index.difference(big))
    model.must_link(big, "big").must_link(small, "small").refine()
    before, other = model.labels_.astype(str), model.labels_[1]
    model.merge(other, "big").refine()
    assert model.labels_.astype(str).equals(before.replace("big", other))
    assert list(model.groups_) == [other]


def test_a_name_for_those_in_none_of_the_groups_lasts():
    model = six_diseases(2).answer({0: "a", 1: "b", 2: None}).rename("None of these", "odd")
    assert model.answer({3: None}).labels_[[2, 3]].tolist() == ["odd", "odd"]


def test_renaming_cohorts_during_a_round_keeps_the_round():
    model = teach(fitted(), "disease")
    job = model.refine_steps()
    next(job)
    model.rename("Cohort 1", "taken by a group").rename("COPD", "lungs")
    list(job)
    assert len(model.history_) == 2
    assert set(model.labels_) == set(model.groups_) >= {"lungs"}
