"""Journeys and fitted models that the cohort tests share."""

import copy
from functools import cache

import pandas as pd

import idml_widget as iw


@cache
def journeys(n=600):
    return iw.datasets.make_journeys(n, random_state=0).to_journeys()


@cache
def _fitted(n_cohorts):
    return iw.CohortModel(n_cohorts).fit(journeys())


def fitted(n_cohorts=4):
    """A model of its own for each caller. Studies are immutable, so a shallow copy is enough."""
    return copy.copy(_fitted(n_cohorts))


def teach(model, attribute, n=30):
    """A simulated analyst: a group of `n` for each value of an attribute, all cannot-linked."""
    labels = model.journeys_.attributes[attribute]
    for name, members in labels.groupby(labels, observed=True):
        model.must_link(members.index[:n], group=name)
    return model.cannot_link(*model.groups_)


def tiny(visits, **options):
    """Journeys from a dict of patient to a list of visits, each a string of one-letter codes."""
    rows = [
        (patient, time, code)
        for patient, journey in visits.items()
        for time, visit in enumerate(journey)
        for code in visit
    ]
    table = pd.DataFrame(rows, columns=["patient", "time", "code"])
    return iw.Journeys(table, "patient", "time", "code", **options)


def worked_on():
    """A study with every kind of step in it, one of them given while a round ran."""
    model, ids = teach(fitted(), "disease"), journeys().ids
    model.cannot_link(ids[-2:], ids[-4:-2]).refine().rename("COPD", 'lungs "é"')
    model.must_link(ids[-20:-10], "undone").undo()
    model.must_link(ids[:10], "diabetes", on_conflict="move").drop_strays()
    job = model.split("diabetes").refine_steps()
    next(job)
    model.must_link(ids[-9:-6], "=late")
    list(job)
    model.must_link(ids[-9:-7], "=late", because="I50*")
    model.audit({model.audit_sample(30)[0]: None})
    model.answer({ids[300]: "diabetes", ids[301]: None})
    return model.remove_link("diabetes", "heart failure")
