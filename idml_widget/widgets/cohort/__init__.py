"""The cohort widget; js/cohort is its view."""
