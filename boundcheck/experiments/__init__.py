"""`reproduce`, which reruns the experiments in a paper's manifest."""
