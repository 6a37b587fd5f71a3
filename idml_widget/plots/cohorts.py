"""The charts of cohort discovery, from the tables that `CohortModel` returns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from idml_widget.cohorts.explain.features import in_words
from idml_widget.disclosure import STEP, Disclosure
from idml_widget.plots.style import (
    GREY,
    PALETTE,
    as_text,
    cohort_colour,
    figure,
    shortened,
    with_legend,
)

if TYPE_CHECKING:
    from idml_widget.cohorts.methods.results import Results

MORE, LESS = PALETTE[5], PALETTE[4]
_MOST_DOTS = 20_000  # SVG slows beyond this, and a page may hold only a few WebGL plots
_MOST_CENTRES = 3_000
_LINE = 36  # pixels for a label and the bar or strip under it


def label(row: Any) -> str:
    """A row of `explain` or `course` in words."""
    name = in_words(row.feature, row.title)
    kind = getattr(row, "kind", "")
    return {"timing": f"when: {name}", "measured": f"measured: {name}"}.get(kind, name)


def both_sides(row: Any) -> list[str]:
    """The inside and the outside of a row of `explain`, each with its denominator."""
    sides = (row.inside, row.n_inside, row.of_inside), (row.outside, row.n_outside, row.of_outside)
    return [
        f"{amount(row, value)} ({n:,} of {of:,})"
        if row.measure == "share"
        else f"{amount(row, value)} (n = {of:,})"
        for value, n, of in sides
    ]


def _of(row: Any, patients: int | None) -> str:
    """The denominator of a share, unless it is all the patients who were explained."""
    return f" of {row.of_inside:,}" * (row.measure == "share" and row.of_inside != patients)


def amount(row: Any, value: float) -> str:
    """A share or mean of that row in words."""
    if np.isnan(value):
        return ""
    if getattr(row, "kind", "") == "timing":
        return f"{value:.0%} in"
    if row.measure == "share":
        return "<1%" if 0 < value < 0.005 else f"{value:.0%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def cohort_map(
    model: "Results", cohorts: Sequence[str] | None = None, *, min_count: int = 1
) -> go.Figure:
    """The map, of all or some cohorts. It holds no ids, and its dots are not in order of id.

    With a `min_count`, each dot is the centre of at least so many patients.
    """
    now, disclosure = model.snapshot(), Disclosure(min_count)
    layout = now.layout_.astype(float)
    if not disclosure.applies:
        layout = layout.sample(min(len(layout), _MOST_DOTS), random_state=0)
    parts = {
        name: part.to_numpy()
        for name, part in layout.groupby(now.labels_, observed=True)
        if (cohorts is None or name in cohorts) and disclosure.release(len(part)) > 0
    }
    if disclosure.applies:
        sizes = {name: disclosure.release(len(part)) for name, part in parts.items()}
        each = max(min_count, sum(sizes.values()) // _MOST_CENTRES)
        # A released size may be up to a step too large.
        counts = {name: max(int((size - STEP + 1) // each), 1) for name, size in sizes.items()}
        parts = {name: _centres(part, counts[name]) for name, part in parts.items()}
    size = round(min(max(52 / max(sum(map(len, parts.values())), 1) ** 0.3, 2.5), 12), 1)
    traces = [
        go.Scatter(
            x=part[:, 0].tolist(),
            y=part[:, 1].tolist(),
            name=as_text(name),
            mode="markers",
            marker={"color": cohort_colour(now.study, name), "size": size, "opacity": 0.75},
            hoverinfo="name",
            hoverlabel={"namelength": -1},
        )
        for name, points in parts.items()
        for part in [points[np.lexsort(points.T)].round(2 if disclosure.applies else 3)]
    ]
    axes = {"xaxis": {"visible": False}, "yaxis": {"visible": False, "scaleanchor": "x"}}
    return with_legend(figure(traces, legend={"itemsizing": "constant"}, **axes))


def _centres(points: np.ndarray, count: int) -> np.ndarray:
    """The means of `count` equal sets of neighbours, found by halving along the wider side."""
    if count == 1:
        return np.asarray(points.mean(axis=0, keepdims=True))
    points = points[np.argsort(points[:, points.std(axis=0).argmax()], kind="stable")]
    cut = len(points) * (count // 2) // count
    return np.vstack(
        [_centres(points[:cut], count // 2), _centres(points[cut:], count - count // 2)]
    )


def effects(explained: pd.DataFrame) -> go.Figure:
    """A bar for each feature: its length the size of the effect, its colour the direction."""
    rows = list(explained.itertuples())
    sizes = explained["effect"].abs()
    most = explained.attrs.get("patients")
    bars = go.Bar(
        x=sizes.tolist(),
        y=list(range(len(rows))),
        orientation="h",
        width=0.3,
        marker={"color": [MORE if row.effect > 0 else LESS for row in rows], "cornerradius": 2},
        text=[
            as_text(f"{amount(r, r.inside)}{_of(r, most)} vs {amount(r, r.outside)}") for r in rows
        ],
        textposition="outside",
        constraintext="none",
        cliponaxis=False,
        hovertext=[
            f"{as_text(label(row))}<br>{'<br>against '.join(map(as_text, both_sides(row)))}"
            f"<br>effect {row.effect:+.2f}"
            for row in rows
        ],
        hoverinfo="text",
    )
    title = "Effect size (orange: more or later; blue: less or earlier)"
    xaxis = {"range": [0, sizes.max() * 1.7], "title": {"text": title, "font": {"size": 11}}}
    return _labelled_lines(bars, rows, xaxis | {"showgrid": False}, below=44)


def course(table: pd.DataFrame) -> go.Figure:
    """A strip for each code along the journey, darker where it is commoner or its value higher."""
    values = table.drop(columns=["title", "measure"])
    rows = list(table.reset_index().itertuples())
    # A share is shaded from zero. A mean has no natural zero, so it is shaded within its own range.
    low = values.min(axis=1).where(table["measure"] == "mean", 0)
    shades = values.sub(low, axis=0).div(values.max(axis=1) - low, axis=0).fillna(0)
    cells = [(line, stage) for line in range(len(rows)) for stage in range(values.shape[1])]
    strips = go.Bar(
        base=[stage + 0.02 for _, stage in cells],
        x=[0.96] * len(cells),
        y=[line + 0.04 for line, _ in cells],
        orientation="h",
        width=0.44,
        marker={"color": [f"rgba(86,180,233,{0.08 + 0.6 * shades.iat[c]:.2f})" for c in cells]},
        text=[as_text(amount(rows[cell[0]], values.iat[cell])) for cell in cells],
        textposition="inside",
        insidetextanchor="middle",
        constraintext="none",
        textangle=0,
        hoverinfo="skip",
    )
    ticks = {"tickvals": [0.5, 2.5, 4.5], "ticktext": ["first visits", "middle", "last visits"]}
    xaxis = ticks | {"range": [0, values.shape[1]], "showgrid": False}
    return _labelled_lines(strips, rows, xaxis, below=24)


def _labelled_lines(bars: go.Bar, rows: list[Any], xaxis: dict[str, Any], below: int) -> go.Figure:
    """Labels go above their bars, since clinical titles are too long to stand beside them."""
    place = {"xref": "paper", "x": 0, "xanchor": "left", "yanchor": "bottom", "showarrow": False}
    texts = shortened(map(label, rows), 54)
    return figure(
        [bars],
        annotations=[place | {"y": y - 0.14, "text": as_text(t)} for y, t in enumerate(texts)],
        xaxis=xaxis | {"fixedrange": True},
        yaxis={"visible": False, "range": [len(rows) - 0.6, -0.7], "fixedrange": True},
        barmode="overlay",
        height=_LINE * len(rows) + below,
        margin={"l": 0, "r": 0, "t": 0, "b": below},
    )


def loss(losses: Sequence[float]) -> go.Figure:
    """The training loss at each step of a round."""
    steps = list(range(1, len(losses) + 1))
    line = go.Scatter(x=steps, y=list(losses), mode="lines", line={"color": PALETTE[4]}, name="")
    return figure([line], xaxis={"title": "Training step"}, yaxis={"title": "Loss"})


def scores(history: pd.DataFrame, evaluated: pd.DataFrame | None = None) -> go.Figure:
    """The share of answers foreseen and, given `evaluate(by_round=True)`, the unlinked scores."""
    lines = [("Answers foreseen", history["held_back"], GREY, "dot")]
    if evaluated is not None:
        unlinked = evaluated.xs("unlinked", level=1)
        names = {"nmi": "NMI", "ari": "ARI", "purity": "Purity"}
        for (score, name), shade in zip(names.items(), PALETTE, strict=False):
            lines.append((name, unlinked[score], shade, "solid"))
    traces = [
        go.Scatter(
            x=values.index.tolist(),
            y=values.tolist(),
            name=name,
            mode="lines+markers",
            line={"color": shade, "dash": dash},
            hovertemplate="%{y:.2f}",
        )
        for name, values, shade, dash in lines
        if values.notna().any()
    ]
    rounds = {"title": "Round", "dtick": max(1, len(history) // 8), "showgrid": False}
    return figure(traces, xaxis=rounds, yaxis={"range": [-0.05, 1.05]}, hovermode="x unified")
