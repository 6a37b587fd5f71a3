"""The sparse, batched code against slow and obvious versions."""

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import Ridge

from idml_widget.cohorts.learning import regression
from idml_widget.cohorts.learning.arrays import principal_axes
from idml_widget.cohorts.learning.aspects import weigh_aspects
from idml_widget.cohorts.learning.codebook import Codebook
from idml_widget.cohorts.learning.views import describe
from tests.cohorts.learning.studies import events, journeys_of, six_diseases


def codebook_of(journeys, rows):
    return Codebook.of(journeys, rows, weigh_aspects(journeys, None))


def test_counts_and_timing_match_pandas():
    journeys, rows = six_diseases().journeys_, np.arange(40, 90)
    codebook = codebook_of(journeys, rows)
    counts, _, timing, *_ = describe(codebook.read(journeys, rows), codebook, {"timing": 1})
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
        *(
            ([f"{kind}{mark}x{i}" for kind in ("drug", "test") for i in range(10)], [10, 10])
            for mark in ("=", ":", "//")
        ),
    ],
)
def test_codes_roll_up_only_where_their_spelling_shows_a_hierarchy(codes, families_per_level):
    codebook = codebook_of(journeys_of([(0, 0, code) for code in codes]), np.array([0]))
    assert [level.shape[1] for level, _ in codebook.levels] == families_per_level


def test_padded_batches_match_the_lstm_on_one_patient_at_a_time():
    now = six_diseases().snapshot()
    describer = now.study.round.learner.basis.describer
    sequences = describer.reader.read(describer.codebook.read(now.journeys, np.arange(40)))
    alone = np.split(sequences.inputs, np.cumsum(sequences.lengths)[:-1])
    for memory, steps in zip(describer.encoder.remember(sequences), alone, strict=True):
        states = describer.encoder.lstm(torch.tensor(steps))[0].detach().numpy()
        np.testing.assert_allclose(memory, np.r_[states.mean(axis=0), states[-1]], atol=1e-5)


def test_principal_axes_match_a_dense_svd():
    dense = (np.random.default_rng(0).random((120, 30)) < np.geomspace(0.01, 0.6, 30)) * 1.0
    centred = dense - dense.mean(axis=0)
    axes, variances = principal_axes(sparse.csr_array(dense), 40)
    np.testing.assert_allclose(variances[:20], np.linalg.svd(centred)[1][:20] ** 2 / 120, rtol=1e-3)
    np.testing.assert_allclose((centred @ axes).var(axis=0), variances, atol=1e-4)


def test_kernel_ridge_and_its_held_out_fits_match_ridge_on_damped_dense_features():
    learner = six_diseases().snapshot().study.round.learner
    space, examples = learner.basis.space, learner.own.patients[np.arange(5)]
    centred, targets = examples.features.toarray() - space.mean, np.ones((5, 1))
    folds, kernels = regression.ridge(space, examples, targets, np.ones(5), False)
    assert folds.tolist() == [1, 2, 3, 4, 5] and kernels.shape[:2] == (2, 6)

    damped = space.variances / (space.variances + regression.DAMPING * space.total_variance)
    for fits, damping in zip(kernels, (0 * damped, damped), strict=True):
        root = np.eye(len(space.mean)) - (space.axes * (1 - np.sqrt(1 - damping))) @ space.axes.T
        root /= np.sqrt(space.total_variance - space.variances @ damping)
        for fold, weights in enumerate(fits):
            kept, plain = folds != fold, Ridge(regression.NOISE, fit_intercept=False)
            plain.fit(centred[kept] @ root, targets[kept])
            np.testing.assert_allclose(weights[:, 0], root @ plain.coef_.ravel(), atol=1e-4)
