"""Journeys brought up to date by a newer extract."""

from dataclasses import replace

import numpy as np
import pandas as pd

from idml_widget.data.columns.ids import id_texts
from idml_widget.data.journeys.data import JourneyData
from idml_widget.data.journeys.visits import Events, by_patient, gather_visits
from idml_widget.data.summary import counted, warn
from idml_widget.progress import finish


def check_alike(old: JourneyData, new: JourneyData) -> None:
    """Refuse an extract that was read otherwise."""
    for what, before, now in (
        ("kind of time", old.origin.clock.kind, new.origin.clock.kind),
        ("unit of time", old.clock.unit, new.clock.unit),
        ("window", old.window, new.window),
        ("alignment by around", old.index_times is None, new.index_times is None),
    ):
        if before != now:
            raise ValueError(
                f"The newer journeys differ in their {what}. Read them like the first."
            )
    if not new.vocabulary["name"].isin(old.vocabulary["name"]).any():
        raise ValueError("The newer journeys share no code with the first. Read them alike.")


def combined(old: JourneyData, new: JourneyData) -> JourneyData:
    """See `Journeys.updated`."""
    check_alike(old, new)
    place = id_texts(new.ids).get_indexer(id_texts(old.ids))
    since = np.append(np.minimum.reduceat(new.events.times, new.events.starts[:-1]), np.inf)[place]
    if old.index_times is not None and new.index_times is not None:
        moved = (place >= 0) & (old.index_times.to_numpy() != new.index_times.to_numpy()[place])
        since[moved] = -np.inf
        if moved.any():
            warn(
                f"The index of {counted(int(moved.sum()), old.noun)} is another in the newer "
                "journeys, which replace theirs whole."
            )
    owner = np.arange(len(place)).repeat(np.diff(old.events.starts))
    kept = old.events.times < since[owner]
    lacking = old.attributes.columns.difference(new.attributes.columns)
    if not kept.any() and lacking.empty:
        return new

    absent = place < 0
    place[absent] = len(new.ids) + np.arange(absent.sum())
    same_type = new.ids.dtype == old.ids.dtype
    ids = (new.ids if same_type else id_texts(new.ids)).append(
        (old.ids if same_type else id_texts(old.ids))[absent]
    )
    texts = id_texts(ids)
    order = np.lexsort((texts.to_numpy(str), texts.str.len()))  # as a reader orders them
    row = np.argsort(order).astype(np.int32)
    owners = [place[owner[kept]], np.arange(len(new.ids)).repeat(np.diff(new.events.starts))]
    starts, entries = by_patient(row[np.concatenate(owners)])

    def values(events: Events) -> np.ndarray:
        return np.full(len(events.codes), np.nan) if events.values is None else events.values

    measured = old.events.values is not None or new.events.values is not None
    events = Events(
        starts,
        np.concatenate([old.events.times[kept], new.events.times]),
        np.concatenate([old.events.codes[kept], new.events.codes + len(old.vocabulary)]),
        np.concatenate([values(old.events)[kept], values(new.events)]) if measured else None,
    ).take(starts, entries)
    events, vocabulary = events.renumbered(pd.concat([old.vocabulary, new.vocabulary]))
    visits = finish(gather_visits(events, new.window, new.clock.scale))
    ids = ids[order]

    def joined(before: pd.DataFrame, now: pd.DataFrame) -> pd.DataFrame:
        before, now = before.set_axis(place), now.reset_index(drop=True)
        columns = {
            name: before[name] if name not in now else
            pd.concat([now[name], before[name][absent]]) if name in before and absent.any() else
            now[name]
            for name in dict.fromkeys([*before, *now])
        }  # fmt: skip
        return pd.DataFrame({n: c.reindex(order) for n, c in columns.items()}, order).set_axis(ids)

    index_times = None
    if old.index_times is not None and new.index_times is not None:
        index_times = joined(old.index_times.to_frame(), new.index_times.to_frame())["index"]
    step = replace(
        new.steps[0],
        words="Joined with the earlier extract",
        patients=len(ids),
        events=len(visits.event_codes),
    )
    return replace(
        new,
        ids=ids,
        vocabulary=vocabulary,
        events=events,
        visits=visits,
        attributes=joined(old.attributes, new.attributes),
        index_times=index_times,
        steps=(*new.steps, step),
    )
