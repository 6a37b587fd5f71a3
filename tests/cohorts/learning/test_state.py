"""A saved round reopens as it was, and goes on as it would have."""

import json

import numpy as np
import pytest

from idml_widget.cohorts import learning
from idml_widget.cohorts.learning.links import Links
from tests.cohorts.learning.studies import (
    DISEASE,
    ORDER,
    all_apart,
    by_label,
    pretrained,
    run_round,
    sample,
)


def through_json(state):
    def encode(array):
        assert array.dtype.kind in "biuf"
        return {"values": array.ravel().tolist(), "dtype": array.dtype.str, "shape": array.shape}

    def decode(node):
        is_array = "dtype" in node
        return np.array(node["values"], node["dtype"]).reshape(node["shape"]) if is_array else node

    return json.loads(json.dumps(state, default=encode), object_hook=decode)


@pytest.mark.parametrize("use_lstm", [True, False])
def test_a_round_survives_saving(six_diseases, use_lstm):
    start = pretrained(six_diseases, use_lstm=use_lstm)
    split = all_apart(*(sample((DISEASE == 0) & (order == ORDER), 20) for order in (0, 1)))
    for metric, cohorts in (run_round(start, Links()), run_round(start, split)):
        state = through_json(learning.to_state(metric, cohorts))
        reopened, same = learning.from_state(state, six_diseases, "cpu")
        assert (same.labels == cohorts.labels).all()
        assert (reopened.transform(six_diseases) == metric.embedding).all()
        links = by_label(ORDER, 20)
        assert (
            run_round(reopened, links)[0].embedding == run_round(metric, links)[0].embedding
        ).all()
