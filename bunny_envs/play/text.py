"""Text play: a seat's whole situation as one prompt, and its move read back from a reply."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bunny_envs._support.settings import choice, whole_number
from bunny_envs.agents.guards import states_of
from bunny_envs.engine.events import seat_name
from bunny_envs.engine.jit.log import LOG_LENGTH
from bunny_envs.engine.narrator import listed
from bunny_envs.engine.scene import Card
from bunny_envs.errors import IllegalActionError, InputError, ResetNeededError
from bunny_envs.play.facts import told_facts
from bunny_envs.play.markup import MAX_REPLY, final_answer
from bunny_envs.play.replies import Spellings, chosen_name
from bunny_envs.play.story import since_last_decision
from bunny_envs.render.text import paint_text, seat_legend
from bunny_envs.runtime.state.frames import move_labels
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

MAX_RETRIES = 100
HOW_TO_ANSWER = 'End your answer with a line "Move: " and the exact name of one legal move.'


def text_prompt(env: Any, agent: str | None = None, *, events: int = 20) -> str:
    """The rules, view, events and legal moves of one seat in the AEC environment `env`.

    `agent` names the seat, and is by default the one to decide. The prompt lists all the events
    since that seat's last decision, and earlier ones to make up the number `events`.
    """
    states = _one_game(env)
    seat = int(states.movers[0])
    if agent is not None:
        agents = [seat_name(seat) for seat in range(states.variant.players)]
        seat = agents.index(choice("agent", agent, agents))
    events = whole_number("events", events, 0, LOG_LENGTH)
    return seat_prompt(states, seat, 0, states.move_names(seat), events)


def seat_prompt(states: States, seat: int, row: int, moves: Sequence[str], events: int) -> str:
    """`text_prompt` for any row, with the seat's legal moves in this order."""
    recent = since_last_decision(states, seat, row, events)
    parts = [introduction(states.variant, seat), situation(states, seat, row, moves, recent)]
    if moves:
        parts.append("## Legal moves\n" + "\n".join(f"- {move}" for move in moves))
        parts.append(HOW_TO_ANSWER)
    return "\n\n".join(parts)


def introduction(variant: Variant, seat: int) -> str:
    """Who the seat is, and the rules."""
    table = f"a game of {variant.game.title} for {variant.players} players"
    if partners := [x for x in variant.teams[variant.team_of[seat]] if x != seat]:
        table += f". You win or lose together with {listed(map(seat_name, partners))}"
    return f"You are {seat_name(seat)} in {table}.\n\n## Rules\n{rules_text(variant)}"


def situation(
    states: States, seat: int, row: int, moves: Sequence[str], recent: Sequence[str] = ()
) -> str:
    """All that the seat knows now, with these events, and what its moves do."""
    frame = replace(states.frame(seat, row), recent=recent)
    meanings = [f'"{move}": {frame.labels[move]}' for move in moves if move in frame.labels]
    if legend := seat_legend(frame, moves):
        meanings.append(f"Here {legend}.")
    facts = told_facts(states, seat, row)
    sections = {
        "Cards in view": card_notes(frame.scene.cards()),
        "What else you know": "\n".join(f"- {what}: {words}" for what, words in facts.items()),
        "Your view": paint_text(frame),
        "What the moves do": "\n".join(meanings),
    }
    return "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)


def shuffled(moves: Sequence[str], seed: int | None, known: str) -> list[str]:
    """The moves in an order that depends on any seed, and on a text of what the seat knows.

    A count of calls would not do, since it would show who else was asked.
    """
    order = list(moves)
    if seed is not None:
        np.random.default_rng([seed, zlib.crc32(known.encode())]).shuffle(order)
    return order


def reply_text(reply: object) -> str:
    """A model's reply, cut where it is already too long to read."""
    if not isinstance(reply, str | None):  # chat APIs give None if the model ran out of tokens
        raise InputError(f"A reply must be text; got {type(reply).__name__}.")
    return (reply or "")[: MAX_REPLY + 1]


def parse_move(env: Any, reply: str) -> int:
    """The legal action in `env` that a model's `reply` chooses, by the move's name or its label.

    The choice is on the last `Move:` line, or in the last sentence. Reasoning blocks and the marks
    of chat templates are left out. A reply that chooses no legal move raises `IllegalActionError`,
    whose message can be sent back to the model.
    """
    states = _one_game(env)
    return states.variant.action(Decision(states).read_reply(reply_text(reply)))


class Decision:
    """The mover's legal moves in one row, and the reading of an answer as one of them."""

    def __init__(self, states: States, row: int = 0) -> None:
        self.moves = states.move_names(row=row)
        if not self.moves:
            raise ResetNeededError("The game is over, so there is no move to make.")
        variant, labels = states.variant, move_labels(states, row)
        self.labels = {move: labels.get(move, move) for move in self.moves}
        self.spellings = Spellings(variant.action_names, self.labels)
        self._states, self._row = states, row

    def read(self, answer: str) -> str:
        """The move that plain text chooses, or an `IllegalActionError` that says why none is."""
        name = chosen_name(answer, self.spellings)
        if name not in self.moves:
            raise IllegalActionError(f"{name!r} is not legal now. {self._why_not(name)}".strip())
        return name

    def _why_not(self, name: str) -> str:
        states, row = self._states, self._row
        scene = states.scene(int(states.movers[row]), row) if states.variant.game.scene else None
        cards = scene.cards() if scene else []
        return next((card.caution for card in reversed(cards) if name in card.moves), "")

    def read_reply(self, reply: str, order: Sequence[str] = ()) -> str:
        """The move that a model's reply chooses. The error lists the moves, in any given order."""
        try:
            return self.read(final_answer(reply))
        except IllegalActionError as error:
            listed = f"Legal moves: {', '.join(order or self.moves)}."
            raise IllegalActionError(f"{error} {listed} {HOW_TO_ANSWER}") from None


def card_notes(cards: Iterable[Card]) -> str:
    """What each kind of card does, a line for each."""
    lines = (card_note(card) for card in cards if card.text)
    return "\n".join(dict.fromkeys(lines)) or "None with an effect."


def card_note(card: Card) -> str:
    return f"- {card.name}{f' [{card.badge}]' if card.badge else ''}: {card.text}"


def rules_text(variant: Variant) -> str:
    """The game's summary, and a paragraph on the options that are not at their defaults."""
    summary = variant.game.summary or f"{variant.game.title} has no `summary` of its rules."
    options = variant.options
    if options.skip_forced:
        summary += "\n\nWhen a player has only one legal move, it is played for them."
    changed = [
        f"{name} = {getattr(options, name)} ({field.description})"
        for name, field in type(options).model_fields.items()
        if name not in ("num_players", "max_turns") and getattr(options, name) != field.default
    ]
    return summary + (f"\n\nOptions at this table: {'; '.join(changed)}." if changed else "")


def _one_game(env: Any) -> States:
    states = states_of(env)
    if len(states.logs) != 1:
        raise InputError(f"Text play needs an AEC environment; got {type(env).__name__}.")
    states.rows([0])
    return states
