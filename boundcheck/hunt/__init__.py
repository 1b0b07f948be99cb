"""The search for an instance that breaks a claim. docs/hunting.md describes it."""
