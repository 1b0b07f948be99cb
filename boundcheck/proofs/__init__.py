"""Checks the algebra of proofs, for all values at once."""
