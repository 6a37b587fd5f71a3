"""The codes and measurements that best tell the cohorts apart, chosen from released counts."""

from itertools import zip_longest

import numpy as np

from idml_widget.cohorts.analysis.population import Population
from idml_widget.cohorts.analysis.variables import Variable, code_label, of_measurement
from idml_widget.cohorts.explain import differences
from idml_widget.cohorts.explain.features import Block

_KINDS = ("code", "measurement", "timing")
_ROWS, _FEWEST_EACH = 16, 2


def telling_variables(people: Population) -> list[Variable]:
    """A few for each cohort, in the order of the cohorts."""
    features, count = people.features, len(people.names)
    blocks = [block for block in features.blocks if block.kind in _KINDS]
    moments = {block.kind: _released_moments(people, block) for block in blocks}
    totals = {kind: own.sum(axis=0) for kind, own in moments.items()}
    tried = sum(np.count_nonzero(totals[b.kind][0 if b.numeric else 1] > 1) for b in blocks)
    each, found = max(_ROWS // count, _FEWEST_EACH), []
    for index in range(count if count > 1 else 0):
        own = {kind: each_cohort[index] for kind, each_cohort in moments.items()}
        sides = [(b, (own[b.kind], totals[b.kind] - own[b.kind])) for b in blocks]
        level = differences.LEVEL / max(tried, 1)
        table = differences.ranked(features, sides, people.sizes[index], 4 * each, level)
        # That a cohort lacks a code mostly restates that another has it.
        table = table[(table["measure"] == "mean") | (table["effect"] > 0)]
        # Tests are ordered in panels, so one stands for all that a cohort has more often.
        table = table[(table["kind"] != "measured") | ~table["kind"].duplicated()]
        found.append(list(zip(table["feature"], table["kind"], strict=True)))
    owner: dict[tuple[str, str], int] = {}
    for rank in zip_longest(*found):
        for index, feature in enumerate(rank):
            if feature and list(owner.values()).count(index) < each:
                owner.setdefault(feature, index)
    return [_variable(people, *feature) for feature in sorted(owner, key=owner.__getitem__)]


def _released_moments(people: Population, block: Block) -> np.ndarray:
    """[cohorts, 3, features], as `Block.moments` gives them."""
    disclosure, sizes = people.disclosure, people.sizes[:, None]
    exact = np.array([block.moments(np.flatnonzero(people.cohort == c)) for c in range(len(sizes))])
    if block.numeric:
        released = np.nan_to_num(disclosure.release(exact[:, :1]))
        return np.asarray(exact * released / np.maximum(exact[:, :1], 1))
    having = disclosure.guess(disclosure.part(exact[:, 1], exact[:, 0], sizes), sizes)
    return np.stack([np.broadcast_to(sizes, having.shape), having, having], axis=1)


def _variable(people: Population, name: str, kind: str) -> Variable:
    features = people.features
    code = features.positions[name]
    label = code_label(features, code)
    if kind == "measurement":
        return of_measurement(features, code)
    block = features.block("timing" if kind == "timing" else "code")
    assert block
    cells = block.values[:, [code]].tocoo()
    values = np.full(len(people.cohort), np.nan if block.numeric else 0)
    values[cells.row] = 100 * cells.data if block.numeric else 1
    if block.numeric:
        return Variable(f"When {label} comes, in % of the journey", "number", values)
    return Variable(f"Measured: {label}" if kind == "measured" else label, "yes or no", values)
