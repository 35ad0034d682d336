"""The functions that make environments."""

from functools import partial
from typing import Any

from bunny_envs.engine.game import Game
from bunny_envs.envs.aec import CardEnv, EncodedEnv
from bunny_envs.envs.parallel import ParallelCardEnv
from bunny_envs.envs.vec import DictVecEnv, VecEnv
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
    """A PettingZoo AEC environment. `options` are `num_players` and the game's own.

    With `max_cycles`, a game is truncated after that many decisions for each seat.
    """
    return (CardEnv if encoder == "flat" else EncodedEnv)(
        make_variant(game, **options),
        on_illegal=on_illegal,
        encoder=encoder,
        render_mode=render_mode,
        render_view=render_view,
        max_cycles=max_cycles,
    )


def make_parallel(game: str | Game | Variant, **options: Any) -> ParallelCardEnv:
    """A PettingZoo parallel environment, with the options of `make`.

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
    """A batch of games. With `copy=False`, each step overwrites the arrays of the last.

    With a PyTorch `device`, such as `cuda`, the games are played there, and arrays are tensors.
    """
    kind: Any = DictVecEnv if encoder == "dict" else VecEnv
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
