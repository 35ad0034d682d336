"""Any game as pure JAX functions, with Pgx's names. This needs the extra `jax`."""

import dataclasses
from functools import partial
from typing import Any

import numpy as np

from bunny_envs.engine.game import Game
from bunny_envs.errors import DeviceError, InputError, import_extra
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.runtime.stepping.sealed import (
    DEAL,
    LOOK,
    PLAY,
    PLAY_AND_RESTART,
    RESAMPLE,
    SealedGames,
)

import_extra("jax", "jax")

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
from jax.experimental.buffer_callback import buffer_callback  # noqa: E402

__all__ = ["Env", "State", "act_randomly", "make"]

_BITS = np.arange(32, dtype=np.uint32)
_Shaped: Any = jax.ShapeDtypeStruct  # which has no annotations


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """One game, as a pytree. A state that `init` and `step` did not make steps to NaN rewards.

    Attributes:
        current_player: The seat to decide.
        observation: That seat's flat observation.
        legal_action_mask: Its legal actions. As in Pgx, all are true in a finished game.
        rewards: Each seat's payoff if the last step ended the game, and otherwise zeros.
        terminated: Whether the game has ended, even in a stall.
        truncated: Always false.
    """

    current_player: jax.Array
    observation: jax.Array
    legal_action_mask: jax.Array
    rewards: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    _step_count: jax.Array  # Pgx's wrappers set it
    _x: jax.Array  # the whole game, hidden cards too

    def replace(self, **fields: Any) -> "State":
        """A copy of the state, with other values for these `fields`."""
        return dataclasses.replace(self, **fields)


def _state(results: list[jax.Array], count: jax.Array, words: jax.Array) -> State:
    player, observation, mask, rewards, terminated = results
    return State(player, observation, mask, rewards, terminated, jnp.bool_(False), count, words)


class Env:
    """A game's `init` and `step`, for one state each. `jax.vmap` makes one call of a whole batch.

    `make` gives one from a `variant` and `auto_reset`. As in Pgx, it has `id`, `num_players`,
    `num_actions` and `observation_shape`.
    """

    def __init__(self, variant: Variant, auto_reset: bool = False) -> None:
        if jax.default_backend() != "cpu":
            raise DeviceError("In JAX the games run on the CPU only. Set JAX_PLATFORMS=cpu.")
        self.variant, self.auto_reset = variant, auto_reset
        self.id, self.num_players = variant.game.id, variant.players
        self.num_actions, self.observation_shape = variant.num_actions, (variant.observation_size,)
        self._games = SealedGames(variant)
        # JAX has 64-bit numbers only on request.
        self._words = _Shaped((2 * self._games.words,), np.uint32)
        self._run = jax.jit(self._traced, static_argnums=0, inline=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return Env, (self.variant, self.auto_reset)

    def init(self, key: jax.Array) -> State:
        """Deal a game. The `key` fixes all its chance, and `jax.random.key(n)` is our seed `n`."""
        words, *results = self._run(DEAL, jnp.zeros_like(self._words), _seed(key))
        return _state(results, jnp.int32(0), words)

    def step(self, state: State, action: Any, key: jax.Array | None = None) -> State:
        """The state after an action. A finished game stays as it is, with no rewards.

        Args:
            state: It is not changed, and may be stepped again.
            action: A whole number. An illegal one forfeits the game.
            key: Ignored, since a state holds its own random generator. Pgx's wrappers pass one.
        """
        task = PLAY_AND_RESTART if self.auto_reset else PLAY
        words, *results = self._run(task, self._words_of(state), _whole(action, "action"))
        if self.auto_reset:
            count = jnp.where(results[-1], 0, state._step_count + 1)
        else:
            count = state._step_count + ~state.terminated
        return _state(results, count, words)

    def observe(self, state: State, player_id: Any) -> jax.Array:
        """The flat observation of the seat `player_id` in a `state`; NaNs if it has none such."""
        seen: jax.Array = self._run(LOOK, self._words_of(state), _whole(player_id, "seat"))[2]
        return seen

    def resample(self, state: State, key: jax.Array) -> State:
        """A game that the mover cannot tell from this one, for a search that does not cheat.

        Args:
            state: It is not changed.
            key: Fixes the cards that the mover cannot see, and all later chance.
        """
        self.variant.link_resampling()
        return state.replace(_x=self._run(RESAMPLE, self._words_of(state), _seed(key))[0])

    def _words_of(self, state: State) -> jax.Array:
        """Compiled code relies on this shape."""
        words = jnp.asarray(state._x)
        if (words.shape, words.dtype) != (self._words.shape, self._words.dtype):
            raise InputError(f"This is not one state of {self.variant}. For a batch, use jax.vmap.")
        return words

    def _traced(self, task: int, words: jax.Array, number: jax.Array) -> Any:
        results = [
            self._words,
            _Shaped((), np.int32),
            _Shaped(self.observation_shape, np.float32),
            _Shaped((self.num_actions,), np.bool_),
            _Shaped((self.num_players,), np.float32),
            _Shaped((), np.bool_),
        ]
        # The words are changed in place. XLA first copies them if the old state is still in use.
        return buffer_callback(
            partial(self._on_host, task),
            results,
            vmap_method="broadcast_all",
            input_output_aliases={0: 0},
        )(words, number)

    def _on_host(self, task: int, context: Any, results: Any, words: Any, number: Any) -> None:
        """The buffers have a leading axis for each `vmap`."""
        rows, movers, observations, masks, rewards, ended = map(np.asarray, results)
        numbers = np.asarray(number).astype(np.int64)
        if task in (DEAL, RESAMPLE):
            numbers = (numbers[..., 0] & 2**31 - 1) << 32 | numbers[..., 1]
        self._games.run(
            task,
            rows.reshape(-1, rows.shape[-1]).view(np.int64),
            numbers.reshape(-1),
            movers.reshape(-1),
            observations.reshape(-1, *self.observation_shape),
            masks.reshape(-1, self.num_actions).view(np.int8),
            rewards.reshape(-1, self.num_players),
            ended.reshape(-1),
        )


def _seed(key: jax.Array) -> jax.Array:
    """A key's last two words, which are the high and the low half of a seed."""
    words = jax.random.key_data(key)
    if words.ndim != 1:
        raise InputError("Give one key. For a batch, use jax.vmap.")
    return words[-2:]


def _whole(value: Any, name: str) -> jax.Array:
    number = jnp.asarray(value)
    if number.shape or not jnp.issubdtype(number.dtype, jnp.integer):
        raise InputError(f"The {name} must be one whole number; got {jax.typeof(number)}.")
    return number


def make(game: str | Game | Variant, /, *, auto_reset: bool = False, **options: Any) -> Env:
    """A game as JAX functions.

    Args:
        game: A game's name, `module:attribute`, a `Game` or a `Variant`.
        auto_reset: Whether the step that ends a game also deals the next, as in `make_vec`. Its
            `rewards` and `terminated` are then the old game's, and the other fields the new one's.
        **options: `num_players` and the game's own options.
    """
    return Env(make_variant(game, **options), auto_reset)


def act_randomly(key: jax.Array, legal_action_mask: jax.Array) -> jax.Array:
    """A uniform legal action for each row of a batch's `legal_action_mask`, drawn from one `key`.

    It counts bits, since `jax.random.categorical` would take far longer than the step itself.
    """
    games, actions = legal_action_mask.shape
    flags = jnp.pad(legal_action_mask, ((0, 0), (0, -actions % 32))).reshape(games, -1, 32)
    words = (flags.astype(np.uint32) << _BITS).sum(axis=2, dtype=np.uint32)
    counts = jnp.bitwise_count(words).astype(np.int32)
    totals = counts.cumsum(axis=1)
    rank = (jax.random.uniform(key, (games, 1)) * totals[:, -1:]).astype(np.int32)
    word = (totals <= rank).sum(axis=1, keepdims=True)
    rank -= jnp.take_along_axis(totals - counts, word, axis=1)
    # Shifting left keeps only the bits up to each place.
    so_far = jnp.bitwise_count(jnp.take_along_axis(words, word, axis=1) << _BITS[::-1])
    return 32 * word[:, 0] + (so_far <= rank).sum(axis=1)
