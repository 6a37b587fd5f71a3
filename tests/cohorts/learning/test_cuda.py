"""A GPU learns what the CPU does, and its studies open without one."""

import numpy as np
import pytest
import torch

import idml_widget as iw
from tests.cohorts.studies import journeys, teach

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def taught_on_gpu():
    return teach(iw.CohortModel(4, device="cuda").fit(journeys()), "disease").refine()


def test_the_cohorts_are_those_of_the_cpu():
    on_cpu = teach(iw.CohortModel(4, device="cpu").fit(journeys()), "disease").refine()
    assert (taught_on_gpu().labels_ == on_cpu.labels_).mean() > 0.97


def test_the_same_seed_gives_the_same_result():
    np.testing.assert_array_equal(taught_on_gpu().embedding_, taught_on_gpu().embedding_)


def test_a_study_goes_on_without_the_gpu(tmp_path):
    model = taught_on_gpu()
    model.save(tmp_path / "study.idml")
    loaded = iw.CohortModel.load(tmp_path / "study.idml", journeys(), device="cpu")
    assert loaded.labels_.equals(model.labels_)
    assert (loaded.refine().labels_ == model.refine().labels_).mean() > 0.97
