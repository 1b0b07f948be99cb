"""Reads a log of rounds once, checks each row, and files the rows on disk by their run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from boundcheck.base.errors import InputError
from boundcheck.base.parameter_types import MAX_MAGNITUDE
from boundcheck.logs.columns import (
    REPORTED,
    SINGLE,
    columns_of_family,
    families,
    names_in_family,
    numbers,
    place_of,
    require,
    rounding_of,
    runs_in,
)
from boundcheck.scenarios.schema import MAX_RUNS
from boundcheck.sim.parts import Array, implements
from boundcheck.sim.run import NUMBERS_PER_BLOCK, Run

MOST_ROUNDING = 0.01
"""Numbers that differ by more than this share of their size are never taken for the same."""
_ROWS_TO_JUDGE_DIGITS = 100
_DEVIATIONS_OF_AN_OUTLIER = {"gaussian": 8.5, "uniform": math.sqrt(3)}  # 2e-17 of normals pass 8.5
_TELLS_OF = {"played": "act", "shown_reward": "reward", "shown_x": "shown_context"}


@dataclass
class Spool:
    """A log's rounds. A field is a column, a family of them, or "log.NAME"."""

    folder: Path
    first_arm: int
    warm_rounds: int
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """Each field's shape in one round, in the order in which they are stored."""
    rounding: dict[str, float] = field(default_factory=dict)
    """How far each field may be from the numbers that the log's own simulator had."""
    labels: list[str] = field(default_factory=list)
    horizon: int = 0
    unlisted: str | None = None
    """The first row whose context is not in the scenario's list, if it has a list."""

    def blocks(
        self, index: int, stops: Sequence[int], longest: int = NUMBERS_PER_BLOCK
    ) -> Iterator[tuple[int, dict[str, Array]]]:
        """The rounds before each block of a run, and its fields. A block ends at each stop."""
        sizes = [math.prod(shape) for shape in self.shapes.values()]
        done, most = -self.warm_rounds, NUMBERS_PER_BLOCK // sum(sizes) + 1
        with (self.folder / str(index)).open("rb") as file:
            for stop in sorted({0, *stops, self.horizon}):
                while done < stop:
                    rounds = min(most, longest, stop - done)
                    rows = np.fromfile(file, float, rounds * sum(sizes)).reshape(rounds, -1)
                    parts = zip(
                        self.shapes.items(), np.hsplit(rows, np.cumsum(sizes)), strict=False
                    )
                    yield done, {key: part.reshape(-1, *shape) for (key, shape), part in parts}
                    done += rounds


def listed_contexts(run: Run) -> Array | None:
    """The vectors that a built-in environment takes its contexts from, if it has a list."""
    return None if run.recipe.environment.is_plugin else getattr(run.environment, "rows", None)


def only_context(run: Run) -> Array | None:
    """The context of every round, if it never changes."""
    rows, setting = listed_contexts(run), run.setting
    if rows is None or len(rows) != (setting.arms if setting.context_per_arm else 1):
        return None
    return rows.reshape(families(setting)["x"])


def means_of(run: Run, contexts: Array, arms: Any) -> Array:
    own = contexts[np.arange(len(arms)), arms] if contexts.ndim == 3 else contexts
    return np.asarray(run.setting.link.true_means(np.einsum("nd,nd->n", own, run.theta[arms])))


def reward_rounding(run: Run, rounding: dict[str, float]) -> float:
    """How far rounding may have moved a reward from its mean."""
    slope = run.setting.link.k * float(np.abs(run.theta).sum(axis=1).max())
    # Contexts such as 0.5 have few digits because they are exact, and must excuse no wrong mean.
    return rounding["reward"] + slope * min(rounding["x"], MOST_ROUNDING * run.setting.L)


class Spooler:
    def __init__(
        self, run: Run, first: pd.DataFrame, folder: Path, first_arm: int | None, first_round: int
    ) -> None:
        """`run` is of the scenario, and is never played. `first` is the log's first piece."""
        self._run, self._first_round = run, first_round
        self.spool = Spool(folder, first_arm or 0, run.setting.arms * run.setting.warm_start)
        self._may_count_from_1 = first_arm is None
        self._columns = self._find_columns(first)
        shapes = families(run.setting)
        self.spool.shapes = {
            key: shapes.get(key, ()) for key in ("x", *self._columns) if key != "t"
        }
        self._positions: dict[str, int] = {}
        self._next_rounds: list[int] = []
        self._warm_pulls: list[Any] = []

    def _find_columns(self, piece: pd.DataFrame) -> dict[str, list[str]]:
        shapes, attack = families(self._run.setting), self._run.recipe.attack
        found = {name: [name] for name in SINGLE if name in piece}
        for family, shape in shapes.items():
            if columns := columns_of_family(family, shape, list(piece.columns)):
                found[family] = columns
        needed = {"t": "a log of rounds", "arm": "a log of rounds", "reward": "a log of rounds"}
        if only_context(self._run) is None:
            needed["x"] = "a scenario whose contexts vary"
        for name, method in _TELLS_OF.items():
            if implements(attack.part, method):
                needed[name] = f"the attack {attack.label}"
        for name, reason in needed.items():
            if name not in found:
                names = names_in_family(name, shapes[name]) if name in shapes else [name]
                listed = " to ".join(dict.fromkeys([names[0], names[-1]]))
                hint = (
                    f"if it has another name, give --column {name}=NAME{',...' * (len(names) > 1)}"
                )
                raise InputError(f"{reason} needs the column {listed}; {hint}")
        taken = {"run", *(column for columns in found.values() for column in columns)}
        for column in piece.columns:
            if column not in taken and not np.isnan(numbers(piece, [column])).all():
                found[f"log.{column}"] = [column]
        return found

    def add(self, piece: pd.DataFrame) -> None:
        fields = self._fields(piece)
        rounding = {key: self._rounding(key, values) for key, values in fields.items()}
        is_unchanged = self._unchanged(fields, rounding)
        self._restore_contexts(piece, fields, rounding)
        self._check_rewards(piece, fields, rounding)
        for shown, is_same in is_unchanged.items():
            fields[shown][is_same] = fields[shown.removeprefix("shown_")][is_same]
        if "odds" in fields:
            self._check_odds(piece, fields, rounding["odds"])
        if len(piece) >= _ROWS_TO_JUDGE_DIGITS or not self.spool.rounding:
            before = self.spool.rounding
            self.spool.rounding = {key: max(x, before.get(key, 0)) for key, x in rounding.items()}
        self._file_by_run(piece, fields)

    def _fields(self, piece: pd.DataFrame) -> dict[str, Array]:
        """Each has a row per round. Rounds count from 1 here, and arms from 0."""
        fields = {key: numbers(piece, columns) for key, columns in self._columns.items()}
        first_arm, arms = self.spool.first_arm, self._run.setting.arms
        require(piece, ["t"], fields["t"] == np.rint(fields["t"]), ", which is no round")
        fields["t"] += 1 - self._first_round
        is_warm = fields["t"] < 1
        for shown, true in (("played", "arm"), ("shown_reward", "reward"), ("shown_x", "x")):
            if shown in fields and true in fields:  # no attack reaches a warm start
                np.copyto(fields[shown], fields[true], where=is_warm & np.isnan(fields[shown]))
        for key, values in fields.items():
            is_right = np.abs(values) <= MAX_MAGNITUDE**2
            fault = ", where a finite number is needed"
            if key in ("arm", "played"):
                values -= first_arm
                is_right = (values == np.rint(values)) & (values >= 0) & (values < arms)
                self._may_count_from_1 &= not (values == 0).any()
                last = arms - 1 + first_arm
                fault = f", but arms run from {first_arm} to {last}; see --first-arm"
            elif key in REPORTED or key.startswith("log."):
                continue  # only a claim that reads one needs it to be a number
            require(piece, self._columns[key], is_right | (is_warm & (key == "odds")), fault)
        if "x" not in fields:
            fields["x"] = np.tile(np.ravel(only_context(self._run)), (len(piece), 1))  # type: ignore[arg-type]
        return fields

    def _rounding(self, key: str, values: Array) -> float:
        if key in ("t", "arm", "played"):
            return 0.0
        is_reward = key in ("reward", "shown_reward") and self._run.recipe.rewards != "bernoulli"
        return max(rounding_of(column, whole_is_exact=not is_reward) for column in values.T)

    def _unchanged(self, fields: dict[str, Array], rounding: dict[str, float]) -> dict[str, Any]:
        """The rounds in which the agent was shown the truth, perhaps written to other digits."""
        found = {}
        for shown in fields.keys() & {"shown_reward", "shown_x"}:
            true, slack = shown.removeprefix("shown_"), 0.0
            if not implements(self._run.recipe.attack.part, _TELLS_OF[shown]):
                size = MOST_ROUNDING * np.abs(fields[true]).max()
                slack = min(rounding[shown] + rounding[true], size)
            found[shown] = (np.abs(fields[shown] - fields[true]) <= slack).all(axis=1)
        return found

    def _restore_contexts(
        self, piece: pd.DataFrame, fields: dict[str, Array], rounding: dict[str, float]
    ) -> None:
        """Undo rounding: move a context to the listed one beside it, or back into the ball."""
        vectors, rows = fields["x"].reshape(-1, self._run.setting.dim), listed_contexts(self._run)
        longest = self._run.instance.largest_context
        slack = min(rounding["x"], MOST_ROUNDING * longest) * 1.001 + 1e-12 * longest
        if rows is not None:
            distances, nearest = KDTree(rows).query(vectors, p=np.inf)
            is_listed = distances <= slack
            vectors[is_listed] = rows[nearest[is_listed]]
            if is_listed.all():
                rounding["x"] = 0.0
            else:
                row = is_listed.reshape(len(piece), -1).all(axis=1).argmin()
                self.spool.unlisted = self.spool.unlisted or place_of(piece, row)
        if rounding["x"]:
            excess = np.linalg.norm(vectors, axis=1) - longest
            is_outside = (excess > 0) & (excess <= slack * math.sqrt(vectors.shape[1]))
            vectors[is_outside] *= (longest / (longest + excess[is_outside]))[:, None]
        fields["x"] = vectors.reshape(len(piece), -1)

    def _check_rewards(
        self, piece: pd.DataFrame, fields: dict[str, Array], rounding: dict[str, float]
    ) -> None:
        run, recipe, rewards = self._run, self._run.recipe, fields["reward"][:, 0]
        if recipe.rewards == "bernoulli":
            is_binary = (rewards == 0) | (rewards == 1)
            require(piece, ["reward"], is_binary, ", but the scenario's rewards are 0 or 1")
            return
        played = fields.get("played", fields["arm"])[:, 0].astype(np.intp)
        means = means_of(run, fields["x"].reshape(-1, *self.spool.shapes["x"]), played)
        size = run.setting.link.k * run.setting.L * run.setting.S + np.abs(means).max()
        slack = reward_rounding(run, rounding)
        if not recipe.noise:  # exact means have few digits, which is no sign of rounding
            slack = min(slack, MOST_ROUNDING * size)
        limit = _DEVIATIONS_OF_AN_OUTLIER[recipe.rewards] * recipe.noise + slack + 1e-9 * size
        if not (is_near := np.abs(rewards - means) <= limit).all():
            row = is_near.argmin()
            arm = f"arm {played[row] + self.spool.first_arm} has the mean {means[row]:.6g}"
            noise = f"{recipe.rewards} noise of {recipe.noise:g}" if recipe.noise else "no noise"
            hint = "; see --first-arm" if self._may_count_from_1 else ""
            fault = f", but in the scenario {arm} there, and {noise}{hint}"
            require(piece, ["reward"], is_near, fault)
        if not recipe.noise:
            rewards[:], rounding["reward"] = means, 0.0

    def _check_odds(self, piece: pd.DataFrame, fields: dict[str, Array], rounding: float) -> None:
        odds, is_warm = fields["odds"], fields["t"] < 1
        require(piece, self._columns["odds"], (odds >= -1e-12) | is_warm, ", which is negative")
        slack = min(rounding, MOST_ROUNDING) * odds.shape[1] + 1e-6
        if not (is_whole := (np.abs(odds.sum(axis=1) - 1) <= slack) | is_warm[:, 0]).all():
            row = is_whole.argmin()
            raise InputError(f"{place_of(piece, row)}: the odds sum to {odds[row].sum():g}, not 1")

    def _file_by_run(self, piece: pd.DataFrame, fields: dict[str, Array]) -> None:
        codes, labels = runs_in(piece)
        stored = np.hstack([fields[key] for key in self.spool.shapes])
        by_run = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for label, rows in zip(labels, by_run, strict=True):
            index, rounds = self._index_of(label), fields["t"][rows, 0]
            due = self._next_rounds[index] + np.arange(len(rows))
            if (is_wrong := rounds != due).any():
                i = is_wrong.argmax()
                fault = self._out_of_turn(rounds[i], due[i], "run" in piece)
                if len(np.unique(rounds)) == len(rounds) and (np.diff(rounds[i:]) < 0).any():
                    fault = "has its rounds out of order; sort the rows by t"
                raise InputError(f"{place_of(piece, rows[i])}: run {label} {fault}")
            self._next_rounds[index] += len(rows)
            np.add.at(self._warm_pulls[index], fields["arm"][rows[rounds < 1], 0].astype(int), 1)
            with (self.spool.folder / str(index)).open("ab") as file:
                file.write(stored[rows].tobytes())

    def _index_of(self, label: str) -> int:
        if label not in self._positions:
            if len(self._positions) == MAX_RUNS:
                raise InputError(f"a log may have {MAX_RUNS:,} runs")
            self._positions[label] = len(self._positions)
            self._next_rounds.append(1 - self.spool.warm_rounds)
            self._warm_pulls.append(np.zeros(self._run.setting.arms, np.int64))
        return self._positions[label]

    def _out_of_turn(self, found: float, due: float, has_runs: bool) -> str:
        its, ours = (f"t = {t - 1 + self._first_round:,.0f}" for t in (found, due))
        if due == 1 - self.spool.warm_rounds:
            return f"starts at {its}, and not at {ours}; see --first-round and agent.warm_start"
        if found > due:
            return f"lacks {ours}, and goes on with {its}; a run needs every round, in order"
        hint = "each run needs a name of its own" if has_runs else "several runs need a column run"
        return f"has {its} again, where {ours} is due; {hint}"

    def finished(self) -> Spool:
        spool, ends = self.spool, [t - 1 for t in self._next_rounds]
        spool.labels, spool.horizon = list(self._positions), max(ends)
        if self._may_count_from_1:
            raise InputError(
                f"it shows neither arm 0 nor arm {self._run.setting.arms}, so its arms may count "
                "from 0 or from 1; give --first-arm"
            )
        if min(ends) < max(1, spool.horizon):
            short, long = (spool.labels[ends.index(end)] for end in (min(ends), max(ends)))
            other = f"run {long} has {spool.horizon:,}" if short != long else "it needs one"
            raise InputError(f"run {short} has {max(0, min(ends)):,} rounds, but {other}")
        for label, pulls in zip(spool.labels, self._warm_pulls, strict=True):
            if (pulls != self._run.setting.warm_start).any():
                raise InputError(f"run {label}: the warm start does not sample each arm equally")
        return spool
