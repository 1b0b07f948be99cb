"""Liu and Lai's results for generalized linear bandits (appendices D and E).

Their ids start with `poisoning.`, like the linear ones. docs/generalized.md has our proofs.
"""
