"""What identifies the code and the agents that a run is made with."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import nn

from bunny_envs._support.identity import identify
from bunny_envs.agents import make_seated
from bunny_envs.agents.seating import play_to_end
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.games import PACKAGED, load_game
from bunny_envs.runtime.state.states import States, dealt

from ..job import Job
from ..networks.trial import trial_outputs
from .code import is_code

WEIGHTS = "weights:"  # starts the identity of one of our agents, which is only its weights
_SHARED = "shared weights:"  # the same for a shared network, whose old digests varied by processor
ALGORITHM, NETWORK = "the algorithm", "the network"
PLAY = "the play of "  # starts the name of what a user's agent does
_GAMES = 8


def agent_identities(entrant: Entrant) -> dict[str, str]:
    if entrant.is_data:
        return {entrant.name: (_SHARED if entrant.is_slice else WEIGHTS) + entrant.fingerprint()}
    moves = entrant.identity(probe=not entrant.costly)
    return {entrant.name: entrant.fingerprint(), PLAY + entrant.name: moves}


def code_identities(job: Job) -> dict[str, str]:
    """Of the user's game, algorithm, network and reward: their code, and what that code does."""
    found, game = {}, job.variant.game
    if game.id not in PACKAGED or load_game(game.id) is not game:
        ends = [_games(job, agent)[1] for agent in job.baselines]
        found["the game's rules"] = identify([(x.observe(seats=0), x.payoffs()) for x in ends])
    if (spec := job.variant.game_spec).teams or spec.payoff_range:
        found["the game's teams and range"] = identify(job.variant.teams, job.variant.payoff_range)
    if is_code(job.config.algo):
        found[ALGORITHM] = identify(job.algorithm, tables=True)
    if is_code(job.config.network):
        network = job.build_module(-job.config.seed)  # the same for every seed of a sweep
        found[NETWORK] = network_identity(job.factory, network.module)
        # Few digits, since a run may go on with another kind of processor.
        size = trial_outputs(network, training=True).abs().mean()
        found["the network's output"] = identify(f"{size:.3g}")
    if job.reward:
        found["the reward"] = identify(job.reward)
        found["the reward's output"] = identify(probe=_rewards(job, job.reward))
    return found


def network_identity(factory: Any, module: nn.Module) -> str:
    """Of a network's code, whatever its weights."""
    return identify(factory, *dict.fromkeys(map(type, module.modules())))


def _games(job: Job, agent: str = "random") -> tuple[States, States]:
    """A few fixed games, at their deals and at their ends."""
    ended = dealt(job.variant, np.arange(_GAMES))
    begun = ended.take()
    for _ in play_to_end(ended, make_seated(agent, job.variant, 0).choose):
        pass
    return begun, ended


def _rewards(job: Job, reward: Callable[..., Any]) -> Callable[[], np.ndarray]:
    """The function gets as many games as in training, in case it keeps something for each."""
    games, rows = _games(job), np.arange(job.envs_per_process) % _GAMES

    def probe() -> np.ndarray:
        before, after = (each.take(rows) for each in games)
        return np.asarray(reward(before, after, after.payoffs()), np.float64).round(4)

    return probe
