"""The Core files of HCUP's National (Nationwide) Inpatient Sample, as `Records`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from idml_widget.data.codes.options import Groups, PerField
from idml_widget.data.columns.bins import Bins
from idml_widget.data.columns.cells import MISSING_WORDS
from idml_widget.data.records.early_years import with_later_names
from idml_widget.data.records.load_program import is_fixed_width, open_fixed_width
from idml_widget.data.records.records import Records
from idml_widget.data.tables import Columns, Source, Table, open_table
from idml_widget.data.tables.names import as_list, columns_like

_SYSTEMS = {
    r"DX\d+": "icd9cm",
    r"I10_DX\d+": "icd10cm",
    r"PR\d+": "icd9pcs",
    r"I10_PR\d+": "icd10pcs",
    r"ECODE\d+": "icd9cm",
    r"I10_ECAUSE\d+": "icd10cm",
}
_CATEGORIES = ("ATYPE", "ELECTIVE", "DIED", "FEMALE")
_NUMBERS: dict[str, Bins] = {"AGE": list(range(10, 100, 10)), "LOS": [2, 4, 8]}
_LABELS = {
    "ATYPE": ["emergency", "urgent", "elective", "newborn", "trauma centre", "other"],
    "PAY1": ["Medicare", "Medicaid", "private insurance", "self-pay", "no charge", "other"],
    "RACE": ["White", "Black", "Hispanic", "Asian or Pacific Islander", "Native American", "other"],
}
_TITLES = {
    "DIED": {0: "Left hospital alive", 1: "Died in hospital"},
    "FEMALE": {0: "Male", 1: "Female"},
    "ELECTIVE": {0: "Non-elective admission", 1: "Elective admission"},
    "AWEEKEND": {0: "Admitted on a weekday", 1: "Admitted on a weekend"},
}
_MISSING = {
    *MISSING_WORDS,
    *("invl", "incn", "INVL", "INCN"),
    *(
        f"-{digit * width}.{digit * decimals}".rstrip(".")
        for digit in "98765"
        for width in range(1, 13)
        for decimals in range(8 * (width > 1) + 1)
    ),
    *(form.format(digit) for digit in "98765" for form in ("({})", "{}-")),  # in a spreadsheet
    # The special missing values of SAS and Stata, as their exports write them.
    *(mark for letter in "ABCN" for mark in (letter, f".{letter}", f".{letter.lower()}")),
}
_CAUSE_COLUMNS = r"ECODE\d+|I10_ECAUSE\d+"
_EXTERNAL_CAUSES = {"icd9cm": ("E",), "icd10cm": ("V", "W", "X", "Y")}
_LATE_FIELDS = (
    r"(I10_)?N?PR|PRCCS|PRDAY\d*|(PCLASS_)?ORPROC|LOS(_X)?|TOTCHG(_X)?|DISP\w+|TRAN_OUT|\w*DRG\w*"
)
# Palliative care, do not resuscitate, cardiac and respiratory arrest, brain death, and death.
_MARKS_OF_DYING = {
    "icd9cm": ("V667", "V4986", "4275", "77985", "7991", "34882", "798"),
    "icd10cm": ("Z515", "Z66", "I46", "I9712", "I9771", "P2981", "R092", "G9382", "R99"),
}


def read_nis(
    source: Source,
    *,
    where: str | Sequence[str] | None = None,
    load_program: str | PathLike[str] | None = None,
    sets: Mapping[str, Columns] | None = None,
    categories: Columns | None = None,
    numbers: Mapping[str, Bins] | Columns | None = None,
    weight: str | None = "DISCWT",
    roll_up: PerField = None,
    groups: Groups = None,
    decimal: str | None = None,
    encoding: str | None = None,
    verbose: bool = True,
) -> Records:
    """Read NIS Core files of any year, or a table laid out like them.

    The fields are DX, with external causes, PR, the principal DX1 and PR1, and those of ATYPE,
    ELECTIVE, DIED, FEMALE, AGE and LOS that the table has.
    The survey's strata and hospitals are kept.

    Parameters
    ----------
    source
        The fixed-width original, a conversion of it, a DataFrame, or a list of files.
    where
        Patterns that a record must match, such as "DX=250.*". Others are skipped while reading.
    load_program
        HCUP's Stata load program for a fixed-width file. By default it is sought beside the file.
    sets, categories, numbers
        Further fields, as for `Records`. Naming AGE or LOS in `numbers` changes its bands.
    weight
        The column of the records' `weights`, such as "TRENDWT" for trends, or None for none.
        A year that lacks TRENDWT needs none, and has its DISCWT instead.
    roll_up, groups, decimal, encoding, verbose
        As for `Records`.

    Examples
    --------
    >>> from idml_widget.datasets import make_discharges
    >>> records = read_nis(make_discharges(1_000, random_state=0), where="DX=250.*")
    >>> list(records.fields)
    ['DX', 'PR', 'DX1', 'PR1', 'ATYPE', 'DIED', 'FEMALE', 'AGE', 'LOS']
    """
    fixed_width = load_program is not None or is_fixed_width(source)
    if fixed_width:
        table = open_fixed_width(source, load_program)
    else:
        table = open_table(source, [r"(I10_)?DX\d+"], encoding, value_labels=False)
    renamed = [name for name in ("FEMALE", "DISCWT") if not _has(table, name)]
    table = with_later_names(table, weight)
    if not _has(table, r"(I10_)?DX\d+"):
        raise ValueError(
            f"{table.name} has no diagnosis columns, DX1 or I10_DX1 and on. For 2015, join the "
            "Core file to its DX_PR_GRPS files first. For another layout, use Records."
        )
    own_categories = [name for name in _CATEGORIES if _has(table, name)]
    own_categories += [n for n in as_list(categories) if n.upper() not in own_categories]
    given = numbers if isinstance(numbers, Mapping) else dict.fromkeys(as_list(numbers))
    own_numbers = {name: bins for name, bins in _NUMBERS.items() if _has(table, name)}
    own_numbers |= {n.upper() if n.upper() in _NUMBERS else n: bins for n, bins in given.items()}
    labels: dict[str, Any] = {
        name: dict(enumerate(_LABELS[name.upper()], 1))
        for name in own_categories
        if name.upper() in _LABELS
    }
    hospitals = _present(table, "HOSPID", "HOSP_NIS")
    records = Records(
        table,
        categories=own_categories,
        numbers=own_numbers,
        weight=None if weight == "DISCWT" and not _has(table, weight) else weight,
        # Each year is a sample of its own, and gives its hospitals new numbers.
        strata=_present(table, "YEAR", "NIS_STRATUM", "STRATUM") if hospitals else None,
        cluster=hospitals,
        where=where,
        labels=labels,
        titles=_TITLES,
        missing=_MISSING,
        roll_up=roll_up,
        groups=groups,
        decimal=decimal,
        verbose=verbose,
        **_code_options(table, sets or {}),
    )
    flags = records.items[records.items["field"].isin(["DIED", "FEMALE"])]
    is_flag = flags["value"].isin(["0", "1"])
    # A conversion may have words for both values, but none has words beside the numbers.
    if not is_flag.all() and (fixed_width or is_flag.groupby(flags["field"]).nunique().max() > 1):
        cause = "Use the load program of the same year and file." if fixed_width else "Mend it."
        raise ValueError(
            f"{flags['field'][~is_flag].iloc[0]} in {table.name} holds other values than the 0, 1 "
            f"and fillers like -9 of the NIS. {cause}"
        )
    causes = _codes_like(records, _EXTERNAL_CAUSES) if _has(table, _CAUSE_COLUMNS) else ()
    late = [name for name in records.fields if re.fullmatch(_LATE_FIELDS, name.upper())]
    late += _codes_like(records, _MARKS_OF_DYING)
    return Records.of(replace(records.data, after_admission=(*late,), added=(*causes, *renamed)))


def _codes_like(records: Records, starts: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    """The diagnoses that start in one of these ways, by system."""
    codes = records.items[(records.items["field"] == "DX") & ~records.items["is_group"]]
    rows = codes[["name", "system", "key"]].to_numpy(object)
    return tuple(name for name, system, key in rows if key.startswith(starts.get(system, ())))


def _present(table: Table, *names: str) -> list[str]:
    return [name for name in names if _has(table, name)]


def _has(table: Table, wanted: str) -> bool:
    return bool(columns_like(wanted, table.columns))


def _code_options(table: Table, more: Mapping[str, Columns]) -> dict[str, Any]:
    fields = [name for name in ("DX", "PR") if _has(table, rf"(I10_)?{name}\d+")]
    sets: dict[str, Columns] = {name: rf"(I10_)?{name}\d+" for name in fields}
    # External causes had columns of their own from 2003 to 2016, and are diagnoses in other years.
    taken = [column for columns in more.values() for column in table.select(columns)]
    causes = [c for c in columns_like(_CAUSE_COLUMNS, table.columns) if c not in taken]
    sets |= {"DX": [*as_list(sets["DX"]), *causes], **more}
    used = [column for columns in sets.values() for column in table.select(columns)]
    return {
        "sets": sets,
        "principal": {n: f"(I10_)?{n}0*1" for n in fields if _has(table, f"(I10_)?{n}0*1")},
        "systems": {key: system for key, system in _SYSTEMS.items() if columns_like(key, used)},
        # Where both halves of 2015 were stacked into one set of columns, DXVER tells them apart.
        "version": {
            name: f"{name}VER"
            for name in fields
            if _has(table, f"{name}VER") and not _has(table, rf"I10_{name}\d+")
        },
    }
