"""Applying rules to records, which need not be the mined ones."""

import numpy as np
import pandas as pd

from idml_widget.data.records import Records
from idml_widget.rules.counting.conditions import ALWAYS, NEVER, Conditions
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.strata import Strata
from idml_widget.rules.statistics.census import Census


def cover(records: Records, mined: Conditions, rules: np.ndarray) -> np.ndarray:
    """bool [rules, records]: whether each record meets all of each rule's conditions."""
    rules = np.column_stack([np.full(len(rules), NEVER), rules[:, 1:]])
    conditions = Conditions(records)
    rules = translate(rules, mined, conditions)
    with Counter(1) as counter:
        return Census(records, conditions, rules, Strata.by(records), counter).cover()


def translate(rules: np.ndarray, mined: Conditions, other: Conditions) -> np.ndarray:
    """Rules in the numbers of other records. No record there has a code that is not among them."""
    used = np.unique(rules[rules >= 0])
    for field in mined.items["field"].iloc[mined.low[used]].unique():
        if field not in other.fields:
            raise ValueError(f"The rules use the field {field!r}, which these records lack.")
        here, there = (side.items[side.items["field"] == field] for side in (mined, other))
        if other.fields[field] == "number" and not set(there["name"]) <= set(here["name"]):
            raise ValueError(
                f"{field} has other bins here than in the mined records. "
                f"Give both the same, as with numbers={{{field!r}: [0, 10, 20]}}."
            )
        if (
            set(here["system"]) - {""}
            and len(there)
            and not set(here["system"]) & set(there["system"])
        ):
            raise ValueError(
                f"{field} is in another code system here than in the mined records, so no rule "
                "could match. Read both with the same roll_up or groups, and mine those."
            )

    # The items that are here too keep their order, so a range keeps the bands that it still has.
    places = pd.Index(other.items["name"]).get_indexer(mined.items["name"])
    numbers = np.full(len(mined), NEVER, np.int32)
    numbers[ALWAYS] = ALWAYS
    for at in used:
        found = places[mined.low[at] : mined.high[at] + 1]
        found = found[found >= 0]
        if at >= mined.absences.start:
            numbers[at] = other.absences.start + found[0] if len(found) else ALWAYS
        elif len(found):
            numbers[at] = other.between(found[0], found[-1])
    return numbers[rules]
