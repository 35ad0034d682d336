"""Near-identical positions: what a seat's description tells apart, its observation must too."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bunny_envs.conformance.faults import Fault, Line, first_alike, state_differences
from bunny_envs.conformance.hiding import frame_change
from bunny_envs.conformance.sample import Sample, resampled
from bunny_envs.engine.scene import Frame
from bunny_envs.runtime.state.states import States

_DEPTH = 4  # moves played on from a position
_LINES = 8  # ways of playing on from each
_ROOTS_FOR_EACH_GAME = 32
_ALIKE = 3  # descriptions are slow, so only a few pairs that differ in the same fields are read


def descriptions(sample: Sample) -> None:
    """Two positions whose descriptions differ for a seat differ in its observation."""
    declared = set(sample.variant.game.unobserved)
    read: Counter[tuple[object, ...]] = Counter()
    for states, lines in _relatives(sample):
        for seat in range(sample.variant.players):
            first, second = _observed_alike(states, seat)
            twins = (resampled(states.take(rows), seat, 0) for rows in (first, second))
            differences = state_differences(*twins)
            for pair in np.flatnonzero(np.any(list(differences.values()), axis=0)):
                fields = [name for name, differs in differences.items() if differs[pair]]
                sort = (bool(states.movers[first[pair]] == seat), *fields)
                read[sort] += 1
                if declared.intersection(fields) or read[sort] > _ALIKE:
                    continue
                rows = int(first[pair]), int(second[pair])
                if change := frame_change(*(_described(states, seat, row) for row in rows)):
                    raise Fault(
                        f"player_{seat} observes the same as at {lines[rows[1]]}, yet its "
                        f"description differs: {change}. They differ in {', '.join(fields)}",
                        lines[rows[0]],
                    )


def _relatives(sample: Sample) -> Iterator[tuple[States, list[Line]]]:
    """Positions a few random moves on from the sample's. Unrelated ones never look alike."""
    roots = np.repeat(sample.varied_rows(_ROOTS_FOR_EACH_GAME * len(sample.games)), _LINES)
    states, rng = sample.states.take(roots), sample.rng()
    lines = [sample.line(row) for row in roots]
    for _ in range(_DEPTH):
        live = np.flatnonzero(~states.over)
        masks = states.masks(live)
        actions = (rng.uniform(1, 2, masks.shape) * masks).argmax(axis=1)
        states.play(actions, live)
        for row, action in zip(live.tolist(), actions.tolist(), strict=True):
            lines[row] = replace(lines[row], actions=[*lines[row].actions, action])
        yield states, lines


def _observed_alike(states: States, seat: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of unfinished games in which a seat has the same observation and the same mask."""
    live = np.flatnonzero(~states.over)
    masks = states.masks(live) * (states.movers[live] == seat)[:, None]
    alike = live[first_alike(states.observe(live, seat), masks)]
    return live[alike != live], alike[alike != live]


def _described(states: States, seat: int, row: int) -> Frame:
    """A seat's frame without the events, which only the `history` encoder observes."""
    return replace(states.frame(seat, row), scene=states.scene(seat, row), recent=())
