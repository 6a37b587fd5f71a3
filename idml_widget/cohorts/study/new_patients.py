"""Other patients in a study's learned space and cohorts."""

import numpy as np

from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.learning.arrays import Floats, thinned
from idml_widget.cohorts.learning.clustering import cluster_chances
from idml_widget.cohorts.study.cohorts import Clusters, Cohorts
from idml_widget.cohorts.study.forming import form_cohorts
from idml_widget.cohorts.study.learner import Described
from idml_widget.cohorts.study.rounds import embedded
from idml_widget.cohorts.study.state import Study
from idml_widget.data.journeys import Journeys
from idml_widget.data.summary import counted, warn
from idml_widget.progress import finish

_FEWEST_KNOWN = 0.1  # the share of a patient's events whose codes the study has seen


def describe(study: Study, journeys: Journeys) -> Described:
    """Warns of patients who share almost no codes with the study."""
    learner = study.round.learner
    seen = learner.features.journeys.vocabulary["name"]
    known = journeys.vocabulary["name"].isin(seen).to_numpy()[journeys.event_codes]
    starts = journeys.event_starts[journeys.visit_starts]
    unlike = np.add.reduceat(known, starts[:-1], dtype=np.int64) < _FEWEST_KNOWN * np.diff(starts)
    if unlike.any():
        warn(
            f"{counted(int(unlike.sum()), 'patient')} of {len(unlike):,} share almost no codes "
            "with the study, so their cohorts are guesses. Check how their codes are spelt."
        )
    return Described(finish(learner.basis.read(journeys)), Features(journeys))


def transform(study: Study, others: Described) -> Floats:
    """A loaded study learns its space again, perhaps under another version or on another machine.

    The result is therefore mapped onto the saved embedding by least squares.
    """
    latest, learner = study.round, study.round.learner
    clusters = study.clusters or Clusters(study.labels, study.names, len(study.names), 1)
    own, new = (embedded(learner, latest.feedback, clusters, who) for who in (learner.own, others))
    if own.shape == latest.embedding.shape and np.allclose(own, latest.embedding, atol=1e-4):
        return new
    own, new = (np.pad(part, ((0, 0), (0, 1)), constant_values=1) for part in (own, new))
    turn = np.linalg.lstsq(thinned(own, 10_000), thinned(latest.embedding, 10_000), rcond=1e-5)[0]
    return np.asarray(new @ turn, np.float32)


def predict(study: Study, others: Described) -> Cohorts:
    if study.clusters is not None:
        return form_cohorts(
            study.round.learner, study.learned, study.clusters, study.aliases, others
        )
    # The cohorts of a format-1 study are those of the nearest centre in its embedding.
    everyone = list(range(len(study.names)))
    chances = cluster_chances(
        study.round.embedding, study.labels, transform(study, others), 0.5, everyone
    )
    return Cohorts.of(chances.argmax(axis=1), list(study.names), chances, keep_empty=True)
