"""Rules as CSV."""

import pandas as pd


def as_csv(rules: pd.DataFrame) -> bytes:
    """UTF-8 with a byte order mark, without which Excel garbles the arrows."""
    sets = {
        name: rules[name].map(sorted).map(" & ".join) for name in ("antecedents", "consequents")
    }
    texts = {**sets, "description": rules["description"]}
    table = rules.assign(**{name: column.map(_as_text) for name, column in texts.items()})
    return table.to_csv(index_label="rule").encode("utf-8-sig")


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
