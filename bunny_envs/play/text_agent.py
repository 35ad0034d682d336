"""A language model as an agent."""

import os
import threading
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bunny_envs._support.settings import whole_number
from bunny_envs._support.threads import MAX_THREADS, in_threads
from bunny_envs.agents.base import Agent
from bunny_envs.agents.guards import states_of
from bunny_envs.engine.jit.log import LOG_LENGTH
from bunny_envs.engine.narrator import counted
from bunny_envs.errors import (
    BunnyError,
    ForfeitError,
    IllegalActionError,
    InputError,
    OutageError,
)
from bunny_envs.play.markup import MAX_REPLY
from bunny_envs.play.text import Decision, seat_prompt
from bunny_envs.play.transcripts import TranscriptWriter
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

MAX_RETRIES = 100
_QUOTED = 300  # characters of an unreadable reply that are sent back


class TextAgent(Agent):
    """Plays the moves that a language model names. It forfeits a game rather than guess one.

    If `ask` raises, so does the agent, with an `OutageError`: that is no move, and loses no game.

    Args:
        variant: The table, or an environment.
        ask: Takes a prompt and returns the model's reply. It needs no memory of earlier calls.
        seed: Decides how moves are shuffled.
        retries: How many more times it asks after a reply that chooses no legal move, to 100.
        shuffle: Whether the legal moves are listed in shuffled order. In their fixed order the
            first is often a good one, which flatters a model that favours it.
        concurrency: The most calls of `ask` at once, in threads, for different games, to 256.
        events: The fewest events that a prompt lists, as for `text_prompt`, to 256.
        transcripts: A folder in which to save every prompt and reply.
    """

    costly = True

    def __init__(
        self,
        variant: Any,
        ask: Callable[[str], str],
        seed: int | None = None,
        *,
        retries: int = 2,
        shuffle: bool = True,
        concurrency: int = 1,
        events: int = 20,
        transcripts: str | os.PathLike[str] | None = None,
    ) -> None:
        table = variant if isinstance(variant, Variant) else states_of(variant).variant
        super().__init__(table, seed)
        table.game.require("scene", purpose="a TextAgent")
        if not callable(ask):
            raise InputError(f"ask must be a function from a prompt to a reply; got {ask!r:.80}.")
        self.ask, self.shuffle = ask, shuffle
        self.retries = whole_number("retries", retries, 0, MAX_RETRIES)
        self.concurrency = whole_number("concurrency", concurrency, 1, MAX_THREADS)
        self.events = whole_number("events", events, 0, LOG_LENGTH)
        self.transcripts = None if transcripts is None else _writable_folder(transcripts)

    @property
    def reads_history(self) -> bool:
        return True

    @property
    def user_code(self) -> Any:
        return self.ask

    def prompt(self, env: Any, row: int = 0) -> str:
        """What the model is first sent for the decision in `env`, or in this `row` of a batch."""
        return self._question(states_of(env), row).prompt

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        """Ask about each game. If any is given up, a `ForfeitError` holds the others' actions."""
        questions = {row: self._question(states, row) for row in rows.tolist()}
        self._put_all(list(questions.values()))
        for error in {str(q.unsaved) for q in questions.values() if q.unsaved}:
            warnings.warn(f"A transcript was not saved: {error}", RuntimeWarning, stacklevel=2)
        moves = (questions[row].move for row in rows.tolist())
        actions = np.array(
            [states.variant.action(move) if move else -1 for move in moves], np.int64
        )
        if reasons := {row: q.reason for row, q in questions.items() if q.reason}:
            raise ForfeitError(reasons, actions)
        return actions

    def _question(self, states: States, row: int) -> "_Question":
        decision = Decision(states, row)
        states.require_log(states.rows([row]))
        seat, moves = int(states.movers[row]), decision.moves
        prompt = seat_prompt(states, seat, row, moves, self.events)
        if self.shuffle:
            # Seeded by what the seat knows: a count of calls would show who else was asked.
            np.random.default_rng([self.seed, zlib.crc32(prompt.encode())]).shuffle(moves)
            prompt = seat_prompt(states, seat, row, moves, self.events)
        writer = TranscriptWriter(self.transcripts, states, row) if self.transcripts else None
        return _Question(prompt, decision, writer)

    def _put_all(self, questions: list["_Question"]) -> None:
        waiting, stopped = iter(questions), threading.Event()

        def work(start: int, stop: int) -> None:
            try:
                for question in waiting:  # each thread takes the next one
                    question.put(self.ask, self.retries, stopped)
            except BunnyError:
                stopped.set()
                raise

        abort = stopped.set if self.concurrency > 1 else None
        in_threads(work, len(questions), self.concurrency, abort)


class _Question:
    """One decision, and what came of asking the model about it."""

    def __init__(self, prompt: str, decision: Decision, writer: TranscriptWriter | None) -> None:
        self.prompt, self.decision, self.writer = prompt, decision, writer
        self.move = ""
        self.reason = ""  # for giving the game up
        self.unsaved: OSError | None = None

    def put(self, ask: Callable[[str], str], retries: int, stopped: threading.Event) -> None:
        prompt, tries = self.prompt, 0
        while not (self.move or self.reason or stopped.is_set()):
            reply, problem, tries = _reply(ask, prompt), "", tries + 1
            try:
                self.move = self.decision.read_reply(reply)
            except IllegalActionError as error:
                problem = str(error)
                if tries > retries:
                    self.reason = f"No legal move in {counted(tries, 'reply', 'replies')}. {error}"
            try:
                if self.writer:
                    self.writer.add(prompt, reply, self.move or None, problem, bool(self.reason))
            except OSError as error:  # the reply is paid for, so the game goes on
                self.unsaved = error
            prompt += f"\n\nYour answer ended: {reply[-_QUOTED:]!r}\n"
            prompt += f"It could not be played. {problem}"


def _reply(ask: Callable[[str], object], prompt: str) -> str:
    try:
        reply = ask(prompt)
    except (Exception, SystemExit) as error:
        raise OutageError(f"ask raised {type(error).__name__}: {error}") from error
    if not isinstance(reply, str | None):
        raise InputError(f"ask returned {type(reply).__name__}, not text.")
    # Chat APIs give None for a model that ran out of tokens. A cut reply is still too long to read.
    return (reply or "")[: MAX_REPLY + 1]


def _writable_folder(name: str | os.PathLike[str]) -> Path:
    """As an absolute path, since a worker may run in another folder."""
    folder = Path(name).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot save transcripts in {name}: {error.strerror}.") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot save transcripts in {name}: it is read-only.")
    return folder
