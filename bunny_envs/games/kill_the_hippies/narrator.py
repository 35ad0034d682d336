"""Kill the Hippies' moves, events and ending, in words for people."""

from collections.abc import Mapping, Sequence

from bunny_envs.engine import NO_CARD, GameSpec, seat_after, seat_name
from bunny_envs.engine.events import SeenEvent
from bunny_envs.engine.narrator import (
    Account,
    Narrator,
    counted,
    literal,
    sentence,
    standings,
    whose,
)
from bunny_envs.games.kill_the_hippies.effects import any_relic_discarded, any_relic_laid
from bunny_envs.games.kill_the_hippies.hippies import is_doubled, needs, strength
from bunny_envs.games.kill_the_hippies.rules import cards_on_offer
from bunny_envs.games.kill_the_hippies.state import (
    CONVERT_BONUS,
    Action,
    Effect,
    Event,
    Phase,
    Spot,
    State,
)
from bunny_envs.games.kill_the_hippies.wording import EVENTS, converted_name

_FIXED: dict[int, str] = {
    Action.END_TURN: "End your turn",
    Action.NO_DRAW: "Do not draw",
    Action.PLAIN: "Discard the plain copy",
    Action.DOUBLED: "Discard the doubled copy",
}
_ON_A_RIVAL: dict[int, str] = {
    Effect.STEAL: "Take {cards} from {rival}",
    Effect.FORCE_DISCARD: "Make {rival} discard {cards}",
    Effect.MISS_TURN: "Make {rival} miss a turn",
}
# What a card did, where no event of its own tells it.
_OUTCOMES: dict[int, str] = {
    Effect.DOUBLE_RELIC: "the next Relic this turn counts double",
    Effect.EXTRA_RELIC: "{n} more Relic{s} may be played this turn",
    Effect.SWAP_HIPPIE: "any cards on the current Hippie are discarded",
    Effect.TOUGHEN: "the current Hippie needs {n} more than its Flower Power",
    Effect.ALL_DRAW: "everyone draws {n}",
    Effect.ALL_DISCARD: "everyone discards {n} at random",
    Effect.MOST_CARDS_DISCARD: "the largest hands discard {n}",
    Effect.CLEAR_CONVERT: "any cards on the Convert side are discarded",
    Effect.CLEAR_KILL: "any Kill cards on every Hippie are discarded",
    Effect.LOWEST_SCORE_DRAW: "whoever is in last place draws {n}",
}
# The event that follows a Deed if it works, and what is lacking if it does not.
_SEQUELS: dict[int, tuple[Event, str]] = {
    Effect.REMOVE_RELIC: (Event.REMOVE, "no Relic lies on a Hippie"),
    Effect.RECOVER_RELIC: (Event.RECOVER, "the discards hold no Relic"),
    Effect.STEAL: (Event.STEAL, "{target}'s hand is empty"),
    Effect.FORCE_DISCARD: (Event.DISCARD, "{target}'s hand is empty"),
}


class HippiesNarrator(Narrator):
    def label(self, state: State, spec: GameSpec, code: int) -> str:
        if code in _FIXED:
            return _FIXED[code]
        if code == Action.DRAW:
            return f"Draw {counted(cards_on_offer(state, spec.setup), 'card')}"
        if code < Action.PLAYER and state.phase == Phase.AIM:
            return sentence(_aim(state, spec, state.in_play, code - Action.SPOT))
        if code < Action.PLAYER:
            return _removal(state, spec, code - Action.SPOT)
        if code < Action.PLAY:
            return _on_a_rival(state, spec, seat_after(state, state.turn, code - Action.PLAYER))
        if code < Action.DISCARD:
            card = code - Action.PLAY
            if spec.setup.effect[card] == Effect.CONVERT:
                return f"Play {spec.cards[card].name} to {_aim(state, spec, card, Spot.CONVERT)}"
            return f"Play {spec.cards[card].name}" + " to no effect" * _is_futile(state, spec, card)
        if code < Action.PICK:
            return f"Discard {spec.cards[code - Action.DISCARD].name}"
        verb = "Take" if state.phase == Phase.RECOVER else "Discard"
        return f"{verb} {spec.cards[code - Action.PICK].name}"

    def wording(self, events: Account, spec: GameSpec) -> str:
        event, setup = events[-1], spec.setup
        plain = EVENTS[Event(event.kind)]
        if event.kind == Event.KILL_CONVERTED:
            lost = int(setup.power[event.card]) * (CONVERT_BONUS - 1)
            return f"{plain}, which costs {{target}} {counted(lost, 'point')}"
        if event.kind not in (Event.PLAY, Event.HAPPEN, Event.TARGET):
            return ""
        effect, amount = setup.effect[event.card], setup.amount[event.card]
        if event.kind == Event.TARGET and effect == Effect.MISS_TURN:
            return f"{plain}, who will miss a turn"
        if lack := _lack(events, spec):
            futile = "{card} has" if event.kind == Event.HAPPEN else f"{plain}, to"
            return f"{futile} no effect: {lack}"
        outcome = _OUTCOMES.get(effect, "").format(n=amount, s="" if amount == 1 else "s")
        return outcome and f"{plain}: {literal(outcome)}"

    def piled(self, events: Sequence[SeenEvent], spec: GameSpec) -> Mapping[str, Sequence[int]]:
        setup, cards = spec.setup, []
        played: list[int] = []  # the latest card, which a finished Hippie takes to the discards
        for event in events:
            if event.kind == Event.PLAY:
                played = [event.card]
                lies = setup.effect[event.card] in (Effect.NONE, Effect.CONVERT, Effect.KILL)
                cards += [] if lies else played
            elif event.kind in (Event.DISCARD, Event.HAPPEN):
                cards.append(event.card)
            elif event.kind == Event.REMOVE:  # the Deed follows the Relic
                cards += [event.card, *played]
            elif event.kind in (Event.CONVERT, Event.KILL, Event.KILL_CONVERTED):
                cards += played
        return {"Discards": cards}

    def verdict(self, state: State, spec: GameSpec, viewer: int | None) -> str:
        if not state.stalled:
            scores = standings((state.seats[seat].score for seat in range(state.players)), viewer)
            end = "The last Hippie is taken" if state.current == NO_CARD else "Time is up"
            return f"{end}, and the highest score wins: {scores}."
        if state.turns_left == 0:
            return ""
        return "For two rounds nobody played a card or could draw one, so everyone loses."


def _lack(events: Account, spec: GameSpec) -> str:
    """Why a Deed or an Event did nothing; empty if it did something, or is yet to."""
    event, state, before = events[-1], events.state, events.before
    effect = spec.setup.effect[event.card]
    if effect in _SEQUELS and (event.kind == Event.TARGET) == (effect in _ON_A_RIVAL):
        sequel, lack = _SEQUELS[effect]
        pending = state.in_play == event.card or state.phase == Phase.DISCARD
        return "" if (events.later[0].kind == sequel if events.later else pending) else lack
    if before is None:
        return ""
    if effect == Effect.DOUBLE_RELIC and before.relics_left == 0:
        return "no more Relics may be played this turn"
    cleared = {Effect.CLEAR_CONVERT: [Spot.CONVERT], Effect.CLEAR_KILL: slice(Spot.KILL, None)}
    if effect in cleared and not before.totals[cleared[effect]].any():
        return "there are no such cards to discard"
    return ""


def _on_a_rival(state: State, spec: GameSpec, seat: int) -> str:
    effect, rival = spec.setup.effect[state.in_play], state.seats[seat]
    cards = min(spec.setup.amount[state.in_play], rival.hand.count)
    label = _ON_A_RIVAL[effect].format(cards=counted(cards, "card"), rival=seat_name(seat))
    return label + ", as they will anyway" * bool(effect == Effect.MISS_TURN and rival.misses_turn)


def _aim(state: State, spec: GameSpec, card: int, spot: int) -> str:
    setup = spec.setup
    adds = strength(setup, card, spot, is_doubled(state, setup, card))
    short = needs(state, setup, spot) - adds
    side = "Convert" if spot == Spot.CONVERT else "Kill"
    if short > 0:
        return f"add {adds} {side} to {_hippie(state, spec, spot)}, leaving {short} to go"
    if spot >= Spot.TAKEN:
        return f"kill {_hippie(state, spec, spot)}"
    points = int(setup.power[state.current]) * (CONVERT_BONUS if spot == Spot.CONVERT else 1)
    return f"{side.lower()} {_hippie(state, spec, spot)} for {counted(points, 'point')}"


def _removal(state: State, spec: GameSpec, spot: int) -> str:
    if spot >= Spot.TAKEN:
        return f"Remove a Relic from {_hippie(state, spec, spot)}"
    return f"Remove a Relic from the {'Convert' if spot == Spot.CONVERT else 'Kill'} side"


def _hippie(state: State, spec: GameSpec, spot: int) -> str:
    if spot < Spot.TAKEN:
        return spec.cards[state.current].name
    place = spot - Spot.TAKEN
    return f"{whose(state.taken[place].owner, state.mover)} {converted_name(state, spec, place)}"


def _is_futile(state: State, spec: GameSpec, card: int) -> bool:
    effect = spec.setup.effect[card]
    if effect == Effect.REMOVE_RELIC:
        return not any_relic_laid(state, spec.setup)
    if effect == Effect.RECOVER_RELIC:
        return not any_relic_discarded(state, spec.setup)
    return bool(effect == Effect.DOUBLE_RELIC and state.relics_left == 0)
