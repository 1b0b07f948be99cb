"""Gathers the premises of one question about a claim, and asks it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from boundcheck.base.errors import within
from boundcheck.claims.core import CORE
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.moments import FIXED, known
from boundcheck.claims.names import Name
from boundcheck.formulas.structure import has_operators
from boundcheck.formulas.terms import parts_of
from boundcheck.proofs import expectations
from boundcheck.proofs.chance import Instance
from boundcheck.proofs.citations import Citations
from boundcheck.proofs.deciding import (
    decide_mean,
    decide_step,
    is_shown,
)
from boundcheck.proofs.grounding import (
    Statement,
    is_of_vectors,
    of_the_core,
)
from boundcheck.proofs.identities import WITHOUT_AN_ATTACK
from boundcheck.proofs.induction import Invariant, invariant_of
from boundcheck.proofs.opaque import with_unknowns
from boundcheck.proofs.solver.decision import Decision
from boundcheck.proofs.uses import (
    Use,
    is_assumed,
)


@dataclass
class Premises(Citations):
    assumed: Sequence[Statement] = ()
    """What is granted of the parameters in every claim."""

    def _invariants(self, claim: LoadedClaim) -> list[Invariant]:
        with within(f"claim {claim.id!r}"):
            return [invariant_of(each, claim.vocabulary) for each in claim.invariant]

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
