"""The cohorts that a table or a chart covers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.study.state import Study
from idml_widget.disclosure import Counts, Disclosure


@dataclass(frozen=True, eq=False)
class Population:
    """A cohort whose size is masked is no part of it, and so of no figure or total."""

    features: Features
    names: pd.Index
    cohort: NDArray[np.int64]
    """Each patient's position in `names`, or -1."""
    disclosure: Disclosure
    colours: dict[str, tuple[int, bool]]

    @classmethod
    def of(cls, features: Features, study: Study, min_count: int = 1) -> "Population":
        disclosure, named = Disclosure(min_count), study.named(study.labels)
        sizes = np.bincount(named.codes, minlength=len(named.categories))
        shown = disclosure.release(sizes) > 0
        cohort = np.where(shown, np.cumsum(shown) - 1, -1)[named.codes]
        names = pd.Index(named.categories[shown], name="cohort")
        return cls(features, names, cohort, disclosure, {name: study.look(name) for name in names})

    def count(self, flags: NDArray[np.bool_]) -> NDArray[np.int64]:
        """The exact number of flagged patients in each cohort."""
        return np.bincount(self.cohort[flags] + 1, minlength=len(self.names) + 1)[1:]

    @cached_property
    def exact_sizes(self) -> NDArray[np.int64]:
        return self.count(self.cohort >= 0)

    @cached_property
    def sizes(self) -> Counts:
        sizes: Counts = self.disclosure.release(self.exact_sizes)
        return sizes

    def known(self, flags: NDArray[np.bool_]) -> tuple[Counts, Counts]:
        """The released numbers of patients for whom something is known, and is missing."""
        unknown = self.count(~flags)
        return (
            self.disclosure.rest(self.sizes, self.exact_sizes, unknown),
            self.disclosure.part(unknown, self.exact_sizes, self.sizes),
        )

    def having(self, flags: NDArray[np.bool_], known: NDArray[np.bool_]) -> Counts:
        """The released numbers of flagged patients, among those for whom it is known."""
        having: Counts = self.disclosure.part(
            self.count(flags & known), self.count(known), self.known(known)[0]
        )
        return having

    def checked(self) -> "Population":
        if not len(self.names):
            raise ValueError(
                f"Every cohort has fewer than {self.disclosure.min_count} patients, so all would "
                "be masked. Lower min_count."
            )
        return self
