"""Rooney's Weapons Emporium in words: the summary, cards, actions and events."""

from collections.abc import Sequence
from dataclasses import replace

from bunny_envs.engine import Card, CardAction
from bunny_envs.engine.narrator import TURN_LIMIT, counted
from bunny_envs.engine.scene import Tone
from bunny_envs.games.rooneys_emporium.cards import Columns, RowV1, SupplyCard
from bunny_envs.games.rooneys_emporium.state import (
    BUNNIES_ON_OFFER,
    FULL_PRICE,
    Action,
    Effect,
    Event,
    Kind,
    Setup,
    Supply,
)

SUMMARY = f"""\
Collect carrots and keep a bunny alive. The game ends when all 12 carrots have been taken. Whoever \
has the most bunnies then inherits the carrots of those who have none, and the holder of one \
random carrot wins.

You hold five cards, and two more lie face down in your Run, so you plan two turns ahead. On your \
turn play, discard or (a Special) save your Top Run, draw, and lay a new Bottom Run; or play a \
Special from your hand and draw. Weapons, Feed cards and carrot cards need a bunny of your own. A \
bunny that a weapon hits survives only if a 12-sided die rolls above the weapon's strength less \
its Clovers, and the attacker loots a carrot from every rival whose bunny dies. A bunny with a \
Feed card dies unless its owner pays the cabbage and water at the end of their next turn.

On your turn you may spend Dolla. Carrots and food come from the market. Rooney's Emporium \
sells used weapons and Defense cards. Before the dice roll, anyone may pay Defense units that \
reach the weapon's printed level to protect all the bunnies of one player. You end your turn by \
cutting your hand to five.\
{TURN_LIMIT}"""

_TURN = """\
You hold five cards, and two more lie face down in your Run, so you plan two turns ahead. On your \
turn play, discard or (a Special) save your Top Run, draw, and lay a new Bottom Run; or play or \
discard a Special from your hand, and draw. Three bunnies of one colour or breed let you do that \
twice. A new bunny goes anywhere in the ring. Weapons, Feed cards and carrot cards need a bunny of \
your own. A bunny that a weapon hits survives only if a 12-sided die rolls above the weapon's \
strength less its Clovers."""
_HUNGER = """\
A bunny with a Feed card dies unless its owner pays the cabbage and water at the end of their next \
turn."""
_SHOPS = f"""\
At any point of your turn you may spend Dolla. Carrots and food come from the market. Rooney's \
Emporium sells used weapons and Defense cards. Before the dice roll, anyone may pay Defense units, \
alone or with others, that reach the weapon's printed level to protect all the bunnies of one \
player. You end your turn by cutting your hand to five.\
{TURN_LIMIT}"""

SUMMARY_V1 = f"""\
Collect carrots and keep a bunny alive. The game ends when the market has no carrot left. Whoever \
has the most bunnies then inherits the carrots of those who have none, and the holder of one \
random carrot wins.

{_TURN} The attacker then loots a carrot from every rival who lost a bunny, unless the option \
`loot` is off. {_HUNGER}

{_SHOPS}"""

SUMMARY_V2 = f"""\
Collect carrots: take them with cards, buy them, or loot them. The game ends when the market has \
no carrot left, and the holder of one random carrot wins.

{_TURN} {_HUNGER}

A weapon loots a carrot from every rival who loses a bunny to it. A bunny that starves costs its \
owner a carrot too, which goes to whoever played the last Feed card on it. If the owner has no \
carrot, the loot comes from the market. The option `loot` turns all this off.

{_SHOPS}"""

EVENTS: dict[int, str] = {kind: kind.words for kind in Event if kind < Event.DISCARD_SPECIAL}
EVENTS_V1: dict[int, str] = {kind: kind.words for kind in Event if kind < Event.LOOT_MARKET}
EVENTS_V1[Event.PROTECT] = "{seat} steps in to protect {target}"
EVENTS_V2 = Event.wordings() | EVENTS_V1
del EVENTS_V2[Event.HAND_OVER]
EVENTS_V2[Event.DIE] += " ({other})"
EVENTS_V2[Event.STARVE] = "{seat}'s bunny {amount} ({other}) starves"

# Each effect's text, badge and colour. The fields are the table's columns.
_FACES: dict[int, tuple[str, str, Tone]] = {
    Effect.WEAPON: (
        "Hits an opponent's bunny at strength {level}{splash}.",
        "Level {level} weapon",
        "red",
    ),
    Effect.BOOST: (
        "It can only be saved. Your weapons up to level {level} hit the target and its neighbours "
        "at double strength. Lost with your last bunny.",
        "Special: doubles weapons",
        "purple",
    ),
    Effect.FREE_DEFENSE: (
        "Free Defense cards: {amount}, if the Emporium is open.",
        "Special: free Defense",
        "purple",
    ),
    Effect.FREE_FOOD: (
        "Free cards: {food}, if the market is open.",
        "Special: free food",
        "purple",
    ),
    Effect.BUNNY: (
        "Joins the ring. You need one to attack, to choose carrots and to win.",
        "",
        "plain",
    ),
    Effect.CARROTS: (
        "Take {amount} of the market's carrots, open or not, while they last.",
        "Carrot card",
        "orange",
    ),
    Effect.FEED: (
        "An opponent's bunny dies unless fed {cabbage} cabbage and {water} water.",
        "Feed: {cabbage} cabbage, {water} water",
        "yellow",
    ),
    Effect.CLOVER: ("Weapons are {amount} weaker against one bunny.", "Clover {amount}", "green"),
    Effect.MARKET_PRICES: (
        "Opens the market: cabbage {cabbage}, water {water}{carrots} Dolla.",
        "Market prices",
        "blue",
    ),
    Effect.CLOSE_MARKET: (
        "Closes the market until its next price card.",
        "Market closes",
        "blue",
    ),
    Effect.EMPORIUM_PRICES: (
        "Opens the Emporium: Defense {defense} Dolla, weapons {percent}% of level{extra}.",
        "Emporium prices",
        "blue",
    ),
    Effect.CLOSE_EMPORIUM: (
        "Closes the Emporium until its next price card.",
        "Emporium closes",
        "blue",
    ),
    Effect.MISFORTUNE: (
        "When drawn, kills a bunny of yours, or an opponent's if you have none.",
        "Misfortune",
        "red",
    ),
    Effect.DOLLA: ("When drawn, adds {amount} Dolla to your purse.", "", "green"),
}
_SUPPLY_FACES: dict[int, tuple[str, Tone]] = {
    Supply.DEFENSE: ("Pay units that reach a weapon's level to protect one player.", "blue"),
    Supply.CABBAGE: ("Adds to your stock of cabbage.", "green"),
    Supply.WATER: ("Adds to your stock of water.", "blue"),
}


def card_faces(setup: Setup, rows: Sequence[Columns], supply: Sequence[SupplyCard]) -> list[Card]:
    """The kinds of the draw pile, then the supply cards."""
    cards = [_with_traits(_face(row.name, setup.cards[n]), row) for n, row in enumerate(rows)]
    for card in supply:
        text, tone = _SUPPLY_FACES[card.supply]
        badge = "" if str(card.units) in card.name.split() else counted(card.units, "unit")
        cards.append(Card(card.name, text, badge, tone))
    return cards


def _with_traits(card: Card, row: Columns) -> Card:
    """A bunny's colour and breed, which are its badge unless its name gives them."""
    if not (isinstance(row, RowV1) and row.colour and row.breed):
        return card
    traits = {"colour": row.colour, "breed": row.breed}
    words = [f"any {trait}" if word == "any" else word for trait, word in traits.items()]
    named = set(words) <= set(card.name.casefold().split())
    return replace(
        card,
        text="A bunny. Three of one colour or breed give you a second card each turn.",
        badge="" if named else ", ".join(words).capitalize(),
        tone="plain" if row.colour == "any" else row.colour,
    )


def shop_news(kind: Kind) -> str:
    """What a card does to a shop, as in `closes the market`; empty for any other card."""
    about_shops = Effect.MARKET_PRICES <= kind.effect <= Effect.CLOSE_EMPORIUM
    text = _face("", kind).text.removesuffix(".")
    return text[0].lower() + text[1:] if about_shops else ""


def _face(name: str, kind: Kind) -> Card:
    text, badge, tone = _FACES[kind.effect]
    words = {field: getattr(kind, field) for field in Kind.__annotations__}
    words["carrots"] = f", carrots {kind.carrot}" if kind.carrot else ""
    words["extra"] = ", rounded up" * bool(kind.percent % FULL_PRICE)
    words["extra"] += f" plus {kind.markup}" if kind.markup else ""
    foods = (f"{words[food]} of {food}" for food in ("cabbage", "water") if words[food])
    words["food"], words["splash"] = " and ".join(foods), ""
    if kind.reach:
        words["splash"] = f", and all within {kind.reach} of it in the ring, even yours"
        words["splash"] += f", at {kind.fade} less for each place" if kind.fade else ""
    return Card(name, text.format(**words), badge.format(**words), tone)


def action_names(setup: Setup, names: Sequence[str], players: int) -> dict[int, str]:
    actions = Action.wordings() | {Action.BUY_CARROT: "buy carrot"}
    actions |= {Action.BUY_SUPPLY + supply: f"buy {supply.name.lower()}" for supply in Supply}
    actions |= {Action.BUNNY + n: f"bunny {n + 1}" for n in range(BUNNIES_ON_OFFER)}
    for number, face in enumerate(setup.faces):
        if face.copies and face.supply == Supply.DEFENSE:
            actions[Action.PAY + number] = CardAction(f"pay {face.units}", setup.kinds + number)
    for step in range(players):
        seat = f"+{step}" if step else "self"
        actions |= {
            Action.TARGET + step: f"target {seat}",
            Action.PROTECT + step: f"protect {seat}",
        }
    for card, name in enumerate(names[: setup.held_kinds]):
        actions[Action.LAY + card] = CardAction(f"lay {name}", card)
        actions[Action.CUT + card] = CardAction(f"cut {name}", card)
        if setup.cards[card].effect == Effect.WEAPON:
            actions[Action.BUY_WEAPON + card] = CardAction(f"buy used {name}", card)
        elif setup.cards[card].effect in (Effect.FREE_DEFENSE, Effect.FREE_FOOD):
            actions[Action.PLAY_SPECIAL + card] = CardAction(f"play special {name}", card)
            actions[Action.USE_SAVED + card] = CardAction(f"use saved {name}", card)
        if setup.discards_specials and setup.weapons <= card < setup.specials_end:
            actions[Action.DISCARD_SPECIAL + card] = CardAction(f"discard special {name}", card)
    return actions
