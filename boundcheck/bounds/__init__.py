"""The built-in papers, one to a folder. Each uses only what a user's paper can use."""
