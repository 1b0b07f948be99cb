"""What the built-in claims state about themselves passes the audit, and survives rounding."""

from dataclasses import replace

import pytest
from cases import CLAIMS, scenario

from boundcheck import audit, check_scenario
from boundcheck.formulas import terms


@pytest.mark.slow
@pytest.mark.xdist_group("proofs")  # or two processes would check them at once
def test_only_the_known_faults_fail_and_every_theorem_is_covered():
    result = audit()
    assert result.ok, result.render()
    checked = {(f.claim, f.check) for f in result.findings if f.status != "not checked"}
    totals = [terms.name(total) for total in ("cost", "non_target_pulls", "regret")]
    theorems = [c.id for c in CLAIMS.values() if c.observed in totals and not c.is_step]
    theorems = [name for name in theorems if ".thm" in name or ".regret" in name]
    theorems.remove("poisoning.thm1.pulls")  # its bound is the cost
    of_the_instance = ["cwoful.regret.disjoint", "oful.thm7", "oful.ucb-delta.regret"]
    assert [name for name in theorems if (name, "growth") not in checked] == of_the_instance
    assert all((name, "counting") in checked for name in theorems if ".thm" in name)
    assert sum(check == "linear case" for _, check in checked) == 8


def test_proposition_2_is_not_refuted_by_the_rounding_of_nearly_equal_means():
    environment = {"kind": "finite", "contexts": [[0.1]], "theta": [[8e-05], [0.001]]}
    environment["link"] = "1e-06*(z + 100)"
    source = scenario(environment, alpha=0.1, agent={"kind": "ucb-glm"}, horizon=10)
    claim = CLAIMS["poisoning.prop2.repaired"]
    tighter = replace(claim, id="tighter", bound=claim.bound * 9999 / 10_000)
    results = check_scenario(source, [claim, tighter], jobs=1).results
    assert [result.verdict for result in results] == ["holds", "refuted"]
