"""The PettingZoo AEC environment."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from bunny_envs._support.settings import choice, whole_number
from bunny_envs.engine.events import seat_name
from bunny_envs.engine.rng import check_seed
from bunny_envs.engine.scene import Frame
from bunny_envs.envs.checks import ON_ILLEGAL, as_action
from bunny_envs.envs.encoders import Encoder, unit_box
from bunny_envs.envs.lent_spaces import SPACES, LentSpaces
from bunny_envs.errors import IllegalActionError, ResetNeededError, unknown
from bunny_envs.render.screen import RENDER_FPS, RENDER_MODES, Screen
from bunny_envs.render.text import paint_text
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.runtime.stepping.aec import FINISHED, AECBuffers

# How `clone` copies each attribute. With any other, such as a subclass's, it uses `deepcopy`.
_FLAT = (
    *("possible_agents", "agents", "history", "rewards", "_cumulative_rewards"),
    *("terminations", "truncations", "metadata"),
)
_SHARED_OR_REMADE = (
    *("variant", "encoder", "action_names", "on_illegal", "render_mode", "render_view"),
    *("max_steps", "agent_selection", "_skip_agent_selection", "_dealt", "_playing"),
    *("_states", "_buffers", "_screen", "_ready", "_lent", "infos"),
)
_KNOWN = frozenset(_FLAT + _SHARED_OR_REMADE + SPACES)


class _Turns:
    """Like PettingZoo's `AECIterable`, but a generator costs less for each turn."""

    def __init__(self, env: "CardEnv", max_iter: int) -> None:
        self.env, self.max_iter = env, max_iter

    def __iter__(self) -> Iterator[str]:
        env, left = self.env, self.max_iter
        while env.agents and left > 0:
            left -= 1
            yield env.agent_selection


class CardEnv(AECEnv):  # type: ignore[misc]
    """One game of `variant`, for agents `player_0` and so on. Its options are as for `make`."""

    def __init__(
        self,
        variant: Variant,
        *,
        on_illegal: str = "raise",
        encoder: str = "flat",
        render_mode: str | None = None,
        render_view: str = "mover",
        max_cycles: int | None = None,
    ) -> None:
        super().__init__()
        # With 30 attributes or more, CPython reads each of them more slowly.
        self.variant = variant
        self.on_illegal = choice("on_illegal", on_illegal, ON_ILLEGAL)
        self.render_mode = render_mode and choice("render_mode", render_mode, RENDER_MODES)
        if render_mode:
            variant.game.require("scene", purpose="rendering")
        self.metadata = {
            "name": f"{variant.game.name}_v{variant.game.version}",
            "render_modes": list(RENDER_MODES),
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }
        self.action_names = variant.action_names
        self.possible_agents = [seat_name(seat) for seat in range(variant.players)]
        self.agents: list[str] = []
        self.render_view = choice(
            "render_view", render_view, ["mover", "all", *self.possible_agents]
        )
        self._screen = Screen()

        self.encoder = Encoder(variant, encoder)
        observation_space = spaces.Dict(
            observation=self.encoder.space(),
            action_mask=spaces.Box(0, 1, (variant.num_actions,), np.int8),
        )
        self.observation_spaces = dict.fromkeys(self.possible_agents, observation_space)
        self.action_spaces = {a: spaces.Discrete(variant.num_actions) for a in self.possible_agents}
        self.state_space = unit_box(variant.state_size)
        self._lent = LentSpaces({}, {})

        self._states = States(variant, 1, log=True)
        self._buffers = AECBuffers(self.states)
        self.max_steps: int | None = None
        """The decisions after which a game is truncated: `max_cycles` for each seat."""
        if max_cycles is not None:
            self.max_steps = whole_number("max_cycles", max_cycles, 1, 10**9) * variant.players
        self.history: list[int] | None = None
        """The actions since the deal. None before `reset`, in a resample, or from a position."""
        self._dealt = False
        self._playing = False
        self._ready: dict[str, Any] | None = None  # the mover's observation, until handed out

    @property
    def states(self) -> States:
        """The game, as the one row of a `States`."""
        return self._states

    # Only a clone gets its spaces from these three.

    @cached_property
    def observation_spaces(self) -> dict[str, spaces.Dict]:
        return cast("dict[str, spaces.Dict]", self._lent.copy("observation_spaces"))

    @cached_property
    def action_spaces(self) -> dict[str, spaces.Discrete[np.int64]]:
        return cast("dict[str, spaces.Discrete[np.int64]]", self._lent.copy("action_spaces"))

    @cached_property
    def state_space(self) -> spaces.Box:
        return cast("spaces.Box", self._lent.copy("state_space"))

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal. A seed starts its stream of games, and no seed goes on to the stream's next.

        `options={"state": states}` starts from a position instead: the one row of a `States`, or a
        random one of its rows.
        """
        positions = options.get("state") if options and isinstance(options, Mapping) else None
        if positions is not None:
            positions = self.encoder.logged(self.states.checked_starts(positions))
        stream = None if seed is None else check_seed(seed)
        agents = self.possible_agents.copy()
        with self._states.lock:
            # If this is interrupted, the environment asks for another reset.
            self._playing, self._ready, self.agents = False, None, []
            self.agent_selection = agents[self._buffers.deal(stream, positions)]
            self.history = [] if positions is None else None
            self.rewards = dict.fromkeys(agents, 0.0)
            self._cumulative_rewards = self.rewards.copy()
            self.terminations = dict.fromkeys(agents, False)
            self.truncations = self.terminations.copy()
            self.infos = {agent: {"stalled": False} for agent in agents}
            self._dealt, self._playing, self.agents = True, True, agents
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Play the action of `agent_selection`. Once its game has ended, the action is None."""
        buffers = self._buffers
        lock = buffers.lock
        try:
            lock.acquire()  # `with` would cost twice as much
            if (
                type(action) is not int
                or not self._playing
                or self.truncations[self.agent_selection]
            ):
                if self._has_ended():
                    self._step_after_end(action)
                    return
                action = as_action(action)
            if not 0 <= action < buffers.num_actions:
                self.states.refuse(0, action)
            blanks = buffers.blanks
            if not blanks:
                buffers.new_page()
            step, blank = buffers.step, blanks.pop()
            try:
                mover = step(action, len(blanks))
                if mover >= 0:
                    self.agent_selection = self.possible_agents[mover]
                    self._ready = blank if self.encoder.name == "flat" else None
                elif mover == FINISHED:
                    self._finish()
                elif self.on_illegal == "raise":
                    self.states.refuse(0, action)
                else:
                    self.states.forfeit()
                    self._finish()
                if self.history is not None:
                    self.history.append(action)
                if self.max_steps:
                    self._truncate_if_due()
            except BaseException:
                self._catch_up(action)
                raise
        finally:
            lock.release()
        if self.render_mode == "human":
            self.render()

    def _has_ended(self) -> bool:
        """Whether the game is over for the seat to step, by the rules or by a wrapper's word."""
        agent = self._playing and self.agent_selection
        return bool(not agent or self.truncations[agent] or self.terminations[agent])

    def forfeit(self) -> None:
        """End the game against `agent_selection`, as after a `ForfeitError`. `history` gets -1."""
        with self._states.lock:
            if not self._playing:
                raise ResetNeededError("No game is in progress, so there is none to forfeit.")
            self.states.forfeit()
            self._finish()
            if self.history is not None:
                self.history.append(-1)

    def _catch_up(self, action: int) -> None:
        """After Ctrl-C in the middle of a step, agree with the game, whether or not it moved."""
        states, self._ready = self.states, None
        played = self._buffers.played + (states.forfeiters[0] >= 0)
        if self.history is not None and played > len(self.history):
            self.history.append(action)
        self.agent_selection = self.possible_agents[states.movers[0]]
        if states.over[0]:
            self._finish()
        self._truncate_if_due()

    def _truncate_if_due(self) -> None:
        if self._playing and self.max_steps and self._buffers.played >= self.max_steps:
            self.truncations = dict.fromkeys(self.agents, True)

    def _finish(self) -> None:
        self._playing = False
        self._ready = None
        payoffs = np.empty(len(self.agents), np.float32)
        stalled = self._buffers.settle(payoffs)
        self.rewards = dict(zip(self.agents, payoffs.tolist(), strict=True))
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, True)
        self.infos = {agent: {"stalled": stalled} for agent in self.agents}
        self.agent_selection = self.agents[0]

    def _step_after_end(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeededError("No game is in progress: call reset() before step().")
        if action is not None:
            raise IllegalActionError(
                f"The game is over, so the only action is None, not {action!r}."
            )
        if self._playing:  # it was cut short for one seat, and the others cannot play on alone
            self.truncations = {
                a: self.truncations[a] or not self.terminations[a] for a in self.agents
            }
            self._playing = False
        try:
            self._was_dead_step(None)
        except KeyboardInterrupt:  # the seat may be half removed
            self.agents = []
            raise

    def observe(self, agent: str) -> dict[str, Any]:
        """Any seat's view, in fresh arrays. Only the seat to decide has a mask that is not zero."""
        ready = self._ready
        # Once a wrapper has ended the game, `agent_selection` need not be the mover.
        if ready is not None and agent == self.agent_selection and not self._has_ended():
            self._ready = None
            return ready
        if not self._dealt:
            raise ResetNeededError("There is no game yet: call reset() first.")
        seen = self._buffers.view(seat := self.seat_of(agent))
        if self.encoder.name != "flat":
            vectors = self.encoder.vectors(self.states, self.states.all_rows, np.array([seat]))
            seen["observation"] = self.encoder.present(vectors[0])
        return seen

    def agent_iter(self, max_iter: int = 2**63) -> Iterable[str]:
        return _Turns(self, max_iter)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise ResetNeededError("No game is in progress: call reset() before last().")
        agent = self.agent_selection
        terminated, truncated, seen = self.terminations[agent], self.truncations[agent], self._ready
        if seen is None or terminated or truncated or not observe or type(self) is not CardEnv:
            seen = self.observe(agent) if observe else None
        else:
            self._ready = None  # what `observe` would do, without the cost of a call
        return seen, self._cumulative_rewards[agent], terminated, truncated, self.infos[agent]

    def state(self) -> np.ndarray:
        """The whole table, hidden cards included, for a centralised critic."""
        return np.asarray(self.states.whole_table()[0])

    def seat_of(self, agent: str) -> int:
        """The number, from 0, of the seat that `agent` names."""
        if agent not in self.possible_agents:
            raise unknown("agent", agent, self.possible_agents)
        return self.possible_agents.index(agent)

    def describe(self, agent: str | None = None) -> str:
        """What the seat `agent` sees, as text. With no agent, every card is shown."""
        return paint_text(self.states.frame(None if agent is None else self.seat_of(agent)))

    def clone(self) -> Self:
        """An exact and independent copy, many times quicker to make than with `copy.deepcopy`."""
        twin, states = object.__new__(type(self)), self._states
        with states.lock:
            # Once `__dict__` is read, CPython 3.11 finds attributes slowly, except in a new one.
            copied = {**self.__dict__}
            self.__dict__ = copied.copy()
            if not _KNOWN.issuperset(copied):
                return copy.deepcopy(self)
            copied["_lent"] = self._lent.taking(copied)
            game = copied["_states"] = states.take()
            copied["_buffers"] = AECBuffers(game, self._buffers.played, self._buffers.seeded)
            if states._starts:
                game.draw_from(states._starts)
            for name in _FLAT:
                if (value := copied.get(name)) is not None:
                    copied[name] = value.copy()
            if "infos" in copied:
                infos = copied["infos"] = {}
                for agent, info in self.infos.items():  # a wrapper may have added to them
                    infos[agent] = info.copy() if len(info) == 1 else copy.deepcopy(info)
            copied["_screen"], copied["_ready"] = Screen(), None
        twin.__dict__ = copied
        return twin

    def resample(self, agent: str, seed: int | None = None) -> Self:
        """A copy that looks the same to the seat `agent`, with hidden cards drawn by `seed`."""
        twin = self.clone()
        twin._states.rows(None)  # refuses a game that has not been dealt
        twin._buffers.resample(self.seat_of(agent), check_seed(seed))
        twin.history = None
        return twin

    def frame(self) -> Frame:
        """What `render` paints: the game as `render_view` sees it."""
        if self.render_view == "mover":
            return self.states.frame(int(self.states.movers[0]))
        return self.states.frame(
            None if self.render_view == "all" else self.seat_of(self.render_view)
        )

    def _shown(self) -> tuple[Frame, list[str]]:
        frame = self.frame()
        return frame, self.states.move_names(frame.viewer)

    def render(self) -> Any:
        return self._screen.show(self.render_mode, *self._shown()) if self.render_mode else None

    def _repr_png_(self) -> bytes | None:
        """Notebooks show an environment as a picture of its table."""
        return self._screen.png(*self._shown()) if self._dealt and self.variant.game.scene else None

    def close(self) -> None:
        self._screen.close()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_ready": None}
