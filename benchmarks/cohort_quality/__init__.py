"""How well cohorts follow simulated analysts, against peers given the same feedback."""
