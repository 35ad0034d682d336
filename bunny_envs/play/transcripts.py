"""A language model's prompts and replies: a JSON Lines file for each game and seat."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import pydantic

from bunny_envs._support.files import FileFormat
from bunny_envs._support.settings import Settings, first_problem
from bunny_envs._support.text import read_text
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.states import States

FORMAT = FileFormat("transcript")
MAX_BYTES = 200_000_000


class Exchange(Settings):
    """One call of the model.

    Attributes:
        decision: Which of the seat's decisions in this game it was for, from 0.
        prompt: All that the model was sent.
        reply: What it answered, or None if the call failed.
        move: The name of the move that was read from the reply, or None.
        error: Why there is no move; empty if there is one.
    """

    decision: pydantic.NonNegativeInt
    prompt: str
    reply: str | None
    move: str | None
    error: str


class Transcript(Settings):
    """One seat's exchanges in one game.

    Attributes:
        game: The game's name and version.
        options: Its options.
        seed: The seed of the deal, as in an arena's `games.csv`.
        episode: The number of the deal in that seed's stream.
        row: The game's row in its batch.
        seat: The seat that the model played.
        exchanges: Every call, in order.
    """

    game: str
    options: dict[str, Any]
    seed: int
    episode: int
    row: pydantic.NonNegativeInt
    seat: pydantic.NonNegativeInt
    exchanges: Annotated[tuple[Exchange, ...], pydantic.FailFast()]

    @property
    def moves(self) -> list[str]:
        """The names of the moves that the model chose."""
        return [exchange.move for exchange in self.exchanges if exchange.move is not None]

    @property
    def forfeit(self) -> str:
        """Why the model gave this game up; empty if it did not."""
        return self.exchanges[-1].error if self.exchanges else ""


class TranscriptWriter:
    """Adds to the transcript of one row's mover. Each decision is a line of its own."""

    def __init__(self, folder: Path, states: States, row: int) -> None:
        slot, seat = states.slots[row], int(states.movers[row])
        seed, episode = int(slot.seed), int(slot.episode)
        # The serial keeps apart games with one deal, as in an arena, whichever process plays them.
        self.path = folder / f"{seed}-{episode}-{states.serials[row]:016x}-seat{seat}.jsonl"
        self._header = FORMAT.header() | {
            "game": states.variant.game.id,
            "options": states.variant.options.model_dump(mode="json"),
            "seed": seed,
            "episode": episode,
            "row": row,
            "seat": seat,
        }

    def add(self, calls: list[dict[str, str | None]]) -> None:
        """Save one decision's calls, each with the fields of an `Exchange` but `decision`."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            lines = [calls] if file.tell() else [self._header, calls]
            file.write("".join(f"{json.dumps(line)}\n" for line in lines).encode())


def read_transcripts(folder: str | os.PathLike[str]) -> Iterator[Transcript]:
    """Each transcript that a `TextAgent` saved in this folder, in order of the files' names."""
    if not os.path.isdir(folder):
        raise InputError(f"There is no folder of transcripts at {folder}.")
    return map(_read, sorted(Path(folder).glob("*.jsonl")))


def _read(path: Path) -> Transcript:
    *lines, _unfinished = read_text(path, MAX_BYTES).split("\n")  # a killed run may leave a part
    try:
        header, *decisions = [json.loads(line) for line in lines] or [None]
        calls = [call | {"decision": n} for n, calls in enumerate(decisions) for call in calls]
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    given = {key: v for key, v in FORMAT.check(header, path).items() if key not in FORMAT.header()}
    try:
        return Transcript.model_validate(given | {"exchanges": calls})
    except pydantic.ValidationError as error:
        raise InputError(f"{path} is damaged: {' '.join(first_problem(error))}.") from None
