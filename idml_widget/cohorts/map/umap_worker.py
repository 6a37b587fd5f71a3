"""The program that runs UMAP: pickled tasks come in on stdin, and layouts go out on stdout."""

import inspect
import os
import pickle
import signal
import sys
import threading
import warnings
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEIGHBOURS = 15


def fit(
    embedding: NDArray[np.float32],
    start: NDArray[np.float32],
    first: bool,
    landmarks: bool,
    seed: int,
) -> NDArray[np.float32]:
    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    # At these sizes an exact search is quicker than NN-descent, and needs no compiling.
    search = NearestNeighbors(n_neighbors=NEIGHBOURS, algorithm="brute").fit(embedding)
    distances, neighbours = search.kneighbors(embedding)
    # A map of everyone leaves room to draw a lasso between points. Landmarks have the room filled
    # by the other patients, who land among the wrong neighbours unless unlike landmarks are parted.
    settings: dict[str, Any] = (
        {"min_dist": 0.1, "negative_sample_rate": 10} if landmarks else {"min_dist": 0.3}
    )
    if "compatibility_layout" in inspect.signature(UMAP).parameters:  # from version 0.6
        settings["compatibility_layout"] = False
    mapper = UMAP(
        n_neighbors=NEIGHBOURS,
        precomputed_knn=(neighbours.astype(np.int32), distances.astype(np.float32)),
        force_approximation_algorithm=True,
        init=start,
        # A later map starts from the one before, and smaller steps keep it closer to that.
        n_epochs=300 if first else 100,
        learning_rate=1.0 if first else 0.5,
        random_state=seed,
        **settings,
    )
    return np.asarray(mapper.fit_transform(embedding), dtype=np.float32)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Jupyter interrupts the whole process group
    warnings.simplefilter("ignore")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints is taken for an answer
    tasks: SimpleQueue[tuple[Any, ...]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)  # the parent has gone, however it ended

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            answer: object = fit(*tasks.get())
        except Exception as error:
            answer = f"{type(error).__name__}: {error}"
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
