"""Kill the Hippies in words: cards, actions, events, and the scene that a seat sees."""

from dataclasses import replace

from bunny_envs.engine import NO_CARD, Area, Card, CardAction, GameSpec, Scene, Zone, grouped
from bunny_envs.engine.ledger import remembered_cards
from bunny_envs.engine.narrator import TURN_LIMIT, ordinal, spelt
from bunny_envs.engine.piles import hand_cards, pile_cards
from bunny_envs.engine.scene import card_face, card_faces
from bunny_envs.games.kill_the_hippies.cards import Row, Type
from bunny_envs.games.kill_the_hippies.hippies import needs
from bunny_envs.games.kill_the_hippies.rules import cards_on_offer
from bunny_envs.games.kill_the_hippies.state import (
    CONVERT_BONUS,
    DECK,
    IDLE_ROUNDS,
    Action,
    Effect,
    Event,
    Phase,
    Spot,
    State,
)

RULES = """\
Deal the final blow to Hippies. A converted Hippie scores twice its Flower Power and a killed one \
scores it once. The highest score wins when the last Hippie is taken.

From the second round on, you start your turn by discarding down to {limit} cards, and may then \
draw {drawn}, but not past {limit}. Events happen as soon as they are drawn. You may then play one \
Deed and one Relic, in either order. A Relic goes on the Convert side or the Kill side of the \
current Hippie. Everyone's cards on a side add up, and whoever brings a side to the Hippie's \
Flower Power takes the Hippie, which ends their turn.

You can also use a Relic's Kill against a Hippie that a rival converted, where the Kill cards \
from before still lie. If it dies, its owner keeps it at half the points."""

SUMMARY = f"""\
{RULES.format(limit="seven", drawn="two")} A turn with no card \
played and no draw on offer is idle. The table counts idle turns, and two rounds of them in a row \
stall the game, and everyone loses.\
{TURN_LIMIT}"""

EVENTS = Event.wordings()


def face(row: Row) -> Card:
    if row.type == Type.HIPPIE:
        text = f"Scores {CONVERT_BONUS * row.power} converted, or {row.power} killed."
        return Card(row.name, text, f"Hippie: Power {row.power}", "green")
    if row.type == Type.RELIC:
        badge = f"Relic: {row.convert} Convert or {row.kill} Kill"
        return Card(row.name, "Goes on one side of a Hippie.", badge, "yellow")
    text = row.effect.words.format(n=row.amount, s="" if row.amount == 1 else "s")
    badge = row.type.name.title()
    if row.effect in (Effect.CONVERT, Effect.KILL):
        badge += f": {row.amount} {row.effect.name.title()}"
    return Card(row.name, text, badge, "blue" if row.type == Type.DEED else "purple")


def action_names(kinds: list[Row], players: int, hippies: int) -> dict[int, str]:
    names = Action.wordings()
    # The last Hippie ends the game, so it is never a target.
    spots = range(Spot.TAKEN + hippies - 1)
    names |= {Action.SPOT + spot: _spot_name(spot) for spot in spots}
    names |= {Action.PLAYER + step: f"player +{step}" for step in range(1, players)}
    for card, row in enumerate(kinds):
        if row.type in (Type.RELIC, Type.DEED):
            names[Action.PLAY + card] = CardAction(f"play {row.name}", card)
            names[Action.DISCARD + card] = CardAction(f"discard {row.name}", card)
        if row.type == Type.RELIC:
            names[Action.PICK + card] = CardAction(f"pick {row.name}", card)
    return names


def _spot_name(spot: int) -> str:
    if spot >= Spot.TAKEN:
        return f"hippie #{spot - Spot.TAKEN + 1}"
    return "convert side" if spot == Spot.CONVERT else "kill side"


def scene(state: State, spec: GameSpec, viewer: int | None) -> Scene:
    seats = [_seat_area(state, spec, seat, viewer) for seat in range(state.players)]
    table = _table_area(state, spec, viewer)
    return Scene(table, seats, int(state.turn), _prompt(state, spec), _situation(state, spec))


def converted_name(state: State, spec: GameSpec, place: int) -> str:
    """A converted Hippie's name, numbered if its owner has others like it."""
    hippie = state.taken[place]
    alike = [
        other
        for other, taken in enumerate(state.taken[n] for n in range(state.taken_count))
        if taken.alive and (taken.owner, taken.card) == (hippie.owner, hippie.card)
    ]
    name = spec.cards[hippie.card].name
    return f"{ordinal(alike.index(place) + 1)} {name}" if len(alike) > 1 else name


def _table_area(state: State, spec: GameSpec, viewer: int | None) -> Area:
    stats: dict[str, int | str] = {}
    current = []
    if state.current != NO_CARD:
        note = f"needs {_lacking(state, spec)}"
        sides = [Action.SPOT + Spot.CONVERT, Action.SPOT + Spot.KILL]
        current = [card_face(spec, state.current, sides, note)]
        goal = spec.setup.power[state.current] + state.extra
        stats["Convert"] = f"{state.totals[Spot.CONVERT]} of {goal}"
        stats["Kill"] = f"{state.totals[Spot.KILL]} of {goal}"
    if state.extra:
        stats["Added by an Event"] = int(state.extra)
    stats["Idle turns"] = f"{state.idle_turns} of {IDLE_ROUNDS * state.players}"
    stats["Turns left"] = int(state.turns_left)

    to_come = pile_cards(state.hippies)[state.hippies.count - state.to_come :]
    peeking = viewer is not None and state.next_known
    shown = to_come if viewer is None else to_come[-1:] if peeking else []
    deck = pile_cards(state.deck) if viewer is None else []
    recovering = state.phase == Phase.RECOVER
    discards = card_faces(spec, hand_cards(state.discards), [Action.PICK] if recovering else [])
    zones = [
        Zone("Convert side", _laid(state, spec, Spot.CONVERT)),
        Zone("Current Hippie", current),
        Zone("Kill side", _laid(state, spec, Spot.KILL)),
        Zone("Hippie deck", card_faces(spec, shown), len(to_come) - len(shown), stack=not peeking),
        Zone("Draw pile", card_faces(spec, deck), int(state.deck.count) - len(deck), stack=True),
        Zone("Discards", discards, stack=not recovering),
    ]
    if viewer is not None and (known := remembered_cards(state.ledger, viewer, DECK)):
        zones.append(Zone("Known in the pile", card_faces(spec, known), stack=True))
    in_play = [spec.cards[state.in_play]] if state.in_play != NO_CARD else []
    for place, event in enumerate(pile_cards(state.chain)):
        in_play.append(card_face(spec, event, note="waiting" if place >= state.resolved else ""))
    return Area([*zones, Zone("In play", in_play)] if in_play else zones, stats)


def _seat_area(state: State, spec: GameSpec, seat: int, viewer: int | None) -> Area:
    player = state.seats[seat]
    hand = hand_cards(player.hand)
    if viewer is not None and viewer != seat:
        hand = remembered_cards(state.ledger, viewer, seat)
    verbs = [Action.PLAY, Action.DISCARD] if seat == viewer else []

    converted, attacks, killed = [], [], []
    for place in range(state.taken_count):
        hippie, spot = state.taken[place], Spot.TAKEN + place
        if hippie.owner == seat and hippie.alive:
            note = f"needs {needs(state, spec.setup, spot)} Kill"
            converted.append(card_face(spec, hippie.card, [Action.SPOT + spot], note))
            attacks += _laid(state, spec, spot)
        elif hippie.owner == seat:
            killed.append(replace(spec.cards[hippie.card], tone="red"))

    stats: dict[str, int | str] = {"Score": int(player.score)}
    if player.misses_turn:
        stats["Next turn"] = "missed"
    if player.owes:
        stats["To discard"] = int(player.owes)
    if seat == state.turn and not state.over:
        stats["May play"] = _plays(state) or "nothing more"
    cards = card_faces(spec, hand, verbs)
    if seat == viewer == state.mover:
        cards = [replace(card, caution=_caution(state, card)) for card in cards]
    zones = [Zone("Hand", cards, int(player.hand.count) - len(hand))]
    taken = {"Converted": converted, "Kill cards on them": attacks, "Killed": killed}
    return Area(zones + [Zone(*zone) for zone in taken.items() if zone[1]], stats)


def _caution(state: State, card: Card) -> str:
    if state.phase == Phase.DISCARD:
        return ""
    if state.phase != Phase.PLAY:
        return "Answer the question first."
    sort = card.badge.partition(":")[0]
    left = state.relics_left if sort == "Relic" else state.deeds_left
    return "" if left else f"You may not play another {sort} this turn."


def _laid(state: State, spec: GameSpec, spot: int) -> list[Card]:
    cards = []
    for laid in (state.laid[place] for place in range(state.laid_count)):
        if laid.spot != spot:
            continue
        notes = (
            [f"on {converted_name(state, spec, spot - Spot.TAKEN)}"] if spot >= Spot.TAKEN else []
        )
        notes += ["doubled"] * int(laid.doubled)
        code = Action.SPOT + spot
        if laid.card < spec.setup.relic_kinds and spot == state.chosen_spot:
            if state.phase == Phase.REMOVE:
                code = Action.PICK + int(laid.card)
            elif state.phase == Phase.REMOVE_COPY and laid.card == state.chosen_relic:
                code = Action.DOUBLED if laid.doubled else Action.PLAIN
        cards.append(card_face(spec, laid.card, [code], ", ".join(notes)))
    return grouped(cards)


def _count(number: int, noun: str) -> str:
    return f"a {noun}" if number == 1 else f"{number} {noun}s"


def _plays(state: State) -> str:
    relic = "doubled Relic" if state.doubling else "Relic"
    left = ((state.deeds_left, "Deed"), (state.relics_left, relic))
    return " and ".join(_count(number, noun) for number, noun in left if number)


def _prompt(state: State, spec: GameSpec) -> str:
    return Phase(state.phase).words.format(
        plays=_plays(state).replace(" and ", " or "),
        offer=_count(cards_on_offer(state, spec.setup), "card"),
        owes=state.seats[state.mover].owes,
        card=spec.cards[state.in_play].name if state.in_play != NO_CARD else "",
    )


def _lacking(state: State, spec: GameSpec) -> str:
    convert, kill = (needs(state, spec.setup, spot) for spot in (Spot.CONVERT, Spot.KILL))
    return f"{convert} Convert or {kill} Kill"


def _situation(state: State, spec: GameSpec) -> str:
    if state.phase == Phase.DISCARD and state.resolved:
        event = spec.cards[state.chain.cards[state.resolved - 1]]
        return f"{event.name}: {event.text}"
    if state.phase == Phase.DISCARD:
        too_many = f"You may keep only {spelt(spec.setup.hand_limit)} cards."
        return "A rival's Deed makes you discard." if state.mover != state.turn else too_many
    if state.phase in (Phase.PLAY, Phase.AIM) and state.current != NO_CARD:
        return f"{spec.cards[state.current].name} needs {_lacking(state, spec)}."
    if state.in_play != NO_CARD:
        return f"{spec.cards[state.in_play].name}: {spec.cards[state.in_play].text}"
    return ""
