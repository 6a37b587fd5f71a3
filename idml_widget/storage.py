"""The file in which a study or a rule run is saved: a zip of JSON and numpy arrays, no pickle.

`manifest.json` holds the kind, the format version and the content. In the content, an array is
`{"$array": "3.npy"}`, the name of the member that holds it.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, TypeAlias, TypeVar

import numpy as np

MOST_BYTES = 16 * 2**30
FilePath: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")


class Mismatch(ValueError):
    """A sound file that belongs to other data, another kind of object or a later version."""


@contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole, readable by its owner alone."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {target.parent} to save {target.name} in.")
    with NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.", delete=False) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            Path(file.name).replace(target)
        finally:
            file.close()
            Path(file.name).unlink(missing_ok=True)


def save(path: FilePath, kind: str, content: dict[str, Any], version: int = 1) -> None:
    """Write nested JSON values and numeric arrays. Each kind numbers its own formats."""
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, True, 1) as box:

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


def load(path: FilePath, kind: str, build: Callable[[dict[str, Any]], T], version: int = 1) -> T:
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
            EOFError,
            LookupError,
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
            return np.lib.format.read_array(stream, allow_pickle=False)

    content: dict[str, Any] = json.loads(text, object_hook=array)["content"]
    return content | {"format": manifest["format"]}
