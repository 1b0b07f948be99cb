"""The absence of an attack."""

from boundcheck.sim.parts import Attack


class NoAttack(Attack):
    """Changes nothing."""

    compiled = True
