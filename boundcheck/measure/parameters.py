"""The values that a scenario gives to a claim's parameters, with no round played."""

import contextlib
from collections.abc import Mapping

from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name, with_dependencies
from boundcheck.formulas.evaluation import Scope
from boundcheck.measure.facts import Facts, Undefined


def parameters_on(claim: LoadedClaim, facts: Facts) -> dict[str, float]:
    """Those of the run's instance. A parameter that the scenario does not define is left out."""
    found = {}
    for spelling, name in _fixed_names(claim).items():
        with contextlib.suppress(Undefined):
            found[spelling] = float(facts.value(name))
    return found


def changed(
    claim: LoadedClaim, parameters: Mapping[str, float], changes: Mapping[str, float]
) -> dict[str, float]:
    """The parameters with some changed. One that depends on those is recomputed, or left out."""
    names, found = _fixed_names(claim), {**parameters, **changes}
    moved = {claim.vocabulary.get(key) for key in changes if changes[key] != parameters.get(key)}
    behind = {key: with_dependencies([names[key]]) for key in parameters.keys() - changes.keys()}
    for key in sorted(behind, key=lambda key: len(behind[key])):  # what a name reads comes first
        name = names[key]
        if moved and any(each in moved or each.is_opaque for each in behind[key]):
            del found[key]
            reads = [(each, each.spelling) for each in name.dependencies]
            if name.formula is not None and all(k in found and names[k] is n for n, k in reads):
                found[key] = float(Scope(found.__getitem__)(name.formula))
    return found


def _fixed_names(claim: LoadedClaim) -> dict[str, Name]:
    behind = {each.spelling: each for each in with_dependencies(claim.records)}
    visible = {key: name for key, name in behind.items() if claim.vocabulary.get(key) is name}
    named = {key: claim.vocabulary[key] for key in ("T", *claim.names) if key in claim.vocabulary}
    return {
        key: name
        for key, name in sorted((visible | named).items())
        if name.is_fixed and not key.startswith("_")
    }
