"""Every chart, once, as a plotly figure."""

from idml_widget.plots.cohorts import cohort_map, course, effects, loss, scores
from idml_widget.plots.rules import fitness_curves, flights, forest, support_confidence

__all__ = [
    "cohort_map",
    "course",
    "effects",
    "fitness_curves",
    "flights",
    "forest",
    "loss",
    "scores",
    "support_confidence",
]
