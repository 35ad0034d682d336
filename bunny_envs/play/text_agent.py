"""A language model as an agent."""

import os
import threading
import warnings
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
from bunny_envs.play.chat import Chat, Message, system_prompt
from bunny_envs.play.text import MAX_RETRIES, Decision, reply_text, seat_prompt, shuffled
from bunny_envs.play.transcripts import TranscriptWriter
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

_QUOTED = 300  # characters of an unreadable reply that are sent back


class TextAgent(Agent):
    """Plays the moves that a language model names. It forfeits a game rather than guess one.

    If `ask` raises, so does the agent, with an `OutageError`: that is no move, and loses no game.

    Args:
        variant: The table, or an environment.
        ask: Takes a prompt and returns the model's reply. It needs no memory of earlier calls.
        seed: Decides how moves are shuffled.
        chat: Whether `ask` takes a list of messages in place of a prompt: the seat's whole chat in
            this game, as in `TextEnv`.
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
        ask: Callable[[Any], str],
        seed: int | None = None,
        *,
        chat: bool = False,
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
        self.ask, self.chat, self.shuffle = ask, chat, shuffle
        self._chats: dict[tuple[int, int], Chat] = {}  # by row and seat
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

    @property
    def remembers(self) -> bool:
        return self.chat

    def begin(self, rows: np.ndarray) -> None:
        new = set(rows.tolist())
        self._chats = {place: chat for place, chat in self._chats.items() if place[0] not in new}

    def prompt(self, env: Any, row: int = 0) -> str:
        """What the model is first sent for the decision in `env`, or in this `row` of a batch.

        With `chat`, it is the message that would open a chat there.
        """
        return self._question(states_of(env), row, Chat()).chat.turns[-1]

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        """Ask about each game. If any is given up, a `ForfeitError` holds the others' actions."""
        places = {row: (row, int(states.movers[row])) for row in rows.tolist()}
        questions = {
            row: self._question(states, row, self._chats.get(place, Chat()))
            for row, place in places.items()
        }
        self._put_all(list(questions.values()))
        if self.chat:  # only now, since after an outage the same questions are put again
            self._chats = self._chats | {places[row]: q.chat for row, q in questions.items()}
        for error in {str(q.unsaved) for q in questions.values() if q.unsaved}:
            warnings.warn(f"A transcript was not saved: {error}", RuntimeWarning, stacklevel=2)
        moves = (questions[row].move for row in rows.tolist())
        actions = np.array(
            [states.variant.action(move) if move else -1 for move in moves], np.int64
        )
        if reasons := {row: q.reason for row, q in questions.items() if q.reason}:
            raise ForfeitError(reasons, actions)
        return actions

    def _question(self, states: States, row: int, chat: Chat) -> "_Question":
        decision = Decision(states, row)
        states.require_log(states.rows([row]))
        seat, order = int(states.movers[row]), self.seed if self.shuffle else None
        if self.chat:
            system, chat = system_prompt(states.variant), chat.tell(states, seat, row, order)
        else:
            known = seat_prompt(states, seat, row, decision.moves, self.events)
            moves = shuffled(decision.moves, order, known)
            system, chat = "", Chat((seat_prompt(states, seat, row, moves, self.events),), moves)
        folder = self.transcripts
        writer = TranscriptWriter(folder, states, row, system) if folder else None
        return _Question(system, chat, decision, writer)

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
    """One decision, and what came of asking the model about it.

    With no system message, only the chat's last turn is sent, so that must stand alone.
    """

    def __init__(
        self, system: str, chat: Chat, decision: Decision, writer: TranscriptWriter | None
    ) -> None:
        self.system, self.chat, self.decision, self.writer = system, chat, decision, writer
        self.move = ""
        self.reason = ""  # for giving the game up
        self.unsaved: OSError | None = None

    def put(self, ask: Callable[[Any], str], retries: int, stopped: threading.Event) -> None:
        tries, problem = 0, ""
        while not (self.move or self.reason or stopped.is_set()):
            if problem:
                self._ask_again(problem)
            prompt = self.chat.turns[-1]
            reply = _reply(ask, self.chat.messages(self.system) if self.system else prompt)
            self.chat, problem, tries = self.chat.add(reply), "", tries + 1
            try:
                self.move = self.decision.read_reply(reply, self.chat.moves)
            except IllegalActionError as error:
                problem = str(error)
                if tries > retries:
                    self.reason = f"No legal move in {counted(tries, 'reply', 'replies')}. {error}"
            try:
                if self.writer:
                    self.writer.add(prompt, reply, self.move or None, problem, bool(self.reason))
            except OSError as error:  # the reply is paid for, so the game goes on
                self.unsaved = error

    def _ask_again(self, problem: str) -> None:
        if self.system:
            self.chat = self.chat.refuse(problem)
        else:
            *_, prompt, reply = self.chat.turns
            quoted = f"Your answer ended: {reply[-_QUOTED:]!r}"
            self.chat = self.chat.add(f"{prompt}\n\n{quoted}\nIt could not be played. {problem}")


def _reply(ask: Callable[[Any], object], prompt: str | list[Message]) -> str:
    try:
        reply = ask(prompt)
    except (Exception, SystemExit) as error:
        raise OutageError(f"ask raised {type(error).__name__}: {error}") from error
    return reply_text(reply)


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
