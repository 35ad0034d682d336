"""Handing each game's move to the agent that sits in the mover's seat."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from bunny_envs.agents.base import Agent
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.errors import ForfeitError
from bunny_envs.runtime.state.arguments import whole_actions
from bunny_envs.runtime.state.states import States

if TYPE_CHECKING:
    from torch import Tensor

    from bunny_envs.runtime.device.states import DeviceStates

_TWIN_STREAM = (1 << 31) + 1  # of an agent's seeds, for its copies in other seats


class Chooser(Protocol):
    """An `Agent`, or a stand-in for one, such as the arena's timed side."""

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray: ...


def seat_agents(states: "States | DeviceStates", agents: Iterable[Agent]) -> None:
    """Before play, have the games keep their events if one of these agents may read them."""
    if any(a.reads_history or a.is_users for a in agents):
        states.keep_log()


def seats_apart(agent: Agent, holds: np.ndarray) -> Chooser:
    """The agent, or a copy for each seat if a user's memory could carry one's cards to another.

    `holds` marks its seats, with a row for each game or one for all.
    """
    places = holds.cumsum(axis=1) - 1
    if agent.sees_hidden_cards or not (agent.is_users and agent.remembers and places.max() > 0):
        return agent
    seeds = derive_seeds(agent.seed, int(places.max()), _TWIN_STREAM).tolist()
    return _Apart([agent, *(_twin(agent, seed) for seed in seeds)], places)


class _Apart(NamedTuple):
    twins: list[Agent]
    places: np.ndarray  # which twin has each seat

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        seated = self.places[rows % len(self.places), states.movers[rows]]
        return ask_seated(states, rows, self.twins, seated)


def _twin(agent: Agent, seed: int) -> Agent:
    """It shares networks and functions, and what cannot be copied, such as a server's client."""
    twin = copy.copy(agent)
    copies: dict[int, Any] = {id(x): x for x in vars(agent).values() if callable(x)}
    copies[id(agent)] = twin
    for name, value in vars(agent).items():
        with suppress(Exception):
            vars(twin)[name] = copy.deepcopy(value, copies)
    twin.reseed(seed)
    return twin


def play_to_end(
    states: States, choose: Callable[[States, np.ndarray], np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Finish every game. A step yields the unfinished rows and their actions, then plays them."""
    while len(live := np.flatnonzero(~states.over)):
        actions = choose(states, live)
        yield live, actions
        states.play(actions, live)


def ask_seated(
    states: States,
    rows: np.ndarray,
    agents: Sequence[Chooser] | Mapping[int, Chooser],
    seated: np.ndarray,
) -> np.ndarray:
    """An action for each row, from `agents[seated[i]]` for `rows[i]`.

    Agents are asked in order, each once for all its games. Nothing is played. If any forfeit,
    one `ForfeitError` holds all the reasons and the other games' actions.
    """
    actions = np.empty(len(rows), np.int64)
    reasons: dict[int, str] = {}
    for number in np.flatnonzero(np.bincount(seated)).tolist():
        its = seated == number
        asked = rows[its]
        try:
            chosen = agents[number].choose(states, asked)
        except ForfeitError as error:
            chosen, cause = error.actions, error.__cause__
            reasons |= error.reasons
        actions[its] = whole_actions(chosen, asked)
    if reasons:
        raise ForfeitError(reasons, actions) from cause
    return actions


def ask_on_device(
    states: "DeviceStates", rows: "Tensor", agents: Sequence[Any], seated: "Tensor"
) -> "Tensor":
    """`ask_seated` for games on a device. It waits once, to learn how many games each agent has."""
    actions = rows.new_empty(len(rows))
    counts = rows.new_zeros(len(agents)).index_add_(0, seated, rows.new_ones(len(rows))).tolist()
    order = seated.argsort(stable=True)
    for agent, its in zip(agents, order.split_with_sizes(counts), strict=True):
        if len(its):
            actions[its] = agent.choose_on_device(states, rows[its])
    return actions
