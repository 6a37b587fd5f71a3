"""The cell that installs the package on Colab, with a stand-in for Colab's upload dialog."""

import zipfile

import nbformat
from nbconvert.preprocessors import ExecutePreprocessor

from tests.docs.test_notebooks import NOTEBOOKS

COLAB = """
import os, pathlib, sys, types
os.environ |= {"PIP_TARGET": os.path.abspath("site"), "PIP_NO_INDEX": "1"}
sys.path.append(os.path.abspath("site"))
second = {"sample-1.0-py3-none-any (1).whl": pathlib.Path("sample.zip").read_bytes()}
uploads = [{}, {"visits.csv": b"id"}, second]
files = types.SimpleNamespace(upload=lambda: uploads.pop(0))
sys.modules["google.colab"] = types.SimpleNamespace(files=files)
"""
WHEEL = {
    "sample.py": "",
    "sample-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n",
    "sample-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    "sample-1.0.dist-info/RECORD": "",
}


def test_cancel_says_what_to_do_and_a_second_upload_installs(tmp_path):
    (first,) = {
        next(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
        for path in NOTEBOOKS
    }
    with zipfile.ZipFile(tmp_path / "sample.zip", "w") as wheel:
        for name, text in WHEEL.items():
            wheel.writestr(name, text)
    cells = [COLAB, *[first.replace("idml_widget", "sample")] * 4, "import sample"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    ExecutePreprocessor(allow_errors=True).preprocess(notebook, {"metadata": {"path": tmp_path}})
    errors = [[out.evalue for out in cell.outputs if "evalue" in out] for cell in notebook.cells]
    advice = ["Not installed yet. Run this cell again and choose the .whl file."]
    assert errors == [[], advice, advice, [], [], []]
