"""The report's chapter on a rule search."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from idml_widget.data.summary import counted
from idml_widget.plots import rules as plots
from idml_widget.reporting.masking import Masking
from idml_widget.reporting.page import Html, chart, table, tag
from idml_widget.rules.results.numbers import percent, times

if TYPE_CHECKING:
    from idml_widget.rules.miner import CuckooRuleMiner

_MOST_RULES = 50
_METHOD = (
    "Rules were found by Cuckoo Search, which may miss some, on one part of the records. The list "
    "was frozen and tested on the held-out part: a rule is confirmed if it beats the base rate and "
    "each of its simpler forms by Fisher's test, within the strata of any adjustment, "
    "with Holm's correction. Counts and measures describe all records, unadjusted and unweighted. "
    "A rule is an association, not a cause."
)


def chapter(miner: "CuckooRuleMiner", masking: Masking) -> Iterator[Html]:
    rules = miner.rules_

    def line(rule: Any) -> list[str]:
        conditions_only = rule.antecedent_count - rule.count
        neither = rule.n_records - rule.consequent_count - conditions_only
        measures = [
            percent(rule.confidence),
            times(rule.lift),
            "{} ({}–{})".format(
                *map(times, (rule.risk_ratio, rule.risk_ratio_low, rule.risk_ratio_high))
            ),
        ]
        count = f"{rule.count:,}"
        # The measures give the whole 2x2 table away, and the count what is left of the consequent.
        if masking.hides(rule.count, conditions_only, rule.consequent_count - rule.count, neither):
            count, measures = "masked", ["masked"] * 3
        return [rule.description, count, *measures, "yes" if rule.confirmed else "no"]

    yield tag("h2", "Rules")
    found = f"{counted(len(rules), 'rule')} from {masking.count(len(miner.records_))} records"
    yield tag("p", f"{found}; {rules['confirmed'].sum():,} confirmed on held-out records.")
    if len(rules):
        yield tag("aside", f"The fittest rules, up to {_MOST_RULES}.")
        header = ["Rule", "Records", "Confidence", "Lift", "Risk ratio (95% CI)", "Confirmed"]
        yield table(header, map(line, rules.head(_MOST_RULES).itertuples()))

    yield tag("h2", "How the rules were found")
    yield tag("p", _METHOD)
    yield chart(plots.fitness_curves(miner.history_), 280)
    settings = {k: v for k, v in miner.run_.settings.items() if k not in ("verbose", "n_jobs")}
    given = ((k, getattr(v, "__name__", v)) for k, v in settings.items() if v is not None)
    yield table(["Setting", "Value"], given)
