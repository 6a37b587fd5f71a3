"""The layout that every dataset of discharges shares: that of the NIS in its ICD-9-CM years."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def discharge_table(
    *,
    age: ArrayLike,
    atype: ArrayLike,
    died: ArrayLike,
    female: ArrayLike,
    los: ArrayLike,
    diagnoses: Sequence[ArrayLike],
    procedures: Sequence[ArrayLike],
    weight: ArrayLike,
) -> pd.DataFrame:
    """A row per discharge, with undotted codes. The table notes their systems for `Records`."""
    numbers = {"AGE": age, "ATYPE": atype, "DIED": died, "FEMALE": female, "LOS": los}
    dx = {f"DX{at}": codes for at, codes in enumerate(diagnoses, 1)}
    pr = {f"PR{at}": codes for at, codes in enumerate(procedures, 1)}
    table = pd.DataFrame(
        {
            "KEY": np.arange(1, np.size(age) + 1),
            **{name: pd.array(np.asarray(v, float), dtype="Int16") for name, v in numbers.items()},
            **dx,
            **pr,
            "DISCWT": np.asarray(weight, float),
        }
    )
    table.attrs["code_systems"] = dict.fromkeys(dx, "icd9cm") | dict.fromkeys(pr, "icd9pcs")
    return table
