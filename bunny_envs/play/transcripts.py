"""A language model's prompts and replies: a JSON Lines file for each game and seat."""

import json
import os
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any

import pydantic

from bunny_envs._support.files import FileFormat
from bunny_envs._support.settings import Settings, first_problem
from bunny_envs._support.text import read_text
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.states import States

FORMAT = FileFormat("transcript", 2)
MAX_BYTES = 200_000_000


class Exchange(Settings):
    """One call of the model.

    Attributes:
        decision: Which of the seat's decisions in this game it was for, from 0.
        prompt: All that the model was sent. In a chat, the latest message.
        reply: What it answered. In a file of version 1, None if the call failed.
        move: The name of the move that was read from the reply, or None.
        error: Why there is no move; empty if there is one.
        forfeits: Whether this was the last try, so that the model lost the game by it.
    """

    decision: pydantic.NonNegativeInt
    prompt: str
    reply: str | None
    move: str | None
    error: str
    forfeits: bool


class Transcript(Settings):
    """One seat's exchanges in one game.

    Attributes:
        game: The game's name and version.
        options: Its options.
        seed: The seed of the deal, as in an arena's `games.csv`.
        episode: The number of the deal in that seed's stream.
        row: The game's row in its batch.
        seat: The seat that the model played.
        system: A chat's system message; empty if each prompt stands alone.
        exchanges: Every call, in order.
    """

    game: str
    options: dict[str, Any]
    seed: int
    episode: int
    row: pydantic.NonNegativeInt
    seat: pydantic.NonNegativeInt
    system: str = ""
    exchanges: Annotated[tuple[Exchange, ...], pydantic.FailFast()]

    @property
    def moves(self) -> list[str]:
        """The names of the moves that the model chose."""
        return [exchange.move for exchange in self.exchanges if exchange.move is not None]

    @property
    def forfeit(self) -> str:
        """Why the model gave this game up; empty if it did not."""
        return next((exchange.error for exchange in self.exchanges if exchange.forfeits), "")


class TranscriptWriter:
    """Adds to the transcript of one row's mover. Each call of the model is a line of its own."""

    def __init__(self, folder: Path, states: States, row: int, system: str) -> None:
        (seed, episode), seat = states._deal_of(row), int(states.movers[row])
        # The serial keeps apart games with one deal, as in an arena, whichever process plays them.
        self.path = folder / f"{seed}-{episode}-{states.serials[row]:016x}-seat{seat}.jsonl"
        self._header = FORMAT.header() | {
            "game": states.variant.game.id,
            "options": states.variant.options.model_dump(mode="json"),
            "seed": seed,
            "episode": episode,
            "row": row,
            "seat": seat,
            "system": system,
        }

    def add(self, prompt: str, reply: str, move: str | None, error: str, forfeits: bool) -> None:
        """Save one call at once, whole or not at all."""
        call = {
            "prompt": prompt,
            "reply": reply,
            "move": move,
            "error": error,
            "forfeits": forfeits,
        }
        self.path.parent.mkdir(parents=True, exist_ok=True)
        size = self.path.stat().st_size if self.path.exists() else 0
        lines = [call] if size else [self._header, call]
        try:
            with self.path.open("ab") as file:
                file.write("".join(f"{json.dumps(line)}\n" for line in lines).encode())
        except OSError:
            os.truncate(self.path, size)  # or the next line would run on from a part of this one
            raise


def read_transcripts(folder: str | os.PathLike[str]) -> Iterator[Transcript]:
    """Each transcript that a `TextAgent` saved in this `folder`, in order of the files' names."""
    if not os.path.isdir(folder):
        raise InputError(f"There is no folder of transcripts at {folder}.")
    # A run that is killed, or finds the disk full, may leave an empty file.
    return (_read(path) for path in sorted(Path(folder).glob("*.jsonl")) if path.stat().st_size)


def _read(path: Path) -> Transcript:
    *lines, _unfinished = read_text(path, MAX_BYTES).split("\n")  # a killed run may leave a part
    try:
        header, *calls = [json.loads(line) for line in lines if line.strip()] or [None]
        if isinstance(header, dict) and header.get(FORMAT.version_key) == 1:
            calls = _upgraded(calls)
        moves = accumulate((call["move"] is not None for call in calls), initial=0)
        calls = [call | {"decision": int(made)} for call, made in zip(calls, moves, strict=False)]
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error!r}.") from None
    given = {key: v for key, v in FORMAT.check(header, path).items() if key not in FORMAT.header()}
    try:
        return Transcript.model_validate(given | {"exchanges": calls})
    except pydantic.ValidationError as error:
        raise InputError(f"{path} is damaged: {' '.join(first_problem(error))}.") from None


def _upgraded(decisions: list[Any]) -> list[Any]:
    """In version 1 a line is a whole decision, and one that ends with no move is a forfeit."""
    return [
        call | {"forfeits": call is calls[-1] and call["move"] is None}
        for calls in decisions
        for call in calls
    ]
