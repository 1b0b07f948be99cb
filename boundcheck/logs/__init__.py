"""Runs that were made elsewhere: read, tested against the scenario, and judged like ours."""
