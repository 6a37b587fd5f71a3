from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import idml_widget as iw
from idml_widget.cohorts.learning.links import links_held
from idml_widget.cohorts.study.conflicts import WAYS_OUT
from idml_widget.cohorts.study.feedback import Feedback
from tests.cohorts.studies import fitted, journeys

A, B, C, D, E = journeys().ids[:5]


def groups(model):
    return {name: ids.tolist() for name, ids in model.groups_.items()}


def test_must_link_adds_to_a_named_group_or_starts_one():
    model = fitted().must_link([A], "x").must_link([B, B], " x ").must_link([C, D])
    assert groups(model) == {"x": [A, B], "Group 1": [C, D]}


def test_repeating_a_call_changes_nothing():
    model = fitted()
    for _ in range(2):
        model.must_link([A, B]).must_link([C], "y").cannot_link("y", "Group 1")
        model.cannot_link("Group 1", "y").cannot_link([D], [E])
    assert groups(model) == {"Group 1": [A, B], "y": [C]}
    assert model.cannot_links_ == [("y", "Group 1"), ([D], [E])]
    assert groups(model.undo().undo().undo().undo()) == {}


def test_a_boolean_series_selects_patients():
    women = journeys().attributes["sex"] == "female"
    assert fitted().must_link(women, "x").groups_["x"].equals(women.index[women])


def test_a_cannot_link_against_a_chain_of_must_links_is_named_and_has_a_way_out():
    model = fitted().must_link([A, B]).must_link([B, C])
    with pytest.raises(iw.LinkConflict, match="must-link group 'Group 1'") as conflict:
        model.cannot_link([A], [C])
    assert groups(model) == {"Group 1": [A, B, C]}
    assert model.cannot_links_ == []

    model.cannot_link([A], [C], on_conflict=list(conflict.value.ways_out))
    assert groups(model) == {"Group 1": [A, B]}
    assert model.cannot_links_ == [([A], [C])]


def test_a_must_link_against_a_cannot_link_is_named_too():
    model = fitted().cannot_link([A], [C]).must_link([A, B])
    with pytest.raises(iw.LinkConflict, match="on_conflict='unlink'"):
        model.must_link([B, C])
    assert model.must_link([B, C], on_conflict="unlink").cannot_links_ == []


@pytest.mark.parametrize(
    ("way", "expected", "link"),
    [
        ("move", {"x": [A], "z": [E], "y": [B, C]}, ("x", "z")),
        ("skip", {"x": [A, B], "z": [E], "y": [C]}, ("x", "z")),
        ("merge", {"y": [A, B, C], "z": [E]}, ("y", "z")),
    ],
)
def test_a_patient_put_in_a_second_group(way, expected, link):
    model = fitted().must_link([A, B], "x").must_link([E], "z").cannot_link("x", "z")
    with pytest.raises(iw.LinkConflict, match="1 patient in 'x'"):
        model.must_link([B, C], "y")
    assert groups(model) == {"x": [A, B], "z": [E]}
    assert groups(model.must_link([B, C], "y", on_conflict=way)) == expected
    assert model.cannot_links_ == [link]


def test_groups_can_be_renamed_edited_and_removed():
    model = fitted().must_link([A, B], "x").must_link([C], "y").must_link([D], "z")
    model.cannot_link("x", "y", "z").rename("x", "w").ungroup([B, C]).remove_link("z", "w")
    assert (groups(model), model.cannot_links_) == ({"w": [A], "z": [D]}, [])
    assert groups(model.remove_group("w")) == {"z": [D]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.cannot_link("hart failure", "COPD"), "Did you mean 'heart failure'"),
        (lambda m: m.remove_group("copd"), "Did you mean 'COPD'"),
        (lambda m: m.must_link([f"{A}x"], "new"), f"No patient '{A}x'"),
        (lambda m: m.must_link([], "new"), "No patients"),
        (lambda m: m.must_link([D], " "), "A name needs"),
        (lambda m: m.must_link([A], "COPD", on_conflict="mov"), "on_conflict takes"),
        (lambda m: m.cannot_link("COPD", "COPD"), "apart from themselves"),
        (lambda m: m.cannot_link([C, D], [D, E]), "same 1 patient"),
        (lambda m: m.cannot_link("COPD", [B, C]), "all of 'COPD'"),
        (lambda m: m.cannot_link("COPD", "heart failure", "nobody"), "No group 'nobody'"),
        (lambda m: m.rename("COPD", "heart failure"), "already a group"),
        (lambda m: m.remove_link("COPD", "heart failure"), "no cannot-link between"),
        (lambda m: m.redo(), "nothing to redo"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(call, message):
    model = fitted().must_link([A], "heart failure").must_link([B], "COPD")
    with pytest.raises(ValueError, match=message):
        call(model)
    assert (groups(model), model.cannot_links_) == ({"heart failure": [A], "COPD": [B]}, [])


rows = st.sets(st.integers(0, 9), min_size=1, max_size=4).map(lambda s: np.array(sorted(s)))
names = st.sampled_from("xyz")
ways = st.sets(st.sampled_from(WAYS_OUT))
edits = st.one_of(
    st.tuples(st.just("must_link"), rows, names, ways),
    st.tuples(st.just("cannot_link"), st.lists(rows | names, min_size=2, max_size=3), ways),
    st.tuples(
        st.just("answer"),
        st.dictionaries(st.none() | names, rows, min_size=1, max_size=1),
        st.just(np.arange(3)),
        ways,
    ),
    st.tuples(st.just("without_patients"), rows),
)


@given(st.lists(edits, max_size=12), st.lists(st.integers(0, 2), min_size=10, max_size=10))
def test_any_edits_leave_links_that_agree_and_score_as_their_pairs_do(steps, labels):
    feedback = Feedback()
    for name, *arguments in steps:
        try:
            feedback = getattr(feedback, name)(*arguments)
        except ValueError:
            continue
    links = feedback.links
    together = [pair for group in links.groups for pair in combinations(group, 2)]
    apart = [(i, j) for a, b in links.apart for i in links.sets[a] for j in links.sets[b]]
    members = [row for group in links.groups for row in group]
    assert len(members) == len(set(members))
    assert not any(np.isin(*pair).any() for pair in zip(links.groups, links.outside, strict=True))
    assert not any(i == j or (min(i, j), max(i, j)) in together for i, j in apart)

    held = [labels[i] == labels[j] for i, j in together]
    held += [labels[i] != labels[j] for i, j in apart]
    expected = np.mean(held) if held else np.nan
    assert links_held(links, np.array(labels)) == pytest.approx(expected, nan_ok=True)
