"""What all charts share: colours, a quiet layout, and text that stays text."""

import html
import json
from collections.abc import Iterable, Sequence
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
_LEGEND_ENTRIES, _LEGEND_LINE = 20, 20  # at most so many, of so many pixels


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def cohort_colour(study: "Study", name: str) -> str:
    return shade(*study.look(name))


def shade(index: int, pale: bool) -> str:
    if not pale:
        return colour(index)
    own, grey = (bytes.fromhex(code[1:]) for code in (colour(index), "#b8bcc2"))
    return "#" + bytes(round(0.4 * a + 0.6 * b) for a, b in zip(own, grey, strict=True)).hex()


def translucent(code: str, opacity: float) -> str:
    return f"rgba({','.join(map(str, bytes.fromhex(code[1:])))},{opacity})"


def shortened(texts: Iterable[str], longest: int) -> list[str]:
    """Each text cut at its end or, where that would make two alike, where they are the same."""
    texts = list(texts)
    cut = [text if len(text) <= longest else f"{text[: longest - 1]}…" for text in texts]

    def telling(text: str, short: str) -> str:
        alike = {other for other, own in zip(texts, cut, strict=True) if own == short} - {text}
        if not alike:
            return short
        same = max(n for n in range(len(text) + 1) if any(o[:n] == text[:n] for o in alike))
        head = longest // 2
        start = max(text.rfind(" ", 0, same) + 1, same - head // 2)
        return f"{text[: head - 1]}…{shortened([text[start:]], longest - head)[0]}"

    return list(map(telling, texts, cut))


def as_text(text: object) -> str:
    """Escape a user's text: plotly reads tags, links, `%{...}` and `$...$` in labels."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


class Figure(go.Figure):
    def write_html(self, *args: Any, **options: Any) -> Any:
        """As plotly's, which makes a figure taller than its window by the page's margins."""
        fitting = {
            "default_height": "calc(100vh - 16px)",
            "post_script": "document.body.style.height = 'auto';",
        }
        return super().write_html(
            *args, **fitting | options if options.get("full_html", True) else options
        )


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
    return Figure(list(traces), {"template": {"layout": look}, "modebar": modebar, **layout})


def with_legend(chart: go.Figure) -> go.Figure:
    """A legend beside the chart that never scrolls: it says how many entries it has no room for."""
    entries = [trace for trace in chart.data if trace.showlegend is not False]
    room = _LEGEND_ENTRIES if len(entries) <= _LEGEND_ENTRIES else _LEGEND_ENTRIES - 1
    names = shortened((html.unescape(trace.name) for trace in entries), 32)
    for index, (trace, name) in enumerate(zip(entries, names, strict=True)):
        trace.update(name=as_text(name), showlegend=index < room)
    if len(entries) > room:
        more = f"and {len(entries) - room} more"
        chart.add_scatter(x=[None], y=[None], name=more, mode="markers", marker={"opacity": 0})
    legend = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "tracegroupgap": 0}
    needed = _LEGEND_LINE * min(len(entries), _LEGEND_ENTRIES) + 80
    if needed > (chart.layout.height or 320):
        chart.update_layout(height=needed)
    return chart.update_layout(legend=legend, showlegend=True)


def as_json(chart: go.Figure) -> dict[str, Any]:
    """The figure as plotly.js takes it."""
    plain: dict[str, Any] = json.loads(chart.to_json())
    return plain
