"""The formulas that `compare --measure` sets beside the built-in totals.

Each is held as the left side of a claim, so that it is measured just as a claim's would be.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from boundcheck.base.errors import InputError, RunError, within
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.formulas.fitting import require_numbers
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.terms import ZERO
from boundcheck.judge.selection import Selected, why_unmeasurable
from boundcheck.measure.facts import Facts
from boundcheck.measure.measuring import Measurer


def measures_of(
    sources: Mapping[str, str], experiments: Sequence[Facts], catalogue: Catalogue
) -> list[LoadedClaim]:
    """Each must have a value in one of the experiments at least. Its title is its name."""
    measures = []
    for name, source in sources.items():
        with within(f"--measure {name}"):
            formula = Parser(catalogue.vocabulary.public).expression(str(source))
            require_numbers("it", catalogue.vocabulary.read(formula))
            claim = LoadedClaim(
                id=f"measure {name}", title=name, observed=formula, bound=ZERO, failure=ZERO
            )
            measures.append(catalogue.attach(claim))
            if not any(applied(measures[-1], each).is_measurable for each in experiments):
                raise InputError(str(applied(measures[-1], experiments[0]).mismatch))
    return measures


def applied(measure: LoadedClaim, facts: Facts) -> Selected:
    reason = why_unmeasurable([measure], facts)
    return Selected(measure, reason, None, is_measurable=not reason)


def value_of(measure: Selected, measurer: Measurer) -> float:
    """Its value in the present block's last round, or NaN if this experiment has none."""
    if not measure.is_measurable:
        return math.nan
    claim, horizon = measure.claim, measurer.experiment.horizon
    value = measurer.last_round(claim.vocabulary)(claim.observed)
    if np.size(value) > 1:
        hint = "pick an arm, as with at_target(...), or use sum_arms(...)"
        raise InputError(f"--measure {claim.title}: it has a value per arm; {hint}")
    if np.isnan(value).any() and measurer.block and measurer.block.last_round == horizon:
        raise RunError(f"--measure {claim.title}: it is not a number in {measurer.place(horizon)}")
    return float(np.ravel(value)[0])
