"""The published method taken literally: an LSTM from scratch, a pair loss, then k-means."""

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import nn

from benchmarks.cohort_quality.peers import tokens
from benchmarks.cohort_quality.tasks import Task

WIDTH = 32
LAST_VISITS = 24
EPOCHS = 100


def plain_lstm(task: Task, rows: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    journeys = task.journeys
    token = torch.tensor(tokens(journeys))
    torch.manual_seed(seed)
    codes = nn.EmbeddingBag(int(token.max()) + 1, WIDTH)
    lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True)

    def embedder(patients: np.ndarray):  # noqa: ANN202
        ends = journeys.visit_starts[patients + 1]
        lengths = np.minimum(ends - journeys.visit_starts[patients], LAST_VISITS)
        place = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        visits = ((ends - lengths)[:, None] + place).ravel()
        bags = [token[journeys.event_starts[v] : journeys.event_starts[v + 1]] for v in visits]
        flat, starts = torch.cat(bags), torch.tensor(np.cumsum([0, *map(len, bags[:-1])]))

        def embed() -> torch.Tensor:
            states = lstm(codes(flat, starts).view(len(patients), -1, WIDTH))[0]
            return states[np.arange(len(patients)), lengths - 1]

        return embed

    embed = embedder(rows)
    first, second = np.triu_indices(len(rows), 1)
    together = torch.tensor(labels[first] == labels[second])
    optimiser = torch.optim.Adam([*codes.parameters(), *lstm.parameters()], lr=0.01)
    for _ in range(EPOCHS):
        distances = torch.pdist(embed())
        loss = (
            distances[together].square().mean() + (1 - distances[~together]).relu().square().mean()
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        points = embedder(np.arange(len(journeys)))().numpy()
    return KMeans(task.n_cohorts, n_init=10, random_state=seed).fit_predict(points)
