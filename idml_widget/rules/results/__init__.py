"""The rules found: as a table, in words, as CSV, and applied to other records."""
