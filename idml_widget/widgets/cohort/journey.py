"""One patient's journey, laid out for js/cohort/panels/journey.ts to draw."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.learning.arrays import thinned
from idml_widget.cohorts.learning.aspects import kinds_of

_LINES, _CURVES, _POINTS = 12, 6, 60


def picture(features: Features, row: int, wanted: Collection[str] = ()) -> dict[str, Any]:
    """A lane for each kind of code and a curve for each measurement, with time from 0 to 1.

    There is room for the `wanted` codes, then for the rarest and for the most unusual values.
    """
    journeys = features.journeys
    timeline = journeys.timeline(journeys.ids[row])
    times = journeys.visit_times[journeys.visit_starts[row] : journeys.visit_starts[row + 1]]
    place = (times - times[0]) / np.ptp(times) if np.ptp(times) else np.full(len(times), 0.5)
    events = timeline.assign(at=place[timeline["visit"] - 1].round(3))
    by_code = events.groupby("code")
    codes = journeys.vocabulary.assign(kind=kinds_of(journeys.vocabulary)["kind"])
    codes = codes[codes["name"].isin(events["code"])]
    codes["label"] = [  # a lane says the kind already
        features.labels[c.name].removeprefix(f"{c.kind}: ") for c in codes.itertuples()
    ]
    mean = by_code["value"].mean()[codes["name"]].to_numpy()
    patients, carriers, _ = features.blocks[0].totals[:, codes.index]
    codes["interest"] = np.log(patients / carriers) * np.log1p(
        by_code.size()[codes["name"]].to_numpy()
    )
    if readings := features.block("measurement"):
        n, total, squares = readings.totals[:, codes.index]
        n = np.maximum(n, 1)
        spread = np.sqrt(np.maximum(squares / n - (total / n) ** 2, 1e-12))
        codes["interest"] = np.where(
            np.isnan(mean), codes["interest"], abs(mean - total / n) / spread
        )
    codes = codes.assign(
        interest=codes["interest"] + 100 * codes["name"].isin(wanted), read=~np.isnan(mean)
    )
    codes = codes.sort_values("interest", ascending=False, kind="stable")

    def marks(names: pd.Series) -> list[float]:
        return list(thinned(events.loc[events["code"].isin(names), "at"].unique(), _POINTS))

    kinds = codes[~codes["read"]].groupby("kind")
    room = max(_LINES // max(kinds.ngroups, 1), 2)
    lanes = []
    for kind, own in sorted(kinds, key=lambda lane: -lane[1]["interest"].max()):
        shown = own if len(own) <= room + 1 else own.head(room)
        lines = [
            {"label": c.label, "code": c.name, "at": marks(pd.Series([c.name]))}
            for c in shown.itertuples()
        ]
        if len(rest := own["name"].iloc[len(shown) :]):
            lines.append({"label": f"{len(rest)} others", "code": None, "at": marks(rest)})
        lanes.append({"kind": kind, "lines": lines})
    curves = []
    for code in codes[codes["read"]].head(_CURVES).itertuples():
        points = by_code.get_group(code.name)[["at", "value"]].dropna()
        at, values = thinned(points.to_numpy(), _POINTS).T.tolist()
        span = " to ".join(dict.fromkeys(map(as_text, points["value"].agg(["min", "max"]))))
        curves.append(
            {"label": code.label, "code": code.name, "at": at, "values": values, "range": span}
        )
    ends = [journeys.when(timeline["time"].iloc[at]) for at in (0, -1)]
    return {"lanes": lanes, "curves": curves, "ends": ends}


def as_text(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value.strftime("%Y-%m-%d %H:%M")).removesuffix(" 00:00")
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if abs(float(value)) >= 1000 else f"{value:.4g}"
    return str(value)
