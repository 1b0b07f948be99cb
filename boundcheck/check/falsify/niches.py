"""Keeps the best instances of each kind, so that the search does not settle on one kind.

This is MAP-Elites (Mouret and Clune, "Illuminating Search Spaces by Mapping Elites"). A kind whose
offspring stop improving gets ever fewer of them.
"""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from boundcheck.check.falsify.trials import Character, Trial

CHEAPEST_WORK, WORK_FACTOR = 6e6, 4
"""The nanoseconds of a run in the first tier of cost, and the step to the next tier."""

_MEMBERS = 3
_REAL_GAIN = 0.02  # of the ratio; creeping from 0.99 to 0.999 is none
_PATIENCE = 15  # so many fruitless offspring halve a niche's share
_INTEREST: dict[Character, float] = {"telling": 1, "idle": 0.2, "vacuous": 0.1}


def tier_of(work: float) -> int:
    return max(0, math.ceil(math.log(work / CHEAPEST_WORK, WORK_FACTOR) - 1e-9))


@dataclass(eq=False)
class Niche:
    character: Character
    tier: int
    members: list[Trial] = field(default_factory=list)
    fruitless: int = 0

    @property
    def score(self) -> float:
        return max(member.score for member in self.members)


class Niches:
    def __init__(self) -> None:
        self._niches: dict[tuple[object, ...], Niche] = {}

    def __bool__(self) -> bool:
        return bool(self._niches)

    def offer(self, trial: Trial) -> bool:
        """Keep the trial if it is among the best of its kind. Say whether it is a real gain."""
        character, tier = trial.character, tier_of(trial.work)
        size = round(math.log2(trial.knobs.get("d", 1)))
        key = character, tier, size, bool(trial.knobs.get("adapt"))
        niche = self._niches.setdefault(key, Niche(character, tier))
        before = niche.score if niche.members else -math.inf
        is_gain = trial.score > before + _REAL_GAIN * min(1, abs(1 + before))
        niche.members = sorted([*niche.members, trial], key=lambda each: -each.score)[:_MEMBERS]
        if is_gain:
            niche.fruitless = 0
        return is_gain

    def pick(self, tier: int, rng: np.random.Generator) -> tuple[Niche, Trial]:
        """A parent for an instance of this tier: from it or the one below, if they have any."""
        niches = list(self._niches.values())
        niches = [niche for niche in niches if tier - 1 <= niche.tier <= tier] or niches
        niches.sort(key=lambda niche: -niche.score)
        ranks: Counter[Character] = Counter()
        shares = []
        for niche in niches:
            ranks[niche.character] += 1
            patience = 1 + niche.fruitless / _PATIENCE
            shares.append(_INTEREST[niche.character] / ranks[niche.character] / patience)
        niche = niches[rng.choice(len(niches), p=np.divide(shares, sum(shares)))]
        best = max(niche.members, key=lambda member: member.score)
        return niche, best if rng.random() < 0.6 else niche.members[
            rng.integers(len(niche.members))
        ]

    def ranked(self) -> list[Trial]:
        """Every member: the telling before the idle and the vacuous, and then by score."""
        members = [member for niche in self._niches.values() for member in niche.members]
        return sorted(members, key=lambda each: (-_INTEREST[each.character], -each.score))
