"""How much training an agent had, and the track that this puts it in."""

from collections.abc import Sequence

import pydantic

from bunny_envs._support.settings import Settings

TRACKS = {"10M": 10_000_000, "100M": 100_000_000}
UNLIMITED = "unlimited"
_OVERRUN = 1.05  # a run stops only at the end of an update


class Budget(Settings):
    """The training that a run's weights record.

    Attributes:
        steps: The decisions that were played, by any seat.
        simulated_steps: Those that a search simulated besides.
        builds_on_others: Whether it began from other weights or had a teacher. Their steps are
            not counted.
    """

    steps: float = pydantic.Field(ge=0)
    simulated_steps: float = pydantic.Field(0, ge=0)
    builds_on_others: bool = False

    def __str__(self) -> str:
        played, simulated = (float(f"{n:.3g}") for n in (self.steps, self.simulated_steps))
        searched = f" and {simulated:,.0f} simulated by search" * (simulated > 0)
        others = ", besides those of the weights that it builds on" * self.builds_on_others
        return f"{played:,.0f} steps{searched}{others}"


def track_of(budgets: Sequence[Budget | None]) -> str:
    """The smallest track that all these runs fit. Steps that a search simulated count too."""
    known = [each for each in budgets if each and not each.builds_on_others]
    if len(known) < len(budgets):
        return UNLIMITED
    most = max(each.steps + each.simulated_steps for each in known)
    return next((name for name, steps in TRACKS.items() if most <= steps * _OVERRUN), UNLIMITED)
