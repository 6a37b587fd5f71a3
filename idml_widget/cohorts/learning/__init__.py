"""Metric learning from must-link and cannot-link feedback, as pure functions over arrays.

docs/cohort-method.md describes the method and what it measures.
"""

from idml_widget.cohorts.learning.clustering import Cohorts, cluster
from idml_widget.cohorts.learning.guidance import suggest
from idml_widget.cohorts.learning.judging import Judgement, judge
from idml_widget.cohorts.learning.metric import Metric, pretrain, retrain
from idml_widget.cohorts.learning.state import from_state, to_state

__all__ = [
    "Cohorts",
    "Judgement",
    "Metric",
    "cluster",
    "from_state",
    "judge",
    "pretrain",
    "retrain",
    "suggest",
    "to_state",
]
