"""What a category is called, beside its value: DIED=1 is "death", and sex=M is "male"."""

import re

import pandas as pd

from idml_widget.data.queries.words import words_of
from idml_widget.data.tables.names import fold

_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n"}


def label_index(entries: pd.DataFrame) -> dict[str, list[int]]:
    """The rows, of `field`, `value` and `title`, that go by each label in plain words."""
    labels: dict[str, list[int]] = {}
    for at, name, value, title in entries.itertuples():
        for label in {value, title, *_meanings(name, fold(value))}:
            # Words drop the signs that tell A+ from A-.
            if re.search(r"[^\W\d_]", label) and not re.search(r"[-+]\s*$|[<>]", label):
                labels.setdefault(" ".join(words_of(label)), []).append(at)
    return labels


def spaced(code: str) -> str:
    """A code, and again with its humps parted, so that "medicine" finds InternalMedicine."""
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", code)
    return code if parted == code else f"{code} | {parted}"


def _meanings(name: str, value: str) -> list[str]:
    """What else a value is called: a yes is its field's name, and M and F are sexes."""
    words = words_of(spaced(name))
    if {"sex", "gender"} & set(words):
        return {"m": ["male"], "f": ["female"], "male": ["m"], "female": ["f"]}.get(value, [])
    if value in _NO:
        return {"female": ["male"], "male": ["female"]}.get(" ".join(words), [])
    return [name, *(["death"] if "death" in words else [])] if value in _YES else []
