"""The two-dimensional map of the patients."""
