"""Cohort discovery by interactive deep metric learning."""
