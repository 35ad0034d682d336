"""Checks that a seat learns nothing of what is hidden from it."""

import difflib

import numpy as np

from bunny_envs.agents import LookaheadAgent, make_agent
from bunny_envs.agents.policies.layers import Layer
from bunny_envs.agents.policies.policy import Policy, PolicyAgent
from bunny_envs.conformance.faults import (
    Fault,
    require,
    rows_that_differ,
    state_differences,
    view_differences,
)
from bunny_envs.conformance.sample import Sample, resampled
from bunny_envs.engine.scene import Frame
from bunny_envs.render.text import paint_text
from bunny_envs.runtime.search.futures import sample_futures

_FRAMES_FOR_EACH_GAME = 4
_EVIDENCE = 30  # positions in which a secret must have stayed put before we call it kept
_MANY_GAMES = 96
_SEAT_AXES = ("players", "others")


def leaks(sample: Sample) -> None:
    """A seat's resample leaves its observation, mask, events and text as they were."""
    states = sample.states
    viewers = sample.viewers()
    frames = _FRAMES_FOR_EACH_GAME * sample.can("leaks (scenes)", "scene")
    slow_rows = sample.varied_rows(frames * len(sample.games))
    for turn, seats in enumerate(viewers):
        twins = resampled(states, seats, sample.seed + states.all_rows)
        views = states.observe(seats=seats), twins.observe(seats=seats)
        differences = view_differences(sample.variant.view, *views)
        sample.require_same(differences, seats, "{seat} observes hidden cards through: {fields}")
        others = {
            "mask": rows_that_differ(states.masks(), twins.masks()) & (seats == states.movers),
            "payoffs": rows_that_differ(states.payoffs(), twins.payoffs()),
            "mover": states.movers != twins.movers,
            "end of the game": (states.over != twins.over) | (states.stalled != twins.stalled),
        }
        sample.require_same(others, seats, "A resample for {seat} changes the {fields}")

        # The mover reads every slow row, and the waiting seats share them out.
        for row in slow_rows[turn - 1 :: len(viewers) - 1] if turn else slow_rows:
            seat = int(seats[row])
            if change := frame_change(states.frame(seat, row), twins.frame(seat, row)):
                problem = f"The scene of player_{seat} shows hidden cards: {change}"
                raise Fault(problem, sample.line(row))


def frame_change(first: Frame, second: Frame) -> str:
    """How two frames differ, in a line; empty if they do not."""
    if first == second:
        return ""
    lines = difflib.ndiff(paint_text(first).splitlines(), paint_text(second).splitlines())
    changed = [" ".join(line.split()) for line in lines if line[0] in "+-"]
    return " / ".join(changed[:4]) or "the text, tone or moves of a card"


def resamples(sample: Sample) -> None:
    """Resamples conserve cards, vary in every secret, and owe nothing to the true state."""
    states, variant = sample.states, sample.variant
    seeds = sample.seed + states.all_rows
    for seats in sample.viewers():
        once = resampled(states, seats, seeds + len(seeds))
        if sample.can("resamples (lost cards)", "census"):
            miscounted = once.census() != np.asarray(variant.game_spec.copies)
            lost = {c.name: miscounted[:, kind] for kind, c in enumerate(variant.game_spec.cards)}
            sample.require_same(lost, seats, "A resample for {seat} loses or adds cards: {fields}")
        alike = {"For {seat}, a resample of a resample differs from one of the true state in": once}
        if variant.game.shuffle_unseen:
            shuffled = sample_futures(states, states.all_rows, 1, sample.seed)
            alike["`shuffle_unseen` changes what {seat} knows of"] = shuffled
        for problem, other in alike.items():
            pair = resampled(states, seats, seeds), resampled(other, seats, seeds)
            sample.require_same(state_differences(*pair), seats, problem + ": {fields}")
    # Some secrets arise only after a rare move, so a small sample is not evidence enough.
    if sample.can("resamples (kept secrets)", "secrets") and _kept_secrets(sample):
        kept = _kept_secrets(Sample(variant, max(len(sample.seeds), _MANY_GAMES), sample.seed))
        require(not kept, f"`forget` keeps secrets, the same in every resample: {', '.join(kept)}")


def _kept_secrets(sample: Sample) -> list[str]:
    """The fields of the secrets, or one seat's part of them, that no resample changed."""
    states, layout = sample.states, sample.variant.secrets
    seeds, viewers = sample.seed + states.all_rows, sample.viewers()
    truth = layout.named(np.concatenate([states.expose(seats=seats) for seats in viewers]))
    guess = layout.named(
        np.concatenate([resampled(states, seats, seeds).expose(seats=seats) for seats in viewers])
    )
    kept = []
    for field in layout.fields:
        pair = truth[field.name], guess[field.name]
        parts = {field.name: pair}
        if field.axes and field.axes[0] in _SEAT_AXES:
            parts = {
                f"{field.name}[{n}]": (pair[0][:, n], pair[1][:, n]) for n in range(field.shape[0])
            }
        for name, (real, drawn) in parts.items():
            evidence = rows_that_differ(real, np.zeros_like(real)).sum()
            if evidence >= _EVIDENCE and (real == drawn).all():
                kept.append(name)
    return kept


def agents(sample: Sample) -> None:
    """Resampling for the mover does not change which move our agents pick."""
    states = sample.states
    twins = resampled(states, states.movers, sample.seed + states.all_rows)
    live = np.flatnonzero(~states.over)
    few = live[: len(sample.seeds)]
    for name, rows, problem in (
        ("random", live, "The order of the legal moves of {seat} depends on hidden cards"),
        ("lookahead", few, "As {seat}, search with a policy depends on hidden cards"),
        ("heuristic", live, "As {seat}, the heuristic agent's move depends on hidden cards"),
        ("ismcts:8", few, "As {seat}, search depends on hidden cards"),
    ):
        if name == "heuristic" and not sample.can("agents (heuristic and search)", "heuristic"):
            return
        actions = np.zeros((2, len(states)), np.int64)
        for chosen, world in zip(actions, (states, twins), strict=True):
            agent = _searcher(sample) if name == "lookahead" else name
            chosen[rows] = make_agent(agent, sample.variant, sample.seed).act_batch(world, rows)
        sample.require_same({name: actions[0] != actions[1]}, states.movers, problem)


def _searcher(sample: Sample) -> LookaheadAgent:
    """A search whose move hangs on its one world: its policy is uniform, and its values random."""
    variant = sample.variant
    weight = np.zeros((variant.num_actions + 1, variant.observation_size), np.float32)
    weight[-1] = np.random.default_rng(sample.seed).normal(0, 0.05, variant.observation_size)
    policy = Policy(variant, [Layer(weight, np.zeros(len(weight), np.float32))])
    return LookaheadAgent(PolicyAgent(policy), sample.seed, worlds=1, turns=1)
