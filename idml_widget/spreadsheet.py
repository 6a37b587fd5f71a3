"""Tables written for a spreadsheet."""

import pandas as pd


def csv_bytes(table: pd.DataFrame, index_label: str) -> bytes:
    """CSV in which text stays text, as UTF-8 with the byte order mark that Excel needs."""
    table = table.rename_axis(index_label).reset_index()
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            table[name] = column.astype(object).map(_as_text)
    text: str = table.rename(columns=_as_text).to_csv(index=False)
    return text.encode("utf-8-sig")


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell
