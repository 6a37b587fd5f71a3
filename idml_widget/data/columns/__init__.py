"""The cells of one column as text, numbers, ids, times or bands."""
