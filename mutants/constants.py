"""Moves each constant of each built-in step that follows by 1%, and counts the steps that break.

    python -m mutants.constants [PATTERN]...

A constant is a number that the step's right side shows, apart from exponents, or the factor 1 in
front of that side. It is caught if the step stops following when it moves one way or the other.
"""

import fnmatch
import sys
from collections import Counter
from dataclasses import replace

import sympy as sp

from boundcheck.check.proof_graph import checked_graph
from boundcheck.claims.expressions import Named, text
from boundcheck.claims.proofs.reading import rebuilt
from boundcheck.scenarios.catalogue import Catalogue

FACTORS = (sp.Rational(99, 100), sp.Rational(101, 100))


def moved(node, factor):
    """The formula with each of its numbers multiplied by the factor in turn, and that number."""
    if node.is_Number and node != 0:
        yield node * factor, node
    elif isinstance(node, sp.Add | sp.Mul | sp.Pow | sp.Min | sp.Max | sp.log):
        for i, part in enumerate(node.args[:1] if node.is_Pow else node.args):
            for new, number in () if isinstance(part, Named) else moved(part, factor):
                yield rebuilt(node, [*node.args[:i], new, *node.args[i + 1 :]]), number


def status(graph, claim, step, line):
    using = [*(each.using for each in claim.steps), claim.using or ()][step - 1]
    alone = replace(claim, observed=claim.lines[step - 1], steps=(), bound=line, using=using)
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
            line = claim.lines[result.step]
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
