"""What sets some patients apart from others."""

import re
from collections.abc import Collection
from textwrap import shorten

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from idml_widget.cohorts.explain.features import Block, Features
from idml_widget.cohorts.learning.links import Rows
from idml_widget.data.ragged import pick

STAGES = ("first fifth", "second fifth", "middle", "fourth fifth", "last fifth")
_STANDARD_ERRORS = 2.0
_FEWEST_NUMBERS = 5
LEVEL = 0.05
Sides = tuple[NDArray[np.float64], NDArray[np.float64]]
# What a code's title can do without: asides in brackets, and the qualifiers that follow its gist.
_QUALIFIER = re.compile(r"(?<=\w)(?:(?: \((?:[^()]|\([^()]*\))*\))+|(?:, | without ).*)")


def clear_differences(
    features: Features, rows: Rows, against: Rows | None, n: int, kinds: Collection[str] = ()
) -> pd.DataFrame:
    """`compare`, without what chance could give among so many features (Bonferroni, at 5%)."""
    tried = sum(np.count_nonzero(b.totals[0 if b.numeric else 1] > 1) for b in features.blocks)
    return compare(features, rows, against, n, kinds, LEVEL / max(tried, 1))


def compare(
    features: Features,
    rows: Rows,
    against: Rows | None,
    n: int,
    kinds: Collection[str] = (),
    level: float | None = None,
) -> pd.DataFrame:
    """The `n` features that most clearly differ between `rows` and `against` (None: the rest).

    `effect` is Cohen's h for shares and Cohen's d for means. Features are ranked by the effect
    less two standard errors, so that a large difference among a few patients does not lead.
    With a `level`, only features with a smaller p-value count.
    """
    against = None if against is None else np.setdiff1d(against, rows)

    def sides(block: Block) -> Sides:
        inside = block.moments(rows)
        return inside, block.totals - inside if against is None else block.moments(against)

    blocks = [block for block in features.blocks if not kinds or block.kind in kinds]
    return ranked(features, [(block, sides(block)) for block in blocks], len(rows), n, level)


def ranked(
    features: Features, blocks: list[tuple[Block, Sides]], size: float, n: int, level: float | None
) -> pd.DataFrame:
    """`compare`, from the moments of both sides. The inside has `size` patients."""
    tables = []
    for block, (inside, outside) in blocks:
        with np.errstate(divide="ignore", invalid="ignore"):
            mean_in, mean_out = inside[1] / inside[0], outside[1] / outside[0]
            effect = _effect(block, inside, outside)
            clarity = abs(effect) - _STANDARD_ERRORS * np.sqrt(1 / inside[0] + 1 / outside[0])
        if block.kind == "timing":
            clarity *= inside[0] / size  # when a code comes says nothing of those without it
        if block.kind == "attribute" and not block.numeric:
            clarity[effect < 0] = 0  # fewer of one category only restates more of another
        best = np.argsort(-np.nan_to_num(clarity, nan=-np.inf), kind="stable")[: 3 * n]
        best = best[clarity[best] > 0]
        if level is not None:
            best = best[_p_values(block, inside[:, best], outside[:, best]) < level]
        best = best[:n]
        kind = np.full(len(best), block.kind, object)
        if block.kind == "code":  # for a measurement, the share is of those who had it taken
            kind[features.journeys.vocabulary["measured"].to_numpy(bool)[best]] = "measured"
        tables.append({
            "feature": block.names[best],
            "title": block.titles[best],
            "kind": kind,
            "measure": np.full(len(best), "mean" if block.numeric else "share"),
            "inside": mean_in[best],
            "outside": mean_out[best],
            "effect": effect[best],
            "n_inside": inside[0 if block.numeric else 1, best].astype(np.int64),
            "n_outside": outside[0 if block.numeric else 1, best].astype(np.int64),
            "of_inside": inside[0, best].astype(np.int64),
            "of_outside": outside[0, best].astype(np.int64),
            "clarity": clarity[best],
        })  # fmt: skip
    table = pd.DataFrame({key: np.concatenate([t[key] for t in tables]) for key in tables[0]})
    table = table.nlargest(n, "clarity").drop(columns="clarity").reset_index(drop=True)
    table.attrs["patients"] = size
    return table


def _effect(block: Block, inside: NDArray[np.float64], outside: NDArray[np.float64]) -> NDArray:
    (n_in, sum_in, squares_in), (n_out, sum_out, squares_out) = inside, outside
    if not block.numeric:
        return 2 * (np.arcsin(np.sqrt(sum_in / n_in)) - np.arcsin(np.sqrt(sum_out / n_out)))
    difference = sum_in / n_in - sum_out / n_out
    scatter = squares_in - sum_in**2 / n_in + squares_out - sum_out**2 / n_out
    # The floor keeps the effect finite where each side is constant, and rounding from making one.
    floor = np.maximum(abs(difference) / 10, 1e-4 * abs(sum_in / n_in))
    spread = np.maximum(np.sqrt(np.maximum(scatter, 0) / (n_in + n_out - 2)), floor)
    return np.where(np.minimum(n_in, n_out) >= _FEWEST_NUMBERS, difference / spread, np.nan)


def _p_values(block: Block, inside: NDArray[np.float64], outside: NDArray[np.float64]) -> NDArray:
    """Two-sided. Shares by the likelihood-ratio test; means by the weaker of two t-tests."""
    (n_in, sum_in, squares_in), (n_out, sum_out, squares_out) = inside, outside
    if not block.numeric:
        counts = np.array([[sum_in, n_in - sum_in], [sum_out, n_out - sum_out]])
        expected = counts.sum(axis=0) * counts.sum(axis=1, keepdims=True) / (n_in + n_out)
        # With Yates' correction, since a selection is often small and a code rare.
        counts += np.clip(expected - counts, -0.5, 0.5)
        return np.asarray(
            special.chdtrc(1, 2 * special.rel_entr(counts, expected).sum(axis=(0, 1)).clip(0))
        )
    scatter = np.maximum([squares_in - sum_in**2 / n_in, squares_out - sum_out**2 / n_out], 1e-12)
    sizes = np.array([n_in, n_out])
    # One wild reading misleads the pooled test, and a few like readings mislead Welch's.
    pooled = scatter.sum(axis=0) / (n_in + n_out - 2) * (1 / sizes).sum(axis=0)
    variance = np.maximum(pooled, (scatter / (sizes - 1) / sizes).sum(axis=0))
    t = abs(sum_in / n_in - sum_out / n_out) / np.sqrt(variance)
    return np.asarray(2 * special.stdtr(2 * sizes.min(axis=0), -t))


def suggest_name(features: Features, rows: Rows, taken: Collection[str] = ()) -> str | None:
    """A short name from what the patients' journeys, not their attributes, have in common."""
    for row in clear_differences(
        features, rows, None, 40, ("code", "measurement", "timing")
    ).itertuples():
        what = (row.title or row.feature).split("|")[-1]  # the last level of a path
        if row.kind in ("code", "measured") and row.effect > 0:
            name = what if row.kind == "code" else f"Measured {what}"
        elif row.kind == "measurement":
            name = f"{'High' if row.effect > 0 else 'Low'} {what}"
        elif row.kind == "timing":
            name = f"{'Late' if row.effect > 0 else 'Early'} {what}"
        else:
            continue
        name = _QUALIFIER.sub("", name)
        name = shorten(name, 40, placeholder="…") if " " in name[:39] else name[:40]
        if name not in taken:
            return str(name)
    return None


def telling_codes(features: Features, row: int, n: int) -> list[str]:
    """Titles of the codes that one patient has often and few others have at all."""
    journeys, codes = features.journeys, features.blocks[0]
    first, end = journeys.event_starts[journeys.visit_starts[row : row + 2]]
    own, times = np.unique(journeys.event_codes[first:end], return_counts=True)
    patients, carriers, _ = codes.totals[:, own]
    best = own[np.argsort(times * np.log(carriers / patients), kind="stable")[:n]]
    return [features.labels[codes.names[code]] for code in best]


def course(features: Features, rows: Rows, differences: pd.DataFrame, n: int) -> pd.DataFrame:
    """For each fifth of the journey, the share of visits with a code, or its mean value.

    The codes are the first `n` of `differences` that these patients have more of, or differently.
    """
    telling = differences["kind"].isin(["timing", "measurement"]) | (
        (differences["kind"] == "code") & (differences["effect"] > 0)
    )
    codes = differences.loc[telling, "feature"].unique()[:n].tolist()
    journeys = features.journeys
    vocabulary = journeys.vocabulary
    positions = pd.Index(vocabulary["name"]).get_indexer(codes)
    visits = pick(journeys.visit_starts, rows)[1]
    stage = (features.visit_position[visits] * len(STAGES)).astype(np.int64)
    starts, events = pick(journeys.event_starts, visits)
    event_stage, event_code = np.repeat(stage, np.diff(starts)), journeys.event_codes[events]

    table = np.empty((len(codes), len(STAGES)))
    for line, code in zip(table, positions, strict=True):
        found, values, out_of = np.flatnonzero(event_code == code), None, stage
        if journeys.event_values is not None and vocabulary["measured"].iloc[code]:
            found = found[np.isfinite(journeys.event_values[events[found]])]
            values, out_of = journeys.event_values[events[found]], event_stage[found]
        with np.errstate(invalid="ignore"):
            total = np.bincount(event_stage[found], values, len(STAGES))
            line[:] = total / np.bincount(out_of, minlength=len(STAGES))
    described = vocabulary.iloc[positions]
    return pd.DataFrame(table, pd.Index(codes, name="feature"), STAGES).assign(
        title=features.titles[positions],
        measure=np.where(described["measured"], "mean", "share"),
    )
