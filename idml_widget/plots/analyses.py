"""The charts of outcomes, courses and stability, from the tables that `CohortModel` returns."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from idml_widget.plots.style import (
    GREY,
    PALETTE,
    as_text,
    figure,
    shade,
    shortened,
    translucent,
    with_legend,
)

if TYPE_CHECKING:
    from idml_widget.cohorts.analysis.stability import Stability

_ROW = 28  # pixels for a cohort's dot and whiskers
_AT_RISK_ROW = 18
_MOST_BANDS = 6  # more intervals would hide each other, and the curves
_MOST_STEPS = 400
_GUIDE = {"color": GREY, "dash": "dot", "width": 1}


def outcomes(table: pd.DataFrame) -> go.Figure:
    """Risks with their intervals or, given `time=`, Kaplan-Meier curves with numbers at risk."""
    if "at_risk" in table:
        return _curves(table)
    masked = table.attrs.get("masked", {})
    notes = [
        f"{row.risk:.1%}  ({row.events:,.0f} of {row.patients:,.0f})"
        if row.risk >= 0
        else f"{masked[row.Index]} events"
        if row.Index in masked
        else "not known"
        for row in table.itertuples()
    ]
    title = f"Risk ({table.attrs.get('outcome', 'outcome')}), with 95% interval"
    top = np.nan_to_num(table["risk_high"].max()) or 1
    xaxis = {"title": {"text": as_text(title)}, "tickformat": ".3~p"}
    return _whiskers(table, "risk", notes, xaxis | {"range": [-0.02 * top, 1.04 * top]})


def stability(result: "Stability") -> go.Figure:
    """Each cohort's mean overlap with its match in the repeats, and the range over them."""
    table = result.by_cohort
    notes = [
        f"{row.stability:.2f}  {row.verdict}" if row.verdict else "" for row in table.itertuples()
    ]
    xaxis = {"title": {"text": "Overlap with its match in a repeat (Jaccard)"}}
    chart = _whiskers(table, "stability", notes, xaxis | {"range": [-0.02, 1.02]})
    return chart.add_vline(0.75, line=_GUIDE, layer="below")


def cohort_count(result: "Stability") -> go.Figure:
    """How well each number of clusters comes back, before any feedback: to choose `n_cohorts`."""
    table, best = result.by_count, result.best_count
    counts = table.index.tolist()
    agreement = go.Scatter(
        x=counts,
        y=table["agreement"].round(2).tolist(),
        customdata=table["silhouette"].round(2).tolist(),
        hovertemplate="%{x} clusters: agreement %{y}, silhouette %{customdata}<extra></extra>",
        mode="lines+markers",
        line={"color": PALETTE[0]},
        marker={
            "size": [13 if count == best else 7 for count in counts],
            "opacity": 1,
            "line": {"width": 0},
        },
    )
    band = _band(counts, table["agreement_low"], table["agreement_high"], PALETTE[0], digits=2)
    return figure(
        [band, agreement],
        xaxis={"title": {"text": "Number of clusters"}, "dtick": 1, "showgrid": False},
        yaxis={"title": {"text": "Agreement with repeats (ARI)"}, "range": [-0.05, 1.05]},
        showlegend=False,
        height=260,
    ).add_hline(0.75, line=_GUIDE, layer="below")


def course_of(table: pd.DataFrame) -> go.Figure:
    """Each cohort's mean or share in the middle of each period, with its 95% interval."""
    measure, cohorts = "mean" if "mean" in table else "share", table.index.unique("cohort")
    bands, lines, form = [], [], ".3~r" if measure == "mean" else ".3~p"
    for name, colour in _colours(table, cohorts).items():
        own = table.loc[name]
        middles, low, high = (own.index + own["end"]) / 2, *_ends(own, measure)
        if len(cohorts) <= _MOST_BANDS:
            known = low.notna()
            bands.append(_band(middles[known], low[known], high[known], colour, group=name))
        hover = f"%{{y:{form}}} (%{{customdata[0]:{form}}} to %{{customdata[1]:{form}}})"
        lines.append(
            go.Scatter(
                x=middles.tolist(),
                y=_rounded(own[measure]),
                customdata=list(zip(*map(_rounded, (low, high, own["patients"])), strict=True)),
                hovertemplate=f"{hover}, n = %{{customdata[2]:,}}",
                name=as_text(name),
                legendgroup=as_text(name),
                mode="lines+markers",
                line={"color": colour, "width": 2},
                marker={"size": 5},
            )
        )
    what = shortened([table.attrs.get("of", "")], 36)[0]
    yaxis = {"title": {"text": as_text(f"{what}, mean" if measure == "mean" else f"With {what}")}}
    chart = figure(
        [*bands, *lines],
        xaxis={"title": {"text": as_text(table.attrs.get("time", "Time"))}},
        yaxis=yaxis | ({"tickformat": form, "rangemode": "tozero"} if measure == "share" else {}),
        height=340,
    )
    return with_legend(chart)


def _curves(table: pd.DataFrame) -> go.Figure:
    cohorts, ticks = table.index.unique("cohort"), table.attrs["ticks"]
    bands, lines, numbers = [], [], []
    released = table.attrs["step"] is not None
    for row, (name, colour) in enumerate(_colours(table, cohorts).items()):
        own = table.loc[name]
        at_risk = np.append(own["at_risk"], np.nan if released else 0)[
            own.index.searchsorted(ticks)
        ]
        own = own.dropna(subset="survival")
        own = own.iloc[
            np.unique(np.linspace(0, len(own) - 1, _MOST_STEPS * bool(len(own))).round())
        ]
        # A released curve is known only at its points: a step would say when nothing happened.
        shape = "linear" if released else "hv"
        if len(cohorts) <= _MOST_BANDS:
            bands.append(_band(own.index, *_ends(own, "survival"), colour, shape, name))
        lines.append(
            go.Scatter(
                x=own.index.tolist(),
                y=_rounded(own["survival"]),
                customdata=list(zip(*map(_rounded, _ends(own, "survival")), strict=True)),
                hovertemplate="%{y:.1%} (%{customdata[0]:.1%} to %{customdata[1]:.1%}) at %{x}",
                name=as_text(name),
                legendgroup=as_text(name),
                mode="lines",
                line={"color": colour, "width": 2, "shape": shape},
            )
        )
        numbers.append(
            go.Scatter(
                x=ticks,
                y=[row] * len(ticks),
                text=["–" if np.isnan(n) else f"{n:,.0f}" for n in at_risk],
                mode="text",
                yaxis="y2",
                hoverinfo="skip",
                showlegend=False,
                cliponaxis=False,
            )
        )
    plot, gap, below = 230, 44, _AT_RISK_ROW * (len(cohorts) + 1)
    whole, end = plot + gap + below, max(ticks[-1], table.index.get_level_values("time").max())
    names = [
        f'{as_text(name)} <span style="color:{colour}">●</span>'
        for name, colour in zip(
            shortened(cohorts, 30), _colours(table, cohorts).values(), strict=True
        )
    ]
    free_of = as_text(shortened([table.attrs["outcome"]], 30)[0])
    return figure(
        [*bands, *lines, *numbers],
        xaxis={
            "title": {"text": as_text(table.attrs["time"])},
            "tickvals": ticks,
            "range": [-0.04 * end, 1.04 * end],
        },
        yaxis={
            "title": {"text": f"Survival ({free_of})"},
            "tickformat": ".3~p",
            "range": [max(min(np.nan_to_num(table["survival_low"].min()), 0.9) - 0.05, 0), 1.01],
            "domain": [(gap + below) / whole, 1],
        },
        yaxis2={
            "domain": [0, below / whole],
            "range": [len(cohorts) - 0.5, -1.5],
            "tickvals": list(range(-1, len(cohorts))),
            "ticktext": ["<b>At risk</b>", *names],
            "showgrid": False,
            "fixedrange": True,
        },
        showlegend=False,  # the numbers at risk name every curve
        height=whole + 16,
    )


def _whiskers(table: pd.DataFrame, measure: str, notes: list[str], xaxis: Any) -> go.Figure:
    """A dot with whiskers for each cohort, its name on the left and a note on the right."""
    rows, (low, high) = list(range(len(table))), _ends(table, measure)
    digits = 2 if measure == "stability" else 4
    traces = [
        go.Scatter(
            x=[round(x, digits) for x in (low[name], table.at[name, measure], high[name])],
            y=[row] * 3,
            mode="lines+markers",
            line={"color": colour, "width": 2},
            marker={"size": [0, 10, 0], "opacity": 1, "line": {"width": 0}},
            name=as_text(name),
            hovertemplate="%{x}",
            cliponaxis=False,
        )
        for row, (name, colour) in enumerate(_colours(table, table.index).items())
    ]
    side = {"tickvals": rows, "range": [len(rows) - 0.5, -0.5], "fixedrange": True}
    return figure(
        [*traces, go.Scatter(x=[None], y=[0], yaxis="y2")],
        xaxis=xaxis,
        yaxis=side | {"ticktext": [f"{as_text(name)} " for name in shortened(table.index, 30)]},
        yaxis2=side
        | {"ticktext": [f"  {as_text(note)}" for note in notes]}
        | {"overlaying": "y", "side": "right", "showgrid": False},
        showlegend=False,
        height=_ROW * len(rows) + 64,
    )


def _band(
    x: Any,
    low: pd.Series,
    high: pd.Series,
    colour: str,
    shape: str = "linear",
    group: str = "",
    digits: int | None = None,
) -> go.Scatter:
    x, ends = np.asarray(x, float), [end.to_numpy() for end in (low, high)]
    if shape == "hv":
        x, ends = x.repeat(2)[1:], [end.repeat(2)[:-1] for end in ends]
    outline = pd.Series(np.concatenate([ends[0], ends[1][::-1]]))
    return go.Scatter(
        x=[*x.tolist(), *x[::-1].tolist()],
        y=_rounded(outline if digits is None else outline.round(digits)),
        fill="toself",
        fillcolor=translucent(colour, 0.14),
        mode="none",
        hoverinfo="skip",
        showlegend=False,
        legendgroup=as_text(group),
    )


def _ends(table: pd.DataFrame, measure: str) -> tuple[pd.Series, pd.Series]:
    return table[f"{measure}_low"], table[f"{measure}_high"]


def _rounded(values: pd.Series) -> list[float | None]:
    """To four digits, which is all that a chart shows: more could tell an exact count."""
    return [None if np.isnan(x) else x if x % 1 == 0 else float(f"{x:.4g}") for x in values]


def _colours(table: pd.DataFrame, cohorts: pd.Index) -> dict[str, str]:
    """Those of the map, which the model's tables carry."""
    worn = table.attrs.get("colours", {})
    return {name: shade(*worn.get(name, (index, False))) for index, name in enumerate(cohorts)}
