"""Filling the gaps in a rule from real records, so that the new rule holds in some too."""

from typing import Any, NamedTuple

import numpy as np

from idml_widget.rules.counting.cache import bucket
from idml_widget.rules.counting.compiled import inlined, kernel, popcount
from idml_widget.rules.counting.conditions import ALWAYS
from idml_widget.rules.counting.index import (
    EVERYONE,
    FIRST,
    HAS,
    LACKS,
    LAST,
    SIZE,
    START,
    STOP,
    Index,
    holds,
)

KEEP, CONSEQUENT, PRESENT, ABSENT, REQUIRED = -1, 0, 1, 2, 3
"""What a place in a rule is to be filled with. Requirement i is REQUIRED + i."""

_PROBES = 200  # words looked at in search of a record that a rule covers
_STRIDE = 1_000_003  # a prime, so that stepping by it visits each of a record's items once


class Guide(NamedTuple):
    """What growth reads beside the records."""

    option_starts: np.ndarray  # [kinds, items + 1] into options
    options: np.ndarray  # the conditions that an item in a record suggests, for each kind of place
    lineage: np.ndarray
    tags: np.ndarray
    buckets: np.ndarray
    keys: np.ndarray
    worth: np.ndarray  # for each known rule, whether it is worth laying again
    least: int  # the fewest hits that a rule must have
    lower: bool


@inlined
def _below(state: np.ndarray, n: Any) -> Any:
    """A random integer in [0, n), from the high bits of Knuth's linear congruential generator."""
    state[0] = state[0] * 6364136223846793005 + 1442695040888963407
    return ((state[0] >> 33) & 0x7FFFFFFF) * n >> 31


def is_compiled() -> bool:
    """Whether this process has searched before."""
    return bool(grow.overloads)  # type: ignore[attr-defined]


@kernel
def grow(
    index: Index,
    guide: Guide,
    rules: np.ndarray,
    plans: np.ndarray,
    seeds: np.ndarray,
    state: np.ndarray,
    hits: np.ndarray,
) -> None:
    """Fill each place of each rule as `plans` says, or leave it empty if nothing fits.

    The new part comes from a record that the rule covers. Half the time it is the rarest that two
    such records share, which is seldom a coincidence. An absence comes from records that meet the
    conditions, whatever their outcome. Each rule has its own seed, so threads change nothing.
    `state` and `hits` are scratch space.
    """
    bits, about, lineage, width = index.bits, index.about, guide.lineage, rules.shape[1]
    for at in range(len(rules)):
        state[0] = seeds[at]
        for place in range(width):
            kind = plans[at, place]
            if kind == KEEP:
                continue
            start = 1 if guide.lower or kind == ABSENT else 0
            rare, key, is_last = ALWAYS, 0, True
            for other in range(width):
                part = rules[at, other]
                key += guide.tags[int(other > 0), part]
                is_last &= other <= place or plans[at, other] == KEEP
                if other >= start and about[part, SIZE] < about[rare, SIZE]:
                    rare = part

            # Where the consequent's records fill few words, what would be too rare is seen at once.
            first = np.uint64(about[rules[at, 0], FIRST])
            words = about[rules[at, 0], LAST] - about[rules[at, 0], FIRST]
            if guide.lower or words > len(hits):
                words = 0
            for other in range(width):
                has, lacks = about[rules[at, other], HAS], about[rules[at, other], LACKS]
                has = has if has >= 0 else EVERYONE
                for word in range(
                    np.uint64(words if not other or rules[at, other] != ALWAYS else 0)
                ):
                    met = bits[has, first + word] & ~bits[lacks, first + word]
                    hits[word] = hits[word] & met if other else met

            # A probe looks at the 64 records that share a word with one of the rarest part's.
            row, second, pair = -1, -1, _below(state, np.int64(2)) or kind == CONSEQUENT
            size = about[rare, STOP] - about[rare, START]
            for _ in range(_PROBES if 2 * size > _PROBES else 2 * size):
                drawn = np.int64(index.item_rows[about[rare, START] + _below(state, size)])
                found = bits[EVERYONE, drawn >> 6]
                if about[rare, HAS] < 0:
                    found = np.uint64(1 << (drawn & 63))
                for other in range(start, width):
                    has, lacks = about[rules[at, other], HAS], about[rules[at, other], LACKS]
                    if has >= 0:
                        found &= bits[has, drawn >> 6] & ~bits[lacks, drawn >> 6]
                    elif found and not holds(index, drawn, rules[at, other]):
                        found = np.uint64(0)
                if found:
                    for _ in range(_below(state, popcount(found))):
                        found &= found - np.uint64(1)
                    row, second = (drawn & ~63) + popcount(~found & (found - np.uint64(1))), row
                    if second >= 0 or not pair:
                        break
            if row < 0:
                continue

            held = index.record_starts[row + 1] - index.record_starts[row]
            offset, chosen, fewest = _below(state, held), ALWAYS, 2**62
            stride = _STRIDE % max(held, 1)
            for _ in range(held):
                offset += stride if offset + stride < held else stride - held
                item = index.record_items[index.record_starts[row] + offset]
                option = guide.option_starts[kind, item]
                n_options = guide.option_starts[kind, item + 1] - option
                if n_options == 0 or (chosen != ALWAYS and second < 0):
                    continue
                shared = second >= 0 and second != row and about[item, SIZE] < fewest
                shared = shared and holds(index, np.int64(second), np.int32(item))
                if chosen != ALWAYS and not shared:
                    continue
                new = guide.options[option + _below(state, n_options)]
                has, lacks, total = about[new, HAS], about[new, LACKS], guide.least
                if words and has >= 0:
                    total = 0
                    for word in range(np.uint64(words)):
                        total += popcount(
                            hits[word] & bits[has, first + word] & ~bits[lacks, first + word]
                        )
                fits = total >= guide.least
                for other in range(width):
                    part = rules[at, other]
                    for level in range(lineage.shape[1] if fits and part != ALWAYS else 0):
                        fits &= lineage[part, level] != lineage[new, 0]
                        fits &= lineage[new, level] != lineage[part, 0]
                if fits and is_last:
                    grown = key + guide.tags[int(place > 0), new]
                    known = guide.buckets[bucket(guide.buckets, guide.keys, grown)]
                    fits = known < 0 or guide.worth[known]
                if fits:
                    chosen, fewest = new, about[item, SIZE] if shared else fewest
            rules[at, place] = chosen
