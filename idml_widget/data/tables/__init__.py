"""The one table reader: any file or in-memory table in, Arrow batches out."""

from idml_widget.data.tables.names import Columns
from idml_widget.data.tables.parts import Batch, Hint
from idml_widget.data.tables.table import Source, Table, open_table

__all__ = ["Batch", "Columns", "Hint", "Source", "Table", "open_table"]
