"""Scenario files: their format, how they are read, and the built-in ones."""
