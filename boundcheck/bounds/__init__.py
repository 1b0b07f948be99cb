"""The mathematics, in sympy. Nothing here imports the simulator."""
