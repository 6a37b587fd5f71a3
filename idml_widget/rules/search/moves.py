"""How a cuckoo moves: a Lévy step sets how far a range's end goes, or how many edits are made."""

import numpy as np

from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.counting.conditions import ALWAYS, Conditions
from idml_widget.rules.counting.space import Space
from idml_widget.rules.search.growth import ABSENT, CONSEQUENT, KEEP, PRESENT, REQUIRED

# The chance of each kind of move, where it is possible.
_SLIDE, _NEW_CONSEQUENT, _ABSENCE = 0.4, 0.6, 0.25
_FEW_CONSEQUENTS = 10  # with no more than this, building nests around conditions gains nothing


class Moves:
    """Takes rules apart, and plans how `grow` is to fill the gaps."""

    def __init__(self, space: Space, sizes: np.ndarray, least: int) -> None:
        """`sizes` is how many of the searched records meet each condition."""
        self._space, conditions = space, space.conditions
        numbers = np.arange(len(conditions))
        self.is_condition = allowed = space.is_condition & (sizes >= least)
        self._is_consequent = space.is_consequent & (sizes >= least)
        self.consequents = np.flatnonzero(self._is_consequent)
        required = [allowed & (space.meets >> bit & 1 > 0) for bit in range(space.n_requirements)]
        self._required = [np.flatnonzero(members) for members in required]
        self.possible = all(map(len, [self.consequents, *self._required]))
        """Whether a consequent and all that is required occur often enough to make a rule."""

        self._is_loose = numbers < len(conditions) + ALWAYS  # whether a flight may drop it
        self._is_loose[[members[0] for members in self._required if len(members) == 1]] = False
        self._can_slide = (
            allowed & self._is_loose & conditions.is_number & allowed[conditions.ranges].any()
        )
        self._ends = np.zeros((2, len(conditions)), np.int64)  # of each number's bands
        for bands in conditions.bands:
            self._ends[:, conditions.field == conditions.field[bands[0]]] = bands[[0, -1], None]

        absences = allowed & (numbers >= conditions.absences.start)
        self._has_absences = (absences & self._is_loose).any()
        # A range with two ends is reached by moving one, so that it never has to be guessed.
        is_simple = (conditions.low == conditions.high) | (
            self._ends == [conditions.low, conditions.high]
        ).any(axis=0)
        kinds = [self._is_consequent, allowed & ~absences & is_simple, absences, *required]
        self.option_starts, self.options = _options(conditions, kinds)

        # Starting from a condition reaches the rare causes of common consequents.
        self._is_open = len(self.consequents) > _FEW_CONSEQUENTS and not space.lower
        anchors = (
            required[0] if required else allowed & (numbers < conditions.n_items) & self._is_open
        )
        self._anchors = numbers.repeat(anchors * ((sizes / least) ** 0.25).astype(int))

    def plan(
        self,
        cache: RuleCache,
        nests: np.ndarray,
        steps: np.ndarray,
        built: int,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What is left of the nests' rules after their steps, then `built` beginnings of new ones.

        Returns those rules, the plan for each of their places, and which flights moved a range.
        """
        eggs = cache.table.rules.take(nests, axis=0)
        most = eggs.shape[1] - 1
        slid = self._slide(cache, eggs, steps, rng)
        edits = np.ceil(np.minimum(np.abs(steps), most + 1)).astype(np.int64) * ~slid
        if len(self.consequents) > 1:
            edits -= self._change_consequents(eggs, edits > 0, rng)
        self._drop(eggs, edits, rng)

        fresh, wanted = self._begin(built, most, rng)
        rules, added = np.concatenate([eggs, fresh]), np.concatenate([edits, wanted])
        plans = np.full(rules.shape, KEEP, np.int32)
        plans[rules[:, 0] == ALWAYS, 0] = CONSEQUENT
        added -= self._meet_requirements(rules, plans)
        last = np.zeros(len(rules), np.int64)
        for place in range(1, most + 1):
            filled = np.flatnonzero(
                (rules[:, place] == ALWAYS) & (plans[:, place] == KEEP) & (added > 0)
            )
            plans[filled, place], last[filled] = PRESENT, place
            added[filled] -= 1
        if self._has_absences:  # an absence narrows what the others have found, so it comes last
            at = np.flatnonzero((last > 0) & (rng.random(len(rules)) < _ABSENCE))
            plans[at, last[at]] = ABSENT
        return rules, plans, slid

    def _slide(
        self, cache: RuleCache, rules: np.ndarray, steps: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Move an end of a range by so many bands, in some rules where that gives a new one."""
        conditions, slid = self._space.conditions, np.zeros(len(rules), bool)
        at, place = np.divmod(np.flatnonzero(self._can_slide.take(rules)), rules.shape[1])
        luck = rng.random(len(at)) / _SLIDE + (place == 0)
        at, place, is_upper = at[luck < 1], place[luck < 1], luck[luck < 1] < 0.5
        if len(at):
            old, moved = rules[at, place], rules.take(at, axis=0)
            low, high = conditions.low[old], conditions.high[old]
            distance = np.copysign(np.ceil(np.minimum(np.abs(steps[at]), 1e6)), steps[at])
            end = np.where(is_upper, high, low) + distance.astype(np.int64)
            end = np.minimum(np.maximum(end, self._ends[0, old]), self._ends[1, old])
            other = np.where(is_upper, low, high)
            new = conditions.between(np.minimum(end, other), np.maximum(end, other))
            moved[np.arange(len(at)), place] = new
            good = self.is_condition[new] & (cache.find(moved) < 0)
            rules[at[good]], slid[at[good]] = moved[good], True
        return slid

    def _change_consequents(
        self, rules: np.ndarray, free: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Turn some rules round; in others ask for a new consequent, which counts as an edit."""
        luck = rng.random(len(rules)) / _NEW_CONSEQUENT + ~free
        at = np.flatnonzero(luck < 1)
        place = 1 + (
            rng.random((len(at), rules.shape[1] - 1)) + self._is_loose[rules[at, 1:]]
        ).argmax(axis=1)
        old, turned = rules[at, 0], rules[at, place]
        turns = (luck[at] < 0.5) & self._is_consequent[turned] & self.is_condition[old]
        rules[at, 0] = np.where(turns, turned, self._consequents(len(at), rng, from_records=True))
        rules[at, place] = np.where(turns, old, turned)
        luck[at[turns]] = 1
        return luck < 1

    def _drop(self, rules: np.ndarray, edits: np.ndarray, rng: np.random.Generator) -> None:
        """Each edit adds a condition, and drops one half the time or if the rule is full."""
        conditions = rules[:, 1:].T.copy()
        is_loose = self._is_loose.take(conditions)
        wanted = (rng.random(len(rules)) * (edits + 1)).astype(np.int64)
        wanted = np.maximum(wanted, (conditions.min(axis=0) != ALWAYS) & (edits > 0))
        left = is_loose.sum(axis=0)
        for place, luck in enumerate(rng.random(conditions.shape)):  # Knuth's selection sampling
            goes = is_loose[place] & (luck * left < wanted)
            rules[goes, place + 1] = ALWAYS
            wanted, left = wanted - goes, left - is_loose[place]

    def _begin(self, n: int, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The beginnings of new rules, and how many conditions to add to each."""
        rules = np.full((n, 1 + most), ALWAYS, np.int32)
        rules[:, 0] = self._consequents(n, rng, from_records=len(self._anchors) > 0)
        if len(self._anchors):
            rules[:, 1] = self._anchors[rng.integers(len(self._anchors), size=n)]
        if self._is_open:
            return rules, rng.integers(2, size=n)
        # Two conditions or more, since a rule's simpler forms are counted anyway.
        more = (rng.random((2, n)) * [[most - 1], [most]]).astype(np.int64).min(axis=0)
        return rules, 2 + more - (len(self._anchors) > 0)

    def _consequents(self, n: int, rng: np.random.Generator, from_records: bool) -> np.ndarray:
        """Random consequents, or gaps for the records that meet the conditions to fill."""
        if from_records and len(self.consequents) > 1 and not self._space.lower:
            return np.full(n, ALWAYS)
        return self.consequents[rng.integers(len(self.consequents), size=n)]

    def _meet_requirements(self, rules: np.ndarray, plans: np.ndarray) -> np.ndarray:
        """Give the first gaps to the requirements that are not met, and say how many that took."""
        taken = np.zeros(len(rules), np.int64)
        for bit, members in enumerate(self._required):
            gaps = (rules[:, 1:] == ALWAYS) & (plans[:, 1:] == KEEP)
            at = np.flatnonzero((self._space.unmet(rules) >> bit & 1 > 0) & gaps.any(axis=1))
            place = 1 + gaps[at].argmax(axis=1)
            if len(members) == 1:
                rules[at, place] = members[0]
            else:
                plans[at, place] = REQUIRED + bit
            taken[at] += 1
        return taken


def _options(conditions: Conditions, kinds: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For each kind of place and each item, the conditions of that kind that are about the item."""
    starts, options, before = [], [], 0
    for allowed in map(np.flatnonzero, kinds):
        owners, items = conditions.items_of(allowed)
        starts.append(before + np.bincount(items + 1, minlength=conditions.n_items + 1).cumsum())
        options.append(allowed[owners[np.argsort(items, kind="stable")]])
        before += len(items)
    return np.array(starts), np.concatenate(options).astype(np.int32)
