"""What an agent is."""

import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from bunny_envs.engine.rng import check_seed
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.envs.vec import VecEnv
from bunny_envs.errors import InputError, OtherTableError, ResetNeededError
from bunny_envs.runtime.state.arguments import whole_actions
from bunny_envs.runtime.state.rows import Rows
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

if TYPE_CHECKING:
    from torch import Tensor

    from bunny_envs.runtime.device.states import DeviceStates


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


class Agent(ABC):
    """Chooses actions for whichever seat must decide. A subclass writes `choose`.

    An agent plays at one table, its `variant`, and `seed` fixes its random choices.
    """

    encoder: Any = "flat"
    """The form in which `observe` gives observations: `flat`, `dict`, `history` or `history:N`."""
    costly = False
    """Whether its moves are slow or paid for. The arena then asks only about real games."""
    sees_hidden_cards = False
    """Whether `choose` and `explain` get the real games. Reports then mark the agent."""
    _serials = np.empty(0, np.int64)  # of the game that it last met in each row
    _choosing = False  # meanwhile it may ask itself about copies, which are no new games

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name, checked in (("choose", _checked_choose), ("explain", _checked_explain)):
            if inspect.isfunction(method := vars(cls).get(name)):
                setattr(cls, name, wraps(method)(checked(method)))
        if vars(cls).keys() & {"choose", "observe"} and "choose_on_device" not in vars(cls):
            cls.choose_on_device = Agent.choose_on_device  # type: ignore[method-assign]

    def __init__(self, variant: Variant, seed: int | None = None) -> None:
        self.variant = variant
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Make the agent's choices from now on depend on this `seed` alone."""
        self.seed = check_seed(seed)
        self._calls = 0

    def next_call(self) -> int:
        """A new number each time. With `seed`, it names a stream of random numbers."""
        self._calls += 1
        return self._calls

    def begin(self, rows: np.ndarray) -> None:  # noqa: B027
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
    def is_users(self) -> bool:
        """Whether a user's code reads the games that this agent is given."""
        return type(self).__module__.partition(".")[0] not in ("bunny_envs", "bunny_training")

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
        return rows.new_tensor(whole_actions(self.choose(states.take(), asked), asked))

    @property
    def acts_on_device(self) -> bool:
        """Whether it has a `choose_on_device` of its own. A subclass that chooses loses it."""
        return type(self).choose_on_device is not Agent.choose_on_device

    def explain(self, states: States, row: int = 0) -> Opinion:
        """The agent's opinion of one `row` of `states`. By default its choice has all weight."""
        probabilities = np.zeros(self.variant.num_actions)
        probabilities[self.act_batch(states, [row])] = 1
        return Opinion(probabilities, None)

    def act(self, env: Any) -> int:
        """The action of the seat to decide in `env`, an AEC or single-seat environment."""
        return int(self.act_batch(env, [0])[0])

    def act_batch(self, vec: Any, rows: Rows = None) -> Any:
        """An action for these `rows` of the batch `vec`, or for all. On a device, a tensor."""
        if type(vec) is VecEnv and rows is None:  # the usual call, spared the look-ups below
            return self.choose(vec.states, vec.states.rows(None))
        states = games_of(vec)
        if not isinstance(states, States):
            self.check_table(states.variant)
            return self.choose_on_device(states, states.rows(rows))
        chosen = states.rows(rows)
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
    if agent.remembers and not agent._choosing:
        known = np.zeros(max(len(states), len(agent._serials)), np.int64)
        known[: len(agent._serials)] = agent._serials  # a copy, since agents are copied shallowly
        if len(new := np.unique(rows[known[rows] != states.serials[rows]])):
            agent.begin(new)
            known[new] = states.serials[new]
            agent._serials = known
    return rows


def _checked_choose(choose: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    def checked(self: Agent, states: States, rows: Rows, *more: Any, **named: Any) -> np.ndarray:
        states = states if type(states) is States else states_of(states)
        chosen, outer = _meet(self, states, rows), self._choosing
        try:
            self._choosing = True
            return choose(self, states, chosen, *more, **named)
        finally:
            self._choosing = outer

    return checked


def _checked_explain(explain: Callable[..., Opinion]) -> Callable[..., Opinion]:
    def checked(self: Agent, states: States, row: int = 0, *more: Any, **named: Any) -> Opinion:
        states = states_of(states)
        if states.over[_meet(self, states, [row])[0]]:
            raise ResetNeededError("The game is over, so there is no move to explain.")
        return explain(self, states, row, *more, **named)

    return checked
