"""What is fixed, what is given, and what is drawn: false statements that once followed, and true
ones that were called gaps."""

from dataclasses import replace

import pytest
import sympy as sp
from short_proofs import row_of

from boundcheck import Citation, Claim, Name, Paper, check_proof
from boundcheck.formulas import run

SMALL_NOISE = ["noise_level <= R"]
RADIUS = Name("a radius", "log(1/delta)", kind="parameter")


def by_azuma(term, level="R", p="delta", **keys):
    cited = {"term": term, "level": level, "weight": "1", "v": f"T*({level})**2", "p": p}
    union = {"for_all": keys.pop("for_all")} if "for_all" in keys else {}
    return {
        "statement": f"sum_rounds({term}) <= sqrt(2*T*({level})**2*log(1/({p})))",
        "assume": SMALL_NOISE,
        "failure": "delta",
        "using": [{"claim": "chance.azuma", "with": cited, **union}],
        **keys,
    }


def mean(statement, **keys):
    return {"statement": statement, "kind": "expectation", "range": ["-T", "T"], **keys}


@pytest.mark.parametrize(("failure", "status"), [("0", "gap"), ("0.99", "follows")])
def test_a_given_event_at_another_delta_is_paid_for(tmp_path, failure, status):
    goal = {
        "statement": "sum_rounds(noise) <= sqrt(2*T*R**2*log(1/0.99))",
        "assume": SMALL_NOISE,
        "given": ["lemma0"],
        "using": [{"claim": "lemma0", "with": {"delta": "0.99"}}],
        "failure": failure,
    }
    assert row_of([by_azuma("noise"), goal], tmp_path).status == status


def test_a_lemma_that_is_given_an_event_keeps_that_events_delta():
    event = Claim(id="event", observed=run.regret, bound=run.radius, failure=0.5)
    lemma = Claim(
        id="lemma",
        observed=run.regret,
        bound=sp.log(1 / run.delta),
        failure=run.delta,
        given=[event],
        using=["event"],
    )
    half = sp.Rational(1, 2)
    cited = Citation("lemma", {"delta": half})
    goal = replace(lemma, id="goal", bound=sp.log(2), failure=half, using=[cited])
    paper = Paper("own", "Us", [event, lemma, goal], names={"radius": RADIUS})
    proof = check_proof(papers=paper)
    assert (proof["own.lemma"].status, proof["own.goal"].status) == ("follows", "gap")
    assert proof.theorems[0].caveats == ["it is about the runs on which own.event holds"]


def test_an_event_with_a_name_of_its_own_is_one_event():
    event = Claim(
        id="event", observed=run.regret, bound=run.radius, failure=0, observables={"radius": RADIUS}
    )
    bound = sp.log(1 / run.delta)
    lemma = Claim(
        id="lemma", observed=run.regret, bound=bound, failure=0, given=[event], using=["event"]
    )
    goal = replace(lemma, id="goal", bound=bound + 1, using=["lemma"])
    assert check_proof(lemma, goal).ok


@pytest.mark.parametrize(
    "claims",
    [
        [mean("{0} + cost >= 0.15"), mean("min({0}, 0.15) + cost >= 0.15")],
        [mean("regret <= 1"), mean("regret*abs({0}) <= abs({0})")],
        [mean("regret <= 1"), mean("regret <= 1", assume=["{0} <= 1"])],
    ],
    ids=["inside a minimum", "as a factor", "as a condition"],
)
@pytest.mark.parametrize("name", ["noise_level", "forced_eigenvalue"])
def test_a_fact_that_the_run_settles_does_not_leave_a_mean(tmp_path, claims, name):
    def named(claim):
        assume = [each.format(name) for each in claim.get("assume", ())]
        return claim | {"statement": claim["statement"].format(name), "assume": assume}

    is_shown = row_of(list(map(named, claims)), tmp_path).status == "follows"
    assert is_shown == (name == "noise_level")


def test_one_run_refutes_no_mean_of_the_noise(tmp_path):
    assert row_of(mean("sum_rounds(noise) <= 0"), tmp_path).status == "undecided"
    assert row_of(mean("regret <= 0"), tmp_path).status == "gap"


COIN = "is_played - play_probability"
EACH_ARM = {"p": "delta/K", "for_all": "arms"}


@pytest.mark.parametrize(
    ("term", "level", "too_small", "keys"),
    [
        ("(noise/M if M > 0 else 0)", "R", "R/2", {}),
        (
            "(is_played/play_probability - 1 if play_probability >= 1/2 else 0)",
            "1",
            "0.9",
            EACH_ARM,
        ),
        (f"(1 - is_played)*noise + {COIN}", "sqrt(1/4 + R**2)", "R", EACH_ARM),
        (f"(1 - 3*is_played)*noise + {COIN}", "sqrt(1/4 + 4*R**2)", "sqrt(1/4 + R**2)", EACH_ARM),
        ("shown_reward - at_pulled(mean)", "R", "R/2", {"attacks": ["none"]}),
    ],
    ids=["a guard", "an importance weight", "one flag", "its larger case", "no attack"],
)
def test_a_term_is_centred_at_its_level_and_no_lower(tmp_path, term, level, too_small, keys):
    assert row_of(by_azuma(term, level, **keys), tmp_path).status == "follows"
    assert row_of(by_azuma(term, too_small, **keys), tmp_path).status == "gap"


def test_under_an_attack_the_pulled_arms_mean_does_not_centre_a_reward(tmp_path):
    assert row_of(by_azuma("reward - at_pulled(mean)"), tmp_path).status != "follows"


@pytest.mark.parametrize(("share", "status"), [(2, "follows"), (1.5, "gap")])
def test_rates_may_fall_as_a_square(tmp_path, share, status):
    p = f"delta/({share}*t**2)"
    claim = by_azuma("noise", p=p, for_all="rounds", when="every round")
    assert row_of(claim, tmp_path).status == status
