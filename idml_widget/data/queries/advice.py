"""What to say when a pattern matches nothing."""

import re
from typing import TYPE_CHECKING

from idml_widget.data.queries.syntax import Term
from idml_widget.spelling import did_you_mean

if TYPE_CHECKING:
    from idml_widget.data.queries.catalog import Catalog

_MOST_LISTED = 12


def advice(catalog: "Catalog", term: Term) -> str:
    """Near names. A category whose values nearly tell patients apart gives none."""
    text, table = term.choices[0], catalog.table
    if term.subject is None:
        return _about_words(catalog, text)
    name = catalog.field_named(term.subject) or ""
    own, kind = table[table["field"] == name], catalog.fields[name]
    if kind == "category" and len(own) > max(2, own["count"].sum() / 5):
        return ""
    near = did_you_mean(text, own["value"]).replace(" '", f" '{name}=")
    few = 0 < len(own) <= _MOST_LISTED and kind != "set"
    return near or (f" Its values are {', '.join(own['value'])}." if few else "")


def _about_words(catalog: "Catalog", text: str) -> str:
    if name := catalog.field_named(text):
        return f" It is a field: write FIELD=value, as in '{name}=...'."
    table = catalog.table
    words = sorted(set(re.findall(r"[a-z]{4,}", " ".join(table["title"]).lower())))
    unknown = [word for word in text.split() if not catalog.worded(word).any()]
    codes = table["value"][table["field"].isin(catalog.usual_fields)]
    return "".join(did_you_mean(word, words) for word in unknown[:1]) or did_you_mean(
        text, [*catalog.fields, *codes]
    )
