"""Text play: a seat's whole situation as one prompt, and its move read back from a reply."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from bunny_envs._support.settings import choice, whole_number
from bunny_envs.agents.base import states_of
from bunny_envs.engine.events import seat_name
from bunny_envs.engine.jit.log import LOG_LENGTH
from bunny_envs.engine.scene import Card
from bunny_envs.errors import IllegalActionError, InputError, ResetNeededError
from bunny_envs.play.facts import told_facts
from bunny_envs.play.replies import chosen_name
from bunny_envs.play.story import since_last_decision
from bunny_envs.render.text import paint_text, seat_legend
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant


def text_prompt(env: Any, agent: str | None = None, *, events: int = 20) -> str:
    """The rules, view, events and legal moves of a seat: by default, the one to decide.

    It lists all the events since the seat's last decision, and earlier ones to make up `events`.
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
        parts.append('End your answer with a line "Move: " and the exact name of one legal move.')
    return "\n\n".join(parts)


def introduction(variant: Variant, seat: int) -> str:
    """Who the seat is, and the rules."""
    table = f"a game of {variant.game.title} for {variant.players} players"
    return f"You are {seat_name(seat)} in {table}.\n\n## Rules\n{rules_text(variant)}"


def situation(
    states: States, seat: int, row: int, moves: Sequence[str], recent: Sequence[str] = ()
) -> str:
    """All that the seat knows now, with these events, and what its moves do."""
    frame = replace(states.frame(seat, row), recent=recent)
    meanings = [f'"{move}": {frame.labels[move]}' for move in moves if move in frame.labels]
    if legend := seat_legend(frame, moves):
        meanings.append(f"Here {legend}.")
    sections = {
        "Cards in view": card_notes(frame.scene.cards()),
        "What else you know": told_facts(states, seat, row),
        "Your view": paint_text(frame),
        "What the moves do": "\n".join(meanings),
    }
    return "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)


def parse_move(env: Any, reply: str) -> int:
    """The legal action that a reply chooses, on its last `Move:` line or in its last sentence.

    Case and spacing do not matter. A reply that only mentions a move, or names none or several,
    raises `IllegalActionError`, whose message can be sent back to the model.
    """
    states = _one_game(env)
    if not isinstance(reply, str):
        raise InputError(f"A reply must be text; got {type(reply).__name__}.")
    legal = states.move_names()
    if not legal:
        raise ResetNeededError("The game is over, so there is no move to make.")
    return states.variant.action(legal_choice(reply, states.variant, legal))


def legal_choice(reply: str, variant: Variant, legal: Sequence[str]) -> str:
    """The one of these moves that a reply chooses, or an `IllegalActionError` that lists them."""
    listed = f"Legal moves: {', '.join(legal)}."
    try:
        name = chosen_name(reply, variant.action_names)
    except IllegalActionError as error:
        raise IllegalActionError(f"{error} {listed}") from None
    if name not in legal:
        raise IllegalActionError(f"{name!r} is not legal now. {listed}")
    return name


def card_notes(cards: Iterable[Card]) -> str:
    """What each kind of card does, a line for each."""
    lines = (
        f"- {card.name}{f' [{card.badge}]' if card.badge else ''}: {card.text}"
        for card in cards
        if card.text
    )
    return "\n".join(dict.fromkeys(lines)) or "None with an effect."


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
