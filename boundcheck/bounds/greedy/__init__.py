"""Greedy under smoothed contexts (Kannan et al.).

The paper gives the two rates. Every constant is ours; docs/greedy.md has the labels and the proofs.
"""
