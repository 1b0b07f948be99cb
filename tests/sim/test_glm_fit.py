"""The maximum-likelihood fit against scipy's, and its design matrix against mpmath."""

from dataclasses import replace
from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
import reference_glm
from cases import GLM_AGENT, FormulaLink, scenario, traced
from scipy import optimize

from boundcheck import InputError, simulate
from boundcheck.catalogue.preparing import prepare
from boundcheck.sim.environments.synthetic import Box
from boundcheck.sim.estimators.glm_fit import INFINITY, GlmFit, UnextendedFit
from boundcheck.sim.estimators.gram import Gram
from boundcheck.sim.run import Run

# Each link and its largest score. Over the last two, k/c is 5,500 and 3,000.
LINKS = [("logistic", 2), ("probit", 2), ("asinh(z)", 2), ("logistic", 10), ("exp(z)", 8)]


def setting(link, reach, dim, contexts):
    """For contexts no longer than sqrt(2), of which there are so many; 0 for no end of them."""
    base = Run(prepare(scenario(horizon=2000)), 0).setting
    sizes = {"dim": dim, "L": 2**0.5, "S": reach / 2**0.5, "distinct_contexts": contexts}
    return replace(base, link=FormulaLink(link, 0.0, float(reach)), **sizes)


def responses(rng, mu, xs, noise):
    theta = Box(2, xs.shape[1]).draw_contexts(rng, 0, 1)[0] * mu.reach / 2
    return mu(xs @ theta) + noise * rng.standard_normal(len(xs))


def distance(fit, mu, xs, ys, prior):
    """From scipy's root, in the V-norm: the largest error of any score, over its |x|_V."""
    error = fit.theta[1] - reference_glm.fit(mu, xs, ys, prior)
    return np.sqrt(np.sum((xs @ error) ** 2) + prior * error @ error)


@pytest.mark.parametrize("prior", [0, 1.5])
@pytest.mark.parametrize("dim", [1, 2, 13])
@pytest.mark.parametrize(("link", "reach"), LINKS)
def test_the_fit_is_exact_on_a_finite_context_set(link, reach, dim, prior):
    rng, mu = np.random.default_rng(0), reference_glm.Link(link, reach)
    rows = Box(2, dim).draw_contexts(rng, 0, 20) * rng.uniform(0.3, 1, (20, 1))
    rows[1, :-1] = rows[0, :-1]  # only the last entry tells these two apart
    xs = np.vstack([rows, rng.choice(rows, 180)])
    ys = responses(rng, mu, xs, noise=mu.k)
    fit = GlmFit(setting(link, reach, dim, contexts=20), np.full(3, 100.0), prior)
    for n, (x, y) in enumerate(zip(xs, ys, strict=True), 1):
        fit.update(x, 1, y)
        fit.update(x, 0, -y)  # the arms share one history
        if n >= 20 and n % 9 == 2:
            assert distance(fit, mu, xs[:n], ys[:n], prior) < 1e-7 * mu.k / mu.c, n
    assert (fit.history.used[0], len(fit.history.counts)) == (40, 60)


@pytest.mark.parametrize("prior", [0, 1.5])
@pytest.mark.parametrize("dim", [2, 13])
@pytest.mark.parametrize(("link", "reach"), LINKS)
def test_the_fit_is_within_a_hundredth_of_the_width_on_continuous_contexts(link, reach, dim, prior):
    rng, mu = np.random.default_rng(0), reference_glm.Link(link, reach)
    xs = Box(2, dim).draw_contexts(rng, 0, 1000)
    ys = responses(rng, mu, xs, noise=0.3 * mu.k)
    radius = 0.3  # far below UCB-GLM's at this noise, so the fit has to move its anchor
    fit = GlmFit(setting(link, reach, dim, contexts=0), np.full(3, radius), prior)
    for n, (x, y) in enumerate(zip(xs, ys, strict=True), 1):
        fit.update(x, 1, y)
        if dim < n < 60 or n % 25 == 0:
            assert distance(fit, mu, xs[:n], ys[:n], prior) < 0.01 * radius, n


@pytest.mark.parametrize(
    ("dim", "link", "noise"), [(2, "logistic", 0.01), (2, "probit", 0.3), (13, "asinh(z)", 0.1)]
)
def test_in_a_run_both_players_are_within_a_hundredth_of_their_widths(dim, link, noise):
    environment = {"kind": "synthetic", "arms": 3, "dim": dim, "link": link, "noise": noise}
    agent = GLM_AGENT | {"forced_pulls": 2 * dim}
    run, trace = traced(scenario(environment, "black-box-repaired", 0.2, agent, horizon=3000))
    p, xs, rewards = run.setting, trace["contexts"], trace["reward"]
    mu = reference_glm.Link(link, p.L * p.S)
    for t in range(6 * dim, 3000, 29):
        for arm in range(3):
            pulls, odds = np.flatnonzero(trace["arm"][:t] == arm), trace["probabilities"][arm, :t]
            chances = np.flatnonzero(odds)
            weights = (trace["played"][chances] == arm) / odds[chances]
            weighted = mu(0) + weights * (rewards[chances] - mu(0))
            exact = {
                "agent": reference_glm.fit(mu, xs[pulls], rewards[pulls]),
                "attacker": reference_glm.fit(mu, xs[chances], weighted, p.lam),
            }
            for player, theta in exact.items():
                estimate, width, _ = trace[player][:, arm, t]
                assert abs(estimate - xs[t] @ theta) < 0.01 * width, (t, arm, player)


@pytest.mark.parametrize("dim", [2, 13])
@pytest.mark.parametrize("link", ["logistic", "exp(z)"])
def test_a_singular_design_is_fitted_within_its_span_without_a_ridge(link, dim):
    rng, mu = np.random.default_rng(0), reference_glm.Link(link, 2)
    basis = np.linalg.qr(rng.normal(size=(dim, dim)))[0]
    span, outside = basis[: dim // 2], basis[-1]
    coordinates = rng.choice(
        Box(2, dim // 2).draw_contexts(rng, 0, 20) * rng.uniform(0.3, 1, (20, 1)), 100
    )
    xs, ys = coordinates @ span, responses(rng, mu, coordinates, noise=mu.k)
    fit = GlmFit(setting(link, 2, dim, contexts=20), np.ones(3))
    for x, y in zip(xs, ys, strict=True):
        fit.update(x, 1, y)
    assert span @ fit.theta[1] == pytest.approx(reference_glm.fit(mu, coordinates, ys), abs=1e-8)
    assert fit.norm(xs[0], 1) ** 2 == pytest.approx(xs[0] @ np.linalg.pinv(xs.T @ xs) @ xs[0])
    assert fit.norm(xs[0] + 1e-6 * outside, 1) == fit.norm(xs[0], 0) == np.inf


def fitted(cls, samples, link="logistic", start=0.0):
    fit = cls(setting(link, 4, dim=1, contexts=5), np.ones(3))
    for x, y in samples:
        fit.theta[1] = start
        fit.update(np.array([float(x)]), 1, float(y))
    return fit


@pytest.mark.parametrize("sign", [1, -1])
def test_separable_samples_have_no_root_unless_the_link_is_extended(sign):
    samples = [(sign, 1), (-sign, 0)]
    fit = fitted(UnextendedFit, samples)
    assert (fit.theta[1, 0], fit.rootless[0]) == (sign * INFINITY, 2)
    xs, ys = np.array(samples, float).T
    root = reference_glm.fit(reference_glm.Link("logistic", 4), xs[:, None], ys)
    assert fitted(GlmFit, samples).theta[1] == pytest.approx(root)


@pytest.mark.parametrize("start", [3.0, -3.0, 800.0, INFINITY])
def test_the_fit_converges_from_where_plain_newton_diverges(start):
    assert fitted(UnextendedFit, [(1, 1), (1, 0)], start=start).theta[1, 0] == pytest.approx(0)


def test_the_extended_fit_comes_back_from_the_flat_end_of_the_link():
    assert fitted(GlmFit, [(1, 1)]).theta[1, 0] > 3
    assert fitted(GlmFit, [(1, 1), (1, 0)]).theta[1, 0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("link", ["logistic", "probit", "asinh(z)", "exp(z)"])
def test_the_unextended_fit_matches_scipy_on_contexts_of_either_sign(link):
    rng, mu = np.random.default_rng(0), reference_glm.LINKS[link][0]
    xs = rng.choice([-1, -0.4, 0, 0.2, 1], 60)
    ys = mu(-1.5 * xs) + 0.1 * rng.standard_normal(60)
    root = optimize.brentq(lambda theta: xs @ (ys - mu(xs * theta)), -50, 50)
    fit = fitted(UnextendedFit, zip(xs, ys, strict=True), link)
    assert fit.theta[1, 0] == pytest.approx(root, abs=1e-9)


def test_a_history_too_large_for_memory_is_refused_before_the_run():
    environment = {"kind": "synthetic", "arms": 3, "dim": 2, "link": "logistic"}
    with pytest.raises(InputError, match=r"horizon: .* 80\.0 GB"):
        simulate(scenario(environment, agent=GLM_AGENT, horizon=10**9), jobs=1)


@pytest.mark.parametrize(("link", "contexts", "rows"), [("logistic", 5, 15), ("2*z + 1", 0, 0)])
def test_only_a_curved_link_on_continuous_contexts_keeps_every_sample(link, contexts, rows):
    endless = replace(setting(link, 2, 2, contexts), horizon=10**12)
    assert len(GlmFit(endless, np.ones(3)).history.counts) == rows


@pytest.mark.parametrize(
    ("x", "times", "lam"), [((0.6, 0.8), 20_000, 1e-8), ((3e8, 7e8), 2, 1.0)], ids=["tiny", "huge"]
)
def test_the_design_stays_exact_where_sherman_morrison_does_not(x, times, lam):
    design = Gram(
        SimpleNamespace(dim=2, specialised=False, per_arm=lambda one: np.array([one] * 2)), lam
    )
    for _ in range(times):
        design.add(np.array(x), 1, 1.0)
    with mpmath.workdps(60):
        column = mpmath.matrix(x)
        variance = (column.T * (lam * mpmath.eye(2) + times * column * column.T) ** -1 * column)[0]
    assert design.norm(np.array(x), 1) ** 2 == pytest.approx(float(variance), rel=1e-9, abs=0)
