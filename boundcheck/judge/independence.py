"""Refuses runs that are not independent, as every test of a verdict takes them to be."""

from collections.abc import Sequence

from boundcheck.base.errors import InputError
from boundcheck.base.generators import USE_THE_SETTING
from boundcheck.judge.tracking import RunRecord
from boundcheck.measure.self_check import SimulatorFault, check_pooled_noise


def require_independence(records: Sequence[RunRecord]) -> None:
    """Copies of one run would be counted as so many pieces of evidence."""

    def overlap(draws: list[set[bytes]]) -> bool:
        return len(set().union(*draws)) < sum(map(len, draws))

    if overlap([record.plugin_draws for record in records]):
        raise InputError(f"a plug-in draws the same numbers in several runs; {USE_THE_SETTING}")
    if overlap([record.noise_draws for record in records]):
        raise SimulatorFault("the simulator fails its own check: two runs have the same noise")
    check_pooled_noise([record.noise_sums for record in records])
