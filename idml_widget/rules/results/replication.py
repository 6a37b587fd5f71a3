"""The same rules on another year or site."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from idml_widget.data.records import Records
from idml_widget.progress import Job
from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.counting.conditions import Conditions
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.space import Space
from idml_widget.rules.counting.strata import Strata, age_and_sex
from idml_widget.rules.results.applying import translate
from idml_widget.rules.results.findings import Findings
from idml_widget.rules.statistics.census import Census
from idml_widget.rules.statistics.confirmation import LEVEL, confirm
from idml_widget.rules.statistics.description import describe
from idml_widget.rules.statistics.holdout import split

_BESIDE = ("count", "antecedent_count", "confidence", "risk_ratio", "adjusted_risk_ratio")


def replicate(
    findings: Findings,
    space: Space,
    rows: Sequence[int] | np.ndarray,
    records: Records,
    counter: Counter,
) -> Job[pd.DataFrame]:
    """The measures of some rules on other records, beside the mined ones, and their test there."""
    conditions, rules = Conditions(records), findings.rules[rows]
    cache = RuleCache(space, rules.shape[1] - 1)
    ids = cache.add(rules)
    cache.add_simpler_forms(np.arange(cache.size))
    forms = translate(cache.table.rules[: cache.size], space.conditions, conditions)
    searched_within = Strata.by(records, space.strata.names)
    sides = yield from split(records, 0.0, np.random.default_rng(0))  # one record of each patient
    census = Census(records, conditions, forms, searched_within, counter)
    _, tested = cache.as_hits((yield from census.held_out(sides)))
    p_values = confirm(cache, ids, tested, -findings.measures["p_value"][rows])

    strata = searched_within if space.strata.names else Strata.by(records, age_and_sex(records))
    measures = yield from describe(Census(records, conditions, forms[ids], strata, counter))
    mined = findings.to_frame(rows)
    beside = mined[
        [name for name in mined if name.removesuffix("_low").removesuffix("_high") in _BESIDE]
    ]
    return mined[["antecedents", "consequents"]].assign(
        **measures,
        p_value=p_values,
        replicated=p_values <= LEVEL,
        **beside.add_prefix("mined_"),
        description=mined["description"],
    )
