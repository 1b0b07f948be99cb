"""Tests whether each pull of a run is one that the declared agent could make."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boundcheck.base.errors import InputError, within
from boundcheck.claims.claim import ROUNDING
from boundcheck.claims.core import CORE
from boundcheck.claims.names import with_dependencies
from boundcheck.formulas.evaluation import Value
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import names_in
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import Term
from boundcheck.judge.selection import Selected
from boundcheck.measure.measuring import Measurer
from boundcheck.sim.parts import Array, implements
from boundcheck.sim.replay import Due
from boundcheck.sim.run import Block

# Shares of the size of an index.
_TIE = 1e-10
_OTHER_ARITHMETIC = 1e-7  # another way of solving for the estimate may drift this far
_MOST_FROM_ROUNDING = 0.01

_NO_INDEX = " (that agent has no pull_index, so a tie or its own randomness may be the cause)"


@dataclass
class Finding:
    """How one run's pulls compare with one rule."""

    departure: str | None = None
    first_excused: int | None = None
    """The first round whose pull was not the highest, though within the allowance."""
    excused: int = 0
    largest_excused: float = 0.0


@dataclass
class PullFindings:
    agent: Finding
    radius: Finding | None
    """For the agent with the declared radius in place of its own."""


class PullTest:
    def __init__(
        self,
        measurer: Measurer,
        selected: Sequence[Selected],
        error: float = 0,
        norm_error: float = 0,
    ) -> None:
        """`measurer` is of the replay.

        A log's rounding may move an estimate by `error`, and a context's V^-1-norm by `norm_error`.
        """
        self._measurer, agent = measurer, measurer.experiment.agent
        self._error, self._norm_error = error, norm_error
        self._has_index = "pull_index" in vars(type(agent.part))
        self.wanted = {"agent"} if implements(agent.part, "interval") else set()
        self._radius = self._declared_radius()
        self.found = PullFindings(Finding(), None if self._radius is None else Finding())
        self._ranged = [each for each in selected if each.radii and self.found.radius]
        self._out_of_range: dict[str, str] = {}

    def _declared_radius(self) -> Term | None:
        source, agent = self._measurer.experiment.radius, self._measurer.experiment.agent
        if source is None:
            return None
        with within("agent.radius"):
            if not (self._has_index and self.wanted and implements(agent.part, "norm")):
                raise InputError(f"{agent.label} has no radius to replace")
            radius = Parser(CORE.public).expression(source)
            for name in with_dependencies(CORE[each] for each in names_in(radius)):
                if name.kind == "attribute" or "attack.interval" in name.needs:
                    raise InputError(f"it cannot use {name.spelling}; write the number")
        return radius

    def look(self, block: Block, due: Due) -> None:
        """Call it on each block, once the measurer has moved to it."""
        self._test(self.found.agent, block, due.indices if self._has_index else None, due.arm)
        if not self.found.radius or self._radius is None:
            return
        _, widths, norms = block.trace.agent
        radius = np.broadcast_to(self._measurer.scope(CORE)(self._radius), norms.shape)
        is_free = np.isfinite(due.indices)  # a forced pull has no radius
        with np.errstate(invalid="ignore"):
            indices = np.where(is_free, due.indices - widths + radius * norms, due.indices)
        self._test(self.found.radius, block, indices, indices.argmax(axis=0))
        for each in self._ranged:
            self._test_range(each, block, radius, is_free)

    def _test(self, finding: Finding, block: Block, indices: Array | None, due: Value) -> None:
        pulled = block.trace.arm
        rounds = np.flatnonzero(pulled != due)
        if finding.departure or not (len(rounds) or indices is None or np.isnan(indices).any()):
            return
        departing = rounds
        if indices is not None:
            is_unknown = np.isnan(indices).any(axis=0)
            rounds = np.flatnonzero((pulled != due) | is_unknown)
            own, best = indices[pulled[rounds], rounds], indices[:, rounds].max(axis=0)
            with np.errstate(invalid="ignore"):
                shortfall = np.where(own == best, 0, best - own)
            tie, allowance = self._allowances(block, rounds, best)
            departing = rounds[~(shortfall <= allowance)]
            is_excused = (shortfall > tie) & (shortfall <= allowance)
            if is_excused.any():
                first = block.done + 1 + int(rounds[is_excused][0])
                finding.first_excused = finding.first_excused or first
                finding.excused += int(is_excused.sum())
                finding.largest_excused = max(finding.largest_excused, shortfall[is_excused].max())
        if len(departing):
            i = departing[0]
            finding.departure = self._describe(block, i, pulled[i], due[i], indices)

    def _allowances(self, block: Block, rounds: Value, best: Array) -> tuple[Value, Value]:
        """How far below the best an index is still tied with it, and how far it is let pass."""
        setting, agent = self._measurer.run.setting, self._measurer.run.cast.parts["agent"]
        size = setting.L * setting.S + np.where(np.abs(best) < 1e50, np.abs(best), 0)
        allowance, from_rounding = _OTHER_ARITHMETIC * size, np.full_like(size, self._error)
        if self.wanted:
            _, widths, norms = np.nan_to_num(block.trace.agent[:, :, rounds], posinf=0)
            allowance += 2 * getattr(agent, "index_error", 0) * widths.max(axis=0)
            radii = np.divide(widths, norms, out=np.zeros_like(widths), where=norms > 0)
            from_rounding += self._norm_error * radii.max(axis=0)
        return _TIE * size, allowance + np.minimum(from_rounding, _MOST_FROM_ROUNDING * size)

    def _describe(self, block: Block, i: int, pulled: int, due: int, indices: Array | None) -> str:
        first = self._measurer.first_arm
        arms = [f"arm {pulled + first}", f"arm {due + first}"]
        if indices is not None:
            pair = indices[pulled, i], indices[due, i]
            digits = 4 if f"{pair[0]:.3g}" != f"{pair[1]:.3g}" else 9
            arms = [f"{a} (index {v:.{digits}g})" for a, v in zip(arms, pair, strict=True)]
        place = self._measurer.place(block.done + 1 + i)
        doubt = _NO_INDEX if indices is None else ""
        return f"in {place}, {arms[0]} is pulled where {arms[1]} is due{doubt}"

    def _test_range(self, selected: Selected, block: Block, radius: Array, is_free: Value) -> None:
        assert selected.radii
        scope, ends = (
            self._measurer.scope(selected.claim.vocabulary),
            [*map(term_of, selected.radii)],
        )
        low, high = (np.broadcast_to(scope(end), radius.shape) for end in ends)
        is_outside = is_free & ~(
            (low * (1 - ROUNDING) <= radius) & (radius <= high * (1 + ROUNDING))
        )
        if is_outside.any():
            i, arm = np.argwhere(is_outside.T)[0]
            self._out_of_range.setdefault(
                selected.claim.id,
                f"it needs a radius from {text(ends[0])} to {text(ends[1])}, which in "
                f"{self._measurer.place(block.done + 1 + i)} is from {low[arm, i]:.4g} to "
                f"{high[arm, i]:.4g}, and the declared one is {radius[arm, i]:.4g}",
            )

    def compare_estimates(self, block: Block, replayed: Array) -> None:
        """Where contexts follow the agent's estimates, it must report the declared agent's."""
        half, size = len(replayed) // 2, self._measurer.run.setting.S
        is_same = np.isclose(block.trace.placement[:half], replayed[:half], 1e-6, 1e-6 * size)
        if not is_same.all() and not self.found.agent.departure:
            place = self._measurer.place(block.done + 1 + is_same.all(axis=0).argmin())
            self.found.agent.departure = f"in {place}, the contexts follow other estimates"

    def departure_for(self, selected: Selected) -> str | None:
        """Why this run is not one of the agent that the claim is about."""
        label = self._measurer.experiment.agent.label
        if self.found.radius and selected.radii:
            if departure := self.found.radius.departure:
                return f"the agent is not {label} with the declared radius: {departure}"
            return self._out_of_range.get(selected.claim.id)
        departure = self.found.agent.departure
        own = " with its own radius" if self.found.radius else ""
        return departure and f"it is stated for the agent {label}{own}, but {departure}"

    def first_excused_for(self, selected: Selected) -> int | None:
        return ((selected.radii and self.found.radius) or self.found.agent).first_excused


def remarks_on_pulls(runs: Sequence[PullFindings], agent: str, radius: str | None) -> list[str]:
    """Whether the code is the algorithm that was declared, whichever theorems cover that."""
    findings = [run.radius or run.agent for run in runs]
    name = f"{agent} with the radius {radius}" if radius else agent
    if departures := [finding.departure for finding in findings if finding.departure]:
        share = f"{len(departures):,} of {len(findings):,} runs"
        return [f"The agent departs from {name} in {share}: {departures[0]}."]
    remarks = [f"Every pull is one that {name} could make."]
    if excused := sum(finding.excused for finding in findings):
        largest = max(finding.largest_excused for finding in findings)
        remarks.append(
            f"Of those, {excused:,} pass only within rounding, with an index up to {largest:.2g} "
            "below the highest."
        )
    return remarks
