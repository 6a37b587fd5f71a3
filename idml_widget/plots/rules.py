"""Charts of a rule search."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from idml_widget.plots.style import GREY, PALETTE, as_text, colour, figure
from idml_widget.rules.results.numbers import percent, times

_CURVES = {
    "best_fitness": ("best nest", PALETTE[0]),
    "mean_fitness": ("mean nest", PALETTE[1]),
    "archive_fitness": ("archive's best 100", PALETTE[2]),
}
_FOREST_ROWS, _LONGEST_LABEL = 20, 46
_STEP_EDGES = [0, 1, 2, 4, 8, 16, np.inf]
_STEEP = 100
_MOST_POINTS = 500  # of one curve
# Viridis without its ends, which vanish on a dark or a light page.
_LIFT_COLOURS = ["#46549c", "#2a788e", "#22a884", "#7ad151", "#e5d520"]


def fitness_curves(
    history: pd.DataFrame,
    earlier: Mapping[str, pd.DataFrame] | None = None,
    until: int | None = None,
) -> go.Figure:
    """The fitness of the nests and of the archive by generation, from a miner's `history_`.

    `earlier` names other histories, which are drawn faintly. `until` fixes the end of the axis.
    """
    faint = [
        _curve(old, column, f"{as_text(name)}<br>{label}", shade).update(
            name="earlier runs", opacity=0.3, line_width=1.2, showlegend=False
        )
        for name, old in (earlier or {}).items()
        for column, (label, shade) in _CURVES.items()
    ]
    present = [_curve(history, column, *look) for column, look in _CURVES.items()]
    key = go.Scatter(x=[None], y=[None], mode="lines", name="earlier runs", opacity=0.6)
    key.update(line={"color": GREY, "width": 1.2}, showlegend=bool(earlier))
    histories = [history, *(earlier or {}).values()]
    ends = [len(other) - 1 for other in histories]
    values = np.concatenate(
        [other[["best_fitness", "mean_fitness"]].to_numpy(float).ravel() for other in histories]
    )
    # A few rules are often far fitter than the rest, which would flatten the mean to nothing.
    values = values[np.abs(values) > 0]
    steep = len(values) and 0 < _STEEP * values.min() < values.max()
    generations = {"title": {"text": "Generation"}, "range": [0, max(1, until or 0, *ends)]}
    return figure(
        [*faint, *present, key],
        xaxis=generations | {"domain": [0, 0.48]},
        xaxis2=generations | {"domain": [0.6, 1], "anchor": "y2"},
        yaxis={
            "title": {"text": "Fitness, log scale"},
            "type": "log",
            "dtick": 1,
            "tickformat": "~g",
        }
        if steep
        else {"title": {"text": "Fitness"}, "rangemode": "tozero"},
        # The archive rises by a fraction, which would not show beside the nests' hundredfold.
        yaxis2={"anchor": "x2", "nticks": 5},
        legend={"itemclick": False, "itemdoubleclick": False},
    )


def _curve(history: pd.DataFrame, column: str, label: str, shade: str) -> go.Scatter:
    rows = np.linspace(0, len(history) - 1, min(len(history), _MOST_POINTS)).round().astype(int)
    return go.Scatter(
        x=history.index[rows].tolist(),
        y=history[column].iloc[rows].tolist(),
        mode="lines" if len(history) > 1 else "markers",
        name=label,
        xaxis="x2" if column == "archive_fitness" else "x",
        yaxis="y2" if column == "archive_fitness" else "y",
        line={"color": shade, "width": 2.2},
        hovertemplate=f"{label}: %{{y:.3~g}}<br>generation %{{x}}<extra></extra>",
    )


def support_confidence(rules: pd.DataFrame, chosen: pd.DataFrame | None = None) -> go.Figure:
    """Rows of a miner's `rules_` by support and confidence, coloured by lift.

    Rules that are not confirmed are faint, and the rows in `chosen` are ringed. A point's
    `customdata` is its row label. Rules for a lower risk may have no support at all, so they go
    by the share of records that meet their conditions.
    """
    rules = rules.iloc[::-1]  # the first rules are drawn last, on top
    is_lower = bool((rules["improvement"] < 0).any())
    scale, back = (np.asarray, np.asarray) if is_lower else (np.log10, lambda at: 10**at)
    lift = scale(rules["lift"].to_numpy(float))
    low, high = (lift.min(), lift.max()) if len(lift) else (0, 1)
    ticks = [
        float(f"{back(at):.{2 if high - low > 0.3 else 3}g}") for at in np.linspace(low, high, 9)
    ]

    def across(some: pd.DataFrame) -> list[float]:
        return list(some["antecedent_count" if is_lower else "count"] / some["n_records"])

    solid = rules["confirmed"] | rules["p_value"].isna()
    hovers = [
        f"{_wrapped(description)}<br><b>{count:,} of {covered:,} ({percent(count / covered)})</b>"
        for description, count, covered in rules[
            ["description", "count", "antecedent_count"]
        ].to_numpy()
    ]
    points = go.Scatter(
        x=across(rules),
        y=rules["confidence"].tolist(),
        customdata=rules.index.tolist(),
        hovertext=hovers,
        hoverinfo="text",
        hoverlabel={"align": "left"},
        mode="markers",
        marker={
            "size": np.where(solid, 7, 5).tolist(),
            "opacity": np.where(solid, 0.9, 0.3).tolist(),
            "line": {"width": 0},
            "color": lift.tolist(),
            "colorscale": _LIFT_COLOURS,
            "colorbar": {
                "title": {"text": "Lift"},
                "thickness": 8,
                "outlinewidth": 0,
                "tickvals": scale(ticks[1::2]).tolist(),
                "ticktext": [f"{tick:,g}" for tick in ticks[1::2]],
            },
        },
    )
    chosen = rules.iloc[:0] if chosen is None else chosen
    ring = go.Scatter(
        x=across(chosen),
        y=chosen["confidence"].tolist(),
        mode="markers",
        marker={"symbol": "circle-open", "size": 16, "color": PALETTE[5], "line": {"width": 2.5}},
        hoverinfo="skip",
    )
    return figure(
        [points, ring],
        xaxis={
            "title": {"text": "Records with the conditions" if is_lower else "Support"},
            "type": "log",
            "tickformat": ".3~p",
            "dtick": "D2",
        },
        yaxis={"title": {"text": "Confidence"}, "tickformat": ".3~p", "rangemode": "tozero"},
        showlegend=False,
    )


def flights(flown: pd.DataFrame) -> go.Figure:
    """How far the cuckoos in a miner's `flights_` flew, and how many of their eggs hatched."""
    names = [f"{low}–{high}" if high < np.inf else f"{low}+" for low, high in pairwise(_STEP_EDGES)]
    everyone, hatched = (
        np.histogram(steps, _STEP_EDGES)[0]
        for steps in (flown["step"], flown["step"][flown["fate"] == "hatched"])
    )
    hover = "%{y:,} flights<extra></extra>"
    bars = [
        go.Bar(
            x=names,
            y=hatched.tolist(),
            name="hatched",
            marker_color=PALETTE[2],
            hovertemplate=hover,
        ),
        go.Bar(
            x=names,
            y=(everyone - hatched).tolist(),
            name="failed",
            marker_color=GREY,
            hovertemplate=hover,
        ),
    ]
    for bar in bars:
        bar.update(marker_line_width=0)
    return figure(
        bars,
        barmode="stack",
        xaxis={"title": {"text": "Lévy step"}, "type": "category"},
        yaxis={"title": {"text": "Flights"}},
        legend={"traceorder": "normal"},
    )


def forest(rules: pd.DataFrame | Mapping[str, pd.DataFrame], adjusted: bool = False) -> go.Figure:
    """Risk ratios with their 95% intervals, for the first 20 of some rules.

    Rows of `rules_` or of `shortlist()` show their crude and adjusted ratios. A result of
    `evaluate`, or a dict of them by name, shows the mined ratio beside the new ones: crude, or
    else `adjusted`. A ratio of zero or infinity is an arrowhead at the edge.
    """
    tables = {"other records": rules} if isinstance(rules, pd.DataFrame) else dict(rules)
    first = next(iter(tables.values())).head(_FOREST_ROWS)
    if "replicated" in first:
        ratio = f"{'adjusted_' * adjusted}risk_ratio"
        series = [("mined", first, f"mined_{ratio}")]
        series += [(name, table.reindex(first.index), ratio) for name, table in tables.items()]
    else:
        series = [("crude", first, "risk_ratio"), ("adjusted", first, "adjusted_risk_ratio")]
    estimates = [
        (name, table[[column, f"{column}_low", f"{column}_high"]].to_numpy(float))
        for name, table, column in series
        if column in table
    ]
    values = np.concatenate([[1.0], *(three.ravel() for _, three in estimates)])
    values = values[(values > 0) & (values < np.inf)]
    left, right = values.min() / 1.3, values.max() * 1.3

    traces = []
    for at, (name, three) in enumerate(estimates):
        middle, low, high = three.clip(left, right).T
        hovers = [
            f"{_wrapped(rule)}<br><b>{as_text(name)}: {times(x)} ({times(a)} to {times(b)})</b>"
            for rule, (x, a, b) in zip(first["description"], three, strict=True)
        ]
        trace = go.Scatter(
            x=middle.tolist(),
            y=(np.arange(len(first)) + 0.6 * ((at + 0.5) / len(estimates) - 0.5)).tolist(),
            error_x={
                "array": (high - middle).tolist(),
                "arrayminus": (middle - low).tolist(),
                "width": 0,
            },
            mode="markers",
            marker={
                "color": colour(at),
                "size": 8,
                "symbol": np.select(
                    [middle == left, middle == right], ["triangle-left", "triangle-right"], "square"
                ).tolist(),
            },
            name=as_text(name),
            hovertext=hovers,
            hoverinfo="text",
            hoverlabel={"align": "left"},
            cliponaxis=False,
        )
        traces.append(trace)
    steps = (1, 2, 5) if right / left < 300 else (1,)
    ticks = [step * 10.0**power for power in range(-6, 8) for step in steps]
    return figure(
        traces,
        height=70 + len(first) * max(34, 15 * len(traces)),
        xaxis={
            "title": {
                "text": "Adjusted risk ratio, log scale" if adjusted else "Risk ratio, log scale"
            },
            "type": "log",
            "range": np.log10([left, right]).tolist(),
            "tickvals": ticks,
            "ticktext": [f"{tick:,.6f}".rstrip("0").rstrip(".") for tick in ticks],
        },
        yaxis={
            "range": [len(first) - 0.5, -0.5],
            "tickvals": list(range(len(first))),
            "ticktext": [
                _row_label(rule, first["consequents"].nunique() > 1) for rule in first.itertuples()
            ],
            "showgrid": False,
        },
        shapes=[
            {
                "type": "line",
                "x0": 1,
                "x1": 1,
                "yref": "paper",
                "y0": 0,
                "y1": 1,
                "line": {"color": GREY, "width": 1.5},
            }
        ],
    )


def _row_label(rule: Any, with_consequent: bool) -> str:
    """The names of a rule's parts, over their titles."""
    names = " & ".join(sorted(rule.antecedents, key=rule.description.find))
    names += f" → {min(rule.consequents)}" * with_consequent
    titles = re.findall(r" \((.*?)\)(?= & | → )", rule.description)
    width = _LONGEST_LABEL // max(1, len(titles))
    lines = [
        f"<b>{as_text(_cut(names, _LONGEST_LABEL))}</b>",
        as_text(" & ".join(_cut(t, width) for t in titles)),
    ]
    return "<br>".join(filter(None, lines))


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _wrapped(description: str) -> str:
    lines = description.replace(" & ", "\n& ").replace(" → ", "\n→ ").split("\n")
    return "<br>".join(as_text(_cut(line, 70)) for line in lines)
