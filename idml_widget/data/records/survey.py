"""The design of a survey: the stratum and the cluster from which each record was drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.columns.cells import Column
from idml_widget.data.columns.ids import read_ids
from idml_widget.data.ragged import Ints


@dataclass(frozen=True)
class Survey:
    """See `Records` for the meaning of each array."""

    strata: NDArray[np.int32] | None = None
    clusters: NDArray[np.int32] | None = None
    clusters_per_stratum: NDArray[np.int64] | None = None

    def take(self, rows: Ints | NDArray[np.bool_] | slice) -> "Survey":
        return replace(
            self,
            strata=None if self.strata is None else self.strata[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
        )


def read_survey(
    columns: Mapping[str, Column], strata: Sequence[str], cluster: Sequence[str], rows: Ints | slice
) -> Survey:
    """The design of a whole table, in which `rows` has one row of each record."""
    if not strata and not cluster:
        return Survey()

    def numbered(names: Sequence[str], within: NDArray[np.int32] | int) -> NDArray[np.int32]:
        """A number for each combination of values. Missing is one more value."""
        for name in names:
            ids, own = read_ids(columns[name])
            within = pd.factorize(np.int64(len(ids) + 1) * within + own[rows], sort=True)[0]
        return np.asarray(within, np.int32)

    layers = numbered(strata, 0) if strata else None
    if not cluster:
        assert layers is not None
        return Survey(layers, None, np.bincount(layers))
    units = numbered(cluster, 0 if layers is None else layers)
    layer_of_unit = np.zeros(units.max() + 1, np.int32)
    layer_of_unit[units] = 0 if layers is None else layers
    return Survey(layers, units, np.bincount(layer_of_unit))
