"""What an agent is."""

import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from bunny_envs.engine.rng import check_seed, derive_seeds
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.envs.vec import VecEnv
from bunny_envs.errors import InputError, OtherTableError, ResetNeededError
from bunny_envs.runtime.state.arguments import whole_actions
from bunny_envs.runtime.state.meters import Meter, metering
from bunny_envs.runtime.state.rows import SERIAL_BITS, Rows
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

if TYPE_CHECKING:
    from torch import Tensor

    from bunny_envs.runtime.device.states import DeviceStates


Method = Callable[..., Any]
_OUR_PACKAGES = ("bunny_envs", "bunny_training")
_COPY_STREAM = 1 << 31  # of an agent's seeds, for its private copies
_MOST_ABANDONED = 1 << 16
_ASKED: ContextVar[tuple[int, ...]] = ContextVar("asked", default=())
"""The ids of the agents that are in the middle of an answer. They may ask themselves again."""


def games_of(env: Any) -> "States | DeviceStates":
    """The games behind one of our environments, through any wrappers, wherever they are."""
    for found in (env, getattr(getattr(env, "unwrapped", env), "states", None)):
        if isinstance(found, States):
            return found
        loaded = sys.modules.get("bunny_envs.runtime.device.states")  # it would import PyTorch
        if loaded and isinstance(found, loaded.DeviceStates):
            return cast("DeviceStates", found)
    raise InputError(f"Expected an environment made by bunny_envs; got {type(env).__name__}.")


def states_of(env: Any) -> States:
    """The games behind one of our environments. Those on a device are copied to the CPU."""
    found = games_of(env)
    return found if isinstance(found, States) else found.take()


class Opinion(NamedTuple):
    """An agent's probability for each action, and the mover's expected payoff if it has one."""

    probabilities: np.ndarray
    value: float | None


class Opinions(NamedTuple):
    """An agent's opinions of a batch of games, with a row for each."""

    probabilities: np.ndarray
    """The weight of each action. A row sums to 1."""
    values: np.ndarray
    """The mover's expected payoff, or NaN where the agent has no estimate."""


class Agent(ABC, Meter):
    """Chooses actions for whichever seat must decide. A subclass writes `choose`.

    An agent plays at one table, its `variant`, and `seed` fixes its random choices. Your
    subclass is given a private copy of the games, with the cards that the mover cannot see and all
    future luck drawn afresh. That stops accidents, but not a determined cheat.
    """

    encoder: Any = "flat"
    """The form in which `observe` gives observations: `flat`, `dict`, `history` or `history:N`."""
    costly = False
    """Whether its moves are slow or paid for. The arena then asks only about real games."""
    sees_hidden_cards = False
    """Whether `choose` and `explain` get the real games. Reports then mark the agent."""
    is_users = False
    """Whether a user's code reads the games that it is given, as in any subclass of theirs."""
    _serials = np.empty(0, np.int64)  # of the game that it last met in each row
    _abandoned = np.empty(0, np.int64)  # of games that another environment's have displaced
    _copy_seed = _copies = 0

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.partition(".")[0] not in _OUR_PACKAGES:
            cls.is_users = True
        for name, guard in _GUARDS.items():
            owner = next(each for each in cls.__mro__ if name in vars(each))
            method = vars(owner)[name]
            is_new = owner is cls or not issubclass(owner, Agent)  # a mixin's has no guard yet
            is_needed = cls.is_users or name != "choose_on_device"
            if is_new and is_needed and method is not vars(Agent)[name]:
                setattr(cls, name, wraps(method)(guard(_as_function(method))))
        if vars(cls).keys() & {"choose", "observe"} and "choose_on_device" not in vars(cls):
            cls.choose_on_device = Agent.choose_on_device  # type: ignore[method-assign]

    def __init__(self, variant: Variant, seed: int | None = None) -> None:
        self.variant = variant
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Make the agent's choices from now on depend on this `seed` alone."""
        self.seed = self._copy_seed = check_seed(seed)
        self._calls = self._copies = 0

    def next_call(self) -> int:
        """A new number each time. With `seed`, it names a stream of random numbers."""
        self._calls += 1
        return self._calls

    def begin(self, rows: np.ndarray) -> None:
        """Forget these `rows`: each holds a new game, and the agent's first move in it is next."""

    def observe(self, states: States, rows: Rows = None) -> Any:
        """The movers' observations in these `rows` of `states`, in the agent's own `encoder`."""
        encoder = encoder_for(states.variant, self.encoder)
        if encoder.name == "flat":
            return states.observe(rows)
        return encoder.present(encoder.vectors(states, states.rows(rows), None))

    @property
    def remembers(self) -> bool:
        """Whether it keeps a memory of its games, which `begin` clears."""
        return type(self).begin is not Agent.begin

    @property
    def reads_history(self) -> bool:
        """Whether its encoder needs the games' events."""
        return isinstance(self.encoder, str) and self.encoder.startswith("history")

    @property
    def user_code(self) -> Any:
        """The user's function that one of our agents calls, if any."""
        return None

    @abstractmethod
    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        """An int64 action for the mover in each of these `rows` of `states`.

        To give up only some of the games, raise `ForfeitError`.
        """

    def choose_on_device(self, states: "DeviceStates", rows: "Tensor") -> "Tensor":
        """`choose` for `states` and `rows` on a device. By default it uses a copy on the CPU."""
        asked = rows.cpu().numpy()
        if self.is_users:
            states.keep_log()
        return rows.new_tensor(whole_actions(self.choose(states.take(), asked), asked))

    @property
    def acts_on_device(self) -> bool:
        """Whether it has a `choose_on_device` of its own. A subclass that chooses loses it."""
        return type(self).choose_on_device is not Agent.choose_on_device

    def explain(self, states: States, row: int = 0) -> Opinion:
        """The agent's opinion of one `row` of `states`. By default its choice has all weight."""
        (probabilities,), (value,) = _opine(self, type(self)._opinions, states, [row])
        return Opinion(probabilities, None if np.isnan(value) else float(value))

    def explain_batch(self, states: States, rows: Rows = None) -> Opinions:
        """What `explain` gives for each of these `rows` of `states`, or for all.

        Searches and policies work on all the rows together, which is far faster than a loop.
        """
        is_batched = type(self).explain is Agent.explain
        return _opine(self, type(self)._opinions if is_batched else _explain_each, states, rows)

    def _opinions(self, states: States, rows: np.ndarray) -> Opinions:
        probabilities = np.zeros((len(rows), self.variant.num_actions))
        probabilities[np.arange(len(rows)), states.check(self.choose(states, rows), rows)] = 1
        return Opinions(probabilities, np.full(len(rows), np.nan))

    def act(self, env: Any) -> int:
        """The action of the seat to decide in `env`, an AEC or single-seat environment."""
        return int(self.act_batch(env, [0])[0])

    def act_batch(self, vec: Any, rows: Rows = None) -> Any:
        """An action for these `rows` of the batch `vec`, or for all. On a device, a tensor."""
        if type(vec) is VecEnv and rows is None and not self.remembers:  # spared the look-ups
            return self.choose(vec.states, vec.states.rows(None))
        states = games_of(vec)
        if not isinstance(states, States):
            self.check_table(states.variant)
            return self.choose_on_device(states, states.rows(rows))
        chosen = states.rows(rows)
        if self.remembers and vec is not states:
            _refuse_abandoned(self, states, chosen)
        if hasattr(getattr(vec, "unwrapped", vec), "action_masks"):
            # A single-seat environment takes a dummy action where its game is over.
            actions, live = np.zeros(len(chosen), np.int64), ~states.over[chosen]
            if live.any():
                actions[live] = self.choose(states, chosen[live])
            return actions
        if rows is not None and states.over[chosen].any():
            raise ResetNeededError("The game is over, so there is no action to choose.")
        return self.choose(states, chosen)

    def check_table(self, other: Variant) -> None:
        """Refuse an `other` table, if its actions or observations differ from the agent's."""
        if not self.variant.same_layout(other):
            raise OtherTableError(
                f"This agent was made for {self.variant}, and cannot play at another table "
                f"({other}). Make one for this environment."
            )


def sees_hidden_cards(agent: Agent) -> bool:
    """Whether an agent can see cards that are hidden from its seat.

    Args:
        agent: Any `Agent`. It can if it sets `sees_hidden_cards`, or if it is a user's subclass
            and its game has no resampling with which to hide them.
    """
    return agent.sees_hidden_cards or (agent.is_users and not agent.variant.game.has("resampling"))


def _meet(agent: Agent, states: States, rows: Rows) -> np.ndarray:
    """Check the games that an agent is asked about, and tell it which of them are new."""
    if states.variant is not agent.variant:
        agent.check_table(states.variant)
    rows = states.rows(rows)
    if agent.remembers and id(agent) not in _ASKED.get():  # its own copies are no new games
        known = np.zeros(max(len(states), len(agent._serials)), np.int64)
        known[: len(agent._serials)] = agent._serials  # a copy, since agents are copied shallowly
        if len(new := np.unique(rows[known[rows] != states.serials[rows]])):
            agent.begin(new)
            known[new] = states.serials[new]
            agent._serials = known
    return rows


def _refuse_abandoned(agent: Agent, states: States, rows: np.ndarray) -> None:
    """An agent that took turns in two environments would forget its game at every move."""
    rows = rows[rows < len(agent._serials)]
    known, serials = agent._serials[rows], states.serials[rows]
    if (foreign := (known != 0) & (abs(known - serials) >> SERIAL_BITS - 1 > 0)).any():
        if np.isin(serials[foreign], agent._abandoned).any():
            raise InputError(
                "This agent has a memory, which it lost when it left this game for another "
                "environment. Give each environment its own agent, from make_agent or deepcopy."
            )
        agent._abandoned = np.concatenate([known[foreign], agent._abandoned])[:_MOST_ABANDONED]


def _is_kept_blind(agent: Agent) -> bool:
    return agent.is_users and not agent.sees_hidden_cards and id(agent) not in _ASKED.get()


def _private_copy(agent: Agent, states: States, rows: np.ndarray) -> States:
    """Its seeds come from the agent's alone, so the copy says nothing of the hidden cards."""
    agent._copies += 1
    seeds = derive_seeds(agent._copy_seed, len(rows), _COPY_STREAM, agent._copies)
    return states._private_copy(rows, seeds)


def _answer(agent: Agent, method: Method, *arguments: Any, **named: Any) -> Any:
    token = _ASKED.set((*_ASKED.get(), id(agent)))
    try:
        with metering(agent):
            return method(agent, *arguments, **named)
    finally:
        _ASKED.reset(token)


def _guard_choose(choose: Method) -> Method:
    def guarded(self: Agent, states: States, rows: Rows, *more: Any, **named: Any) -> Any:
        states = states if type(states) is States else states_of(states)
        chosen = _meet(self, states, rows)
        if not (self.is_users or self.remembers):
            return choose(self, states, chosen, *more, **named)
        given = _private_copy(self, states, chosen) if _is_kept_blind(self) else states
        return _answer(self, choose, given, chosen, *more, **named)

    return guarded


def _to_explain(agent: Agent, env: Any, rows: Rows) -> tuple[States, np.ndarray]:
    """The games that the agent may read, and these rows as checked numbers."""
    states = states_of(env)
    rows = _meet(agent, states, rows)
    if states.over[rows].any():
        raise ResetNeededError("The game is over, so there is no move to explain.")
    return _private_copy(agent, states, rows) if _is_kept_blind(agent) else states, rows


def _opine(agent: Agent, method: Method, env: Any, rows: Rows) -> Opinions:
    return cast(Opinions, _answer(agent, method, *_to_explain(agent, env, rows)))


def _explain_each(agent: Agent, states: States, rows: np.ndarray) -> Opinions:
    opinions = Opinions(np.empty((len(rows), agent.variant.num_actions)), np.empty(len(rows)))
    for place, row in enumerate(rows.tolist()):
        opinions.probabilities[place], value = agent.explain(states, row)
        opinions.values[place] = np.nan if value is None else value
    return opinions


def _guard_explain(explain: Method) -> Method:
    def guarded(self: Agent, states: States, row: int = 0, *more: Any, **named: Any) -> Any:
        given, _ = _to_explain(self, states, [row])
        return _answer(self, explain, given, row, *more, **named)

    return guarded


def _guard_on_device(choose: Method) -> Method:
    def guarded(self: Agent, states: "DeviceStates", rows: "Tensor") -> Any:
        if not _is_kept_blind(self):
            return choose(self, states, rows)
        states.keep_log()
        given = _private_copy(self, states.take(), rows.cpu().numpy())
        return choose(self, type(states)(given, states.device), rows)

    return guarded


def _as_function(method: Any) -> Method:
    """A function of the agent, also for a static method or another callable."""
    if inspect.isfunction(method):
        return method
    bind = getattr(method, "__get__", lambda agent, kind: method)
    return lambda agent, *arguments, **named: bind(agent, type(agent))(*arguments, **named)


_GUARDS = {"choose": _guard_choose, "explain": _guard_explain, "choose_on_device": _guard_on_device}
