"""From a path, a folder or a glob to files."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from idml_widget.spelling import did_you_mean

PARQUET = (".parquet", ".pq", ".parq")


def find_files(source: Any) -> tuple[str, list[tuple[Path, Path | None]]]:
    """A name for messages, and each file with the folder under which it was found, if any."""
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources or not all(isinstance(one, str | os.PathLike) for one in sources):
        raise ValueError(
            f"Expected a DataFrame, an Arrow table or a path, not a {type(source).__name__}."
        )
    files: list[tuple[Path, Path | None]] = []
    for one in sources:
        path = Path(one).expanduser()
        found: list[tuple[Path, Path | None]]
        if path.is_dir():
            found = [(file, path) for file in _data_files(path)]
        elif path.exists():
            found = [(path, None)]
        else:
            root = Path(*path.parts[: next(_glob_parts(path), 0)] or path.anchor)
            matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
            found = [(Path(file), root) for file in matches if Path(file).is_file()]
        if not found:
            beside = [file.name for file in path.parent.glob("*")] if not path.is_dir() else []
            raise MissingFileError(f"No table at {str(one)!r}.{did_you_mean(path.name, beside)}")
        files += found
    return ", ".join(Path(one).name for one in sources), files


class MissingFileError(FileNotFoundError, ValueError):
    """A path that leads to no table."""


def _glob_parts(path: Path) -> Iterator[int]:
    return (at for at, part in enumerate(path.parts) if set(part) & set("*?["))


def _data_files(folder: Path) -> list[Path]:
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(p[0] in "._" for p in file.relative_to(folder).parts)
    )
    parquet = [file for file in files if file.suffix.lower() in PARQUET]
    return parquet or [file for file in files if re.search(r"(?i)\.[ct]sv(\.gz)?$", file.name)]
