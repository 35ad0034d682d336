"""Dumb Bunny in words: names, events, and the scene that a seat sees."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from bunny_envs.engine import Area, Card, CardAction, GameSpec, Scene, Zone
from bunny_envs.engine.ledger import PUBLIC, remembered_cards
from bunny_envs.engine.narrator import TURN_LIMIT
from bunny_envs.engine.piles import hand_cards, pile_cards
from bunny_envs.engine.scene import card_faces, face_down, on_top
from bunny_envs.games.dumb_bunny.rules import fits, holds_cards, play_code, playable_cards
from bunny_envs.games.dumb_bunny.state import Action, Event, Phase, Rank, State

PLAY = """\
The count is the rank to match or beat: that of the last card played on the pile \
(3 is low, A is high). On your turn play a card, or several of a rank, at least as high as the \
count, then draw back up to {hand} while the draw pile lasts. If you cannot play, you take the \
pile. Once your hand is empty you play your face-up cards, and after those you flip your \
face-down cards blind.

A 2 goes on anything, and then anything goes on it. An 8 always fits too, and leaves the count \
as it is, unless it starts a pile. A 10 fits any count up to 10 and clears the pile, as do four \
of a rank played at once. Whoever clears the pile goes again."""

SUMMARY = f"""\
Get rid of your cards: the last player holding any is the Dumb Bunny, and loses.

You have three face-down cards that nobody may look at, and six in hand, of which you first lay \
three face up. {PLAY.format(hand="three")}{TURN_LIMIT}"""

RANK_NAMES = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A")

EVENTS = Event.wordings()

_WILD_TEXT: dict[int, str] = {
    Rank.TWO: "Goes on anything, and then anything goes on it.",
    Rank.EIGHT: "Always fits. The count stays, or on an empty pile becomes 8.",
    Rank.TEN: "Fits any count up to 10, and clears the pile: play again.",
}

_TEN_ALWAYS: dict[int, str] = {Rank.TEN: "Goes on anything, and clears the pile: play again."}


_HOUSE_RULES = {
    "tens_always": "a 10 goes on anything",
    "voluntary_pickup": "you may pick up even when you could play",
    "pickup_takes_table_card": "if no face-up card fits, one is picked up with the pile",
}


def cards(tens_always: bool) -> list[Card]:
    wild = _WILD_TEXT | _TEN_ALWAYS if tens_always else _WILD_TEXT
    return [
        Card(name, wild[rank], "wild", "purple")
        if rank in wild
        else Card(name, f"Goes on a count of {name} or less.")
        for rank, name in enumerate(RANK_NAMES)
    ]


def action_names(copies: list[int]) -> dict[int, str]:
    names = Action.wordings()
    for rank, name in enumerate(RANK_NAMES):
        if copies[rank]:
            names[Action.TABLE + rank] = CardAction(f"table {name}", rank)
        for count in range(1, copies[rank] + 1):
            names[play_code(rank, count)] = CardAction(f"play {name} x{count}", rank)
    return names


def scene(state: State, spec: GameSpec, viewer: int | None) -> Scene:
    pile = card_faces(spec, hand_cards(state.pile))
    if state.pile.of[state.top_card]:
        pile = on_top(pile, RANK_NAMES[state.top_card])
    zones = [
        face_down("Draw pile", spec, pile_cards(state.deck), viewer),
        Zone("Pile", pile, stack=True),
        Zone("Cleared", card_faces(spec, hand_cards(state.cleared)), stack=True),
    ]
    count = RANK_NAMES[state.to_beat] if state.to_beat else "anything goes"
    stats: dict[str, int | str] = {"Count": count, "Turns left": int(state.turns_left)}
    if rules := [words for option, words in _HOUSE_RULES.items() if spec.setup[option]]:
        stats["House rules"] = "; ".join(rules)
    seats = [_seat_area(state, spec, seat, viewer) for seat in range(state.players)]
    blind = playable_cards(state.seats[state.mover]).count == 0
    prompt = "Flip a face-down card." if blind else Phase(state.phase).words
    if state.phase == Phase.PLAYING and spec.setup.voluntary_pickup and state.pile.count:
        prompt = f"{'Flip a face-down card' if blind else 'Play on the pile'}, or take the pile."
    situation = f"The count is {count}." if state.to_beat else "Any card fits."
    if state.phase != Phase.PLAYING:
        situation = ""
    return Scene(Area(zones, stats), seats, int(state.mover), prompt, situation)


def _seat_area(state: State, spec: GameSpec, seat: int, viewer: int | None) -> Area:
    player = state.seats[seat]
    if not holds_cards(player):
        return Area([], {"Out": "safe"})
    hand, face_up = hand_cards(player.hand), hand_cards(player.face_up)
    if viewer not in (None, seat):
        hand = remembered_cards(state.ledger, PUBLIC, seat)
        face_up = [] if state.phase == Phase.LAYING else face_up
    unseen_in_hand = int(player.hand.count) - len(hand)
    unseen_face_up = int(player.face_up.count) - len(face_up)
    from_table = state.phase == Phase.TAKING or player.hand.count == 0
    in_use = seat == viewer
    hand_faces, table_faces = card_faces(spec, hand), card_faces(spec, face_up)
    if in_use and from_table:
        table_faces = [_playable(state, spec, card) for card in table_faces]
        hand_faces = [replace(card, caution="It stays in your hand.") for card in hand_faces]
    elif in_use:
        hand_faces = [_playable(state, spec, card) for card in hand_faces]
        table_faces = [replace(card, caution="Your hand comes first.") for card in table_faces]
    zones = [
        Zone("Hand", hand_faces, unseen_in_hand),
        Zone("Face up", table_faces, unseen_face_up),
        face_down("Face down", spec, pile_cards(player.face_down), viewer, stack=False),
    ]
    return Area(zones)


def _playable(state: State, spec: GameSpec, card: Card) -> Card:
    plays = (f"play {card.name} x{n}" for n in range(1, card.copies + 1))
    caution = ""
    pile: Any = SimpleNamespace(to_beat=int(state.to_beat))  # NumPy would shift in only 8 bits
    if state.phase == Phase.PLAYING and not fits(pile, spec.setup, RANK_NAMES.index(card.name)):
        caution = f"It does not fit a count of {RANK_NAMES[state.to_beat]}."
    return replace(card, moves=(f"table {card.name}", *plays), caution=caution)
