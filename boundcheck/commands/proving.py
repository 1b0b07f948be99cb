"""`proof`: every step of the claims' proofs, and of the lemmas that they cite."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack, get_args

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.base.output import Output
from boundcheck.catalogue.catalogue import Catalogue, ClaimSource, ScenarioSource, catalogue_of
from boundcheck.catalogue.papers import is_built_in
from boundcheck.catalogue.preparing import RunOptions, prepare
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.commands.given import require_each_key_once
from boundcheck.commands.proof_graph import checked_graph
from boundcheck.commands.refutations import counterexample
from boundcheck.commands.waterfall import Waterfall, waterfalls
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.kinds import has_vectors
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import has_operators, inputs_of, shown_parts
from boundcheck.judge.selection import conjectures_of
from boundcheck.proofs import trust
from boundcheck.proofs.graph import Graph, Result, Status

SETTLED = ("follows", "tested", "trusted")
GAPS = ("gap", "contradictory")
_MOST_VALUES = 10  # of a longer witness, a sentence gives only those in the step itself


@dataclass(frozen=True, kw_only=True)
class CheckedStep:
    claim: str
    """The claim's id. An earlier step of its chain has ", step 1" or so behind that."""
    provenance: str
    statement: str
    using: list[str]
    status: Status
    reasons: list[str]
    witness: dict[str, Any] | None
    is_broken: bool = False
    """Its witness meets the premises and makes the step false, and not just undefined."""
    expected: str | None
    """Why it must have a gap, or may stay undecided."""
    unexpected: bool
    from_another_paper: bool = False
    """It is only cited, and its paper is that of no claim that was asked for."""


@dataclass(frozen=True, kw_only=True)
class Theorem:
    """What a claim finally rests on. Its status is the worst of all the steps below it."""

    claim: str
    status: Status
    unexpected: bool
    shown: list[str]
    axioms: list[str]
    """The bounds of the paper `chance`."""
    definitions: list[str]
    """The steps that say what the agent and the attack do, and the ranges of the parameters that
    the claim names. Runs test both."""
    tested: list[str]
    """The other lemmas that only runs test."""
    from_other_papers: list[str]
    unsettled: list[str]
    taken_on_trust: list[str]
    """Lemmas with no proof and with variables, to which no run gives values. Then what a paper
    says of its own names and events."""
    known_false: list[str]
    """Lemmas that their own paper's errata refute, as they are stated."""
    caveats: list[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class Proof(Output):
    steps: list[CheckedStep]
    theorems: list[Theorem]
    assumed: list[str] = field(default_factory=list)
    scenario: str | None = None
    """The description of the run on which the waterfalls are."""
    seed: int | None = None
    waterfalls: list[Waterfall] = field(default_factory=list)
    _claims: dict[str, LoadedClaim] = field(repr=False, compare=False, default_factory=dict)
    """The claims that the steps belong to, by id."""
    _catalogue: Catalogue = field(repr=False, compare=False, default_factory=Catalogue)

    @property
    def ok(self) -> bool:
        """Every step was shown or is left to runs, but for what its paper expects of it."""
        return not any(each.unexpected for rows in (self.steps, self.theorems) for each in rows)

    def __getitem__(self, claim: str) -> CheckedStep:
        return {step.claim: step for step in self.steps}[claim]


def check_proof(
    *claims: ClaimSource,
    assume: str | Sequence[str] = (),
    scenario: ScenarioSource | None = None,
    jobs: int | None = None,
    **options: Unpack[RunOptions],
) -> Proof:
    """Check the proofs of these claims for all values, granting the comparisons in `assume`.

    The default is every result and every proof of the papers given, or of the built-in ones. With
    a scenario, each chain is also evaluated on its first run.
    """
    require_each_key_once(options)
    catalogue = options["papers"] = catalogue_of(options.get("papers"))
    assume = [assume] if isinstance(assume, str) else list(assume)
    experiment = None if scenario is None else prepare(scenario, **options)
    changes = [key for key, value in options.items() if value not in (None, {}) and key != "papers"]
    if not experiment and changes:
        raise InputError("without --scenario no run is played, so leave out the options of one")
    paper = experiment.paper if experiment else None
    own = conjectures_of(experiment.scenario, catalogue, paper) if experiment else {}
    chosen = catalogue.resolve(claims or list(own) or _every_proof(catalogue), own, paper)
    graph = checked_graph(catalogue, chosen, assume, jobs, own)
    below = {claim: [*graph.below(claim), claim] for claim in chosen}
    papers = {None, *(claim.paper for claim in chosen)}
    steps = {
        claim: list(_steps(claim, graph, catalogue, is_foreign=claim.paper not in papers))
        for claim in dict.fromkeys(each for claims in below.values() for each in claims)
    }
    # A lemma about every round is tightest at the very start, which tells nothing of a theorem.
    chains = [
        claim
        for claim in reversed(steps)
        if claim in chosen or (claim.steps and claim.when == "horizon")
        if claim.has_proof and claim.kind == "probability" and not claim.variables
    ]
    # A claim that is left to runs may still cite wrongly, or understate its failure rate.
    theorems = [c for c in chosen if c.has_proof or any(s.status not in SETTLED for s in steps[c])]
    return Proof(
        steps=[step for own in steps.values() for step in own],
        theorems=[_theorem(claim, graph, catalogue, steps) for claim in theorems],
        assumed=assume,
        scenario=experiment.describe(1) if experiment else None,
        seed=experiment.scenario.seed if experiment else None,
        waterfalls=waterfalls(chains, experiment, catalogue) if experiment else [],
        _claims={claim.id: claim for claim in steps},
        _catalogue=catalogue,
    )


def _every_proof(catalogue: Catalogue) -> list[str]:
    return [
        name
        for paper in (catalogue.requested or catalogue.papers).values()
        for name, claim in paper.written.items()
        if claim.has_proof or claim.using or not claim.is_step
    ]


def expected_of(
    claim: LoadedClaim,
    catalogue: Catalogue,
    table: Literal["expected_gaps", "expected_undecided", "audit_faults"],
) -> dict[str, str]:
    """The claim's entries in a table of its paper: why a fault is expected, by its place."""
    if claim.id not in catalogue.ids:
        return {}
    paper = catalogue.ids[claim.id].manifest
    listed = getattr(paper, table)
    return {key: why for (name, key), why in listed.items() if paper.full_id(name) == claim.id}


def place(result: Result, claim: LoadedClaim) -> str:
    """How a paper names a gap: "bound", "step 2", "failure rate", or a cited lemma's id."""
    if result.check == "algebra":
        return "bound" if result.step > len(claim.steps) else f"step {result.step}"
    return result.lemma.removeprefix(f"{claim.paper}.") or result.check


def _worst(statuses: list[Status]) -> Status:
    return max(statuses, key=get_args(Status).index)


def _steps(
    claim: LoadedClaim, graph: Graph, catalogue: Catalogue, is_foreign: bool
) -> Iterator[CheckedStep]:
    lines, uses = claim.lines, graph.uses(claim)
    known = expected_of(claim, catalogue, "expected_gaps")
    excused = expected_of(claim, catalogue, "expected_undecided")
    for step in range(1, len(lines)):
        is_last = step == len(lines) - 1
        # The claim's own row answers for every citation, as it is the claim that lacks something.
        faults = [
            each
            for each in graph.results(claim)
            if each.step == step or (is_last and each.check != "algebra")
            if each.decision.status != "follows"
        ]
        gaps = [each for each in faults if each.decision.status in GAPS]
        found = {place(each, claim) for each in gaps}
        owed = {k for k in known if k == f"step {step}" or (is_last and not k.startswith("step "))}
        if graph.assumed:  # that may be just what closes a gap
            owed.clear()
        missing = [f"it should have a gap ({known[key]})" for key in sorted(owed - found)]
        witnesses = [each.decision.witness for each in gaps if each.decision.witness is not None]
        # A step with a gap is answered for, whatever else about it is undecided.
        undecided = set() if gaps else {place(each, claim) for each in faults}
        expected = {known[key] for key in found & known.keys()}
        expected |= {excused[key] for key in undecided & excused.keys()}
        unexpected = (found - known.keys()) | (undecided - excused.keys())
        statuses: list[Status] = ["follows"]
        if not claim.has_proof:
            statuses.append("trusted" if claim.variables else "tested")
        is_contradictory = any(each.decision.status == "contradictory" for each in gaps)
        status = _worst([*statuses, *(each.decision.status for each in faults)])
        reasons = [
            reason(each, _defined_terms(each, claim))
            + ("" if each.step == step else f" (inherited from step {each.step})")
            for each in faults
        ]
        if _is_an_axiom(claim):
            reasons.append(f"it is an axiom: {claim.source}")
        elif status == "trusted":
            reasons.append("it is taken on trust, for no run tests a claim with variables")
        yield CheckedStep(
            claim=claim.id if is_last else f"{claim.id}, step {step}",
            provenance=claim.provenance,
            statement=f"{text(lines[step - 1])} {claim.relation} {text(lines[step])}",
            using=[use.claim.id for use in uses[step - 1]],
            status=status,
            reasons=[*dict.fromkeys(reasons), *missing],
            witness=numbers(witnesses[0]) if witnesses else None,
            is_broken=any(each.check == "algebra" and each.decision.is_broken for each in gaps),
            expected=", ".join(sorted(expected)) or None,
            unexpected=bool(missing or unexpected or is_contradictory),
            from_another_paper=is_foreign,
        )


def numbers(witness: Mapping[str, Any]) -> dict[str, Any]:
    """In floats. A vector is a list of them, and a matrix a list of rows."""
    return {name: np.array(witness[name], float).tolist() for name in sorted(witness)}


def assignments(values: Mapping[str, Any]) -> str:
    def shown(value: Any) -> str:
        return f"[{', '.join(map(shown, value))}]" if isinstance(value, list) else f"{value:.12g}"

    return " ".join(f"{name}={shown(value)}" for name, value in values.items())


def _defined_terms(result: Result, claim: LoadedClaim) -> dict[str, float]:
    """The value at a gap's witness of each defined term that only its parameters decide."""
    if not result.decision.sides:
        return {}
    formulas = {
        "algebra": claim.lines[result.step - 1 : result.step + 1],
        "failure rate": claim.fixed_formulas,
    }
    values, known = numbers(result.decision.witness or {}), claim.vocabulary
    fixed = {name for name in values if name in known and known[name].is_fixed}
    found = {
        text(term): float(Scope(values.__getitem__)(term))
        for term in shown_parts(*formulas.get(result.check, ()))
        if term.op == "named" and inputs_of(term) <= fixed
        if not (has_operators(term) or has_vectors(term))
    }
    return {term: value for term, value in found.items() if math.isfinite(value)}


def reason(result: Result, terms: Mapping[str, float] | None = None) -> str:
    """What is wrong with a step, in a sentence. `terms` are values to give beside its witness."""
    decision = result.decision
    sentence = decision.reason
    if result.subject:
        verdict = "is not implied" if decision.status == "gap" else f"is {decision.status}"
        sentence = f"that {result.subject} {verdict}"
        if result.check == "hypothesis":
            sentence = f"{result.subject}, which {verdict}"
    if decision.sides and result.check == "failure rate":
        sentence += ": the proof needs {:.6g} and the claim allows {:.6g}".format(*decision.sides)
    elif decision.sides:
        sentence += ": the left side is {:.6g} and the right {:.6g}".format(*decision.sides)
    witness = dict(decision.witness or {})
    if len(witness) > _MOST_VALUES:
        sizes = [x for x in witness if x in ("K", "T")]  # a sum's step is about them too
        varying = [x for x in witness if x.partition("[")[0] in decision.if_fixed]
        witness = {x: v for x, v in witness.items() if x in (*decision.about, *sizes, *varying)}
    if witness:
        sentence += f" at {assignments(numbers(witness))}"
    if terms:
        sentence += ", where " + ", ".join(f"{term} = {value:.6g}" for term, value in terms.items())
    if decision.factor and result.check == "algebra":
        digits = 3 if decision.factor > 1.1 else 6
        factor = f"{decision.factor:.{digits}g}"
        sentence += f"; its premises let it be off by a factor of {factor} or more"
    if decision.if_fixed:
        sentence += (
            f"; it would follow if {' and '.join(decision.if_fixed)} never changed. To declare a"
            " parameter, make it an argument of the constructor, and list the class itself in the"
            " `agents` or `attacks` of a Claim, or of its Paper"
        )
    return sentence


def _is_an_axiom(claim: LoadedClaim) -> bool:
    """Nobody else's word makes one."""
    return claim.martingale is not None and is_built_in(claim)


def _theorem(
    claim: LoadedClaim,
    graph: Graph,
    catalogue: Catalogue,
    steps: dict[LoadedClaim, list[CheckedStep]],
) -> Theorem:
    below = list(dict.fromkeys([*graph.below(claim), claim]))
    rows = [step for each in below for step in steps[each]]
    unsettled = [step for step in rows if step.status not in SETTLED]
    foreign = [each for each in below if each.paper not in (None, claim.paper)]
    # That another paper expects its own gap does not excuse a proof that leans on it.
    leans_on_a_gap = any(step.status not in SETTLED for each in foreign for step in steps[each])
    axioms = [each for each in below if _is_an_axiom(each)]
    unproved = [each for each in below if not each.has_proof and each not in axioms]
    believed = {premise for each in below for premise in graph.believed(each)}
    believed.update(trust.definitions_in([claim, *unproved]))
    ranges = believed.intersection(map(trust.range_of, trust.tested_ranges(claim)))
    results = [result for each in below for result in graph.results(each)]
    caveats = [each.decision.reason for each in results if each.decision.status == "follows"]
    caveats += [f"it is about the runs on which {each.id} holds" for each in claim.given]
    if claim.paper is None and any(map(graph.excludes_a_warm_start, below)):
        caveats.append("the papers that it cites have no warm start")
    return Theorem(
        claim=claim.id,
        status=_worst(["follows", *(step.status for step in unsettled)]),
        unexpected=leans_on_a_gap or any(step.unexpected for step in rows),
        shown=[step.claim for step in rows if step.status == "follows"],
        axioms=[each.id for each in axioms],
        definitions=[*(each.id for each in unproved if each.is_definition), *sorted(ranges)],
        tested=[each.id for each in unproved if not (each.variables or each.is_definition)],
        from_other_papers=[each.id for each in foreign],
        unsettled=[step.claim for step in unsettled],
        taken_on_trust=[
            *(each.id for each in unproved if each.variables),
            *sorted(believed - ranges),
        ],
        known_false=[each.id for each in below[:-1] if counterexample(each, catalogue)],
        caveats=list(dict.fromkeys(filter(None, caveats))),
    )
