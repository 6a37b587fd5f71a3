"""What a query must do to a table, step by step. sql.py and frames.py each write it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from idml_widget.cohorts.criteria.code_lists import (
    MEASURE,
    Cleaning,
    CodeList,
    Codes,
    cleaning_of,
    tag_of,
)
from idml_widget.cohorts.criteria.conditions import Condition
from idml_widget.data.codes.field import Field
from idml_widget.data.codes.systems import system_of_version
from idml_widget.data.journeys.data import Origin, Step
from idml_widget.data.queries import Choice
from idml_widget.data.tables.names import as_list
from idml_widget.spelling import did_you_mean

Rules = tuple[tuple[Condition, ...], ...]


@dataclass(frozen=True)
class Names:
    """The names of the tables, and of the columns that differ from those that were read."""

    events: str = "events"
    patients: str = "patients"
    patient: str | None = None
    time: str | None = None
    code: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None = None
    value: str | None = None
    index: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


class Source(NamedTuple):
    """A column of codes, with the cells in it that mean "missing"; or one that is itself the code
    `word`, as a measure or a tick box is. With a `version` column, `tags` has the tag for each."""

    column: str
    tag: str
    cleaning: Cleaning = "plain"
    missing: Sequence[str] = ()
    word: str | None = None
    version: str | None = None
    tags: Mapping[str, str] = {}


class Stage(NamedTuple):
    """A step of the design, with the rows that it keeps, drops or aligns at (None for any)."""

    step: Step
    rows: list[CodeList] | None


class Plan:
    """A query counts time in seconds for dates and durations, and else in the table's own unit."""

    def __init__(
        self,
        origin: Origin,
        steps: Sequence[Step],
        rules: Rules,
        codes: Codes,
        names: Names,
        portable: bool,
    ) -> None:
        self.origin, self.rules, self.names, self.clock = origin, rules, names, origin.clock
        layout, self.conditions = origin.columns, list(dict.fromkeys(c for r in rules for c in r))
        self.patient = names.patient or self.column(layout.patient)
        self.time = names.time or self.column(layout.time)
        self.value = layout.value and (names.value or self.column(layout.value))
        same_id = origin.attribute_id == layout.patient
        self.attribute_id = self.patient if same_id else self.column(origin.attribute_id)
        self.sources = [source for own in layout.fields for source in self._sources(own)]
        self.sources += [
            Source(self.column(c), MEASURE, word=w.name) for c, w in origin.measures.items()
        ]
        self.is_tagged = len({tag for s in self.sources for tag in (s.tag, *s.tags.values())}) > 1
        self.stages = self._stages(steps, codes)
        own = {
            c.name: [Choice(frozenset([c.name]))] for c in self.conditions if c.of != "attribute"
        }
        self.rows = {name: codes.rows(codes.named(choice), choice) for name, choice in own.items()}

        tests = any(step.index and step.index.test for step in steps)
        readings = tests or any(c.of in ("mean", "min", "max") for c in self.conditions)
        self.needs_values = bool(readings and (self.value or origin.measures))
        self.needs_times = (
            any(step.kind == "around" for step in steps)
            or any(c.of == "spread" for c in self.conditions)
            or origin.has_placeholders
            # A larger table may have placeholders too. But SQL for any database can read no dates.
            or (self.clock.kind == "date" and self.clock.form != "text" and not portable)
        )

    def column(self, name: str) -> str:
        """The name in the query of a column that was read."""
        return self.names.columns.get(name, name)

    def decimal(self, column: str) -> str | None:
        """The decimal mark of a column of numbers, if it was read from text."""
        layout, written = self.origin.columns, self.origin.written
        read = layout.value if column == self.value else None
        return written.get(read or next((c for c in written if self.column(c) == column), ""))

    def seconds(self, held: float) -> float:
        """A time or a span as `Clock` holds it, for the query."""
        number = float(held) / (1 if self.clock.kind == "number" else 1000)
        return int(number) if number.is_integer() else number

    def bound(self, condition: Condition) -> object:
        """What a condition's quantity is compared with."""
        if condition.of == "spread":
            return self.seconds(round(condition.value * self.clock.scale, 9))
        return condition.value

    def index_column(self, step: Step) -> str:
        """The column of the patients' table that has the index times."""
        assert step.index is not None
        if step.index.of == "attribute":
            return self.names.index or self.column(step.index.value)
        if self.names.index is None:
            raise ValueError(
                "The journeys were aligned at times that you gave. Put those in the table of "
                "patients, and name their column with index=."
            )
        return self.names.index

    def is_inline(self, column: str) -> bool:
        """Whether an attribute is a column of the events, and not of the patients' table."""
        return column in map(self.column, self.origin.columns.attributes)

    def _sources(self, own: Field) -> list[Source]:
        given, fields = self.names.code, [f.name for f in self.origin.columns.fields]
        if isinstance(given, Mapping):
            for name in given.keys() - set(fields):
                raise ValueError(
                    f"code names {name!r}, which is no field.{did_you_mean(name, fields)}"
                )
            given = given.get(own.name)
        elif given is not None and len(fields) > 1:
            raise ValueError(f"There are several fields. Pass code={{{fields[0]!r}: ...}}.")
        if own.is_ticks:
            return [Source(self.column(column), own.name, word=column) for column in own.systems]
        if own.has_lists and given is None:
            raise ValueError(
                f"The cells of {own.name!r} held several codes each. Give the query a table with "
                "one code in a cell, and name its column with code=."
            )
        if given is not None and len(set(own.systems.values())) > 1:
            raise ValueError(f"{own.name!r} has columns of several systems. Rename with columns=.")
        usual = next(iter(own.systems.values()))
        systems = {self.column(c): system for c, system in own.systems.items()}
        missing = sorted({"", *(cell for _, cell, code in own.spellings() if code is None)})
        versions = {"9", "10", *(version for version, _, _ in own.spellings())} - {""}
        tags = {v: tag_of(own, system_of_version(v, usual), v) for v in sorted(versions)}
        version = own.version and self.column(own.version)
        return [
            Source(
                column,
                own.name if version else tag_of(own, system),
                cleaning_of(own),
                missing,
                version=version,
                tags=tags if version else {},
            )
            for column, system in (dict.fromkeys(as_list(given), usual) or systems).items()
        ]

    @staticmethod
    def _stages(steps: Sequence[Step], codes: Codes) -> list[Stage]:
        """A row may be several words. It stays as long as one of them does."""
        stages, alive = [], np.ones(1, bool)
        for step in steps:
            rows = None
            if step.kind == "only":
                alive = alive & codes.named(step.choices)
                rows = codes.rows(alive, step.choices)
            elif step.kind == "without":
                alive = alive & ~codes.named(step.choices)
                rows = codes.rows(~alive, step.choices, only=True)
            elif step.index and step.index.codes:
                choices = [step.index.codes]
                rows = codes.rows(alive & codes.named(choices), choices)
            stages.append(Stage(step, rows))
        return stages
