"""Reads matrices and ratings from the files that people save."""
