"""HCUP's fixed-width files, cut where the `infix` statement of their Stata load program says."""

import re
from os import PathLike
from pathlib import Path

from idml_widget.data.tables import Source, Table
from idml_widget.data.tables.paths import find_files
from idml_widget.data.tables.table import reading
from idml_widget.data.tables.text_files import FixedWidthPart

_FIXED_WIDTH = re.compile(r"(?i)\.asc(\.gz)?$")
_COLUMN = re.compile(r"\b(byte|int|long|float|double|str\d*)\s+(\w+)\s+(\d+)(?:\s*-\s*(\d+))?")
_INFIX = re.compile(r"""(?ms)^\s*infix\b(.*?)(?:\busing\s+["']?([^"'\r\n,]*)|\Z)""")


def is_fixed_width(source: Source) -> bool:
    """Whether a source names files with the extension that HCUP gives its originals."""
    paths = source if isinstance(source, list | tuple) else [source]
    return any(
        isinstance(path, str | PathLike) and _FIXED_WIDTH.search(str(path)) for path in paths
    )


def open_fixed_width(source: Source, load_program: str | PathLike[str] | None) -> Table:
    """Fixed-width files as a table. Without `load_program`, each file's own is found beside it."""
    name, files = find_files(source)
    parts = []
    for path, _ in files:
        program = Path(load_program).expanduser() if load_program else _program_beside(path)
        statement, _ = _infix(program)
        if not (columns := _COLUMN.findall(statement)):
            raise ValueError(
                f"{program.name} has no infix statement with columns. Use HCUP's load program "
                "for Stata, whose name ends in .Do, not the one for SAS or SPSS."
            )
        spans = {column: (int(first), int(last or first)) for _, column, first, last in columns}
        # Numbers stand at the right of their field, so no whole line ends before the last one.
        shortest = max((spans[c][1] for kind, c, *_ in columns if "str" not in kind), default=0)
        first_line = re.search(r"(\d+)\s+first", statement)
        skip = int(first_line[1]) - 1 if first_line else 0
        parts.append(FixedWidthPart(path, spans, skip=skip, shortest=shortest))
    return Table(name, parts)


def _infix(program: Path) -> tuple[str, str]:
    """The body of the infix statement, and the name of the file that it loads."""
    with reading(program.name):
        text = program.read_text(encoding="utf-8-sig", errors="replace")
    statement = _INFIX.search(re.sub(r"(?s:/\*.*?\*/)|(?m:^\s*\*.*|//.*)", "", text))
    if statement is None:
        return "", ""
    return statement[1], re.split(r"[\\/]", statement[2] or "")[-1].strip()


def _program_beside(path: Path) -> Path:
    programs = sorted(file for file in path.parent.iterdir() if file.suffix.lower() == ".do")
    name = path.name.lower().removesuffix(".gz")
    own = [program for program in programs if _infix(program)[1].lower() == name]
    if not own:
        raise ValueError(
            f"{path.name} is fixed-width, and no Stata load program for it lies beside it. "
            "Get that year's .Do file from HCUP and pass it as load_program=."
        )
    return own[0]
