"""The files of Stata, SPSS and SAS."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from idml_widget.data.tables.frames import FramePart, cell_text

_READERS: dict[str, Callable[..., Any]] = {
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}
STATISTICAL = tuple(_READERS)
# Some formats cannot skip rows, so a file is read in few pieces.
_CELLS = 40_000_000


class StatisticalPart(FramePart):
    """A labelled number comes as its label if `value_labels`; `numbers_of` leads back from it."""

    def __init__(self, path: Path, encoding: str | None, *, value_labels: bool) -> None:
        self._read = partial(_READERS[path.suffix.lower()], str(path), encoding=encoding)
        _, self._about = self._read(metadataonly=True)
        super().__init__(self._about.column_names, self._pieces, self._about.number_rows)
        for name, labels in self._about.variable_value_labels.items() if value_labels else ():
            uses = Counter(labels.values())
            self.numbers_of[name] = {
                label if uses[label] == 1 else f"{label} ({cell_text(number)})": number
                for number, label in labels.items()
                if not isinstance(number, str)
            }

    def _pieces(self, places: list[int]) -> Iterator[pd.DataFrame]:
        names, done, size = [self.columns[at] for at in places], 0, _CELLS // len(places)
        while True:
            frame, _ = self._read(usecols=names, row_offset=done, row_limit=size)
            yield pd.DataFrame({name: self._cells(frame[name]) for name in names})
            done += len(frame)
            if len(frame) < size or done == self.n_rows:
                return

    def _cells(self, cells: pd.Series) -> pd.Series:
        if self._about.readstat_variable_types[cells.name] == "float":
            cells = cells.astype("float32")  # As a double, its 3.6 would be 3.5999999.
        if not (labels := {n: label for label, n in self.numbers_of.get(cells.name, {}).items()}):
            return cells
        return cells.map({n: labels.get(n) or cell_text(n) for n in cells.dropna().unique()})
