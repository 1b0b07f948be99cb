"""Keeps the best instances of each kind, so that the search does not settle on one kind.

This is MAP-Elites (Mouret and Clune, "Illuminating Search Spaces by Mapping Elites"). A kind whose
offspring stop improving gets ever fewer of them.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from boundcheck.hunt.trials import Character, Trial

CHEAPEST_WORK, WORK_FACTOR = 6e6, 4
"""The nanoseconds of a run in the first tier of cost, and the step to the next tier."""

_MEMBERS = 3
_REAL_GAIN = 0.02  # of the ratio; creeping from 0.99 to 0.999 is none
_PATIENCE_OF_A_NICHE, _PATIENCE_OF_A_FAMILY = 15, 200  # so many fruitless offspring halve a share
_HEAVY_PRIOR = 1.0
_INTEREST: dict[Character, float] = {"telling": 1, "idle": 0.2, "vacuous": 0.1}


def tier_of(work: float) -> int:
    return max(0, math.ceil(math.log(work / CHEAPEST_WORK, WORK_FACTOR) - 1e-9))


@dataclass(eq=False)
class Line:
    """Instances that compete with each other, and how long it is since they last improved."""

    members: list[Trial] = field(default_factory=list)
    fruitless: int = 0

    @property
    def score(self) -> float:
        return max((member.score for member in self.members), default=-math.inf)

    def take(self, trial: Trial) -> bool:
        """Keep the trial if it is among the best. Say whether it is a real gain."""
        before = self.score
        self.members = sorted([*self.members, trial], key=lambda each: -each.score)[:_MEMBERS]
        is_gain = trial.score > before + _REAL_GAIN * min(1, abs(1 + before))
        self.fruitless = 0 if is_gain else self.fruitless
        return is_gain


class Family(NamedTuple):
    """Families share out the search whatever their scores, so that none can crowd out another."""

    character: Character
    has_a_heavy_prior: bool


class Niche(NamedTuple):
    family: Family
    tier: int
    log_of_the_dimension: int
    adapts: bool


class Niches:
    def __init__(self) -> None:
        self._niches: defaultdict[Niche, Line] = defaultdict(Line)
        self._families: defaultdict[Family, Line] = defaultdict(Line)

    def __bool__(self) -> bool:
        return bool(self._niches)

    def offer(self, trial: Trial, origin: Niche | None) -> None:
        """`origin` is where its parent is from."""
        family = Family(trial.character, trial.prior > _HEAVY_PRIOR)
        size = round(math.log2(trial.knobs.get("d", 1)))
        niche = Niche(family, tier_of(trial.work), size, bool(trial.knobs.get("adapt")))
        if origin:
            self._niches[origin].fruitless += 1
            self._families[origin.family].fruitless += 1
        self._niches[niche].take(trial)
        if self._families[family].take(trial) and origin:
            self._niches[origin].fruitless = 0

    def pick(self, tier: int | None, rng: np.random.Generator) -> tuple[Niche, Trial]:
        """A parent for an instance of this tier: from it or the one below, if they have any."""
        tiers = () if tier is None else (tier - 1, tier)
        near = [each for each in self._niches if each.tier in tiers] or [*self._niches]
        families = list(dict.fromkeys(niche.family for niche in near))
        shares = [
            _INTEREST[each.character] / (1 + self._families[each].fruitless / _PATIENCE_OF_A_FAMILY)
            for each in families
        ]
        family = families[_by_share(shares, rng)]
        near = [niche for niche in near if niche.family == family]
        near.sort(key=lambda niche: -self._niches[niche].score)
        shares = [
            1 / rank / (1 + self._niches[niche].fruitless / _PATIENCE_OF_A_NICHE)
            for rank, niche in enumerate(near, 1)
        ]
        niche = near[_by_share(shares, rng)]
        members = sorted(self._niches[niche].members, key=lambda member: -member.score)
        return niche, members[_by_share([3**-rank for rank in range(len(members))], rng)]

    def ranked(self) -> list[Trial]:
        """Every member: the telling before the idle and the vacuous, and then by score."""
        members = [member for line in self._niches.values() for member in line.members]
        return sorted(members, key=lambda each: (-_INTEREST[each.character], -each.score))


def _by_share(shares: Sequence[float], rng: np.random.Generator) -> int:
    return int(rng.choice(len(shares), p=np.divide(shares, sum(shares))))
