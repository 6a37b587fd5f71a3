"""An audit: answers for a stratified random sample, and what they say of each cohort."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from idml_widget.cohorts.learning.links import Labels, Rows
from idml_widget.cohorts.study.cohorts import Cohorts

_DRAWS = 4_000


@dataclass(frozen=True, eq=False)
class Audit:
    """It judges the cohorts as they were when its sample was drawn."""

    names: tuple[str, ...]
    """The audited cohorts: those that come from groups or, without any, all."""
    strata: Labels
    """A cohort's position; then two strata of the others, near and far; -1 if already answered."""
    known: tuple[int, ...]
    """For each cohort, its members who were answered for before."""
    sample: Rows
    """In the order of asking, which hides the strata."""
    answers: dict[int, str | None] = field(default_factory=dict)
    """Those of earlier audits too, which count again only if the new sample holds them."""

    @classmethod
    def draw(cls, cohorts: Cohorts, names: list[str], answered: Rows, n: int, seed: int) -> "Audit":
        columns = [cohorts.names.index(name) for name in names]
        strata = pd.Index(columns).get_indexer(cohorts.labels)
        known = tuple(int((strata[answered] == index).sum()) for index in range(len(names)))
        # Missed members lie mostly just outside a cohort, so those patients are sampled more.
        rest = np.setdiff1d(np.flatnonzero(strata < 0), answered)
        rest = rest[np.argsort(-cohorts.chances[rest][:, columns].sum(axis=1), kind="stable")]
        n_near = min(2 * int((strata >= 0).sum()), len(rest) // 2)
        strata[rest] = len(names) + (np.arange(len(rest)) >= n_near)
        strata[answered] = -1

        sizes = np.bincount(strata + 1, minlength=len(names) + 3)[1:]
        if n < min(least := 2 * np.count_nonzero(sizes), sizes.sum()):
            raise ValueError(f"An audit of these cohorts needs at least {least} patients.")
        weights, counts = np.r_[np.ones(len(names)), [0.5 * len(names) ** 0.5] * 2], 0 * sizes
        for _ in range(min(n, int(sizes.sum()))):  # by weight, as far as each stratum goes
            counts[np.where(counts < sizes, (counts - 1) / weights, np.inf).argmin()] += 1
        rng = np.random.default_rng(seed)
        drawn = [rng.permutation(np.flatnonzero(strata == s))[:c] for s, c in enumerate(counts)]
        sample = rng.permutation(np.concatenate(drawn))
        return cls(tuple(names), strata.astype(np.int16), known, sample)

    @property
    def open(self) -> Rows:
        """The sampled patients who have no answer yet."""
        return self.sample[~np.isin(self.sample, list(self.answers))]

    def is_of(self, cohorts: Cohorts) -> bool:
        """Whether the audited cohorts still hold the same patients."""
        columns = [
            cohorts.names.index(n) if n in cohorts.names else -2 - i
            for i, n in enumerate(self.names)
        ]
        now, then = pd.Index(columns).get_indexer(cohorts.labels), self.strata
        joined = np.bincount(now[then < 0] + 1, minlength=len(columns) + 1)[1:]
        if tuple(joined) != self.known:
            return False
        return bool(((now == then) | (then < 0) | ((now < 0) & (then >= len(columns)))).all())

    def answered(self, answers: Mapping[int, str | None]) -> "Audit":
        if strangers := len(answers.keys() - set(self.sample.tolist())):
            raise ValueError(
                f"{strangers} of these patients are not in the audit's sample, and only a random "
                "sample can say how good the cohorts are. Answer for those of audit_sample()."
            )
        merged = self.answers | dict(answers)
        return self if merged == self.answers else replace(self, answers=merged)

    def renamed(self, old: str, new: str) -> "Audit":
        answers = {row: new if name == old else name for row, name in self.answers.items()}
        names = tuple(new if name == old else name for name in self.names)
        return self if new in self.names else replace(self, names=names, answers=answers)

    def estimates(self) -> pd.DataFrame:
        """Each cohort's precision, recall and true size, with 95% intervals.

        The members among a stratum's unanswered patients are drawn from a beta-binomial posterior.
        """
        sizes = np.bincount(self.strata + 1, minlength=len(self.names) + 3)[1:]
        rows = np.setdiff1d(self.sample, self.open)
        stratum = self.strata[rows].astype(np.int64)
        asked = np.bincount(stratum, minlength=len(sizes))
        given = np.array([self.answers[row] for row in rows.tolist()], np.object_)
        rng, lines = np.random.default_rng(0), []
        for index, (name, known) in enumerate(zip(self.names, self.known, strict=True)):
            found = np.bincount(stratum[given == name], minlength=len(sizes))
            # Jeffreys' prior for the cohort itself; the other strata share as much between them.
            prior = np.full(len(sizes), 0.5 / max(int(np.count_nonzero(sizes)) - 1, 1))
            prior[index] = 0.5
            shares = rng.beta(found + prior, asked - found + 0.5, (_DRAWS, len(sizes)))
            drawn = found + rng.binomial(sizes - asked, shares)
            with np.errstate(invalid="ignore", divide="ignore"):
                best = np.where(sizes > 0, sizes * found / asked, 0)
                members = np.vstack([best, drawn])
                inside, size = members[:, index] + known, members.sum(axis=1) + known
                measures = {
                    "precision": inside / (sizes[index] + known),
                    "recall": np.where(size > 0, inside / size, np.r_[np.nan, np.zeros(_DRAWS)]),
                    "size": size,
                }
            line = {"patients": sizes[index] + known, "answered": asked[index]}
            for measure, values in measures.items():
                low, high = np.quantile(values[1:], [0.02, 0.98])
                line[measure] = values[0]
                line |= {
                    f"{measure}_low": np.fmin(low, values[0]),
                    f"{measure}_high": np.fmax(high, values[0]),
                }
            lines.append(line)
        return pd.DataFrame(lines, pd.Index(self.names, name="cohort"))
