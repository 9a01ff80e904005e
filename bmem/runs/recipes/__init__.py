"""The book's named learners, in `table`, and the arm's `sizes` and `bench`.

An experiment's grid is read without PyTorch, so this module holds names alone.
"""

OURS = ("guided", "marginal")
INGREDIENTS = ("cuts", "balance", "counting", "merging", "bonus", "commit")
