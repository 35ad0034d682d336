"""Checks that an observation holds what its seat may know, and can be read."""

import contextlib

import numpy as np

from bunny_envs.conformance.faults import Fault, first_alike, require, rows_that_differ
from bunny_envs.conformance.sample import Sample, resampled
from bunny_envs.engine.play import BaseState
from bunny_envs.engine.records import dtype_of, field_notes, leaves
from bunny_envs.runtime.state.drivers import observe_unscaled
from bunny_envs.runtime.state.states import States

UNOBSERVED = "State fields that a seat's resample keeps, but that it never observes"
UNCHANGED = "Observed fields that never changed"
UNDECLARED = "Axes and actions that seem to be about cards, with no `first_card` or `CardAction`"
_REFEREES = set(field_notes(BaseState)) - {"turns_left"}
_TRIALS = 256
_RESAMPLES = 3
_EVIDENCE = 8
_SCENES_FOR_EACH_GAME = 2


def _unscaled(states: States, seats: np.ndarray) -> np.ndarray:
    """View records, before they are scaled and clipped."""
    dtype = dtype_of(states.variant.game.view)
    out = np.zeros((len(states), dtype.itemsize // 2), np.int16)
    observe_unscaled(states, states.all_rows, seats, out)
    return out.view(dtype)[:, 0]


def facts(sample: Sample) -> None:
    """No fact is clipped or missing from the observation, and every scene and event reads."""
    _nothing_clipped(sample)
    _cards_declared(sample)
    _observation_fixes_mask(sample)
    if sample.can("facts (scenes)", "scene"):
        _scenes_read(sample)
    if sample.can("facts (events)", "events"):
        for row in np.flatnonzero(sample.states.over).tolist():
            for event in sample.states.events(None, row):
                sample.variant.word(event)
    if sample.can("facts (stats)", "stats"):
        for name, figures in sample.states.stats().items():
            shaped = figures.shape == (len(sample.states), sample.variant.players)
            require(shaped and np.isfinite(figures).all(), f"The stat {name} lacks a seat's number")
    if sample.can("facts (unobserved fields)", "resampling"):
        sample.notes[UNOBSERVED] = _unobserved_fields(sample)


def _cards_declared(sample: Sample) -> None:
    variant = sample.variant
    cards, suspects = variant.game_spec.cards, []
    for field in (*variant.view.fields, *variant.secrets.fields):
        axes = zip(field.axes, field.shape, field.first_cards, field.first_seats, strict=True)
        for axis, length, first, seat in axes:
            fits = first is None or 0 <= first <= len(cards) - length
            require(fits, f"The axis {axis} of {field.name} runs past the {len(cards)} cards")
            if first is None and seat is None and length == len(cards):
                suspects.append(axis)
    for name, kind in zip(variant.action_names, variant.action_cards, strict=True):
        if kind < 0 and any(f" {name}".endswith(f" {card.name}") for card in cards):
            suspects.append(name)
    sample.notes[UNDECLARED] = sorted(set(suspects))


def _nothing_clipped(sample: Sample) -> None:
    viewers = sample.viewers()
    views = [_unscaled(sample.states, seats) for seats in viewers]
    still = []
    for field in sample.variant.view.fields:
        values = np.stack([view[field.name].reshape(len(view), -1) for view in views])
        if (values == values[0, 0]).all():
            still.append(field.name)
        if "capped" in field.meaning.lower():
            continue
        for turn, row, place in np.argwhere((values < 0) | (values > field.high))[:1]:
            raise Fault(
                f"For player_{viewers[turn][row]}, {field.name} holds {values[turn, row, place]}, "
                f"outside 0 to {field.high}. Raise its high, or say 'capped' in its meaning",
                sample.line(row),
            )
    sample.notes[UNCHANGED] = still


def _observation_fixes_mask(sample: Sample) -> None:
    live = np.flatnonzero(~sample.states.over)
    alike, masks = first_alike(sample.states.observe(live)), sample.states.masks(live)
    for row in np.flatnonzero(rows_that_differ(masks, masks[alike]))[:1]:
        other = sample.line(live[alike[row]])
        problem = f"The mover observes the same as at {other}, with other legal moves"
        raise Fault(problem, sample.line(live[row]))


def _scenes_read(sample: Sample) -> None:
    states, variant = sample.states, sample.variant
    for row in sample.varied_rows(_SCENES_FOR_EACH_GAME * len(sample.games)):
        line, mover = sample.line(row), int(states.movers[row])
        scenes = states.frame(mover, row).scene, states.frame(None, row).scene
        require(states.over[row] or scenes[0].prompt, "The mover's scene has no prompt", line)
        for scene in scenes:
            require(len(scene.seats) == variant.players, "A scene lacks a seat", line)
            moves = {move for card in scene.cards() for move in card.moves}
            strays = moves - set(variant.action_names)
            require(not strays, f"A scene's cards name unknown actions: {sorted(strays)}", line)


def _unobserved_fields(sample: Sample) -> list[str]:
    """Fields that seat 0's resamples always keep, yet whose change never changes its observation.

    Each is a missing fact, unless it is the referee's or follows from others.
    """
    states = sample.states
    views = states.observe(seats=0)
    guesses = [dict(leaves(resampled(states, 0, seed).records)) for seed in range(_RESAMPLES)]
    shuffled = sample.rng().permutation(len(states))
    unseen = []
    for name, values in leaves(states.records):
        kept = np.all([guess[name] == values for guess in guesses], axis=(0, 1))
        # Values from other real positions stay within the ranges that `observe` can take.
        swapped = np.where(kept, values[shuffled], values)
        rows = np.flatnonzero(rows_that_differ(values, swapped))[:_TRIALS]
        if name.partition(".")[0] in _REFEREES or len(rows) < _EVIDENCE:
            continue
        changed = states.take(rows)
        dict(leaves(changed.records))[name][:] = swapped[rows]
        with contextlib.suppress(IndexError):  # it was read, in a position that cannot arise
            if (changed.observe(seats=0) == views[rows]).all():
                unseen.append(name)
    return unseen
