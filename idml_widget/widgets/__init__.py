"""The two widgets, their commands and their background jobs."""
