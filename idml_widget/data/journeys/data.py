"""What a `Journeys` holds: its arrays, the table that they came from, and the steps since."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from idml_widget.data.columns.times import Clock
from idml_widget.data.journeys.options import JourneyColumns
from idml_widget.data.journeys.visits import Events, Visits
from idml_widget.data.journeys.vocabulary import Word, catalog_of
from idml_widget.data.queries import Catalog, Choice


@dataclass(frozen=True, eq=False)
class Origin:
    """How a table was read, which is what a query needs to read one like it. It holds no patient.

    `measures` has the word of each column that is one measure, and `groups` the user's own.
    `written` has the decimal mark of each column of readings that was text. `capped` has each
    attribute that was text, with the number taken for any cell like "> 89". `attribute_id` is the
    column of ids in the table of attributes.
    """

    name: str
    columns: JourneyColumns
    clock: Clock
    measures: Mapping[str, Word]
    groups: Mapping[str, tuple[str, Choice]]
    written: Mapping[str, str]
    capped: Mapping[str, Mapping[str, float] | None]
    attribute_id: str
    has_placeholders: bool


@dataclass(frozen=True, eq=False)
class Index:
    """Each patient's time zero: the "first" or "last" event, a "constant" time, an "attribute",
    or times that were "given". The first event may be that of some `codes` which passes `test`."""

    of: Literal["first", "last", "constant", "attribute", "given"]
    value: Any = None
    codes: Choice | None = None
    test: tuple[str, float] | None = None


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a study's design, and what was left after it.

    `before` and `after` are in milliseconds, or in the table's own numbers.
    """

    kind: Literal["read", "take", "around", "without", "only"]
    words: str
    choices: Sequence[Choice] = ()
    index: Index | None = None
    before: float | None = None
    after: float | None = None
    patients: int = 0
    events: int = 0


@dataclass(frozen=True, eq=False)
class JourneyData:
    """`window` is the length of a visit, as `clock` holds times."""

    ids: pd.Index
    vocabulary: pd.DataFrame
    events: Events
    visits: Visits
    clock: Clock
    window: float
    attributes: pd.DataFrame
    left_out: dict[str, int]
    code_notes: dict[str, str]
    origin: Origin
    noun: str
    steps: tuple[Step, ...] = ()
    index_times: pd.Series | None = None

    @cached_property
    def catalog(self) -> Catalog:
        return catalog_of(self.vocabulary)
