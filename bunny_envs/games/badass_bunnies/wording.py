"""Badass Bunnies in words: names, events, and the scene that a seat sees."""

from dataclasses import replace

from bunny_envs.engine import Area, Card, CardAction, GameSpec, Scene, Zone
from bunny_envs.engine.narrator import TURN_LIMIT, counted
from bunny_envs.engine.scene import Tone
from bunny_envs.games.badass_bunnies.memory import is_scouting, known_in_deck
from bunny_envs.games.badass_bunnies.state import (
    FOR_SALE,
    FOXES_TO_BUST,
    KINDS,
    PRINTED,
    Action,
    Event,
    Kind,
    Phase,
    State,
)

SUMMARY = f"""\
Build a deck that can show the target of bunnies (usually ten) in one turn. When somebody does, \
the round is played out, and the most bunnies shown in that round win.

Each turn your deck is shuffled and you reveal it card by card, for as long as you dare. Stop in \
time, and your revealed cards pay out: each Bunnies in Love brings a Baby Bunny, each Stealing \
Bunny may take a random card from another deck, and your carrots buy new cards. A Bunny Scout \
shows you each card before you reveal it, and a Bunny with Gun covers one later Nasty Fox.

A second uncovered Nasty Fox is a bust: the turn ends with no payout, though its bunnies count, \
and you get a Sleeping Fox. Two of those let you give an opponent a Nasty Fox from the supply. \
Once the supply has none it takes three, and you give away one of your own.\
{TURN_LIMIT}"""

EVENTS = Event.wordings()


def bunnies(number: int) -> str:
    return counted(number, "bunny", "bunnies")


def fox_would_bust(state: State) -> bool:
    return bool(state.turn.live_foxes == FOXES_TO_BUST - 1 and state.turn.free_guns == 0)


def _card(kind: Kind, name: str, tone: Tone, effect: str = "") -> Card:
    printed = PRINTED[kind]
    worth = [bunnies(printed.bunnies)] * (printed.bunnies > 0) + ["1 carrot"] * printed.carrots
    text = [f"Counts as {' and '.join(worth)}."] * bool(worth) + [effect] * bool(effect)
    return Card(name, " ".join(text), f"costs {printed.cost}" if printed.cost else "", tone)


CARDS = (
    _card(Kind.CARROT, "Carrot", "orange"),
    _card(Kind.HUNGRY, "Hungry Bunny", "yellow"),
    _card(Kind.STEALING, "Stealing Bunny", "purple", "Steals a random card when you stop."),
    _card(Kind.IN_LOVE, "Bunnies in Love", "green", "Brings a Baby Bunny when you stop."),
    _card(Kind.SCOUT, "Bunny Scout", "blue", "Shows you each card before you reveal it."),
    _card(Kind.GUN, "Bunny with Gun", "blue", "Covers one Nasty Fox revealed after it."),
    _card(Kind.BABY, "Baby Bunny", "green"),
    _card(Kind.NASTY_FOX, "Nasty Fox", "red", "The second one not under a Gun is a bust."),
    _card(Kind.SLEEPING_FOX, "Sleeping Fox", "plain", "Collect them to give a Nasty Fox away."),
)


def action_names(players: int) -> dict[int, str]:
    names = Action.wordings()
    for card in range(FOR_SALE):
        names[Action.BUY + card] = CardAction(f"buy {CARDS[card].name}", card)
    for steps in range(1, players):
        names[Action.STEAL + steps - 1] = f"steal from +{steps}"
        names[Action.GIVE + steps - 1] = f"give fox to +{steps}"
    return names


def scene(state: State, spec: GameSpec, viewer: int | None) -> Scene:
    supply = _faces([*state.supply.of, state.spare_sleepers])
    supply = [_for_sale(state, spec, card) for card in supply]
    stats: dict[str, int | str] = {"Target": int(spec.setup.target)}
    if state.best:
        stats["Most bunnies in this last round"] = int(state.best)
    stats["Turns left"] = int(state.turns_left)
    seats = [_seat_area(state, seat, viewer) for seat in range(state.players)]
    table = Area([Zone("Supply", supply)], stats)
    return Scene(table, seats, int(state.mover), _prompt(state), _situation(state))


def _for_sale(state: State, spec: GameSpec, card: Card) -> Card:
    moves = tuple({f"buy {card.name}"} & set(spec.actions.values()))
    cost = PRINTED[Kind([face.name for face in CARDS].index(card.name))].cost
    caution = ""
    if not moves:
        caution = "It is not for sale."
    elif state.phase != Phase.BUYING:
        caution = "Cards are bought after stopping."
    elif cost > state.turn.carrots:
        caution = f"It costs {counted(cost, 'carrot')}, with {state.turn.carrots} to spend."
    return replace(card, moves=moves, caution=caution)


def _prompt(state: State) -> str:
    prompts: dict[int, str] = {
        Phase.REVEALING: "Reveal another card, or stop and take your payout.",
        Phase.STEALING: "Steal a random card from a rival's deck. It may be a Nasty Fox.",
        Phase.BUYING: f"Spend up to {counted(state.turn.carrots, 'carrot')} on new cards.",
        Phase.GIVING: "Your Sleeping Foxes put a Nasty Fox into a rival's deck. Whose?",
    }
    return prompts.get(state.phase, "")


def _situation(state: State) -> str:
    if state.phase != Phase.REVEALING:
        return ""
    return "One more Nasty Fox is a bust." if fox_would_bust(state) else "The next card is safe."


def _seat_area(state: State, seat: int, viewer: int | None) -> Area:
    player, turn = state.seats[seat], state.turn
    if viewer is None:
        known = list(player.deck.of)
    else:
        known = [known_in_deck(state, viewer, seat, card) for card in range(KINDS)]
    name = "Deck" if viewer is None else "Deck, from memory"
    zones = [Zone(name, _faces(known), int(player.deck.count) - sum(map(int, known)))]
    stats: dict[str, int | str] = {
        "Bunnies last turn": int(player.score),
        "Sleeping Foxes": int(player.sleeping_foxes),
    }
    if seat == state.mover and state.phase != Phase.DONE:
        zones = [Zone("Row", _row(state)), *_top_card(state, viewer), *zones]
        stats = {"Bunnies": int(turn.bunnies), "Carrots": int(turn.carrots), **stats}
        if state.phase == Phase.STEALING:
            stats["Steals left"] = int(turn.steals)
    return Area(zones, stats)


def _row(state: State) -> list[Card]:
    turn = state.turn
    covered = int(turn.row.of[Kind.NASTY_FOX] - turn.live_foxes)
    counts = list(turn.row.of)
    counts[Kind.NASTY_FOX] = turn.live_foxes
    under_guns = replace(CARDS[Kind.NASTY_FOX], tone="plain", note="under a Gun", copies=covered)
    return _faces(counts) + [under_guns] * (covered > 0)


def _top_card(state: State, viewer: int | None) -> list[Zone]:
    if state.phase != Phase.REVEALING or not (viewer is None or is_scouting(state)):
        return []
    if viewer in (None, state.mover):
        return [Zone("Top of the deck", [replace(CARDS[state.top_card], moves=("reveal",))])]
    return [Zone("Top of the deck", hidden=1)]


def _faces(counts: list[int]) -> list[Card]:
    return [replace(CARDS[card], copies=int(count)) for card, count in enumerate(counts) if count]
