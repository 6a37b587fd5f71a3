"""How a cuckoo moves: a Lévy draw sets the number of edits, and real records supply the items."""

from typing import Any, NamedTuple

import numpy as np

from idml_widget.rules.counting.cache import Table, bucket, copy_rule
from idml_widget.rules.counting.compiled import called, inlined, kernel, popcount
from idml_widget.rules.counting.index import Index, bit_of, holds, holds_all, rarest
from idml_widget.rules.counting.space import (
    Space,
    add_condition,
    drop_condition,
    is_new_to,
    length,
    unmet,
)

_PROBES = 200  # records looked at in search of one that a rule covers
_RECORDS_FOR_REQUIRED = 16  # covered records looked at in search of a required item
_STRIDE = 1_000_003  # a prime, so that stepping by it visits each of a record's items once


class FlightInputs(NamedTuple):
    """What a flight reads."""

    records: Index
    space: Space
    consequents: np.ndarray  # the items that occur often enough to be one
    anchors: np.ndarray  # conditions that a new nest may be built around
    least: int  # the fewest records that a rule must hold in
    table: Table
    median_fitness: float  # of the nests; a known rule is proposed again only if it is fitter
    covered: np.ndarray  # uint64, one thread's scratch bits for `_precount`


@inlined
def _below(state: np.ndarray, n: int) -> Any:
    """A random integer in [0, n), by SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((z >> np.uint64(32)) * np.uint64(n)) >> np.uint64(32))


@inlined
def _together(index: Index, rule: np.ndarray, word: int) -> Any:
    """One word of the records that have all those of the rule's items that have packed bits."""
    found = index.bits[0, word]
    for at in range(len(rule)):
        if rule[at] >= 0 and index.slots[rule[at]] >= 0:
            found &= index.bits[index.slots[rule[at]], word]
    return found


@called
def _draw_record(index: Index, rule: np.ndarray, state: np.ndarray) -> int:
    """A random record that has all the rule's items, or -1 if none turns up."""
    rare = rarest(index, rule)
    start = index.item_starts[rare]
    size = index.item_starts[rare + 1] - start
    for _ in range(min(_PROBES, 2 * size)):
        # A probe looks at the 64 records that share a word with one of the rarest item's.
        row = index.item_rows[start + _below(state, size)]
        found = _together(index, rule, row >> 6)
        if index.slots[rare] < 0:
            found &= bit_of(row)
        if found:
            for _ in range(_below(state, popcount(found))):
                found &= found - np.uint64(1)
            row = (row & ~63) + popcount(~found & (found - np.uint64(1)))
            if holds_all(index, row, rule, rare):
                return row
    return -1


@inlined
def _is_promising(inputs: FlightInputs, rule: np.ndarray) -> bool:
    """Whether the rule is new, or in no nest and worth laying again."""
    met = inputs.table.buckets[bucket(inputs.table, rule)]
    return met < 0 or (
        inputs.table.fitness[met] > inputs.median_fitness and not inputs.table.nested[met]
    )


@inlined
def _precount(inputs: FlightInputs, rule: np.ndarray) -> tuple[int, int]:
    """Put the records that hold the rule in `inputs.covered`; return their first word and how many.

    That is none unless the consequent's records lie in a few words, as a lone consequent's do.
    """
    index = inputs.records
    if rule[0] < 0:
        return 0, 0
    first = index.item_rows[index.item_starts[rule[0]]] >> 6
    words = (index.item_rows[index.item_starts[rule[0] + 1] - 1] >> 6) + 1 - first
    if words > len(inputs.covered):
        return 0, 0
    for word in range(words):
        inputs.covered[word] = _together(index, rule, first + word)
    return first, words


@inlined
def _is_too_rare(inputs: FlightInputs, item: int, first: int, words: int) -> bool:
    """Whether the last `_precount` shows that adding the item would leave too few records."""
    slot = inputs.records.slots[item]
    if words == 0 or slot < 0:
        return False
    line = inputs.records.bits[slot, first : first + words]
    total = 0
    for word in range(words):
        total += popcount(inputs.covered[word] & line[word])
    return total < inputs.least


@inlined
def _put(rule: np.ndarray, item: int) -> None:
    if rule[0] < 0:
        rule[0] = item
    else:
        add_condition(rule, item)


@inlined
def _take_out(rule: np.ndarray, item: int) -> None:
    for position in range(len(rule)):
        if rule[position] == item:
            if position:
                drop_condition(rule, position)
            else:
                rule[0] = -1


@called
def _grow(inputs: FlightInputs, rule: np.ndarray, last: bool, state: np.ndarray) -> bool:
    """Give the rule the consequent it lacks, or else one more condition. False if none fits.

    The item comes from a record that the rule covers, so the new rule covers one too. Half the
    time it is the rarest that two such records share, which is seldom a coincidence. The `last`
    edit of a flight takes only an item that makes a promising rule.
    """
    index, space = inputs.records, inputs.space
    allowed = space.is_consequent if rule[0] < 0 else space.is_condition
    missing = 0 if rule[0] < 0 else unmet(space, rule)
    first_word, words = _precount(inputs, rule)
    for _ in range(_RECORDS_FOR_REQUIRED if missing else 1):
        row = _draw_record(index, rule, state)
        if row < 0:
            break
        other = _draw_record(index, rule, state) if _below(state, 2) else -1
        first = index.record_starts[row]
        held = index.record_starts[row + 1] - first
        offset = _below(state, held)
        chosen, fewest = -1, len(index.item_rows)
        for at in range(held):
            item: Any = np.int64(index.record_items[first + (offset + at * _STRIDE) % held])
            if not allowed[item] or (missing and not space.meets[item] & missing):
                continue
            size = index.item_starts[item + 1] - index.item_starts[item]
            shared = other >= 0 and other != row and size < fewest and holds(index, other, item)
            if (chosen >= 0 and not shared) or _is_too_rare(inputs, item, first_word, words):
                continue
            if is_new_to(space.implied, item, rule):
                _put(rule, item)
                if not last or _is_promising(inputs, rule):
                    chosen, fewest = item, size if shared else fewest
                _take_out(rule, item)
        if chosen >= 0:
            _put(rule, chosen)
            return True
    return False


@called
def _edit(inputs: FlightInputs, rule: np.ndarray, last: bool, state: np.ndarray) -> None:
    """Add, drop or swap a condition or, where there is a choice, change the consequent."""
    n = length(rule)
    if n and len(inputs.consequents) > 1 and _below(state, 3) == 0:
        old, position = rule[0], 1 + _below(state, n)
        turned = rule[position]
        if (
            _below(state, 2)
            and inputs.space.is_consequent[turned]
            and inputs.space.is_condition[old]
        ):
            drop_condition(rule, position)
            add_condition(rule, old)
            rule[0] = turned
        else:
            rule[0] = -1
            if not _grow(inputs, rule, last, state):
                rule[0] = old
        return
    move = _below(state, 5)  # 0 and 1 add, 2 and 3 swap, 4 drops
    if n == len(rule) - 1 or (n and move >= 2):
        drop_condition(rule, 1 + _below(state, n))
    if move < 4 or n <= 1:
        _grow(inputs, rule, last, state)


@called
def _build(inputs: FlightInputs, rule: np.ndarray, state: np.ndarray) -> None:
    """A rule from nothing."""
    for at in range(len(rule)):
        rule[at] = -1
    # Starting from a condition reaches rare causes of common consequents, and the reverse.
    if len(inputs.anchors) and (inputs.space.requirements or _below(state, 2)):
        rule[1] = inputs.anchors[_below(state, len(inputs.anchors))]
        if len(inputs.consequents) > 1:
            _grow(inputs, rule, np.bool_(True), state)
    if rule[0] < 0:
        consequent = inputs.consequents[_below(state, len(inputs.consequents))]
        if not is_new_to(inputs.space.implied, consequent, rule):
            rule[1] = -1
        rule[0] = consequent
    # One or more conditions are added to the first, since simpler forms are counted anyway.
    most = len(rule) - 1
    wanted = min(most, 2 + min(_below(state, most - 1), _below(state, most)))
    for left in range(wanted - length(rule), 0, -1):
        _grow(inputs, rule, left == 1, state)


@kernel
def fly(
    inputs: FlightInputs,
    nests: np.ndarray,
    edits: np.ndarray,
    states: np.ndarray,
    eggs: np.ndarray,
) -> None:
    """Write to `eggs` the rules in `nests` (ids; -1 builds a new rule) after so many edits.

    Each flight has its own random state, so the eggs do not depend on the number of threads.
    """
    for at in range(len(nests)):
        egg, state = eggs[at], states[at : at + 1]
        if nests[at] < 0:
            _build(inputs, egg, state)
        else:
            copy_rule(inputs.table.rules[nests[at]], egg)
            for left in range(edits[at], 0, -1):
                _edit(inputs, egg, left == 1, state)
        for _ in range(len(egg) - 1 - length(egg)):
            if unmet(inputs.space, egg):
                _grow(inputs, egg, np.bool_(False), state)
