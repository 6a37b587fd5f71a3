"""The estimator for cohort discovery."""

import secrets
import warnings
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Self

import torch

from idml_widget.cohorts.criteria.definition import designed
from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.learning.aspects import weigh_aspects
from idml_widget.cohorts.methods.feedback import FeedbackMethods
from idml_widget.cohorts.methods.replaying import repeat
from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.saving import feedback_file, study_file
from idml_widget.cohorts.saving.fingerprint import Fingerprint
from idml_widget.cohorts.study import rounds, updating
from idml_widget.cohorts.study.state import Study
from idml_widget.data.columns.ids import id_texts
from idml_widget.data.journeys import Journeys, checked_journeys, design
from idml_widget.data.summary import warn
from idml_widget.progress import Job, finish
from idml_widget.storage import FilePath

MOST_COHORTS = 200


class CohortModel(FeedbackMethods):
    """Cohorts of patient journeys that follow an analyst's must-link and cannot-link feedback.

    Wherever a method takes `who`, it is the name of a cohort, the name of a group, or patient ids.

    Parameters
    ----------
    n_cohorts
        How many cohorts to form. By default there is one for each group, and the data decide
        how many the other patients form.
    aspects
        Weights for what likeness is based on, such as `{"drug": 0, "age": 1}`; see `aspects_`.
    use_lstm
        By default the LSTM's embedding is one of several views of a journey. False leaves it out.
        "only" uses it alone, and retrains it on the links in each round.
    device
        The torch device for the LSTM. "auto" is the CPU, since the GPU path is untried.
    random_state
        The same seed and feedback give the same cohorts. None draws a new seed at each `fit`.
    verbose
        Show a progress bar for work that takes a while.

    Examples
    --------
    >>> from idml_widget import Journeys, datasets
    >>> data = datasets.make_journeys(300, random_state=0)
    >>> journeys = Journeys(data.events, codes="code", attributes=data.patients)
    >>> model = CohortModel(n_cohorts=2).fit(journeys)
    >>> model = model.must_link(model.matching("I50*")[:10], group="heart")
    >>> model = model.must_link(model.matching("J43*")[-10:], group="lungs", on_conflict="skip")
    >>> sorted(model.cannot_link("heart", "lungs").refine().labels_.unique())
    ['heart', 'lungs']
    """

    def __init__(
        self,
        n_cohorts: int | None = None,
        *,
        aspects: dict[str, float] | None = None,
        use_lstm: bool | Literal["only"] = True,
        device: str = "auto",
        random_state: int | None = 0,
        verbose: bool = True,
    ) -> None:
        self.n_cohorts = n_cohorts
        self.aspects = aspects
        self.use_lstm = use_lstm
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, journeys: Journeys, y: None = None) -> Self:
        """Learn from the journeys alone and form first cohorts. This starts a new study."""
        finish(self.fit_steps(journeys), verbose=self.verbose)
        if not self.has_structure_:
            warnings.warn(
                "The codes and values of these patients go together no more than by chance, so "
                "any cohorts found without feedback are arbitrary.",
                stacklevel=2,
            )
        return self

    def refine(self) -> Self:
        """Run one round: learn the metric from all feedback, and form the cohorts and map again."""
        finish(self.refine_steps(), verbose=self.verbose)
        return self

    def update(self, journeys: Journeys, *, drop_absent: bool = False) -> Self:
        """Take in a newer extract, and run a round. Feedback and names stay; see `moves_`.

        The extract may hold everything, or only what is new: see `Journeys.updated`. It first takes
        those of the study's `around`, `without` and `only` that it has not taken. With
        `drop_absent`, patients whom it lacks leave the study, with what was said of them.
        """
        finish(self.update_steps(journeys, drop_absent=drop_absent), verbose=self.verbose)
        return self

    def fit_steps(self, journeys: Journeys) -> Job[None]:
        """`fit` as a generator of progress. Closing it early changes nothing."""
        random_state = secrets.randbits(31) if self.random_state is None else self.random_state
        if not isinstance(random_state, Integral) or random_state < 0:
            raise ValueError(
                f"random_state is a whole number from 0, or None; not {random_state!r}."
            )
        if self.use_lstm not in (True, False, "only"):
            raise ValueError(f"use_lstm is True, False or 'only'; not {self.use_lstm!r}.")
        weigh_aspects(checked_journeys(journeys), self.aspects)
        settings = {
            "n_cohorts": checked_count(self.n_cohorts, len(journeys)),
            "aspects": _plain(self.aspects),
            "use_lstm": self.use_lstm if self.use_lstm == "only" else bool(self.use_lstm),
            "random_state": int(random_state),
        }
        study = yield from rounds.first_study(Features(journeys), settings, _device(self.device))
        self._begin(Snapshot.of(study))

    def refine_steps(self) -> Job[None]:
        """`refine` as a generator of progress. Closing it early changes nothing."""
        now = self.snapshot()
        if now.aspects != now.study.round.learner.aspects:
            weigh_aspects(now.journeys, now.aspects)
        count = checked_count(now.wanted_cohorts, len(now.journeys))
        swap_in = yield from rounds.next_round(
            now.study, {"n_cohorts": count, "aspects": _plain(now.aspects)}
        )
        self._edit(f"round {now.study.round.number + 1}", swap_in)

    def update_steps(self, journeys: Journeys, *, drop_absent: bool = False) -> Job[None]:
        """`update` as a generator of progress. Closing it early changes nothing."""
        now = self.snapshot()
        newer = _newer(now.journeys, checked_journeys(journeys), drop_absent)
        weigh_aspects(newer, now.aspects)
        count = checked_count(now.wanted_cohorts, len(newer))
        places, same = Fingerprint.of(now.journeys).found_in(Fingerprint.of(newer))
        settings = {"n_cohorts": count, "aspects": _plain(now.aspects)}
        study = yield from updating.updated(now.study, Features(newer), places, same, settings)

        def swap_in(present: Study) -> Study:
            if present is not now.study:
                raise ValueError("The study changed during the update. Update again.")
            return study

        self._edit("update", swap_in)

    @classmethod
    def replay(cls, path: FilePath, journeys: Journeys, *newer: Journeys, **params: Any) -> Self:
        """Fit the journeys and repeat exported feedback, round by round.

        `newer` are the extracts that `update` took in. One that is not given is a plain round.
        With more patients, a cohort's name, split or merge follows its members. If they no longer
        form a cohort, the step is left out, with a warning.
        """
        settings, calls = feedback_file.read(path)
        model = cls(**settings | params).fit(journeys)
        extracts = list(newer)
        for call in calls:
            if call["call"] == "update":
                call |= {"arguments": [extracts.pop(0)]} if extracts else {"call": "refine"}
        try:
            dropped = repeat(model, calls)
        except (AttributeError, LookupError, TypeError) as error:
            raise ValueError(f"{Path(path).name} has a damaged step: {error}") from error
        if dropped:
            warnings.warn(
                f"These patients form other cohorts, so this was left out: {'; '.join(dropped)}.",
                stacklevel=2,
            )
        return model

    @classmethod
    def load(cls, path: FilePath, journeys: Journeys, *, device: str = "auto") -> Self:
        """Reopen a study with the journeys it was made from. Loading never runs code."""
        study, params = study_file.load(path, checked_journeys(journeys), _device(device))
        return cls(**study.settings | params, device=device)._begin(Snapshot.of(study))


def _newer(own: Journeys, given: Journeys, drop_absent: bool) -> Journeys:
    data = designed(given.data, own.data.origin, design.steps_of(own.data))
    if data is None:
        raise ValueError("The study's around, without and only leave nothing of these journeys.")
    given = given if data is given.data else Journeys.of(data)
    present = id_texts(own.ids).isin(id_texts(given.ids))
    chosen = [any(step.kind == "take" for step in j.data.steps) for j in (own, given)]
    if chosen == [True, False] and (new := len(given) - int(present.sum())):
        warn(
            f"The study's {own.noun}s were chosen by id, and {new:,} others now join them. "
            "If they should not, choose from the newer journeys with take first."
        )
    if drop_absent and not present.any():
        raise ValueError("These journeys have none of the study's patients. Fit a new model.")
    return (own.take(own.ids[present]) if drop_absent else own).updated(given)


def _plain(aspects: dict[str, float] | None) -> dict[str, float] | None:
    return {name: float(weight) for name, weight in aspects.items()} if aspects else None


def checked_count(n_cohorts: int | None, n_patients: int) -> int | None:
    if n_cohorts is None:
        return None
    if not isinstance(n_cohorts, Integral) or not 1 <= n_cohorts <= MOST_COHORTS:
        raise ValueError(
            f"The number of cohorts must be a whole number from 1 to {MOST_COHORTS}, or None to "
            f"have it chosen; not {n_cohorts!r}."
        )
    if n_cohorts > n_patients:
        raise ValueError(f"Too few patients ({n_patients}) for {n_cohorts} cohorts. Ask for fewer.")
    return int(n_cohorts)


def _device(name: str) -> str:
    if name == "auto":
        return "cpu"
    try:
        torch.empty(0, device=name)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"torch cannot use the device {name!r}. Try 'auto' or 'cpu'.") from error
    return name
