"""UMAP (McInnes, Healy and Melville 2018) for two dimensions and Euclidean distances.

umap-learn compiles for about a minute on a new machine, and Colab is new each time. The one loop
here compiles in under a second, so it needs no cache on disk and no process of its own.
"""

import numpy as np
import torch
from numba import njit
from scipy import sparse

from idml_widget.cohorts.learning.arrays import Floats, Ints
from idml_widget.cohorts.learning.threads import in_blocks
from idml_widget.progress import Job, Progress

NEIGHBOURS = 14  # umap-learn's default of 15 counts the point itself
STAGE = "Drawing the map"

_NEGATIVES = 5  # random points that repel a point each time that a neighbour attracts it
_WIDTH = 3.0  # root mean square distance of the starting points from their centre
_GOLDEN = (5**0.5 - 1) / 2


def fuzzy_graph(embedding: Floats) -> Job[sparse.coo_array]:
    """How strongly each two rows are joined, from 0 to 1."""
    halves = (embedding**2).sum(axis=1) / 2

    def search(rows: slice) -> tuple[Ints, Floats]:
        nearness = embedding[rows] @ embedding.T
        nearness -= halves
        np.fill_diagonal(nearness[:, rows], -np.inf)
        near = torch.from_numpy(nearness).topk(NEIGHBOURS)[1].numpy()
        return near, np.linalg.norm(embedding[near] - embedding[rows, None], axis=2)

    found = yield from in_blocks(search, len(embedding), 400, STAGE)
    near, distances = (np.vstack(parts) for parts in zip(*found, strict=True))
    starts = np.arange(0, near.size + 1, NEIGHBOURS)
    graph = sparse.csr_array(
        (_memberships(distances).ravel(), near.ravel(), starts), (len(near),) * 2
    )
    return (graph + graph.T - graph * graph.T).tocoo()


def _memberships(distances: Floats) -> Floats:
    """1 for the nearest neighbour, then decaying at the rate at which a row sums to log2(k)."""
    beyond = distances - distances.min(axis=1, keepdims=True)
    beyond /= beyond.mean(axis=1, keepdims=True) + 1e-12
    log_rate = np.zeros((len(beyond), 1), np.float32)
    for step in 4 * 0.5 ** np.arange(14):  # bisection
        excess = np.exp(-beyond * np.exp(log_rate)).sum(axis=1) - np.log2(NEIGHBOURS + 1)
        log_rate[:, 0] += step * np.sign(excess)
    return np.exp(-beyond * np.exp(log_rate))


def embed(
    embedding: Floats, start: Floats, epochs: int, rate: float, repulsion: float, seed: int
) -> Job[Floats]:
    """Move the points at `start`, of unit spread, to a layout of `embedding`.

    `rate` is the first epoch's learning rate, and `repulsion` the weight of the negative samples.
    """
    graph, rng = (yield from fuzzy_graph(embedding)), np.random.default_rng(seed)
    order = rng.permutation(graph.nnz)
    order = order[np.argsort(-graph.data[order], kind="stable")]
    edges = np.column_stack([graph.row, graph.col]).astype(np.uint32)[order]
    # An epoch takes the edges that outweigh a threshold. The thresholds fill (0, 1) evenly, so
    # each edge is taken in proportion to its weight.
    counts = np.searchsorted(-graph.data[order], -(np.arange(1, epochs + 1) * _GOLDEN % 1))
    points = (_WIDTH * start + rng.normal(0, 1e-4, start.shape)).astype(np.float32)
    for epoch, count in enumerate(counts):
        if epoch % 20 == 0:
            yield Progress(STAGE, epoch, epochs)
        others = rng.integers(len(points), size=count + _NEGATIVES, dtype=np.uint32)
        step = np.float32(rate * (1 - epoch / epochs))
        _descend(points, edges[:count], others, step, np.float32(repulsion))
    return points


@njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
def _descend(
    points: Floats, edges: Ints, others: Ints, rate: np.float32, repulsion: np.float32
) -> None:
    """One pass of stochastic gradient descent on the cross-entropy, in place.

    Edge i takes `others[i : i + _NEGATIVES]` as its negative samples.
    Likeness on the map is 1 / (1 + d²). That is UMAP's curve with a = b = 1, as for a `min_dist`
    of about 0.23, which leaves room to draw a lasso between points.
    """
    one, two, most = np.float32(1), np.float32(2), np.float32(4)
    for edge in range(len(edges)):
        head, tail = edges[edge, 0], edges[edge, 1]
        x, y = points[head, 0], points[head, 1]
        dx, dy = x - points[tail, 0], y - points[tail, 1]
        pull = rate * two / (one + dx * dx + dy * dy)
        points[tail, 0] += pull * dx
        points[tail, 1] += pull * dy
        x, y = x - pull * dx, y - pull * dy
        push_x = push_y = np.float32(0)
        for draw in range(edge, edge + _NEGATIVES):
            other = others[np.uint32(draw)]
            dx, dy = x - points[other, 0], y - points[other, 1]
            squared = dx * dx + dy * dy
            push = (
                two
                * repulsion
                / ((np.float32(0.001) + squared) * (one + squared))
                * (other != head)
            )
            push_x += min(max(push * dx, -most), most)
            push_y += min(max(push * dy, -most), most)
        points[head, 0], points[head, 1] = x + rate * push_x, y + rate * push_y
