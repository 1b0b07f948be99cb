"""One run: its random streams, its instance, and its rounds block by block."""

import contextlib
import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boundcheck.errors import InputError, RunError
from boundcheck.scenarios.experiment import Experiment
from boundcheck.scenarios.schema import Smoothed
from boundcheck.sim import loop
from boundcheck.sim.adversaries import circle
from boundcheck.sim.budget import within_budget
from boundcheck.sim.environment import Environment, draw_noise
from boundcheck.sim.estimators.glm_fit import UnextendedFit
from boundcheck.sim.instances import build_instance, build_link
from boundcheck.sim.jit.bridge import Bridge, InvalidAnswer
from boundcheck.sim.jit.compiler import announcing, compiled, freeze
from boundcheck.sim.parts import Adversary, Array, Setting, implements
from boundcheck.sim.randomness import PluginSeeds, keeping_the_global_state
from boundcheck.sim.smoothed import SmoothedEnvironment
from boundcheck.sim.trace import Tally, Trace, blank_trace
from boundcheck.usercode import user_traceback

STREAMS = (
    "instance",
    "contexts",
    "noise",
    "agent",
    "attack",
    "coins",
    "adversary",
    "warm contexts",
    "warm noise",
    "plug-ins",
)
NUMBERS_PER_BLOCK = 100_000
_LINES_OF_NUMBA = 20


@dataclass(frozen=True)
class Block:
    done: int
    """The rounds before this block."""
    contexts: Array
    trace: Trace

    @property
    def last_round(self) -> int:
        return self.done + len(self.contexts)


@dataclass(frozen=True, kw_only=True)
class RunTotals:
    cost: int
    target_pulls: int
    non_target_pulls: int
    regret: float
    rewards_changed: int
    reward_change: float
    late_target_pulls: int
    """Pulls of the target in the second half of the horizon."""
    fits_without_root: int
    """Updates after which the agent's likelihood equation had no root."""
    target: int
    pulls: list[int]


def streams(seed: int, run: int) -> dict[str, np.random.Generator]:
    children = np.random.SeedSequence(seed, spawn_key=[run]).spawn(len(STREAMS))
    return dict(zip(STREAMS, map(np.random.default_rng, children), strict=True))


class Run:
    def __init__(self, experiment: Experiment, index: int) -> None:
        self.experiment, self.index = experiment, index
        scenario, section = experiment.scenario, experiment.scenario.environment
        self.rng = streams(scenario.seed, index)
        self.instance = build_instance(section, scenario.attack.alpha, self.rng["instance"])
        theta, listed = self.instance.theta, self.instance.contexts.listed
        self.largest_context = self.instance.contexts.largest_norm()
        self.largest_theta = float(np.linalg.norm(theta, axis=1).max())
        L, S = section.L or self.largest_context, section.S or self.largest_theta
        with scenario.naming_the_file():
            link = build_link(section, self.instance, L * S)
        self.setting = Setting(
            arms=theta.shape[0],
            dim=theta.shape[1],
            target=self.instance.target,
            horizon=scenario.horizon,
            alpha=scenario.attack.alpha,
            L=L,
            S=S,
            R=section.noise_level if section.R is None else section.R,
            lam=scenario.agent.lam,
            delta=scenario.agent.delta,
            link=link,
            rng=self.rng["agent"],
            theta=None,  # type: ignore[arg-type]  # typed for the attacks that are handed it
            generalized=section.link != "identity" or experiment.forced_pulls > 0,
            forced_pulls=experiment.forced_pulls,
            warm_start=scenario.agent.warm_start,
            extend_link=scenario.agent.extend_link,
            q=scenario.agent.q,
            distinct_contexts=0 if listed is None else len(listed),
            smoothed=isinstance(section, Smoothed),
            sigma=section.sigma if isinstance(section, Smoothed) else 0.0,
        )
        self.shares_theta = isinstance(section, Smoothed) and len(section.theta) == 1
        self.warm_sums = np.zeros((len(theta), 0, 0))
        """For each arm, the sum of v v' over a traced warm start, where v is (x, reward, 1)."""
        self.plugin_seeds = PluginSeeds(self.rng["plug-ins"], list(self.rng.values()))
        self._parts: dict[str, Any] = {}
        self.tally = Tally(len(theta), self.instance.target)
        self._entry_points: dict[Any, Any] = {}
        self._bridges: dict[str, Bridge] = {}
        self._early_target_pulls = math.inf

    def totals(self) -> RunTotals:
        cost, target_pulls, regret, rewards_changed, reward_change = self.tally.totals.tolist()
        fit = getattr(self._parts.get("agent"), "estimator", None)
        return RunTotals(
            cost=int(cost),
            target_pulls=int(target_pulls),
            non_target_pulls=int(self.tally.pulls.sum() - target_pulls),
            regret=regret,
            rewards_changed=int(rewards_changed),
            reward_change=reward_change,
            late_target_pulls=int(max(0, target_pulls - self._early_target_pulls)),
            fits_without_root=int(fit.rootless[0]) if isinstance(fit, UnextendedFit) else 0,
            target=self.setting.target,
            pulls=self.tally.pulls.tolist(),
        )

    def blocks(
        self, wanted: Collection[str] = (), stops: Iterable[int] = (), traced_until: int = 0
    ) -> Iterator[Block]:
        """Play to the horizon. A block ends at each of `stops`; see `blank_trace` for `wanted`.

        The rounds up to `traced_until` are traced even if nothing is wanted.
        """
        setting = self.setting
        with keeping_the_global_state():
            parts = self._start(wanted)
            self._warm_up(parts[:2], keeps_sums=bool(wanted))
            done, placed = 0, self.environment.placement.size
            traced_until = min(traced_until, setting.horizon)
            for stop in sorted({*stops, traced_until, setting.horizon // 2, setting.horizon}):
                recorded = wanted or ({"rounds"} if stop <= traced_until else ())
                while done < stop:
                    drawn, contexts, noise = self._draw(done, stop, bool(recorded))
                    coins = self.rng["coins"].random(len(noise))
                    trace = blank_trace(setting.arms, len(noise), recorded, placed)
                    self._call(loop.play, parts, trace, done, drawn, contexts, noise, coins)
                    yield Block(done, contexts, trace)
                    done += len(noise)
                if done == setting.horizon // 2:
                    self._early_target_pulls = self.tally.pulls[setting.target]
            for role, part in self._parts.items():
                if getattr(self.experiment, role).is_plugin:
                    self.plugin_seeds.note_states(part)

    def first_means(self) -> Array:
        """Where the adversary starts from."""
        given = getattr(self.experiment.scenario.environment, "means", None)
        is_circle = self.experiment.adversary and self.experiment.adversary.name == "circle"
        return circle(*self.instance.theta.shape) if is_circle or not given else np.array(given)

    def _draw(self, done: int, stop: int, is_traced: bool) -> tuple[Array, Array, Array]:
        """A block's contexts, a read-only view of them, and its noise."""
        setting, section = self.setting, self.experiment.scenario.environment
        numbers = setting.dim * (setting.arms if setting.smoothed else 1)
        numbers += setting.arms if is_traced else 1  # so that a block stays in the cache
        rounds = min(max(1, NUMBERS_PER_BLOCK // numbers), stop - done)
        phase = "warm " * (done < 0)  # so that the warm start's size does not change the rounds
        drawn = self.instance.contexts.draw(self.rng[f"{phase}contexts"], done, rounds)
        contexts = drawn.view()
        contexts.setflags(write=False)
        noise = draw_noise(section.rewards, section.noise, self.rng[f"{phase}noise"], rounds)
        return drawn, contexts, noise

    def _warm_up(self, parts: list[Any], keeps_sums: bool) -> None:
        arms, dim = self.instance.theta.shape
        if keeps_sums:
            self.warm_sums = np.zeros((arms, dim + 2, dim + 2))
        done = -arms * self.experiment.scenario.agent.warm_start
        while done < 0:
            drawn, contexts, noise = self._draw(done, 0, is_traced=False)
            rewards = np.empty(len(noise))
            self._call(loop.warm_up, parts, done, drawn, contexts, noise, rewards)
            for arm in range(arms) if keeps_sums else ():
                turns = slice((arm - done) % arms, None, arms)
                own = contexts[turns, arm] if contexts.ndim == 3 else contexts[turns]
                samples = np.column_stack([own, rewards[turns], np.ones(len(own))])
                self.warm_sums[arm] += samples.T @ samples
            done += len(noise)

    def _start(self, wanted: Collection[str]) -> list[Any]:
        experiment, setting = self.experiment, self.setting
        section = experiment.scenario.environment
        self.environment = Environment(self.instance, setting.link, section.rewards)
        if isinstance(section, Smoothed):
            adversary = freeze(Adversary())  # those that never move share one compiled loop
            if experiment.adversary and implements(experiment.adversary.part, "place"):
                adversary = self._start_part("adversary", self._setting_of("adversary", True))
            peeks = experiment.is_adaptive or "agent" in wanted
            self.environment = SmoothedEnvironment(
                self.instance, setting, section, adversary, self.first_means(), peeks
            )
        # The GLM's fit keeps each arm's samples apart.
        pooled = self.shares_theta and not setting.generalized
        attack_setting = self._setting_of("attack", experiment.attack.part.white_box)
        return [
            freeze(self.environment),
            self._start_part("agent", replace(setting, pooled=pooled)),
            within_budget(self._start_part("attack", attack_setting), experiment.attack.budget),
            freeze(self.tally),
        ]

    def _setting_of(self, role: str, knows_theta: bool) -> Setting:
        theta: Any = self.instance.theta.copy() if knows_theta else None
        return replace(self.setting, rng=self.rng[role], theta=theta)

    def _call(self, function: Any, parts: list[Any], *arguments: Any) -> None:
        if function not in self._entry_points:
            play = compiled(function, *parts)
            self._entry_points[function] = self._compile(play, (*parts, *arguments))
        with self._blaming(self._compiled_plugins()):
            status = self._entry_points[function](*parts, *arguments)
        self._raise_any_failure(status)

    def _start_part(self, role: str, setting: Setting) -> Any:
        player = getattr(self.experiment, role)
        with self._blaming(f"{player.class_name}.start"):
            part = self._parts[role] = player.fresh_part()
            part.setting = setting
            if player.is_plugin:
                self.plugin_seeds.reseed(part)
            part.start(setting)
            if player.is_plugin:  # `start` may have made generators, or seeded the global ones
                self.plugin_seeds.note_states(part)
                self.plugin_seeds.reseed(part)
            if player.is_compiled:
                return freeze(part)
        self._bridges[role] = Bridge(part, setting, self._round)
        return freeze(self._bridges[role].stand_in)

    def _compile(self, play: Any, arguments: tuple[Any, ...]) -> Any:
        """The entry point for these types: it does not work them out again for each block."""
        try:
            with announcing(" and ".join(player.label for player in self.experiment.players)):
                return play.compile(tuple(map(play.typeof_pyval, arguments)))
        except Exception as error:  # numba raises many kinds
            raise RunError(
                f"{self._compiled_plugins()} cannot be compiled. With `compiled = True`, "
                "attributes are numbers, arrays or a Ridge, only arrays can change, x is "
                "read-only, and act always returns an arm or always a mix(...). Numba says:\n"
                + "\n".join(str(error).strip().splitlines()[:_LINES_OF_NUMBA])
            ) from error

    def _round(self) -> int:
        return int(self.tally.pulls.sum()) + 1

    def _compiled_plugins(self) -> str:
        names = [p.class_name for p in self.experiment.players if p.is_compiled and p.name is None]
        return " or ".join(names) or "the simulator"

    def _failure(self, culprit: str, t: int, what: str) -> RunError:
        return RunError(f"{culprit}, run {self.index}, round {t}: {what}")

    @contextlib.contextmanager
    def _blaming(self, culprit: str) -> Iterator[None]:
        try:
            with self.experiment.scenario.naming_the_file():
                yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise self._failure(culprit, self._round(), user_traceback(error)) from error

    def _raise_any_failure(self, status: int) -> None:
        for role, bridge in self._bridges.items():
            if bridge.failure:
                error, method, t = bridge.failure
                if isinstance(error, KeyboardInterrupt):
                    raise error
                what = str(error) if isinstance(error, InvalidAnswer) else user_traceback(error)
                if "theta" in what and not self.experiment.attack.part.white_box:
                    what += "\nsetting.theta is None, except for an attack with white_box = True."
                culprit = getattr(self.experiment, role).class_name
                raise self._failure(f"{culprit}.{method}", t, what) from error
        agent, attack = self.experiment.agent.class_name, self.experiment.attack.class_name
        adversary = self.experiment.adversary and self.experiment.adversary.class_name
        faults = {
            loop.BAD_MEANS: (f"{adversary}.place", "put a mean outside the unit ball"),
            loop.BAD_CHOICE: (f"{agent}.choose", "gave no valid arm; a score may be NaN"),
            loop.BAD_ACTION: (f"{attack}.act", "gave an arm or a probability out of range"),
            loop.BAD_REWARD: (f"{attack}.reward", "gave a reward that is not finite"),
        }
        if status != loop.FINISHED:
            raise self._failure(faults[status][0], self._round(), faults[status][1])


def geometric_stops(horizon: int, factor: float) -> list[int]:
    """The horizon, the horizon over `factor`, and so on down to 2 or less; ascending."""
    steps = max(1, int(math.log(horizon, factor)) + 1)
    return sorted({math.ceil(horizon / factor**step) for step in range(steps)})
