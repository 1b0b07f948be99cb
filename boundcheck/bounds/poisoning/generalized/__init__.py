"""Liu and Lai's results for generalized linear bandits (appendices D and E).

Their ids start with `poisoning.`, like the linear ones. Our proofs are in
docs/theory/poisoning/generalized.md.
"""
