"""Much feedback at once, each time beside an ordinary round with its map."""

from functools import partial
from pathlib import Path

import numpy as np

import idml_widget as iw
from benchmarks.speed.measure import journeys, show, teach, teach_more, timed


def compare(n: int, _folder: Path) -> None:
    model = iw.CohortModel(verbose=False).fit(journeys(n))
    model.layout_  # noqa: B018
    fresh, ids = model.snapshot(), model.journeys_.ids[np.random.default_rng(0).permutation(n)]
    teach(model)
    a_round = timed("round and its map", lambda: teach_more(model).refine().layout_, 5)

    model.restore(fresh)
    for index, members in enumerate(np.split(ids[:1_000], 100)):
        model.must_link(members, f"group {index}")
    seconds = timed("cannot-link 100 groups", lambda: model.cannot_link(*model.groups_))
    show("in rounds", seconds / a_round, "")
    timed("their round and its map", lambda: model.refine().layout_)

    def link_pairs(count: int) -> object:
        model.restore(fresh)
        for a, b in zip(ids[:count], ids[-count:], strict=True):
            model.cannot_link([a], [b])
        return model.refine().layout_

    for count in (600, 1_200):
        seconds = timed(f"{count:,} pairs, their round and its map", partial(link_pairs, count), 3)
        show("in rounds", seconds / a_round, "")
