"""Plays one block of games side by side, and rules on forfeits."""

import copy
import re
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bunny_envs._support.generators import global_generators
from bunny_envs._support.text import one_line
from bunny_envs.agents import Agent
from bunny_envs.agents.seating import ask_on_device, ask_seated, seat_agents, seats_apart
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.arena.matches.plan import Block, Plan
from bunny_envs.envs.factories import make_vec
from bunny_envs.errors import ForfeitError, OutageError
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

_NO_ACTION = -1
_RAISED = re.compile(r"(ask raised )?\w+:")  # a reason that starts with the type of an error


class BlockResult(NamedTuple):
    """A block's games: deal by deal, and within a deal by seating order."""

    payoffs: np.ndarray  # (games, players)
    stalled: np.ndarray  # (games,)
    forfeiters: np.ndarray  # (games,) a seat, or -1
    reasons: np.ndarray  # (forfeited games,) text
    lengths: np.ndarray  # (games,) legal actions played
    actions: np.ndarray  # those actions, game after game
    # For each side:
    moves: np.ndarray
    seconds: np.ndarray
    failed_batches: np.ndarray

    def at_fault(self, seatings: np.ndarray) -> np.ndarray:
        """Whether each seat's agent forfeited that game, in this seat or in another."""
        sides = seatings[np.arange(len(seatings)), self.forfeiters]
        return np.asarray((self.forfeiters >= 0)[:, None] & (seatings == sides[:, None]))

    def settled(self, seatings: np.ndarray, variant: Variant) -> np.ndarray:
        """The payoffs that count, in which no agent gains by its own forfeit."""
        loss = np.float32(variant.forfeit_payoffs[0])
        return np.where(self.at_fault(seatings), loss, self.payoffs)

    @property
    def errors(self) -> np.ndarray:
        """For each forfeit, whether the agent raised an error, as against making a bad move."""
        return np.array([bool(_RAISED.match(reason)) for reason in self.reasons], bool)


class _Side:
    """One agent in one block, with its clock."""

    def __init__(self, agent: Agent, holds: np.ndarray, reasons: dict[int, str]) -> None:
        self.agent, self._chooser = agent, seats_apart(agent, holds)
        self.reasons = reasons
        self.moves = 0
        self.seconds = 0.0
        self.failed_batches = 0

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        """An action for each row. Where the agent fails, none, and a reason."""
        self.moves += len(rows)
        return self._ask(states, rows)

    def choose_on_device(self, states: Any, rows: Any) -> Any:
        self.moves += len(rows)
        started = time.perf_counter()
        actions = self.agent.choose_on_device(states, rows)
        states.check()  # it waits for the device, so that the clock is right
        self.seconds += time.perf_counter() - started
        return actions

    def _ask(self, states: States, rows: np.ndarray) -> np.ndarray:
        try:
            return self._choose(states, rows)
        except OutageError:
            raise  # it is nobody's loss, so the run stops, and plays this block when it goes on
        except (Exception, SystemExit) as error:
            if len(rows) == 1:
                self.reasons[int(rows[0])] = one_line(f"{type(error).__name__}: {error}")
                return np.array([_NO_ACTION])
        # One bad position must not cost the whole batch.
        self.failed_batches += 1
        return np.concatenate([self._ask(states, row) for row in rows.reshape(-1, 1)])

    def _choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        started = time.perf_counter()
        try:
            actions = self._chooser.choose(states, rows.copy())
        except ForfeitError as error:  # it has answered the other games, so it is not asked again
            actions, kept = np.full(len(rows), _NO_ACTION), ~np.isin(rows, list(error.reasons))
            actions[kept] = states.check(error.actions[kept], rows[kept], in_range_only=True)
            self.reasons |= {row: one_line(reason) for row, reason in error.reasons.items()}
            return actions
        finally:
            self.seconds += time.perf_counter() - started
        return states.check(actions, rows, in_range_only=True)


def play_block(
    plan: Plan,
    entrants: Sequence[Entrant],
    block: Block,
    device: str | None = None,
    steps: int | None = None,
) -> BlockResult:
    """Play a block to its end. The result depends only on the plan, the agents and the device.

    The device is used if all the agents are our own, which never forfeit, and can act there.
    With `steps`, games on the CPU are left after that many moves.
    """
    playing = [entrants[agent] for agent in plan.matches[block.match].agents]
    seatings = plan.seatings(block)
    *seeds, global_seed = plan.agent_seeds(block)
    states = States(playing[0].variant, len(seatings))
    states.start(plan.deal_seeds(block))
    reasons: dict[int, str] = {}
    with global_generators(global_seed):
        for entrant in playing:
            entrant.warm_up()
    with global_generators(global_seed):
        agents = [one.seated(seed) for one, seed in zip(playing, seeds, strict=True)]
        seat_agents(states, agents)
        sides = [_Side(agent, seatings == side, reasons) for side, agent in enumerate(agents)]
        if device and all(agent.acts_on_device and _is_ours(agent) for agent in agents):
            states, rows, actions = _play_on_device(states, sides, seatings, device)
        else:
            rows, actions = _play_out(states, sides, seatings, reasons, steps)
    return BlockResult(
        payoffs=states.payoffs(),
        stalled=states.stalled.copy(),
        forfeiters=states.forfeiters.copy(),
        reasons=np.array([reasons[row] for row in sorted(reasons)], np.str_),
        lengths=np.bincount(rows, minlength=len(states)).astype(np.int32),
        actions=actions[np.argsort(rows, kind="stable")],
        moves=np.array([side.moves for side in sides]),
        seconds=np.array([side.seconds for side in sides]),
        failed_batches=np.array([side.failed_batches for side in sides]),
    )


def _play_out(
    states: States,
    sides: Sequence[_Side],
    seatings: np.ndarray,
    reasons: dict[int, str],
    steps: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Finish every game. Returns the row and the action of each legal move, in order of play."""
    variant = states.variant
    movers, over, forfeiters = states.movers, states.over, states.forfeiters
    row_type, action_type = np.min_scalar_type(len(states)), np.min_scalar_type(variant.num_actions)
    played_rows: list[np.ndarray] = []
    played_actions, live = [], states.all_rows
    while len(live) and len(played_rows) != steps:
        actions = ask_seated(states, live, sides, seatings[live, movers[live]])
        if (failed := actions == _NO_ACTION).any():
            states.forfeit(live[failed])
            live, actions = live[~failed], actions[~failed]
        states.play(actions, live, forfeit_illegal=True)
        if (illegal := forfeiters[live] >= 0).any():
            for row, action in zip(live[illegal].tolist(), actions[illegal], strict=True):
                reasons[row] = f"Illegal action {action} ({variant.action_names[action]})"
            live, actions = live[~illegal], actions[~illegal]
        played_rows.append(live.astype(row_type))
        played_actions.append(actions.astype(action_type))
        live = live[~over[live]]
    return np.concatenate(played_rows), np.concatenate(played_actions)


def _is_ours(agent: Agent) -> bool:
    return not agent.is_users and agent.user_code is None


def _play_on_device(
    states: States, sides: Sequence[_Side], seatings: np.ndarray, device: str
) -> tuple[States, np.ndarray, np.ndarray]:
    """`_play_out` on a copy of the games there. It also returns the finished games."""
    games: Any = make_vec(states.variant, len(states), device=device).states
    games.load(states)
    live, outcomes = games.all_rows, games.outcomes()
    for side in sides:  # off the clock, since it may compile
        copy.copy(side.agent).choose_on_device(games, live[:1])
    seated, steps = live.new_tensor(seatings), []
    while len(live):
        actions = live.new_full((len(games),), _NO_ACTION)
        actions[live] = ask_on_device(games, live, sides, seated[live, games.movers[live].long()])
        games.play(actions, outcomes, forfeits=True, restarts=False)
        steps.append(actions.short().cpu().numpy())
        live = (~games.over).nonzero()[:, 0]
    played = np.array(steps)
    when, rows = np.nonzero(played != _NO_ACTION)
    action_type = np.min_scalar_type(states.variant.num_actions)
    return games.take(), rows, played[when, rows].astype(action_type)
