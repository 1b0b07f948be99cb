"""A hook under another name is refused, since the plug-in would run without it."""

import pytest
from cases import scenario

from boundcheck import Adversary, Agent, Attack, Environment, InputError, LinUCB, WhiteBox
from boundcheck.catalogue.preparing import prepare

REQUIRED = {
    Agent: "def choose(self, t, x): self.counts.update([t]); return 0",
    Attack: "def act(self, t, x, arm): return arm",
    Adversary: "def place(self, t, estimates, means): ...",
    Environment: "def draw_instance(self, rng): ...\n def draw_contexts(self, rng, done, n): ...",
}


def prepared(base, methods):
    role = next(each for each in REQUIRED if issubclass(base, each)).__name__.lower()
    module = {"__name__": "mine", "Base": base}
    exec(f"class Mine(Base):\n {REQUIRED.get(base, '')}\n {methods}", module)
    source = "greedy-cancel" if base is Adversary else scenario()
    return prepare(source, **{role: module["Mine"]})


@pytest.mark.parametrize(
    ("base", "method", "hook"),
    [
        (Agent, "update(self, t, x, arm, reward): self.ridge.update(x, arm, reward)", "learn"),
        (Agent, "update(self, a, r): ...", "learn"),
        (Agent, "observe(self, t, x, arm, r): ...", "learn"),
        (Agent, "partial_fit(self, decisions, rewards): ...", "learn"),
        (Agent, "digest(self, arm, reward): ...", "learn"),
        (Agent, "on_reward(self, t, x, arm, r): ...", "learn"),
        (Agent, "Learn(self, *what): ...", "learn"),
        (Agent, "reset(self, s): ...", "start"),
        (Agent, "configure(self, setting): ...", "start"),
        (Agent, "confidence_interval(self, x, arm): ...", "interval"),
        (LinUCB, "update(self, t, x, arm, reward): ...", "learn"),
        (LinUCB, "select_arm(self, t, x): ...", "choose"),
        (LinUCB, "raduis(self, arm): ...", "radius"),
        (Attack, "learn(self, t, x, arm, played, reward): ...", "observe"),
        (Attack, "shown_reward(self, t, x, arm, played, reward): ...", "reward"),
        (Attack, "poison_context(self, t, x): ...", "shown_context"),
        (WhiteBox, "choose_decoy(self, x): ...", "decoy"),
        (Adversary, "update(self, t, x, arm, played, reward): ...", "observe"),
        (Environment, "update(self, t, x, arm, played, reward): ...", "observe"),
        (Environment, "adapt_context(self, t, x): ...", "adapt"),
        (Environment, "get_facts(self): ...", "facts"),
    ],
)
def test_a_near_miss_names_the_hook(base, method, hook):
    with pytest.raises(InputError, match=f"never called; did you mean '{hook}'"):
        prepared(base, f"def {method}")


@pytest.mark.parametrize(
    "methods",
    [
        "def update(self, arm, reward): ...\n def learn(self, t, x, arm, reward): ...",
        "def update(self, t): ...\n def choose(self, t, x): return [self.update(t) for _ in x][0]",
        "def update(self, t): ...\n def choose(self, t, x): return getattr(self, 'update')(t)",
        "def summary(self): ...\n def plot(self, axes): ...\n def reset(self): ...",
    ],
)
def test_other_methods_are_the_users_own_affair(methods):
    assert prepared(Agent, methods).agent.label == "Mine"
