"""Rules as CSV."""

import pandas as pd

from idml_widget.spreadsheet import csv_bytes


def as_csv(rules: pd.DataFrame) -> bytes:
    """Rows of `rules_`, with each set of items as "A & B"."""
    sets = ("antecedents", "consequents")
    joined = {name: [" & ".join(sorted(items)) for items in rules[name]] for name in sets}
    return csv_bytes(rules.assign(**joined), "rule")
