"""What a theorem takes from its paper's word about a name."""

from collections.abc import Iterable, Iterator

from boundcheck.claims.core import CORE
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name, with_dependencies


def has_a_stated_range(name: Name) -> bool:
    return name.home is not CORE and bool(name.range or name.implies or name.whole)


def tested_ranges(theorem: LoadedClaim) -> list[Name]:
    """Its own parameters. Each run that judges it stops if one is outside its range."""
    names = () if theorem.variables else with_dependencies(theorem.records)
    return [name for name in names if has_a_stated_range(name) and name.testable_range]


def definitions_in(claims: Iterable[LoadedClaim]) -> Iterator[str]:
    """Runs judge these claims by a name's function, and proofs by its definition.

    In a lemma that is shown, such a name is only short for its definition.
    """
    for name in with_dependencies(name for claim in claims for name in claim.records):
        if name.home is not CORE and name.definition:
            yield f"the definition of {name.spelling}"


def range_of(name: Name) -> str:
    return f"the range of {name.spelling}"
