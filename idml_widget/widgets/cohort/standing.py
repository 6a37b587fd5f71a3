"""What is known of how good the cohorts are, and the next useful step, in words."""

from idml_widget.cohorts.analysis import stability
from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.study.state import FEWEST_CHECKS, Study
from idml_widget.data.summary import counted

_ANSWERS_BEFORE_AUDIT = 40


def known(now: Snapshot) -> str:
    resampled = stability.measured(now.study)
    said = [_accuracy(now), resampled.verdict() if resampled else ""]
    return "; ".join(filter(None, said)) or "cohorts unchecked"


def _accuracy(now: Snapshot) -> str:
    study = now.study
    if _audited(study):
        assert study.audit
        table = study.audit.estimates()
        low = table.loc[table["precision"].fillna(0).idxmin()]
        share = f"{low.precision:.0%} ({low.precision_low:.0%}–{low.precision_high:.0%})"
        return f"audited: precision {share}" + f" in {low.name}, the lowest" * (len(table) > 1)
    if len(study.checks) >= FEWEST_CHECKS:
        return f"foresaw {sum(study.checks.values())} of {len(study.checks)} answers; no audit"
    if not study.taught and not now.has_structure_:
        return "the data shows no more structure than chance"
    return ""


def next_step(now: Snapshot) -> str:
    study = now.study
    if now.awaits_round:
        return "Press Retrain to apply your changes."
    if not study.feedback.groups and not study.audit:
        return "Lasso patients who belong together."
    if _audited(study):
        return ""
    if study.audit and study.audit.is_of(study.cohorts):
        return f"Answer for {counted(len(study.audit.open), 'more patient')} to finish the audit."
    if len(study.feedback.answered) < _ANSWERS_BEFORE_AUDIT:
        return "Answer for a few patients under Review."
    if study.feedback is not study.round.feedback:
        return "Press Retrain to redraw the map."
    return "Audit the cohorts under Review."


def _audited(study: Study) -> bool:
    """Whether most of an audit of the present cohorts is answered. Some patients get skipped."""
    audit = study.audit
    return bool(audit and audit.is_of(study.cohorts) and len(audit.open) <= len(audit.sample) / 10)
