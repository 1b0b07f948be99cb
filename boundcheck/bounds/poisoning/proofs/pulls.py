"""What the proofs share: the pulls that they count, and the gap step."""

from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from boundcheck import Claim
from boundcheck.formulas import after, at_pulled, run, sum_rounds

from ..generalized.notation import HG, unforced
from ..notation import G, Gamma, non_target_arms, non_target_rounds
from ..symbols import J, K, alpha, delta, gamma

GAP = alpha * gamma
u = at_pulled(run.norm)  # the root of s in docs/theory/poisoning/linear.md


@dataclass(frozen=True)
class Pulls:
    """The pulls of one non-target arm, or of all of them at once, through this round."""

    of_all_arms: bool = False
    is_glm: bool = False

    def step(self, name: str) -> str:
        """The id of the step about these pulls."""
        return f"{self.family}.{name}.{'all' if self.of_all_arms else 'after'}"

    @property
    def family(self) -> str:
        return "link.glm" if self.is_glm else "link"

    @property
    def where(self) -> sp.Basic:
        return sp.true if self.of_all_arms else non_target_arms

    @property
    def number(self) -> sp.Expr:
        return run.non_target_pulls if self.of_all_arms else after(run.N_i)

    @property
    def number_unforced(self) -> sp.Expr:
        return self.sum(sp.S.One) if self.is_glm else self.number

    @property
    def most_forced(self) -> sp.Expr:
        return ((K - 1) * J if self.of_all_arms else J) if self.is_glm else sp.S.Zero

    @property
    def most_log_det(self) -> sp.Expr:
        return G(self.number) if self.of_all_arms else Gamma(self.number)

    def sum(self, term: sp.Expr) -> sp.Expr:
        """The sum of the term over the pulls that were not forced."""
        if self.is_glm:
            term = sp.Piecewise((term, unforced), (0, True))
        return sum_rounds((run.non_target if self.of_all_arms else run.is_pulled) * term)


ONE_ARM, ALL_ARMS = Pulls(), Pulls(of_all_arms=True)
GLM_ONE_ARM, GLM_ALL_ARMS = Pulls(is_glm=True), Pulls(of_all_arms=True, is_glm=True)


def lemma_for(theorem: Claim, name: str, title: str, **fields: Any) -> Claim:
    """A step of the theorem's proof, with its agent, attack and hypotheses."""
    own = {"id": f"{theorem.id}.{name}", "title": title, "source": "ours", "provenance": "derived"}
    unused = {"growth": None, "trivial": None, "rests_on": (), "steps": (), "using": ()}
    defaults: dict[str, Any] = {**own, **unused, "spends": 0, "is_step": True}
    return replace(theorem, **defaults | fields)


def gap_step(theorem: Claim, pulls: Pulls, reach: sp.Expr, *lemmas: Claim) -> Claim:
    """A non-target arm is pulled only if its index is at least `reach` above its true score."""
    steps = [f"{pulls.family}.{name}" for name in ("choice", "optimism", "agent-width")]
    needs_slope = pulls.is_glm and HG not in theorem.hypotheses  # optimism is false without it
    return lemma_for(
        theorem,
        "gap",
        "a non-target arm is pulled only while its error and width cover the gap",
        observed=reach,
        relation=">=",
        bound=GAP,
        when="every round",
        where=non_target_rounds & unforced if pulls.is_glm else non_target_rounds,
        failure=delta / K + sum(map(_true_rate, lemmas)),
        hypotheses=[*theorem.hypotheses, *([HG] if needs_slope else [])],
        using=[*steps, *(lemma.id for lemma in lemmas)],
    )


def _true_rate(lemma: Claim) -> sp.Expr:
    """Printed Lemma 4 claims less than its proof spends, which is erratum 4."""
    return (4 * K - 2) * delta / K if lemma.id == "lemma4" else lemma.failure
