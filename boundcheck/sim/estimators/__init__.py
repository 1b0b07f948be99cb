"""The fits that agents and attacks keep, one sample at a time."""
