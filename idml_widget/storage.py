"""The file in which a study or a rule run is saved: a zip of JSON and numpy arrays, no pickle.

`manifest.json` holds the kind, the format version and the content. In the content, an array is
`{"$array": "3.npy"}`, the name of the member that holds it.
"""

import glob
import json
import math
import os
import re
import time
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkstemp
from typing import IO, Any

import numpy as np

MOST_BYTES = 16 * 2**30
_PARTIAL, _ABANDONED_SECONDS = ".partial", 600
type FilePath = str | os.PathLike[str]


class Mismatch(ValueError):
    """A sound file that belongs to other data, another kind of object or a later version."""


def writable(path: FilePath) -> Path:
    """The full path of a file that has a folder to go in."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {target.parent} to save {target.name} in.")
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. Give the name of a file in it.")
    return target


@contextmanager
def replacing(path: FilePath, old_to: Path | None = None) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole, readable by its owner alone.

    The file that was there moves to `old_to`, if that is given.
    """
    target = writable(path)
    prefix = f".{target.name}."
    for left in target.parent.glob(f"{glob.escape(prefix)}*{_PARTIAL}"):  # by a killed process
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                left.unlink()
    handle, name = mkstemp(_PARTIAL, prefix, target.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        if old_to is not None:
            target.replace(old_to)
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)


def earlier_files(path: Path) -> dict[int, Path]:
    """The files moved aside from `path`, such as study.earlier-1.idml, by number, latest first."""
    named = re.compile(rf"{re.escape(path.stem)}\.earlier-(\d+){re.escape(path.suffix)}")
    found = [named.fullmatch(file.name) for file in path.parent.glob("*.earlier-*")]
    return dict(sorted(((int(m[1]), path.with_name(m[0])) for m in found if m), reverse=True))


def keeping(path: FilePath, is_replaceable: Callable[[Path], bool]) -> Path | None:
    """Where the file at `path` must go before a save, unless nothing would be lost with it."""
    target = writable(path)
    if not target.exists() or not target.stat().st_size:
        return None
    with suppress(ValueError):  # what cannot be read is kept
        if is_replaceable(target):
            return None
    number = max(earlier_files(target), default=0) + 1
    return target.with_name(f"{target.stem}.earlier-{number}{target.suffix}")


def warn_of_kept(path: FilePath, kept: Path | None) -> None:
    """From a public method that has saved."""
    if kept is not None:
        warnings.warn(
            f"{Path(path).name} held work that the new file lacks. That is kept as {kept.name}.",
            stacklevel=3,
        )


def save(
    path: FilePath, kind: str, content: dict[str, Any], version: int = 1, old_to: Path | None = None
) -> None:
    """Write nested JSON values and numeric arrays. Each kind numbers its own formats."""
    with (
        replacing(path, old_to) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, True, 1) as box,
    ):

        def member(value: object) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise TypeError(f"A {type(value).__name__} cannot be saved.")
            name = f"{len(box.filelist)}.npy"
            # A bare ZipInfo is not deflated: learned floats would shrink slowly, and barely.
            entry = zipfile.ZipInfo(name) if value.dtype.kind == "f" else name
            with box.open(entry, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, value, allow_pickle=False)
            return {"$array": name}

        manifest = {"kind": kind, "format": version, "content": content}
        box.writestr("manifest.json", json.dumps(manifest, default=member))


def load[T](path: FilePath, kind: str, build: Callable[[dict[str, Any]], T], version: int = 1) -> T:
    """Read a file of a format up to `version`, and `build` its object.

    The content has the file's number under "format". A `Mismatch` passes; other failures mean
    damage.
    """
    source = Path(path).expanduser()
    with source.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as box:
                return build(_content(box, kind, version, source.name))
        except Mismatch:
            raise
        except (
            zipfile.BadZipFile,
            zlib.error,
            ArithmeticError,
            AttributeError,
            EOFError,
            LookupError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            raise ValueError(
                f"{source.name} is not a saved {kind}, or it was cut short or damaged."
            ) from error


def _content(box: zipfile.ZipFile, kind: str, version: int, name: str) -> dict[str, Any]:
    if sum(member.file_size for member in box.filelist) > MOST_BYTES:
        raise Mismatch(f"{name} unpacks to over {MOST_BYTES // 2**30} GB, which no {kind} does.")
    text = box.read("manifest.json")
    manifest = json.loads(text)
    if manifest["kind"] != kind:
        raise Mismatch(f"{name} holds a {manifest['kind']}, not a {kind}.")
    if manifest["format"] > version:
        raise Mismatch(f"{name} was saved by a newer idml-widget. Upgrade to open it.")

    def array(value: dict[str, Any]) -> Any:
        if "$array" not in value:
            return value
        with box.open(value["$array"]) as stream:
            # numpy would set memory aside for whatever size the header claims.
            np.lib.format.read_magic(stream)
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            if math.prod(shape) * dtype.itemsize > box.getinfo(value["$array"]).file_size:
                raise ValueError("An array claims more values than it has.")
            stream.seek(0)
            return np.lib.format.read_array(stream, allow_pickle=False)

    content: dict[str, Any] = json.loads(text, object_hook=array)["content"]
    return content | {"format": manifest["format"]}
