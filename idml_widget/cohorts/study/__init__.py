"""A study's state, and the edits and rounds that lead from one state to the next."""
