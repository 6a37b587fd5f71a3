"""Signs that a column of ICD codes has been damaged, or is of another system."""

import re
from collections.abc import Set

from idml_widget.data.codes.systems import SYSTEMS, CodeSystem
from idml_widget.data.columns.cells import shape

READ_AS_TEXT = (
    "Read the column as text, as in pandas.read_csv(path, dtype=str), or pass the path of the "
    "original file. In a spreadsheet, format the column as text before the codes go in."
)


def check_codes(
    field: str, system: CodeSystem, valid: Set[str], invalid: Set[str], written: Set[str]
) -> None:
    """Refuse such a field. `valid` holds its bare codes, and `written` its cells as they stand."""
    if marks := _marks_of_numbers(system, valid, invalid, written):
        raise ValueError(
            f"The {system.label} codes of {field!r} seem to have been numbers once, which loses "
            f"zeros: one has the form {shape(min(marks))}. {READ_AS_TEXT} If it is right, "
            "write it with its dot."
        )
    kin = next(s for s in SYSTEMS.values() if s.kind == system.kind and s.version != system.version)
    foreign = {text for text in invalid if kin.bare(text) in kin.titles()}
    if len(foreign) > len(valid) / 20 or len(invalid) > max(len(valid), 2):
        other = f" Some are {kin.label}." if foreign else ""
        raise ValueError(
            f"{field!r} holds codes that are not {system.label}, one of the form "
            f"{shape(min(foreign or invalid))}.{other} Check systems=, or for a mix of ICD-9 and "
            "ICD-10 pass version=, the column that says which."
        )


def _marks_of_numbers(
    system: CodeSystem, valid: Set[str], invalid: Set[str], written: Set[str]
) -> list[str]:
    """Codes like 4280.0 and 4,280; or, where none starts with a zero, 38 and 389 for 0389."""
    if system.version != 9 or not (valid or invalid):
        return []
    marks = [text for text in invalid if re.fullmatch(r"\d{4,5}[.,]0|\d\d?[.,\s]\d{3}", text)]
    if any(code.startswith("0") for code in valid & written):
        return marks
    marks += [text for text in invalid if re.fullmatch(r"[1-9]\d?", text)]
    titles = system.titles()
    unbillable = valid - titles.keys()
    padded = [c for c in unbillable & written if "0" + c in titles or "00" + c in titles]
    # A non-billable code suggests lost zeros only if the other codes are all billable.
    if len(padded) > len(unbillable) / 2 and len(unbillable) < len(valid) / 2:
        marks += padded
    return marks
