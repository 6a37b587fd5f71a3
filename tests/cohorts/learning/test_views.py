"""The sparse, batched code against slow and obvious versions."""

import numpy as np
import pytest
import torch
from scipy import sparse

from idml_widget.cohorts.learning.arrays import principal_axes
from idml_widget.cohorts.learning.basis import largest
from idml_widget.cohorts.learning.codebook import Codebook
from idml_widget.cohorts.learning.encoder import WIDTH
from idml_widget.cohorts.learning.regression import _kernel
from idml_widget.cohorts.learning.views import describe
from idml_widget.progress import finish
from tests.cohorts.learning.studies import events, journeys_of


def test_counts_and_timing_match_pandas(six_diseases):
    rows = np.arange(40, 90)
    codebook = Codebook.of(six_diseases, rows)
    counts, _, timing, *_ = describe(codebook.read(six_diseases, rows), codebook, None)
    table = events()[events()["patient"].isin(rows)].drop_duplicates()
    length = table.groupby("patient")["time"].transform("nunique")
    table = table.assign(place=(2 * table["time"] + 1) / length - 1)
    for view, how in ((counts, "count"), (timing, "mean")):
        slow = table.pivot_table("place", "patient", "code", how, fill_value=0)[codebook.names]
        np.testing.assert_allclose(view.table.toarray(), slow, atol=1e-6)


@pytest.mark.parametrize(
    ("codes", "families_per_level"),
    [
        ([f"{letter}{ten}0.{i}" for letter in "EI" for ten in "15" for i in range(3)], [2, 4, 4]),
        ([f"{organ}|{p}|{i}" for organ in ("heart", "lung") for p in "abc" for i in "12"], [2, 6]),
        ([str(number) for number in range(1000, 3000, 100)], []),
        ([f"{kind}=x{i}" for kind in ("drug", "test") for i in range(10)], [10, 10]),
    ],
)
def test_codes_roll_up_only_where_their_spelling_shows_a_hierarchy(codes, families_per_level):
    codebook = Codebook.of(journeys_of([(0, 0, code) for code in codes]), np.array([0]))
    assert np.bincount(codebook.family_level).tolist() == families_per_level


def test_padded_batches_match_torchs_lstm_on_one_patient_at_a_time(metric):
    encoder, steps = metric.encoder, metric.patients.steps
    with torch.random.fork_rng():
        lstm = torch.nn.LSTM(WIDTH, encoder.hidden)
    size = sum(parameter.numel() for parameter in lstm.parameters())
    torch.nn.utils.vector_to_parameters(torch.tensor(encoder.weights[:size]), lstm.parameters())
    memory = finish(encoder.remember(steps, "cpu"))
    for row in range(0, 900, 97):
        inputs = steps.inputs[steps.starts[row] : steps.starts[row + 1]]
        visits = torch.tensor(inputs @ encoder.weights[size:].reshape(-1, WIDTH))
        states = lstm(visits)[0].detach().numpy()
        np.testing.assert_allclose(memory[row], np.r_[states.mean(axis=0), states[-1]], atol=1e-5)


def test_sparse_algebra_matches_dense():
    rng = np.random.default_rng(0)
    dense = (rng.random((120, 30)) < np.geomspace(0.01, 0.6, 30)).astype(np.float32)
    centred = dense - dense.mean(axis=0)
    np.testing.assert_allclose(_kernel(sparse.csr_array(dense)), centred @ centred.T, atol=1e-4)
    axes, spread = principal_axes(sparse.csr_array(dense), 40, rng)
    np.testing.assert_allclose(spread[:20], np.linalg.svd(centred)[1][:20] / 120**0.5, rtol=1e-3)
    np.testing.assert_allclose((centred @ axes).std(axis=0), spread, atol=1e-4)


@pytest.mark.parametrize("width", [13, 207, 208, 215, 4_000])
def test_the_largest_cells_are_those_of_topk(width):
    table = torch.tensor(np.random.default_rng(width).normal(size=(50, width)))
    for quick, plain in zip(largest(table, 13), table.topk(13), strict=True):
        assert torch.equal(quick, plain)
