"""Finding a dataset's files in `data_home`, or downloading them to it."""

import os
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

import pooch

from idml_widget.data.codes.ccsr import default_home

DataHome: TypeAlias = str | os.PathLike[str] | None

_PACKED = ("", ".gz", ".bz2")


class Folder:
    """The folder of one dataset, under `data_home`, `$IDML_DATA_HOME` or the user's cache."""

    def __init__(self, data_home: DataHome, name: str) -> None:
        self.path = Path(data_home or default_home()).expanduser() / name

    def find(self, name: str) -> Path | None:
        """A file, packed or not, in this folder or in `data_home` itself."""
        stem = name.removesuffix(".gz")
        places = (at / (stem + end) for at in (self.path, self.path.parent) for end in _PACKED)
        return next((path for path in places if path.is_file()), None)

    def fetch(self, url: str, name: str) -> Path:
        """A file that is already there, or else downloaded from `url`."""
        if found := self.find(name):
            return found
        try:
            # No checksum is pinned: each loader checks what it reads instead. Unlike
            # pooch.retrieve, a registry does not log advice about the missing checksum.
            store = pooch.create(self.path, "", registry={name: None}, urls={name: url})
            return Path(store.fetch(name))
        except OSError as error:
            raise OSError(
                f"Could not download {url} ({type(error).__name__}). Save it as "
                f"{self.path / name}, or pass the data_home= that holds it."
            ) from error

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a failure to parse the files into advice."""
        try:
            yield
        except (
            *(BadZipFile, EOFError, KeyError, OSError, ValueError, tarfile.TarError, zlib.error),
        ) as error:
            raise ValueError(
                f"A file of {self.path} is damaged or is not the published one "
                f"({str(error)[:200]}). Delete it to download it again."
            ) from error
