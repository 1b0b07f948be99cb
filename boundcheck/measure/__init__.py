"""Turns a run's blocks into the values of names."""
