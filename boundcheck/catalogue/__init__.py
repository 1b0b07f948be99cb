"""Resolves names: papers, claims and scenarios, built in or given."""
