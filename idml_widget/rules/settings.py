"""The miner's numeric settings: their limits, and a line that explains each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from idml_widget.rules.counting.patterns import PATTERN_SETTINGS, as_list
from idml_widget.spelling import did_you_mean


@dataclass(frozen=True)
class Setting:
    label: str
    explanation: str
    low: float
    high: float
    whole: bool = False
    optional: bool = False


SETTINGS = {
    "population": Setting(
        "Nests", "Rules alive at a time. More nests search more widely.", 2, 100_000, whole=True
    ),
    "generations": Setting(
        "Generations", "Rounds of laying and abandoning before it stops.", 1, 10**7, whole=True
    ),
    "pa": Setting("Abandoned share pa", "Worst nests rebuilt at random each generation.", 0, 1),
    "alpha": Setting("Step size α", "Scales each flight. Larger edits more conditions.", 0.01, 100),
    "levy_exponent": Setting("Lévy exponent λ", "Smaller makes long flights commoner.", 0.3, 1.99),
    "max_time": Setting(
        "Time limit", "Stop after this many seconds of searching.", 0, 10**7, optional=True
    ),
    "patience": Setting(
        "Patience",
        "Stop after this many generations with the same best 100 rules.",
        1,
        10**7,
        whole=True,
        optional=True,
    ),
    "max_conditions": Setting("Conditions", "The most that one rule may have.", 1, 8, whole=True),
    "min_count": Setting(
        "Least count",
        "Records a rule must hold in. HCUP forbids 10 or fewer.",
        1,
        10**9,
        whole=True,
    ),
    "max_rules": Setting("Rules kept", "The length of the table.", 1, 100_000, whole=True),
    "holdout": Setting("Held-out share", "Records kept from the search to confirm rules.", 0, 0.9),
    "max_searched": Setting(
        "Records searched",
        "Past this many, the rest are held out too. All are counted.",
        1000,
        2 * 10**9,
        whole=True,
        optional=True,
    ),
    "beta": Setting(
        "Support weight β", "How much support counts in the paper's fitness.", 0, 10**6
    ),
    "gamma": Setting("Confidence weight γ", "How much confidence counts in it.", 0, 10**6),
    "random_state": Setting(
        "Seed",
        "The same seed holds out the same records and repeats the run.",
        0,
        2**53,
        whole=True,
        optional=True,
    ),
}

SWITCHES = ("direction", "ranges", "absent")
REASONS = {
    "follows": "follows from the outcome",
    "known": "known already",
    "later": "after admission",
}
"""Why a condition may be left out."""


def left_out_with(
    left_out: Mapping[str, str] | None, patterns: Iterable[str], because: str
) -> dict[str, str]:
    """The setting `left_out`, with more patterns."""
    if because not in [*REASONS]:
        raise ValueError(
            f"because must be one of {', '.join(map(repr, REASONS))}, not {because!r}."
        )
    return {**(left_out or {}), **dict.fromkeys(patterns, because)}


def left_out_without(left_out: Mapping[str, str] | None, patterns: Sequence[str]) -> dict[str, str]:
    """The setting `left_out`, without some patterns or, if none is given, without any."""
    left_out = left_out or {}
    for pattern in patterns:
        if pattern not in left_out:
            raise ValueError(f"{pattern!r} is not left out.{did_you_mean(pattern, list(left_out))}")
    return {name: why for name, why in left_out.items() if patterns and name not in patterns}


def differences(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The settings that differ. The order of patterns does not count."""

    def plain(values: Mapping[str, Any], name: str) -> Any:
        if name == "left_out":
            return dict(values[name] or {})
        return set(as_list(values[name])) if name in PATTERN_SETTINGS else values[name]

    return [name for name in now if plain(then, name) != plain(now, name)]


def check_settings(values: Mapping[str, Any]) -> None:
    """Refuse a value that is outside its setting's limits."""
    if values["direction"] not in ("higher", "lower"):
        raise ValueError(f'direction must be "higher" or "lower", not {values["direction"]!r}.')
    for name in ("ranges", "absent"):
        if not isinstance(values[name], bool | np.bool_):
            raise ValueError(f"{name} must be True or False, not {values[name]!r}.")
    left_out = values["left_out"] or {}
    if not isinstance(left_out, Mapping) or not all(why in [*REASONS] for why in left_out.values()):
        raise ValueError(
            f"Each pattern in left_out needs one of the reasons {', '.join(map(repr, REASONS))}, "
            "as in {'DX=V66.7': 'follows'}."
        )
    for name, setting in SETTINGS.items():
        value = values[name]
        if value is None and setting.optional:
            continue
        is_number = isinstance(value, Integral if setting.whole else Real)
        if not is_number or isinstance(value, bool) or not setting.low <= value <= setting.high:
            kind = "a whole number" if setting.whole else "a number"
            raise ValueError(
                f"{name} must be {kind} from {setting.low:,} to {setting.high:,}"
                f"{', or None' if setting.optional else ''}, not {value!r}."
            )
