"""A bound has the growth rate that is stated for it, and loosens as the problem gets harder."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from boundcheck.claims.audit.evidence import Evidence, meets_hypotheses, on_points, sample
from boundcheck.claims.core import NORMS
from boundcheck.claims.judging import beats_trivial
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import inputs_of, names_in
from boundcheck.formulas.terms import Term, name

_HARDER = {
    "delta": "delta/2",
    "K": "K + 1",
    "alpha": "alpha/2",
    "T": "2*T",
    "t": "2*t",
    "N_i": "2*N_i",
}
_COUNTS = name("cost"), name("non_target_pulls")
_FAR, _ALLOWANCE_FOR_LOGS = 1e40, 0.1


def check_growth(claim: LoadedClaim) -> Iterator[Evidence]:
    if claim.growth is None:
        return
    bound, rate = map(claim.vocabulary.with_the_horizon_shown, (claim.bound, claim.growth))
    if bound is None or rate is None:
        yield Evidence("not checked", "its growth", fault="a parameter's function may depend on T")
        return
    claim = replace(claim, bound=bound)
    stated, derived = claim.growth_of(rate), claim.growth_of(bound)
    statement = f"the bound grows as {stated}"
    if stated is None or derived is None:
        yield _power_of_the_horizon(claim, rate)
    elif stated == derived:
        yield Evidence("shown symbolically", statement)
    else:
        yield Evidence("fails", statement, fault=f"its formula is {derived}")


def _power_of_the_horizon(claim: LoadedClaim, stated: Term) -> Evidence:
    """Where no order can be derived, numbers can still tell the power, though not the logs."""
    near, far = (sample(claim).changing({"T": horizon}) for horizon in (_FAR, 2 * _FAR))
    with np.errstate(all="ignore"):
        power = np.log2(far(claim.bound / stated) / near(claim.bound / stated))
    return on_points(
        f"the bound has the power of T of {text(stated)}, at T = {_FAR:g}",
        {"the difference": abs(power), "the allowance for logs": _ALLOWANCE_FOR_LOGS},
        "<=",
        near,
        inputs_of(claim.bound) - {"T"},
        meets_hypotheses(claim, near),
    )


def check_direction(claim: LoadedClaim) -> Iterator[Evidence]:
    if any(isinstance(each, Term) for each in inputs_of(claim.bound)):
        return  # a sum over rounds moves with the parameters in a way that only a run can tell
    before, names = sample(claim), inputs_of(claim.bound)
    parameters = [each for each in _with_a_right_way(claim) if each in names]
    says_something = meets_hypotheses(claim, before) if parameters else False
    trivial = claim.trivial_before_a_run
    trivial = claim.trivial if trivial is None else trivial
    if parameters and claim.when == "horizon" and trivial is not None:
        says_something &= beats_trivial(claim, before(claim.bound), before(trivial))
    for parameter in parameters:
        harder = _HARDER[parameter]
        after = before.changing({parameter: before(Parser([parameter]).expression(harder))})
        sides = [("the bound", before(claim.bound)), (f"at {harder} it", after(claim.bound))]
        evidence = on_points(
            f"the bound is no tighter at {harder}",
            dict(sides if claim.relation == "<=" else reversed(sides)),
            "<=",
            before,
            names,
            says_something & meets_hypotheses(claim, after),
        )
        yield replace(evidence, key=parameter)


def _with_a_right_way(claim: LoadedClaim) -> list[str]:
    """More confidence costs any claim something. The others cost totals and confidence widths."""
    if claim.relation == "==":
        return []
    is_width = bool(names_in(claim.bound) & NORMS)
    if claim.relation == "<=" and (is_width or claim.observed in _COUNTS):
        return ["T", "t", "N_i", "delta", "K", "alpha"]
    if claim.relation == "<=" and claim.observed is name("regret"):
        return ["T", "t", "delta", "K"]
    is_a_confidence = claim.failure is not None and "delta" in names_in(claim.failure)
    return ["delta"] if is_a_confidence and "delta" not in names_in(claim.observed) else []
