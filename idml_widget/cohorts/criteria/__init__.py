"""Choosing patients by stated criteria: queries and inclusion rules."""
