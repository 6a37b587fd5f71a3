"""AHRQ's Clinical Classifications Software Refined (CCSR) for ICD-10-CM diagnoses."""

import pandas as pd

from idml_widget.data.codes.ccsr import find_table, use_table
from idml_widget.datasets.download import DataHome, Folder

URL = "https://hcup-us.ahrq.gov/toolssoftware/ccsr/"

_FILE = "DXCCSR-v2026-1.zip"


def fetch_ccsr(data_home: DataHome = None) -> pd.DataFrame:
    """The table that `roll_up="ccs"` needs for ICD-10: `code`, `category` and `title`.

    A code has a row for each of its categories. Any version of AHRQ's file in `data_home` is used
    as it is. The table serves this session, and later ones too if it lies in the default folder.
    It is by AHRQ's Healthcare Cost and Utilization Project, and is in the public domain.
    """
    folder = Folder(data_home, "ccsr")
    path = find_table(folder.path, folder.path.parent) or folder.fetch(URL + _FILE, _FILE)
    with folder.reading():
        return use_table(path)
