"""The compiled loops behind `States`. Each works on chosen rows of its games."""

from bunny_envs.engine.jit import address_of, call_void, kernel, prefetch
from bunny_envs.engine.jit.arrays import FloatRows, IntRows, Ints, Masks, ShortRows
from bunny_envs.engine.piles import Tally
from bunny_envs.engine.play import random_move
from bunny_envs.engine.rng import Rng, random_unit, seed_rng
from bunny_envs.runtime.state.program import (
    Opaque,
    apply_one,
    checked_heuristic_move,
    list_moves,
    payoff,
    rules_of,
    write_view,
)
from bunny_envs.runtime.state.store import (
    ROWS_AHEAD,
    Store,
    StoreDriver,
    copy_position,
    forfeit,
    is_legal,
    play_action,
    program_of,
    resample_row,
    slot_at,
    start_episode,
    state_at,
    write_mask,
)


@StoreDriver
def start_rows(address: int, rows: Ints, seeds: Ints, episodes: Ints) -> None:
    for place in range(len(rows)):
        slot = slot_at(Store.at(address), rows[place])
        slot.seed, slot.episode = seeds[place], episodes[place]
        start_episode(Store.at(address), rows[place])


@StoreDriver
def place_starts(address: int, rows: Ints, positions: Ints) -> None:
    """Put these of the store's starting positions in these rows."""
    store = Store.at(address)
    for place in range(len(rows)):
        copy_position(store, rows[place], Store.at(store.starts), positions[place])


@StoreDriver
def first_refused(address: int, rows: Ints, actions: Ints, forfeits: bool, idles: bool) -> int:
    """The first place whose action is illegal, or -1.

    Any action in range passes if it `forfeits`, or if the game is over and so `idles`.
    """
    store = Store.at(address)
    for place in range(len(rows)):
        if forfeits or (idles and state_at(store, rows[place]).over):
            if not 0 <= actions[place] < program_of(store).actions:
                return place
        elif not is_legal(store, rows[place], actions[place]):
            return place
    return -1


@StoreDriver
def play_rows(address: int, rows: Ints, actions: Ints) -> None:
    """Play each action. An illegal one forfeits; a finished game stays as it is."""
    store = Store.at(address)
    for place in range(len(rows)):
        if is_legal(store, rows[place], actions[place]):
            play_action(store, rows[place], actions[place])
        elif not state_at(store, rows[place]).over:
            forfeit(store, rows[place])


@StoreDriver
def relist_rows(address: int, rows: Ints) -> None:
    store = Store.at(address)
    for row in rows:
        list_moves(program_of(store), state_at(store, row), slot_at(store, row).moves)


@StoreDriver
def observe_rows(address: int, rows: Ints, seats: Ints, secrets: bool, out: FloatRows) -> None:
    store = Store.at(address)
    for place in range(len(rows)):
        state = state_at(store, rows[place])
        write_view(program_of(store), state, seats[place], address_of(out[place]), secrets)


@StoreDriver
def mask_rows(address: int, rows: Ints, idles: bool, out: Masks) -> None:
    """A policy needs something to pick, so a finished game that `idles` allows action 0."""
    for place in range(len(rows)):
        write_mask(Store.at(address), rows[place], out[place])
        if idles and state_at(Store.at(address), rows[place]).over:
            out[place, 0] = 1


@StoreDriver
def payoff_rows(address: int, rows: Ints, out: FloatRows) -> None:
    store = Store.at(address)
    for place in range(len(rows)):
        for seat in range(out.shape[1]):
            out[place, seat] = payoff(program_of(store), state_at(store, rows[place]), seat)


@StoreDriver
def resample_rows(address: int, rows: Ints, seats: Ints, seeds: Ints) -> None:
    for place in range(len(rows)):
        resample_row(Store.at(address), rows[place], seats[place], seeds[place])


@StoreDriver
def census_rows(address: int, rows: Ints, out: IntRows) -> None:
    store = Store.at(address)
    program = program_of(store)
    for place in range(len(rows)):
        tally = Tally.new()
        call_void(program.census, (state_at(store, rows[place]), Opaque.at(program.setup), tally))
        for card in range(out.shape[1]):
            out[place, card] = tally.of[card]


@StoreDriver
def random_actions(address: int, rows: Ints, seed: int, call: int, out: Ints) -> None:
    """A uniform legal action for each row; 0 where the game is over."""
    store = Store.at(address)
    rng = Rng.new()
    seed_rng(rng, seed, call)
    for place in range(len(rows)):
        prefetch(address_of(slot_at(store, rows[place] + ROWS_AHEAD)))
        moves = slot_at(store, rows[place]).moves
        out[place] = program_of(store).action_of[random_move(moves, rng)] if moves.count else 0


@StoreDriver
def heuristic_actions(address: int, rows: Ints, seed: int, call: int, out: Ints) -> None:
    """The heuristic's action for each row; 0 where the game is over."""
    rng = Rng.new()
    seed_rng(rng, seed, call)
    for place in range(len(rows)):
        out[place] = heuristic_action(Store.at(address), rows[place], rng)


@kernel
def heuristic_action(store: Store, row: int, rng: Rng) -> int:
    program, moves = program_of(store), slot_at(store, row).moves
    if moves.count == 0:
        return 0
    return program.action_of[checked_heuristic_move(program, state_at(store, row), moves, rng)]


@StoreDriver
def play_out(address: int, rows: Ints, seed: int, call: int) -> None:
    """Finish each game with the heuristic, which must be linked, in every seat. Logs nothing."""
    store, rng = Store.at(address), Rng.new()
    program = program_of(store)
    seed_rng(rng, seed, call)
    for row in rows:
        state, moves = state_at(store, row), slot_at(store, row).moves
        while not state.over:
            apply_one(program, state, moves, checked_heuristic_move(program, state, moves, rng))


@kernel
def draw_uniforms(start: int, stop: int, address: int, out: FloatRows) -> None:
    for row in range(start, stop):
        slot, rng = slot_at(Store.at(address), row), Rng.new()
        seed_rng(rng, ~slot.seed, slot.episode)  # no deal has a negative seed
        for place in range(out.shape[1]):
            out[row, place] = min(random_unit(rng), 1 - 2.0**-24)


@StoreDriver
def observe_unscaled(address: int, rows: Ints, seats: Ints, views: ShortRows) -> None:
    """Fill in zeroed view records, which are not yet scaled or clipped."""
    store = Store.at(address)
    program = program_of(store)
    for place in range(len(rows)):
        state, view = state_at(store, rows[place]), Opaque.at(address_of(views[place]))
        call_void(rules_of(program).observe, (state, Opaque.at(program.setup), seats[place], view))
