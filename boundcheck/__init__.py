"""A theory checker for linear contextual bandits.

The names in __init__.pyi, `boundcheck.formulas` and `boundcheck.testing` are the public API; every
other module is internal. They load on first use, so that `bound` answers without the simulator.
"""

import lazy_loader

from boundcheck.views import rendering as _rendering  # noqa: F401  It gives results their views.

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
