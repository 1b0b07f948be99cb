"""Checks that a claim can be judged, and derives the fields that it leaves out."""

import itertools
from dataclasses import replace

from boundcheck.base.errors import InputError, within
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.moments import FIXED, known
from boundcheck.claims.names import Name, Vocabulary, with_dependencies
from boundcheck.claims.timing import is_settled_at_the_horizon
from boundcheck.claims.trivial import extremes_of, trivial_of
from boundcheck.formulas.fitting import require_fitting, require_numbers, require_symmetric
from boundcheck.formulas.kinds import has_vectors, kind_of
from boundcheck.formulas.operations import MATRIX, NUMBER, VECTOR, row_of
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import names_in
from boundcheck.formulas.terms import Term, node, subterms

_NO_TRIVIAL = "Without a `trivial` bound, {} is not tested for being vacuous."


def in_vocabulary(claim: LoadedClaim, outer: Vocabulary) -> LoadedClaim:
    """The claim, with its names looked up among its own observables and then in `outer`."""
    own = {
        spelling: measure if isinstance(measure, Name) else Name("the claim's own", measure)
        for spelling, measure in claim.observables.items()
    }
    shapes = dict.fromkeys(claim.vectors, VECTOR) | dict.fromkeys(claim.matrices, MATRIX)
    for name in claim.variables:
        own[name] = Name("a variable", kind="parameter", shape=shapes.get(name, NUMBER))
    shadowing = [name for name in own if name in outer and not own[name].home]
    shadowing += [name for name in claim.names & outer.own.keys() if _shadows_the_core(name, outer)]
    notes = [note_on_shadowing(claim.id, name) for name in sorted(shadowing)]
    with within(f"claim {claim.id!r}"):
        for name in sorted(shapes.keys() - own.keys()):
            if outer[name].kind != "attribute" or name.startswith("log."):
                raise InputError(f"{name} is no attribute of an agent, an attack or an environment")
            own[name] = Name(outer[name].meaning, kind="attribute", shape=shapes[name])
        vocabulary = Vocabulary(claim.id, own, outer) if own else outer
        claim = claim.with_formulas(vocabulary.read)
        _validate_shapes(claim)
        for term in map(vocabulary.read, claim.opaque):
            if has_vectors(term) or known(term, vocabulary, lambda _: False).moment != FIXED:
                raise InputError(f"{text(term)} is no fixed number, so it cannot be opaque")
    return replace(claim, vocabulary=vocabulary, note=_with_notes(claim, *notes))


def _validate_shapes(claim: LoadedClaim) -> None:
    require_fitting(*[node(claim.relation, *pair) for pair in itertools.pairwise(claim.lines)])
    for key in ("failure", "trivial", "scale"):
        require_numbers(key, *[each for each in [getattr(claim, key)] if each is not None])
    if law := claim.law:
        require_numbers("a law's level", law.level)
        if claim.has_a_where:
            raise InputError("a law is about every round and every arm, so it takes no `where`")
        shapes = {"centred": [NUMBER], "gaussian": [VECTOR], "mean": [NUMBER, MATRIX]}[law.kind]
        if kind_of(law.term) not in shapes:
            raise InputError(f"a law of the kind {law.kind} is about a {' or a '.join(shapes)}")
    if claim.shaped_sides and (claim.kind != "probability" or claim.trivial is not None):
        raise InputError("a comparison of vectors or matrices takes no `kind` and no `trivial`")


def _shadows_the_core(name: str, vocabulary: Vocabulary) -> bool:
    return name in vocabulary.core and vocabulary[name] is not vocabulary.core[name]


def note_on_shadowing(claim: str, name: str) -> str:
    return f"In {claim}, {name} is its own, not the built-in one."


def _with_notes(claim: LoadedClaim, *notes: str) -> str:
    return " ".join([claim.note, *(note for note in notes if note not in claim.note)]).strip()


def completed(claim: LoadedClaim) -> LoadedClaim:
    """The claim with the trivial bound and the range that its left side implies."""
    with within(f"claim {claim.id!r}"):
        in_steps = names_in(*claim.lines, *claim.invariant) - set(claim.constants)
        with_dependencies(claim.vocabulary[name] for name in sorted(in_steps))
        _validate_names(claim)
        _validate_hypotheses(claim)
        _validate_sums(claim)
        if claim.variables:  # no run judges it
            return claim
        _validate(claim)
        # A paper's step need only be true, and its rate cannot be vacuous.
        needs_no_trivial = claim.paper is not None and (claim.is_step or claim.kind == "rate")
        if claim.relation != "==" and not (needs_no_trivial or claim.shaped_sides):
            claim = replace(claim, trivial=trivial_of(claim))
            if claim.trivial is None and claim.kind == "probability":
                subject = claim.id if claim.paper else "a conjecture"
                claim = replace(claim, note=_with_notes(claim, _NO_TRIVIAL.format(subject)))
        if claim.kind == "expectation" and claim.range is None:
            claim = replace(claim, range=_range_of(claim))
    return claim


def _range_of(claim: LoadedClaim) -> tuple[Term, Term]:
    low, high = extremes_of(claim, is_sure=True)
    if low is None or high is None or not all(x.is_fixed for x in claim.records_of(low, high)):
        observed = text(claim.observed)
        raise InputError(
            f"a test of a mean needs range = [low, high], which {observed} can never leave"
        )
    return low, high


def _validate_hypotheses(claim: LoadedClaim) -> None:
    """Beside a statement about every round, `N_i >= 1` could be about the last or about each."""
    for hypothesis in claim.hypotheses if claim.when == "every round" else ():
        condition = hypothesis.comparison
        is_clear = hypothesis in claim.hypotheses_of_each_round
        if not (is_clear or is_settled_at_the_horizon(condition, claim.vocabulary)):
            raise InputError(
                f"the hypothesis {text(condition)} changes from round to round, and the statement "
                "is about every round; put it in `where`, to judge the rounds in which it is "
                "true, or "
                "ask it of all rounds with max_rounds"
            )


def _validate_sums(claim: LoadedClaim) -> None:
    for total in subterms(*claim.formulas, *claim.lines, *claim.invariant):
        options = total.args[1:-1] if row_of(total).fold == "recent" else ()
        if not all(each.is_fixed for each in claim.records_of(*options)):
            raise InputError(f"in {text(total)}, the discount and the window must be fixed")


def _validate(claim: LoadedClaim) -> None:
    def varying(*formulas: Term) -> list[Name]:
        return [name for name in claim.records_of(*formulas) if not name.is_fixed]

    if all(name.spelling == "t" for name in varying(claim.statement)) and not claim.has_proof:
        raise InputError("it names no observable, so no run could break it")
    for name in varying(*claim.fixed_formulas):
        if name.kind != "attribute":
            raise InputError(
                f"{name.spelling} is random, so it cannot be in a failure rate, range or "
                "mean's bound"
            )
    if unused := set(claim.constants) - names_in(claim.bound):
        raise InputError(f"the constant {min(unused)} is not in the bound")
    running = [each for each in claim.inputs if isinstance(each, Term)]
    if inside := names_in(*running) & set(claim.constants):
        raise InputError(f"the constant {min(inside)} must stand outside a sum over rounds")
    always = claim.names if claim.when == "every round" else names_in(*running)
    for record in with_dependencies(claim.vocabulary[name] for name in sorted(always)):
        if record.when == "checkpoints":
            raise InputError(f"{record.spelling} is not measured in every round")


def _validate_names(claim: LoadedClaim) -> None:
    """Look up the claim's names, and those of every claim that its verdict depends on."""
    for name in with_dependencies(claim.vocabulary[name] for name in sorted(claim.names)):
        if (formula := name.defining_formula) is not None and kind_of(formula) != name.shape:
            raise InputError(f'the name {name.spelling} needs shape="{kind_of(formula)}"')
        if formula is not None and name.shape == MATRIX:
            require_symmetric(name.term, formula)
    for other in (*claim.given, *(claim.covers or ())):
        with within(f"its premise {other.id!r}"):
            _validate_names(other)
