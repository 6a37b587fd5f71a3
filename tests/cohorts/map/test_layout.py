import numpy as np
import pandas as pd
import pytest
from sklearn.manifold import trustworthiness

import idml_widget as iw
from idml_widget.cohorts.map import landmarks
from idml_widget.cohorts.map import layout as layout_module
from idml_widget.cohorts.map.layout import Layout, aligned
from idml_widget.progress import finish
from tests.cohorts.studies import journeys, teach


def blobs(seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(5, 16)) * 1.5
    return (centres[rng.integers(5, size=500)] + rng.normal(size=(500, 16))).astype(np.float32)


def test_alignment_undoes_a_turn_a_mirror_and_a_stretch():
    target = aligned(blobs()[:, :2], None)
    turned = target @ np.array([[0.6, 0.8], [0.8, -0.6]], np.float32) * 7 + 3
    np.testing.assert_allclose(aligned(turned, target), target, atol=1e-4)


def test_a_sketch_stands_in_until_umap_has_drawn_a_better_map():
    layout = Layout(blobs(), 0, None)
    sketch, by_umap = layout.stand_in()
    assert not by_umap
    points = finish(layout.draw())
    assert trustworthiness(blobs(), points) > trustworthiness(blobs(), sketch)
    assert Layout(blobs(1), 0, layout).stand_in() == (points, True)


def test_a_slight_change_moves_the_map_slightly():
    first = Layout(blobs(), 0, None)
    nudged = blobs() + np.random.default_rng(1).normal(0, 0.001, blobs().shape).astype(np.float32)
    moved = finish(Layout(nudged, 0, first).draw()) - first.points
    assert np.median(np.linalg.norm(moved, axis=1)) < 0.3  # the map is about 3 wide


@pytest.mark.parametrize("distinct", [1, 2, 3, 16, 100])
def test_identical_patients_share_a_point(distinct):
    points = finish(Layout(np.tile(blobs()[:distinct], (4, 1)), 0, None).draw())
    np.testing.assert_allclose(points, np.tile(points[:distinct], (4, 1)), atol=1e-5)
    assert len(np.unique(points.round(4), axis=0)) == distinct


def test_a_map_from_landmarks_is_nearly_as_good_and_keeps_twins_together(monkeypatch):
    embedding = np.vstack([blobs(), blobs()[:100]])
    full = finish(Layout(embedding, 0, None).draw())
    monkeypatch.setattr(layout_module, "_MOST_FOR_UMAP", 300)
    monkeypatch.setattr(layout_module, "_LANDMARKS", 200)
    points = finish(Layout(embedding, 0, None).draw())
    np.testing.assert_allclose(points[:100], points[500:], atol=1e-3)
    assert trustworthiness(blobs(), points[:500]) > trustworthiness(blobs(), full[:500]) - 0.04


def test_a_rare_kind_of_patient_is_placed_at_its_one_landmark(monkeypatch):
    monkeypatch.setattr(landmarks, "_DISTRICTS", 1)
    monkeypatch.setattr(landmarks, "_SEARCHED", 20)
    marks = np.vstack([blobs(), np.full((1, 16), 9, np.float32)])
    points = np.vstack([aligned(blobs()[:, :2], None), [[50, 50]]]).astype(np.float32)
    placed = finish(landmarks.place(marks, marks, points))
    np.testing.assert_allclose(placed, points, atol=1e-3)


def test_the_map_is_lazy_and_the_same_whether_or_not_earlier_ones_were_seen():
    watched, unwatched = (iw.CohortModel(4).fit(journeys()) for _ in range(2))
    assert watched.layout_.columns.tolist() == ["x", "y"]
    for model in (watched, unwatched):
        teach(model, "disease").refine()
    assert unwatched.snapshot().study.round.layout.points is None
    pd.testing.assert_frame_equal(unwatched.layout_, watched.layout_)
