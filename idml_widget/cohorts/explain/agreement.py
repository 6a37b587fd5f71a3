"""How well cohorts agree with reference labels."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from idml_widget.data.journeys import Journeys
from idml_widget.spelling import did_you_mean


def reference_labels(truth: Any, journeys: Journeys) -> NDArray[np.int64]:
    """Each patient's reference label as a number, or -1 where there is none."""
    if isinstance(truth, str):
        if truth not in journeys.attributes:
            raise ValueError(f"No attribute {truth!r}.{did_you_mean(truth, journeys.attributes)}")
        truth = journeys.attributes[truth]
    if not isinstance(truth, pd.Series | dict):
        raise ValueError("Give reference labels as an attribute's name or a Series indexed by id.")
    truth = pd.Series(truth).dropna()
    if truth.index.has_duplicates:
        raise ValueError("The reference labels list a patient twice. Give one label a patient.")
    labels: NDArray[np.int64] = pd.factorize(truth.reindex(journeys.ids))[0]
    if labels.max() < 0:
        raise ValueError(
            "No patient has a reference label. Index the labels by patient id, of the same type "
            f"as the journeys' ids ({journeys.ids.dtype})."
        )
    return labels


def agreement(truth: NDArray[np.int64], cohorts: NDArray[Any]) -> dict[str, float]:
    """NMI (2I / (H1 + H2)), adjusted Rand index and purity, over the patients with a label."""
    truth, cohorts = truth[truth >= 0], cohorts[truth >= 0]
    if not len(truth):
        return {"nmi": np.nan, "ari": np.nan, "purity": np.nan, "patients": 0}
    table = contingency_matrix(truth, cohorts, sparse=True)  # labels x cohorts
    return {
        "nmi": normalized_mutual_info_score(truth, cohorts),
        "ari": adjusted_rand_score(truth, cohorts),
        "purity": table.max(axis=0).sum() / len(truth),
        "patients": len(truth),
    }
