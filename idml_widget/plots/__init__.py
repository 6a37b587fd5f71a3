"""Every chart, once, as a plotly figure."""

from idml_widget.plots.analyses import cohort_count, course_of, outcomes, stability
from idml_widget.plots.cohorts import cohort_map, course, effects, loss, scores
from idml_widget.plots.rules import fitness_curves, flights, forest, support_confidence

__all__ = [
    "cohort_count",
    "cohort_map",
    "course",
    "course_of",
    "effects",
    "fitness_curves",
    "flights",
    "forest",
    "loss",
    "outcomes",
    "scores",
    "stability",
    "support_confidence",
]
