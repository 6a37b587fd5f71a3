"""From a table of discharges, or NIS files, to sets of items."""

from idml_widget.data.records.records import Records

__all__ = ["Records"]
