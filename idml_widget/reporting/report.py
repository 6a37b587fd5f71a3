"""One self-contained page for a study."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from idml_widget.reporting import cohorts, rules
from idml_widget.reporting.masking import Masking
from idml_widget.reporting.page import Html, document, tag
from idml_widget.storage import FilePath, replacing

if TYPE_CHECKING:
    from idml_widget.cohorts.model import CohortModel
    from idml_widget.rules.miner import CuckooRuleMiner


def write_report(
    path: FilePath,
    *results: "CohortModel | CuckooRuleMiner",
    title: str = "Study report",
    truth: Any = None,
    min_count: int = 11,
    patient_ids: bool = False,
) -> None:
    """Write an HTML report of method, settings, cohorts and rules, which opens with no network.

    Parameters
    ----------
    results
        Fitted `CohortModel`s and `CuckooRuleMiner`s, a chapter each.
    truth
        Reference labels to score the rounds against, as for `CohortModel.evaluate`.
    min_count
        Smaller counts other than 0 are masked, and so are figures that would give them away.
    patient_ids
        List each cohort's most typical patients by id.
    """
    if not results:
        raise ValueError("Give a fitted CohortModel or CuckooRuleMiner to report on.")
    masking = Masking(min_count)
    parts: list[Html] = []
    result: Any
    for result in results:
        if hasattr(result, "labels_"):
            parts += cohorts.chapter(result.snapshot(), truth, masking, patient_ids)
        elif hasattr(result, "rules_"):
            parts += rules.chapter(result, masking)
        else:
            raise ValueError(
                f"Expected a fitted CohortModel or CuckooRuleMiner; this {type(result).__name__} "
                "is not one. For a widget, pass widget.model or widget.miner."
            )
    masked = f" Counts from 1 to {min_count - 1} are masked." * (min_count > 1)
    parts.append(tag("aside", f"Made with idml-widget {version('idml-widget')}.{masked}"))
    with replacing(path) as file:
        file.write(document(title, parts).encode())
