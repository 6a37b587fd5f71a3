"""The parts of an HTML page. Every string is escaped unless it is already `Html`."""

import html
import math
from collections.abc import Iterable, Sequence

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

_STYLE = """
body { max-width: 980px; margin: 2.5em auto; padding: 0 1.2em; background: #fff; color: #1d2330;
  font: 15px/1.55 -apple-system, "Segoe UI", Inter, Roboto, system-ui, sans-serif; }
h2 { font-size: 1.35em; margin-top: 2em; padding-bottom: .2em; border-bottom: 1px solid #d5d9e0; }
h3 { font-size: 1.05em; margin: 1.6em 0 .4em; }
h1 { margin-bottom: .2em; }
div:has(> table) { overflow-x: auto; }
table { margin: 1em 0 .5em; border-collapse: collapse; font-size: 13.5px; }
th, td { padding: .3em .7em; border-bottom: 1px solid #e9ebef; text-align: right;
  vertical-align: top; font-variant-numeric: tabular-nums; }
td { white-space: nowrap; }
th { border-bottom-color: #9aa0a6; vertical-align: bottom; }
:is(th, td):first-child { min-width: 12em; padding-left: 0; }
:is(th, td):first-child, .texts-2 :is(th, td):nth-child(-n+2), .texts-3 :is(th, td):nth-child(-n+3)
  { text-align: left; white-space: normal; }
aside, small, summary { color: #5b6474; font-size: 13px; }
.caution { padding: .5em .9em; border-radius: 6px; background: #fff4e0; color: #6b3a00; }
.swatch { display: inline-block; width: .7em; height: .7em; margin-right: .5em;
  border-radius: 50%; }
@media print { body { margin: 0; print-color-adjust: exact; } h2, h3 { break-after: avoid; }
  tr, .plotly-graph-div { break-inside: avoid; } }
"""
# The page may run its own scripts but reach nothing outside itself.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:"
)


class Html(str):
    """Text that is markup."""


def tag(name: str, *children: object) -> Html:
    inside = (c if isinstance(c, Html) else html.escape(str(c)) for c in children)
    return Html(f"<{name}>{''.join(inside)}</{name}>\n")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], texts: int = 1) -> Html:
    """The first `texts` columns are set to the left, and the others as numbers."""
    lines = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    inside = tag("table", tag("tr", *(tag("th", cell) for cell in header)), *lines)
    return Html(f'<div class="texts-{texts}">{inside}</div>\n')


def caution(text: str) -> Html:
    return Html(f'<p class="caution">{html.escape(text)}</p>\n')


def swatch(colour: str) -> Html:
    return Html(f'<span class="swatch" style="background:{colour}"></span>')


def interval(value: float, low: float, high: float, form: str) -> str:
    """As "12% (8%–17%)"; without what is not known."""
    if math.isnan(value):
        return ""
    return form.format(value) + f" ({form}–{form})".format(low, high) * (not math.isnan(low))


def in_a_row(items: Iterable[object], form: str = "{}") -> str:
    """As "a, b and c"."""
    *others, last = [form.format(item) for item in items] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def chart(figure: go.Figure, height: int = 320) -> Html:
    config = {"displaylogo": False, "modeBarButtons": [["toImage"]]}
    size = f"{figure.layout.height or height}px"
    return Html(
        figure.to_html(config, full_html=False, include_plotlyjs=False, default_height=size)
    )


def document(title: str, parts: Iterable[Html]) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"{tag('title', title)}<style>{_STYLE}</style>\n<script>{get_plotlyjs()}</script>\n"
        f"{tag('body', tag('h1', title), *parts)}</html>\n"
    )
