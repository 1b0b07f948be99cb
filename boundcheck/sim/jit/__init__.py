"""Every numba trick."""
