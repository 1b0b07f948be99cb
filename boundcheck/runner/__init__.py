"""Plays many runs: on workers, with a cache and a progress bar."""
