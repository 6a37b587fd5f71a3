"""A plan as SQL. It is written in plain SQL, and sqlglot turns that into each database's own."""

import re
from collections import defaultdict
from collections.abc import Iterable
from textwrap import fill

import sqlglot
from sqlglot import exp

from idml_widget.cohorts.criteria.code_lists import MEASURE, CodeList, cleaned
from idml_widget.cohorts.criteria.conditions import Condition
from idml_widget.cohorts.criteria.plan import Plan, Source, Stage
from idml_widget.data.codes.field import TICKS
from idml_widget.data.codes.systems import SYSTEMS
from idml_widget.data.columns.dates import SERIAL_1970
from idml_widget.data.journeys.design import TIME_DIGITS
from idml_widget.data.queries.spellings import as_like
from idml_widget.spelling import did_you_mean

_STANDARD = "EXTRACT(EPOCH FROM CAST({} AS TIMESTAMP))"
# Seconds since 1970. What sqlglot makes of date arithmetic differs between its versions.
_SECONDS = {
    "": _STANDARD,
    "duckdb": _STANDARD,
    "postgres": _STANDARD,
    "sqlite": "ROUND((JULIANDAY({}) - 2440587.5) * 86400, 3)",
    "tsql": "(DATEDIFF_BIG(millisecond, '1970-01-01', CAST({} AS DATETIME2)) / 1000.0)",
    "bigquery": "(UNIX_MILLIS(CAST({} AS TIMESTAMP)) / 1000)",
    "snowflake": "(DATE_PART(epoch_millisecond, CAST({} AS TIMESTAMP_NTZ)) / 1000)",
    "spark": "(UNIX_MILLIS(CAST({} AS TIMESTAMP)) / 1000)",
}
_ALIASES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql", "databricks": "spark"}
_AGGREGATES = {"mean": "AVG", "min": "MIN", "max": "MAX"}


def to_sql(plan: Plan, dialect: str | None) -> str:
    """The query for the ids of the included patients."""
    name = "".join(filter(str.isalnum, (dialect or "").lower()))
    if (name := _ALIASES.get(name, name)) not in _SECONDS:
        known = [*filter(None, _SECONDS)]
        raise ValueError(
            f"No dialect {dialect!r}.{did_you_mean(name, known)} There are {', '.join(known)}."
        )

    def natively(node: exp.Expression) -> exp.Expression:
        forms = {"AS_SECONDS": _SECONDS[name], "PAST_DIGITS": "LTRIM({}, '0123456789.+-eE')"}
        if isinstance(node, exp.Anonymous) and node.name in forms:
            return exp.Var(this=forms[node.name].format(node.expressions[0].sql(name)))
        return node

    tree = sqlglot.parse_one(_Query(plan, name).text()).transform(natively)
    return re.sub(
        r"(?m)(^ +'[A-Z\d]+',\n){2,}", _filled, tree.sql(name, pretty=True, max_text_width=100)
    )


def _filled(codes: re.Match[str]) -> str:
    """sqlglot gives each code of a long list a line of its own."""
    indent = codes[0].partition("'")[0]
    return (
        fill(" ".join(codes[0].split()), 100, initial_indent=indent, subsequent_indent=indent)
        + "\n"
    )


def _literal(value: object) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value).upper()


def _among(what: str, values: Iterable[str]) -> str:
    first, *others = map(_literal, values)
    return f"{what} IN ({', '.join([first, *others])})" if others else f"{what} = {first}"


def _text(column: str) -> str:
    return f"TRIM(CAST({column} AS TEXT))"


def _any(tests: list[str]) -> str:
    return f"({' OR '.join(tests)})" if len(tests) > 1 else tests[0] if tests else "1 = 0"


class _Query:
    """A chain of tables with the columns patient, moment, tag, code and reading."""

    def __init__(self, plan: Plan, dialect: str) -> None:
        self.plan, self.dialect = plan, dialect
        self.kept = ["tag"] * plan.is_tagged + ["code"] + ["reading"] * plan.needs_values

    def text(self) -> str:
        plan, last = self.plan, "coded_events"
        tables = {last: " UNION ".join(map(self._source, plan.sources))}
        if len(plan.sources) == 1:  # Like UNION, this counts a repeated row once.
            tables[last] = tables[last].replace("SELECT", "SELECT DISTINCT", 1)
        for number, stage in enumerate(plan.stages, 1):
            tables[f"step_{number}"], last = self._stage(stage, last), f"step_{number}"
        names = {c: f"c{at}" for at, c in enumerate(plan.conditions, 1)}
        coded = [f"{self._quantity(c)} AS {n}" for c, n in names.items() if c.of != "attribute"]
        tables["by_patient"] = (
            f"SELECT {', '.join(['patient', *coded])} FROM {last} GROUP BY patient"
        )
        joins, tests = "", {}
        for condition, name in names.items():
            if condition.of == "attribute":
                rows = self._attribute(plan.column(condition.name))
                test = self._test(self._known(condition), condition)
                tables[f"with_{name}"] = f"SELECT DISTINCT patient FROM ({rows}) AS a WHERE {test}"
                joins += f" LEFT JOIN with_{name} ON with_{name}.patient = p.patient"
                tests[condition] = f"with_{name}.patient IS NOT NULL"
            else:
                tests[condition] = self._test(f"p.{name}", condition)
        rules = " OR ".join(f"({' AND '.join(tests[c] for c in rule)})" for rule in plan.rules)
        steps = ", ".join(f"{name} AS ({query})" for name, query in tables.items())
        ids = f"p.patient AS {self._name(plan.patient)}"
        return f"WITH {steps} SELECT {ids} FROM by_patient AS p{joins} WHERE {rules}"

    def _name(self, name: str) -> str:
        if self.dialect == "snowflake" and name.islower() and name.isidentifier():
            name = name.upper()  # as it keeps such names, unless they were created in quotes
        return '"' + name.replace('"', '""') + '"'

    def _table(self, name: str) -> str:
        return ".".join(map(self._name, name.split("."))) + " AS t"

    def _column(self, name: str) -> str:
        """Qualified, or SQLite would take a misspelt name for text."""
        return "t." + self._name(name)

    def _source(self, source: Source) -> str:
        plan, cell = self.plan, self._column(source.column)
        patient, moment = self._column(plan.patient), self._moment()
        tag, code, reading = _literal(source.tag), _text(cell), "CAST(NULL AS DOUBLE)"
        if source.tag == MEASURE:
            reading = self._number(cell, plan.decimal(source.column))
            code, test = _literal(source.word), f"{reading} IS NOT NULL"
        elif source.word is not None:
            code, test = _literal(source.word), _among(f"LOWER({code})", filter(TICKS.get, TICKS))
        else:
            if source.cleaning == "icd":
                code = f"UPPER(REPLACE(REPLACE({code}, '.', ''), '-', ''))"
            code = f"REPLACE({code}, '.0', '')" if source.cleaning == "whole" else code
            test = (
                f"NOT {_among(code, sorted({cleaned(c, source.cleaning) for c in source.missing}))}"
            )
            if plan.value:
                reading = self._number(self._column(plan.value), plan.decimal(plan.value))
        if source.version:
            version = f"REPLACE({_text(self._column(source.version))}, '.0', '')"
            cases = " ".join(
                f"WHEN {_literal(v)} THEN {_literal(t)}" for v, t in source.tags.items()
            )
            tag = f"CASE {version} {cases} ELSE {tag} END"
        own = {"patient": patient, "moment": moment, "tag": tag, "code": code, "reading": reading}
        selected = ", ".join(f"{own[name]} AS {name}" for name in ["patient", "moment", *self.kept])
        tests = [f"{_text(patient)} <> ''", self._is_real(moment), test]
        return (
            f"SELECT {selected} FROM {self._table(plan.names.events)} WHERE {' AND '.join(tests)}"
        )

    def _moment(self) -> str:
        column = self._column(self.plan.time)
        return self._seconds(column, self.plan.clock.form) if self.plan.needs_times else column

    def _is_real(self, moment: str) -> str:
        if not self.plan.needs_times:
            return f"NOT {_text(moment)} IN ('', 'NA', 'NULL')"
        ends = zip((">=", "<"), self.plan.clock.real, strict=True)
        tests = [
            f"{moment} {sign} {self.plan.seconds(end)}" for sign, end in ends if abs(end) < 1e18
        ]
        return " AND ".join(tests) or f"{moment} IS NOT NULL"

    def _seconds(self, column: str, form: str) -> str:
        kind = self.plan.clock.kind
        if kind == "number":
            return self._number(column, None)
        if form == "serial":
            return f"ROUND(({self._number(column, None)} - {SERIAL_1970}) * 86400, 0)"
        if kind == "duration" or (
            form == "text" and self.dialect == "sqlite" and not self.plan.names.time
        ):
            raise ValueError(
                "The times are written in a way that SQL cannot count with. Give the table a "
                "column like 2024-01-31 and name it with time=, or read numbers as times."
            )
        if form.startswith("%"):
            digits = f"REPLACE({_text(column)}, '-', '')"
            parts = zip(("", "-", "-", " ", ":", ":"), (1, 5, 7, 9, 11, 13), strict=True)
            pieces = [
                f"'{mark}' || " * bool(mark) + f"SUBSTRING({digits}, {at}, {4 if at == 1 else 2})"
                for mark, at in list(parts)[: len(form) // 2]
            ]
            rest = {"%Y%m": " || '-01'", "%Y%m%d%H": " || ':00'"}.get(form, "")
            date = " || ".join(pieces) + rest
            return f"AS_SECONDS(CASE WHEN {digits} BETWEEN '17' AND '25' THEN {date} END)"
        return f"AS_SECONDS({column})"

    def _number(self, column: str, decimal: str | None) -> str:
        """With a `decimal` mark the column may be text, in which other words are no reading."""
        if decimal is None:
            return f"CAST({column} AS DOUBLE)"
        text = f"REPLACE({_text(column)}, ',', '{'.' * (decimal == ',')}')"
        if self.dialect == "tsql":  # It takes '' for 0, and cuts a float to six digits as text.
            number = text if decimal == "," else column
            return f"CASE WHEN {text} <> '' THEN TRY_CAST({number} AS DOUBLE) END"
        if self.dialect not in ("", "sqlite", "postgres"):
            return f"TRY_CAST(CAST({text} AS TEXT) AS DOUBLE)"
        is_number = f"PAST_DIGITS({text}) = '' AND NOT {text} IN ('', '.', '-')"
        return f"CASE WHEN {is_number} THEN CAST({text} AS DOUBLE) END"

    def _round(self, number: str, digits: int) -> str:
        exact = f"CAST({number} AS DECIMAL)" if self.dialect == "postgres" else number
        return f"ROUND({exact}, {digits})"

    def _rows(self, lists: list[CodeList]) -> str:
        tests = []
        for own in lists:
            like = self._globs(own)
            if like and own.exceptions:
                like = [f"({_any(like)} AND NOT {_among('code', own.exceptions)})"]
            test = _any([*like, *([_among("code", own.cells)] if own.cells else [])])
            tests.append(f"(tag = {_literal(own.tag)} AND {test})" if self.plan.is_tagged else test)
        return _any(tests)

    def _globs(self, own: CodeList) -> list[str]:
        """Whole codes and starts become lists, which is shorter than LIKE and needs no escapes."""
        lists, tests = defaultdict(list), []
        for glob, text in [(one, text) for one in own.globs for text in one.texts]:
            code = "code" if glob.system in SYSTEMS else "LOWER(code)"
            code, start = f"REPLACE({code}, '.', '')" if glob.undotted else code, text.rstrip("*")
            if not start:
                return ["1 = 1"]
            if not set(start) & set("*?"):
                lists[f"SUBSTRING({code}, 1, {len(start)})" if start != text else code].append(
                    start
                )
            elif self.dialect == "bigquery":
                tests.append(f"{code} LIKE {_literal(as_like(text, chr(92)))}")
            else:
                like = as_like(text, "!").replace("[", "![" if self.dialect == "tsql" else "[")
                tests.append(f"{code} LIKE {_literal(like)}" + " ESCAPE '!'" * ("!" in like))
        return [*(_among(code, sorted(set(texts))) for code, texts in lists.items()), *tests]

    def _stage(self, stage: Stage, last: str) -> str:
        step, plan = stage.step, self.plan
        rows = "1 = 1" if stage.rows is None else self._rows(stage.rows)
        if step.index is None:
            return (
                f"SELECT * FROM {last} WHERE {f'NOT ({rows})' if step.kind == 'without' else rows}"
            )
        index, zero, join = step.index, "z.zero", "JOIN ({}) AS z ON z.patient = e.patient"
        if index.of == "constant":
            zero, join = f"({plan.seconds(index.value)})", ""
        elif index.of in ("first", "last"):
            rows += f" AND reading {index.test[0]} {index.test[1]}" if index.test else ""
            some = f" WHERE {rows}" * (stage.rows is not None)
            extreme = f"{'MIN' if index.of == 'first' else 'MAX'}(moment) AS zero"
            join = join.format(f"SELECT patient, {extreme} FROM {last}{some} GROUP BY patient")
        else:
            known = self._attribute(plan.index_column(step))
            form = plan.clock.form if plan.clock.form.startswith("%") else "typed"
            time = self._seconds("known", form)
            join = join.format(f"SELECT DISTINCT patient, {time} AS zero FROM ({known}) AS a")
        since = self._round(f"e.moment - {zero}", TIME_DIGITS)
        tests = [f"{since} >= {plan.seconds(-step.before)}"] if step.before is not None else []
        tests += [f"{since} <= {plan.seconds(step.after)}"] if step.after is not None else []
        selected = ", ".join(["e.patient", f"{since} AS moment", *(f"e.{c}" for c in self.kept)])
        where = " AND ".join(tests) or f"{zero} IS NOT NULL"
        return f"SELECT {selected} FROM {last} AS e {join} WHERE {where}"

    def _attribute(self, name: str) -> str:
        """A query for `patient` and what is `known`: among the events, the earliest value."""
        plan, cell = self.plan, self._column(name)
        if not plan.is_inline(name):
            patient, table = self._column(plan.attribute_id), self._table(plan.names.patients)
            return f"SELECT {patient} AS patient, {cell} AS known FROM {table}"
        patient, moment = self._column(plan.patient), self._moment()
        order = f"CASE WHEN {self._is_real(moment)} THEN 0 ELSE 1 END, {moment}, {cell}"
        return (
            f"SELECT patient, known FROM (SELECT {patient} AS patient, {cell} AS known, "
            f"ROW_NUMBER() OVER (PARTITION BY {patient} ORDER BY {order}) AS place "
            f"FROM {self._table(plan.names.events)} WHERE {_text(cell)} <> '') AS r WHERE place = 1"
        )

    def _known(self, condition: Condition) -> str:
        caps = self.plan.origin.capped.get(condition.name)
        if isinstance(condition.value, str | bool):
            return _text("known") if isinstance(condition.value, str) else "known"
        number = self._number("known", None if caps is None else ".")
        cases = " ".join(f"WHEN {_literal(cell)} THEN {n}" for cell, n in (caps or {}).items())
        return f"CASE {_text('known')} {cases} ELSE {number} END" if cases else number

    def _quantity(self, condition: Condition) -> str:
        what = "reading" if condition.of in _AGGREGATES else "moment"
        own = f"CASE WHEN {self._rows(self.plan.rows[condition.name])} THEN {what} END"
        if condition.of in _AGGREGATES:
            return f"{_AGGREGATES[condition.of]}({own})"
        return f"COUNT(DISTINCT {own})" if condition.of == "times" else f"MAX({own}) - MIN({own})"

    def _test(self, quantity: str, condition: Condition) -> str:
        if condition.digits is not None:
            quantity = self._round(quantity, condition.digits)
        return f"{quantity} {condition.sign} {_literal(self.plan.bound(condition))}"
