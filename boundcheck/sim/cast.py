"""The started parts of one run, and whom to blame when one of them fails."""

import contextlib
import copy
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError, RunError, within
from boundcheck.base.generators import keeping_the_global_state
from boundcheck.base.usercode import user_traceback
from boundcheck.sim import loop
from boundcheck.sim.agents.cw_oful import CwOful
from boundcheck.sim.agents.greedy import Greedy
from boundcheck.sim.agents.linucb import LinUCB
from boundcheck.sim.agents.ucb_glm import UcbGlm
from boundcheck.sim.jit.bridge import Bridge, InvalidAnswer
from boundcheck.sim.jit.compiler import entry_point
from boundcheck.sim.jit.records import freeze
from boundcheck.sim.parts import Array, Setting
from boundcheck.sim.randomness import PluginSeeds
from boundcheck.sim.recipe import Recipe

_LINES_OF_NUMBA = 20
_CHATTER_OF_NUMBA = re.compile(r"^(Failed in |- Resolution failure|During: |None$).*\n?", re.M)


class Cast:
    def __init__(self, recipe: Recipe, run: int, seeds: PluginSeeds, now: Callable[[], int]):
        """`now` gives the present round."""
        self._recipe, self._run, self._seeds, self._now = recipe, run, seeds, now
        self.parts: dict[str, Any] = {}
        """By role: "agent", "attack", "adversary" or "environment"."""
        self._bridges: dict[str, Bridge] = {}
        self._records: dict[str, Any] = {}
        self._entry_points: dict[Any, Any] = {}

    def call(self, role: str, method: str, *arguments: Any) -> Any:
        """Call a part's method in plain Python, under the run's seed. The first call copies it."""
        component = getattr(self._recipe, role)
        with self.blaming(f"{component.class_name}.{method}"):
            if role not in self.parts:
                self.parts[role] = component.fresh_part()
                if component.is_plugin:
                    self._seeds.reseed(self.parts[role])
            if method == "start":
                self.parts[role].setting = arguments[0]
            answer = getattr(self.parts[role], method)(*arguments)
            if role in self._records and freeze(self.parts[role]) != self._records[role]:
                raise TypeError("with `compiled = True`, only the entries of arrays can change")
            return answer

    def start(self, role: str, setting: Setting) -> None:
        self.call(role, "start", setting)
        if getattr(self._recipe, role).is_plugin:  # it may have made generators, or seeded some
            self._seeds.note_states(self.parts[role])
            self._seeds.reseed(self.parts[role])
        if role == "attack" and self.parts[role].white_box:
            self.parts[role].would_pull = self._would_pull

    def finish(self) -> None:
        for role, part in self.parts.items():
            if getattr(self._recipe, role).is_plugin:
                self._seeds.note_states(part)

    def frozen(self, role: str) -> Any:
        """The started part, or its stand-in, as the compiled loop takes it."""
        component, part = getattr(self._recipe, role), self.parts[role]
        if not component.is_compiled:
            self._bridges[role] = Bridge(part)
            return freeze(self._bridges[role].stand_in)
        with self.blaming(f"{component.class_name}.start"):
            record = freeze(part)
        if component.is_plugin:  # an environment still draws its contexts in plain Python
            self._records[role] = record
        return record

    def _would_pull(self, t: int, x: Array) -> int:
        agent = self.parts["agent"]
        if type(agent) in (LinUCB, UcbGlm, Greedy, CwOful):
            return int(agent.choose(t, np.array(x, float)))
        # Choosing may change any other agent, or use up random numbers that its real choice needs.
        agent = copy.deepcopy(agent, {id(agent.setting.link): agent.setting.link})
        with keeping_the_global_state():
            return int(agent.choose(t, np.array(x, float)))

    def play(self, function: Any, frozen: list[Any], *arguments: Any) -> None:
        """Run one of the functions of loop.py on a block, compiled for these frozen parts."""
        if function not in self._entry_points:
            self._entry_points[function] = self._compile(function, frozen, arguments)
        try:
            status = self._entry_points[function](*frozen, *arguments)
        except (Exception, SystemExit) as error:
            raise self._failure_in_the_loop(error) from error
        if status != loop.FINISHED:
            raise self._invalid_answer(status)

    def _compile(self, function: Any, frozen: list[Any], arguments: tuple[Any, ...]) -> Any:
        labels = [each.label for each in self._recipe.components if each.is_compiled]
        try:
            what = " and ".join(labels) or "plain Python plug-ins"
            unrolls = self.parts["environment"].setting.specialised
            return entry_point(function, (*frozen, *arguments), unrolls, what)
        except InputError:
            raise
        except Exception as error:  # numba raises many kinds
            lines = filter(None, _CHATTER_OF_NUMBA.sub("", str(error)).splitlines())
            raise RunError(
                f"{self._compiled_plugins()} cannot be compiled. With `compiled = True`, "
                "attributes are numbers, arrays or a Ridge, only arrays can change, x is "
                "read-only, and act always returns an arm or always a mix(...). Numba says:\n"
                + "\n".join(list(lines)[:_LINES_OF_NUMBA])
            ) from error

    def _compiled_plugins(self) -> str:
        plugins = [each for each in self._recipe.components if each.is_compiled and each.is_plugin]
        return " or ".join(each.class_name for each in plugins) or "the simulator"

    def _failure(self, culprit: str, t: int, what: str) -> RunError:
        return RunError(f"{culprit}, run {self._run}, round {t}: {what}")

    @contextlib.contextmanager
    def blaming(self, culprit: str) -> Iterator[None]:
        try:
            with within(self._recipe.origin):
                yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise self._failure(culprit, self._now(), user_traceback(error)) from error

    def _failure_in_the_loop(self, error: BaseException) -> RunError:
        what = str(error) if isinstance(error, InvalidAnswer) else user_traceback(error)
        for role, bridge in self._bridges.items():
            if failed := bridge.failed_call():
                (method, t), name = failed, getattr(self._recipe, role).class_name
                if "theta" in what and not self._recipe.attack.part.white_box:
                    what += "\nsetting.theta is None, except for an attack with white_box = True."
                return self._failure(f"{name}.{method}", self._now() if t is None else t, what)
        return self._failure(self._compiled_plugins(), self._now(), what)

    def _invalid_answer(self, status: int) -> RunError:
        recipe = self._recipe
        bad_context = "gave a context of another shape, or one that is not finite"
        faults = {
            loop.BAD_CONTEXT: ("environment", "adapt", bad_context),
            loop.BAD_SHOWN_CONTEXT: ("attack", "shown_context", bad_context),
            loop.BAD_CHOICE: ("agent", "choose", "gave no valid arm; a score may be NaN"),
            loop.BAD_ACTION: ("attack", "act", "gave an arm or a probability out of range"),
            loop.BAD_REWARD: ("attack", "reward", "gave a reward that is not finite"),
        }
        if recipe.adversary:
            faults[loop.BAD_CONTEXT] = ("adversary", "place", "put a mean outside the unit ball")
        role, method, what = faults[status]
        return self._failure(f"{getattr(recipe, role).class_name}.{method}", self._now(), what)
