"""`proof`: every step of the claims' proofs, and of the lemmas that they cite."""

import functools
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from boundcheck.claims.claim import Claim
from boundcheck.claims.expressions import text
from boundcheck.claims.names import Name
from boundcheck.claims.proofs.graph import Graph, Result, Status
from boundcheck.output import Output
from boundcheck.scenarios.catalogue import Catalogue, ClaimSource, PaperSources, catalogue_of
from boundcheck.scenarios.experiment import BUILT_IN


@dataclass(frozen=True, kw_only=True)
class CheckedStep:
    claim: str
    """The claim's id. An earlier step of its chain has ", step 1" or so behind that."""
    statement: str
    using: list[str]
    status: Status
    reasons: list[str]
    witness: dict[str, float] | None
    expected: str | None
    """Why it must have a gap."""
    unexpected: bool


@dataclass(frozen=True, kw_only=True)
class Theorem:
    """What a claim finally rests on. Its status is the worst of all the steps below it."""

    claim: str
    status: Status
    shown: list[str]
    tested: list[str]
    from_other_papers: list[str]
    unsettled: list[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class Proof(Output):
    steps: list[CheckedStep]
    theorems: list[Theorem]

    @property
    def ok(self) -> bool:
        """There is no gap or contradiction but those that are expected, and all of those."""
        return not any(step.unexpected for step in self.steps)

    def __getitem__(self, claim: str) -> CheckedStep:
        return {step.claim: step for step in self.steps}[claim]


def check_proof(*claims: ClaimSource, papers: PaperSources = None) -> Proof:
    """Check the proofs of these claims for all values, with no simulation.

    The default is every claim with a proof in the papers given, or in the built-in ones.
    """
    catalogue = catalogue_of(papers)
    every = [
        name
        for paper in (catalogue.requested or catalogue.papers).values()
        for name, claim in paper.written.items()
        if claim.has_proof or claim.using or not claim.is_step
    ]
    chosen = catalogue.resolve(claims or every)
    graph = graph_of(catalogue, {claim.id: claim for claim in chosen})
    below = {claim: [*graph.below(claim), claim] for claim in chosen}
    steps = {
        claim: list(_steps(claim, graph, catalogue))
        for claim in dict.fromkeys(each for claims in below.values() for each in claims)
    }
    return Proof(
        steps=[step for own in steps.values() for step in own],
        theorems=[_theorem(claim, below[claim], steps) for claim in chosen if claim.has_proof],
    )


def graph_of(catalogue: Catalogue, own: Mapping[str, Claim]) -> Graph:
    """`own` are claims that belong to no paper, and may cite one another."""

    def find(name: str, citing: Claim) -> Claim:
        if name in own and (citing.paper is None or own[name].paper == citing.paper):
            return own[name]
        return catalogue.claim(name, citing.paper)

    def is_listed(claim: Claim) -> bool:
        return claim.id in catalogue.ids and catalogue.claim(claim.id) is claim

    return Graph(find, is_listed, functools.partial(_is_parameter, catalogue))


def _is_parameter(catalogue: Catalogue, claim: Claim, name: Name) -> bool:
    role, _, attribute = name.spelling.partition(".")
    kinds = {"agent": claim.agents, "attack": claim.attacks}.get(role)
    if not kinds or (role == "attack" and claim.covers is not None):
        return False
    known = catalogue.classes(role, BUILT_IN[role])
    classes = [known.get(kind) if isinstance(kind, str) else kind for kind in kinds]
    return all(cls and attribute in inspect.signature(cls).parameters for cls in classes)


def _worst(statuses: list[Status]) -> Status:
    return max(statuses, key=get_args(Status).index)


def _steps(claim: Claim, graph: Graph, catalogue: Catalogue) -> Iterator[CheckedStep]:
    known = {}
    if claim.id in catalogue.ids:
        paper = catalogue.ids[claim.id].manifest
        gaps = paper.expected_gaps.items()
        known = {key: why for (name, key), why in gaps if paper.full_id(name) == claim.id}
    lines, uses = claim.lines, graph.uses(claim)
    for step in range(1, len(lines)):
        is_last = step == len(lines) - 1
        # The claim's own row answers for every citation, as it is the claim that lacks something.
        results = [
            each
            for each in graph.results(claim)
            if each.step == step or (is_last and each.check != "algebra")
        ]
        own = "bound" if is_last else f"step {step}"
        faults = [each for each in results if each.decision.status != "follows"]
        found = {
            own if each.check == "algebra" else each.check
            for each in faults
            if each.decision.status in ("gap", "contradictory")
        }
        owed = {key for key in known if key == own or (is_last and not key.startswith("step"))}
        missing = [f"it should have a gap ({known[key]})" for key in sorted(owed - found)]
        witnesses = [each.decision.witness for each in faults if each.decision.status == "gap"]
        statuses: list[Status] = ["follows" if claim.has_proof else "tested"]
        yield CheckedStep(
            claim=claim.id if is_last else f"{claim.id}, step {step}",
            statement=f"{text(lines[step - 1])} {claim.relation} {text(lines[step])}",
            using=[use.claim.id for use in uses[step - 1]],
            status=_worst([*statuses, *(each.decision.status for each in faults)]),
            reasons=[*dict.fromkeys(map(_reason, faults)), *missing],
            witness=_numbers(next(filter(None, witnesses), {})) if witnesses else None,
            expected=", ".join(dict.fromkeys(known[k] for k in sorted(found) if k in known))
            or None,
            unexpected=bool(missing or found - known.keys()),
        )


def _numbers(witness: Mapping[object, float]) -> dict[str, float]:
    return {str(name): float(value) for name, value in witness.items()}


def _reason(result: Result) -> str:
    decision = result.decision
    reason = decision.reason
    if result.subject:
        verdict = "is not implied" if decision.status == "gap" else f"is {decision.status}"
        reason = f"that {result.subject} {verdict}"
        if result.check == "hypothesis":
            reason = f"{result.subject}, which {verdict}"
    if decision.sides:
        reason += ": the left side is {:.6g} and the right {:.6g}".format(*decision.sides)
    if decision.witness:
        values = sorted(_numbers(decision.witness).items())
        reason += " at " + " ".join(f"{name}={value:.12g}" for name, value in values)
    if decision.factor and result.check == "algebra":
        reason += f"; it is off by a factor of {decision.factor:.3g} or more"
    return reason


def _theorem(claim: Claim, below: list[Claim], steps: dict[Claim, list[CheckedStep]]) -> Theorem:
    rows = [step for each in dict.fromkeys(below) for step in steps[each]]
    unsettled = [step for step in rows if step.status not in ("follows", "tested")]
    return Theorem(
        claim=claim.id,
        status=_worst(["follows", *(step.status for step in unsettled)]),
        shown=[step.claim for step in rows if step.status == "follows"],
        tested=[each.id for each in below if not each.has_proof],
        from_other_papers=[each.id for each in below if each.paper not in (None, claim.paper)],
        unsettled=[step.claim for step in unsettled],
    )
