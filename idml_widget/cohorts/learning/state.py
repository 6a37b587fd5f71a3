"""A round as nested JSON values and numeric arrays, to be saved without pickle.

The keys are the field names of the learned dataclasses, so renaming a field changes the format.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import sparse

from idml_widget.cohorts.learning.basis import Basis
from idml_widget.cohorts.learning.clustering import Cohorts
from idml_widget.cohorts.learning.codebook import Codebook
from idml_widget.cohorts.learning.encoder import Encoder
from idml_widget.cohorts.learning.heads import Head, Heads
from idml_widget.cohorts.learning.metric import Metric
from idml_widget.cohorts.learning.sequences import Reader
from idml_widget.cohorts.learning.threads import one_thread
from idml_widget.cohorts.learning.views import Scaling
from idml_widget.data.journeys import Journeys
from idml_widget.progress import finish


def to_state(metric: Metric, cohorts: Cohorts) -> dict[str, Any]:
    """All that was learned, and no patient's events."""
    basis = asdict(metric.basis)
    codebook = basis["codebook"]
    codebook["names"] = codebook["names"].tolist()
    codebook["families"] = np.array(codebook["families"].nonzero())
    heads = None
    if metric.heads is not None:
        heads = asdict(metric.heads)
        heads["within"] = list(heads["within"])
    return {
        "basis": basis,
        "natural": metric.natural,
        "encoder": asdict(metric.encoder) if metric.encoder else None,
        "embedding": metric.embedding,
        "heads": heads,
        "chances": metric.chances,
        "cohorts": asdict(cohorts),
    }


@one_thread()
def from_state(state: dict[str, Any], journeys: Journeys, device: str) -> tuple[Metric, Cohorts]:
    """The round that `to_state` saved, given the journeys that it was trained on."""
    saved = state["basis"]
    parts = {
        "codebook": _codebook(**saved["codebook"]),
        "reader": Reader(**saved["reader"]),
        "encoder": saved["encoder"] and Encoder(**saved["encoder"]),
        "scaling": Scaling(**saved["scaling"]),
    }
    basis = Basis(**saved | parts)
    metric = Metric(
        basis,
        finish(basis.read(journeys, device)),
        state["natural"],
        device,
        state["encoder"] and Encoder(**state["encoder"]),
        state["embedding"],
        state["heads"] and _heads(**state["heads"]),
        state["chances"],
    )
    return metric, Cohorts(**state["cohorts"])


def _codebook(names: list[str], families: Any, **arrays: Any) -> Codebook:
    shape = (len(names), len(arrays["family_level"]))
    table = sparse.csr_array((np.ones(families.shape[1], np.float32), tuple(families)), shape=shape)
    return Codebook(names=np.array(names, dtype=str), families=table, **arrays)


def _heads(
    branch: Any, top: dict[str, Any], within: list[dict[str, Any]], sharpness: float
) -> Heads:
    return Heads(branch, Head(**top), tuple(Head(**head) for head in within), sharpness)
