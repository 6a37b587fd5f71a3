"""What a cell asks of the rule widget, and how much of its last widget's work that takes up."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from idml_widget.data.records import Records
from idml_widget.rules.miner import CuckooRuleMiner
from idml_widget.rules.settings import differences
from idml_widget.widgets.bridge.reruns import are_one, make_one
from idml_widget.widgets.rules.runner import Runner


@dataclass(frozen=True, eq=False)
class Request:
    """The cell's arguments, whatever is changed in the form later."""

    records: Records
    params: dict[str, Any]
    where: list[str]


@dataclass(frozen=True)
class Start:
    """What a new widget begins with."""

    runner: Runner
    goes_on: bool = False
    """Whether it has the settings that the cell's last widget was left with."""
    borrowed: bool = False
    """Whether its miner is a copy of another widget's."""


def take_up(
    request: Request,
    given: CuckooRuleMiner | None,
    before: tuple[Request, Runner] | None,
    in_use: Iterable[CuckooRuleMiner],
) -> Start:
    """The same miner for the same request. Two open widgets never share one."""
    miner = CuckooRuleMiner() if given is None else given
    if borrowed := any(are_one(miner, other) for other in in_use):
        miner = copy.copy(miner)
        miner.so_far = None
    if before is None:
        return Start(Runner(miner, None), borrowed=borrowed)
    asked, runner = before
    is_new = borrowed or not hasattr(miner, "findings_")
    if not (
        are_one(miner, runner.miner) or (is_new and not differences(asked.params, request.params))
    ):
        return Start(Runner(miner, None), borrowed=borrowed)
    if same_records(asked.records, request.records):
        make_one(miner, runner.miner)
        return Start(runner, True, borrowed)
    return Start(Runner(miner, None), True, borrowed)


def same_records(a: Records, b: Records) -> bool:
    """Whether a search of one is a search of the other, as after reading or filtering again."""
    arrays = ("record_starts", "record_items", "weights", "patients", "strata", "clusters")
    return a is b or (
        len(a) == len(b)
        and set(a.filters) == set(b.filters)
        and a.items.equals(b.items)
        and a.index.equals(b.index)
        and all(np.array_equal(getattr(a, name), getattr(b, name)) for name in arrays)
    )
