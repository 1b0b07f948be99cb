"""The parameters of the paper's formulas."""

import sympy as sp

T, K, d, L, S, R = sp.symbols("T K d L S R")
lam, delta, alpha, gamma, rho = sp.symbols("lambda delta alpha gamma rho")
J, k, c, q = sp.symbols("J k_mu c_mu q")
