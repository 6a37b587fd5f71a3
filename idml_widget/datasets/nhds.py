"""The National Hospital Discharge Survey of 2010, laid out like the NIS."""

import numpy as np
import pandas as pd

from idml_widget.datasets.discharge_table import discharge_table
from idml_widget.datasets.download import DataHome, Folder

URL = "https://ftp.cdc.gov/pub/Health_Statistics/NCHS/Datasets/NHDS/nhds10/"

_FILE = "NHDS10.PU.txt"
_DIAGNOSES, _PROCEDURES = range(27, 102, 5), range(102, 134, 4)


def fetch_nhds2010(data_home: DataHome = None) -> pd.DataFrame:
    """151,551 real discharges under the column names of the NIS, ready for `read_nis`.

    The columns are KEY, AGE, ATYPE, DIED, FEMALE, LOS, DX1-15, PR1-8 and DISCWT; the codes are
    ICD-9-CM. The survey is by the CDC's National Center for Health Statistics, and is in the
    public domain.
    """
    folder = Folder(data_home, "nhds2010")
    path = folder.fetch(URL + _FILE, _FILE)
    with folder.reading():
        lines = pd.read_csv(path, names=["line"], dtype=str, sep="\x1f")["line"]
        lines = lines[lines.str.strip(" \x1a") != ""].reset_index(drop=True)
        if lines.empty or (lines.str.len() < 142).any():
            raise ValueError("a line is too short")

        def number(start: int, width: int = 1) -> pd.Series:
            return lines.str[start : start + width].astype("int64")

        def codes(starts: range) -> list[pd.Series]:
            cells = (lines.str[at : at + starts.step].str.strip(" -") for at in starts)
            return [column.where(column != "") for column in cells]

        status, admission = number(11), number(141)
        return discharge_table(
            age=np.where(number(3) == 1, number(4, 2), 0),  # Other units are months and days.
            atype=admission.where(admission != 9),
            died=(status == 6).astype("int64").where(status != 9),
            female=number(6) == 2,
            los=number(12, 4) * (number(16) != 0),  # The survey counts a same-day stay as one day.
            diagnoses=codes(_DIAGNOSES),
            procedures=codes(_PROCEDURES),
            weight=number(20, 5),
        )
