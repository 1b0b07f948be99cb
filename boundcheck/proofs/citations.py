"""What each claim cites, and whether it may: the part of a proof that needs no solver."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from boundcheck.base.errors import InputError, suggestion, within
from boundcheck.claims.claim import Citation
from boundcheck.claims.core import CORE
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.moments import FIXED, known, names_of_an_arm
from boundcheck.claims.names import Name, with_dependencies
from boundcheck.formulas.kinds import is_a_number
from boundcheck.formulas.structure import names_in
from boundcheck.proofs.chance import instance_of
from boundcheck.proofs.grounding import (
    Statement,
    of_the_core,
)
from boundcheck.proofs.levels import has_a_level, tie_to_its_level
from boundcheck.proofs.uses import (
    Use,
    conditioning,
    is_among,
    require_shapes,
)

_WARM_START = "agent.warm_start"


@dataclass
class Citations:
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
