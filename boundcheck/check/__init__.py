"""Where claims meet runs: observables, verdicts and comparisons."""
