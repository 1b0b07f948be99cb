"""Turns [[conjecture]] tables into Claims."""

import contextlib
import copy
import re
from collections.abc import Sequence
from typing import Any

from boundcheck.base.errors import InputError, within
from boundcheck.claims.claim import Citation, Claim, Step
from boundcheck.claims.completion import note_on_shadowing
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.names import Vocabulary
from boundcheck.formulas import terms
from boundcheck.formulas.parsing import Parser, plain_name
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import names_in
from boundcheck.formulas.terms import TRUE, Term, node
from boundcheck.scenarios.schema import CitationSection, Conjecture

_NAMED_HYPOTHESIS = re.compile(r"[^\W\d][\w.-]*")  # as opposed to a comparison
_REVERSED = {"<=": ">=", ">=": "<=", "==": "=="}


def claims_of(conjectures: Sequence[Conjecture], vocabulary: Vocabulary) -> list[Claim]:
    """`given` names an earlier one of them, or else a paper's claim, which is looked up later."""
    claims: list[Claim] = []
    for i, each in enumerate(conjectures):
        if late := [other.id for other in conjectures[i:] if other.id in each.given]:
            raise InputError(
                f"conjecture {each.id!r}: it is given {late[0]!r}, so put that before it"
            )
        claims.append(_claim_of(each, vocabulary, {claim.id: claim for claim in claims}))
    return claims


def _claim_of(conjecture: Conjecture, vocabulary: Vocabulary, earlier: dict[str, Claim]) -> Claim:
    def cited(citations: list[CitationSection]) -> list[Citation]:
        return list(map(citation_of, citations))

    def citation_of(section: CitationSection) -> Citation:
        ranges = {
            x: ends
            for each in section.for_all
            if isinstance(each, dict)
            for x, ends in each.items()
        }
        own = copy.deepcopy(parser) if ranges else parser
        for index in ranges:  # a prime keeps it apart from any name that is spelled alike
            own.declare(index, terms.name(f"{index}'"))
        with reading("with"):
            values = {
                f"{x}'" if x in ranges else plain_name(x): (
                    parser if x in ranges else own
                ).expression(v)
                for x, v in section.values.items()
            }
            unions: list[Any] = [each for each in section.for_all if isinstance(each, str)]
            unions += [{f"{x}'": list(map(parser.expression, ends))} for x, ends in ranges.items()]
        return Citation(section.claim, values, unions)

    def reading(key: str) -> contextlib.AbstractContextManager[None]:
        return within(f"conjecture {conjecture.id!r}: {key}")

    def expression(key: str, source: str | None) -> Term | None:
        with reading(key):
            return None if source is None else parser.expression(source)

    if conjecture.kind == "rate" and not conjecture.constants:
        raise InputError(f'conjecture {conjecture.id!r}: a rate needs constants, such as ["c"]')
    parser = Parser(vocabulary.public)
    with reading("constants"):
        free = list(dict.fromkeys(map(plain_name, conjecture.constants)))
    # A prime keeps a constant apart from our name, which a derived range or scale may use.
    constants = [f"{name}'" if name in vocabulary else name for name in free]
    for name, constant in zip(free, constants, strict=True):
        parser.declare(name, terms.name(constant))
    with reading("variables"):
        declared = [*conjecture.variables, *conjecture.vectors, *conjecture.matrices]
        if len(set(declared)) < len(declared):
            raise InputError("a name is declared twice; keep one")
        attributes = {x for x in (*conjecture.vectors, *conjecture.matrices) if "." in x}
        own = [plain_name(x) for x in declared if x not in attributes]
        variables = {x: f"{x}'" if x in vocabulary else x for x in own}

    def as_declared(names: Sequence[str]) -> list[str]:
        return [x if x in attributes else variables[plain_name(x)] for x in names]

    for name, variable in variables.items():
        parser.declare(name, terms.name(variable))
    with reading("define"):
        defined = _define(parser, conjecture.define, [*free, *variables], vocabulary)
    shadowing = [name for name in (*free, *defined) if name in vocabulary or name == "pi"]
    with reading("statement"):
        statement, *others = parser.comparisons(conjecture.statement)
        if others or statement.op not in ("<=", ">=", "=="):
            raise InputError("write one comparison, with <=, >= or ==")
        left, right = (
            _measured(side, vocabulary, [*constants, *variables.values()])
            for side in statement.args
        )
        has_a_constant_first = not names_in(statement.left).isdisjoint(constants)
        if not (variables or left) and (right or has_a_constant_first):
            if conjecture.steps:
                raise InputError("a chain of steps starts from the measured side; write it first")
            statement = node(_REVERSED[statement.op], statement.right, statement.left)
    assumed = [source.strip() for source in conjecture.assume]
    with reading("assume"):
        comparisons = [source for source in assumed if not _NAMED_HYPOTHESIS.fullmatch(source)]
        conditions = [part for source in comparisons for part in parser.comparisons(source)]
    with reading("where"):
        where = parser.condition(conjecture.where) if conjecture.where else TRUE
    with reading("invariant"):
        invariant = [each for source in conjecture.invariant for each in parser.comparisons(source)]
    low, high = (expression("range", end) for end in conjecture.range or (None, None))
    return Claim(
        id=conjecture.id,
        title=conjecture.title or conjecture.statement,
        source=conjecture.source,
        provenance=conjecture.provenance,
        observed=statement.left,
        relation=statement.op,  # type: ignore[arg-type]
        bound=statement.right,
        kind=conjecture.kind,
        failure=expression("failure", conjecture.failure),
        when=conjecture.when,
        where=where,
        trivial=expression("trivial", conjecture.trivial),
        hypotheses=[Hypothesis(text(condition), condition) for condition in conditions],
        assumes=[source for source in assumed if source not in comparisons],
        given=[earlier[each] for each in conjecture.given if each in earlier],
        given_ids=[each for each in conjecture.given if each not in earlier],
        agents=conjecture.agents,
        attacks=conjecture.attacks,
        range=None if low is None else (low, high),
        constants=constants,
        note=" ".join(note_on_shadowing(conjecture.id, name) for name in shadowing),
        scale=expression("scale", conjecture.scale or "0"),
        variables=list(variables.values()),
        vectors=as_declared(conjecture.vectors),
        matrices=as_declared(conjecture.matrices),
        invariant=invariant,
        steps=[Step(expression("steps", s.bound), cited(s.using)) for s in conjecture.steps],
        using=None if conjecture.using is None else cited(conjecture.using),
        by=conjecture.by,
    )


def _define(
    parser: Parser, sources: dict[str, str], taken: list[str], vocabulary: Vocabulary
) -> list[str]:
    """Teach the parser each definition in turn, and return their names."""
    names = [plain_name(name) for name in sources]
    for position, (name, source) in enumerate(zip(names, sources.values(), strict=True)):
        later = names[position + 1 :]
        if name in (*taken, *later):
            raise InputError(f"{name} is given two meanings; keep one")
        used = names_in(parser.define(name, source)) & set(later)
        if early := [each for each in used if vocabulary[each].is_fixed]:
            raise InputError(f"{name} uses {min(early)}, so define {min(early)} before it")
    return names


def _measured(side: Term, vocabulary: Vocabulary, constants: Sequence[str]) -> bool:
    """Whether the side names something that a run must measure."""
    return not all(
        vocabulary[name].is_fixed for name in names_in(side) - {"t", "identity", *constants}
    )
