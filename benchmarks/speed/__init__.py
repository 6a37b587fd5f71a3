"""How long each feature keeps an analyst waiting."""
