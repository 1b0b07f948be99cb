"""The proofs of F2 and F3 in docs/theory/greedy.md, from the axioms of chance."""
