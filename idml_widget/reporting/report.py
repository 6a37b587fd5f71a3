"""One self-contained page for a study."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import pandas as pd

from idml_widget.disclosure import Disclosure
from idml_widget.reporting.page import Html, document, tag
from idml_widget.storage import FilePath, replacing

if TYPE_CHECKING:
    from idml_widget.cohorts.model import CohortModel
    from idml_widget.rules.miner import CuckooRuleMiner

_OUTCOME_OPTIONS = {"outcome", "time", "until", "against", "title"}


def write_report(
    path: FilePath,
    *results: "CohortModel | CuckooRuleMiner",
    title: str = "Study report",
    table_one: Any = None,
    also: Any = (),
    outcomes: Any = (),
    courses: str | Iterable[str] = (),
    stability: bool = True,
    truth: Any = None,
    min_count: int = 11,
    patient_ids: bool = False,
) -> None:
    """Write an HTML report of cohorts and rules and how they were made. It needs no network.

    Parameters
    ----------
    results
        Fitted `CohortModel`s and `CuckooRuleMiner`s, a chapter each.
    table_one, also
        The rows of Table 1, and more after those, as for `CohortModel.table_one`.
    outcomes
        A list. Each is an outcome, or a dict of the arguments of `CohortModel.outcomes`, such as
        `{"outcome": "died", "time": "days"}`. A dict may also give a "title".
    courses
        Measurements or codes, as for `CohortModel.course_of`.
    stability
        Check stability, unless that has been done for these cohorts. It takes about ten fits.
    truth
        Reference labels to score the rounds against, as for `CohortModel.evaluate`.
    min_count
        Smaller counts other than 0 are masked, the others are rounded, and the figures are
        computed from what is left. With 1, all counts are exact.
    patient_ids
        List each cohort's most typical patients by id.
    """
    with replacing(path) as file:
        page = report(
            *results, title=title, table_one=table_one, also=also, outcomes=outcomes,
            courses=courses, stability=stability, truth=truth, min_count=min_count,
            patient_ids=patient_ids,
        )  # fmt: skip
        file.write(page.encode())


def report(
    *results: Any,
    title: str = "Study report",
    table_one: Any = None,
    also: Any = (),
    outcomes: Any = (),
    courses: str | Iterable[str] = (),
    stability: bool = True,
    truth: Any = None,
    min_count: int = 11,
    patient_ids: bool = False,
) -> str:
    """The page that `write_report` writes."""
    if not results:
        raise ValueError("Give a fitted CohortModel or CuckooRuleMiner to report on.")
    for result in results:
        if not (hasattr(result, "labels_") or hasattr(result, "rules_")):
            raise ValueError(
                f"Expected a fitted CohortModel or CuckooRuleMiner; this {type(result).__name__} "
                "is not one. For a widget, pass widget.model or widget.miner."
            )
    disclosure = Disclosure(min_count)
    asked = table_one, also, _outcomes(outcomes), _listed(courses), stability, truth, patient_ids
    made = f"Made with idml-widget {version('idml-widget')}. {disclosure.statement()}"
    parts: list[Html] = [tag("aside", made)]
    # Each chapter is imported when it is needed: one on rules must not wait for torch.
    for result in results:
        if hasattr(result, "rules_"):
            from idml_widget.reporting import rules

            parts += rules.chapter(result, disclosure)
        else:
            from idml_widget.reporting import cohorts

            parts += cohorts.chapter(result.snapshot(), cohorts.Contents(*asked), min_count)
    return document(title, parts)


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Mapping | pd.Series) else list(given or ())


def _outcomes(given: Any) -> list[Mapping[str, Any]]:
    outcomes = [one if isinstance(one, Mapping) else {"outcome": one} for one in _listed(given)]
    if not all({"outcome"} <= one.keys() <= _OUTCOME_OPTIONS for one in outcomes):
        raise ValueError(
            "An outcome's dict has 'outcome', and may have 'time', 'until', 'against' and 'title'."
        )
    return outcomes
