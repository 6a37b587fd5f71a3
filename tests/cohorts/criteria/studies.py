"""Tables of many layouts, each with a study made on a sample of it and rules of every kind."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import idml_widget as iw
from idml_widget.cohorts.criteria.conditions import Condition
from idml_widget.cohorts.criteria.covering import define
from idml_widget.cohorts.explain.features import Features

N_PATIENTS, N_ROWS = 120, 900
ICD9 = ["4280", "42822", "25000", "25002", "40403", "V667", "0389", "5712", "486", "V202"]
ICD10 = ["I509", "I110", "I130", "E119", "E1122", "Z515", "A419", "K703", "J189", "V202"]
UNSEEN = {9: ["42843", "25040", "0380"], 10: ["I5023", "E1165", "A410"]}
ODD = "it's; --\"\\ 5%_[x]"


@dataclass
class Case:
    events: pd.DataFrame
    patients: pd.DataFrame
    options: dict
    design: object = lambda journeys: journeys
    names: dict | None = None

    def read(self, rows=slice(None)):
        options = {"attributes": self.patients, **self.options}
        return iw.Journeys(self.events.loc[rows], "Member ID", "when", **options)

    def definitions(self):
        """Each condition alone, then some together; none but the unseen codes is sampled out."""
        sample = self.design(self.read(self.events["Member ID"] < N_PATIENTS // 2))
        found = define(Features(sample), np.arange(5), [], 1, 1, 0)
        carried = sample.to_frame()["code"].value_counts().index
        plain = list(carried[[0, 1, len(carried) // 2, -1]])
        parts = [
            Condition("times", name, name, ">=", n)
            for name, n in zip(plain, (2, 1, 1, 1), strict=True)
        ]
        parts += [Condition("times", plain[0], "", "<", 1)]
        parts += [Condition("spread", plain[0], "", ">", 6 if sample.unit == "hours" else 7)]
        for name in sample.vocabulary["name"][sample.vocabulary["measured"]][:1]:
            parts += [Condition(of, name, "", ">=", 3.6) for of in ("mean", "min", "max")]
        parts += [Condition("attribute", "age", "", ">=", 65)]
        parts += [Condition("attribute", "o'ward", "", "=", "E'")]
        rules = [((part,),) for part in parts]
        rules += [((parts[1], parts[-2]), (parts[4], parts[-1], parts[2]))]
        return [replace(found, conditions=own) for own in rules]


def cases():
    rng = np.random.default_rng(0)
    who = rng.integers(N_PATIENTS, size=N_ROWS)

    def codes(pool, unseen=()):
        own = rng.choice([*pool, None], N_ROWS)
        late = (who >= N_PATIENTS // 2) & (rng.random(N_ROWS) < 0.3)
        return np.where(late, rng.choice(unseen, N_ROWS), own) if len(unseen) else own

    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(40, size=N_ROWS), "D")
    hours = rng.integers(-12, 200, N_ROWS) * 0.2 + 0.1
    values = rng.choice([3.5, 3.6, 3.6, 3.7, np.nan], N_ROWS)
    patients = pd.DataFrame(
        {
            "Member ID": np.arange(N_PATIENTS),
            "age": rng.choice(["41", "65", "73", "> 89", None], N_PATIENTS),
            "o'ward": rng.choice(["E'", "W", None], N_PATIENTS),
            "admitted": days[:N_PATIENTS].where(np.arange(N_PATIENTS) % 9 > 0),
        }
    )

    def table(when, **columns):
        rows = pd.DataFrame({"Member ID": who, "when": when, **columns})
        return pd.concat([rows, rows.head(90)], ignore_index=True)

    version = rng.choice([9, 10], N_ROWS)
    mixed = np.where(version == 9, codes(ICD9, UNSEEN[9]), codes(ICD10, UNSEEN[10]))
    wide = {
        "DX1": codes(ICD9, UNSEEN[9]),
        "DX2": codes([*ICD9, "NA"]),
        "PR1": codes(["4280", "3893"]),
    }
    wide_options = {"codes": ["DX1", "DX2", "PR1"], "systems": {"DX": "icd9cm", "PR": "icd9pcs"}}
    icd10 = table(days, dx=codes([*ICD10, "i50.9 ", "I10X"], UNSEEN[10]))
    labs = codes(["Albumin", "Albumin", ODD, "drug=1", "drug=12", "dx=a|b", "dx=a|b|c"], ["drug=7"])
    digits = days.strftime("%Y%m%d").where(np.arange(N_ROWS) % 50 > 0, "99991231")
    inline = {"age": rng.choice([40, 70, np.nan], N_ROWS), "o'ward": codes(["E'", "W"])}
    own = {"codes": "dx", "systems": "icd10cm"}
    return {
        "undotted codes": Case(icd10, patients, {**own, "window": "7D"}),
        "words and a window": Case(
            icd10,
            patients,
            own,
            lambda j: j.around("heart failure except I13.0", "3D", "20D").without("Z51.5", "A4*"),
        ),
        "overlapping groups": Case(
            icd10,
            patients,
            {**own, "roll_up": "elixhauser", "groups": {"sepsis": ["A41*", "R65.2*"]}},
            lambda j: j.without("Elixhauser CHF", "I5*").around("admitted", 5, 20),
        ),
        "wide, with CCS": Case(
            table(digits, **wide),
            patients,
            {**wide_options, "roll_up": "ccs"},
            lambda j: j.around("first", after="14D"),
        ),
        "wide, by chapter": Case(
            table(days.strftime("%Y-%m-%d"), **wide),
            patients,
            {**wide_options, "roll_up": "chapter"},
            lambda j: j.around("2020-01-20", 10).only("DX"),
        ),
        "two versions, by category": Case(
            table(days, dx=mixed, v=version, **inline),
            patients,
            {"codes": "dx", "version": "v", "roll_up": "category", "attributes": [*inline]},
            lambda j: j.without("250|E11"),
        ),
        "readings in hours": Case(
            table(hours, item=labs, result=values),
            patients,
            {"codes": "item", "value": "result", "window": "6h", "unit": "hours"},
            lambda j: j.around("Albumin>=3.6", "2h", "24h").without("drug=*", "it*%_[?]"),
        ),
        "text for numbers": Case(
            table(hours, item=labs, result=rng.choice(["3,5", "3,6", "3,7", "<1", ""], N_ROWS)),
            patients,
            {"codes": "item", "value": "result", "unit": "hours"},
            lambda j: j.only("Albumin", "dx=a|b*", "drug=1*", ODD).around("last", after=0),
        ),
        "measures, concepts and ticks": Case(
            table(
                hours,
                concept=codes([201826, 4329847, 2018]).astype(float),
                Albumin=values,
                **{f"drug___{n}": rng.integers(2, size=N_ROWS) for n in (1, 2)},
            ),
            patients,
            {"codes": ["concept", r"drug___\d"], "value": ["Albumin"], "unit": "hours"},
            lambda j: j.around(0, 0, 24),
        ),
    }
