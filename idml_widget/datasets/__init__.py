"""Synthetic patients and discharges, and loaders for public data.

Only the `fetch_*` loaders use the network, and only for files not yet in `data_home`.
"""

from idml_widget.datasets.ccsr import fetch_ccsr
from idml_widget.datasets.diabetes130 import fetch_diabetes130
from idml_widget.datasets.eicu import fetch_eicu_demo
from idml_widget.datasets.journey_tables import JourneyTables
from idml_widget.datasets.nhds import fetch_nhds2010
from idml_widget.datasets.physionet2012 import fetch_physionet2012
from idml_widget.datasets.synthetic_discharges import make_discharges
from idml_widget.datasets.synthetic_journeys import make_journeys
from idml_widget.datasets.synthetic_stays import make_stays

__all__ = [
    "JourneyTables",
    "fetch_ccsr",
    "fetch_diabetes130",
    "fetch_eicu_demo",
    "fetch_nhds2010",
    "fetch_physionet2012",
    "make_discharges",
    "make_journeys",
    "make_stays",
]
