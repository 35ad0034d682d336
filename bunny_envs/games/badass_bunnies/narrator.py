"""Badass Bunnies' moves, events and ending, in words for people."""

from bunny_envs.engine import GameSpec, seat_after, seat_name
from bunny_envs.engine.narrator import Account, Narrator, counted, standings
from bunny_envs.games.badass_bunnies.memory import is_scouting
from bunny_envs.games.badass_bunnies.state import COST, Action, Event, Kind, State
from bunny_envs.games.badass_bunnies.wording import EVENTS, bunnies, fox_would_bust


class BadassNarrator(Narrator):
    def label(self, state: State, spec: GameSpec, code: int) -> str:
        turn = state.turn
        if code == Action.REVEAL:
            if not is_scouting(state):
                return "Reveal another card"
            busts = state.top_card == Kind.NASTY_FOX and fox_would_bust(state)
            return f"Reveal {spec.cards[state.top_card].name}" + (", and bust" if busts else "")
        if code == Action.STOP:
            return f"Stop with {bunnies(turn.bunnies)} and {counted(turn.carrots, 'carrot')}"
        if code == Action.STOP_STEALING:
            return "Stop stealing"
        if code == Action.STOP_BUYING:
            return "Stop buying, and end your turn"
        if code < Action.STEAL:
            card = code - Action.BUY
            return f"Buy {spec.cards[card].name} for {counted(COST[card], 'carrot')}"
        if code < Action.GIVE:
            return f"Steal from {_rival(state, code - Action.STEAL)}"
        return f"Give a Nasty Fox to {_rival(state, code - Action.GIVE)}"

    def wording(self, events: Account, spec: GameSpec) -> str:
        event = events[-1]
        if event.kind == Event.SCORE:
            return "{seat} ends the turn with " + bunnies(event.amount)
        if event.kind == Event.BABIES:
            return "{seat} takes " + counted(event.amount, "Baby Bunny", "Baby Bunnies")
        if event.kind == Event.STOP and events.before is not None:
            in_love, babies = (
                events.before.turn.row.of[Kind.IN_LOVE],
                events.before.supply.of[Kind.BABY],
            )
            return EVENTS[Event.STOP] + ", but no Baby Bunny is left" * bool(in_love and not babies)
        return ""

    def verdict(self, state: State, spec: GameSpec, viewer: int | None) -> str:
        if state.stalled:
            return ""
        counts = standings((state.seats[seat].score for seat in range(state.players)), viewer)
        return (
            f"The target of {bunnies(spec.setup.target)} was reached. "
            f"The most bunnies in that round win: {counts}."
        )


def _rival(state: State, place: int) -> str:
    return seat_name(seat_after(state, state.mover, place + 1))
