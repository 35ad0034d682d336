"""Positions of Rooney's Weapons Emporium, written with card names."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np
from positions import Position

from bunny_envs.engine import NO_CARD, Rng, random_below
from bunny_envs.engine.piles import add, hand_cards, pile_cards, put, take_at
from bunny_envs.games.rooneys_emporium import ring
from bunny_envs.games.rooneys_emporium.state import (
    DIE_SIDES,
    HAND_CARDS,
    RUN_CARDS,
    Effect,
    Phase,
    Supply,
)

GAME, V1, V2 = "rooneys_emporium-v0", "rooneys_emporium-v1", "rooneys_emporium-v2"
LEVEL = {
    1: "Stern Look",
    2: "Wet Noodle",
    3: "Custard Pie",
    4: "Garden Rake",
    5: "Stale Baguette",
    6: "Angry Goose",
    7: "Turnip Cannon",
    8: "Rogue Mower",
    9: "Falling Piano",
    10: "Bagpipe Barrage",
    11: "Miniature Black Hole",
    12: "Nuclear Warhead",
}


@dataclass
class Player:
    """What lies before one seat. Unless it is `short`, its hand and Run are filled up."""

    top: str = ""
    bottom: str = ""
    hand: tuple = ()
    saved: tuple = ()
    bunnies: int | tuple = 1  # how many, or their names
    dolla: int = 0
    carrots: int = 0
    defense: tuple = ()
    cabbage: int = 0
    water: int = 0
    short: bool = False


class Table(Position):
    """The start of seat `turn`'s turn.

    `draws` lie on top of the draw pile, the first uppermost. The cards that nothing names go to
    `rest`: the "deck", with Dolla and Misfortunes at the bottom, the "discards", or "nowhere".
    """

    game = GAME

    def __init__(self, *players, turn=0, draws=(), used=(), discards=(), rest="deck", **options):
        players = [*players, Player(), Player()][: max(len(players), 2)]
        super().__init__(self.game, num_players=len(players), **options)
        state, spec = self.state, self.variant.game_spec
        self.setup, self.names = spec.setup, [card.name for card in spec.cards]
        self.spare = Counter(dict(enumerate(spec.copies[: self.setup.kinds])))
        for field in ("seats", "deck", "discards"):
            self.states.records[field] = 0
        self.states.logs["count"] = 0
        state.phase, state.turn, state.mover = Phase.RUN, turn, turn

        self.bunnies = [
            card
            for card in range(self.setup.kinds)
            if self.setup.cards[card].effect == Effect.BUNNY
        ]
        for seat, player in enumerate(players):
            self._seat(seat, player)
        for zone, names in ((state.emporium, used), (state.discards, discards)):
            for name in names:
                add(zone, self._take(name))
        on_top = [self._take(name) for name in draws]
        for seat, player in enumerate(players):
            for _ in range(player.bunnies if isinstance(player.bunnies, int) else 0):
                self._add_bunny(seat, self._spare(self.bunnies))
        for seat, player in enumerate(players):
            if not player.short:
                self._fill(state.seats[seat])
        for card in sorted(self.spare.elements(), reverse=True):
            if rest != "nowhere":
                put(state.deck, card) if rest == "deck" else add(state.discards, card)
        for card in reversed(on_top):
            put(state.deck, card)

    def _take(self, name):
        card = self.names.index(name)
        assert self.spare[card] > 0, f"no {name} is left"
        self.spare[card] -= 1
        return card

    def _spare(self, cards):
        return self.names[next(card for card in cards if self.spare[card] > 0)]

    def _add_bunny(self, seat, name):
        place = ring.group_start(self.state, seat + 1)
        ring.add_bunny(self.state, self.setup, seat, self._take(name), place)

    def _seat(self, number, player):
        state, seat = self.state, self.state.seats[number]
        for name in filter(None, (player.top, player.bottom)):
            put(seat.run, self._take(name))
        for zone, names in ((seat.hand, player.hand), (seat.saved, player.saved)):
            for name in names:
                add(zone, self._take(name))
        for name in () if isinstance(player.bunnies, int) else player.bunnies:
            self._add_bunny(number, name)
        seat.dolla, seat.carrots = player.dolla, player.carrots
        state.carrots -= player.carrots
        seat.units[:] = sum(player.defense), player.cabbage, player.water
        for units in player.defense:
            face = self._unstack(Supply.DEFENSE, units)
            state.unsold[face] -= 1
            seat.defense[face] += 1

    def _fill(self, seat):
        """With cards that do nothing while they are held: bunnies first, then small weapons."""
        fillers = [*self.bunnies, *range(self.setup.weapons)]
        while seat.run.count + seat.hand.count < RUN_CARDS + HAND_CARDS:
            card = self._take(self._spare(fillers))
            put(seat.run, card) if seat.run.count < RUN_CARDS else add(seat.hand, card)

    def _unstack(self, supply, units):
        face = [(face.supply, face.units) for face in self.setup.faces].index((supply, units))
        deck = self.state.supplies[supply]
        return take_at(deck, pile_cards(deck).index(face))

    def next_supply(self, supply, units):
        """Bring a card with this many units to the top of a supply deck."""
        put(self.state.supplies[supply], self._unstack(supply, units))
        return self

    def attach(self, name, seat, number=1):
        """Move a Clover or Feed card from the draw pile to one of a seat's bunnies."""
        deck = self.state.deck
        card = take_at(deck, pile_cards(deck).index(self.names.index(name)))
        ring.attach(self.state, self.setup, ring.place_of(self.state, seat, number - 1), card)
        return self

    def dice(self, *rolls):
        """Fix the next rolls."""
        self.state.rng.counter = _counter_for(rolls)
        return self

    def aim(self, steps=1, number=1):
        """Play the Top Run on a bunny."""
        seat = f"+{steps}" if steps else "self"
        return self.play("play top run", f"target {seat}", f"bunny {number}")

    def finish(self):
        """Lay any card, buy nothing more, and go on to feeding, the cut or the next turn."""
        while "end shopping" not in self.legal():
            self.play(min(self.options("lay")))
        return self.play("end shopping")

    def idle(self):
        """A whole turn that plays nothing."""
        return self.play("discard top run").finish()

    def options(self, start):
        return {name for name in self.legal() if name.startswith(start)}

    def each(self, field):
        return [int(getattr(self.state.seats[seat], field)) for seat in range(self.variant.players)]

    def cards(self, zone):
        """The names in a hand, sorted, or in a pile, from the bottom."""
        if "of" in zone.dtype.names:
            return sorted(self.names[card] for card in hand_cards(zone))
        return [self.names[card] for card in pile_cards(zone)]

    def hand(self, seat=0):
        return self.cards(self.state.seats[seat].hand)

    def run(self, seat=0):
        return self.cards(self.state.seats[seat].run)

    def saved(self, seat=0):
        return self.cards(self.state.seats[seat].saved)

    def units(self, seat=0):
        """Of Defense, cabbage and water."""
        return self.state.seats[seat].units.tolist()

    def around(self, field):
        """A field of each bunny, round the ring."""
        return self.state.ring[field][: self.state.bunnies].tolist()

    @property
    def discards(self):
        return self.cards(self.state.discards)

    @property
    def emporium(self):
        return self.cards(self.state.emporium)

    @property
    def phase(self):
        return Phase(self.state.phase)

    @property
    def in_play(self):
        return None if self.state.card == NO_CARD else self.names[self.state.card]

    def rolls(self):
        return [event for event in self.events() if " rolls " in event]


class TableV1(Table):
    game = V1


class TableV2(Table):
    game = V2


@cache
def _counter_for(rolls):
    rng = Rng.new()
    with np.errstate(over="ignore"):
        for counter in count():
            rng.counter = counter
            if all(1 + random_below(rng, DIE_SIDES) == roll for roll in rolls):
                return counter
