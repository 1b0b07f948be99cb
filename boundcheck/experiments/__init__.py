"""`reproduce`, the one command that is about a single paper: Liu and Lai's experiments."""
