"""The estimator for cohort discovery."""

import secrets
from numbers import Integral
from typing import Any, Self

import torch

from idml_widget.cohorts.feedback_methods import FeedbackMethods
from idml_widget.cohorts.saving import feedback_file, study_file
from idml_widget.cohorts.snapshot import Snapshot
from idml_widget.cohorts.study import rounds
from idml_widget.data.journeys import Journeys, checked_journeys
from idml_widget.progress import Job, finish
from idml_widget.storage import FilePath

MOST_COHORTS = 200


class CohortModel(FeedbackMethods):
    """Cohorts of patient journeys that follow an analyst's must-link and cannot-link feedback.

    Wherever a method takes `who`, it is the name of a cohort, the name of a group, or patient ids.

    Parameters
    ----------
    n_cohorts
        How many cohorts to form. By default this is chosen from the data and links, each round.
    use_lstm
        False leaves the LSTM out, to see what it adds.
    device
        A torch device. "auto" takes a CUDA GPU if there is one.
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
        use_lstm: bool = True,
        device: str = "auto",
        random_state: int | None = 0,
        verbose: bool = True,
    ) -> None:
        self.n_cohorts = n_cohorts
        self.use_lstm = use_lstm
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, journeys: Journeys, y: None = None) -> Self:
        """Learn from the journeys alone and form first cohorts. This starts a new study."""
        finish(self.fit_steps(journeys), verbose=self.verbose)
        return self

    def refine(self) -> Self:
        """Run one round: retrain from the present weights on all feedback, and cluster again."""
        finish(self.refine_steps(), verbose=self.verbose)
        return self

    def fit_steps(self, journeys: Journeys) -> Job[None]:
        """`fit` as a generator of progress. Closing it early changes nothing."""
        random_state = secrets.randbits(31) if self.random_state is None else self.random_state
        if not isinstance(random_state, Integral) or random_state < 0:
            raise ValueError(
                f"random_state is a whole number from 0, or None; not {random_state!r}."
            )
        settings = {
            "n_cohorts": checked_count(self.n_cohorts, len(checked_journeys(journeys))),
            "use_lstm": bool(self.use_lstm),
            "random_state": int(random_state),
        }
        study = yield from rounds.first_study(journeys, settings, _device(self.device))
        self._begin(Snapshot.of(journeys, study))

    def refine_steps(self) -> Job[None]:
        """`refine` as a generator of progress. Closing it early changes nothing."""
        now = self.snapshot()
        start, n_cohorts = now.study, checked_count(now.wanted_cohorts, len(now.journeys))
        swap_in = yield from rounds.next_round(start, n_cohorts)
        self._edit(f"round {start.round.number + 1}", swap_in)

    @classmethod
    def replay(cls, path: FilePath, journeys: Journeys, **params: Any) -> Self:
        """Fit the journeys and repeat exported feedback, round by round."""
        settings, calls = feedback_file.read(path)
        model = cls(**settings | params).fit(journeys)
        for call in calls:
            getattr(model, call["call"])(*call.get("arguments", ()), **call.get("options", {}))
        return model

    @classmethod
    def load(cls, path: FilePath, journeys: Journeys, *, device: str = "auto") -> Self:
        """Reopen a study with the journeys it was made from. Loading never runs code."""
        study, n_cohorts = study_file.load(path, checked_journeys(journeys), _device(device))
        model = cls(**study.settings, device=device).set_params(n_cohorts=n_cohorts)
        model._begin(Snapshot.of(journeys, study))
        return model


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
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(0, device=name)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"torch cannot use the device {name!r}. Try 'auto' or 'cpu'.") from error
    return name
