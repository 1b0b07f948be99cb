"""A union counts every event that its bound is used for."""

import pytest
import sympy as sp
import tomli_w

from boundcheck import Citation, Claim, Hypothesis, InputError, check_proof
from boundcheck.formulas import run

AZUMA = {"term": "noise", "level": "R", "weight": "1", "v": "T*R**2", "p": "delta"}
ANYTIME = {"statement": "sum_rounds(noise) <= sqrt(2*t*R**2*log(1/delta))", "when": "every round"}
BOTH = ["rounds", {"n": ["1", "T"]}]


@pytest.fixture
def cite(tmp_path):
    def row(for_all, values, **keys):
        using = [{"claim": "chance.azuma", "for_all": for_all, "with": AZUMA | values}]
        table = {"id": "goal", "statement": "cost <= T", "failure": "delta", "using": using} | keys
        table["assume"] = ["noise_level <= R", *keys.get("assume", ())]
        (tmp_path / "proof.toml").write_text(tomli_w.dumps({"conjecture": [table]}))
        return check_proof(tmp_path / "proof.toml", jobs=1)["goal"]

    return row


@pytest.mark.parametrize(
    ("p", "status"),
    [
        ("delta/(n*(n + 1)*t*(t + 1))", "follows"),
        ("delta/(n*(n + 1))", "gap"),
        ("delta/(t*(t + 1))", "gap"),
        ("delta/T", "gap"),
    ],
)
def test_a_union_over_rounds_and_an_index_counts_both(cite, p, status):
    assert cite(BOTH, {"n": "cost", "p": p}).status == status


@pytest.mark.parametrize(
    ("for_all", "failure", "status"),
    [([], "T*delta", "gap"), ("rounds", "delta", "gap"), ("rounds", "T*delta", "follows")],
)
def test_the_round_is_counted_inside_an_operator_too(cite, for_all, failure, status):
    assert cite(for_all, {"v": "at_target(t)*R**2"}, failure=failure, **ANYTIME).status == status


def test_a_rate_that_falls_with_the_round_needs_a_union_that_adds_it_up(cite):
    assert cite({"n": ["1", "T"]}, {"n": "cost", "p": "delta/(t*T)"}).status == "gap"
    with pytest.raises(InputError, match="may depend on t only as"):
        cite("rounds", {"p": "delta/at_target(t)"})


def test_an_index_is_not_the_variable_that_ends_its_range(cite):
    """The union has one event, and the bound is used for T."""
    keys = ANYTIME | {"variables": ["n"], "assume": ["n == 1"], "failure": "n*delta"}
    assert cite({"n": ["1", "n"]}, {"n": "t", "v": "n*R**2"}, **keys).status == "gap"


def test_an_index_that_is_spelled_t_is_not_the_round():
    """Its random value would be a weight that looks ahead."""
    T, R, delta, t = sp.symbols("T R delta t")
    values = {"term": run.noise, "level": R, "weight": 2 * t - 3, "v": T * R**2, "p": delta}
    claim = Claim(
        id="goal",
        observed=run.cost,
        bound=T,
        failure=2 * delta,
        hypotheses=[Hypothesis("noise", run.noise_level <= R)],
        using=[Citation("chance.azuma", values | {"t": run.cost}, [{"t": (1, 2)}])],
    )
    row = check_proof(claim, jobs=1)["goal"]
    assert (row.status, "inside its sum" in row.reasons[0]) == ("gap", True)
