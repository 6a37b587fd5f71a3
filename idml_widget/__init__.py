"""Jupyter widgets for cohort discovery and rule mining in health data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from idml_widget import datasets, plots
    from idml_widget.cohorts.model import CohortModel
    from idml_widget.cohorts.study.conflicts import LinkConflict
    from idml_widget.data.journeys import Journeys
    from idml_widget.data.records import Records
    from idml_widget.data.records.nis import read_nis
    from idml_widget.reporting.report import write_report
    from idml_widget.rules.miner import CuckooRuleMiner
    from idml_widget.widgets.cohort.widget import CohortWidget
    from idml_widget.widgets.rules.widget import RuleWidget

__all__ = [
    "CohortModel",
    "CohortWidget",
    "CuckooRuleMiner",
    "Journeys",
    "LinkConflict",
    "Records",
    "RuleWidget",
    "datasets",
    "plots",
    "read_nis",
    "write_report",
]

# Each name loads on first use, so the import is instant and mining rules never loads torch.
_MODULES = {
    "CohortModel": "cohorts.model",
    "CohortWidget": "widgets.cohort.widget",
    "CuckooRuleMiner": "rules.miner",
    "Journeys": "data.journeys",
    "LinkConflict": "cohorts.study.conflicts",
    "Records": "data.records",
    "RuleWidget": "widgets.rules.widget",
    "read_nis": "data.records.nis",
    "write_report": "reporting.report",
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "plots"):
        return import_module(f"{__name__}.{name}")
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
