"""Turns the values of names into outcomes, and outcomes into verdicts."""
