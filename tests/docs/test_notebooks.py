"""The hand-outs run from top to bottom, offline, and a saved notebook holds no patient data."""

import json
from pathlib import Path

import nbformat
import pytest
from nbconvert.preprocessors import ExecutePreprocessor

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
PLOTLY = "application/vnd.plotly.v1+json"
SECRET = """
import pandas as pd, idml_widget as iw
mark = "MARK" + "ER"
visits = [(f"{mark}-{n}", t, f"{mark}{(n + t) % 4}", n % 2) for n in range(12) for t in (1, 2)]
table = pd.DataFrame(visits, columns=["patient", "time", "code", "DIED"])
cohorts = iw.CohortWidget(iw.Journeys(table, codes="code")).wait()
cohorts.selection = table["patient"][:3]
cohorts.model.must_link(cohorts.selection, mark)
rules = iw.RuleWidget(iw.Records(table, sets=["code"], categories=["DIED"]), where=f"code={mark}1")
display(cohorts, rules)
"""


def run(notebook, folder):
    ExecutePreprocessor(timeout=240).preprocess(notebook, {"metadata": {"path": folder}})
    return notebook


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_run_all_is_clean(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit it without outputs"
    outputs = [out for cell in run(notebook, tmp_path).cells for out in cell.get("outputs", ())]
    assert outputs
    assert not [out["text"] for out in outputs if out.get("name") == "stderr"]  # a pink band
    charts = filter(None, (out.get("data", {}).get(PLOTLY) for out in outputs))
    assert all("sendChartToCloud" in chart["layout"]["modebar"]["remove"] for chart in charts)


def test_saved_widget_state_is_small_and_holds_no_id_or_code(tmp_path):
    notebook = run(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SECRET)]), tmp_path)
    (saved,) = notebook.metadata["widgets"].values()
    widgets = [model for model in saved["state"].values() if "_esm" in model["state"]]
    assert len(widgets) == 2
    assert all(len(json.dumps(model)) < 200_000 for model in widgets)
    assert "MARKER" not in nbformat.writes(notebook)


def test_a_progress_bar_shows_and_leaves_no_pink_band(tmp_path):
    cell = (
        "import time; from idml_widget.progress import Progress, finish\n"
        "finish((time.sleep(0.3) or Progress('Slow', n, 3) for n in range(3)), verbose=True)"
    )
    notebook = run(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)]), tmp_path)
    outputs = notebook.cells[0].outputs
    assert {out["name"] for out in outputs} == {"stdout"}
    assert "Slow" in "".join(out["text"] for out in outputs)
