"""Special functions that sympy lacks, or has only in a form that overflows in high dimension."""

import numpy as np
import scipy  # which loads scipy.special only once it is used
import sympy as sp


class chi_tail(sp.Function):  # type: ignore[misc]
    """chi_tail(d, x): the probability that a standard normal in d dimensions has norm above x."""

    _imp_ = staticmethod(lambda d, x: scipy.special.gammaincc(d / 2, x**2 / 2))


class chi_quantile(sp.Function):  # type: ignore[misc]
    """chi_quantile(d, p): the x with chi_tail(d, x) = p."""

    _imp_ = staticmethod(lambda d, p: np.sqrt(2 * scipy.special.gammainccinv(d / 2, p)))
