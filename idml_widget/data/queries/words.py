"""Finding titles by their words.

A word matches a whole word or its beginning. What a title denies, as in "without heart failure",
is matched only by a search that denies it too.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_NUMERALS = {
    **{
        r: str(n)
        for n, r in enumerate(
            ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"], 1
        )
    },
    **{word: str(n) for n, word in enumerate(("one", "two", "three", "four", "five"), 1)},
}
# A numeral belongs to such a word before it: "type 2" is not in "type 1, with stage 2".
_COUNTED = {"type", "stage", "grade", "class", "degree", "factor", "phase", "level", "group"}
_SAME = {
    **dict.fromkeys(("dead", "died", "deceased", "mortality", "expired", "expire"), "death"),
    **dict.fromkeys(("man", "men"), "male"),
    **dict.fromkeys(("woman", "women"), "female"),
    "tumour": "tumor",
}
# What else a typed word may mean.
_ALSO = {
    "flu": "influenza",
    "kidney": "renal",
    "renal": "kidney",
    "afib": "atrial fibrillation",
    "aki": "acute kidney failure",
    "chf": "congestive heart failure",
    "ckd": "chronic kidney disease",
    "copd": "chronic obstructive pulmonary|chronic airway obstruction|obstructive bronchitis",
    "dka": "diabetes ketoacidosis",
    "htn": "hypertension",
    "uti": "urinary tract infection",
}
_DENIAL = re.compile(
    r"\bnon[- ]+(\w+)"
    r"|\b(?:(?:with or )?without|w/o|not|no|except|excluding|other than)\s+(?:mention of )?"
    r"(foreign body|(?:(?!\b(?:with|but|due to)\b)[^,;|()\[\]])+"
    r"(?:(?:, (?!with|not |and |or )[^,;|]+)+, (?:and|or) (?!with)[^,;|]+)?)"
)
_SHORT = 3


@lru_cache(1 << 16)
def _plain(word: str) -> str:
    """One form for the plural, the British spelling and the Roman numeral."""
    if len(word) > 4:
        word = re.sub(r"(?<=[^isu])s$", "", re.sub(r"[ao]e(?=\w\w)", "e", word))
    return _NUMERALS.get(word) or _SAME.get(word, word)


def words_of(text: str) -> list[str]:
    """The plain words of a text. A numeral is joined to what it counts, as in `type#2`."""
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    text = re.sub(r"\b(type|stage|grade)(?=\d)", r"\1 ", text.casefold())
    words: list[str] = []
    for word in map(_plain, re.findall(r"\d+(?:[.,]\d+)+|[^\W_]+", text)):
        if word[0].isdigit() and words and words[-1] in _COUNTED:
            words[-1] += "#" + word
        else:
            words.append(word)
    return words


def _sides(text: str) -> tuple[list[str], list[str]]:
    """The words that a text affirms, and those that it denies."""
    text = text.casefold()
    denied = [word for match in _DENIAL.finditer(text) for word in words_of(match[1] or match[2])]
    return words_of(_DENIAL.sub(" ", text) if denied else text), denied


class WordIndex:
    """Some titles, ready to be searched."""

    def __init__(self, titles: Iterable[str]) -> None:
        sides = [_sides(title) for title in titles]
        self._affirmed, self._denied = (
            pa.array([f" {' '.join(side[at])} " for side in sides], pa.string()) for at in (0, 1)
        )

    def search(self, text: str) -> NDArray[np.bool_]:
        """Which titles have all the words of `text`."""
        affirmed, denied = _sides(text)
        found = _having(self._affirmed, affirmed) & _having(self._denied, denied)
        if len(affirmed) > 1:
            # "Heart disease without heart failure, with renal failure" affirms both words apart.
            phrase = " " + " ".join(affirmed)
            found &= ~_holds(self._denied, phrase) | _holds(self._affirmed, phrase)
        return found & bool(affirmed or denied)


def _having(titles: pa.Array, words: list[str]) -> NDArray[np.bool_]:
    found = np.ones(len(titles), bool)
    for word in words:
        if word[-1].isdigit():
            found &= _holds(titles, f"[ #]{re.escape(word)}[a-c]? ")
            continue
        hits = _holds(titles, f" {word}[ #]")
        for meaning in _ALSO[word].split("|") if word in _ALSO else ():
            each = [f" ({w}|{_ALSO.get(w, w)}) " for w in words_of(meaning)]
            hits = hits | np.all([_holds(titles, one) for one in each], axis=0)
        # "Ear" is not "early" and "flu" is not "fluid", but a short word may be half typed.
        if len(word) > _SHORT or not (hits.any() or word in _ALSO or len(word) == 1):
            hits = hits | _holds(titles, f" {word}")
        found &= hits
    return found


def _holds(titles: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(titles, pattern).to_numpy(zero_copy_only=False))
