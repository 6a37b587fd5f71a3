"""What all charts share: colours, a quiet layout, and text that stays text."""

import html
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import plotly.graph_objects as go

if TYPE_CHECKING:
    from idml_widget.cohorts.study.state import Study

# The first six are Okabe and Ito's colours for colour-blind readers. All can be seen on white and
# on near-black, and none is grey, which means "not in any group".
PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00",
    "#7b66d2", "#999933", "#aa4499", "#44aa99", "#8c6d31", "#cc6677",
)  # fmt: skip
GREY = "#9aa0a6"


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def cohort_colour(study: "Study", name: str) -> str:
    """Once feedback has made some cohorts, the clusters of everyone else are paler."""
    shade = colour(study.colours[name])
    if name in study.feedback.groups or not study.taught:
        return shade
    own, grey = (bytes.fromhex(code[1:]) for code in (shade, "#b8bcc2"))
    return "#" + bytes(round(0.4 * a + 0.6 * b) for a, b in zip(own, grey, strict=True)).hex()


def as_text(text: object) -> str:
    """Escape a user's text: plotly reads tags, links, `%{...}` and `$...$` in labels."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def figure(traces: Sequence[Any], **layout: Any) -> go.Figure:
    """A figure with this package's look. A widget recolours its text and grid for the theme."""
    axis = {"automargin": True, "zeroline": False, "gridcolor": "#e8eaed", "title": {"standoff": 6}}
    look = {
        "colorway": PALETTE,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": axis,
        "yaxis": axis,
    }
    # plotly.js 4 has a button that uploads the chart. An exported figure must not offer it.
    modebar = {"remove": ["sendChartToCloud"]}
    return go.Figure(list(traces), {"template": {"layout": look}, "modebar": modebar, **layout})


def as_json(chart: go.Figure) -> dict[str, Any]:
    """The figure as plotly.js takes it."""
    plain: dict[str, Any] = json.loads(chart.to_json())
    return plain
