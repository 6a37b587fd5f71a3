"""UMAP against the paper's definitions, written out slowly."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness

from idml_widget.cohorts.map import umap
from idml_widget.cohorts.map.layout import Layout
from idml_widget.progress import finish


@pytest.mark.parametrize(("count", "scale"), [(16, 1), (90, 1e-3), (450, 50)])
def test_the_graph_is_the_fuzzy_union_of_neighbourhoods(count, scale):
    rows = scale * np.random.default_rng(count).normal(size=(count, 8)).astype(np.float32)
    directed = np.zeros((count, count))
    for weights, distances in zip(directed, cdist(rows, rows), strict=True):
        near = distances.argsort()[1:15]
        beyond = distances[near] - distances[near[0]]
        sigma = brentq(lambda s, b=beyond: np.exp(-b / s).sum() - np.log2(15), 1e-9, 1e3)
        weights[near] = np.exp(-beyond / sigma)
    union = directed + directed.T - directed * directed.T
    np.testing.assert_allclose(finish(umap.fuzzy_graph(rows)).toarray(), union, atol=1e-3)


def test_a_step_follows_the_gradient_of_the_cross_entropy():
    points = np.random.default_rng(0).normal(0, 2, (7, 2)).astype(np.float32)
    others, rate, repulsion = np.arange(2, 7, dtype=np.uint32), 1e-3, 2

    def loss(at):
        likeness = 1 / (1 + ((at - at[0]) ** 2).sum(axis=1))
        return -np.log(likeness[1]) - repulsion * np.log1p(-likeness[2:]).sum()

    nudges = 1e-6 * np.eye(14).reshape(14, 7, 2)[:4]
    gradient = [(loss(points + nudge) - loss(points - nudge)) / 2e-6 for nudge in nudges]
    moved = points.copy()
    umap._descend(moved, np.array([[0, 1]], np.uint32), others, *np.float32([rate, repulsion]))
    np.testing.assert_allclose((points - moved)[:2].ravel() / rate, gradient, atol=0.02)
    np.testing.assert_array_equal(moved[2:], points[2:])


def test_two_linked_rings_come_apart():
    turns = np.random.default_rng(0).uniform(0, 2 * np.pi, 300)
    ring = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    rings = np.vstack([ring, ring[:, [0, 2, 1]] + [1, 0, 0]]).astype(np.float32)
    assert trustworthiness(rings, finish(Layout(rings, 0, None).draw())) > 0.99


def test_rows_that_are_all_equally_far_apart_get_distinct_finite_points():
    points = finish(Layout(np.eye(40, dtype=np.float32), 0, None).draw())
    assert np.isfinite(points).all()
    assert len(np.unique(points, axis=0)) == 40
