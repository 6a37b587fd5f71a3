"""The report's chapter on a rule search."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from idml_widget.data.records import Records
from idml_widget.data.summary import counted
from idml_widget.disclosure import Disclosure
from idml_widget.plots import rules as plots
from idml_widget.reporting.page import Html, chart, in_a_row, table, tag
from idml_widget.rules.results.explanation import WHY_DESCRIPTIVE
from idml_widget.rules.results.numbers import percent, times
from idml_widget.rules.settings import REASONS
from idml_widget.rules.statistics.description import crude

if TYPE_CHECKING:
    from idml_widget.rules.miner import CuckooRuleMiner

_MOST_RULES = 50
_STOPS = {
    "time": "at its time limit",
    "stagnation": "once its best rules stayed the same",
    "request": "by the analyst",
    "cache": "at its memory limit",
}
_FITNESS = {
    "informative": "the rise in confidence over its best simpler form",
    "support_confidence": "a weighted mean of its support and confidence",
}


def chapter(miner: "CuckooRuleMiner", disclosure: Disclosure) -> Iterator[Html]:
    records, total = miner.records_, _total(miner.records_, disclosure)
    rules = miner.rules_[disclosure.release(miner.rules_["count"]) >= 0]
    yield tag("h2", "Rules")
    verdict = f"; {rules['confirmed'].sum():,} confirmed on held-out records" * _is_tested(miner)
    found = f"{counted(len(rules), 'rule')} from {disclosure.words(total)} records{verdict}."
    rare = f" Those that hold in fewer than {disclosure.min_count} are left out."
    yield tag("p", found, rare * (len(rules) < len(miner.rules_)))
    if records.filters:
        gone = disclosure.words(disclosure.release(records.n_unfiltered - len(records)))
        filters = in_a_row(records.filters, "“{}”")
        yield tag("p", f"Only records with {filters} were used; {gone} were left out.")

    short = rules.loc[[label for label in miner.shortlist().index if label in rules.index]]
    for title, some in (("The short list", short), ("The fittest rules", rules.head(_MOST_RULES))):
        if len(some):
            yield tag("h3", title)
            yield _table(miner, some, total, disclosure)
            if some is short:
                yield tag("aside", "A few rules that were chosen so that each adds cases.")

    yield tag("h2", "How the rules were found")
    yield from (tag("p", " ".join(part(miner))) for part in (_search, _tests))
    history = miner.history_.filter(like="fitness")
    if len(history):
        # In full, the best fitness would give one rule's exact counts away.
        rough = history.map(lambda fitness: float(f"{fitness:.2g}"))
        yield chart(plots.fitness_curves(rough if disclosure.applies else history), 280)
    settings = {k: v for k, v in miner.run_.settings.items() if k not in ("verbose", "n_jobs")}
    given = ((k, getattr(v, "__name__", v)) for k, v in settings.items() if v is not None)
    yield tag(
        "details", tag("summary", "All settings"), table(["Setting", "Value"], given, texts=2)
    )


def _total(records: Records, disclosure: Disclosure) -> float:
    """For a study's patients, the sum of the released cohorts, as in the chapter on them."""
    cohorts = records.items.loc[records.items["field"].isin(records.data.derived), "count"]
    if len(cohorts) and (total := float(np.nansum(disclosure.release(cohorts)))):
        return total
    return float(disclosure.release(len(records)))


def _is_tested(miner: "CuckooRuleMiner") -> bool:
    return bool(miner.rules_["p_value"].notna().any())


def _table(
    miner: "CuckooRuleMiner", rules: pd.DataFrame, total: float, disclosure: Disclosure
) -> Html:
    n, count, covered, cases = (
        rules[name].to_numpy()
        for name in ("n_records", "count", "antecedent_count", "consequent_count")
    )
    exact = np.array([count, covered - count, cases - count, n - covered - cases + count])
    # The margins are released, which every rule with this consequent shares; the cells follow.
    n = disclosure.rest(total, len(miner.records_), len(miner.records_) - n)
    shown_covered, shown_cases = disclosure.release(covered), disclosure.release(cases)
    count = disclosure.part(count, covered, shown_covered)
    with np.errstate(invalid="ignore"):
        cells = np.array(
            [
                count,
                shown_covered - count,
                shown_cases - count,
                n - shown_covered - shown_cases + count,
            ]
        )
    is_whole = ~np.isnan(disclosure.release(exact)).any(axis=0) & np.isfinite(cells).all(axis=0)
    least = disclosure.release(disclosure.min_count or 1)
    measures = pd.DataFrame(crude(np.where(is_whole, np.maximum(cells, least) * (exact > 0), 1)))

    def ratio(row: Any, name: str, digits: int = 3) -> str:
        ends = (float(f"{getattr(row, name + end):.{digits}g}") for end in ("", "_low", "_high"))
        words = times if digits == 3 else "{:g}".format
        return "" if np.isnan(getattr(row, name)) else "{} ({}–{})".format(*map(words, ends))

    adjusted, lines = "adjusted_risk_ratio" in rules, []
    for at, (rule, own) in enumerate(zip(rules.itertuples(), measures.itertuples(), strict=True)):
        figures = [percent(own.confidence), times(own.lift), ratio(own, "risk_ratio")]
        if adjusted:
            figures.append(ratio(rule, "adjusted_risk_ratio", 2 if disclosure.applies else 3))
        verdict = "confirmed" if rule.confirmed else "not confirmed" * (rule.p_value >= 0)
        lines.append([
            rule.description,
            disclosure.words(shown_covered[at]),
            disclosure.words(count[at]),
            *(figures if is_whole[at] else ["masked", *[""] * (len(figures) - 1)]),
            "description" if rule.descriptive else verdict or "not tested",
        ])  # fmt: skip
    if disclosure.applies:  # the order of fitness would tell apart what rounding made equal
        cases = disclosure.guess(count, shown_covered)
        lines = [line for _, line in sorted(zip(-cases, lines, strict=True))]
    header = ["Rule", "Records", "Cases", "Confidence", "Lift", "Risk ratio (95% CI)"]
    return table([*header, *["Adjusted"] * adjusted, "Verdict"], lines)


def _search(miner: "CuckooRuleMiner") -> Iterator[str]:
    settings, generations = miner.run_.settings, max(len(miner.history_) - 1, 0)

    def named(name: str) -> str:
        return in_a_row(np.atleast_1d(settings[name]).tolist(), "“{}”")

    goal = "Rules" if settings["consequent"] is None else f"Rules for {named('consequent')}"
    lower = " that lower the risk" * (settings["direction"] == "lower")
    yield (
        f"{goal}{lower}, of up to {counted(settings['max_conditions'], 'condition')}, were sought "
        f"by Cuckoo Search with {settings['population']:,} nests over "
        f"{counted(generations, 'generation')}, which may miss some."
    )
    if miner.stopped_by_ in _STOPS:
        yield f"The search was stopped {_STOPS[miner.stopped_by_]}."
    fitness = settings["fitness"]
    own = f"its {fitness}" if isinstance(fitness, str) else "given by the analyst’s own function"
    yield f"A rule’s fitness was {_FITNESS.get(fitness, own)}."
    if settings["require"]:
        yield f"Every rule had to have {named('require')}."
    if settings["exclude"]:
        yield f"No rule could use {named('exclude')}."
    if left_out := settings["left_out"]:
        reasons = (f"“{pattern}” ({REASONS[why]})" for pattern, why in left_out.items())
        yield f"The analyst left out {in_a_row(reasons)}."


def _tests(miner: "CuckooRuleMiner") -> Iterator[str]:
    records, findings = miner.records_, miner.findings_
    strata = in_a_row(miner.adjusted_for_)
    if _is_tested(miner):
        test = (
            f"a test within strata of {strata}" if findings.within_strata else "Fisher’s exact test"
        )
        yield (
            f"The search saw a random {5 * round(20 * miner.searched_.mean())}% or so of the "
            f"{'records' if records.patients is None else 'patients'}. Its rules were then tested "
            "on the others: a rule is confirmed if it beats the base rate and each of its simpler "
            f"forms by {test}, at 5% with Holm’s correction."
        )
    elif not miner.tested_.any():
        yield "No records were held out, so no rule was tested, and any may be due to chance."
    if miner.rules_["descriptive"].any():
        yield f"A rule about a cohort is a description, not a finding: {WHY_DESCRIPTIVE}."
    weighted = ", unweighted" * (records.weights is not None)
    yield f"Counts and measures describe all records{weighted}."
    if strata:
        yield f"The adjusted risk ratio is Mantel and Haenszel’s, within strata of {strata}."
    if records.patients is not None:
        yield "The crude intervals take a patient’s records as independent."
    yield "A rule is an association, not a cause."
