"""Reads a table with a row a run, and refuses one that the scenario cannot have made."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from boundcheck.base.errors import InputError
from boundcheck.logs.columns import numbers, require, rounding_of, runs_in
from boundcheck.logs.spool import listed_contexts, only_context
from boundcheck.measure.facts import Facts
from boundcheck.scenarios.experiment import Experiment
from boundcheck.scenarios.schema import MAX_RUNS
from boundcheck.sim.parts import Array, implements
from boundcheck.tables.summaries import is_named_a_summary, summary_in

COUNTS = ("cost", "target_pulls", "non_target_pulls", "rewards_changed", "contexts_changed")
_REGRETS = ("regret", "played_regret", "random_regret")
TOTALS = (*COUNTS, *_REGRETS, "reward_change", "context_change")
_CHANGES = {
    "act": ["cost"],
    "reward": ["rewards_changed", "reward_change"],
    "shown_context": ["contexts_changed", "context_change"],
}
_ROUNDS_OR_TOTALS = "a log of totals has one row a run, and a log of rounds needs the column arm"
_LENGTH = r"t|horizon|(_|n_?|num_|total_|global_)?(time_?)?(step|round|iter|iteration)s?"
_FINISHED = r"finished|complete|completed|done|ok|success|succeeded|terminated|true|0"
_TRACKERS_PREFIX = r"^(config|h?params|metrics|summary|train)[./]"  # as in config.horizon
_OR_DELETE = "; if the column means something else, rename it"
_LAST_ROWS = 10  # among which summaries are sought


def unchanged_by(experiment: Experiment) -> list[str]:
    """The totals that are 0, as the attack makes no such change."""
    attack = experiment.attack.part
    return [
        c for hook, columns in _CHANGES.items() if not implements(attack, hook) for c in columns
    ]


class TotalsTable:
    def __init__(
        self, pieces: Iterable[pd.DataFrame], experiment: Experiment, facts: Facts
    ) -> None:
        self._experiment, self._facts, self._table = experiment, facts, _whole(pieces)
        codes, self.labels = runs_in(self._table)
        is_new = ~pd.Index(self.labels)[codes].duplicated()
        self._require("run", is_new, f" again; {_ROUNDS_OR_TOTALS}")
        columns = self._table.columns.drop("run")
        self._found = {column: numbers(self._table, [column])[:, 0] for column in columns}
        self._refuse_summaries()
        settled = {*TOTALS, *self._require_own_seeds(), *filter(self._fits_the_scenario, columns)}
        self.unchecked = [column for column in columns if column not in settled]
        self._require_possible_counts()
        self._require_possible_regrets()
        self.numbers = {key: x for key, x in self._found.items() if not np.isnan(x).any()}

    def _require(self, column: str, is_right: Any, fault: str) -> None:
        require(self._table, [column], is_right, fault)

    def _refuse_summaries(self) -> None:
        """A summary has no number in its name where most runs do, or its values give it away."""
        values = np.column_stack([self._found[c] for c in TOTALS if c in self._found])
        shapes = [re.sub(r"\d+", "0", label) for label in self.labels]
        [(usual, count)] = Counter(shapes).most_common(1)
        are_numbered, last = "0" in usual and count > max(1, len(shapes) / 2), len(shapes) - 1
        for row, shape in enumerate(shapes):
            is_summary = is_named_a_summary(shape) or (are_numbered and "0" not in shape)
            is_summary |= shape.endswith("%") and shape != usual  # a quantile
            if not is_summary and (row == 0 or row > last - _LAST_ROWS) and "0" not in shape:
                is_summary = bool(summary_in(values, row))
            elif row == last and values.any(axis=1).sum() > 3:  # a sum under a run's name
                is_summary = is_summary or summary_in(values, row) == "sum"
            if is_summary:
                fault = ", which seems to sum up or describe the others; delete the row or, "
                fault += "if it is a run, name it as they are named and move it up"
                self._require("run", np.arange(len(shapes)) != row, fault)

    def _require_own_seeds(self) -> list[str]:
        seeds = [c for c in self._found if re.fullmatch(r"(.*[._/])?(seed|random_state)", c)]
        if seeds := [column for column in seeds if not column.endswith("instance_seed")]:
            fault = " again, and runs with one seed are one run; keep one row of each seed"
            self._require(seeds[0], ~self._table.duplicated(seeds), fault + _OR_DELETE)
        return seeds

    def _fits_the_scenario(self, column: str) -> bool:
        """Whether the column tells how the runs were made. It must agree with the scenario."""
        experiment, values = self._experiment, self._found[column]
        words = self._table[column].astype(str).str.lower().str.replace(r"[\W_]", "", regex=True)
        key = re.sub(_TRACKERS_PREFIX, "", column)
        role = "agent" if key in ("algorithm", "algo") else key
        if key in ("state", "status"):
            fault = ", so that run did not reach the horizon; play it again"
            self._require(column, words.str.fullmatch(_FINISHED), fault + _OR_DELETE)
        elif re.fullmatch(_LENGTH, key):
            last = experiment.horizon - (key not in ("t", "horizon"))  # steps may count from 0
            fault = f", but the scenario's horizon is {experiment.horizon:,}; see --horizon"
            is_right = (values == last) | (values == experiment.horizon)
            self._require(column, is_right, fault + _OR_DELETE)
        elif role in ("agent", "attack"):
            name = getattr(experiment, role).name
            fault = f", but the scenario's {role} is {name}"
            self._require(column, words == re.sub(r"[\W_]", "", name.lower()), fault + _OR_DELETE)
        elif (stated := self._setting_called(key)) is not None:
            is_right = np.isclose(values, stated, rtol=1e-3, atol=0)
            self._require(column, is_right, f", but the scenario has {stated:g}{_OR_DELETE}")
        else:
            return False
        return True

    def _setting_called(self, column: str) -> float | None:
        scenario, settings = self._experiment.scenario, dict(self._facts.stated)
        for role in ("agent", "attack"):
            own = getattr(scenario, role).model_extra.items()
            settings |= {f"{role}.{key}": x for key, x in own if isinstance(x, int | float)}
        settings |= {"arms": settings["K"], "target": self._facts.run.setting.target}
        spellings = {key: (key.lower(), key.lower().rpartition(".")[2]) for key in settings}
        return next((settings[key] for key in settings if column in spellings[key]), None)

    def _require_possible_counts(self) -> None:
        found, horizon = self._found, self._experiment.horizon
        for column in filter(found.__contains__, TOTALS):
            values = found[column]
            is_right, fault = (values >= 0) & (values < np.inf), "a finite number, at least 0"
            if column in COUNTS:
                is_right &= (values <= horizon) & (values == np.rint(values))
                fault = f"a whole number from 0 to the horizon, {horizon:,}"
            self._require(column, is_right, f", but it must be {fault}")
            if column in unchanged_by(self._experiment):
                fault = f", but the attack {self._experiment.attack.label} makes no such change"
                self._require(column, values == 0, fault)
        for count, size in (_CHANGES["reward"], _CHANGES["shown_context"]):
            if count in found and size in found:
                self._require(size, (found[count] > 0) | (found[size] == 0), f", but {count} is 0")
        for one, other in (COUNTS[1:3], COUNTS[2:0:-1]):
            if one in found:
                total = found[one] + found.setdefault(other, horizon - found[one])
                self._require(one, total == horizon, f", and with {other} it is not {horizon:,}")

    def _require_possible_regrets(self) -> None:
        found, horizon = self._found, self._experiment.horizon
        least, most = _gaps(self._facts)
        is_target = np.arange(len(least)) == self._facts.run.setting.target
        changed = found.get("cost", 0 if "cost" in unchanged_by(self._experiment) else horizon)
        for column in filter(found.__contains__, _REGRETS):
            low, high, given = horizon * least.min(), horizon * most.max(), "the scenario"
            if column == "random_regret":
                low, high = horizon * least.mean(), horizon * most.mean()
            elif column == "played_regret" and "regret" in found:
                swing, given = changed * most.max() + _slack(found["regret"]), "its regret and cost"
                low, high = found["regret"] - swing, np.minimum(high, found["regret"] + swing)
            elif "target_pulls" in found:
                pulls, given = found["target_pulls"], "its pulls of the target"
                swing = changed * most.max() if column == "played_regret" else 0
                low = pulls * least[is_target] + (horizon - pulls) * least[~is_target].min() - swing
                high = pulls * most[is_target] + (horizon - pulls) * most[~is_target].max() + swing
            values, slack = found[column], _slack(found[column])
            if not (is_right := (values >= low - slack) & (values <= high + slack)).all():
                ends = (np.broadcast_to(x, len(values))[is_right.argmin()] for x in (low, high))
                fault = ", but given {} it is a sum of gaps between means, from {:.6g} to {:.6g}"
                self._require(column, is_right, fault.format(given, *ends))
            smallest = least[most > 0].min(initial=most.max())
            fault = f", but it is a sum of gaps between means, and the least is {smallest:.6g}"
            is_right = (values <= slack) | (values + slack >= smallest)
            self._require(column, is_right | (column == "random_regret"), fault)


def _slack(values: Array) -> Array:
    """For the digits that were written, and for a long sum in single precision."""
    return min(0.5, rounding_of(values, whole_is_exact=False)) + 1e-3 * values + 1e-9


def _gaps(facts: Facts) -> tuple[Array, Array]:
    """The least and the most that a pull of each arm can add to the regret."""
    run, setting = facts.run, facts.run.setting
    if (context := only_context(run)) is not None:
        means = setting.link.true_means((context * run.theta).sum(axis=1))[None]
    elif (rows := listed_contexts(run)) is None or setting.context_per_arm or facts.experiment.link:
        return np.zeros(setting.arms), np.full(setting.arms, facts.stated["largest_gap"])
    else:
        means = rows @ run.theta.T
    # A log's contexts may lie between the listed ones, where only a lead over them all is sure.
    least = [(means - own[:, None]).min(axis=0).max() for own in means.T]
    return np.array(least), (means.max(axis=1, keepdims=True) - means).max(axis=0)


def _whole(pieces: Iterable[pd.DataFrame]) -> pd.DataFrame:
    kept: list[pd.DataFrame] = []
    for piece in pieces:
        if "run" not in piece:
            raise InputError(f"it needs the column run; {_ROUNDS_OR_TOTALS}")
        if sum(map(len, kept := [*kept, piece])) > MAX_RUNS:
            raise InputError(f"a log may have {MAX_RUNS:,} runs; {_ROUNDS_OR_TOTALS}")
    return pd.concat(kept)
