"""Renders results. It computes none."""
