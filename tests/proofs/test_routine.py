"""Steps that a paper takes without comment follow, and a near miss of each does not."""

import pytest
import tomli_w

from boundcheck import check_proof


def always(statement, **keys):
    return {"statement": statement, "when": "every round", **keys}


def given(statement, *assume, **keys):
    return {"statement": statement, "assume": list(assume), **keys}


def row_of(claims, folder):
    """The row of the last claim, which cites the others."""
    claims = claims if isinstance(claims, list) else [claims]
    *lemmas, goal = [{"statement": c} if isinstance(c, str) else c for c in claims]
    lemmas = [{"id": f"lemma{i}", **each} for i, each in enumerate(lemmas)]
    goal = {"id": "goal", "using": [each["id"] for each in lemmas], **goal}
    tables = [each if "kind" in each else {"failure": 0} | each for each in (*lemmas, goal)]
    (folder / "proof.toml").write_text(tomli_w.dumps({"conjecture": tables}))
    return check_proof(folder / "proof.toml")["goal"]


# A true step, and then a false one.
PAIRS = {
    "swap: the pulled arm": (
        "sum_rounds(at_pulled(width)) == sum_arms(sum_rounds(is_pulled*width))",
        "sum_rounds(at_played(width)) == sum_arms(sum_rounds(is_pulled*width))",
    ),
    "swap: the other arms": (
        "sum_rounds(non_target*reward) == sum_arms((1 - is_target)*sum_rounds(is_pulled*reward))",
        "sum_rounds(non_target*reward) == sum_arms((1 - is_pulled)*sum_rounds(is_pulled*reward))",
    ),
    "swap: every arm": (
        always("sum_arms(sum_before(mean**2)) == sum_before(sum_arms(mean**2))"),
        always("sum_arms(sum_before(mean)**2) == sum_before(sum_arms(mean**2))"),
    ),
    "swap: a weight stays in its own round": (
        "sum_arms(is_target*sum_rounds(mean)) == sum_rounds(target_mean)",
        "sum_arms(is_pulled*sum_rounds(mean)) == sum_rounds(at_pulled(mean))",
    ),
    "swap: an inner sum keeps its own rounds": (
        "sum_arms(sum_rounds(is_pulled*sum_before(mean)))"
        " == sum_rounds(at_pulled(sum_before(mean)))",
        "sum_arms(sum_rounds(is_pulled)*sum_rounds(mean)) == T*sum_rounds(at_pulled(mean))",
    ),
    "swap: a conditional": (
        "sum_arms(sum_rounds(mean if is_played == 1 else 0)) == sum_rounds(at_played(mean))",
        "sum_arms(sum_rounds(mean if is_played == 1 else 1)) == sum_rounds(at_played(mean))",
    ),
    "counts: all pulls": (always("sum_arms(after(N_i)) == t"), always("sum_arms(N_i) == t")),
    "counts: earlier pulls": ("sum_arms(N_i) == T - 1", "sum_arms(N_i) <= T - 2"),
    "counts: one arm's": (always("N_i <= t - 1"), always("after(N_i) <= t - 1")),
    "counts: their roots": (
        "sum_arms(sqrt(after(N_i))) <= sqrt(K*T)",
        "sum_arms(sqrt(after(N_i))) <= sqrt(K*(T - 1))",
    ),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_a_routine_step_follows(kind, tmp_path):
    assert row_of(PAIRS[kind][0], tmp_path).status == "follows"


@pytest.mark.parametrize("kind", PAIRS)
def test_its_near_miss_does_not(kind, tmp_path):
    assert row_of(PAIRS[kind][1], tmp_path).status == "gap"
