"""From a table of events to each patient's visits."""

from idml_widget.data.journeys.journeys import Journeys, checked_journeys

__all__ = ["Journeys", "checked_journeys"]
