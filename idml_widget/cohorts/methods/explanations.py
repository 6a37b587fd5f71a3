"""What sets cohorts and patients apart, and finding patients."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from idml_widget.cohorts.criteria import covering
from idml_widget.cohorts.criteria.definition import Definition
from idml_widget.cohorts.criteria.query import matching
from idml_widget.cohorts.explain import differences, evidence, neighbours
from idml_widget.spelling import did_you_mean

if TYPE_CHECKING:
    from idml_widget.cohorts.methods.snapshot import Snapshot

type Patients = Any
"""Patient ids, a boolean Series indexed by id, or one id."""


class Explanations:
    """Reading methods of a `CohortModel` and of its snapshots.

    Each takes one snapshot, so a round that ends meanwhile cannot mix two studies in its answer.
    """

    def snapshot(self) -> "Snapshot":
        raise NotImplementedError

    def explain(self, who: Any = None, against: Any = None, *, n: int = 10) -> pd.DataFrame:
        """The codes, measurements and attributes that most set `who` apart, clearest first.

        They are compared with `against`, or with all other patients. `inside` and `outside` are
        shares or means, over the `of_inside` and `of_outside` patients whose value is known, and
        `effect` is Cohen's h or d. Differences that chance could give among so many features are
        left out. With no `who`, every cohort is explained.
        """
        now = self.snapshot()
        if who is None:
            names = now.study.names
            tables = [now.explain(name, against, n=n).assign(cohort=name) for name in names]
            table = pd.concat(tables, ignore_index=True)
            return table[["cohort", *table.columns[:-1]]]
        rows, others = now.who(who), None if against is None else now.who(against)
        return differences.clear_differences(now.features, rows, others, n)

    def course(self, who: Any, against: Any = None, *, n: int = 6) -> pd.DataFrame:
        """How the codes and measurements that set `who` apart run over their journeys."""
        now = self.snapshot()
        explained = now.explain(who, against, n=10 * n)
        return differences.course(now.features, now.who(who), explained, n)

    def typical(self, who: Any, n: int = 5) -> pd.Index:
        """The most typical of these patients, the most typical first."""
        now = self.snapshot()
        return now.ids(neighbours.typical(now.study.round.embedding, now.who(who), n))

    def similar(self, who: Any, n: int = 20, among: Patients = None) -> pd.Index:
        """The other patients most like these, the most alike first."""
        now = self.snapshot()
        embedding = now.study.round.embedding
        pool = np.arange(len(embedding)) if among is None else now.rows(among)
        return now.ids(neighbours.similar(embedding, now.who(who), n, pool))

    def matching(self, query: str) -> pd.Index:
        """The patients who meet a query such as `"I50* & age>=65 & sex=F"` or `"heart failure"`."""
        now = self.snapshot()
        return now.ids(matching(now.features, query))

    def suggest_name(self, who: Any) -> str | None:
        """A name from what most sets these patients apart; None if nothing does."""
        now = self.snapshot()
        study = now.study
        taken = {*study.names, *study.feedback.groups} - {who if isinstance(who, str) else None}
        return differences.suggest_name(now.features, now.who(who), taken)

    def describe(
        self,
        who: Any,
        *,
        attributes: Sequence[str] = (),
        max_rules: int = 3,
        max_conditions: int = 3,
    ) -> Definition:
        """Short inclusion rules for `who`, over codes, measurements and the `attributes` named."""
        now = self.snapshot()
        attributes = [attributes] if isinstance(attributes, str) else attributes
        rows, known = now.who(who), now.journeys.attributes
        for name in attributes:
            if name not in known:
                raise ValueError(f"No attribute {name!r}.{did_you_mean(name, known)}")
        seed = now.study.seed
        return covering.define(now.features, rows, attributes, max_rules, max_conditions, seed)

    def reasons(self, who: Any, n: int = 10) -> pd.DataFrame:
        """What sets `who` apart, as queries to choose from for `must_link(..., because=...)`."""
        now = self.snapshot()
        return evidence.reasons(now.features, now.who(who), n)

    def why(self, patient: Any, cohort: str, n: int = 4) -> pd.DataFrame:
        """What in one patient's journey speaks for and against a cohort: up to `n` of each.

        `weight` is the log likelihood ratio of that feature alone; above 0 it speaks for.
        """
        now = self.snapshot()
        (row,) = now.journeys.rows([patient])
        return evidence.for_and_against(now.features, now.who(cohort), row, n)
