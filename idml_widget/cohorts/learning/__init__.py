"""The numerical core: arrays in, arrays out. docs/cohort-method.md describes the method.

basis.py learns from the journeys alone, and classifier.py from the feedback.
"""
