"""What a paper reports of its cohorts: Table 1, outcomes, courses and stability."""
