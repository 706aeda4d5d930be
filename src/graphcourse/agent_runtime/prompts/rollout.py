"""Gives each user one version of a prompt, the same in every process."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

from ..core.turn import digest


@dataclass(frozen=True)
class Rollout:
    """`shares` maps each template to its percentage, and `name` reshuffles the users.

    As the last share grows at the cost of the first of two, nobody is moved back.
    """

    shares: Mapping[str, float]
    name: str = ""

    def __post_init__(self) -> None:
        if not math.isclose(sum(self.shares.values()), 100) or min(self.shares.values()) < 0:
            raise ValueError(f"Shares are percentages that add up to 100, not {dict(self.shares)}.")

    def version_for(self, tenant: str | None, user_id: str | None) -> str:
        place = int(digest(self.name, tenant, user_id)[:8], 16) % 10_000 / 100
        limits = zip(self.shares, accumulate(self.shares.values()), strict=True)
        return next(version for version, limit in limits if place < limit)
