"""Mini Dumb Bunny: the same rules with a few cards, small enough for exact answers."""

from dataclasses import replace
from typing import Annotated, Self

import pydantic

from bunny_envs.engine import BaseOptions, GameSpec, Whole, kernel, share_payoff
from bunny_envs.engine.narrator import standings
from bunny_envs.games import dumb_bunny
from bunny_envs.games.dumb_bunny import wording
from bunny_envs.games.dumb_bunny.narrator import DumbBunnyNarrator
from bunny_envs.games.dumb_bunny.rules import cards_held
from bunny_envs.games.dumb_bunny.state import DECK, HAND_CARDS, SUITS, Setup, State

PLAYERS = 2
TURNS = 12

SUMMARY = f"""\
Dumb Bunny for two, with a few cards. Get rid of yours first.

You have one face-down card that nobody may look at, and lay one card of your hand face up. \
{wording.PLAY.format(hand="the size of your hand")}

"Turns left" counts down the turns of both players together. If it reaches 0, the player with \
more cards loses, and equal numbers draw."""


class Options(BaseOptions):
    deck: str = pydantic.Field(
        "2 5 5 8 9 9 10 K K", description="The rank of each card, with up to four of a rank"
    )
    hand: Annotated[Whole, pydantic.Field(ge=1, le=HAND_CARDS)] = pydantic.Field(
        2, description="Cards in a hand, from 1 to 3"
    )

    @pydantic.field_validator("deck")
    @classmethod
    def _in_order(cls, deck: str) -> str:
        names = deck.upper().replace(",", " ").split(maxsplit=DECK)
        for name in names:
            if name not in wording.RANK_NAMES or names.count(name) > SUITS:
                ranks = " ".join(wording.RANK_NAMES)
                raise ValueError(f"should list ranks of {ranks}, each up to {SUITS} times")
        return " ".join(sorted(names, key=wording.RANK_NAMES.index))

    @pydantic.model_validator(mode="after")
    def _enough_cards(self) -> Self:
        needed = PLAYERS * (self.hand + 2) + 1
        if len(self.deck.split()) < needed:
            raise ValueError(f"hand={self.hand} needs a deck of {needed} cards or more")
        return self


def make_spec(options: Options) -> GameSpec:
    setup = Setup.new()
    setup.table_cards, setup.hand_cards, setup.counts_at_limit = 1, options.hand, True
    copies = [options.deck.split().count(name) for name in wording.RANK_NAMES]
    return dumb_bunny.spec_with(setup, copies, TURNS)


@kernel
def payoff(state: State, setup: Setup, seat: int) -> float:
    own, other = cards_held(state.seats[seat]), cards_held(state.seats[1 - seat])
    return share_payoff(state, 0.5 * (own <= other) + 0.5 * (own < other))


class MiniNarrator(DumbBunnyNarrator):
    def verdict(self, state: State, spec: GameSpec, viewer: int | None) -> str:
        if state.holders == 1:
            return super().verdict(state, spec, viewer)
        cards = standings((int(cards_held(state.seats[seat])) for seat in range(PLAYERS)), viewer)
        return f"The turn limit was reached, so fewer cards win, and equal numbers draw: {cards}."


GAME = replace(
    dumb_bunny.GAME,
    name="mini_dumb_bunny",
    title="Mini Dumb Bunny",
    summary=SUMMARY,
    players=range(PLAYERS, PLAYERS + 1),
    benchmark_players=(PLAYERS,),
    one_loser=False,
    payoffs_are_wins=True,
    options=Options,
    make_spec=make_spec,
    payoff=payoff,
    narrator=MiniNarrator(),
)
