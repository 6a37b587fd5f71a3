"""Cohorts as inclusion criteria."""
