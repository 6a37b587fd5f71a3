"""What is learned from the journeys alone. The rounds of a study share it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from idml_widget.cohorts.learning.arrays import Floats, Ints, Sparse, at_most, thinned
from idml_widget.cohorts.learning.aspects import attribute_aspects
from idml_widget.cohorts.learning.clustering import signal_share
from idml_widget.cohorts.learning.codebook import Codebook
from idml_widget.cohorts.learning.encoder import Encoder, pretrain, retrain
from idml_widget.cohorts.learning.links import Links
from idml_widget.cohorts.learning.sequences import StepReader
from idml_widget.cohorts.learning.space import Patients, Space
from idml_widget.cohorts.learning.threads import in_blocks, one_thread, steps_on_one_thread
from idml_widget.cohorts.learning.views import Scaling, View, describe
from idml_widget.data.journeys import Journeys
from idml_widget.progress import Job, Progress

SAMPLE = 8_000  # patients that the basis is learned from
BLOCK = 2_500
LSTM_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class Describer:
    """Gives the views of any patients, each independently of the rest."""

    aspects: dict[str, float]
    use_lstm: bool | str
    codebook: Codebook
    attributes: dict[str, pd.Series]  # those that count, in the sample
    reader: StepReader | None
    encoder: Encoder | None

    def views(self, journeys: Journeys, rows: Ints) -> list[View]:
        events, views = self.codebook.read(journeys, rows), []
        if self.use_lstm != "only" or not self.encoder:
            views = describe(events, self.codebook, self.aspects)
        if self.encoder and self.reader:
            memory = sparse.csr_array(self.encoder.remember(self.reader.read(events)))
            views.append(View(memory, LSTM_WEIGHT if views else 1))
        present = attribute_aspects(journeys) if self.attributes else {}
        for name, known in self.attributes.items():
            if name not in present:
                raise ValueError(
                    f"The study uses the attribute {name!r}, which these journeys lack."
                )
            views.append(View(_encoded(present[name].iloc[rows], known), self.aspects[name]))
        return views


@dataclass(frozen=True, eq=False)
class Basis:
    describer: Describer
    sample: Ints  # the rows that it was learned from
    scalings: list[Scaling]
    space: Space

    @steps_on_one_thread
    def read(self, journeys: Journeys) -> Job[Patients]:
        """Describe any patients. Unknown codes are ignored."""

        def read_block(block: slice) -> Patients:
            views = self.describer.views(journeys, np.arange(block.start, block.stop))
            return self.space.place(_features(views, self.scalings))

        parts = yield from in_blocks(read_block, len(journeys), BLOCK, "Describing journeys")
        return Patients.join(parts)

    @steps_on_one_thread
    def retrain(self, journeys: Journeys, links: Links, seed: int) -> Job[Floats | None]:
        """The LSTM's weights after it has gone on to train on the links."""
        encoder, reader = self.describer.encoder, self.describer.reader
        if not (encoder and reader):
            return None
        sequences = reader.read(self.describer.codebook.read(journeys, np.arange(len(journeys))))
        rng = np.random.default_rng(seed)
        return (yield from retrain(encoder, sequences, links, rng)).weights

    @one_thread()
    def signal(self, journeys: Journeys, seed: int) -> float:
        """How clearly codes and values go together: 0 if no more than by chance."""
        if self.describer.attributes:
            return 0.5  # an attribute that counts is structure that the analyst asked for
        rows, codebook = thinned(self.sample, 2_000), self.describer.codebook
        events = codebook.read(journeys, rows)
        common = np.argsort(-np.bincount(events.code), kind="stable")[:300]
        cells, shape = (events.patient[events.visit], events.code), (len(rows), len(codebook.names))
        counts, ranks = (
            sparse.csr_array((x, cells), shape)[:, common].toarray()
            for x in (np.ones(len(events.code)), np.nan_to_num(events.rank - 0.5))
        )
        return signal_share(
            [counts, (3 * ranks / np.maximum(counts, 1))[:, ranks.any(axis=0)]], seed
        )


@steps_on_one_thread
def learn_basis(
    journeys: Journeys,
    aspects: dict[str, float],
    use_lstm: bool | str,
    seed: int,
    device: str,
    weights: Floats | None = None,
) -> Job[Basis]:
    """With `weights`, the LSTM takes those and is not pretrained."""
    yield Progress("Reading journeys")
    rng = np.random.default_rng(seed)
    rows = at_most(np.arange(len(journeys)), SAMPLE, rng)
    codebook, reader, encoder = Codebook.of(journeys, rows, aspects), None, None
    if use_lstm and len(codebook.names):
        events = codebook.read(journeys, rows)
        yield Progress("Reading journeys")
        reader = StepReader.of(events, codebook, aspects)
        encoder = Encoder(device, rng, weights)
        if weights is None:
            yield from pretrain(encoder, reader.read(events), rng)
    counted = {n: c.iloc[rows] for n, c in attribute_aspects(journeys).items() if aspects[n]}
    describer = Describer(aspects, use_lstm, codebook, counted, reader, encoder)
    yield Progress("Finding structure", 0, 2)
    views = describer.views(journeys, rows)
    scalings = [Scaling.of(view) for view in views]
    yield Progress("Finding structure", 1, 2)
    return Basis(describer, rows, scalings, Space.of(_features(views, scalings)))


def _features(views: list[View], scalings: list[Scaling]) -> Sparse:
    tables = [scaling.apply(view) for view, scaling in zip(views, scalings, strict=True)]
    # One empty column, for journeys in which no code is shared.
    empty = sparse.csr_array((views[0].table.shape[0], 1))
    return sparse.hstack([*tables, empty], format="csr", dtype=np.float32)


def _encoded(column: pd.Series, known: pd.Series) -> Sparse:
    """A number as its rank among the `known`, or a column for each common category."""
    if pd.api.types.is_numeric_dtype(known) and known.notna().any():
        ordered, values = (
            np.sort(known.dropna().to_numpy(float)),
            column.to_numpy(float, na_value=np.nan),
        )
        rank = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / len(ordered)
        return sparse.csr_array(np.where(np.isnan(values), 1, rank)[:, None].astype(np.float32))
    common = known.dropna().astype(str).value_counts().index[:50].to_numpy()
    return sparse.csr_array((column.astype(str).to_numpy()[:, None] == common).astype(np.float32))
