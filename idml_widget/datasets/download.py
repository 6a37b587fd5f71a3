"""Finding a dataset's files in `data_home`, or downloading them to it."""

import os
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import pooch

from idml_widget.data.codes.ccsr import default_home

type DataHome = str | os.PathLike[str] | None

CHECKSUMS = {
    "set-a.tar.gz": "8cb250f179cd0952b4b9ebcf8954b63d70383131670fac1cfee13deaa13ca920",
    "Outcomes-a.txt": "2613ea60ccda29f87571a7d6b09ad130858a8ccd66325bd073365925026883c2",
    "diabetes+130-us+hospitals+for+years+1999-2008.zip": (
        "f82ac129da2ddd2299391ff6fbae3a6a58b3edcf59ac9d7bd480c00fe453112a"
    ),
    "DXCCSR-v2026-1.zip": "093ea8f925606eea74a9342395eed440e7635293d0abf031d8c89d1183cde310",
}
"""The SHA-256 of those publishers' files for which it is known."""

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
        """A file that is already there, as it is; or else downloaded from `url`, and verified."""
        if found := self.find(name):
            return found
        try:
            # Unlike pooch.retrieve, a registry does not log advice about a missing checksum.
            known = CHECKSUMS.get(name)
            store = pooch.create(self.path, "", registry={name: known}, urls={name: url})
            return Path(store.fetch(name))
        except ValueError:
            raise ValueError(
                f"The download from {url} is not the published file: its SHA-256 is not {known}. "
                f"Try again. To use a newer release, save it yourself as {self.path / name}."
            ) from None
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
