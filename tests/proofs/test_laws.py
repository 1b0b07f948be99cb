"""Chernoff's bound, Gaussians and declared laws: what follows is true, and no slip follows."""

from dataclasses import replace

import pytest
import sympy as sp
import tomli_w
from cases import THREE_CONTEXTS, scenario

from boundcheck import Citation, Claim, Hypothesis, InputError, Law, check_proof, check_scenario
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.commands.proof_graph import checked_graph
from boundcheck.formulas import at_pulled, run, sum_rounds

T, R, delta = sp.symbols("T R delta")
GAUSSIAN = {
    "assume": ["smoothed == 1", "truncated == 0", "sigma > 0", "sigma <= 1"],
    "agents": ["greedy"],
    "attacks": ["none"],
}
SMOOTHED = {"kind": "smoothed", "theta": [0, 1], "sigma": 0.5, "arms": 6, "noise": 0.1}
# It points the way that the perturbations have drifted so far.
DRIFT = {"z": "sum_before(at_target(perturbation))", "w": "z/max(norm(z), 1e-9)"}
AZUMA = {"term": "w @ at_target(perturbation)", "level": "sigma", "weight": "1"}
AZUMA |= {"v": "T*sigma**2", "p": "delta"}
LENGTH = {"term": "at_target(perturbation)", "level": "sigma", "round": "T", "p": "delta"}
COUNT = {"term": "at_target(is_played)", "least": "at_target(odds)", "most": "1", "p": "delta"}
GAIN = "2*(1 - exp(-1/2))"


def table(axiom, values, for_all=(), laws=(), **keys):
    """Its statement is true anyway, unless one is given, so only the citation can be at fault."""
    using = [*laws, {"claim": f"chance.{axiom}", "for_all": for_all, "with": values}]
    return {"id": "goal", "statement": "cost <= T", "failure": "delta", "using": using} | keys


def gaussian(axiom, values, for_all=(), **keys):
    keys = GAUSSIAN | {"define": DRIFT} | keys
    return table(axiom, values, for_all, ["greedy.link.gaussian"], **keys)


@pytest.fixture
def row_of(tmp_path):
    def row(conjecture):
        (tmp_path / "proof.toml").write_text(tomli_w.dumps({"conjecture": [conjecture]}))
        return check_proof(tmp_path / "proof.toml", jobs=1)["goal"]

    return row


def on_runs(conjecture, environment, attack="none", **keys):
    judged = {k: v for k, v in conjecture.items() if k not in ("using", "agents", "attacks")}
    source = scenario(environment, attack, runs=200, conjecture=[judged], **keys)
    source["agent"] |= {"delta": 0.1} | ({"kind": "greedy"} if attack == "none" else {})
    return check_scenario(source, "goal", jobs=1)["goal"]


def test_a_gaussians_length_follows_for_an_arm_chosen_before_it_and_not_for_the_pulled(row_of):
    def claim(arm):
        term = f"{arm}(perturbation)"
        statement = f"norm({term}) <= sigma*chi_quantile(d, delta)"
        return gaussian("gaussian-length", LENGTH | {"term": term}, statement=statement)

    assert row_of(claim("at_target")).status == "follows"
    assert 10 <= on_runs(claim("at_target"), SMOOTHED, horizon=20).violations <= 32
    row = row_of(claim("at_pulled"))
    assert (row.status, "chosen before the draw" in row.reasons[0]) == ("gap", True)
    same_means = SMOOTHED | {"adversary": "cancel", "arms": 20}
    assert on_runs(claim("at_pulled"), same_means, horizon=20).verdict == "refuted"


def test_a_perturbation_is_centred_along_any_vector_from_before_the_round(row_of):
    def claim(arm, factor=1):
        term = f"w @ {arm}(perturbation)"
        statement = f"sum_rounds({term}) <= {factor}*sqrt(2*T*sigma**2*log(1/delta))"
        define = DRIFT | {"z": f"sum_before({arm}(perturbation))"}
        keys = {"statement": statement, "define": define, "when": "every round"}
        return gaussian("azuma", AZUMA | {"term": term}, **keys)

    assert row_of(claim("at_target")).status == "follows"
    assert 0 < on_runs(claim("at_target"), SMOOTHED, horizon=60).violations <= 20
    assert on_runs(claim("at_target", 0.5), SMOOTHED, horizon=60).verdict == "refuted"
    assert row_of(claim("at_pulled")).status == "gap"
    assert on_runs(claim("at_pulled"), SMOOTHED, horizon=60).verdict == "refuted"


def test_chernoffs_bound_holds_for_a_term_that_is_kept_only_while_it_lags(row_of):
    define = {
        "lag": "1 if sum_before(at_target(is_played - odds)) <= 0 else 0",
        "x": "at_target(context)",
    }

    def claim(gain):
        statement = (
            f"sum_rounds(lag*at_target(is_played)) >= {gain}*sum_rounds(lag*at_target(odds))"
            " - 2*log(1/delta)"
        )
        values = COUNT | {"term": "lag*at_target(is_played)", "least": "lag*at_target(odds)"}
        return table("chernoff", values, statement=statement, define=define, when="every round")

    assert row_of(claim(GAIN)).status == "follows"
    assert on_runs(claim(GAIN), THREE_CONTEXTS, "white-box", horizon=600).violations <= 20
    assert row_of(claim("1.2")).status != "follows"
    assert on_runs(claim("1.2"), THREE_CONTEXTS, "white-box", horizon=600).verdict == "refuted"


def test_chernoffs_bound_holds_for_a_matrix_whose_mean_the_coin_decides(row_of):
    term, least = "at_target(is_played)*X", "at_target(odds)/2"
    claim = table(
        "chernoff",
        {"term": term, "least": least, "most": "1", "p": "delta"},
        define={"x": "at_target(context)", "X": "identity/2 + outer(x, x)/(2*L**2)"},
        assume=["largest_context <= L"],
        attacks=["white-box"],
        statement=f"eigmin(sum_rounds({term})) >= {GAIN}*sum_rounds({least}) - 2*log(d/delta)",
    )
    # An attack might lengthen a context, for all that the fixed hypotheses say.
    assert (
        row_of(claim | {"assume": [*claim["assume"], "contexts_changed == 0"]}).status != "follows"
    )
    claim["define"]["X"] = "identity/2 + (1 if norm(x) <= L else 0)*outer(x, x)/(2*L**2)"
    assert row_of(claim).status == "follows"
    assert on_runs(claim, THREE_CONTEXTS, "white-box", horizon=100).violations <= 20


@pytest.mark.parametrize(
    ("conjecture", "words"),
    [
        (gaussian("gaussian-length", LENGTH | {"round": "t"}), 'for_all = "rounds"'),
        (gaussian("gaussian-length", LENGTH | {"round": "t"}, "rounds"), "T*delta"),
        (gaussian("gaussian-length", LENGTH | {"round": "target_pulls"}), "before the run"),
        (gaussian("gaussian-length", LENGTH | {"term": "perturbation"}), "were not counted"),
        (gaussian("gaussian-length", LENGTH | {"level": "sigma/2"}), "to deviate by at most"),
        (gaussian("gaussian-length", LENGTH | {"level": "-sigma"}), "not to be negative"),
        (gaussian("gaussian-length", LENGTH | {"level": "sigma + cost"}), "before the round"),
        (gaussian("gaussian-length", LENGTH | {"term": "at_best(perturbation)"}), "chosen by it"),
        (gaussian("gaussian-length", LENGTH | {"term": "at_target(context)"}), "no claim whose"),
        (gaussian("gaussian-length", LENGTH, assume=["smoothed == 1"]), "Gaussian perturbations"),
        (table("gaussian-length", LENGTH, **GAUSSIAN), "no claim whose"),
        (gaussian("azuma", AZUMA | {"weight": "non_target"}), "before the round"),
        (gaussian("azuma", AZUMA | {"term": f"non_target*({AZUMA['term']})"}), "no rule"),
        (gaussian("azuma", AZUMA | {"term": f"2*({AZUMA['term']})"}), "centred at the level"),
        (gaussian("azuma", AZUMA | {"term": f"({AZUMA['term']})**2"}), "no rule"),
        (gaussian("azuma", AZUMA | {"term": f"{AZUMA['term']} + noise"}), "centred at the level"),
        (gaussian("azuma", AZUMA, define={"w": "at_target(context)"}), "no rule"),
        # The bound on the term is only assumed of the run.
        (
            table(
                "chernoff",
                COUNT | {"term": "1 + noise", "least": "1", "most": "2"},
                assume=["abs(noise) <= 1"],
                when="every round",
            ),
            "on every run that meets the fixed hypotheses",
        ),
        # The mean is taken before the run, when no arm is favoured.
        (table("chernoff", COUNT | {"least": "1/K"}), "to have a mean of at least 1/K"),
        (table("chernoff", COUNT | {"least": "at_target(is_played)"}), "before the attack's coin"),
        (table("chernoff", COUNT | {"most": "1 + M"}), "before the run"),
        # Each round's event needs its ceiling in all the rounds before it too.
        (
            table(
                "chernoff",
                {"term": "at_target(is_played)/t", "least": "0", "most": "1/t", "p": "delta/T"},
                "rounds",
            ),
            "t changes with the rounds",
        ),
        (
            table("chernoff", COUNT | {"most": "n", "n": "1"}, {"n": ["1", "1"]}),
            "where the index n cannot be",
        ),
        (table("chernoff", COUNT | {"most": "1/2"}), "to be at most 1/2"),
        (table("chernoff", COUNT | {"term": "at_target(is_played) - 1"}), "to be at least 0"),
        (table("chernoff", COUNT | {"term": "min(1, abs(noise))"}), "must have a known mean"),
        # The coin is left out of the level.
        (
            table(
                "azuma",
                {
                    "term": "reward - played_mean",
                    "level": "R",
                    "weight": "1",
                    "v": "T",
                    "p": "delta",
                },
                assume=["noise_level <= R"],
            ),
            "to be centred at the level R",
        ),
        # A bound for one count is used at a random one.
        (
            table(
                "azuma",
                {"term": "noise", "level": "R", "weight": "is_pulled", "v": "N_i", "p": "delta/K"},
                "arms",
            ),
            "must be known before the run",
        ),
    ],
)
def test_a_slip_does_not_follow_and_is_named(row_of, conjecture, words):
    row = row_of(conjecture)
    assert row.status in ("gap", "undecided")
    assert words in " ".join(row.reasons)


def test_a_variable_that_is_called_d_is_not_the_dimension():
    claim = Claim(
        id="goal",
        variables=["d"],
        observed=sp.Symbol("d"),
        bound=sp.Symbol("d"),
        failure=delta,
        using=[
            Citation("chance.chernoff", {"term": run.identity, "least": 1, "most": 1, "p": delta})
        ],
    )
    graph = checked_graph(Catalogue(), [loaded := Catalogue().load(claim)], jobs=1)
    [[use]] = graph.uses(loaded)
    assert ("core.d" in use.instance.claim.names, "d" in use.instance.claim.names) == (True, False)


SHOWN = run.shown_reward - at_pulled(run.mean)
BOUND = sp.sqrt(2 * T * R**2 * sp.log(1 / delta))
HONEST = Claim(
    id="honest",
    law=Law(term=SHOWN, kind="centred", level=R, given="the pull"),
    observed=sum_rounds(SHOWN),
    bound=BOUND,
    failure=delta,
)


def citing(lemma, weight=1, **fields):
    values = {"term": SHOWN, "level": R, "weight": weight, "v": T * R**2, "p": delta}
    using = [lemma.id, Citation("chance.azuma", values)]
    fields = {"observed": sum_rounds(SHOWN), "bound": BOUND, "using": using} | fields
    return check_proof(lemma, Claim(id="goal", failure=delta, **fields), jobs=1)


def test_a_declared_term_is_centred_and_the_theorem_lists_its_law():
    [theorem] = citing(HONEST).theorems
    assert (theorem.status, theorem.tested) == ("follows", ["honest"])
    [law] = theorem.taken_on_trust
    assert "is centred at the level R (runs test only the statement of honest)" in law
    assert citing(HONEST, weight=run.cost)["goal"].status == "gap"


def test_a_claim_with_a_law_gives_nothing_else():
    """Its statement may fail, and that is not counted."""
    assert citing(HONEST, using=["honest"])["goal"].status == "gap"


def test_a_law_is_not_had_by_picking_runs():
    lucky = [Hypothesis("a cheap run", run.cost <= 1)]
    row = citing(replace(HONEST, hypotheses=lucky), hypotheses=lucky)["goal"]
    assert (row.status, "fixed hypotheses" in row.reasons[0]) == ("gap", True)
    assert citing(HONEST, given=[HONEST])["goal"].status == "undecided"


@pytest.mark.parametrize(
    ("law", "fields", "message"),
    [
        ({"given": "the start"}, {}, "a law takes"),
        ({"kind": "gaussian"}, {}, "is about a vector"),
        ({"level": run.cost}, {}, "needs a level that is known from the pull"),
        ({"term": run.forced_eigenvalue}, {}, "known by the end of the round"),
        ({}, {"where": run.cost <= 1}, "takes no `where`"),
        ({}, {"given": [HONEST]}, "takes no `variables`, `given`"),
    ],
)
def test_a_law_that_cannot_be_used_is_refused(law, fields, message):
    with pytest.raises(InputError, match=message):
        citing(replace(HONEST, law=replace(HONEST.law, **law), **fields))


def test_an_opaque_term_hides_nothing_that_matters():
    def status(term, bound):
        claim = Claim(id="goal", observed=term, bound=bound, failure=0, using=[], opaque=[term])
        return check_proof(claim, jobs=1)["goal"].status

    assert status(delta**2, 1) == "follows"  # it takes a look inside
    assert status(1 / R, 1 / R + run.cost) == "gap"  # R may be 0
    assert status(sp.log(delta), 2 * sp.log(delta)) == "gap"
    with pytest.raises(InputError, match="no fixed number"):
        status(run.cost, T)
