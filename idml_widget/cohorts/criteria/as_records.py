"""Patients as records for the rule miner: one each, with codes, measurements and attributes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from idml_widget.cohorts.explain.features import Features, is_number
from idml_widget.data.records import Records


def as_records(features: Features, cohorts: pd.Series) -> Records:
    """A code that reads `FIELD=code` goes to that field, and any other to the field "code"."""
    first_form = partial(_records, features, cohorts, _mean_of_visits)
    return Records.of(replace(_records(features, cohorts, _mean).data, first_form=first_form))


def _mean(features: Features, code: int) -> np.ndarray:
    """To twelve digits, so that the mean of three readings of 3.6 is in the band from 3.6."""
    return features.of_readings(code)["mean"].map("{:.12g}".format).to_numpy(float)


def _mean_of_visits(features: Features, code: int) -> np.ndarray:
    """What rule runs in format 1 were made on."""
    means, block = np.full(len(features.journeys), np.nan), features.block("measurement")
    assert block is not None
    cells = block.by_feature[:, [code]]
    means[cells.indices] = cells.data
    return means


def _records(
    features: Features, cohorts: pd.Series, mean: Callable[[Features, int], np.ndarray]
) -> Records:
    journeys = features.journeys
    vocabulary = journeys.vocabulary
    parts = vocabulary["name"].str.extract(r"(?s)^(?:(\w+)=)?(.*)$")
    columns: dict[str, object] = {"cohort": cohorts.astype(str).to_numpy()}
    sets, numbers, titles = [], [], {}

    def add(name: str, kind: str, values: object) -> str:
        taken = name.casefold() in map(str.casefold, columns)
        columns[name := f"{name} ({kind})" if taken else name] = values
        return name

    plain = vocabulary.assign(field=parts[0].fillna("code"), value=parts[1])[
        ~vocabulary["measured"]
    ]
    for field, codes in plain.groupby("field"):
        held = features.blocks[0].values[:, codes.index.to_numpy()]
        lists = pa.ListArray.from_arrays(
            held.indptr, pa.array(codes["value"].tolist()).take(held.indices)
        )
        sets.append(add(field, "code", pd.arrays.ArrowExtensionArray(lists)))
        titles[sets[-1]] = {c.value: c.title for c in codes.itertuples() if c.title}
    for code, name in vocabulary.loc[vocabulary["measured"], "name"].items():
        numbers.append(add(name, "measurement", mean(features, code)))
    for name, column in journeys.attributes.items():
        name = add(str(name), "attribute", column.array)
        if is_number(column):
            numbers.append(name)
    records = Records(
        pd.DataFrame(columns, index=journeys.ids),
        sets={name: [name] for name in sets},
        categories=[name for name in columns if name not in {*sets, *numbers}],
        numbers=numbers,
        titles=titles,
        missing=(),
    )
    return Records.of(replace(records.data, derived=("cohort",)))
