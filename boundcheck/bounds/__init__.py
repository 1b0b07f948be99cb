"""The built-in papers, one to a folder. Each uses only what a user's paper can use."""

DEFAULT_PAPERS = ("poisoning", "greedy")
"""Any claim can use their names, and any scenario gets their claims. A report shows them first."""
