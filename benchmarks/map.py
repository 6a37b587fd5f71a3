"""The map beside umap-learn's: the wait on a new machine, and trustworthiness on real data.

python -m benchmarks.map [DATA_FOLDER]

Needs `pip install umap-learn`. Without a folder, it only times the cold start.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from sklearn.manifold import trustworthiness

import idml_widget as iw
from benchmarks.cohort_quality.tasks import load
from benchmarks.speed.measure import journeys, show, timed

OURS = """
from idml_widget.cohorts.map.layout import Layout
from idml_widget.progress import finish
points = finish(Layout(embedding, 0, None).draw())
"""
THEIRS = "from umap import UMAP; points = UMAP().fit_transform(embedding)"


def cold(n: int = 5_000) -> None:
    """A new process with an empty numba cache imports the library and maps `n` patients."""
    embedding = iw.CohortModel(verbose=False).fit(journeys(n)).embedding_.to_numpy()
    seconds = []
    for name, code in (("this map", OURS), (f"umap-learn {version('umap-learn')}", THEIRS)):
        with tempfile.TemporaryDirectory() as folder:
            np.save(file := Path(folder, "rows.npy"), embedding)
            load_it = "import sys, numpy; embedding = numpy.load(sys.argv[1])"
            program = f"{load_it}\n{code}\nnumpy.save(sys.argv[1], points)"
            command, cache = [sys.executable, "-c", program, file], {"NUMBA_CACHE_DIR": folder}
            run = partial(subprocess.run, command, env=os.environ | cache, check=True)
            seconds.append(timed(f"cold, {name}", run))
            show("trustworthiness", trustworthiness(embedding, np.load(file), n_neighbors=15), "")
    show("share of umap-learn's time", seconds[0] / seconds[1], "")


def faithful(name: str, folder: Path) -> None:
    """Before feedback, and after a round on 200 answers of a simulated analyst."""
    from umap import UMAP

    task = load(name, folder)
    model = iw.CohortModel(task.n_cohorts, verbose=False).fit(task.journeys)
    answers = {task.journeys.ids[row]: str(task.labels[row]) for row in task.halves(0)[0][:200]}
    for when in ("before", "after"):
        embedding = model.embedding_.to_numpy()
        maps = {"this map": model.layout_, "umap-learn": UMAP().fit_transform(embedding)}
        for whose, points in maps.items():
            show(f"{name}, {when}, {whose}", trustworthiness(embedding, points, n_neighbors=15), "")
        model.answer(answers).refine()


if __name__ == "__main__":
    cold()
    for data_folder in sys.argv[1:]:
        for task_name in ("ICU type", "Organ system", "Age band"):
            faithful(task_name, Path(data_folder))
