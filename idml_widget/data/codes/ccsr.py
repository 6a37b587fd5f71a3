"""AHRQ's table of CCSR categories for ICD-10-CM, which `datasets.fetch_ccsr` downloads."""

import os
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pooch

_chosen: Path | None = None


def default_home() -> Path:
    """Where public data is kept unless a loader is told otherwise."""
    return Path(os.environ.get("IDML_DATA_HOME") or pooch.os_cache("idml_widget")).expanduser()


def find_table(*folders: Path) -> Path | None:
    """The newest version of the table in these folders, zipped or not."""
    files = [file for folder in folders for file in folder.glob("DXCCSR[-_]v*")]
    tables = [file for file in files if file.suffix.lower() in (".zip", ".csv")]
    return max(tables, key=lambda file: file.name[len("DXCCSR-") :], default=None)


def use_table(path: Path) -> pd.DataFrame:
    """Read the table, and roll codes up by it for the rest of this session."""
    global _chosen
    table, _chosen = _read(path), path
    return table.copy()


def categories() -> dict[str, list[tuple[str, str]]]:
    """For each bare code, the name and title of each of its categories."""
    path = _chosen or find_table(default_home() / "ccsr", default_home())
    if path is None:
        raise ValueError(
            "Rolling ICD-10 codes up to CCSR needs AHRQ's table. Call iw.datasets.fetch_ccsr() "
            "first: it downloads the table once, or reads it from data_home=."
        )
    return _by_code(path)


@cache
def _by_code(path: Path) -> dict[str, list[tuple[str, str]]]:
    groups: dict[str, list[tuple[str, str]]] = {}
    for code, category, title in _read(path).to_numpy(object).tolist():
        groups.setdefault(code, []).append((f"CCSR {category}", title))
    return groups


@cache
def _read(path: Path) -> pd.DataFrame:
    """A row for each code and category. AHRQ wraps codes and headers in single quotes."""
    options = {"dtype": str, "keep_default_na": False, "encoding": "latin-1"}
    if path.suffix.lower() == ".zip":
        with ZipFile(path) as files:
            tables = [info for info in files.infolist() if info.filename.lower().endswith(".csv")]
            wide = pd.read_csv(files.open(max(tables, key=lambda info: info.file_size)), **options)
    else:
        wide = pd.read_csv(path, **options)
    wide.columns = wide.columns.str.strip("' ").str.upper()
    long = pd.concat(
        wide[["ICD-10-CM CODE", name, f"{name} DESCRIPTION"]].set_axis(
            ["code", "category", "title"], axis=1
        )
        for name in wide.filter(regex=r"^CCSR CATEGORY \d$")
    ).apply(lambda column: column.str.strip("' "))
    return long[long["category"] != ""].sort_index(kind="stable").reset_index(drop=True)
