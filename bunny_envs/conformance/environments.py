"""Checks of the AEC environment, the batch and the parallel view, as libraries use them."""

import contextlib
import copy
import io
import pickle
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from bunny_envs.conformance.faults import Line, first_difference, require, state_differences
from bunny_envs.conformance.sample import Player, Sample
from bunny_envs.envs.aec import CardEnv
from bunny_envs.envs.factories import make, make_parallel, make_vec
from bunny_envs.envs.vec import Batch
from bunny_envs.errors import IllegalActionError
from bunny_envs.games import make_variant

_STOPS = 5  # places in a game at which a slow check looks
_CYCLES = 20
_BATCH_GAMES, _BATCH_STEPS, _BATCH_TURNS = 3, 120, 6


def pettingzoo(sample: Sample) -> None:
    """PettingZoo's own `api_test`, `seed_test` and `state_test` pass."""

    def seeded(**options: Any) -> CardEnv:
        env = make(sample.chosen, **options)
        for seat, agent in enumerate(env.possible_agents):
            env.action_space(agent).seed(sample.seed + seat)
        return env

    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # advice on taste, such as against dict observations
        from pettingzoo.test import api_test, seed_test, state_test

        api_test(seeded(), _CYCLES)
        seed_test(seeded, _CYCLES)
        if sample.can("pettingzoo (state_test)", "secrets"):
            state_test(seeded(on_illegal="forfeit"), make_parallel(sample.chosen), _CYCLES)


def _stops(sample: Sample) -> Iterator[tuple[CardEnv, Line]]:
    """One environment, stopped at a few decisions through one game."""
    whole = sample.shortest
    env = Line(whole.variant, whole.seed).env()
    stops = set(np.linspace(0, len(whole.actions) - 1, _STOPS).astype(int))
    for move, action in enumerate(whole.actions):
        if move in stops:
            yield env, Line(whole.variant, whole.seed, whole.actions[:move])
        env.step(action)


def snapshot(env: CardEnv) -> bytes:
    """All that can be read from an environment."""
    views = [env.observe(agent) for agent in env.possible_agents]
    arrays = [*_state(env), *(view[key] for view in views for key in sorted(view))]
    told = env.agent_selection, env.agents, env.rewards, env.terminations, env.infos
    return b"".join(array.tobytes() for array in arrays) + repr(told).encode()


def _state(env: Any) -> list[np.ndarray]:
    return [env.state()] if env.variant.game.secrets else []


def _text(env: CardEnv, agent: str | None = None) -> str:
    return env.describe(agent) if env.variant.game.scene else ""


def contract(sample: Sample) -> None:
    """Every seat's observation, mask, info and text are well formed, and survive its resample."""
    for env, line in _stops(sample):
        waiting = [agent for agent in env.agents if agent != env.agent_selection]
        for agent in env.agents:
            view = env.observe(agent)
            require(env.observation_space(agent).contains(view), "A view is out of its space", line)
            require(
                view["action_mask"].any() == (agent not in waiting),
                "Only the seat to decide may have a mask, and it must",
                line,
            )
            plain = all(isinstance(value, int | float) for value in env.infos[agent].values())
            require(plain, "An info holds something other than numbers and booleans", line)
        if not sample.can("contract (resamples)", "resampling"):
            continue
        for agent in (env.agent_selection, waiting[len(line.actions) % len(waiting)]):
            seen = [
                repr((e.observe(agent)["action_mask"].tolist(), e.infos[agent], _text(e, agent)))
                for e in (env, env.resample(agent, sample.seed))
            ]
            require(seen[0] == seen[1], f"A resample changes what {agent} is told", line)


def credit(sample: Sample) -> None:
    """Rewards are zero until the end, and then each seat's payoff, wherever they are read."""
    for line in sorted(sample.games, key=lambda game: len(game.actions))[:2]:
        env, vec = Line(line.variant, line.seed).env(), make_vec(line.variant, 1)
        vec.reset(seed=[line.seed])
        for action in line.actions:
            early = any(env.rewards.values()) or any(env._cumulative_rewards.values())
            require(not early and not any(env.terminations.values()), "A reward came early", line)
            env.step(action)
            batch = vec.step([action])
        payoffs = dict(zip(env.possible_agents, env.states.payoffs()[0].tolist(), strict=True))
        require(all(env.terminations.values()), "The seats do not all end together", line)
        found = {
            "rewards": dict(env.rewards),
            "_cumulative_rewards": dict(env._cumulative_rewards),
            "The batch's rewards": dict(zip(payoffs, batch.rewards[0].tolist(), strict=True)),
            "The rewards from last()": {},
        }
        for agent in env.agent_iter():
            found["The rewards from last()"][agent] = env.last()[1]
            env.step(None)
        for name, rewards in found.items():
            require(rewards == payoffs, f"{name} are {rewards}, not the payoffs {payoffs}", line)


def parallel(sample: Sample) -> None:
    """The parallel view stops at every move, and gives each seat its own view and no more.

    Seats can count the steps. `twins` shows that, with every move asked, those are public.
    """
    whole = min(sample.games, key=lambda game: (not _has_forced_move(game), len(game.actions)))
    env, table = Line(whole.variant, whole.seed).env(), make_parallel(sample.chosen)
    views, infos = table.reset(seed=whole.seed)
    for move, action in enumerate([*whole.actions, None]):
        line = Line(whole.variant, whole.seed, whole.actions[:move])
        skipped = first_difference(state_differences(env.states, table.states))
        require(not skipped, "The parallel view skips a move, which shows who had a choice", line)
        for agent in env.agents:
            acting = action is not None and agent == env.agent_selection
            own = _same(views[agent].values(), env.observe(agent).values())
            own &= infos[agent] == env.infos[agent] | {"acting": acting}
            require(own, f"The parallel view tells {agent} something other than its view", line)
        if action is not None:
            views, rewards, ends, _, infos = table.step(dict.fromkeys(env.agents, action))
            env.step(action)
            paid = (rewards, ends) == (env.rewards, env.terminations)
            require(paid, "The parallel view pays or ends otherwise than the AEC game", line)


def _has_forced_move(line: Line) -> bool:
    env = Line(line.variant, line.seed).env()
    for action in line.actions:
        if env.last()[0]["action_mask"].sum() == 1:
            return True
        env.step(action)
    return False


def copies(sample: Sample) -> None:
    """A deep copy or a pickle plays on identically, and leaves the original alone."""
    whole = sample.shortest
    end = whole.env()
    ending = snapshot(end), _text(end)
    end.reset()
    for env, line in _stops(sample):
        before = snapshot(env)
        clones = {"deep copy": copy.deepcopy(env), "pickle": pickle.loads(pickle.dumps(env))}
        for how, clone in clones.items():
            require(snapshot(clone) == before, f"A {how} differs from its original", line)
            for action in whole.actions[len(line.actions) :]:
                clone.step(action)
            require((snapshot(clone), _text(clone)) == ending, f"A {how} ends otherwise", line)
            clone.reset()
            require(snapshot(clone) == snapshot(end), f"A {how} deals another next game", line)
        require(snapshot(env) == before, "Playing a copy changed the original", line)


def drift(sample: Sample) -> None:
    """The batch equals the AEC environment step for step, across restarts and thread counts."""
    variant = make_variant(sample.chosen, max_turns=_BATCH_TURNS)  # so that games restart
    vecs = [make_vec(variant, _BATCH_GAMES, threads=n, final_observations=True) for n in (1, 2)]
    batch, threaded = (vec.reset(seed=sample.seed) for vec in vecs)
    envs = [Line(variant, seed).env() for seed in vecs[0].seeds]
    player = Player(variant, sample.seed)
    for step in range(_BATCH_STEPS):
        require(_same(batch, threaded), f"Two threads differ from one at step {step}")
        for row, env in enumerate(envs):
            view = env.observe(env.agent_selection)
            mine = view["observation"], view["action_mask"], env.seat_of(env.agent_selection)
            theirs = batch.observation[row], batch.action_mask[row], batch.seat[row]
            require(_same(mine, theirs), f"The batch differs from the AEC game at step {step}")
        actions = player.choose(vecs[0].states, vecs[0].states.all_rows)
        batch, threaded = (vec.step(actions) for vec in vecs)
        for row, env in enumerate(envs):
            env.step(actions[row])
            require(_same_outcome(env, batch, row), f"The batch ends otherwise at step {step}")
            if batch.done[row]:
                env.reset()


def _same(first: Any, second: Any) -> bool:
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def _same_outcome(env: CardEnv, batch: Batch, row: int) -> bool:
    agent = env.agents[0]
    mine = [list(env.rewards.values()), env.terminations[agent], env.infos[agent]["stalled"]]
    theirs = [batch.rewards[row], batch.done[row], batch.stalled[row]]
    if batch.done[row]:
        mine.append([env.observe(agent)["observation"] for agent in env.agents])
        theirs.append(batch.final_observation[row])
    return _same(mine, theirs)


def buffers(sample: Sample) -> None:
    """A returned array is the caller's: no later step alters it, and the game never reads it."""
    whole = sample.shortest
    line = Line(whole.variant, whole.seed, whole.actions[:_CYCLES])
    kept, spoilt = (Line(line.variant, line.seed).env() for _ in range(2))
    vecs = [make_vec(line.variant, 1, final_observations=True) for _ in range(2)]
    batches = [vec.reset(seed=[line.seed]) for vec in vecs]
    handed: list[tuple[np.ndarray, np.ndarray]] = []
    for action in line.actions:
        mine, theirs = (
            [*env.last()[0].values(), *env.last()[0].values(), *_state(env), *_state(vec), *batch]
            for env, vec, batch in zip((kept, spoilt), vecs, batches, strict=True)
        )
        require(_same(mine, theirs), "Writing to an array changed the game", line)
        handed += [(array, array.copy()) for array in mine]
        for array in theirs:
            array.fill(1)
        require(snapshot(kept) == snapshot(spoilt), "Writing to an array changed the game", line)
        kept.step(action)
        spoilt.step(action)
        batches = [vec.step([action]) for vec in vecs]
    require(_same(*zip(*handed, strict=True)), "An array changed after it was handed out", line)


def illegal(sample: Sample) -> None:
    """Every masked action is refused with nothing changed, or forfeits if that was asked for."""
    for env, line in _stops(sample):
        before, states = snapshot(env), env.states.take()
        mask = env.last()[0]["action_mask"]
        masked = np.flatnonzero(mask == 0).tolist()
        for action in [*masked, -1, len(mask), True, 0.0, None]:
            require(_refuses(env, action), f"The illegal action {action!r} was accepted", line)
        same = snapshot(env) == before and not first_difference(
            state_differences(states, env.states)
        )
        require(same, "A refused action changed the game", line)

        vec = make_vec(line.variant, 2)
        vec.reset(seed=[line.seed] * 2)
        for action in line.actions:
            vec.step([action] * 2)
        states = vec.states.take()
        for action in [*masked, -1, len(mask)]:
            require(_refuses(vec, [mask.argmax(), action]), f"The batch accepted {action}", line)
        changed = first_difference(state_differences(states, vec.states))
        require(not changed, "A refused action changed the batch", line)

        if masked:
            lenient = copy.deepcopy(env)
            lenient.on_illegal = "forfeit"
            lenient.step(masked[0])
            loss = np.float32(line.variant.forfeit_payoffs[0])
            lost = lenient.rewards[env.agent_selection] == loss
            lost &= all(lenient.terminations.values())
            require(lost, "A forfeit does not end the game against the offender", line)


def _refuses(env: Any, action: object) -> bool:
    try:
        env.step(action)
    except IllegalActionError:
        return True
    return False


ENVIRONMENT_CHECKS = (contract, credit, copies, drift, buffers, illegal, parallel, pettingzoo)
