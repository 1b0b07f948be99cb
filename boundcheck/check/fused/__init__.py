"""One generated loop over all the formulas of a long run. docs/development.md describes it."""
