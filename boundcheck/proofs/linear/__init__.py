"""Steps about vectors and matrices: shown for every dimension, or broken in a small one."""
