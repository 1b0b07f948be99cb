"""Checks a claim's chain of steps and its citations, and those of all that it rests on."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from boundcheck.base.errors import InputError, suggestion, within
from boundcheck.claims.claim import Citation
from boundcheck.claims.core import CORE
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.moments import FIXED, known, names_of_an_arm
from boundcheck.claims.names import Name, Vocabulary, with_dependencies
from boundcheck.formulas import terms
from boundcheck.formulas.kinds import is_a_number
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import has_operators, names_in
from boundcheck.formulas.symbolic import factored
from boundcheck.formulas.terms import ZERO, Term, make, node, parts_of, replaced, subterms
from boundcheck.proofs import expectations
from boundcheck.proofs.chance import Instance, instance_of
from boundcheck.proofs.deciding import (
    decide_mean,
    decide_step,
    is_shown,
    is_shown_by_ranges,
    within_limits,
)
from boundcheck.proofs.grounding import (
    FIRST_ROUND,
    THIS_ROUND,
    Statement,
    is_of_vectors,
    is_unchanging,
    of_the_core,
)
from boundcheck.proofs.identities import WITHOUT_AN_ATTACK
from boundcheck.proofs.induction import Invariant, invariant_of
from boundcheck.proofs.laws import in_words
from boundcheck.proofs.levels import has_a_level, tie_to_its_level
from boundcheck.proofs.opaque import with_unknowns
from boundcheck.proofs.rates import decide_rate
from boundcheck.proofs.solver.decision import Decision
from boundcheck.proofs.trust import has_a_stated_range, range_of
from boundcheck.proofs.uses import (
    Use,
    conditioning,
    is_among,
    is_assumed,
    is_of_numbers,
    other_parts,
    require_shapes,
    unmet_conditions,
)

Status = Literal["follows", "tested", "trusted", "undecided", "contradictory", "gap"]
"""From the best to the worst."""
Check = Literal["algebra", "induction", "hypothesis", "citation", "failure rate"]
Events = dict[Any, tuple[Term, "Use"]]
"""Each way in which a proof can fail, with its probability and the lemma that states it."""
_WARM_START = "agent.warm_start"
_SURELY = "on every run that meets the fixed hypotheses"


@dataclass(frozen=True)
class Result:
    """One check of one step. Steps count from 1, and the last ends in the claim's bound."""

    check: Check
    step: int
    decision: Decision
    subject: str = ""
    """What was asked, unless it is the step itself."""
    lemma: str = ""
    """The id of the lemma whose citation it checks."""


@dataclass
class Graph:
    find: Callable[[str, LoadedClaim], LoadedClaim]
    """Gives the claim that another cites by this id."""
    is_listed: Callable[[LoadedClaim], bool]
    """Whether a claim is asserted, and is not just a condition of others."""
    is_parameter: Callable[[LoadedClaim, Name], bool]
    """Whether an attribute is a declared parameter of each plug-in that the claim is for."""
    options: Callable[[LoadedClaim], Sequence[str]]
    """The options that a claim's paper allows."""
    can_be_set: Callable[[LoadedClaim, str], bool]
    """Whether a scenario can set this attribute of an agent or attack that the claim names."""
    assumed: Sequence[Statement] = ()
    """What is granted of the parameters in every claim."""
    known: dict[LoadedClaim, list[Result]] = field(default_factory=dict)
    _uses: dict[LoadedClaim, list[list[Use]]] = field(default_factory=dict)

    def uses(self, claim: LoadedClaim) -> list[list[Use]]:
        """What each step cites."""
        if claim not in self._uses:
            citations = [*(step.using for step in claim.steps), claim.using or ()]
            with within(f"claim {claim.id!r}"):
                self._uses[claim] = [[self._use(claim, c) for c in step] for step in citations]
        return self._uses[claim]

    def _lemma(self, claim: LoadedClaim, citation: str | Citation) -> LoadedClaim:
        name = citation if isinstance(citation, str) else citation.claim
        return {each.id: each for each in claim.given}.get(name) or self.find(name, claim)

    def _declaring(self, claim: LoadedClaim) -> list[LoadedClaim]:
        """The lemmas whose laws it may use. To be given a lemma is to assume only its statement."""
        citations = [*(x for step in claim.steps for x in step.using), *(claim.using or ())]
        lemmas = dict.fromkeys(self._lemma(claim, each) for each in citations)
        return [each for each in lemmas if each.law and not is_among(each, claim.given)]

    def _use(self, claim: LoadedClaim, citation: str | Citation) -> Use:
        if isinstance(citation, str):
            citation = Citation(citation)
        lemma = self._lemma(claim, citation)
        variables = {name.rstrip("'"): name for name in lemma.variables}
        if lemma.martingale:
            return self._use_of_a_martingale(claim, citation, lemma)
        if has_a_level(lemma):
            variables.setdefault("delta", "core.delta")
        if citation.for_all:
            raise InputError(f"`for_all` is for the bounds of `chance`, and {lemma.id} is none")
        for name in citation.values.keys() - variables.keys():
            hint = f"; {suggestion(name, variables)}" if variables else ""
            raise InputError(
                f"`with` sets only variables, and {lemma.id} has no variable {name}{hint}"
            )
        values = [
            (lemma.vocabulary[variables[name]], value, claim.vocabulary)
            for name, value in sorted(citation.values.items())
        ]
        require_shapes(lemma, values)
        return Use(lemma, tuple(values))

    def _use_of_a_martingale(
        self, claim: LoadedClaim, citation: Citation, lemma: LoadedClaim
    ) -> Use:
        assert lemma.martingale
        if lemma.martingale.for_numbers and all(map(is_a_number, citation.values.values())):
            lemma = self.find(lemma.martingale.for_numbers, lemma)
        indices = [x for each in citation.for_all if not isinstance(each, str) for x in each]
        for name in citation.values.keys() - {*lemma.variables, *indices}:
            raise InputError(
                f"{lemma.id} has no variable {name}; {suggestion(name, lemma.variables)}"
            )
        own = {x: value for x, value in sorted(citation.values.items()) if x not in indices}
        values = [(lemma.vocabulary[x], value, claim.vocabulary) for x, value in own.items()]
        require_shapes(lemma, values)
        is_parameter = partial(self.is_parameter, claim)
        instance = instance_of(lemma, citation, claim, is_parameter, self._declaring(claim))
        index = tuple(citation.values[x] for x in indices)
        return Use(lemma, tuple(values), instance.union, index, instance)

    def cited(self, claim: LoadedClaim) -> list[LoadedClaim]:
        """The lemmas that it cites, and those on which they are conditional."""
        uses = self._with_given(claim, [use for step in self.uses(claim) for use in step])
        return list(dict.fromkeys(use.claim for use in uses))

    def below(self, claim: LoadedClaim) -> list[LoadedClaim]:
        """All that it rests on, each before those that cite it."""
        order: list[LoadedClaim] = []
        seen: set[LoadedClaim] = set()

        def visit(each: LoadedClaim) -> None:
            for lemma in self.cited(each):
                if lemma not in seen:
                    seen.add(lemma)
                    visit(lemma)
                    order.append(lemma)

        visit(claim)
        return order

    def _with_given(self, claim: LoadedClaim, uses: Sequence[Use]) -> list[Use]:
        """A lemma that is given an asserted claim cites it too. The claim's own are assumed,
        but only as they stand: at another delta, one is another event."""
        found = [use for use in uses if use.values or not is_among(use.claim, claim.given)]
        for use in found:
            given = [Use(each) for each in use.claim.given if self.is_listed(each)]
            found += [u for u in given if u not in found and not is_among(u.claim, claim.given)]
        return found

    def results(self, claim: LoadedClaim) -> list[Result]:
        if claim not in self.known:
            self.known[claim] = [*self.steps_and_citations(claim), *self.failure_rate(claim)]
        return self.known[claim]

    def steps_and_citations(self, claim: LoadedClaim) -> list[Result]:
        """The checks that need no other claim's results."""
        steps = list(self.algebra(claim))
        shown = {each.step for each in steps if each.decision.status == "follows"}
        return [*steps, *self._induction(claim), *self._citations(claim, shown)]

    def _invariants(self, claim: LoadedClaim) -> list[Invariant]:
        with within(f"claim {claim.id!r}"):
            return [invariant_of(each, claim.vocabulary) for each in claim.invariant]

    def _induction(self, claim: LoadedClaim) -> Iterator[Result]:
        """It may use all that the claim's steps cite."""
        invariants, own = self._invariants(claim), Use(claim)
        uses = list(dict.fromkeys(use for step in self.uses(claim) for use in step))
        so_far = [own.states(each.before, THIS_ROUND) for each in invariants]
        for written, each in zip(claim.invariant, invariants, strict=True):
            first, kept = (
                own.states(each.before, FIRST_ROUND),
                own.states(each.after, THIS_ROUND),
            )
            for goal, more, what in ((first, [], "holds at the start"), (kept, so_far, "is kept")):
                decision = self._decide(claim, uses, goal, more=more)
                subject = f"the invariant {text(written)} {what}"
                yield Result("induction", len(claim.steps) + 1, decision, subject)

    def _assumed(self, claim: LoadedClaim) -> list[Statement]:
        return [*(statement for _, statement in Use(claim).hypotheses), *self._granted(claim)]

    def _sure(self, claim: LoadedClaim) -> list[Statement]:
        """Those of its assumptions that do not pick among the runs of an instance."""
        own = [statement for _, statement in Use(claim).hypotheses]
        return [*(x for x in own if self._is_fixed(claim, x)), *self._granted(claim)]

    def _is_fixed(self, claim: LoadedClaim, statement: Statement) -> bool:
        is_parameter = partial(self.is_parameter, claim)
        return known(statement.relation, statement.vocabulary, is_parameter).moment == FIXED

    def _decide_surely(self, claim: LoadedClaim, goal: Statement) -> Decision:
        if is_assumed(goal, self._sure(claim)):
            return Decision("follows")
        is_parameter = partial(self.is_parameter, claim)
        return decide_step(self._sure(claim), goal, is_parameter, checks_premises=False)

    def _granted(self, claim: LoadedClaim) -> list[Statement]:
        """What holds on every run that the claim is about, though it does not say so."""
        assumed = list(self.assumed)
        if claim.is_without_an_attack:
            assumed += [Statement(of_the_core(each), CORE) for each in WITHOUT_AN_ATTACK]
        is_fitted = any(x.home is CORE and is_of_vectors(x) for x in claim.records)
        if self.excludes_a_warm_start(claim) and (
            is_fitted or CORE["sample_mean"] in claim.records
        ):
            assumed.append(Statement(of_the_core("warm_samples == 0"), CORE))
        return assumed

    def _decide(
        self,
        claim: LoadedClaim,
        uses: Sequence[Use],
        goal: Statement,
        is_step: bool = False,
        held_fixed: Collection[Name] = (),
        more: Sequence[Statement] = (),
    ) -> Decision:
        def is_parameter(name: Name) -> bool:
            return name in held_fixed or self.is_parameter(claim, name)

        # A bound on a martingale that is misused is its citation's fault, and not the step's too.
        usable = [use for use in uses if use.instance or not self._misuse(claim, use)]
        averaged = [use for use in usable if self._is_averaged(claim, use)]
        usable = [use for use in usable if not use.claim.law and use not in averaged]
        sure = [u.statement for u in usable if u.claim.kind == "probability" and not u.instance]
        for instance in (use.instance for use in usable if use.instance):
            sure += self._given_by(instance, goal, [*self._assumed(claim), *sure], is_parameter)
        premises = [*self._assumed(claim), *sure, *more]
        for each in self._invariants(claim) if is_step else ():
            both = (Use(claim).states(x, "every round") for x in each)
            premises += [replace(statement, is_invariant=True) for statement in both]
        if claim.kind == "expectation" and is_step:
            means = [use.statement for use in usable if use.claim.kind == "expectation"]
            more = [expectations.on_average(use, claim) for use in averaged]
            decision = decide_mean(premises, [*means, *more], goal, is_parameter)
            if not averaged or decision.status == "follows":
                return decision
            # A lemma says more than its mean, so a witness must meet the lemma itself.
            decision = decide_mean(
                [*premises, *(x.statement for x in averaged)], means, goal, is_parameter
            )
            is_near = decision.status == "follows"
            return Decision("undecided", reason=expectations.UNCOVERED) if is_near else decision
        if claim.opaque:  # any other answer might be due to what is hidden
            hidden, *others = with_unknowns([goal, *premises], claim, self._sure(claim))
            if (found := decide_step(others, hidden, is_parameter, is_step)).status == "follows":
                return found
        return decide_step(premises, goal, is_parameter, checks_premises=is_step)

    def _obstacle(self, claim: LoadedClaim, use: Use) -> str | None:
        is_parameter = partial(self.is_parameter, claim)
        return expectations.obstacle(use, claim, self._sure(claim), is_parameter)

    def _is_averaged(self, claim: LoadedClaim, use: Use) -> bool:
        """Whether an expectation takes only a mean from it, which pays for its failure."""
        is_a_case = claim.kind == "expectation" and expectations.may_fail(use)
        return is_a_case and not self._obstacle(claim, use)

    def _given_by(
        self,
        instance: Instance,
        goal: Statement,
        premises: Sequence[Statement],
        is_parameter: Callable[[Name], bool],
    ) -> Iterator[Statement]:
        """The bound through this round, and before it."""
        for each in (instance.claim, instance.earlier):
            yield replace(Use(each).statement, is_a_hint=True)
            for part in parts_of(each.where, "and"):  # a limit on a sum takes rules of its own
                limit = replace(goal, relation=part)
                if has_operators(part) and is_shown(premises, limit, is_parameter):
                    yield limit

    def algebra(self, claim: LoadedClaim) -> Iterator[Result]:
        """Whether each line of the chain follows from the one before, by what the step cites."""
        if claim.has_proof:
            for step in range(1, len(claim.lines)):
                yield Result("algebra", step, self._step(claim, step))
        elif claim.variables and is_of_numbers(claim):  # no run can test it, but a witness can
            decision = self._step(claim, 1)
            if decision.status in ("gap", "contradictory"):
                yield Result("algebra", 1, decision)

    def _step(self, claim: LoadedClaim, step: int) -> Decision:
        relation = node(claim.relation, *claim.lines[step - 1 : step + 1])
        if names_in(relation, claim.where, *claim.conditions) & set(claim.constants):
            return self._step_of_a_rate(claim, step)
        goal = Use(claim).states(relation, claim.when, claim.where)
        uses = self.uses(claim)[step - 1]
        decision = self._decide(claim, uses, goal, is_step=True)
        if decision.status not in ("gap", "undecided"):
            return decision
        varying = [
            name
            for name in self._names_in_proof(claim)
            if name.kind == "attribute" and not self.is_parameter(claim, name)
        ]
        if varying and self._decide(claim, uses, goal, True, varying).status == "follows":
            return replace(decision, if_fixed=[name.spelling for name in varying])
        return decision

    def _step_of_a_rate(self, claim: LoadedClaim, step: int) -> Decision:
        steps = {}
        for each, uses in enumerate(self.uses(claim), 1):
            relation = node(claim.relation, *claim.lines[each - 1 : each + 1])
            usable = [x for x in uses if x.claim.kind == "probability" and not x.claim.law]
            cited = [x.statement for x in usable if not (x.instance or self._misuse(claim, x))]
            goal = Use(claim).states(relation, claim.when, claim.where)
            steps[each] = [*self._assumed(claim), *cited], goal
        about = self.cited(claim), partial(self.is_parameter, claim)
        return within_limits(partial(decide_rate, claim, steps, step, *about))

    def _misuse(self, claim: LoadedClaim, use: Use) -> str | None:
        """Why the lemma cannot be a premise of this claim at all."""
        lemma = use.claim
        if lemma is claim or claim in self.below(lemma):
            return f"the citation of {lemma.id} is circular"
        if use.instance:
            return use.instance.fault
        if lemma.kind == "rate":
            return f"{lemma.id} is a rate, whose constant is unknown, so it cannot be a premise"
        if lemma.kind == "expectation" and claim.kind != "expectation":
            return f"{lemma.id} bounds an expectation, and says nothing of one run"
        if lemma.kind == "expectation" and conditioning(lemma) != conditioning(claim):
            return f"{lemma.id} is a mean over other runs: their conditions on a run differ"
        for name, value, vocabulary in () if use.is_algebra else use.values:
            is_early = known(value, vocabulary, lambda _: False).moment == FIXED
            if not is_early or names_of_an_arm(value, vocabulary):
                needed = "be fixed before the run, and the same for every arm"
                return f"{name.spelling} of {lemma.id} must {needed}"
        if use.has_another_level:
            below = self.below(lemma)
            names = [name for each in (lemma, *below) for name in self._names_in_proof(each)]
            names += [name for x in (*lemma.given, *(lemma.covers or ())) for name in x.records]
            if tie := tie_to_its_level(lemma, below, names):
                return f"{lemma.id} cannot be cited at another delta: {tie}"
        return None

    def _citations(self, claim: LoadedClaim, shown: Collection[int]) -> Iterator[Result]:
        steps = self.uses(claim)
        everything = [use for uses in steps for use in uses]
        for step, uses in enumerate(steps, 1):
            for use in self._with_given(claim, uses):
                lemma = use.claim
                fault = self._misuse(claim, use) or other_parts(claim, lemma)
                if fault := fault or self._other_parameters(claim, lemma):
                    is_unsure = use.instance and use.instance.is_beyond_the_rules
                    decision = Decision("undecided" if is_unsure else "gap", reason=fault)
                    yield Result("citation", step, decision, lemma=lemma.id)
                    continue
                if use.is_algebra and step not in shown and not _is_guarded(claim, step):
                    yield from self._instance_of(claim, step, use, [u for u in uses if u != use])
                yield from self._obligations(claim, step, use, everything)
                if self._is_averaged(claim, use):
                    words, goal = expectations.sure_bound(use, claim)
                    subject = f"{lemma.id} needs {words} even where it fails"
                    decision = self._decide(claim, everything, goal)
                    yield Result("hypothesis", step, decision, subject, lemma.id)
                needed = [*use.hypotheses, *self._cold_start(claim, lemma)]
                if use.has_another_level:  # its proof may have used what is granted of delta
                    needed += [
                        (text(x.relation), replace(x, values=use.values)) for x in self.assumed
                    ]
                for name, hypothesis in use.domains if use.is_algebra else needed:
                    if lemma in self._declaring(claim):
                        decision = self._decide_surely(claim, hypothesis)
                        subject = f"{lemma.id} needs {name}, {_SURELY}"
                        yield Result("hypothesis", step, decision, subject, lemma.id)
                    elif not is_assumed(hypothesis, self._assumed(claim)):
                        decision = self._decide(claim, [], hypothesis)
                        subject = f"{lemma.id} needs {name}"
                        yield Result("hypothesis", step, decision, subject, lemma.id)
                for condition in unmet_conditions(claim, lemma):
                    if not self.is_listed(condition) or condition not in lemma.given:
                        free = [u for u in everything if not unmet_conditions(claim, u.claim)]
                        decision = self._decide(claim, free, Use(condition).statement)
                        subject = f"{lemma.id} needs that {condition.title or condition.id}"
                        yield Result("hypothesis", step, decision, subject, lemma.id)

    def _obligations(
        self, claim: LoadedClaim, step: int, use: Use, uses: Sequence[Use]
    ) -> Iterator[Result]:
        """That its term is centred. Each obligation is known before the term is drawn, so a lemma
        that may fail can show it: the sum can be stopped when it first does not hold."""
        if not use.instance:
            return
        others, lemma = [each for each in uses if not each.instance], use.claim.id
        for what, relation in use.instance.obligations.items():
            decision = self._decide(claim, others, Use(claim).states(relation, "every round"))
            yield Result("hypothesis", step, decision, f"{lemma} needs {what}", lemma)
        for what, relation in use.instance.sure_obligations.items():
            decision = self._decide_surely(claim, Use(claim).states(relation, "every round"))
            yield Result("hypothesis", step, decision, f"{lemma} needs {what}, {_SURELY}", lemma)

    def _other_parameters(self, claim: LoadedClaim, lemma: LoadedClaim) -> str | None:
        """A parameter that the claim lets vary, though the lemma is only for its default."""
        allowed = {*self.options(lemma), *lemma.names}
        for spelling in sorted({*self.options(claim), *claim.names} - allowed):
            extends = lemma.covers is not None and lemma.variant_bound is None
            if self.can_be_set(lemma, spelling) and not (extends and "attack." in spelling):
                return f"{lemma.id} does not name {spelling}, so it is only for its default"
        return None

    def excludes_a_warm_start(self, claim: LoadedClaim) -> bool:
        return claim.paper is not None and _WARM_START not in self.options(claim)

    def _cold_start(self, claim: LoadedClaim, lemma: LoadedClaim) -> list[tuple[str, Statement]]:
        """What a claim that allows a warm start owes to a lemma whose paper has none."""
        spoken = {*self.options(claim), *(() if claim.paper else claim.names)}
        if self.excludes_a_warm_start(lemma) and spoken & {_WARM_START, "warm_samples"}:
            return [("no warm start", Statement(of_the_core("warm_samples == 0"), CORE))]
        return []

    def _instance_of(
        self, claim: LoadedClaim, step: int, use: Use, others: Sequence[Use]
    ) -> Iterator[Result]:
        """The hypotheses of a lemma of algebra, with its variables replaced.

        A step uses the lemma only where they hold, so they can only say why a step was not shown.
        """
        for name, hypothesis in use.own_hypotheses:
            relation, vocabulary = hypothesis.relation, hypothesis.vocabulary
            goal = Statement(relation, vocabulary, claim.when, values=use.values)
            decision = self._decide(claim, others, goal)
            subject = f"{use.claim.id} needs {name}"
            if not use.values:
                subject += " (`with` would say what its variables stand for)"
            yield Result("hypothesis", step, decision, subject, use.claim.id)

    def failure_rate(self, claim: LoadedClaim) -> Iterator[Result]:
        """The union bound over the events of its proof. With none, the rate cannot be negative."""
        events = self._events_of_proof(claim, (claim,))
        if claim.kind == "rate" or (claim.failure is None and not claim.has_proof):
            return
        if not events and (
            claim.failure is None or claim.is_sure or _is_never_negative(claim.failure, Use(claim))
        ):
            return
        last = len(claim.steps) + 1
        if claim.failure is None:
            uses = [x for step in self.uses(claim) for x in step if expectations.may_fail(x)]
            why = next(filter(None, (self._obstacle(claim, use) for use in uses)), None)
            reason = "what a lemma's failure adds to an expectation is not worked out"
            reason += f", as {why}" if why else ""
            yield Result("failure rate", last, Decision("undecided", reason=reason))
            return
        # A negative rate would cancel another lemma's.
        counted = [
            (rate if _is_never_negative(rate, use) else node("max", 0, rate), use)
            for rate, use in events.values()
        ]
        # Each rate is read in its own lemma's names, so it is put in for a variable of this sum.
        rates = {f"rate {i}": Name("", kind="parameter") for i in range(len(events))}
        scope = Vocabulary(claim.id, rates, claim.vocabulary)
        equations = [
            replace(
                use.states(node("==", terms.name(key), rate)),
                vocabulary=Vocabulary(claim.id, {key: scope[key]}, use.claim.vocabulary),
            )
            for key, (rate, use) in zip(rates, counted, strict=True)
        ]
        total = node("<=", make("+", *map(terms.name, rates)), claim.failure)
        for assumed in ([], self._assumed(claim)):  # few rates need a hypothesis, and those cost
            decision = decide_step(
                [*assumed, *equations],
                Statement(total, scope),
                lambda name: self.is_parameter(claim, name),
                checks_premises=False,
            )
            if decision.status == "follows":
                break
        # A rate that is left to runs need not be shown, as no citation counts it below 0.
        is_harmless = decision.status == "undecided" and not claim.has_proof
        if not events and (decision.status == "follows" or is_harmless):
            return
        shown = factored(make("+", *[_shown(*event) for event in counted]))
        if decision.witness:
            witness = {x: v for x, v in decision.witness.items() if x not in rates}
            decision = replace(decision, witness=witness, about=names_in(shown, claim.failure))
        subject = f"the failure rate {text(claim.failure)} covers its proof's {text(shown)}"
        yield Result("failure rate", last, decision, subject)

    def _events_of_proof(self, claim: LoadedClaim, path: tuple[LoadedClaim, ...]) -> Events:
        events: Events = (
            {Use(claim): (claim.spends, Use(claim))} if claim.spends is not ZERO else {}
        )
        uses = [use for step in self.uses(claim) for use in step if not use.claim.law]
        if not claim.has_proof and not uses:
            uses = [Use(self.find(name, claim)) for name in claim.rests_on]
        uses = [use for use in uses if not self._is_averaged(claim, use)]
        for use in self._with_given(claim, uses):
            if use.claim not in path:
                events |= self._events_of_lemma(use, (*path, use.claim))
        return events

    def _events_of_lemma(self, use: Use, path: tuple[LoadedClaim, ...]) -> Events:
        """A lemma whose proof is not itemised is taken at its word."""
        lemma = use.claim
        if use.instance and use.instance.claim.failure is not None:
            union = replace(use, index=())  # it is one event, at whichever values it is used
            return {union: (use.instance.claim.failure, Use(use.instance.claim))}
        if lemma.failure is not None and not lemma.is_sure:
            spends = lemma.spends is not ZERO
            if use.values or not (spends or (lemma.has_proof and self._is_shown(lemma, path[0]))):
                return {use: (lemma.failure, use)}
        return self._events_of_proof(lemma, path)

    def believed(self, claim: LoadedClaim) -> list[str]:
        """What checking the claim takes from its paper's word, though no run tests it."""
        events = self._events_of_proof(claim, (claim,)).values()
        found = [
            f"that {use.claim.id} spends only {text(rate)}"
            for rate, use in events
            if rate is use.claim.spends and not use.claim.has_proof
        ]
        found += map(in_words, self._declaring(claim))
        if not claim.has_proof:
            return found
        has_chance = any(x.martingale for x in self.cited(claim))
        for name in self._names_in_proof(claim):
            if name.home is not CORE and name.known and (has_chance or is_unchanging(name)):
                found.append(f"that {name.spelling} is known from {name.known}")
            if has_a_stated_range(name):
                found.append(range_of(name))
            elif name.kind == "attribute" and self.is_parameter(claim, name):
                found.append(f"that {name.spelling} never changes")
        return found

    def _names_in_proof(self, claim: LoadedClaim) -> list[Name]:
        """Those of its lines, of what it cites and of their definitions."""
        uses = [use for step in self.uses(claim) for use in step]
        formulas = [
            *claim.lines,
            *claim.invariant,
            *(value for use in uses for _, value, _ in use.values),
        ]
        written = sorted(x for x in names_in(*formulas) if x in claim.vocabulary)
        cited = [name for each in (claim, *self.cited(claim)) for name in each.records]
        return with_dependencies([*(claim.vocabulary[name] for name in written), *cited])

    def _is_shown(self, lemma: LoadedClaim, citing: LoadedClaim) -> bool:
        is_circular = citing in self.below(lemma) or lemma in self.below(lemma)
        return not is_circular and all(r.decision.status == "follows" for r in self.results(lemma))


def _is_guarded(claim: LoadedClaim, step: int) -> bool:
    """Whether the step may need a lemma only in some cases: its `where`, or a conditional's."""
    parts = subterms(*claim.lines[step - 1 : step + 1])
    return claim.has_a_where or any(part.op == "if" for part in parts)


def _is_never_negative(rate: Term, use: Use) -> bool:
    """Whether the ranges of its names show it."""
    return is_shown_by_ranges(use.states(node(">=", rate, 0)))


def _shown(rate: Term, use: Use) -> Term:
    return replaced(rate, {terms.name(name.spelling): value for name, value, _ in use.values}, node)
