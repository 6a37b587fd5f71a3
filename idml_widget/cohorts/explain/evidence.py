"""A cohort's features, as reasons to tick and as evidence about one patient."""

import numpy as np
import pandas as pd

from idml_widget.cohorts.explain.differences import clear_differences
from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.learning.links import Rows

_KINDS = ("code", "measurement")
_CONSIDERED = 60


def reasons(features: Features, rows: Rows, n: int) -> pd.DataFrame:
    """Codes that these patients have more of, and measurements that lie past a threshold."""
    found = []
    for row in clear_differences(features, rows, None, _CONSIDERED, _KINDS).itertuples():
        if row.kind == "measurement":
            digits = 1 - int(np.floor(np.log10(abs(row.inside - row.outside))))
            cut = f"{round((row.inside + row.outside) / 2, digits):.10g}"
            sign, shown = (">=", "≥") if row.effect > 0 else ("<", "<")
            found.append(
                (
                    f"{row.feature}{sign}{cut}",
                    f"{features.labels[row.feature]} {shown} {cut}",
                    row.effect,
                )
            )
        elif row.effect > 0:
            found.append(
                (
                    row.feature,
                    features.labels[row.feature] + " measured" * (row.kind == "measured"),
                    row.effect,
                )
            )
    return pd.DataFrame(found[:n], columns=["query", "description", "effect"])


def for_and_against(features: Features, members: Rows, row: int, n: int) -> pd.DataFrame:
    """The features of a cohort, each weighed by how much likelier the patient's is inside it."""
    others = members[members != row]
    lines = []
    for part in (
        clear_differences(features, others, None, _CONSIDERED, _KINDS).itertuples()
        if len(others)
        else ()
    ):
        block = features.block("measurement" if part.kind == "measurement" else "code")
        assert block
        own, label = block.values[[row]], features.labels[part.feature]
        values = own.data[block.names[own.indices] == part.feature]
        if block.numeric and len(values):
            # Two normal curves of the same spread, which Cohen's d gives.
            spread = (part.inside - part.outside) / part.effect
            weight = part.effect * np.clip(
                (values[0] - (part.inside + part.outside) / 2) / spread, -2, 2
            )
            lines.append((part.feature, f"{label} {values[0]:.3g}", weight))
        elif not block.numeric:
            inside, outside = (
                share if len(values) else 1 - share for share in (part.inside, part.outside)
            )
            words = [f"No {label}", label]
            if part.kind == "measured":
                words = [f"Not measured: {label}", f"Measured: {label}"]
            weight = np.log((inside + 0.02) / (outside + 0.02))
            lines.append((part.feature, words[len(values)], weight))
    table = pd.DataFrame(lines, columns=["feature", "description", "weight"]).astype(
        {"weight": float}
    )
    table = table[table["weight"].abs() > 0.3].sort_values("weight", key=abs, ascending=False)
    table = table.drop_duplicates("description").groupby(table["weight"] > 0).head(n)
    return table.sort_values("weight", ascending=False, ignore_index=True)
