"""Telling whether two `Journeys` are the same, without keeping their ids or events."""

from dataclasses import dataclass
from hashlib import blake2b
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.columns.ids import id_texts
from idml_widget.data.journeys import Journeys
from idml_widget.data.summary import counted


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A 64-bit hash of each patient's id and of each journey. Attributes are no part of it."""

    ids: NDArray[np.uint64]
    journeys: NDArray[np.uint64]

    @classmethod
    def of(cls, journeys: Journeys) -> "Fingerprint":
        if journeys not in _taken:
            _taken[journeys] = cls._take(journeys)
        return _taken[journeys]

    @classmethod
    def _take(cls, journeys: Journeys) -> "Fingerprint":
        events = _hashed(journeys.vocabulary["name"])[journeys.event_codes]
        if journeys.event_values is not None:
            values = np.nan_to_num(journeys.event_values, nan=np.inf) + np.float32(0)  # no -0
            events = _mixed(events + values.view(np.uint32))
        visits = np.add.reduceat(events, journeys.event_starts[:-1])
        visits = _mixed(visits + _mixed((journeys.visit_times + 0.0).view(np.uint64)))
        whole = np.add.reduceat(visits, journeys.visit_starts[:-1])
        return cls(_hashed(id_texts(journeys.ids)), whole)

    def found_in(self, now: "Fingerprint") -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Each patient's row in `now`, or -1; and for each of its rows, whether it is unchanged."""
        places, same = pd.Index(now.ids).get_indexer(self.ids), np.zeros(len(now.ids), bool)
        kept = places >= 0
        same[places[kept]] = self.journeys[kept] == now.journeys[places[kept]]
        return places.astype(np.int64), same

    def equals(self, other: "Fingerprint") -> bool:
        return np.array_equal(self.ids, other.ids) and np.array_equal(self.journeys, other.journeys)

    def differences(self, now: "Fingerprint") -> list[str]:
        """How `now` differs from this, in words; empty if it does not."""
        _, then_at, now_at = np.intersect1d(self.ids, now.ids, return_indices=True)
        counts = {
            "of the study missing": len(self.ids) - len(then_at),
            "not in the study": len(now.ids) - len(now_at),
            "with other visits, codes or values": int(
                (self.journeys[then_at] != now.journeys[now_at]).sum()
            ),
        }
        found = [f"{counted(n, 'patient')} {what}" for what, n in counts.items() if n]
        if not found and (then_at != now_at).any():
            return ["the same ids in another order, as when numbers are read as text"]
        return found


_taken: WeakKeyDictionary[Journeys, Fingerprint] = WeakKeyDictionary()


def same_patients(a: Journeys, b: Journeys) -> bool:
    """Whether a study of one is a study of the other."""
    return a is b or (len(a) == len(b) and Fingerprint.of(a).equals(Fingerprint.of(b)))


def _hashed(texts: pd.Series | pd.Index) -> NDArray[np.uint64]:
    """Saved studies hold these, so they rest on a hash that no library version will change."""
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<u8")


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The last step of SplitMix64, so that sums of hashes do not cancel."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values
