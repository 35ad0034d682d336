"""Evil Baby Orphanage in words: the summary, and the names of cards, actions and events."""

from collections.abc import Sequence

from bunny_envs.engine import Card, CardAction
from bunny_envs.engine.narrator import TURN_LIMIT
from bunny_envs.engine.scene import Tone
from bunny_envs.games.evil_baby_orphanage.cards import Row, effect_of
from bunny_envs.games.evil_baby_orphanage.state import Action, Effect, Event, Type

SUMMARY = f"""\
You are a Time-Nanny who collects history's villains while they are still babies. You win if your \
Orphanage holds the target of Mischief (usually 10) when your turn begins.

A turn has four more steps. Activity: play Nanny cards and spend toys. Supervise: your babies act \
from left to right, unless you spend a Good Toy on them. Adopt: take a card from the Time Stream. \
Draw: discard what you like, then draw until you hold four. A baby that comes to you goes on \
either end of your line.

Bully: a player of your choice gives a baby to a neighbour. Biter: you give another of your babies \
to a neighbour. Grabby: you take a neighbour's toy. Babbling: both neighbours draw a card. Creepy: \
the baby moves to a neighbour.

Toys stay in your Orphanage until spent. A Bad Toy makes any baby act at once. Time Machines are \
toys from the Baby Deck, and you may keep only one. Clock-Hat cards are played in answer to \
something, on anyone's turn.\
{TURN_LIMIT}"""

EVENTS = Event.wordings()


_LOOKS: dict[Type, tuple[str, Tone]] = {
    Type.TOY: ("Toy", "green"),
    Type.ACTION: ("Action", "yellow"),
    Type.CLOCK_HAT: ("Clock-Hat", "orange"),
    Type.TIME_MACHINE: ("Time Machine", "blue"),
    Type.BABY: ("", "purple"),
}
_TOY_BADGES = {Effect.GOOD: "Good", Effect.BAD: "Bad", Effect.GOOD_AND_BAD: "Good and Bad"}
_SPENT = (*_TOY_BADGES, Effect.TAKE_BY_SYMBOL, Effect.ADOPT_AGAIN)


def card_of(row: Row) -> Card:
    badge, tone = _LOOKS[row.type]
    effects = [effect_of(row)] if row.effect else []
    if row.type == Type.BABY:
        symbols = row.symbols.split()
        effects = [Effect[word.upper()] for word in symbols] + effects
        traits = [word.title() for word in symbols] + ["special"] * bool(row.effect)
        badge = ", ".join([f"{row.mischief} Mischief", *traits])
    elif effect_of(row) in _TOY_BADGES:
        sort = f"{_TOY_BADGES[effect_of(row)]} Toy"
        badge = sort if row.type == Type.TOY else f"{badge}, {sort}"
    text = " ".join(effect.words for effect in effects) or "Does nothing but count."
    return Card(row.name, text.format(amount=row.amount, symbol=row.symbols.title()), badge, tone)


def seat_action(step: int, players: int) -> str:
    """The name of the action for the seat that many places to the mover's left."""
    near = {0: "myself", 1: "left neighbour", players - 1: "right neighbour"}
    return near.get(step, f"seat +{step}")


def action_names(kinds: Sequence[Row], players: int) -> dict[int, str]:
    names = Action.wordings()
    if any(effect_of(row) == Effect.ADOPT_UNSEEN for row in kinds):
        names[Action.TOP_CARD] = "adopt the top card"
    names |= {Action.SEAT + step: seat_action(step, players) for step in range(players)}
    copies = 0
    for kind, row in enumerate(kinds):
        if row.type < Type.TIME_MACHINE:
            names[Action.PLAY + kind] = CardAction(f"play {row.name}", kind)
            names[Action.DISCARD + kind] = CardAction(f"discard {row.name}", kind)
        else:
            copies = max(copies, row.count)
        if effect_of(row) in _SPENT:
            names[Action.SPEND + kind] = CardAction(f"spend {row.name}", kind)
        if row.type not in (Type.ACTION, Type.CLOCK_HAT):
            names[Action.CHOOSE + kind] = CardAction(f"choose {row.name}", kind)
    if copies > 1:
        names |= {Action.COPY + copy: f"copy {copy + 1} from the left" for copy in range(copies)}
    return names
