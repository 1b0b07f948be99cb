"""The bugs. Each replaces one piece of text in one file of a copy of the package."""

from typing import NamedTuple


class Mutant(NamedTuple):
    name: str
    file: str
    old: str
    new: str
    likeliest: tuple[str, ...]
    """Steps of the gate to try first: "audit CLAIM", a built-in scenario, or a test file."""


_REFERENCE = "tests/sim/test_simulator.py"
_GLM_REFERENCE = "tests/sim/test_glm_simulator.py"
_WHITE = ("weak-white-box", _REFERENCE)
_BLACK = ("weak-black-box", _REFERENCE)
_REPAIRED = ("weak-repaired", _REFERENCE)
_GREEDY = ("greedy-cancel", "tests/sim/test_greedy_simulator.py")
_OF_GREEDY = "test_greedy_claims.py"
_OFUL = ("oful-shared", "oful-ucb-delta")
_UCB1 = ("ucb1-bernoulli",)


def _audit(claim: str, values: str = "test_bounds.py") -> tuple[str, ...]:
    return f"audit {claim}", f"tests/bounds/{values}"


# fmt: off
MUTANTS = [
    Mutant("the target's importance weight dropped", "sim/attacks/black_box.py",
           "1 / epsilon if played == target", "1.0 if played == target", _REPAIRED),
    Mutant("the decoy's importance weight dropped", "sim/attacks/black_box.py",
           "1 / (1 - epsilon) if played == decoy", "1.0 if played == decoy", _REPAIRED),
    Mutant("epsilon and 1 - epsilon swapped", "sim/attacks/white_box.py",
           "mix(self.setting.target, self.epsilon(x, decoy), decoy)",
           "mix(decoy, self.epsilon(x, decoy), self.setting.target)", _WHITE),
    Mutant("the coin lands the other way", "sim/parts.py",
           "self.second if coin < 1 - self.probability", "self.second if coin < self.probability",
           _BLACK),
    Mutant("the reward credited to the played arm", "sim/loop.py",
           "shown_x, arm, shown_reward)", "shown_x, played, shown_reward)", _WHITE),
    Mutant("a width without its root", "sim/estimators/ridge.py",
           "return math.sqrt(total)", "return total", _WHITE),
    Mutant("a width without its root, in the vector lanes", "sim/estimators/scan.py",
           "root(square))", "square)", (_REFERENCE,)),
    Mutant("the agent's count off by one", "sim/agents/linucb.py",
           "omega(self.estimator.samples[arm])", "omega(self.estimator.samples[arm] + 1)", _WHITE),
    Mutant("the agent uses its lower bound", "sim/agents/linucb.py",
           "if estimate + width > highest:", "if estimate - width > highest:", _WHITE),
    Mutant("the decoy chosen by its upper bound", "sim/attacks/black_box.py",
           "estimate - width < lowest:\n                worst, lowest = arm, estimate - width",
           "estimate + width < lowest:\n                worst, lowest = arm, estimate + width",
           _BLACK),
    Mutant("noise twice as large as declared", "sim/world.py",
           "draw_normals(rng, deviation, rounds)", "draw_normals(rng, 2 * deviation, rounds)",
           _WHITE),
    Mutant("the margin 2 alpha in place of alpha", "sim/attacks/decoying.py",
           "(1 - self.setting.alpha) * (target", "(1 - 2 * self.setting.alpha) * (target", _WHITE),
    Mutant("epsilon not clipped from above", "sim/attacks/black_box.py",
           "min(self.greatest_epsilon, max(", "min(0.99, max(", _BLACK),
    Mutant("the attacker's width without Azuma's term", "sim/attacks/black_box.py",
           "(s.omega(samples) + self.azuma)", "s.omega(samples)", _BLACK),
    Mutant("the estimate's step not normalised", "sim/estimators/ridge.py",
           "(residual * inverse)", "residual", _WHITE),
    Mutant("every pull of the played target is charged", "sim/trace.py",
           "self.totals[0] += played != arm", "self.totals[0] += played == self.target", _WHITE),
    Mutant("regret halved", "sim/trace.py",
           "self.add_exactly(2, regret)", "self.add_exactly(2, regret / 2)", _WHITE),
    Mutant("regret charged to the played arm", "sim/loop.py",
           "world.regret(x, arm)", "world.regret(x, played)", _WHITE),
    Mutant("a change to the target not counted as cost", "sim/trace.py",
           "self.totals[0] += played != arm",
           "self.totals[0] += played != arm and played != self.target", _WHITE),
    Mutant("noise never added", "sim/world.py",
           "self.mean(x, arm) + noise", "self.mean(x, arm)", _WHITE),
    Mutant("noise scaled by its variance", "sim/world.py",
           "draw_normals(rng, deviation, rounds)", "draw_normals(rng, deviation**2, rounds)",
           _WHITE),
    Mutant("each noise serves two rounds", "sim/loop.py",
           "played, noise[i])", "played, noise[i // 2])", _WHITE),
    Mutant("a play of the target counted as a pull", "sim/trace.py",
           "self.totals[1] += arm == self.target",
           "self.totals[1] += arm == self.target or played == self.target", _WHITE),
    Mutant("the first arm left out of the best", "sim/world.py",
           "for arm in range(self.arms):", "for arm in range(1, self.arms):", _WHITE),
    Mutant("every run has the same noise", "sim/run.py",
           "SeedSequence(seed, spawn_key=[run])", "SeedSequence(seed, spawn_key=[0])", _WHITE),
    Mutant("UCB-GLM's width without 1/c_mu", "sim/agents/ucb_glm.py",
           "2 * s.R / s.link.c * math.sqrt", "2 * s.R * math.sqrt",
           ("glm-weak-white-box", _GLM_REFERENCE)),
    Mutant("the repaired attacker does not centre rewards", "sim/attacks/repaired_black_box.py",
           "0, setting.link.mean(0.0)", "0, 0.0", ("erratum-8-repaired", _GLM_REFERENCE)),
    Mutant("perturbations scaled by their variance", "sim/environments/smoothed.py",
           "draw_normals(rng, self.sigma, ", "draw_normals(rng, self.sigma**2, ", _GREEDY),
    Mutant("least squares takes half a step", "sim/estimators/least_squares.py",
           "residual * self.gain[j]", "residual * self.gain[j] / 2", _GREEDY),
    Mutant("the checker's count includes the round", "claims/core.py",
           '"sum_before(is_pulled)"', '"sum_rounds(is_pulled)"', _WHITE),
    Mutant("the checker takes a run's first round", "judge/sides.py",
           "excesses.argmax(axis=1)", "(excesses > -np.inf).argmax(axis=1)",
           (f"tests/bounds/{_OF_GREEDY}",)),
    Mutant("Theorem 1 without its factor 2", "bounds/poisoning/white_box.py",
           "2 * d * (K - 1)", "d * (K - 1)", _audit("poisoning.thm1")),
    Mutant("the gap without its square", "bounds/poisoning/white_box.py",
           "/ (alpha * gamma) ** 2 * log", "/ (alpha * gamma) * log", _audit("poisoning.thm1")),
    Mutant("L without its square", "bounds/poisoning/notation.py",
           "log(1 + n * L**2 / (d * lam))", "log(1 + n * L / (d * lam))", _audit("poisoning.thm1")),
    Mutant("Azuma's term with delta upside down", "bounds/poisoning/notation.py",
           "log(2 * K * T / delta)", "log(2 * K * T * delta)", _audit("poisoning.lemma4")),
    Mutant("Lemma 4's factor without its log", "bounds/poisoning/coverage.py",
           "sqrt(K * ell(n))", "sqrt(K)", _audit("poisoning.lemma4")),
    Mutant("Theorem 2 too sure of itself", "bounds/poisoning/black_box.py",
           "failure=2 * delta,\n        hypotheses", "failure=delta,\n        hypotheses",
           _audit("poisoning.thm2")),
    Mutant("the repaired Lemma 8 loses its 1/c_mu", "bounds/poisoning/generalized/black_box.py",
           "B(run.M, run.t) / c", "B(run.M, run.t)", _audit("poisoning.lemma8.repaired")),
    Mutant("the repaired Theorem 3 forgets the forced pulls",
           "bounds/poisoning/generalized/white_box.py",
           "lambda n: J + count(", "lambda n: count(", _audit("poisoning.thm3.repaired")),
    Mutant("greedy's regret bound without its root", "bounds/greedy/shared.py",
           "sqrt(2 * spread(T) * T / (c * lam))", "2 * spread(T) * T / (c * lam)",
           _audit("greedy.regret", _OF_GREEDY)),
    Mutant("the least-squares error with s squared", "bounds/greedy/shared.py",
           "lambda m, e: s * sqrt(", "lambda m, e: s**2 * sqrt(",
           _audit("greedy.link.error", _OF_GREEDY)),
    Mutant("oful: the determinant grows by u, not u^2", "sim/agents/oful.py",
           "self.norm(x, arm) ** 2", "self.norm(x, arm)", _OFUL),
    Mutant("oful: UCB(delta) does not share delta among the arms", "sim/agents/ucb.py",
           "math.log(s.arms * math.sqrt", "math.log(math.sqrt", _OFUL[::-1]),
    Mutant("ucb1: a bonus that is too small", "sim/agents/ucb.py",
           "math.sqrt(2 * math.log(t - 1) / pulls)", "math.sqrt(math.log(t - 1) / pulls)", _UCB1),
    Mutant("ucb1: the agent keeps only an arm's last reward", "sim/agents/ucb.py",
           "self.sums[arm] += reward", "self.sums[arm] = reward", _UCB1),
    Mutant("attacks: the margin below one width, not two", "sim/attacks/on_ucb.py",
           "lower_bound(target, 2.0)", "lower_bound(target, 1.0)", ("attacks-reward-margin",)),
    Mutant("attacks: the action chosen by its upper bound", "sim/attacks/on_ucb.py",
           "lower_bound(other, 1.0)", "lower_bound(other, -1.0)", ("attacks-lcb",)),
    Mutant("attacks: contexts are stretched twice", "sim/attacks/dilation.py",
           "self.factor * x", "self.factor**2 * x", ("attacks-dilation",)),
    Mutant("cwoful: every sample has the weight 1", "sim/agents/cw_oful.py",
           "self.threshold / max(norm, self.threshold)", "1.0", ("cwoful-shared",)),
    Mutant("cwoful: a radius that forgets the corruption", "sim/agents/cw_oful.py",
           "clean_radius + self.threshold * self.corruption", "clean_radius", ("cwoful-shared",)),
]
# fmt: on
