"""Saved studies and exported feedback."""
