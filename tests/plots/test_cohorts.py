import numpy as np
import pandas as pd

import idml_widget as iw
from idml_widget.plots.style import shortened
from tests.cohorts.analysis.shock import with_cohorts
from tests.cohorts.studies import fitted, journeys


def test_the_exported_map_holds_every_patient_and_no_ids():
    figure, sizes = iw.plots.cohort_map(fitted()), dict(fitted().labels_.value_counts())
    assert {trace.name: len(trace.x) for trace in figure.data} == sizes
    assert not any(patient in figure.to_json() for patient in journeys().ids[:50])
    for trace in iw.plots.cohort_map(fitted(), min_count=11).data:
        assert 11 <= sizes[trace.name] / len(trace.x) < 13


def test_a_legend_says_how_many_entries_it_lacks():
    figure = iw.plots.cohort_map(with_cohorts(fitted(), (np.arange(600) % 30).astype(str)))
    shown = [trace.name for trace in figure.data if trace.showlegend is not False]
    assert len(shown) == 20 and shown[-1] == "and 11 more"


def test_shares_say_their_denominator_and_like_titles_are_told_apart():
    paths = ["dx=lung|failure|acute", "dx=kidney|failure|acute", "drug=1", "drug=2"]
    rows = [(n, 0, code) for n in range(200) for code in (paths if n < 100 else ["other"])]
    smokes = pd.Series(["yes"] * 60 + [None] * 20 + ["no"] * 120, name="smokes")
    journeys = iw.Journeys(
        pd.DataFrame(rows, columns=["patient", "time", "code"]),
        codes="code",
        titles=dict.fromkeys(paths[2:], "Heparin"),
        attributes=smokes,
    )
    model = iw.CohortModel(2, use_lstm=False).fit(journeys)
    figure = iw.plots.effects(model.explain(range(100)))
    labels = [note.text for note in figure.layout.annotations]
    assert len(set(labels)) == len(labels) >= 5
    at = labels.index("smokes=yes")
    assert figure.data[0].text[at] == "75% of 80 vs 0%"
    assert "75% (60 of 80)<br>against 0% (0 of 100)" in figure.data[0].hovertext[at]
    assert len(model.table_one(paths).smd) == 4


def test_long_labels_are_cut_where_they_are_alike():
    start = "Hypertensive heart and chronic kidney disease, with heart failure and "
    cut = shortened([f"{start}stage 4", f"{start}stage 5", "short"], 40)
    assert [text[-1] for text in cut] == ["4", "5", "t"] and max(map(len, cut)) <= 40
