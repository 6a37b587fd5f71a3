"""Clinical codes: their systems, titles and groups, and reading them from columns."""
