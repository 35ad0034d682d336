"""Twin histories: two games that one seat cannot tell apart must resample alike for it."""

import numpy as np

from bunny_envs.conformance.faults import (
    Fault,
    Line,
    first_alike,
    first_difference,
    rows_that_differ,
    state_differences,
)
from bunny_envs.conformance.hiding import frame_change
from bunny_envs.conformance.sample import Player, Sample, resampled
from bunny_envs.engine.jit.log import LOG_LENGTH
from bunny_envs.engine.piles import NO_CARD, UNKNOWN
from bunny_envs.runtime.state.rows import copy_rows
from bunny_envs.runtime.state.states import States, dealt
from bunny_envs.runtime.state.variant import Variant

_MOVES = 8
_OWN_CHOICE = 0.25  # how often another seat chooses afresh in the twin
_DEALS_FOR_EACH_GAME = 64
_RECENT = 32  # events


def twins(sample: Sample) -> None:
    """Histories that differ only in what a seat never saw give it the same resample."""
    _twin_deals(sample)
    for variant in (sample.variant, sample.skipping):
        for seats in sample.viewers()[:2]:
            _twin_plays(sample, variant, seats)


def _twin_deals(sample: Sample) -> None:
    """Different deals that look the same, so that a secret which is never redrawn shows."""
    seeds = sample.seed + np.arange(_DEALS_FOR_EACH_GAME * len(sample.games))
    deals = dealt(sample.variant, seeds, log=True)
    for seat in sorted({0, sample.variant.players - 1}):
        events = recent_events(deals, np.full(len(deals), seat))
        alike = first_alike(deals.observe(seats=seat), events)
        rows = np.flatnonzero(alike != deals.all_rows)
        if len(rows) and (found := _told_apart(deals.take(rows), deals.take(alike[rows]), seat)):
            row, problem = found
            other = f"Deal {sample.seed + alike[rows[row]]} looks the same to player_{seat}"
            line = Line(sample.variant, sample.seed + int(rows[row]))
            raise Fault(f"{other}, yet {problem}", line)


def _twin_plays(sample: Sample, variant: Variant, seats: np.ndarray) -> None:
    """Play on from each position and from a resample, starting afresh once they look different."""
    real = States(variant, len(sample.states), log=True)  # its options do not change the state
    copy_rows(real, real.all_rows, sample.states, real.all_rows)
    twin = resampled(real, seats, sample.seed + real.all_rows)
    player, rng = Player(variant, sample.seed), sample.rng()
    played = np.full((_MOVES, len(real)), -1)
    for move in range(_MOVES):
        live = np.flatnonzero(~real.over)
        if len(live) == 0:
            return
        actions = played[move, live] = player.choose(real, live)
        follows = (rng.random(len(live)) > _OWN_CHOICE) | (real.movers == seats)[live]
        follows &= twin.masks(live)[np.arange(len(live)), actions] > 0
        twin.play(np.where(follows, actions, player.choose(twin, live)), live)
        real.play(actions, live)

        alike = _look_alike(real, twin, seats)
        same_mover = real.movers == twin.movers
        if variant.options.skip_forced:
            # How far forced moves ran is the referee's knowledge until the seat is itself asked.
            comparable = alike & same_mover & (real.movers == seats)
        else:
            comparable = alike & same_mover
            for row in live[follows & (alike & ~same_mover & ~real.over)[live]]:
                problem = f"Cards hidden from player_{seats[row]} decide who is asked"
                raise Fault(problem, _line(sample, variant, row, played))
        if not variant.game.has("events"):  # nothing else need tell of cards shown at the end
            comparable &= ~real.over
        rows = np.flatnonzero(comparable)
        if len(rows) and (found := _told_apart(real.take(rows), twin.take(rows), seats[rows])):
            row = rows[found[0]]
            problem = f"A twin history looks the same to player_{seats[row]}, yet {found[1]}"
            raise Fault(problem, _line(sample, variant, row, played))

        if len(parted := np.flatnonzero(~comparable)):
            copy_rows(twin, parted, real, parted)
            twin.resample(seats[parted], rng.integers(2**62, size=len(parted)), parted)


def _line(sample: Sample, variant: Variant, row: int, played: np.ndarray) -> Line:
    """The real history of a row, with any skipped moves written out."""
    start = sample.line(row)
    states, actions = sample.states.take([row]), list(start.actions)
    for action in played[played[:, row] >= 0, row].tolist():
        states.play([action])
        actions.append(action)
        while variant.options.skip_forced and len(forced := states.legal()) == 1:
            states.play(forced)
            actions += forced
    return Line(start.variant, start.seed, actions)


def _look_alike(first: States, second: States, seats: np.ndarray) -> np.ndarray:
    differ = rows_that_differ(first.observe(seats=seats), second.observe(seats=seats))
    differ |= rows_that_differ(recent_events(first, seats), recent_events(second, seats))
    differ |= rows_that_differ(first.payoffs(), second.payoffs()) | (first.over != second.over)
    return np.asarray(~differ & (first.logs["count"] == second.logs["count"]))


def recent_events(states: States, seats: np.ndarray) -> np.ndarray:
    """The numbers in each row's latest events, as its seat saw them."""
    numbers = states.logs["count"][:, None] - 1 - np.arange(_RECENT)
    places = states.all_rows[:, None], numbers % LOG_LENGTH
    entries = states.logs["entries"]
    seen = entries["seen_by"][places] >> seats[:, None] & 1 == 1
    columns = [entries[name][places] for name in ("kind", "seat", "target", "amount")]
    for cards in (entries["card"][places], entries["other"][places]):
        columns.append(np.where(seen | (cards == NO_CARD), cards, UNKNOWN))
    return np.where((numbers >= 0)[..., None], np.stack(columns, axis=-1), 0)


def _told_apart(first: States, second: States, seats: np.ndarray | int) -> tuple[int, str] | None:
    """The first row whose resamples differ, and what that says about the game."""
    differences = state_differences(resampled(first, seats, 0), resampled(second, seats, 0))
    if not (found := first_difference(differences)):
        return None
    row, fields = found
    seat = int(np.broadcast_to(seats, len(first))[row])
    has_scene = first.variant.game.has("scene")
    if has_scene and (change := frame_change(first.frame(seat, row), second.frame(seat, row))):
        return row, f"its scene shows a fact that its observation lacks: {change}"
    return (
        row,
        f"its resamples differ in {fields}: `forget` keeps a secret, or the view lacks a fact",
    )
