"""Checks of the mathematics that need no simulation. docs/hunting.md describes each."""
