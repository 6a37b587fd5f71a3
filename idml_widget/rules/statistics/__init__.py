"""The held-out split, counts on all records, and the tests that confirm rules."""
