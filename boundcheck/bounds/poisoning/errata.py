"""The counterexamples to the printed statements. docs/theory/poisoning/errata.md explains each."""

from boundcheck import Erratum

ERRATA = [
    Erratum(
        "thm1.pulls",
        "erratum-1",
        "thm1.pulls.repaired",
        reason="If the cost counts only changed actions, the target can be pulled fewer than "
        "T - cost times, since a pull of the decoy may miss it for free (erratum 1).",
        grade="our reading",
        remark_on=["thm1"],
    ),
    Erratum(
        "lemma1",
        "erratum-2",
        "lemma1.repaired",
        reason="Its proof applies Azuma's inequality to terms that are not martingale differences "
        "and loses a factor sqrt(d), so it fails in dimension 401 (erratum 2).",
        grade="firm",
    ),
    Erratum(
        "lemma2",
        "erratum-2-lemma2",
        "lemma2.repaired",
        reason="Its proof applies Azuma's inequality to terms that are not martingale differences "
        "and loses a factor sqrt(d), so it fails in dimension 1,001 (erratum 2).",
        grade="firm",
    ),
    Erratum(
        "link.potential.printed",
        "erratum-3",
        "link.gains",
        reason="It needs lambda >= L^2, and the paper assumes only lambda >= L (erratum 3).",
        grade="gap",
        remark_on=["thm1", "thm2"],
    ),
    Erratum(
        "thm3",
        "erratum-6",
        "thm3.repaired",
        reason="Its bound omits the agent's J forced pulls of each arm, which alone can cost more "
        "(erratum 6).",
        grade="firm",
    ),
    Erratum(
        "thm4",
        "erratum-6-scaled",
        "thm4.repaired",
        "erratum-6-scaled-repaired",
        reason="Its bound omits the agent's J forced pulls of each arm, and inherits the factor "
        "that Lemma 8 loses (errata 6 and 9).",
        grade="firm",
    ),
    Erratum(
        "thm4",
        "erratum-6-thm4",
        "thm4.repaired",
        reason="The forced pulls alone break it, given 8*10^7 rounds (erratum 6).",
        grade="firm",
        slow=True,
    ),
    Erratum(
        "lemma5",
        "erratum-7",
        "lemma5.repaired",
        "erratum-7-repaired",
        reason="The agent's estimate can leave the region where the link's slope is at least c_mu, "
        "and its error then outgrows the width (erratum 7).",
        grade="firm",
    ),
    Erratum(
        "lemma6",
        "erratum-8",
        "lemma6.repaired",
        "erratum-8-repaired",
        reason="It ignores mu(0): adding a constant to the link adds to the attacker's error, and "
        "not to its width (erratum 8).",
        grade="firm",
    ),
    Erratum(
        "lemma7",
        "erratum-8-lemma7",
        "lemma7.repaired",
        reason="It needs the intervals of Lemma 6. Where those fail, an attacker that acts during "
        "the forced pulls settles on the wrong decoy (erratum 8).",
        grade="our reading",
    ),
    Erratum(
        "lemma8",
        "erratum-9",
        "lemma8.repaired",
        "erratum-9-repaired",
        reason="It drops a factor 1/c_mu from its own proof, so its width is too small when the "
        "link's slope is small (erratum 9).",
        grade="firm",
    ),
    Erratum(
        "prop2.proof",
        "erratum-10-alpha",
        "prop2.repaired",
        reason="The proof takes a non-target pull to lose c_mu gamma, but it may lose only alpha "
        "times that. The proposition's o(T) absorbs the factor (erratum 10).",
        grade="gap",
        remark_on=["prop2"],
    ),
]
