"""The package as someone gets it who has no checkout and no Node."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
USE = """
import sys, idml_widget as iw
assert iw.__file__.startswith(sys.argv[1]), iw.__file__
cohorts = iw.CohortWidget(iw.datasets.make_journeys(50).to_journeys())
rules = iw.RuleWidget(iw.read_nis(iw.datasets.make_discharges(500)))
for widget in (cohorts, rules):
    assert "export" in widget._esm and ".idml" in widget._css
print(len(cohorts.model.labels_))
"""


def python(*arguments, cwd=None):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(source, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)  # by way of the sdist
        (requirement,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", site]
    python("-m", "pip", "install", *options, requirement)
    assert python("-c", USE, site, cwd=site).strip() == "50"


def test_the_import_loads_nothing_heavy():
    loaded = python("-c", "import sys, idml_widget; print(*sys.modules)").split()
    assert not {"numpy", "pandas", "torch", "numba"} & set(loaded)


def test_the_widgets_share_no_style_but_the_base():
    """Both style sheets apply to the whole page."""

    def classes(folder):
        text = "".join(path.read_text() for path in (ROOT / "js" / folder).rglob("*.css"))
        return set(re.findall(r"\.(idml-[\w-]+)", text))

    assert classes("cohort") & classes("rules") <= classes("ui")
