"""Making sure that saved games were played by the agents that now go on with them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from bunny_envs._support.identity import UNKNOWN
from bunny_envs._support.settings import Settings
from bunny_envs._support.text import one_line
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.arena.matches.plan import Block
from bunny_envs.arena.matches.referee import BlockResult, play_block
from bunny_envs.arena.matches.runner import Fixture
from bunny_envs.errors import InputError

_OPENING = 6  # the moves of each game that are asked again where a whole block is not


class AgentRecord(Settings):
    """What a folder knows about one of its agents."""

    description: str
    identity: str  # `UNKNOWN` in a folder of an earlier release
    stamp: str  # what its blocks' checksums cover. It never changes
    assumed_same: bool = False  # whether a run went on without the check

    @classmethod
    def of(cls, entrant: Entrant) -> "AgentRecord":
        identity = entrant.identity(probe=False)
        return cls(description=entrant.description, identity=identity, stamp=identity)


def recognise(
    folder: Path,
    stored: Mapping[Entrant, AgentRecord],
    fixtures: Sequence[Fixture],
    *,
    assume_same: bool,
    device: str | None = None,
) -> dict[Entrant, AgentRecord]:
    """Refuse an agent that is not the one in its `stored` record, and return the records to keep.

    Weights and code must match. The user's code may also read files or call a server, so it must
    then repeat a saved block of `fixtures`, as must an agent whose identity was not stored.
    """
    records, doubted = {}, []
    for entrant, old in stored.items():
        now = AgentRecord.of(entrant)
        is_proven = entrant.is_data and now.identity == old.identity
        assumed = old.assumed_same or (assume_same and not is_proven)
        records[entrant] = now.model_copy(update={"stamp": old.stamp, "assumed_same": assumed})
        if not (is_proven or assume_same):
            doubted.append(entrant)
            if old.identity not in (now.identity, UNKNOWN) or _has_other_weights(entrant, old):
                was = one_line(old.description) if old.description != now.description else ""
                problem = "differs in its weights or code" + (was and f", and was {was!r}")
                raise _refusal(folder, [entrant], problem)
    for fixture, block, saved, playing in _evidence(fixtures, doubted):
        is_brief = any(one.costly for one in playing) or all(one.is_data for one in playing)
        steps = _OPENING if is_brief else None
        again = play_block(fixture.plan, fixture.entrants, block, device, steps)
        if not all(map(np.array_equal, _moves(again, steps), _moves(saved, steps))):
            error = f" ({again.reasons[again.errors][0]})" if again.errors.any() else ""
            raise _refusal(folder, playing, f"does not repeat its saved moves{error}")
    return records


def _has_other_weights(entrant: Entrant, old: AgentRecord) -> bool:
    """Earlier releases ended a stamp with the fingerprint of any weights in our own format."""
    is_comparable = old.identity == UNKNOWN and entrant.is_data and not entrant.is_slice
    weights = entrant.fingerprint() if is_comparable and ".zip" not in entrant.description else ""
    return not old.stamp.endswith(weights)


def _evidence(
    fixtures: Sequence[Fixture], doubted: list[Entrant]
) -> Iterator[tuple[Fixture, Block, BlockResult, list[Entrant]]]:
    """A saved block for each of these agents that has one, and those of them that play in it."""
    for fixture in fixtures:
        for block in fixture.plan.blocks():
            seated = (fixture.entrants[n] for n in fixture.plan.matches[block.match].agents)
            playing = [one for one in seated if one in doubted]
            if playing and fixture.store and (saved := fixture.store.result(block)):
                yield fixture, block, saved, playing
                doubted = [one for one in doubted if one not in playing]
            if not doubted:
                return


def _moves(played: BlockResult, steps: int | None) -> list[np.ndarray]:
    return [game[:steps] for game in np.split(played.actions, np.cumsum(played.lengths)[:-1])]


def _refusal(folder: Path, entrants: Sequence[Entrant], problem: str) -> InputError:
    names = " or ".join(repr(entrant.description) for entrant in entrants)
    return InputError(
        f"{folder} holds earlier games, and the agent {names} {problem}. Name a new folder or, "
        "if you know that it is the same agent, add --assume-same (assume_same=True)."
    )
