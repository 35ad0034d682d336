"""The moves, events and ending of Rooney's Weapons Emporium, in words for people."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bunny_envs.engine import NOBODY, GameSpec, seat_after
from bunny_envs.engine.events import SeenEvent, say
from bunny_envs.engine.narrator import Narrator, ordinal, standings, whom, whose
from bunny_envs.games.rooneys_emporium.ring import number_at
from bunny_envs.games.rooneys_emporium.rules import has_second_card, on_offer
from bunny_envs.games.rooneys_emporium.scene import bunny_notes
from bunny_envs.games.rooneys_emporium.shops import weapon_price
from bunny_envs.games.rooneys_emporium.state import (
    Action,
    Effect,
    Event,
    Phase,
    State,
    Supply,
)
from bunny_envs.games.rooneys_emporium.wording import shop_news

_FIXED: dict[int, str] = {
    Action.END_SHOPPING: "Finish shopping",
    Action.MORE_BUNNIES: "One of the later bunnies",
}
_PASSES: dict[int, str] = {Phase.DEFEND: "Protect nobody", Phase.PAY_MORE: "Pay no more"}
_OF_THE_TOP_RUN: dict[int, str] = {
    Action.PLAY_RUN: "Play {}",
    Action.DISCARD_RUN: "Discard {} unplayed",
    Action.SAVE_RUN: "Save {} for later",
}
_OF_A_KIND = {
    Action.USE_SAVED: "Use your saved {}",
    Action.DISCARD_SPECIAL: "Discard {} from your hand",
    Action.PLAY_SPECIAL: "Play {} from your hand",
    Action.CUT: "Discard {}",
    Action.LAY: "Lay {}",
}
_STAY_ON_THE_TABLE = (Effect.WEAPON, Effect.BUNNY, Effect.FEED, Effect.CLOVER)
_TO_THE_DISCARDS = (
    Event.DOLLA,
    Event.MISFORTUNE,
    Event.DISCARD,
    Event.PLAY_SPECIAL,
    Event.DISCARD_SPECIAL,
    Event.USE_SAVED,
    Event.FALL,
    Event.LOSE_BOOST,
    Event.CUT,
)


@dataclass
class RooneyNarrator(Narrator):
    events: Mapping[int, str]

    def label(self, state: State, spec: GameSpec, code: int) -> str:
        mover = state.mover
        if code == Action.END_SHOPPING and has_second_card(state):
            return "Finish with no second card"
        if code in _FIXED:
            return _FIXED[code]
        if code in _OF_THE_TOP_RUN:
            return _OF_THE_TOP_RUN[code].format(spec.cards[state.seats[mover].run.cards[0]].name)
        if code == Action.PASS:
            return _PASSES.get(state.phase, "Pass")
        if code in (Action.FEED, Action.STARVE):
            bunny = f"your {ordinal(number_at(state, state.place) + 1)} bunny"
            return f"Feed {bunny}" if code == Action.FEED else f"Let {bunny} starve"
        if code < Action.TARGET:
            return _bunny(state, spec, on_offer(state, code - Action.BUNNY))
        if code < Action.PROTECT:
            owner = whose(seat_after(state, mover, code - Action.TARGET), mover)
            wording = "Put {} after" if _is_joining(state, spec) else "Use {} on"
            return f"{wording.format(spec.cards[state.card].name)} one of {owner} bunnies"
        if code < Action.PAY:
            ward = seat_after(state, mover, code - Action.PROTECT)
            return f"Protect {'yourself' if ward == mover else whom(ward, mover)}"
        if code < Action.LAY:
            return f"Pay {spec.cards[spec.setup.kinds + code - Action.PAY].name}"
        if Action.BUY_CARROT <= code < Action.USE_SAVED:
            return _purchase(state, spec, code)
        first = next(action for action in _OF_A_KIND if code >= action)
        return _OF_A_KIND[first].format(spec.cards[code - first].name)

    def wording(self, events: Sequence[SeenEvent], spec: GameSpec) -> str:
        event = events[-1]
        plain = self.events[event.kind]
        if event.kind == Event.PLAY and (news := shop_news(spec.setup.cards[event.card])):
            return f"{plain}, which {news}"
        if event.kind == Event.PAY:
            return plain + ", which stops the weapon there" * _is_paid_up(events, spec)
        if "bunny {amount}" in plain:
            return plain.replace("bunny {amount}", f"{ordinal(event.amount)} bunny")
        return ""

    def piled(self, events: Sequence[SeenEvent], spec: GameSpec) -> Mapping[str, Sequence[int]]:
        kinds, cards = spec.setup.cards, []
        bunnies = [card for card in range(spec.setup.kinds) if kinds[card].effect == Effect.BUNNY]
        for event in events:
            if event.kind == Event.PLAY and kinds[event.card].effect not in _STAY_ON_THE_TABLE:
                cards.append(event.card)
            elif event.kind == Event.DISCARD and kinds[event.card].effect == Effect.WEAPON:
                continue  # it goes to the Emporium
            elif event.kind in _TO_THE_DISCARDS:
                cards.append(event.card)
            elif event.kind == Event.STARVE and len(bunnies) == 1:
                cards += bunnies
        return {"Discards": cards}

    def verdict(self, state: State, spec: GameSpec, viewer: int | None) -> str:
        if state.stalled:
            return ""
        if state.bunnies == 0:
            return "The last carrot was taken while nobody had a bunny, so everyone loses."
        if not spec.setup.magic_carrot:
            shares = standings((state.seats[seat].carrots for seat in range(state.players)), viewer)
            return f"The last carrot is taken, and each is a share of the win: {shares}."
        return "The last carrot is taken, and a random one is magic. " + say(
            "{seat} holds it, with {held} of the {all} carrots.",
            viewer,
            int(state.winner),
            held=state.seats[state.winner].carrots,
            all=spec.setup.carrots,
        )


def _is_joining(state: State, spec: GameSpec) -> bool:
    return bool(spec.setup.cards[state.card].effect == Effect.BUNNY)


def _bunny(state: State, spec: GameSpec, place: int) -> str:
    bunny, number = state.ring[place], ordinal(number_at(state, place) + 1)
    names = [spec.cards[bunny.card].name] if spec.setup.free_ring else []
    notes = ", ".join(names + bunny_notes(bunny))
    verb = "Put it after" if _is_joining(state, spec) else "Pick"
    name = f"{verb} {whose(state.target, state.mover)} {number} bunny"
    return f"{name} ({notes})" if notes else name


def _purchase(state: State, spec: GameSpec, code: int) -> str:
    prices = state.prices
    if code == Action.BUY_CARROT:
        ware, price = "a carrot", prices.carrot
    elif code < Action.BUY_WEAPON:
        supply = Supply(code - Action.BUY_SUPPLY)
        ware, price = f"a {supply.name.title()} card", prices.supplies[supply]
    else:
        card = code - Action.BUY_WEAPON
        ware, price = spec.cards[card].name, weapon_price(prices, spec.setup.cards[card].level)
    return f"Buy {ware} for {price} Dolla"


def _is_paid_up(events: Sequence[SeenEvent], spec: GameSpec) -> bool:
    """Whether the last of these payments brings those for its ward up to the weapon's level."""
    paid, level, ward = Counter[int](), 0, NOBODY
    for event in events:
        if event.kind == Event.LAUNCH:
            paid, level = Counter(), spec.setup.cards[event.card].level
        elif event.kind == Event.PROTECT:
            ward = event.target
        elif event.kind == Event.PAY:
            paid[ward] += int(spec.setup.faces[event.card - spec.setup.kinds].units)
    return bool(0 < level <= paid[ward])
