"""Applying rules to records, which need not be the mined ones."""

import numpy as np
import pandas as pd

from idml_widget.data.records import Records
from idml_widget.rules.counting.counter import covered_rows
from idml_widget.rules.statistics.totals import Census


def cover(records: Records, conditions: np.ndarray) -> np.ndarray:
    """bool [rules, records]: whether the record has all the rule's conditions, if it has any."""
    census = Census(records, conditions, "Matching records")
    found = np.zeros((len(conditions), len(records)), bool)
    for rows, _ in census:
        index = census.index(rows)
        for at in np.flatnonzero(conditions[:, 0] >= 0):
            found[at, rows[covered_rows(index, conditions[at])]] = True
    return found


def translate(conditions: np.ndarray, mined: pd.DataFrame, records: Records) -> np.ndarray:
    """Positions among the `mined` items as positions among these; all -1 if one is not here."""
    items = records.items
    for field in mined["field"].iloc[conditions[conditions >= 0]].unique():
        if field not in records.fields:
            raise ValueError(f"The rules use the field {field!r}, which these records lack.")
        bins = [set(table["name"][table["field"] == field]) for table in (mined, items)]
        if records.fields[field] == "number" and not bins[1] <= bins[0]:
            raise ValueError(
                f"{field} has other bins here than in the mined records. "
                f"Give both the same, as with numbers={{{field!r}: [0, 10, 20]}}."
            )
    positions = pd.Index(items["name"]).get_indexer(mined["name"]).astype(np.int32)
    translated = np.where(conditions >= 0, positions[conditions], -1)
    translated[((conditions >= 0) & (translated < 0)).any(axis=1)] = -1
    return translated
