import html
import re

from idml_widget.reporting.report import report


def written(*results, stability=False, **options):
    """The report without plotly.js, or the random ids of its charts."""
    page = report(*results, stability=stability, **options)
    return re.sub(r"[0-9a-f-]{36}", "", page[page.rindex("<body>") :])


def read(page):
    """Its words, with a bar between cells."""
    text = re.sub(r"(?s)<script.*?</script>", "", page)
    text = re.sub(r"<[^>]+>", " ", re.sub(r"</t[dh]>", " |", text))
    return " ".join(html.unescape(text).split())
