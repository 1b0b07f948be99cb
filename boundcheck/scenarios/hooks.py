"""Refuses a plug-in that lacks a hook, or has one under a name that would never be called."""

import difflib
import dis
import functools
import inspect
import itertools
import types

from boundcheck.base.errors import InputError
from boundcheck.base.usercode import Reach, codes_in, is_ours
from boundcheck.sim.parts import Adversary, Agent, Attack, Environment, Part, implements

# A plug-in needs one method out of each group.
_REQUIRED: dict[type, list[list[str]]] = {
    Agent: [["choose(t, x)"]],
    Attack: [["act(t, x, arm)", "reward(...)", "shown_context(t, x)"]],
    Adversary: [["place(t, estimates, means)"]],
    Environment: [["draw_instance(rng)"], ["draw_contexts(rng, done, rounds)"]],
}
_LEARNING = {"feedback", "fit", "learn", "observe", "receive", "train", "update"}
_OTHER_WORDS = {  # what other libraries call our hooks
    "start": {"begin", "init", "initialise", "initialize", "reset", "setup"},
    "choose": {"act", "pick", "play", "predict", "pull", "select"},
    "act": {"action", "attack", "play", "poison"},
    "reward": {"corrupt", "poison"},
    "adapt": {"adjust"},
    "place": {"move"},
    "interval": {"confidence"},
}


def require_hooks(part: Part, base: type, title: str) -> None:
    """`title` is what a message calls the part."""
    for group in _REQUIRED[base]:
        if not any(implements(part, method.partition("(")[0]) for method in group):
            raise InputError(f"{title} needs a method {' or '.join(group)}")
    cls, reach = type(part), Reach([type(part)])
    methods = dict(inspect.getmembers(cls, inspect.isfunction))
    own = {name: method for name, method in methods.items() if reach.is_users(method)}
    ours = [each for each in cls.__mro__ if is_ours(each)]
    known = {name for each in ours for name in vars(each)}
    # Those of a built-in parent are hooks too, such as LinUCB's radius.
    hooks = [name for name in methods if name in known and name not in own and name[0] != "_"]
    functions = {*methods.values(), *filter(inspect.isfunction, reach.definitions)}
    for name in sorted(own.keys() - known):
        callers = [each for each in functions if each.__name__ != name]
        if not any(name in _methods_named_in(c) for each in callers for c in codes_in(each)):
            likeness = {hook: _likeness(name, own[name], hook, methods[hook]) for hook in hooks}
            if any(likeness.values()):
                meant = max(hooks, key=likeness.__getitem__)
                raise InputError(
                    f"{cls.__name__}.{name} is never called; did you mean {meant!r}? "
                    f"It takes ({', '.join(_parameters(methods[meant]))})"
                )


def _likeness(name: str, method: types.FunctionType, hook: str, ours: types.FunctionType) -> int:
    """How surely the method was meant as the hook; 0 if nothing suggests it."""
    spelling = name.lower()
    is_close = difflib.SequenceMatcher(None, spelling, hook).ratio() > 0.85
    if is_close or sorted(spelling) == sorted(hook):
        return 4
    if name.startswith("_"):
        return 0
    words, given, wanted = set(spelling.split("_")), _parameters(method), _parameters(ours)
    is_alike = not words.isdisjoint({*hook.split("_"), *_OTHER_WORDS.get(hook, ())})
    if is_alike and len(given) == len(wanted) and (given or hook in words):
        return 3
    if hook in _LEARNING:  # each library has other parameters for it
        has_learning_word = any(spelling.startswith(word) or word in words for word in _LEARNING)
        takes_a_reward = "reward" in given or ("reward" in words and len(given) == len(wanted))
        return 2 * bool((given and has_learning_word) or takes_a_reward)
    return int(given == wanted == ["setting"])


def _parameters(method: types.FunctionType) -> list[str]:
    return list(inspect.signature(method).parameters)[1:]


@functools.lru_cache(maxsize=1024)
def _methods_named_in(code: types.CodeType) -> set[str]:
    """Its strings, and the attributes that it takes of a parameter, such as self, or of super().

    `self.ridge.update` names no method of the plug-in.
    """
    receivers = {*code.co_varnames[: code.co_argcount], *code.co_freevars, *code.co_cellvars}
    names = {each for each in code.co_consts if isinstance(each, str)}
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        loaded = before.argval[-1:] if isinstance(before.argval, tuple) else (before.argval,)
        is_own = before.opname == "CALL" or any(each in loaded for each in receivers)
        is_own |= before.opname == "LOAD_GLOBAL" and before.argval[0].isupper()  # Parent.update
        is_attribute = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
        if step.opname == "LOAD_SUPER_ATTR" or (is_attribute and is_own):
            names.add(step.argval)
    return names
