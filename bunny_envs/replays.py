"""Replays: a game kept as its deal and its actions, in a small JSON file."""

import json
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pydantic
import pydantic_core

from bunny_envs._support.files import FileFormat, write_atomically
from bunny_envs._support.settings import Settings, first_problem
from bunny_envs._support.text import read_text
from bunny_envs.engine.events import seat_name
from bunny_envs.engine.game import Game
from bunny_envs.engine.play import MAX_SEATS
from bunny_envs.engine.rng import SEED_BITS
from bunny_envs.errors import InputError, ResetNeededError
from bunny_envs.games import variant_from_spec
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

__all__ = ["Replay", "load_replay", "save_replay"]

FORMAT = FileFormat("bunny-envs replay", version_key="version")
MAX_BYTES = 20_000_000
_PAYOFF_DIGITS = 6


@dataclass(frozen=True)
class Replay:
    """One game, finished or not."""

    variant: Variant
    seed: int
    episode: int  # which deal of the seed's stream
    actions: tuple[int, ...]
    forfeit: bool = False  # whether the seat to decide then forfeited
    players: tuple[str, ...] = ()  # who sat at each seat, if known

    @classmethod
    def of(cls, env: Any, players: Sequence[str] = ()) -> "Replay":
        """The game so far in the AEC environment `env`. `players` names who sat at each seat."""
        raw = getattr(env, "unwrapped", env)
        if not hasattr(raw, "history"):
            raise InputError(f"A replay needs an AEC environment; got {type(env).__name__}.")
        if raw.history is None:
            raise ResetNeededError(
                "There is no deal to record: call reset() first. A resample has no replay."
            )
        if players and len(players) != raw.variant.players:
            raise InputError(f"Give {raw.variant.players} players' names; got {len(players)}.")
        slot, forfeit = raw.states.slots[0], bool(raw.states.forfeiters[0] >= 0)
        actions = tuple(raw.history[:-1] if forfeit else raw.history)  # less the illegal one
        return cls(raw.variant, int(slot.seed), int(slot.episode), actions, forfeit, tuple(players))

    def positions(self) -> Iterator[States]:
        """One `States`, yielded at the deal, after each action, and after a forfeit."""
        states = States(self.variant, 1, log=True)
        states.start(self.seed, episodes=self.episode)
        yield states
        for action in self.actions:
            states.play([action])
            yield states
        if self.forfeit:
            states.forfeit()
            yield states

    def payoffs(self) -> list[float] | None:
        """Each seat's result, found by playing the game again; None if it is unfinished."""
        *_, states = self.positions()
        return _payoffs(states)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file at `path`, whole or not at all."""
        write_atomically(Path(path), self.to_json())

    def to_json(self) -> str:
        """The text of the file."""
        head = FORMAT.header() | {
            "game": self.variant.spec(),
            "seed": self.seed,
            "episode": self.episode,
            "players": list(self.players),
        }
        steps, check = [], _first_check(head)
        for action, states in zip(self.actions, self.positions(), strict=False):
            name = self.variant.action_names[action]
            check = _next_check(check, states, name)
            steps.append(json.dumps([int(states.movers[0]), name, check]))
        end = {"steps": len(steps), "forfeit": self.forfeit, "payoffs": self.payoffs()}
        lines = [f"{json.dumps(key)}: {json.dumps(value)}," for key, value in head.items()]
        lines += ['"steps": [', ",\n".join(steps), "],", f'"end": {json.dumps(end)}']
        return "\n".join(["{", *lines, "}\n"])


def save_replay(env: Any, path: str | os.PathLike[str], players: Sequence[str] = ()) -> None:
    """Save the game so far in the AEC environment `env` at `path`, with its `players`' names."""
    Replay.of(env, players).save(path)


_Count = Annotated[pydantic.StrictInt, pydantic.Field(ge=0, lt=2**SEED_BITS)]
_Step = tuple[pydantic.StrictInt, str, str]  # the seat, its action's name, and a check


class _ReplayEnd(Settings):
    steps: _Count
    forfeit: pydantic.StrictBool
    payoffs: Annotated[list[float], pydantic.Field(max_length=MAX_SEATS, fail_fast=True)] | None


class _ReplayFile(Settings):
    format: str
    version: int
    game: dict[str, Any]
    seed: _Count
    episode: _Count
    players: Annotated[list[str], pydantic.FailFast()]
    steps: Annotated[list[_Step], pydantic.FailFast()]
    end: _ReplayEnd


def load_replay(path: str | os.PathLike[str], game: str | Game | None = None) -> Replay:
    """Read the replay at `path`, and play it through to check it. Name an outside `game` here."""
    data = _read(Path(path))
    try:
        file = _ReplayFile.model_validate(data)
    except pydantic.ValidationError as error:
        key, problem = first_problem(error)
        if key.startswith("steps."):
            step = int(key.split(".")[1]) + 1
            raise InputError(f"{path}, step {step}: not a seat, an action and a check.") from None
        where = f"{path}, {key!r}" if key else path
        raise InputError(f"{where}: {problem}.") from None
    variant = variant_from_spec(file.game, str(path), game)
    if len(file.players) not in (0, variant.players):
        raise InputError(f"{path} names {len(file.players)} players for {variant.players} seats.")

    actions, check = [], _first_check(data)
    states = next(Replay(variant, file.seed, file.episode, ()).positions())
    for number, (seat, name, stored) in enumerate(file.steps, 1):
        check = _next_check(check, states, name)
        if misfit := _step_misfit(states, seat, name, stored == check):
            raise InputError(f"{path}, step {number}: {misfit}.")
        actions.append(variant.action(name))
        states.play(actions[-1:])
    if misfit := _end_misfit(states, len(actions), file.end):
        raise InputError(f"{path}, after step {len(actions)}: {misfit}.")
    names = tuple("".join(filter(str.isprintable, name)) for name in file.players)
    return Replay(variant, file.seed, file.episode, tuple(actions), file.end.forfeit, names)


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_BYTES)
    try:
        data = pydantic_core.from_json(text)
    except ValueError as error:
        raise InputError(f"{path} {_damage(text)} ({error}).") from None
    return FORMAT.check(data, path)


def _damage(text: str) -> str:
    """What is wrong with a file that is not whole JSON."""
    try:
        data = pydantic_core.from_json(text, allow_partial=True)
    except ValueError:
        data = None
    if not isinstance(data, dict) or data.get("format") != FORMAT.name:
        return "is not a replay: it is not JSON"
    steps = data["steps"] if isinstance(data.get("steps"), list) else []
    whole = sum(isinstance(step, list) and len(step) == 3 for step in steps)
    return f"is cut off or damaged after step {whole}"


def _step_misfit(states: States, seat: int, name: str, checks_out: bool) -> str:
    if states.over[0]:
        return "the game is already over"
    mover, legal = seat_name(int(states.movers[0])), states.move_names()
    if seat_name(seat) != mover:
        return f"{mover} is to decide, not {seat_name(seat)}"
    if name not in legal:
        return f"{name!r:.80} is not legal for {mover}. Legal moves: {', '.join(legal)}"
    if not checks_out:
        return f"{name!r} fails its check, so the file was edited at or before this step"
    return ""


def _end_misfit(states: States, steps: int, end: _ReplayEnd) -> str:
    if steps != end.steps:
        return f"the steps stop here, but {end.steps} were recorded"
    if end.forfeit and states.over[0]:
        return "the game is over, so nobody can forfeit"
    if end.forfeit:
        states.forfeit()
    if _payoffs(states) != end.payoffs:
        found, stored = (payoffs or "no result" for payoffs in (_payoffs(states), end.payoffs))
        return f"the game has {found}, but the file says {stored}"
    return ""


def _payoffs(states: States) -> list[float] | None:
    payoffs = [round(payoff, _PAYOFF_DIGITS) for payoff in states.payoffs()[0].tolist()]
    return payoffs if states.over[0] else None


# Each step's check covers the deal and all steps so far, so that an edit shows at once even if
# it is a legal move. It is made of names alone, and so lasts as long as the game's version.
def _first_check(head: dict[str, Any]) -> str:
    return _checksum([head["game"], head["seed"], head["episode"]])


def _next_check(previous: str, states: States, name: str) -> str:
    return _checksum([previous, name, sorted(states.move_names())])


def _checksum(data: object) -> str:
    return f"{zlib.crc32(json.dumps(data, sort_keys=True).encode()):08x}"
