"""The one query language and word search, for filters, pickers, tables and groups."""

from idml_widget.data.queries.catalog import Catalog, Found, NoMatchError
from idml_widget.data.queries.choice import Choice
from idml_widget.data.queries.syntax import Clause, Term, parse

__all__ = ["Catalog", "Choice", "Clause", "Found", "NoMatchError", "Term", "parse"]
