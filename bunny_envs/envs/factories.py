"""The functions that make environments."""

from functools import partial
from typing import Any

from bunny_envs.engine.game import Game
from bunny_envs.envs.aec import CardEnv
from bunny_envs.envs.parallel import ParallelCardEnv
from bunny_envs.envs.vec import VecEnv
from bunny_envs.errors import import_extra
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant


def make(
    game: str | Game | Variant,
    *,
    on_illegal: str = "raise",
    encoder: str = "flat",
    render_mode: str | None = None,
    render_view: str = "mover",
    max_cycles: int | None = None,
    **options: Any,
) -> CardEnv:
    """Make a PettingZoo AEC environment.

    Args:
        game: A name, which means the newest version; `NAME-vN`; `module:attribute`; or an object.
        on_illegal: Whether an illegal action should `raise` an error, or `forfeit` the game.
        encoder: The form of an observation: `flat`, `dict`, `history` or `history:N`.
        render_mode: `ansi`, `rgb_array`, `human` or None.
        render_view: Whose view is rendered: `mover`, a seat such as `player_0`, or `all`.
        max_cycles: Truncate a game after this many decisions for each seat.
        **options: `num_players`, `max_turns`, `skip_forced` and the game's own options.
    """
    return CardEnv(
        make_variant(game, **options),
        on_illegal=on_illegal,
        encoder=encoder,
        render_mode=render_mode,
        render_view=render_view,
        max_cycles=max_cycles,
    )


def make_parallel(game: str | Game | Variant, **options: Any) -> ParallelCardEnv:
    """Make a PettingZoo parallel environment. `game` and `options` are as for `make`.

    Here `skip_forced` is off by default, so that the steps depend on public facts alone, and
    `max_cycles` counts steps.
    """
    options.setdefault("skip_forced", False)
    env = make(game, **options)
    if env.max_steps:
        env.max_steps //= env.variant.players
    return ParallelCardEnv(env)


def make_vec(
    game: str | Game | Variant,
    num_envs: int = 1024,
    *,
    threads: int = 1,
    copy: bool = True,
    final_observations: bool = False,
    on_illegal: str = "raise",
    encoder: str = "flat",
    device: Any = None,
    **options: Any,
) -> VecEnv:
    """Make a batch of games, in which you play every seat.

    Args:
        game: As in `make`.
        num_envs: The number of games, up to 1,000,000.
        threads: How many threads share each step. The results are the same for any number.
        copy: With False, each step overwrites the arrays of the last, which is faster.
        final_observations: Whether to give every seat's last observation of a game that ends.
        on_illegal: As in `make`.
        encoder: As in `make`.
        device: A PyTorch device, such as `cuda`, to play the games on. Arrays are then tensors.
        **options: As in `make`.
    """
    kind: Any = VecEnv
    if device is not None:
        on_device = import_extra("bunny_envs.envs.device_vec", "cuda").make_device_vec
        kind = partial(on_device, device=device)
    vec: VecEnv = kind(
        make_variant(game, **options),
        num_envs,
        threads=threads,
        copy=copy,
        final_observations=final_observations,
        on_illegal=on_illegal,
        encoder=encoder,
    )
    return vec
