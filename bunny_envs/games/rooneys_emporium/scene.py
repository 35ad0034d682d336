"""A seat's view of Rooney's Weapons Emporium as a scene."""

from dataclasses import replace

from bunny_envs.engine import (
    NO_CARD,
    NOBODY,
    Area,
    Card,
    GameSpec,
    Scene,
    Zone,
    grouped,
    steps_to,
)
from bunny_envs.engine.ledger import PUBLIC, remembered_cards
from bunny_envs.engine.narrator import counted, ordinal, sentence, whom, whose
from bunny_envs.engine.piles import hand_cards, pile_cards
from bunny_envs.engine.scene import card_face, card_faces, face_down
from bunny_envs.games.rooneys_emporium.purchases import known_behind
from bunny_envs.games.rooneys_emporium.ring import has_triplet, is_hungry, number_at
from bunny_envs.games.rooneys_emporium.rules import can_play, has_second_card, is_special, may_shop
from bunny_envs.games.rooneys_emporium.shops import weapon_price
from bunny_envs.games.rooneys_emporium.state import (
    BUNNIES_ON_OFFER,
    RUN_CARDS,
    Action,
    Bunny,
    Effect,
    Phase,
    State,
    Supply,
)
from bunny_envs.games.rooneys_emporium.threats import boost, danger, hits, price, victims
from bunny_envs.games.rooneys_emporium.weapons import is_exposed, owed_for

_SECOND_CARD = "Your triplet gives you a second card, if you want it. {openings}"
_JOINING: dict[int, str] = {
    Phase.PICK_SEAT: "Whose bunny does {card} follow, going clockwise round the ring?",
    Phase.PICK_BUNNY: "Which of {target} bunnies does {card} follow, going clockwise?",
}
_POOLING = (
    "Protect all of one player's bunnies, alone or with others, or not. If you step in you must "
    "pay a Defense card, and cards paid are spent even if they fall short."
)
_WHEREABOUTS = ("in hand or Run", "in hand or Bottom Run", "in hand")
_VERBS: dict[int, str] = {
    Effect.WEAPON: "attack",
    Effect.FEED: "make hungry",
    Effect.CLOVER: "shield",
    Effect.MISFORTUNE: "kill",
}


def scene(state: State, spec: GameSpec, viewer: int | None) -> Scene:
    seats = [_seat_area(state, spec, seat, viewer) for seat in range(state.players)]
    asked = _prompt(state, spec), _situation(state, spec, viewer)
    return Scene(_table_area(state, spec, viewer), seats, int(state.turn), *asked)


def _prompt(state: State, spec: GameSpec) -> str:
    card, bunny = max(int(state.card), 0), state.ring[state.place]
    run = state.seats[state.turn].run
    return _question(state, spec).format(
        slot="Bottom" if run.count else "Top",
        when="second" if run.count else "first",
        later=_later(state),
        openings=_openings(state, spec) if _is_opening(state) else "",
        card=spec.cards[card].name,
        verb=_VERBS.get(spec.setup.cards[card].effect),
        target=whose(state.target, state.mover),
        ward=whose(state.ward, state.mover),
        owed=owed_for(state, spec.setup, state.ward) if state.ward != NOBODY else 0,
        nth=ordinal(number_at(state, state.place) + 1),
        cabbage=bunny.cabbage,
        water=bunny.water,
    )


def _later(state: State) -> str:
    """When a card that is laid now comes up."""
    second = state.seats[state.turn].run.count > 0
    if has_triplet(state, state.turn):
        return "two cards from now" if second else "as your next card"
    return "in two turns" if second else "next turn"


def _question(state: State, spec: GameSpec) -> str:
    if has_second_card(state):
        return _SECOND_CARD
    if state.card != NO_CARD and spec.setup.cards[state.card].effect == Effect.BUNNY:
        return _JOINING[state.phase]
    if state.phase == Phase.DEFEND and spec.setup.pools_defense:
        return _POOLING
    return Phase(state.phase).words


def _is_opening(state: State) -> bool:
    return bool(state.phase == Phase.RUN or has_second_card(state))


def _openings(state: State, spec: GameSpec) -> str:
    run = state.seats[state.turn].run
    if run.count == 0:
        return "Your Run is empty."
    card = run.cards[0]
    verbs = ["play"] * bool(can_play(state, spec.setup, card))
    verbs += ["save"] * bool(is_special(spec.setup, card))
    choices = " or ".join(filter(None, [", ".join(verbs), "discard"]))
    return f"{sentence(choices)} your Top Run, {spec.cards[card].name}."


def _situation(state: State, spec: GameSpec, viewer: int | None) -> str:
    run = state.seats[state.turn].run
    if _is_opening(state) and run.count:
        return _why_not(state, spec, run.cards[0])
    if state.card == NO_CARD:
        return ""
    card = _in_use(state, spec, state.turn, spec.cards[state.card], state.card)
    if state.phase not in (Phase.DEFEND, Phase.PAY, Phase.PAY_MORE):
        return f"{card.name}: {card.text}"
    struck = hits(state, spec, state.place).values()
    exposed = [hit for hit in struck if is_exposed(state.seats[hit[0].owner])]
    weapon = f"{whose(state.turn, viewer)} {card.name}"
    threat = sentence(f"{weapon} is about to hit {victims(exposed, viewer)}.")
    if viewer is None:
        return threat
    if state.phase == Phase.DEFEND and is_exposed(state.seats[viewer]):
        threat += f" Protecting yours takes {price(state, spec, viewer)}."
    return (
        f"{threat} You hold {counted(state.seats[viewer].units[Supply.DEFENSE], 'Defense unit')}."
    )


def _in_use(state: State, spec: GameSpec, seat: int, face: Card, card: int) -> Card:
    """A card's face, with the strength that a weapon has in this seat's hands."""
    boosted = boost(state.seats[seat], spec, card)
    return replace(face, text=f"{sentence(boosted)}.") if boosted else face


def _why_not(state: State, spec: GameSpec, card: int) -> str:
    """Why the player whose turn it is cannot play a card; empty if they can."""
    if can_play(state, spec.setup, card):
        return ""
    effect = spec.setup.cards[card].effect
    reasons: dict[int, str] = {
        Effect.BOOST: "it works by being saved",
        Effect.FREE_DEFENSE: "the Emporium is closed",
        Effect.FREE_FOOD: "the market is closed",
        Effect.CLOVER: "there is no bunny in the ring",
    }
    lack = "no rival has a bunny" if state.seats[state.turn].bunnies else "you have no bunny"
    return f"{spec.cards[card].name} cannot be played: {reasons.get(effect, lack)}."


def _table_area(state: State, spec: GameSpec, viewer: int | None) -> Area:
    prices = state.prices
    on_sale = []
    for card in hand_cards(state.emporium):
        price = weapon_price(prices, spec.setup.cards[card].level)
        note = f"{price} Dolla" if prices.emporium_open else "not for sale now"
        on_sale.append(card_face(spec, card, [Action.BUY_WEAPON + card], note))
    discards = hand_cards(state.discards) + hand_cards(state.aside)
    zones = [
        face_down("Draw pile", spec, pile_cards(state.deck), viewer),
        Zone("Discards", card_faces(spec, discards), stack=True),
    ]
    for supply in Supply:
        cards = [int(spec.setup.kinds) + face for face in pile_cards(state.supplies[supply])]
        zones.append(face_down(supply.name.title(), spec, cards, viewer))
    zones.append(Zone("Used weapons", grouped(on_sale)))
    if state.card != NO_CARD:
        face = _in_use(state, spec, state.turn, spec.cards[state.card], state.card)
        zones.append(Zone("In play", [face]))
    if spec.setup.free_ring:
        bunnies = [_bunny(state, spec, place, viewer) for place in range(state.bunnies)]
        zones.append(Zone("Ring, clockwise", bunnies))

    defense, cabbage, water = prices.supplies
    market = f"cabbage {cabbage}, water {water}, carrot {prices.carrot} Dolla"
    stats: dict[str, int | str] = {
        "Carrots left": int(state.carrots),
        "Market": market if prices.market_open else "closed",
        "Emporium": f"Defense {defense} Dolla" if prices.emporium_open else "closed",
        "Turns left": int(state.turns_left),
    }
    return Area(zones, stats)


def _seat_area(state: State, spec: GameSpec, seat: int, viewer: int | None) -> Area:
    player, own = state.seats[seat], seat == viewer
    defense = [
        card_face(spec, int(spec.setup.kinds) + face, [Action.PAY + face] * own)
        for face, copies in enumerate(player.defense)
        for _ in range(copies)
    ]
    if own and state.phase not in (Phase.PAY, Phase.PAY_MORE):
        why = "It is paid once you have chosen to protect somebody from a weapon."
        defense = [replace(card, caution=why) for card in defense]
    saved = []
    for card in hand_cards(player.saved):
        face = card_face(spec, card, [Action.USE_SAVED + card] * own)
        shopping = seat == state.turn and may_shop(state, spec.setup)
        why = _why_not(state, spec, card) if shopping else "It is used while you may shop."
        if spec.setup.cards[card].effect == Effect.BOOST:
            why = "It is at work already, for as long as it is saved."
        saved.append(replace(face, caution=why * own))
    zones = []
    if not spec.setup.free_ring:
        places = (place for place in range(state.bunnies) if state.ring[place].owner == seat)
        zones.append(Zone("Bunnies", [_bunny(state, spec, place, viewer) for place in places]))
    zones += _held(state, spec, seat, own) if viewer in (None, seat) else _backs(state, spec, seat)
    if defense:
        zones.append(Zone("Defense", grouped(defense)))
    if saved:
        zones.append(Zone("Saved", grouped(saved)))

    stats: dict[str, int | str] = {"Carrots": int(player.carrots), "Dolla": int(player.dolla)}
    if spec.setup.free_ring:
        stats["Bunnies"] = f"{player.bunnies}" + ", with a triplet" * bool(has_triplet(state, seat))
    stats |= {supply.name.title(): int(player.units[supply]) for supply in Supply}
    if player.hit:
        stats["Weapon"] = "protected" if player.protected else "hit"
    if spec.setup.pools_defense and is_exposed(player) and player.paid:
        stats["Weapon"] = (
            f"hit, {counted(owed_for(state, spec.setup, seat), 'unit')} from protected"
        )
    return Area(zones, stats)


def _held(state: State, spec: GameSpec, seat: int, own: bool) -> list[Zone]:
    player, run, hand = state.seats[seat], [], []
    opening = seat == state.turn and _is_opening(state)
    for slot, card in enumerate(pile_cards(player.run)):
        if slot:
            face, why = card_face(spec, card, note="Bottom Run"), "Your Top Run comes first."
        else:
            openings = [Action.PLAY_RUN, Action.DISCARD_RUN, Action.SAVE_RUN] * own
            face = card_face(spec, card, openings, "Top Run")
            why = _why_not(state, spec, card) if opening else "It comes up as your next card."
        run.append(replace(_in_use(state, spec, seat, face, card), caution=why * own))
    giving = seat == state.turn and state.phase in (Phase.SET_UP, Phase.LAY, Phase.CUT)
    for card in hand_cards(player.hand):
        uses = [Action.LAY, Action.CUT, Action.PLAY_SPECIAL, Action.DISCARD_SPECIAL] * own
        face = card_face(spec, card, [action + card for action in uses])
        why = "Only a Special is played from the hand. Other cards go through your Run."
        if is_special(spec.setup, card):
            why = _why_not(state, spec, card) if opening else "It is played instead of a Top Run."
        hand.append(
            replace(_in_use(state, spec, seat, face, card), caution=why * own * (not giving))
        )
    return [Zone("Run", run), Zone("Hand", grouped(hand))]


def _backs(state: State, spec: GameSpec, seat: int) -> list[Zone]:
    player = state.seats[seat]
    known = remembered_cards(state.bought, PUBLIC, seat)
    bought = []
    for place, card in enumerate(known):
        earlier = known[:place].count(card)
        barred = sum(earlier < known_behind(state, slot, seat, card) for slot in range(RUN_CARDS))
        bought.append(card_face(spec, card, note=_WHEREABOUTS[barred]))
    zones = [Zone("Run", hidden=int(player.run.count)), Zone("Hand", hidden=int(player.hand.count))]
    return [*zones, Zone("Bought", grouped(bought))] if bought else zones


def _bunny(state: State, spec: GameSpec, place: int, viewer: int | None) -> Card:
    bunny = state.ring[place]
    step = 0 if viewer is None else int(steps_to(state, viewer, bunny.owner))
    number = int(number_at(state, place))
    offer = number - int(number_at(state, state.place))
    in_question = bunny.owner == state.target
    notes, codes = [], []
    if state.phase == Phase.PICK_SEAT:
        codes = [Action.TARGET + step]
    elif state.phase == Phase.PICK_BUNNY and in_question and offer >= BUNNIES_ON_OFFER:
        codes = [Action.MORE_BUNNIES]
    elif state.phase == Phase.PICK_BUNNY and in_question and offer >= 0:
        notes, codes = [ordinal(number + 1)] * (not spec.setup.free_ring), [Action.BUNNY + offer]
    elif state.phase == Phase.FEED and place == state.place:
        notes, codes = ["to feed"], [Action.FEED, Action.STARVE]
    if bunny.strength > 0:
        safe = state.seats[bunny.owner].protected
        notes, codes = ["safe" if safe else danger(bunny, bunny.strength)], [Action.PROTECT + step]
    if spec.setup.free_ring:
        notes.insert(0, f"{whose(bunny.owner, viewer)} {ordinal(number + 1)}")
    notes += bunny_notes(bunny)
    if spec.setup.loots_widely and spec.setup.loot and is_hungry(bunny):
        notes.append(f"or is loot for {whom(bunny.starver, viewer)}")
    return card_face(spec, bunny.card, [] if viewer is None else codes, ", ".join(notes))


def bunny_notes(bunny: Bunny) -> list[str]:
    """What lies on a bunny."""
    notes = [counted(bunny.clovers, "Clover")] if bunny.clovers > 0 else []
    if is_hungry(bunny):
        notes.append(f"needs {bunny.cabbage} cabbage and {bunny.water} water")
    return notes
