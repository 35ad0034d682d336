"""A turn of Rooney's Weapons Emporium, from the Top Run to the cut."""

from bunny_envs.engine import (
    NO_CARD,
    NOBODY,
    Moves,
    Tally,
    allow,
    allow_held,
    allow_if,
    emit,
    kernel,
    nonzero,
    piles,
    seat_after,
    share_payoff,
    stall,
)
from bunny_envs.games.rooneys_emporium import purchases, ring, shops, weapons
from bunny_envs.games.rooneys_emporium.drawing import draw
from bunny_envs.games.rooneys_emporium.state import (
    BUNNIES_ON_OFFER,
    DEFENSE_FACES,
    FACES,
    HAND_CARDS,
    RUN_CARDS,
    SUPPLIES,
    Action,
    Bunny,
    Effect,
    Event,
    Phase,
    Seat,
    Setup,
    State,
    Supply,
)


@kernel
def deal(state: State, setup: Setup) -> None:
    state.card = NO_CARD
    state.target = state.ward = state.winner = NOBODY
    shops.open_shops(state, setup)
    for card in range(setup.kinds):
        piles.put_copies(state.deck, card, setup.cards[card].count)
    piles.shuffle(state.deck, state.rng)
    for seat in range(state.players):
        state.to_draw = HAND_CARDS + RUN_CARDS
        draw(state, setup, seat)


@kernel
def legal(state: State, setup: Setup, moves: Moves) -> None:
    phase, player = state.phase, state.seats[state.mover]
    if phase == Phase.RUN:
        allow_openings(state, setup, moves)
    elif is_played_out(state):
        allow(moves, Action.END_SHOPPING)
        if has_second_card(state):
            allow_openings(state, setup, moves)
    elif phase in (Phase.SET_UP, Phase.LAY, Phase.CUT):
        action = Action.CUT if phase == Phase.CUT else Action.LAY
        allow_held(moves, action, player.hand, 0, setup.held_kinds)
    elif phase == Phase.PICK_SEAT:
        allow_if(moves, player.bunnies > 0 and is_friendly(setup, state.card), Action.TARGET)
        for step in range(1, state.players):
            other = state.seats[seat_after(state, state.turn, step)]
            allow_if(moves, other.bunnies > 0, Action.TARGET + step)
    elif phase == Phase.PICK_BUNNY:
        left = state.seats[state.target].bunnies - ring.number_at(state, state.place)
        for offer in range(BUNNIES_ON_OFFER):
            allow_if(moves, offer < left, Action.BUNNY + offer)
        allow_if(moves, left > BUNNIES_ON_OFFER, Action.MORE_BUNNIES)
    elif phase == Phase.FEED:
        allow_if(moves, can_feed(player, state.ring[state.place]), Action.FEED)
        allow(moves, Action.STARVE)
    else:
        weapons.allow_defense(state, setup, moves)

    if may_shop(state, setup):
        shops.allow_shopping(state, setup, moves)


@kernel
def may_shop(state: State, setup: Setup) -> bool:
    if setup.shops_at_any_time:
        return state.mover == state.turn and state.phase != Phase.SET_UP
    return state.phase in (Phase.RUN, Phase.LAY, Phase.SHOP)


@kernel
def is_played_out(state: State) -> bool:
    """Whether a card has been played and replaced, as far as the hand allows."""
    phase = state.phase
    return phase == Phase.SHOP or (phase == Phase.LAY and state.seats[state.turn].hand.count == 0)


@kernel
def has_second_card(state: State) -> bool:
    return is_played_out(state) and not state.played_twice and ring.has_triplet(state, state.turn)


@kernel
def allow_openings(state: State, setup: Setup, moves: Moves) -> None:
    player = state.seats[state.turn]
    if player.run.count == 0:
        allow(moves, Action.PASS)
    else:
        top_run = player.run.cards[0]
        allow_if(moves, can_play(state, setup, top_run), Action.PLAY_RUN)
        allow(moves, Action.DISCARD_RUN)
        allow_if(moves, is_special(setup, top_run), Action.SAVE_RUN)
    for card in nonzero(player.hand.of, setup.weapons, setup.specials_end):
        allow_if(moves, shops.can_use(state.prices, setup.cards[card]), Action.PLAY_SPECIAL + card)
        allow_if(moves, setup.discards_specials, Action.DISCARD_SPECIAL + card)


@kernel
def is_special(setup: Setup, card: int) -> bool:
    return setup.weapons <= card < setup.specials_end


@kernel
def is_friendly(setup: Setup, card: int) -> bool:
    """Whether a card may go to one's own bunny, as well as to a rival's."""
    return setup.cards[card].effect in (Effect.CLOVER, Effect.BUNNY)


@kernel
def can_play(state: State, setup: Setup, card: int) -> bool:
    effect, own = setup.cards[card].effect, state.seats[state.turn].bunnies
    if effect in (Effect.WEAPON, Effect.FEED):
        return 0 < own < state.bunnies
    if effect == Effect.CARROTS:
        return own > 0
    if effect == Effect.CLOVER:
        return state.bunnies > 0
    return not is_special(setup, card) or shops.can_use(state.prices, setup.cards[card])


@kernel
def can_feed(player: Seat, bunny: Bunny) -> bool:
    enough_cabbage = player.units[Supply.CABBAGE] >= bunny.cabbage
    return enough_cabbage and player.units[Supply.WATER] >= bunny.water


@kernel
def apply(state: State, setup: Setup, code: int) -> None:
    phase = state.phase
    if code >= Action.BUY_CARROT:
        shops.shop(state, setup, code)
    elif code == Action.END_SHOPPING:
        close_turn(state)
    elif phase == Phase.RUN or is_played_out(state):
        open_turn(state, setup, code)
    elif phase in (Phase.SET_UP, Phase.LAY):
        lay(state, code - Action.LAY)
    elif phase == Phase.PICK_SEAT:
        offer_bunnies(state, seat_after(state, state.turn, code - Action.TARGET))
    elif code == Action.MORE_BUNNIES:
        state.place = on_offer(state, BUNNIES_ON_OFFER)
    elif phase == Phase.PICK_BUNNY:
        state.place = on_offer(state, code - Action.BUNNY)
        play_on_bunny(state, setup)
    elif phase == Phase.FEED:
        feed_or_starve(state, setup, code == Action.FEED)
    elif phase == Phase.CUT:
        cut(state, setup, code - Action.CUT)
        close_turn(state)
    elif not weapons.defend(state, setup, code):
        strike(state, setup)


@kernel
def open_turn(state: State, setup: Setup, code: int) -> None:
    seat, player = state.turn, state.seats[state.turn]
    state.played_twice = state.phase != Phase.RUN
    state.phase = Phase.RUN
    if code >= Action.DISCARD_SPECIAL:
        card = code - Action.DISCARD_SPECIAL
        piles.move(player.hand, state.discards, card)
        emit(state, Event.DISCARD_SPECIAL, seat, card=card)
        state.keeps_run = True
    elif code >= Action.PLAY_SPECIAL:
        card = code - Action.PLAY_SPECIAL
        piles.remove(player.hand, card)
        emit(state, Event.PLAY_SPECIAL, seat, card=card)
        shops.use_special(state, setup, card)
        state.keeps_run = True
    elif code != Action.PASS:
        card = piles.take_at(player.run, 0)  # the Bottom Run moves up
        purchases.note_flip(state, setup, card)
        if code == Action.PLAY_RUN:
            play(state, setup, card)
        elif code == Action.SAVE_RUN:
            piles.add(player.saved, card)
            emit(state, Event.SAVE, seat, card=card)
        else:
            piles.add(state.emporium if card < setup.weapons else state.discards, card)
            emit(state, Event.DISCARD, seat, card=card)
    if state.phase == Phase.RUN and not state.over:
        start_draw(state, setup)


@kernel
def play(state: State, setup: Setup, card: int) -> None:
    kind = setup.cards[card]
    emit(state, Event.PLAY, state.turn, card=card)
    picks_place = kind.effect == Effect.BUNNY and setup.free_ring and state.bunnies > 1
    if picks_place or kind.effect in (Effect.WEAPON, Effect.FEED, Effect.CLOVER):
        state.card = card
        state.phase = Phase.PICK_SEAT
    elif kind.effect == Effect.BUNNY:
        ring.add_bunny(state, setup, state.turn, card, ring.group_start(state, state.turn + 1))
    elif is_special(setup, card):
        shops.use_special(state, setup, card)
    elif kind.effect == Effect.CARROTS:
        piles.add(state.discards, card)
        carrots = min(kind.amount, state.carrots)
        emit(state, Event.TAKE_CARROTS, state.turn, amount=carrots)
        shops.take_carrots(state, setup, carrots)
    else:
        piles.add(state.discards, card)
        shops.change_prices(state.prices, kind)


@kernel
def offer_bunnies(state: State, seat: int) -> None:
    state.target = seat
    state.place = ring.place_of(state, seat, 0)
    state.phase = Phase.PICK_BUNNY


@kernel
def on_offer(state: State, offer: int) -> int:
    """The place of one of the target's bunnies, counted from the first on offer."""
    if offer == 0:
        return state.place
    return ring.place_of(state, state.target, ring.number_at(state, state.place) + offer)


@kernel
def play_on_bunny(state: State, setup: Setup) -> None:
    seat, card, place = state.turn, state.card, state.place
    effect = setup.cards[card].effect
    number = ring.number_at(state, place) + 1
    if effect == Effect.MISFORTUNE:
        dead = state.ring[place].card if setup.names_the_dead else NO_CARD
        emit(state, Event.DIE, seat, state.target, card, dead, amount=number)
        ring.kill(state, setup, place)
        piles.add(state.aside, card)
        go_on_drawing(state, setup)
        return
    if effect == Effect.WEAPON:
        emit(state, Event.LAUNCH, seat, state.target, card, amount=number)
        weapons.launch(state, setup)
        if not weapons.open_defense(state, setup):
            strike(state, setup)
        return
    if effect == Effect.BUNNY:
        emit(state, Event.JOIN, seat, state.target, card, amount=number)
        ring.add_bunny(state, setup, seat, card, place + 1)
    else:
        emit(state, Event.ATTACH, seat, state.target, card, amount=number)
        ring.attach(state, setup, place, card)
    start_draw(state, setup)


@kernel
def strike(state: State, setup: Setup) -> None:
    """Every bunny that is hit gets its roll, even if the loot empties the market."""
    weapons.resolve(state, setup)
    if state.carrots > 0:
        start_draw(state, setup)
    else:
        end_by_loot(state, setup)


@kernel
def end_by_loot(state: State, setup: Setup) -> None:
    """The card that was in play is gone, and so is the bunny in question."""
    state.card = NO_CARD
    state.target = NOBODY
    state.place = 0
    state.phase = Phase.SHOP
    shops.end_game(state, setup)


@kernel
def start_draw(state: State, setup: Setup) -> None:
    """One card, or as many as a short hand and Run need."""
    player = state.seats[state.turn]
    to_lay = 0 if state.keeps_run else RUN_CARDS - player.run.count
    state.to_draw = max(HAND_CARDS + to_lay - player.hand.count, 1)
    go_on_drawing(state, setup)


@kernel
def go_on_drawing(state: State, setup: Setup) -> None:
    state.target = NOBODY
    state.place = 0
    state.card = draw(state, setup, state.turn)
    if state.card == NO_CARD:
        state.phase = Phase.SHOP if state.keeps_run else Phase.LAY
        state.keeps_run = False
    elif state.seats[state.turn].bunnies > 0:
        offer_bunnies(state, state.turn)
    else:
        state.phase = Phase.PICK_SEAT


@kernel
def lay(state: State, card: int) -> None:
    player = state.seats[state.turn]
    piles.remove(player.hand, card)
    purchases.note_lay(state, player.run.count)
    piles.put(player.run, card)
    emit(state, Event.LAY, state.turn, card=card, seen_by=1 << state.turn)
    if player.run.count < RUN_CARDS:
        return
    if state.phase == Phase.LAY:
        state.phase = Phase.SHOP
    else:
        state.mover = state.turn = seat_after(state, state.turn)
        if state.turn == 0:
            state.phase = Phase.RUN


@kernel
def close_turn(state: State) -> None:
    """Ask about the next hungry bunny; with none, for a cut; with no need of one, end the turn."""
    state.played_twice = False
    for place in range(state.bunnies if state.attached.count > 0 else 0):
        if state.ring[place].owner == state.turn and ring.is_hungry(state.ring[place]):
            state.target = state.turn
            state.place = place
            state.phase = Phase.FEED
            return
    state.target = NOBODY
    state.place = 0
    if state.seats[state.turn].hand.count > HAND_CARDS:
        state.phase = Phase.CUT
        return
    state.phase = Phase.RUN
    state.mover = state.turn = seat_after(state, state.turn)
    state.turns_left -= 1
    if state.turns_left == 0:
        stall(state)


@kernel
def feed_or_starve(state: State, setup: Setup, feeds: bool) -> None:
    player, bunny = state.seats[state.turn], state.ring[state.place]
    number = ring.number_at(state, state.place) + 1
    if feeds:
        emit(state, Event.FEED, state.turn, amount=number)
        player.units[Supply.CABBAGE] -= bunny.cabbage
        player.units[Supply.WATER] -= bunny.water
        bunny.cabbage = bunny.water = bunny.starver = 0
        ring.discard_attached(state, setup, state.place, clovers_too=False)
    else:
        starver, dead = bunny.starver, bunny.card if setup.names_the_dead else NO_CARD
        emit(state, Event.STARVE, state.turn, other=dead, amount=number)
        ring.kill(state, setup, state.place)
        if setup.loots_widely:
            shops.loot(state, setup, starver, state.turn)
    if state.carrots > 0:
        close_turn(state)
    else:
        end_by_loot(state, setup)


@kernel
def cut(state: State, setup: Setup, card: int) -> None:
    piles.move(state.seats[state.turn].hand, state.discards, card)  # even a weapon
    purchases.note_cut(state, setup, card)
    emit(state, Event.CUT, state.turn, card=card)


@kernel
def payoff(state: State, setup: Setup, seat: int) -> float:
    if state.stalled or shops.all_lose(state, setup):
        return share_payoff(state, 0.0)
    if setup.magic_carrot:
        return share_payoff(state, seat == state.winner)
    return share_payoff(state, state.seats[seat].carrots / setup.carrots)


@kernel
def census(state: State, setup: Setup, tally: Tally) -> None:
    piles.tally_pile(tally, state.deck)
    piles.tally_pile(tally, state.attached)
    piles.tally_hand(tally, state.discards)
    piles.tally_hand(tally, state.emporium)
    piles.tally_hand(tally, state.aside)
    piles.tally_card(tally, state.card)
    for place in range(state.bunnies):
        piles.tally_card(tally, state.ring[place].card)
    for seat in range(state.players):
        player = state.seats[seat]
        piles.tally_hand(tally, player.hand)
        piles.tally_hand(tally, player.saved)
        piles.tally_pile(tally, player.run)
        for face in range(DEFENSE_FACES):
            tally.of[setup.kinds + face] += player.defense[face]
    for face in range(FACES):
        tally.of[setup.kinds + face] += state.used[face]
    for supply in range(SUPPLIES):
        for place in range(state.supplies[supply].count):
            tally.of[setup.kinds + state.supplies[supply].cards[place]] += 1
