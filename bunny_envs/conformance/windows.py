"""Reaction windows: a waiting seat cannot follow the question as it goes round."""

import dataclasses

import numpy as np

from bunny_envs.conformance.faults import (
    Fault,
    Line,
    first_difference,
    require,
    state_differences,
    view_differences,
)
from bunny_envs.conformance.hiding import frame_change
from bunny_envs.conformance.sample import Sample, resampled
from bunny_envs.runtime.state.states import States, dealt

_PASSES_FOR_EACH_GAME = 3
_REPEATS_FOR_EACH_GAME = 64
_TWINS = 8


def windows(sample: Sample) -> None:
    """Nothing shows who is being asked, or whether a seat that passed had a choice."""
    _skipping_changes_nothing(sample)
    places, before, after = find_passes(sample)
    for row in range(len(before)):
        line = sample.line(row, places)
        asked = int(before.movers[row]), int(after.movers[row])
        where = f"the question going from player_{asked[0]} to player_{asked[1]}"
        require(
            before.logs["count"][row] == after.logs["count"][row],
            f"An event shows {where}: a pass must emit nothing",
            line,
        )
        for seat in set(range(sample.variant.players)) - set(asked):
            views = (states.observe([row], seat) for states in (before, after))
            if found := first_difference(view_differences(sample.variant.view, *views)):
                raise Fault(f"player_{seat} observes {where}, in: {found[1]}", line)
            change = frame_change(before.frame(seat, row), after.frame(seat, row))
            require(not change, f"The scene of player_{seat} shows {where}: {change}", line)

        game, moves = places[row]
        for seat in set(range(sample.variant.players)) - {asked[0]}:
            action = sample.games[game].actions[moves]
            _passes_alike(
                before.take([row] * _TWINS), after.take([row] * _TWINS), seat, action, line
            )


def _passes_alike(before: States, after: States, seat: int, action: int, line: Line) -> None:
    """The same pass from other hands, forced or not, leaves one seat in the same position."""
    twins = resampled(before, seat, line.seed + before.all_rows)
    may_pass = twins.masks()[:, action] > 0
    twins.play(np.full(may_pass.sum(), action), may_pass)
    differences = state_differences(resampled(twins, seat, 0), resampled(after, seat, 0))
    differences["events"] = twins.logs["count"] != after.logs["count"]
    if found := first_difference(differences, may_pass):
        problem = f"To player_{seat}, what a pass does depends on hidden cards, in: {found[1]}"
        raise Fault(problem, line)


def find_passes(sample: Sample) -> tuple[np.ndarray, States, States]:
    """The places of passes inside a window, with the positions before and after.

    A pass hands the same question to another seat within one turn, who may answer alike, and
    either emits nothing or leaves the whole table as it was.
    """
    repeats = (np.flatnonzero(np.diff(line.actions) == 0) for line in sample.games)
    places = np.array([(game, move) for game, moves in enumerate(repeats) for move in moves], int)
    if len(places) == 0:
        return places, sample.states.take([]), sample.states.take([])
    places = sample.rng().permutation(places)[: _REPEATS_FOR_EACH_GAME * len(sample.games)]
    before = sample.gather(places)
    after = before.take()
    after.play([sample.games[game].actions[moves] for game, moves in places])
    handed_on = (before.movers != after.movers) & ~after.over
    handed_on &= before.records["turns_left"] == after.records["turns_left"]
    silent = before.logs["count"] == after.logs["count"]

    limit = _PASSES_FOR_EACH_GAME * len(sample.games)
    quiet, loud = (np.flatnonzero(handed_on & sort)[:limit].tolist() for sort in (silent, ~silent))
    rows = []
    for row in quiet + loud:
        prompts = {s.scene(int(s.movers[row]), row).prompt for s in (before, after)}
        if len(prompts) == 1 and (silent[row] or _table(before, row) == _table(after, row)):
            rows.append(row)
    return places[rows], before.take(rows), after.take(rows)


def _table(states: States, row: int) -> object:
    return dataclasses.replace(states.scene(None, row), prompt="")


def _skipping_changes_nothing(sample: Sample) -> None:
    """A game in which the engine plays the forced moves is the game in which the seats do."""
    line = sample.shortest
    asking, skipping = (dealt(v, line.seed, log=True) for v in (sample.variant, sample.skipping))
    for action in line.actions:
        if len(asking.legal()) > 1:
            skipping.play([action])
        asking.play([action])
    if not skipping.over[0]:  # every move was forced, so the first is asked
        skipping.play(line.actions[:1])
    same = not first_difference(state_differences(asking, skipping))
    same &= asking.events(None) == skipping.events(None)
    require(same, "The game ends otherwise when forced moves are skipped", line)
