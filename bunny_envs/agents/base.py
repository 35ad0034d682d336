"""What an agent is."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bunny_envs._support.identity import is_ours
from bunny_envs.agents.guards import (
    Method,
    answer,
    games_of,
    guard_methods,
    refuse_abandoned,
    to_explain,
)
from bunny_envs.engine.rng import check_seed
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.envs.vec import VecEnv
from bunny_envs.errors import OtherTableError, ResetNeededError
from bunny_envs.runtime.state.arguments import whole_actions
from bunny_envs.runtime.state.meters import Meter
from bunny_envs.runtime.state.rows import Rows
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

if TYPE_CHECKING:
    from torch import Tensor

    from bunny_envs.runtime.device.states import DeviceStates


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
    _values_are_payoffs = True  # if not, its opinions have no value

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not is_ours(cls):
            cls.is_users = True
        guard_methods(cls, Agent)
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
            refuse_abandoned(self, states, chosen)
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


def _opine(agent: Agent, method: Method, env: Any, rows: Rows) -> Opinions:
    opinions: Opinions = answer(agent, method, *to_explain(agent, env, rows))
    if agent._values_are_payoffs:
        return opinions
    return opinions._replace(values=np.full_like(opinions.values, np.nan))


def _explain_each(agent: Agent, states: States, rows: np.ndarray) -> Opinions:
    opinions = Opinions(np.empty((len(rows), agent.variant.num_actions)), np.empty(len(rows)))
    for place, row in enumerate(rows.tolist()):
        opinions.probabilities[place], value = agent.explain(states, row)
        opinions.values[place] = np.nan if value is None else value
    return opinions
