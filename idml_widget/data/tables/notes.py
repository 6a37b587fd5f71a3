"""Rows that a person or a report adds below a table: totals and footnotes."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from idml_widget.data.tables.parts import Batch, Hint, Part

_TOTALS = pa.array(
    spelling + colon
    for word in ("total", "totals", "grand total", "subtotal")
    for spelling in (word, word.capitalize(), word.title(), word.upper())
    for colon in ("", ":")
)
_PROSE = r"\S \S|^\W+$"


def without_notes(
    part: Part, columns: Sequence[str], hints: Sequence[Hint]
) -> Iterator[tuple[Batch, int]]:
    """The batches of a text file or sheet, each with the number of such rows dropped so far.

    They are told by their first cell: the word "Total", or prose in an otherwise empty row.
    """
    lead = next(name for name in part.columns if name)
    others = [name for name in columns if name != lead]
    dropped = 0
    for batch in part.batches([lead, *others], hints):
        is_note, first = np.zeros(len(batch), bool), batch.cells.get(lead)
        if first is not None and first.type in (pa.string(), pa.large_string()):
            is_note |= pc.is_in(first, _TOTALS.cast(first.type)).to_numpy(zero_copy_only=False)
            rest = [batch.cells[name] for name in others]
            if len(rest) >= 2 and all(cells.null_count for cells in rest):
                alone = np.all([c.is_null().to_numpy(zero_copy_only=False) for c in rest], axis=0)
                prose = pc.match_substring_regex(first.filter(alone), _PROSE).fill_null(False)
                is_note[alone] |= prose.to_numpy(zero_copy_only=False)
        rows, cells = batch.rows - dropped, batch.cells
        if is_note.any():
            rows = (rows - np.cumsum(is_note))[~is_note]
            cells = {name: array.filter(~is_note) for name, array in cells.items()}
            dropped += int(is_note.sum())
        yield Batch(cells, rows, batch.read - dropped), dropped
