"""Short ways to write a proof in TOML and to check it."""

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
