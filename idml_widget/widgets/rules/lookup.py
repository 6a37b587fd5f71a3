"""Finding items by code or by the words of their titles."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from idml_widget.data.records import Records
from idml_widget.rules.counting.space import items_named

_SUGGESTIONS = 30
_MOST_JOINED = 60  # codes that one suggestion may stand for


class Lookup:
    """Serves any subset of the records that it was built on, since items keep their positions."""

    def __init__(self, items: pd.DataFrame) -> None:
        names, titles = items["name"].astype(str), items["title"].astype(str)
        self._names = items["name"]
        self._texts = (names + " " + names.str.replace(".", "") + " " + titles).str.lower()

    def serves(self, items: pd.DataFrame) -> bool:
        return bool(self._names.equals(items["name"]))

    def having(self, word: str) -> np.ndarray:
        """For each item, whether its name, its undotted name or its title has the word."""
        return self._texts.str.contains(word.lower(), regex=False).to_numpy(bool)

    def suggest(self, records: Records, text: str, setting: str) -> list[dict[str, Any]]:
        """Patterns for what was typed: groups of items, whole fields, and single items."""
        items, text = records.items, text.strip()
        hits = np.all([items["count"] > 0, *map(self.having, text.split())], axis=0)
        typed = np.zeros(len(items), bool)
        if set(text) & set("=<>"):
            with suppress(ValueError):  # still being typed
                typed = items_named(records, text)
        found = items[hits | typed]

        groups = []
        some = "any" if setting in ("where", "require") else "each"
        if typed.sum() > 1:
            groups.append((text, f"{some} of these {typed.sum():,} items"))
        elif text and len(found):
            field = found.groupby("field")["count"].sum().idxmax()
            values = found["value"][found["field"] == field].sort_values()
            plain = not values.str.contains(r"[|*?]").any()
            if records.fields[field] == "set" and plain and 1 < len(values) <= _MOST_JOINED:
                title = f"{some} of the {len(values)} {field} items that match “{text}”"
                groups.append((f"{field}={'|'.join(values)}", title))
        whole = [
            (field, f"{some} item of this field")
            for field in records.fields
            if setting != "where" and text.lower() in field.lower()
        ]

        # What was typed in full comes first, then outcomes such as DIED, then the commonest.
        exact = typed[found.index] | (found["key"].str.lower() == text.replace(".", "").lower())
        kinds = found["field"].map(records.fields).map({"category": 0, "number": 1, "set": 2})
        field_order = found["field"].map(list(records.fields).index).where(kinds < 2, 0)
        rarity = np.where(kinds < 2, found.index, -found["count"])
        found = found.iloc[np.lexsort((rarity, field_order, kinds, ~exact))[:_SUGGESTIONS]]
        singles = found[["name", "title", "count"]].itertuples(index=False, name=None)
        several = [(*group, None) for group in groups + whole]
        several_first = typed.sum() > 1 or (text and not exact.any())
        listed = [*several, *singles] if several_first else [*singles, *several]
        return [
            {"pattern": pattern, "title": title, "count": count} for pattern, title, count in listed
        ]
