"""Checks a claim's chain of steps and its citations, and those of all that it rests on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from boundcheck.claims.core import CORE
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas import terms
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import names_in
from boundcheck.formulas.symbolic import factored
from boundcheck.formulas.terms import ZERO, Term, make, node, replaced, subterms
from boundcheck.proofs import expectations
from boundcheck.proofs.deciding import (
    decide_step,
    is_shown_by_ranges,
    within_limits,
)
from boundcheck.proofs.grounding import (
    FIRST_ROUND,
    THIS_ROUND,
    Statement,
    is_unchanging,
)
from boundcheck.proofs.laws import in_words
from boundcheck.proofs.premises import Premises
from boundcheck.proofs.rates import decide_rate
from boundcheck.proofs.solver.decision import Decision
from boundcheck.proofs.trust import has_a_stated_range, range_of
from boundcheck.proofs.uses import (
    Use,
    is_assumed,
    is_of_numbers,
    other_parts,
    unmet_conditions,
)

Status = Literal["follows", "tested", "trusted", "undecided", "contradictory", "gap"]
"""From the best to the worst."""
Check = Literal["algebra", "induction", "hypothesis", "citation", "failure rate"]
Events = dict[Any, tuple[Term, "Use"]]
"""Each way in which a proof can fail, with its probability and the lemma that states it."""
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
class Graph(Premises):
    known: dict[LoadedClaim, list[Result]] = field(default_factory=dict)

    def results(self, claim: LoadedClaim) -> list[Result]:
        if claim not in self.known:
            self.known[claim] = [*self.steps_and_citations(claim), *self.failure_rate(claim)]
        return self.known[claim]

    def steps_and_citations(self, claim: LoadedClaim) -> list[Result]:
        """The checks that need no other claim's results."""
        steps = list(self.algebra(claim))
        shown = {each.step for each in steps if each.decision.status == "follows"}
        return [*steps, *self._induction(claim), *self._citations(claim, shown)]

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
