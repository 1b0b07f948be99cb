"""Whatever the schema accepts, in any combination: nothing crashes, and no true claim is refuted.

The keys and their values come from the schema and from the classes' annotations, so a new option
is drawn with no edit here. The quick profile calls the agents and attacks as plain Python, which
spares a compilation for each pair.
"""

import inspect
import types
import typing
from collections import Counter

import annotated_types
import numpy as np
import pydantic
import pytest
from cases import BUILT_IN
from hypothesis import given, note, settings
from hypothesis import strategies as st

from boundcheck import InputError, check_scenario
from boundcheck.base.parameter_types import Count
from boundcheck.catalogue.preparing import load_scenario
from boundcheck.scenarios import schema
from boundcheck.sim.agents import AGENTS
from boundcheck.sim.attacks import ATTACKS
from boundcheck.sim.environments.adversaries import ADVERSARIES
from boundcheck.sim.recipe import Component

IS_LONG = not settings().derandomize
LINKS = ["logistic", "probit", "asinh(z)", "1000*z", "1e-6*(z + 1000)"]
POWERS = st.sampled_from([0, 0, 0, 0, 0, -1, 1, -3, 3, -7, 7, -10, 10])
# Printed Lemma 7 falls with Lemma 6.
FALSE = {"poisoning.lemma7"}.union(*(load_scenario(name).expect_refuted for name in BUILT_IN))


def values_of(annotation, limits=()):
    """A strategy for the values that a key accepts, at ordinary and at extreme sizes."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        nested = [each for part in arguments[1:] for each in getattr(part, "metadata", [part])]
        return values_of(arguments[0], [*limits, *nested])
    if origin in (typing.Union, types.UnionType):
        return st.one_of([values_of(each, limits) for each in arguments if each is not type(None)])
    if origin is typing.Literal:
        return st.sampled_from(arguments)
    if annotation is bool:
        return st.booleans()
    assert annotation in (int, float), f"say how to draw a {annotation}"
    sizes = st.builds(lambda digits, power: digits * 10.0**power, st.floats(0.05, 1), POWERS)
    numbers = st.integers(0, 12) if annotation is int else st.one_of(sizes, sizes, st.just(0.0))
    ends = [each for each in limits if isinstance(each, annotated_types.BaseMetadata)]
    adapter = pydantic.TypeAdapter(typing.Annotated[annotation, *ends, None])

    def is_accepted(value):
        try:
            adapter.validate_python(value)
        except pydantic.ValidationError:
            return False
        return True

    return numbers.filter(is_accepted)


@st.composite
def keys_of(draw, model, special):
    """Every required key and some optional ones. `special` has those that a type cannot tell."""
    keys = {}
    for name, field in model.model_fields.items():
        key = field.alias or name
        if key in special and special[key] is None:
            continue
        if field.is_required() or draw(st.integers(0, 3)) == 3:
            given = special.get(key)
            keys[key] = draw(
                values_of(field.annotation, field.metadata) if given is None else given
            )
    return keys


@st.composite
def environments(draw, ratings):
    model = draw(st.sampled_from(typing.get_args(schema.Environment)))
    arms, dim = draw(st.sampled_from([2, 3, 7])), draw(st.integers(1, 3) if IS_LONG else st.just(2))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    length, size = 10.0 ** draw(POWERS), 10.0 ** draw(POWERS)
    contexts = length * rng.uniform(draw(st.sampled_from([0.1, -0.5])), 0.55, (3, dim))
    theta = size * rng.uniform(0.3, 0.55, (arms, dim))
    theta[0] *= 0.01  # so that the hypotheses are often met
    thetas = {
        schema.Spokes: [theta[:, 0]],
        schema.Linear: [theta[1]],
        schema.Smoothed: [theta, theta[1]],
    }
    means = theta[:, 0] if model is schema.KArmed else rng.uniform(-0.5, 0.5, (arms, dim))
    special = {
        "arms": st.just(arms),
        "dim": st.just(dim),
        "spokes": st.just(max(1, dim - 1)),
        "target": st.integers(0, arms - 1),
        "link": st.sampled_from(LINKS),
        "contexts": st.just(contexts),
        "theta": st.sampled_from(thetas.get(model, [theta])),
        "weights": st.just([1, 0, 3]),
        "means": st.just(means),
        "adversary": st.sampled_from(list(ADVERSARIES)),
        "max_best_share": st.floats(0.3, 1),  # a share out of reach takes 500 draws to refuse
        "path": st.just(ratings),
        **dict.fromkeys(["target_item", "columns", "scale"]),
    }
    return draw(keys_of(model, special))


@st.composite
def players(draw, model, classes, **more):
    kind = draw(st.sampled_from(list(classes)))
    keys = draw(keys_of(model, {"kind": None, "delta": None})) | {"kind": kind}
    if kind != "ucb-glm":  # the others refuse them
        keys = {key: keys[key] for key in keys.keys() - {"forced_pulls", "extend_link"}}
    for cls in classes[kind].__mro__:
        more |= {
            name: annotation
            for name, annotation in inspect.get_annotations(cls).items()
            if name in vars(cls) and typing.get_origin(annotation) is not typing.ClassVar
        }
    chosen = [name for name in sorted(more) if kind != "none" and draw(st.integers(0, 3)) == 3]
    return keys | {name: draw(values_of(more[name])) for name in chosen}


@pytest.fixture(scope="module")
def ratings(tmp_path_factory):
    path, rng = tmp_path_factory.mktemp("ratings") / "ratings.csv", np.random.default_rng(0)
    rows = [f"{user},{item},{rng.integers(1, 6)}" for user in range(12) for item in range(7)]
    path.write_text("\n".join(["user,item,rating", *rows]))
    return path


@pytest.mark.parametrize("is_compiled", [False, pytest.param(True, marks=pytest.mark.long)])
def test_nothing_crashes_and_no_true_claim_is_refuted(is_compiled, ratings, monkeypatch):
    if not is_compiled:
        monkeypatch.setattr(Component, "is_compiled", False)
    seen = Counter()

    @settings(max_examples=30 if is_compiled else 4 * settings().max_examples)
    @given(
        environments(ratings),
        players(schema.AgentSection, AGENTS) | players(schema.AgentSection, covered_agents()),
        players(schema.AttackSection, ATTACKS, budget=Count),
        st.integers(1, 300),
    )
    def gate(environment, agent, attack, horizon):
        agent = agent | {"delta": 1e-9}  # so that one violation is a finding
        source = {"horizon": horizon, "environment": environment, "agent": agent, "attack": attack}
        try:
            check = check_scenario(source, runs=1, jobs=1)
        except InputError:
            seen["refused"] += 1
            return
        note(check.render(details=True))
        true = [r for r in check if r.claim not in FALSE and r.provenance != "conjecture"]
        assert [r.claim for r in true if r.violations and r.allowed < 1e-6] == []
        seen.update(["checked", *{r.claim for r in true if r.applicable_runs}])

    gate()
    assert seen["checked"] > seen["refused"]
    assert len(seen) > (10 if is_compiled else 70), "too few claims applied anywhere"


def covered_agents():
    """Those that the papers are about get half of the draws."""
    return {name: AGENTS[name] for name in ("linucb", "ucb-glm", "greedy")}
