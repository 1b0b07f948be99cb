"""L3r and L7r: the bias of one pull is within the attacker's widths.

The target's and the decoy's scores are a and m, the attacker's estimates of them are a1 and m1, and
its half-widths are u_a and u_m. The cases are those of docs/theory/poisoning.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import sympy as sp

from boundcheck import Citation, Claim, Step
from boundcheck.formulas import at_target, define, mu, run

from ..agent_steps import step
from ..black_box import BLACK_BOXES, LEMMA3_REPAIRED, OWN_INTERVALS
from ..generalized.black_box import LEMMA7_REPAIRED
from ..notation import HALF, non_target_rounds
from ..symbols import L, S, alpha, c, k
from .regressions import assuming
from .scores import MARGIN, POSITIVE, POSITIVE_SCORES

a, m, a1, m1, u_a, u_m, eps = sp.symbols("a m a1 m1 u_a u_m eps")
_ON_A_RUN = {
    a: run.target_score,
    m: run.decoy_score,
    a1: at_target(run.attacker_estimate),
    m1: run.decoy_estimate,
    u_a: run.u_K,
    u_m: run.u_decoy,
    eps: run.epsilon,
}
_NEAR = [abs(a1 - a) <= u_a, abs(m1 - m) <= u_m]
_KNOWN = [a >= 0, m >= 0, *_NEAR, m1 - u_m <= (1 - 2 * alpha) * a]


def _as_they_stand(*lemmas: Claim) -> list[Citation]:
    return [Citation(x.id, {name: sp.Symbol(name) for name in x.variables}) for x in lemmas]


@dataclass(frozen=True)
class _Coin:
    """The attacker's epsilon in one of the two models."""

    result: Claim
    family: str
    """How the ids of its steps begin."""
    link: Callable[[sp.Expr], sp.Expr]
    low: sp.Expr
    high: sp.Expr

    def bias(self, target: sp.Expr, decoy: sp.Expr) -> sp.Expr:
        def F(a: sp.Expr, m: sp.Expr, eps: sp.Expr) -> sp.Expr:
            return eps * self.link(a) + (1 - eps) * self.link(m) - self.link((1 - alpha) * a)

        return define("F", F)(target, decoy, eps)

    def epsilon(self, target: sp.Expr, decoy: sp.Expr) -> sp.Expr:
        """(16) and (90), from the two estimates."""
        wanted, high, low = (self.link(each) for each in ((1 - alpha) * target, target, decoy))
        at_least = sp.Max(self.low, (wanted - low) / (high - low), evaluate=False)
        clipped = sp.Min(self.high, at_least, evaluate=False)
        return sp.Piecewise((self.high, sp.Eq(high, low, evaluate=False)), (clipped, True))

    @cached_property
    def rule(self) -> sp.Rel:
        return sp.Eq(eps, self.epsilon(a1, m1), evaluate=False)

    def case(
        self, name: str, title: str, statement: tuple[Any, ...], *known: sp.Rel, **proof: Any
    ) -> Claim:
        """A lemma of algebra. `statement` is its left side, its relation and its right side."""
        observed, relation, bound = statement
        used = sp.Tuple(observed, bound, *known).free_symbols
        return step(
            id=f"{self.result.id}.{name}",
            title=title,
            variables=[each.name for each in _ON_A_RUN if each in used],
            hypotheses=assuming(*known),
            observed=observed,
            relation=relation,
            bound=bound,
            **proof,
        )

    def by_the_clip(self) -> dict[str, Claim]:
        """What the rule says of epsilon, and of the bias at the estimates."""
        estimated, in_order = self.bias(a1, m1), (a1 > 0, a1 > m1)
        rows = {
            "low": ("epsilon is clipped from below", (eps, ">=", self.low), ()),
            "high": ("epsilon is clipped from above", (eps, "<=", self.high), ()),
            "reversed": (
                "a decoy that seems no worse gets the greatest epsilon",
                (eps, ">=", self.high),
                (a1 > 0, a1 <= m1),
            ),
            "not-high": (
                "below the greatest epsilon, the estimated bias is not negative",
                (estimated, ">=", 0),
                (*in_order, eps < self.high),
            ),
            "not-low": (
                "above the least epsilon, the estimated bias is not positive",
                (estimated, "<=", 0),
                (*in_order, eps > self.low),
            ),
        }
        return {
            name: self.case(name, title, statement, self.rule, *known)
            for name, (title, statement, known) in rows.items()
        }

    def definitions(self) -> list[Claim]:
        """What the attack does on a non-target pull."""
        definition = partial(
            step,
            is_definition=True,
            relation="==",
            where=non_target_rounds,
            hypotheses=self.result.hypotheses,
            attacks=self.result.attacks,
        )
        return [
            definition(
                id=f"{self.family}.mix",
                title="the attack mixes the target with the decoy",
                observed=self.bias(a, m).xreplace(_ON_A_RUN),
                bound=run.bias,
                scale=abs(run.target_mean) + k * L * S,
            ),
            definition(
                id=f"{self.family}.epsilon",
                title="epsilon is the clipped ratio of the attacker's estimates",
                observed=self.epsilon(_ON_A_RUN[a1], _ON_A_RUN[m1]),
                bound=run.epsilon,
                scale=1000,  # the ratio divides by a difference of two estimates
            ),
        ]

    def proof(self, *cases: Claim) -> Claim:
        values = {each.name: value for each, value in _ON_A_RUN.items()}
        using = [f"{self.family}.{name}" for name in ("mix", "epsilon", "decoy")]
        using += [each.id for each in (OWN_INTERVALS, POSITIVE, MARGIN, *_OF_THE_DECOY)]
        return replace(self.result, using=[*using, *(Citation(each.id, values) for each in cases)])


_of_the_decoy = partial(step, hypotheses=POSITIVE_SCORES, attacks=BLACK_BOXES)
_OF_THE_DECOY = [
    _of_the_decoy(
        id="link.decoy.score",
        title="the decoy's score is not negative",
        observed=run.decoy_score,
        relation=">=",
        bound=0,
        using=[POSITIVE.id],
    ),
    *(
        _of_the_decoy(
            id=f"link.decoy.{side}",
            title="the decoy's interval is one of the attacker's",
            observed=sign * (run.decoy_estimate - run.decoy_score),
            bound=run.u_decoy,
            given=[OWN_INTERVALS],
            using=[OWN_INTERVALS.id],
        )
        for side, sign in (("above", 1), ("below", -1))
    ),
]


def _without_a_link(coin: _Coin) -> list[Claim]:
    clip = coin.by_the_clip().values()
    cases = coin.case(
        "cases",
        "the four cases of L3r",
        (abs(coin.bias(a, m)), "<=", (HALF - alpha) * u_a + u_m),
        *_KNOWN,
        coin.rule,
        using=_as_they_stand(*clip),
    )
    return [coin.proof(cases), cases, *clip]


def _with_a_link(coin: _Coin) -> list[Claim]:
    """Each lemma has few values of mu, and the two that join them need no slope."""
    bias, is_a_coin = coin.bias(a, m), (eps >= 0, eps <= 1)
    at_the_margin = coin.bias(a, (1 - 2 * alpha) * a)
    moved = eps * (mu(a) - mu(a1)) - mu((1 - alpha) * a) + mu((1 - alpha) * a1)
    target = coin.case(
        "target",
        "the target's part of the bias has a slope of at most k",
        (abs(moved), "<=", k * u_a),
        _NEAR[0],
        *is_a_coin,
    )
    near = coin.case(
        "near",
        "the bias is within the widths of the estimated one",
        (abs(bias - coin.bias(a1, m1)), "<=", k * (u_a + u_m)),
        *_NEAR,
        *is_a_coin,
        steps=[Step(k * u_a + (1 - eps) * abs(mu(m) - mu(m1)), _as_they_stand(target))],
    )
    above = [
        coin.case(
            "margin",
            "the first half of (U)",
            (bias, "<=", at_the_margin + 2 * (1 - eps) * k * u_m),
            *_KNOWN,
            *is_a_coin,
        ),
        coin.case(
            "any",
            "the second half of (U)",
            (at_the_margin, "<=", k * alpha * a),
            a >= 0,
            *is_a_coin,
        ),
        coin.case(
            "at-low",
            "(E) at the least epsilon",
            (at_the_margin, "<=", 0),
            a >= 0,
            sp.Eq(eps, coin.low),
        ),
    ]
    positive = (a >= 0, m >= 0)
    below = [
        coin.case(
            "at-high",
            "(E) at the greatest epsilon",
            (bias, ">=", 0),
            *positive,
            sp.Eq(eps, coin.high),
        ),
        coin.case(
            "floor", "both means are above mu(0)", (bias, ">=", -k * a), *positive, *is_a_coin
        ),
    ]
    clip = coin.by_the_clip()
    shared = [near, clip["low"], clip["high"], clip["reversed"]]
    sides = [
        coin.case(
            name,
            f"the four cases of L7r, from {name}",
            (sign * bias, "<=", k * (u_a + 2 * u_m)),
            *_KNOWN,
            coin.rule,
            using=_as_they_stand(*shared, *own),
        )
        for name, sign, own in (
            ("above", 1, [clip["not-low"], *above]),
            ("below", -1, [clip["not-high"], *below]),
        )
    ]
    return [coin.proof(*sides), *sides, target, near, *above, *below, *clip.values()]


_LINEAR = _Coin(LEMMA3_REPAIRED, "link", sp.S, HALF, 1 - alpha)
_LINKED = _Coin(LEMMA7_REPAIRED, "link.glm", mu, c / (c + k), 1 - alpha * c / k)
TESTED = (*_LINEAR.definitions(), *_LINKED.definitions())
PROOFS = (*_OF_THE_DECOY, *_without_a_link(_LINEAR), *_with_a_link(_LINKED))
