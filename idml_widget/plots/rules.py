"""Charts of a rule search."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from idml_widget.plots.style import GREY, PALETTE, as_text, figure

_CURVES = {"best_fitness": ("best nest", PALETTE[0]), "mean_fitness": ("mean", PALETTE[1])}
_STEEP = 100
_MOST_POINTS = 500  # of one curve
# Viridis without its ends, which vanish on a dark or a light page.
_LIFT_COLOURS = ["#46549c", "#2a788e", "#22a884", "#7ad151", "#e5d520"]


def fitness_curves(
    history: pd.DataFrame,
    earlier: Mapping[str, pd.DataFrame] | None = None,
    until: int | None = None,
) -> go.Figure:
    """Best and mean fitness by generation, from a miner's `history_`.

    `earlier` names other histories, which are drawn faintly. `until` fixes the end of the axis.
    """
    faint = [
        _curve(old, column, f"{as_text(name)}<br>{label}", colour).update(
            name="earlier runs", opacity=0.3, line_width=1.2, showlegend=False
        )
        for name, old in (earlier or {}).items()
        for column, (label, colour) in _CURVES.items()
    ]
    present = [_curve(history, column, *look) for column, look in _CURVES.items()]
    key = go.Scatter(x=[None], y=[None], mode="lines", name="earlier runs", opacity=0.6)
    key.update(line={"color": GREY, "width": 1.2}, showlegend=bool(earlier))
    histories = [history, *(earlier or {}).values()]
    ends = [len(other) - 1 for other in histories]
    values = np.concatenate([other[list(_CURVES)].to_numpy(float).ravel() for other in histories])
    # A few rules are often far fitter than the rest, which would flatten the mean to nothing.
    steep = len(values) and 0 < _STEEP * values.min() < values.max()
    return figure(
        [*faint, *present, key],
        xaxis={"title": {"text": "Generation"}, "range": [0, max(1, until or 0, *ends)]},
        yaxis={
            "title": {"text": "Fitness, log scale"},
            "type": "log",
            "dtick": 1,
            "tickformat": "~g",
        }
        if steep
        else {"title": {"text": "Fitness"}, "rangemode": "tozero"},
        legend={"itemclick": False, "itemdoubleclick": False},
    )


def _curve(history: pd.DataFrame, column: str, label: str, colour: str) -> go.Scatter:
    rows = np.linspace(0, len(history) - 1, min(len(history), _MOST_POINTS)).round().astype(int)
    return go.Scatter(
        x=history.index[rows].tolist(),
        y=history[column].iloc[rows].tolist(),
        mode="lines" if len(history) > 1 else "markers",
        name=label,
        line={"color": colour, "width": 2.2},
        hovertemplate=f"{label}: %{{y:.3~g}}<br>generation %{{x}}<extra></extra>",
    )


def support_confidence(rules: pd.DataFrame, chosen: pd.DataFrame | None = None) -> go.Figure:
    """Rows of a miner's `rules_` by support and confidence, coloured by lift.

    Rules that are not confirmed are faint, and the rows in `chosen` are ringed. A point's
    `customdata` is its row label.
    """
    rules = rules.iloc[::-1]  # the first rules are drawn last, on top
    lift = np.log10(rules["lift"].to_numpy(float))
    low, high = (lift.min(), lift.max()) if len(lift) else (0, 1)
    ticks = [
        float(f"{10**at:.{2 if high - low > 0.3 else 3}g}") for at in np.linspace(low, high, 9)
    ]
    solid = rules["confirmed"] | rules["p_value"].isna()
    hovers = [
        f"{_wrapped(description)}<br><b>{count:,} records, lift {times:,.1f}</b>"
        for description, count, times in rules[["description", "count", "lift"]].to_numpy()
    ]
    points = go.Scatter(
        x=rules["support"].tolist(),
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
                "tickvals": np.log10(ticks[1::2]).tolist(),
                "ticktext": [f"{tick:,g}" for tick in ticks[1::2]],
            },
        },
    )
    chosen = rules.iloc[:0] if chosen is None else chosen
    ring = go.Scatter(
        x=chosen["support"].tolist(),
        y=chosen["confidence"].tolist(),
        mode="markers",
        marker={"symbol": "circle-open", "size": 16, "color": PALETTE[5], "line": {"width": 2.5}},
        hoverinfo="skip",
    )
    return figure(
        [points, ring],
        xaxis={"title": {"text": "Support"}, "type": "log", "tickformat": ".3~p", "dtick": "D2"},
        yaxis={"title": {"text": "Confidence"}, "tickformat": ".3~p", "rangemode": "tozero"},
        showlegend=False,
    )


def _wrapped(description: str) -> str:
    lines = description.replace(" & ", "\n& ").replace(" → ", "\n→ ").split("\n")
    return "<br>".join(as_text(line if len(line) <= 70 else f"{line[:69]}…") for line in lines)
