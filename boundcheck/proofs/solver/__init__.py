"""Decides implications between real numbers, with z3 and a search for witnesses."""
