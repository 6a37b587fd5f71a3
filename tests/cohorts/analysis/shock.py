"""Synthetic shock patients, and studies whose cohorts are set by hand."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import idml_widget as iw
from idml_widget.cohorts.study.cohorts import Cohorts


@cache
def data():
    data = iw.datasets.make_stays(900, random_state=0)
    data.patients.loc[::9, "outcome"] = None
    return data


@cache
def journeys():
    return data().to_journeys().around("Lactate>2", before=0, after="24h")


@cache
def _fitted():
    return iw.CohortModel(3, use_lstm=False).fit(journeys())


def fitted():
    return copy.copy(_fitted())


def patients():
    return journeys().attributes.assign(cohort=fitted().labels_.astype(str))


def with_cohorts(model, labels):
    """A snapshot in which the patients have these cohorts."""
    now, (codes, names) = model.snapshot(), pd.factorize(np.asarray(labels), sort=True)
    cohorts = Cohorts.of(codes, list(names), np.eye(len(names))[codes])
    study = replace(now.study, cohorts=cohorts).coloured()
    return replace(now, undo_history=replace(now.undo_history, study=study))
