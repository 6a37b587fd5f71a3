"""Every Python block of the README and the manual, run in order on synthetic data.

The blocks of one page share their variables. What a page takes as given, such as `journeys` or
"events.csv", is made here. docs/recipes.md has its own test, with a table for each recipe.
"""

import re
from pathlib import Path

import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.widgets.bridge.widget import BridgeWidget
from tests.cohorts.studies import fitted, journeys

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8"))


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [page for page in PAGES if blocks(page) and page.name != "recipes.md"]


def patients():
    data = iw.datasets.make_journeys(600, random_state=0)
    data.patients["organ_system"] = data.patients["disease"]
    return data


def discharges():
    return iw.datasets.make_discharges(5_000, random_state=0)


def given_for_cohorts():
    disease = journeys().attributes["disease"]
    return {
        "journeys": patients().to_journeys(),
        "new_journeys": journeys(50),
        "other_journeys": journeys(50),
        "fitted_model": fitted(),
        "ids": disease.index[disease == "heart failure"][:20],
        "other_ids": disease.index[disease == "COPD"][:20],
    }


def given_for_data():
    events = {"patient_id": ["P17", "P18"], "date": "2024-01-31", "icd_code": ["I509", "I110 E119"]}
    pd.DataFrame(events).to_csv("events.csv", index=False)
    Path("patients.csv").write_text("patient_id,age\nP17,70\nP18,55\n")
    Path("nis").mkdir()
    for path in ("stays.parquet", "nis/2008.parquet"):
        discharges().assign(RACE=1, PAY1=2).to_parquet(path)
    Path("NIS_2008_Core.ASC").write_text(" 71 025000\n 64 14280 \n")
    Path("StataLoad_NIS_2008_Core.Do").write_text(
        'infix int AGE 1-3 ///\n byte DIED 4-5 ///\n str DX1 6-10 ///\n using "NIS_2008_Core.ASC"\n'
    )
    return {"some_ids": ["P17"]}


def given_for_definitions():
    model, disease = fitted(), journeys().attributes["disease"]
    given = {"model": model, "widget": iw.CohortWidget(model), "other_journeys": journeys(50)}
    return given | {"members": disease == "COPD"}


GIVEN = {"cohorts.md": given_for_cohorts, "data.md": given_for_data}
GIVEN["saving.md"] = lambda: {"journeys": journeys(50)}
GIVEN["definitions.md"] = given_for_definitions


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Synthetic data in place of each download. Widgets are closed at the end."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(iw.datasets, "fetch_physionet2012", patients)
    monkeypatch.setattr(iw.datasets, "fetch_eicu_demo", patients)
    monkeypatch.setattr(iw.datasets, "fetch_nhds2010", discharges)
    widgets, build = [], BridgeWidget.__init__
    monkeypatch.setattr(BridgeWidget, "__init__", lambda self: widgets.append(self) or build(self))
    yield
    for widget in widgets:
        widget.close()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.filterwarnings("error::UserWarning")
def test_the_code_of_a_page_runs(page, offline):
    shown = []
    names = {"iw": iw, "display": lambda *results: shown.extend(map(repr, results))}
    names |= GIVEN.get(page.name, dict)()
    for number, block in enumerate(blocks(page), 1):
        exec(compile(block, f"{page.name}, block {number}", "exec"), names)
    assert all(shown)
