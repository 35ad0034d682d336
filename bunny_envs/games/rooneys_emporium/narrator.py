"""The moves, events and ending of Rooney's Weapons Emporium, in words for people."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bunny_envs.engine import NOBODY, GameSpec, seat_after
from bunny_envs.engine.events import SeenEvent, say
from bunny_envs.engine.narrator import (
    Account,
    Narrator,
    counted,
    literal,
    ordinal,
    standings,
    whom,
    whose,
)
from bunny_envs.games.rooneys_emporium.ring import number_at, place_of
from bunny_envs.games.rooneys_emporium.rules import has_second_card, is_special, on_offer
from bunny_envs.games.rooneys_emporium.scene import bunny_notes
from bunny_envs.games.rooneys_emporium.shops import all_lose, weapon_price
from bunny_envs.games.rooneys_emporium.state import (
    Action,
    Effect,
    Event,
    Phase,
    State,
    Supply,
)
from bunny_envs.games.rooneys_emporium.threats import boost, danger, hits, price, victims
from bunny_envs.games.rooneys_emporium.weapons import owed_for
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
_SHOPPING = (Event.BUY, Event.GIFT, Event.USE_SAVED)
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
            name = spec.cards[state.ring[state.place].card].name
            bunny = f"your {ordinal(number_at(state, state.place) + 1)} bunny"
            bunny += f" ({name})" * bool(spec.setup.free_ring)
            if code == Action.FEED:
                return f"Feed {bunny}"
            return f"Let {bunny} starve{_loss(state, spec)}"
        if code < Action.TARGET:
            return _bunny(state, spec, on_offer(state, code - Action.BUNNY))
        if code < Action.PROTECT:
            owner = whose(seat_after(state, mover, code - Action.TARGET), mover)
            wording = "Put {} after" if _is_joining(state, spec) else "Use {} on"
            return f"{wording.format(spec.cards[state.card].name)} one of {owner} bunnies"
        if code < Action.PAY:
            ward = seat_after(state, mover, code - Action.PROTECT)
            who = "yourself" if ward == mover else whom(ward, mover)
            return f"Protect {who}, which takes {price(state, spec, ward)}"
        if code < Action.LAY:
            face = code - Action.PAY
            owed = owed_for(state, spec.setup, state.ward) - spec.setup.faces[face].units
            return f"Pay {spec.cards[spec.setup.kinds + face].name}{_paying(owed)}"
        if Action.BUY_CARROT <= code < Action.USE_SAVED:
            return _purchase(state, spec, code)
        first = next(action for action in _OF_A_KIND if code >= action)
        return _OF_A_KIND[first].format(spec.cards[code - first].name)

    def wording(self, events: Account, spec: GameSpec) -> str:
        event, before = events[-1], events.before
        plain = self.events[event.kind]
        if "bunny {amount}" in plain:
            bunny = f"{ordinal(event.amount)} bunny"
            if before is not None and spec.setup.free_ring and "{other}" not in plain:
                owner = event.seat if event.target == NOBODY else event.target
                card = before.ring[place_of(before, owner, event.amount - 1)].card
                bunny += f" ({literal(spec.cards[card].name)})"
            plain = plain.replace("bunny {amount}", bunny)
        if event.kind in (Event.SURVIVE, Event.FALL):
            return _roll(events, spec, plain)
        return plain + literal(_outcome(events, spec))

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
            elif event.kind == Event.STARVE and spec.setup.names_the_dead:
                cards.append(event.other)
            elif event.kind == Event.STARVE and len(bunnies) == 1:
                cards += bunnies
        return {"Discards": cards}

    def verdict(self, state: State, spec: GameSpec, viewer: int | None) -> str:
        if state.stalled:
            return ""
        if all_lose(state, spec.setup):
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
    name += f" ({notes})" * bool(notes)
    if spec.setup.cards[state.card].effect != Effect.WEAPON:
        return name
    others = hits(state, spec, place)
    target = others.pop(place)
    also = f". It also hits {victims(others.values(), state.mover)}" * bool(others)
    return f"{name}, which {danger(*target)}{also}"


def _loss(state: State, spec: GameSpec) -> str:
    """What else it costs to let the bunny in question starve."""
    if not (spec.setup.loot and spec.setup.loots_widely):
        return ""
    if state.seats[state.mover].carrots:
        carrot = "one of your carrots"
    elif state.carrots > 1:
        carrot = "a carrot from the market"
    else:
        carrot = "the market's last carrot, which ends the game"
    return f", and {whom(state.ring[state.place].starver, state.mover)} loots {carrot}"


def _purchase(state: State, spec: GameSpec, code: int) -> str:
    prices = state.prices
    if code == Action.BUY_CARROT:
        ware = "a carrot" if state.carrots > 1 else "the last carrot, and end the game,"
        cost = prices.carrot
    elif code < Action.BUY_WEAPON:
        supply = Supply(code - Action.BUY_SUPPLY)
        ware, cost = f"a {supply.name.title()} card", prices.supplies[supply]
    else:
        card = code - Action.BUY_WEAPON
        ware, cost = spec.cards[card].name, weapon_price(prices, spec.setup.cards[card].level)
    return f"Buy {ware} for {cost} Dolla"


def _outcome(events: Account, spec: GameSpec) -> str:
    """What came of an event, where no event of its own tells it."""
    event, setup = events[-1], spec.setup
    following = events.later[0].kind if events.later else None
    if event.kind == Event.LAUNCH:
        attacker = events.state.seats.copy()[event.seat]
        for since in events.later:  # back to the cards that were saved then
            if since.seat == event.seat and since.kind in (Event.SAVE, Event.LOSE_BOOST):
                attacker.saved.of[since.card] += -1 if since.kind == Event.SAVE else 1
        boosted = boost(attacker, spec, event.card)
        return f": {boosted}" if boosted else f", at strength {setup.cards[event.card].level}"
    if event.kind == Event.PAY and (attack := _attack(events)):
        ward = next(each.target for each in reversed(attack) if each.kind == Event.PROTECT)
        return _paying(setup.cards[attack[0].card].level - _paid(attack, spec)[ward])
    if event.kind == Event.MISFORTUNE:
        sequel = [each.kind for each in events.later if each.kind not in _SHOPPING]
        kills = sequel[0] == Event.DIE if sequel else events.state.card == event.card
        return "" if kills else ", but there is no bunny to kill"
    if event.kind in (Event.PLAY, Event.PLAY_SPECIAL, Event.USE_SAVED):
        if is_special(setup, event.card) and following != Event.GIFT:
            return ", but the shop has none left to give"
        if news := shop_news(setup.cards[event.card]):
            return f", which {news}"
    return ""


def _paying(owed: int) -> str:
    return f", leaving {owed} to go" if owed > 0 else ", which stops the weapon there"


def _roll(events: Account, spec: GameSpec, plain: str) -> str:
    """With the roll that the bunny needed, and before a seat's first, any Defense paid in vain."""
    seat, before, attack = events[-1].seat, events.before, _attack(events)
    if not attack:
        return plain
    rolled = sum(e.seat == seat and e.kind in (Event.SURVIVE, Event.FALL) for e in attack[:-1])
    if before is not None:
        struck = hits(before, spec, place_of(before, attack[0].target, attack[0].amount - 1))
        bunny, strength = [hit for hit in struck.values() if hit[0].owner == seat][rolled]
        shield = f" less {counted(bunny.clovers, 'Clover')}" * bool(bunny.clovers)
        plain = plain.replace("{amount}", f"{{amount}} against strength {strength}{shield}")
    if (paid := _paid(attack, spec)[seat]) and not rolled:
        plain += f": the Defense fell short, at {paid} of {spec.setup.cards[attack[0].card].level}"
    return plain


def _attack(events: Sequence[SeenEvent]) -> Sequence[SeenEvent]:
    """The events from the latest launch on; none if it is too long ago."""
    launches = [place for place, event in enumerate(events) if event.kind == Event.LAUNCH]
    return events[launches[-1] :] if launches else []


def _paid(attack: Sequence[SeenEvent], spec: GameSpec) -> Counter[int]:
    """The Defense units paid for each seat."""
    paid, ward = Counter[int](), NOBODY
    for event in attack:
        if event.kind == Event.PROTECT:
            ward = event.target
        elif event.kind == Event.PAY:
            paid[ward] += int(spec.setup.faces[event.card - spec.setup.kinds].units)
    return paid
