"""A plan as one pandas expression, over a frame `e` of patient, moment, tag, code and reading."""

import re
from collections.abc import Sequence

from idml_widget.cohorts.criteria.code_lists import MEASURE, CodeList, cleaned
from idml_widget.cohorts.criteria.conditions import Condition
from idml_widget.cohorts.criteria.plan import Plan, Source, Stage
from idml_widget.data.codes.field import TICKS
from idml_widget.data.codes.systems import SYSTEMS
from idml_widget.data.columns.dates import SERIAL_1970
from idml_widget.data.journeys.design import TIME_DIGITS

_TEXT = ".astype(str).str.strip()"
_CLEANINGS = {
    "icd": ".str.upper().str.replace('[.-]', '', regex=True)",
    "whole": ".str.removesuffix('.0')",
    "plain": "",
}


def to_pandas(plan: Plan) -> str:
    """An expression for a boolean Series by patient."""
    for name in (plan.names.events, plan.names.patients):
        if not all(map(str.isidentifier, name.split("."))):
            raise ValueError(f"{name!r} is not the name of a variable.")
    rules = ["\n            & ".join(_test(plan, c) for c in rule) for rule in plan.rules]
    either = "\n        ) | (\n            ".join(rules)
    lines = [
        *_events(plan),
        *(line for stage in plan.stages for line in _stage(plan, stage)),
        f".pipe(\n        lambda e: (\n            {either}\n        )\n    )",
    ]
    return "(\n    " + "\n    ".join(lines) + "\n)"


def _events(plan: Plan) -> list[str]:
    """One row for each filled cell. A column that is a code of its own has that code's name."""
    sources, columns = plan.sources, [source.column for source in plan.sources]
    beside = [
        plan.patient,
        plan.time,
        plan.needs_values and plan.value,
        *(s.version for s in sources),
    ]
    beside = list(dict.fromkeys(filter(None, beside)))
    own = {"patient": f"e[{plan.patient!r}]", "moment": _moment(plan)}
    own |= {name: _by_source(plan, name) for name in ["code"] + ["tag"] * plan.is_tagged}
    if plan.needs_values:
        own["reading"] = _by_source(plan, "reading")
    assigned = "".join(f"\n        {name}={value}," for name, value in own.items())
    return [
        plan.names.events,
        f".melt({beside!r}, {columns!r}, var_name='_column', value_name='_cell')",
        f".dropna(subset={[plan.patient, plan.time, '_cell']!r})",
        f".pipe(lambda e: e[[]].assign({assigned}\n    ))",
        f".loc[lambda e: {' & '.join(['e.code.notna()', _is_real(plan, 'e.moment')])}]",
        ".drop_duplicates()",
    ]


def _by_source(plan: Plan, name: str) -> str:
    """A column that is computed in several ways, each for the cells of some columns."""
    ways: dict[str, list[str]] = {}
    for source in plan.sources:
        ways.setdefault(_computed(plan, source)[name], []).append(source.column)
    first, *others = ways
    return first + "".join(f".mask(e._column.isin({ways[way]!r}), {way})" for way in others)


def _computed(plan: Plan, source: Source) -> dict[str, str]:
    def each(value: object) -> str:
        return f"e._column.map(lambda _: {value!r})"

    tag, text, reading = each(source.tag), f"e._cell{_TEXT}", each(None) + ".astype(float)"
    if source.tag == MEASURE:
        words = {s.column: s.word for s in plan.sources if s.tag == MEASURE}
        reading = _number("e._cell", plan.decimal(source.column) or ".")
        code = f"e._column.map({words!r}).where({reading}.notna())"
    elif source.word is not None:
        words = {s.column: s.word for s in plan.sources if s.tag == source.tag}
        ticked = f"{text}.str.lower().isin({[*filter(TICKS.get, TICKS)]!r})"
        code = f"e._column.map({words!r}).where({ticked})"
    else:
        missing = sorted({cleaned(cell, source.cleaning) for cell in source.missing})
        code = f"{text}{_CLEANINGS[source.cleaning]}.mask(lambda code: code.isin({missing!r}))"
        reading = _number(f"e[{plan.value!r}]", plan.decimal(plan.value)) if plan.value else reading
    if source.version:
        version = f"e[{source.version!r}]{_TEXT}{_CLEANINGS['whole']}"
        tag = f"{version}.map({dict(source.tags)!r}).fillna({source.tag!r})"
    return {"tag": tag, "code": code, "reading": reading}


def _number(column: str, decimal: str | None) -> str:
    if decimal is None:
        return f"{column}.astype(float)"
    text = f"{column}{_TEXT}.str.replace(',', {'.' * (decimal == ',')!r})"
    return rf"{text}.str.extract(r'^([-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?)$')[0].astype(float)"


def _moment(plan: Plan) -> str:
    column = f"e[{plan.time!r}]"
    return _seconds(plan, column, plan.clock.form) if plan.needs_times else column


def _seconds(plan: Plan, column: str, form: str) -> str:
    if plan.clock.kind == "number":
        return f"{column}.astype(float)"
    if plan.clock.kind == "duration":
        return f"{column}.astype('timedelta64[ms]').dt.total_seconds()"
    if form == "serial":
        return f"(({column}.astype(float) - {SERIAL_1970}) * 86400).round()"
    if form == "text":
        options = f"format='mixed', dayfirst={bool(plan.clock.dayfirst)}, utc=True, errors='coerce'"
        column = f"pd.to_datetime({column}, {options})"
    elif form.startswith("%"):
        parts = len(form) // 2
        digits = r"^(1[7-9]\d\d|2[0-4]\d\d)" + r"-?(\d\d)" * (parts - 1) + ".*"
        date = r"\1-\2-\3T\4:\5:\6"[: 3 * parts - 1]
        text = f"{column}{_TEXT}.where(lambda t: t.str.match({digits!r}), '9999')"
        column = f"{text}.str.replace({digits!r}, {date!r}, regex=True)"
    return f"({column}.to_numpy('datetime64[ms]').astype('int64') / 1000)"


def _is_real(plan: Plan, moment: str) -> str:
    if not plan.needs_times or plan.clock.kind != "date":
        return f"{moment}.notna()"
    low, high = (plan.seconds(max(end, -1e15)) for end in plan.clock.real)
    return f"{moment}.between({low}, {high}, 'left')"


def _rows(plan: Plan, lists: Sequence[CodeList]) -> str:
    tests = []
    for own in lists:
        patterns: dict[str, list[str]] = {}
        for glob in own.globs:
            code = "e.code" + ".str.lower()" * (glob.system not in SYSTEMS)
            code += ".str.replace('.', '')" * glob.undotted
            for text in glob.texts:
                regex = re.sub(r"[][\\.^$+|(){}]", r"\\\g<0>", text)
                patterns.setdefault(code, []).append(regex.replace("*", ".*").replace("?", "."))
        like = [f"{code}.str.match({'(?:' + '|'.join(p) + ')$'!r})" for code, p in patterns.items()]
        if like and own.exceptions:
            like = [f"{_any(like)} & ~e.code.isin({own.exceptions!r})"]
        test = _any([*like, *([f"e.code.isin({own.cells!r})"] if own.cells else [])])
        tests.append(f"(e.tag == {own.tag!r}) & ({test})" if plan.is_tagged else test)
    return _any(tests)


def _any(tests: list[str]) -> str:
    return f"({' | '.join(tests)})" if len(tests) > 1 else tests[0] if tests else "e.code.isna()"


def _stage(plan: Plan, stage: Stage) -> list[str]:
    step, index = stage.step, stage.step.index
    rows = None if stage.rows is None else _rows(plan, stage.rows)
    if index is None:
        return [f".loc[lambda e: {f'~({rows})' if step.kind == 'without' else rows}]"]
    if index.of == "constant":
        zero = f"({plan.seconds(index.value)})"
    elif index.of in ("first", "last"):
        if index.test:
            rows = f"({rows}) & (e.reading {_sign(index.test[0])} {index.test[1]})"
        moments = f"e.moment.where({rows})" if rows else "e.moment"
        zero = (
            f"{moments}.groupby(e.patient).transform({'min' if index.of == 'first' else 'max'!r})"
        )
    else:
        form = plan.clock.form if plan.clock.form[0] in "%t" else "typed"
        known = f"{_attribute(plan, plan.index_column(step))}.dropna()"
        times = _seconds(plan, "k", form)
        zero = f"e.patient.map({known}.pipe(lambda k: dict(zip(k.index, {times}))))"
    tests = [f"(e.moment >= {plan.seconds(-step.before)})"] if step.before is not None else []
    tests += [f"(e.moment <= {plan.seconds(step.after)})"] if step.after is not None else []
    return [
        f".assign(moment=lambda e: (e.moment - {zero}).round({TIME_DIGITS}))",
        f".loc[lambda e: {' & '.join(tests) or 'e.moment.notna()'}]",
    ]


def _attribute(plan: Plan, name: str) -> str:
    """A Series by patient: among the events, the earliest value."""
    events, patients = plan.names.events, plan.names.patients
    if not plan.is_inline(name):
        ids = f"{patients}.get({plan.attribute_id!r}, {patients}.index)"
        return f"{patients}[{name!r}].groupby({ids}).first()"
    moment = f"_moment=lambda e: {_moment(plan)}"
    real = f"_moment=lambda e: e._moment.where({_is_real(plan, 'e._moment')})"
    order = f".assign({moment}).assign({real}).sort_values(['_moment', {name!r}])"
    return f"{events}{order}.groupby({plan.patient!r})[{name!r}].first()"


def _sign(sign: str) -> str:
    return "==" if sign == "=" else sign


def _test(plan: Plan, condition: Condition) -> str:
    if condition.of == "attribute":
        known = _attribute(plan, plan.column(condition.name)) + ".reindex(sorted(set(e.patient)))"
        caps = plan.origin.capped.get(condition.name)
        if isinstance(condition.value, str | bool):
            quantity = known + _TEXT * isinstance(condition.value, str)
        else:
            known += f"{_TEXT}.replace({ {c: str(n) for c, n in caps.items()}!r})" if caps else ""
            quantity = _number(known, None if caps is None else ".")
    else:
        what = "moment" if condition.of in ("times", "spread") else "reading"
        groups = f"e.{what}.where({_rows(plan, plan.rows[condition.name])}).groupby(e.patient)"
        ends = {"times": "nunique()", "spread": "pipe(lambda own: own.max() - own.min())"}
        quantity = f"{groups}.{ends.get(condition.of, condition.of + '()')}"
    quantity += "" if condition.digits is None else f".round({condition.digits})"
    return f"({quantity} {_sign(condition.sign)} {plan.bound(condition)!r})"
