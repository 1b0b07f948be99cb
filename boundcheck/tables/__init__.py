"""Reads the tables that users save: matrices, ratings and logs."""
