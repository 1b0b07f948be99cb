"""What a claim needs of a log of rounds: which columns, and which parts of the declaration."""

from dataclasses import replace

from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name
from boundcheck.judge.selection import Selected, names_behind, with_premises
from boundcheck.logs.columns import REPORTED
from boundcheck.logs.spool import Spool
from boundcheck.measure.facts import Facts


def on_rounds(selected: Selected, spool: Spool, facts: Facts) -> Selected:
    """Say whose estimates the claim reads, or why the log cannot tell."""
    if not selected.is_measurable:
        return selected
    claim = selected.claim
    names = names_behind([claim, *(selected.conditions or ())])
    attributes = [n.spelling for n in names if n.kind == "attribute" and not facts.is_stated(n)]
    reported = [n.spelling for n in names if _is_reported(n)]
    is_declared = (
        any(each.agents is not None for each in with_premises([claim]))
        or any(attribute.startswith("agent.") for attribute in attributes)
        or bool(reported and claim.paper)
        or any(callable(n.measure) and any(map(_is_reported, n.dependencies)) for n in names)
    )
    missing = [f"the columns {key}0, {key}1, ..." for key in reported if key not in spool.shapes]
    missing = [] if is_declared else missing
    if facts.experiment.environment.is_plugin:
        missing += [f"{a}, which no log has" for a in attributes if a.startswith("environment.")]
    if missing:
        return unmeasurable(selected, f"it needs {missing[0]}")
    return replace(selected, is_of_the_declared_agent=is_declared)


def unmeasurable(selected: Selected, reason: str) -> Selected:
    mismatch = selected.mismatch or reason
    return replace(selected, mismatch=mismatch, is_measurable=False, conditions=None)


def _is_reported(name: Name) -> bool:
    return name.spelling in REPORTED and name.home is name.home.core


def relies_on_the_attack(claim: LoadedClaim) -> bool:
    """Whether the claim says nothing, or reads something false, if the attack is another."""
    is_stated_for_one = any(each.attacks is not None for each in with_premises([claim]))
    spellings = {name.spelling for name in names_behind([claim])}
    return is_stated_for_one or "play_probability" in spellings or _reads_its_state(claim)


def _reads_its_state(claim: LoadedClaim) -> bool:
    return any(
        name.spelling == "attacked"
        or name.spelling.startswith("attack.")
        or "attack.interval" in name.needs
        for name in names_behind([claim])
    )


def can_be_covered(selected: Selected, spool: Spool) -> bool:
    """Whether logged odds can show that the claim applies, whichever attack they are from."""
    claim = selected.claim
    if "odds" not in spool.shapes or not selected.is_measurable or _reads_its_state(claim):
        return False
    is_about_any = all(each.attacks is None for each in with_premises([claim]))
    return is_about_any or (claim.covers is not None and claim.variant_bound is None)
