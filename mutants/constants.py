"""Moves each constant of each built-in step that follows by 1%, and counts the steps that break.

    python -m mutants.constants [PATTERN]...

A constant is a number that the step's right side shows, apart from exponents, or the factor 1 in
front of that side. It is caught if the step stops following when it moves one way or the other.
"""

import fnmatch
import sys
from collections import Counter
from dataclasses import replace

from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.commands.proof_graph import checked_graph
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import normal
from boundcheck.formulas.terms import ZERO, make, number

FACTORS = (number(99) / 100, number(101) / 100)


def moved(term, factor):
    """The formula with each of its numbers multiplied by the factor in turn, and that number."""
    if term.op == "number" and term is not ZERO:
        yield term * factor, text(term)
    elif term.op in ("+", "*", "1/", "power", "min", "max", "log"):
        for i, part in enumerate(term.args[:1] if term.op == "power" else term.args):
            for new, constant in moved(part, factor):
                yield make(term.op, *term.args[:i], new, *term.args[i + 1 :]), constant


def status(graph, claim, step, line):
    using = [*(each.using for each in claim.steps), claim.using or ()][step - 1]
    start = claim.lines[step - 1]
    sides = (start, line) if claim.shaped_sides else None  # of vectors or matrices
    alone = replace(claim, observed=start, steps=(), bound=line, shaped_sides=sides, using=using)
    [result] = graph.algebra(alone)
    return result.decision.status


def main(patterns):
    catalogue, counts = Catalogue(), Counter()
    graph = checked_graph(catalogue, [])
    names = [
        name for pattern in patterns or ["*"] for name in fnmatch.filter(catalogue.ids, pattern)
    ]
    for claim in map(catalogue.claim, names):
        for result in graph.algebra(claim):
            if result.decision.status != "follows":
                continue
            line = normal(claim.lines[result.step])
            lower, higher = ([(each * line, "the factor"), *moved(line, each)] for each in FACTORS)
            for pair in zip(lower, higher, strict=True):
                statuses = (status(graph, claim, result.step, new) for new, _ in pair)
                found = next((each for each in statuses if each != "follows"), "not caught")
                counts[found] += 1
                if found == "not caught":
                    print(f"{claim.id}, step {result.step}: {pair[0][1]} in {text(line)}")
        if claim.has_proof:
            print(f"after {claim.id}: {dict(counts)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
