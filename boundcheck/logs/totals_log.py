"""A log with a row a run, on which nothing can be tested."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from boundcheck.claims.names import Vocabulary
from boundcheck.formulas.evaluation import Value
from boundcheck.formulas.structure import Input, inputs_of
from boundcheck.formulas.terms import Term
from boundcheck.judge.selection import Selected, names_behind, with_premises
from boundcheck.judge.tracking import Follower, RunRecord
from boundcheck.logs.columns import rounding_of
from boundcheck.logs.needs import unmeasurable
from boundcheck.logs.replaying import nudged
from boundcheck.logs.spool import only_context
from boundcheck.logs.totals import COUNTS, TOTALS, TotalsTable, unchanged_by
from boundcheck.measure.facts import Facts
from boundcheck.measure.measuring import Measurer
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.parts import Array, implements
from boundcheck.sim.run import NUMBERS_PER_BLOCK, Block, RunTotals
from boundcheck.sim.trace import blank_trace


class _Given(Measurer):
    """Reads one run's totals where another measurer would measure them."""

    totals: dict[str, float]

    def look_up(self, spelling: Input, vocabulary: Vocabulary, after: bool = False) -> Value:
        if (column := _column_for(spelling, vocabulary)) in self.totals:
            return self.totals[column]
        return super().look_up(spelling, vocabulary, after)


def _column_for(spelling: Input, vocabulary: Vocabulary) -> str | None:
    if isinstance(spelling, Term) or (name := vocabulary[spelling]).is_fixed:
        return None
    return name.spelling.lower()


class TotalsLog:
    def __init__(self, experiment: Experiment, pieces: Iterable[pd.DataFrame]) -> None:
        self.experiment, self.facts = experiment, self._measurer(experiment, 0).facts
        table = TotalsTable(pieces, experiment, self.facts)
        self._labels, self._unchecked = table.labels, table.unchecked
        self._columns = table.numbers | {f"log.{key}": x for key, x in table.numbers.items()}
        self._rounding = {key: rounding_of(values) for key, values in self._columns.items()}
        self.runs, self.is_rounded = len(table.labels), any(self._rounding.values())
        self.remarks = [
            "The log has only totals, so the agent, the attack, the instance, the horizon and the "
            "runs' independence are taken on trust."
        ]
        if self.runs > 1 and not any(np.ptp(self._columns.get(c, 0)) for c in TOTALS):
            self.remarks.append(
                f"All {self.runs:,} rows have the same totals, and count as one run."
            )
            self._labels = self._labels[:1]
        self.facts.log_columns = list(table.numbers)
        self._columns |= {key: np.full(self.runs, value) for key, value in self._implied().items()}

    @staticmethod
    def _measurer(experiment: Experiment, index: int) -> _Given:
        measurer = _Given(Facts(experiment, index))
        if measurer.run.setting.forced_pulls and only_context(measurer.run) is None:
            # It is of contexts that were not logged.
            measurer.facts.stated.pop("forced_eigenvalue", None)
        return measurer

    def _implied(self) -> dict[str, float]:
        """The totals that the log lacks and the scenario settles."""
        run = self.facts.run
        implied = dict.fromkeys(unchanged_by(self.experiment), 0.0)
        implied["t"] = float(self.experiment.horizon)
        if not (self.experiment.adversary or implements(run.environment, "adapt")):
            # It only says whether a bound is vacuous, so a sample of contexts will do.
            rounds = min(self.experiment.horizon, NUMBERS_PER_BLOCK // run.theta.size + 1)
            drawn = run.draw_contexts(run.rng["contexts"], 0, rounds)
            scores = (drawn.reshape(rounds, -1, run.setting.dim) * run.theta).sum(axis=2)
            means = run.setting.link.true_means(scores)
            mean_gap = (means.max(axis=1) - means.mean(axis=1)).mean()
            implied["random_regret"] = self.experiment.horizon * mean_gap
        return {key: value for key, value in implied.items() if key not in self._columns}

    def adapted(self, selected: Selected) -> Selected:
        if not selected.is_measurable:
            return selected
        for claim in with_premises([selected.claim, *(selected.conditions or ())]):
            if self.experiment.radius and claim.agents is not None:
                return unmeasurable(selected, "to cover a declared radius it needs a log of rounds")
            if claim.when != "horizon":
                return unmeasurable(
                    selected, "it is about single rounds, so it needs a log of them"
                )
            for key in sorted(claim.inputs, key=str):
                if missing := self._missing(key, claim.vocabulary):
                    return unmeasurable(selected, f"it needs {missing}")
        return selected

    def _missing(self, spelling: Input, vocabulary: Vocabulary) -> str | None:
        if isinstance(spelling, Term):
            return "a log of rounds"
        name = vocabulary[spelling]
        if name.is_fixed or self.facts.is_stated(name) or name.spelling.lower() in self._columns:
            return None
        inputs = () if name.formula is None else inputs_of(name.formula)
        if inputs and not any(self._missing(key, name.home) for key in inputs):
            return None
        is_a_total = name.timing == "after the round" or name.when == "checkpoints"
        return f"the column {name.spelling}" if is_a_total else "a log of rounds"

    def records(self, selected: Sequence[Selected], curves: bool) -> list[RunRecord]:
        names = names_behind([each.claim for each in selected if each.is_measurable])
        read = {name.spelling.lower().removeprefix("log.") for name in names}
        if unread := [column for column in self._unchecked if column not in read]:
            self.remarks.append(f"Nothing reads these columns: {', '.join(unread)}.")
        return self._follow(selected, self._columns)

    def nudged_records(self, selected: Sequence[Selected], nudge: int) -> list[RunRecord]:
        rng = np.random.default_rng(nudge)
        moved = {
            k: nudged(self._columns[k], size, nudge, rng) for k, size in self._rounding.items()
        }
        return self._follow(selected, self._columns | moved)

    def _follow(self, selected: Sequence[Selected], columns: dict[str, Array]) -> list[RunRecord]:
        records, (arms, dim) = [], self.experiment.shape
        for index, label in enumerate(self._labels):
            measurer = self._measurer(self.experiment, index)
            measurer.facts.label = label
            measurer.totals = {key: float(values[index]) for key, values in columns.items()}
            follower = Follower(measurer, selected, curves=False, checks_facts=False)
            last, nothing = np.zeros((1, dim)), blank_trace(arms, 0, (), 0, 0)
            follower.look(Block(self.experiment.horizon - 1, last, last, nothing, {}))
            known: dict[str, Any] = {f.name: measurer.totals.get(f.name) for f in fields(RunTotals)}
            known |= {key: int(known[key]) for key in COUNTS if known[key] is not None}
            outcomes = [follower.outcome(each) for each in selected]
            records.append(RunRecord(RunTotals(**known), outcomes, set(), set(), {}, label=label))
        return records
