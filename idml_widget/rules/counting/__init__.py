"""How rules are encoded, and how the records that they hold in are counted."""
