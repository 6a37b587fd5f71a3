"""The parts of an HTML page. Every string is escaped unless it is already `Html`."""

import html
from collections.abc import Iterable, Sequence

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

_STYLE = """
body { max-width: 920px; margin: 2.5em auto; padding: 0 1.2em; background: #fff; color: #1d2330;
  font: 15px/1.55 -apple-system, "Segoe UI", Inter, Roboto, system-ui, sans-serif; }
h2 { margin-top: 2em; padding-bottom: .2em; border-bottom: 1px solid #d5d9e0; }
h3 { margin: 2em 0 .4em; }
table { margin: 1em 0; border-collapse: collapse; font-size: 14px; }
th, td { padding: .3em .7em; border-bottom: 1px solid #e9ebef; text-align: right;
  vertical-align: top; font-variant-numeric: tabular-nums; white-space: nowrap; }
th:first-child, td:first-child { padding-left: 0; text-align: left; white-space: normal; }
aside { color: #5b6474; font-size: 13px; }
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


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    lines = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("tr", *(tag("th", cell) for cell in header)), *lines)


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
