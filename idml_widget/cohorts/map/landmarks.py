"""Placing many patients on a map that UMAP drew from a sample of them."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from idml_widget.cohorts.learning.clustering import kmeans
from idml_widget.cohorts.learning.threads import in_blocks, steps_on_one_thread
from idml_widget.cohorts.map.umap import STAGE
from idml_widget.progress import Job

Floats = NDArray[np.float32]

_AROUND = 8  # the landmarks on the map, about a patient's nearest, that decide the patient's place
_SHARPNESS = 3  # of the weights: the power of the ratio of squared distances
_BLOCK = 16_384
_DISTRICTS = 24
_SEARCHED = 400  # landmarks nearest a district's centre, searched beside the district's own


def nearest(points: Floats, centres: Floats) -> NDArray[np.int64]:
    return np.asarray((points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1))


@steps_on_one_thread
def place(embedding: Floats, landmarks: Floats, points: Floats) -> Job[Floats]:
    """Each patient at a weighted mean of the `points` of the `landmarks` most like them.

    Only landmarks next to the nearest one on the map count, or a patient who resembles two islands
    would land in the empty space between them.
    """
    gaps, around = KDTree(points).query(points, range(1, min(_AROUND, len(points)) + 1))
    # Means clump about the landmarks. A nudge by how each patient differs from the nearest spreads
    # them over the room there is, and keeps identical patients together.
    room = 0.5 * np.median(gaps, axis=1, keepdims=True)
    rng = np.random.default_rng(0)
    sideways = rng.normal(size=(landmarks.shape[1], 2)).astype(np.float32)
    districts = kmeans(landmarks, _DISTRICTS, 0, n_starts=1)
    centres, distances = districts.cluster_centers_, districts.transform(landmarks).T
    searched = [
        np.union1d(np.flatnonzero(own), row.argsort()[:_SEARCHED])
        for row, own in zip(distances, distances == distances.min(axis=0), strict=True)
    ]

    def place_block(rows: slice) -> Floats:
        block = embedding[rows]
        district, placed = nearest(block, centres), np.empty((len(block), 2), np.float32)
        for index, candidates in enumerate(searched):
            patients = block[district == index]
            closest = candidates[nearest(patients, landmarks[candidates])]
            placed[district == index] = beside(patients, closest)
        return placed

    def beside(patients: Floats, closest: NDArray[np.int64]) -> Floats:
        near = around[closest]
        differs = patients[:, None] - landmarks[near]  # [patients, around, dimensions]
        squared = np.maximum(np.einsum("pld,pld->pl", differs, differs), 1e-9)
        weights = (squared.min(axis=1, keepdims=True) / squared) ** _SHARPNESS
        weights /= weights.sum(axis=1, keepdims=True)
        nudge = differs[:, 0] @ sideways / (np.sqrt(squared[:, :1]) + 1e-4)
        placed: Floats = np.einsum("pl,plx->px", weights, points[near]) + room[closest] * nudge
        return placed

    return np.vstack((yield from in_blocks(place_block, len(embedding), _BLOCK, STAGE)))
