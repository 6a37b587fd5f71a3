"""The format of a saved run. docs/rules.md lists what the file holds."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from idml_widget import storage
from idml_widget.data.records import Records
from idml_widget.data.records.format_1 import as_first_read
from idml_widget.progress import Job
from idml_widget.rules.counting.conditions import ALWAYS, NEVER
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.patterns import PATTERN_SETTINGS, as_list
from idml_widget.rules.run import Run
from idml_widget.rules.search.cuckoo import Generation
from idml_widget.rules.search.fitness import Fitness
from idml_widget.rules.statistics.confirmation import Verdicts
from idml_widget.rules.statistics.holdout import BLOCK
from idml_widget.storage import Mismatch

KIND, FORMAT = "rule run", 2
_HISTORY = Generation._fields[1:]


def content_of(run: Run, settings: Mapping[str, Any], stopped_by: str) -> dict[str, Any]:
    """Rules that failed a filter are left out, since one may spell out part of a single record."""
    search, table = run.search, run.search.cache.table
    nests = search.nests[table.fitness[search.nests] > -np.inf]
    rules = table.rules[np.concatenate([nests, search.archive.best()])]
    used = np.setdiff1d(np.concatenate([rules, run.verdicts.rules]), [ALWAYS])

    def numbered(rules: np.ndarray) -> np.ndarray:
        return np.where(rules >= 0, np.searchsorted(used, rules), -1).astype(np.int32)

    plain = dict(settings, fitness=None if callable(settings["fitness"]) else settings["fitness"])
    for name in PATTERN_SETTINGS:
        if not isinstance(settings[name], str | None):
            plain[name] = as_list(settings[name])
    plain["left_out"] = dict(settings["left_out"]) if settings["left_out"] else None
    history = run.history()
    return {
        "settings": plain,
        "records": _fingerprint(run.records),
        "sides": run.sides,
        "items": [search.cache.space.conditions.name(at) for at in used],
        "rules": numbered(rules),
        "verdicts": vars(replace(run.verdicts, rules=numbered(run.verdicts.rules))),
        "n_nests": len(nests),
        "history": {name: history[name].to_numpy(float) for name in _HISTORY},
        "random": search.rng.bit_generator.state,
        "stopped_by": stopped_by,
        "is_format_1": run.is_format_1,
    }


def write(path: storage.FilePath, content: dict[str, Any]) -> Path | None:
    """A file with steering that this content lacks is moved aside, and its new path returned."""

    def left_out(run: Mapping[str, Any]) -> set[str]:
        return set(run["settings"].get("left_out") or ())

    kept = storage.keeping(
        path, lambda old: storage.load(old, KIND, left_out, FORMAT) <= left_out(content)
    )
    storage.save(path, KIND, content, FORMAT, kept)
    return kept


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no ranges, no curve of the archive, and no verdicts."""
    if content["format"] == FORMAT:
        return content
    history = content["history"]
    return content | {
        "settings": content["settings"] | {"ranges": False},
        "history": history | {"archive_fitness": np.full(len(history["seconds"]), np.nan)},
        "verdicts": vars(Verdicts.none(content["settings"]["max_conditions"])),
        "is_format_1": True,
    }


def records_of(content: Mapping[str, Any], records: Records) -> Records:
    """The records as they were read for the run, if version 0.1 read them otherwise."""
    then = content["records"]
    if then["count"] != len(records) or _fingerprint(records) == then:
        return records
    earlier = as_first_read(records, then["fields"], weighted=then["weights"] is not None)
    return earlier if _fingerprint(earlier) == then else records


def settings_of(
    content: Mapping[str, Any], records: Records, fitness: Fitness | None
) -> dict[str, Any]:
    """The saved settings, once it is clear that the run can be reopened."""
    _check_same(content["records"], _fingerprint(records))
    settings = dict(content["settings"])
    if settings["fitness"] is None:
        if fitness is None:
            raise Mismatch(
                "This run used a fitness function of your own, and a file holds no code. "
                "Pass it again: load(path, records, fitness=...)."
            )
        settings["fitness"] = fitness
    return settings


def reopen(
    content: Mapping[str, Any], records: Records, settings: dict[str, Any], counter: Counter
) -> Job[Run]:
    """Count the saved nests and archive again, on the same split of the records."""
    if content["sides"].shape != (len(records),):
        raise ValueError("The split does not fit the records.")
    run = yield from Run.begin(
        records, settings, content["sides"], is_format_1=content["is_format_1"]
    )
    numbers = np.append(run.search.cache.space.conditions.named(content["items"]), np.int32(ALWAYS))
    rules, tested = (
        numbers[part["rules"]].reshape(len(part["rules"]), 1 + settings["max_conditions"])
        for part in (content, content["verdicts"])
    )
    p_values = np.asarray(content["verdicts"]["p_values"], float).reshape(len(tested))
    if (numbers == NEVER).any() or (rules[:, 0] < 0).any() or (rules[:, 1:] < 0).all(axis=1).any():
        raise ValueError("A rule names no item of these records.")
    lines = zip(*(content["history"][name] for name in _HISTORY), strict=True)
    history = [
        Generation(number, best, mean, level, int(evaluated), seconds)
        for number, (best, mean, level, evaluated, seconds) in enumerate(lines)
    ]
    run.search.rng.bit_generator.state = content["random"]
    yield from run.search.restore(rules, content["n_nests"], history, counter)
    verdicts = Verdicts(tested, p_values, tuple(content["verdicts"]["shares"]))
    return replace(run, verdicts=verdicts)


def _fingerprint(records: Records) -> dict[str, Any]:
    """Goes by item names, so it does not depend on their order."""
    digests = [hashlib.sha256(name.encode()).digest()[:8] for name in records.items["name"]]
    tags, items = np.frombuffer(b"".join(digests), "<u8"), hashlib.sha256()
    for start in range(0, len(records), BLOCK):
        starts = records.record_starts[start : start + BLOCK + 1]
        sums = np.zeros(starts[-1] - starts[0] + 1, "<u8")
        np.cumsum(tags[records.record_items[starts[0] : starts[-1]]], out=sums[1:])
        items.update(np.diff(sums[starts - starts[0]]).tobytes())

    def digest(values: np.ndarray) -> str:
        return hashlib.sha256(np.ascontiguousarray(values, "<f8").data).hexdigest()

    return {
        "count": len(records),
        "fields": sorted(records.fields),
        "items": items.hexdigest(),
        "patients": None if records.patients is None else digest(pd.factorize(records.patients)[0]),
        "weights": None if records.weights is None else digest(records.weights),
    }


def _check_same(then: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    differences = {
        "count": f"it had {then['count']:,} records and these are {now['count']:,}",
        "fields": f"its fields were {then['fields']} and these are {now['fields']}",
        "items": "these have other items or bins, or are in another order",
        "patients": "these belong to other patients",
        "weights": "these have other weights",
    }
    for key, difference in differences.items():
        if then[key] != now[key]:
            raise Mismatch(
                f"This run was made on other records: {difference}. "
                "Read and filter them as you did then, which in a RuleWidget is widget.records."
            )
