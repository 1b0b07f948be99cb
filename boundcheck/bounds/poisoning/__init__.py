"""Liu and Lai, "Action Poisoning Attacks on Linear Contextual Bandits".

Numbers in brackets are the paper's equations. docs/theory.md proves the statements that are ours.
"""
