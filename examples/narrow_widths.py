"""The black-box attack with its widths scaled down, in two ways.

boundcheck check black-box --horizon 2000 --attack 'examples/narrow_widths.py:Narrow(scale=0.05)'
"""

from boundcheck import BlackBox


class Narrow(BlackBox):
    """A one-line change, in plain Python."""

    scale = 0.3

    def radius(self, arm):
        return self.scale * super().radius(arm)


class CompiledNarrow(BlackBox):
    """The same at the speed of a built-in. Compiled code has no super()."""

    compiled = True
    scale = 0.3
    printed_radius = BlackBox.radius

    def radius(self, arm):
        return self.scale * self.printed_radius(arm)
