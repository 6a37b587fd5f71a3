"""Synthetic patients and discharges, and loaders for public data."""

from idml_widget.datasets.journey_tables import JourneyTables
from idml_widget.datasets.synthetic_journeys import make_journeys

__all__ = ["JourneyTables", "make_journeys"]
