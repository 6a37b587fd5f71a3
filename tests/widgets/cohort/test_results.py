import pytest

import idml_widget as iw
from tests.cohorts.analysis.shock import fitted
from tests.widgets.view import Refused, View


@pytest.fixture
def view():
    widget = iw.CohortWidget(fitted())
    yield View(widget.wait())
    widget.close()


def test_the_tab_shows_what_the_model_gives(view):
    model, choices = view.widget.model, view.call("result_choices")
    assert choices["outcome"] == "outcome=died" and "follow_up_days" in choices["times"]
    lines = view.call("table_one", also=["max(Lactate)"])["lines"]
    expected = model.table_one(also="max(Lactate)").to_frame()
    assert [[*cells, smd] for _, _, cells, smd, _ in lines] == expected.to_numpy().tolist()
    risks = view.call("outcome", outcome=choices["outcome"], time=None)
    drawn = [trace["x"][1] for trace in risks["chart"]["data"][:3]]
    assert drawn == model.outcomes("died")["risk"].round(4).tolist()
    assert "is missing for" in risks["note"] and not risks["caution"]
    assert "among the inputs" in view.call("outcome", outcome="MAP<65", time=None)["caution"]
    assert view.call("course_of", what=choices["course"])["chart"]["data"]
    with pytest.raises(Refused, match="such as 'sex=female'"):
        view.call("outcome", outcome="sex", time=None)


def test_stability_is_of_the_present_cohorts_only(view):
    model = view.widget.model.merge("Cohort 2", "Cohort 3")
    view.sync()
    assert view.state["stability"] is None
    model.stability(2)
    view.sync()
    assert view.state["standing"]["known"] == "2 of 2 cohorts stable"
    assert view.state["stability"]["best"] == 3
    model.split("Cohort 2")
    view.sync()
    assert view.state["stability"] is None
