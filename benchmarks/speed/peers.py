"""A whole round against UMAP's fastest refit, and the fit against a plain LSTM."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import idml_widget as iw
from benchmarks.speed.measure import journeys, show, teach, teach_more, timed

# UMAP's fastest mode needs rinnd, which has no build past Python 3.12. $UMAP_PYTHON runs this.
REFIT = """
import sys, timeit, numpy, rinnd, umap
embedding, refit = numpy.load(sys.argv[1]), umap.UMAP(compatibility_layout=False)
umap.UMAP(compatibility_layout=False).fit(embedding[:10_000])  # compiles
print(numpy.median(timeit.repeat(lambda: refit.fit(embedding), number=1, repeat=5)))
numpy.save(sys.argv[1], refit.embedding_)
"""


def compare(n: int, folder: Path) -> None:
    from sklearn.manifold import trustworthiness

    data, model = journeys(n), iw.CohortModel(verbose=False)
    ours = timed("fit", lambda: model.fit(data), 3)
    show("times quicker", timed("plain LSTM", lambda: _plain_lstm(data), 3) / ours, "")

    teach(model).refine().layout_  # noqa: B018  (compiles the map's loop)
    ours = timed("round and its map", lambda: teach_more(model).refine().layout_, 5)
    np.save(file := folder / "points.npy", embedding := model.embedding_.to_numpy())
    python = os.environ.get("UMAP_PYTHON", sys.executable)
    theirs = show("UMAP refit", float(subprocess.check_output([python, "-c", REFIT, file])))
    show("times quicker", theirs / ours, "")
    sample = np.random.default_rng(0).permutation(n)[:5_000]
    for name, points in (("map", model.layout_.to_numpy()), ("refit", np.load(file))):
        score = trustworthiness(embedding[sample], points[sample], n_neighbors=15)
        show(f"trustworthiness of the {name}, on 5,000", score, "")


def _plain_lstm(data: "iw.Journeys") -> None:
    """As many updates of a padded LSTM of the same size, then one pass to embed every patient."""
    import torch
    from torch import nn

    from idml_widget.cohorts.learning import encoder

    n_codes, lengths = len(data.vocabulary), np.diff(data.visit_starts)
    visit = np.repeat(np.arange(lengths.sum()), np.diff(data.event_starts))
    bags = torch.zeros(lengths.sum(), n_codes, dtype=torch.uint8)
    bags[visit, data.event_codes.astype(np.int64)] = 1
    sequences = bags.split(lengths.tolist())
    embed, predict = nn.Linear(n_codes, encoder.HIDDEN), nn.Linear(encoder.HIDDEN, n_codes)
    lstm = nn.LSTM(encoder.HIDDEN, encoder.HIDDEN, batch_first=True)
    optimiser = torch.optim.Adam(nn.ModuleList([embed, lstm, predict]).parameters())

    def padded(rows: np.ndarray) -> torch.Tensor:
        return nn.utils.rnn.pad_sequence([sequences[row] for row in rows], batch_first=True).float()

    for rows in np.random.default_rng(0).integers(
        len(data), size=(encoder.PRETRAINING, encoder.BATCH)
    ):
        batch = padded(rows)
        guess = predict(lstm(embed(batch[:, :-1]))[0])
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(guess, batch[:, 1:]).backward()
        optimiser.step()
    with torch.no_grad():
        for rows in np.array_split(np.arange(len(data)), max(len(data) // 512, 1)):
            lstm(embed(padded(rows)))
