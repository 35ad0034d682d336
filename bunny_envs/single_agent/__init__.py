"""Environments for one seat against agents: Gymnasium's two kinds, and Stable-Baselines3's."""

from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode

from bunny_envs.engine.game import Game
from bunny_envs.errors import import_extra
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.single_agent.games import SingleAgentGames
from bunny_envs.single_agent.single import METADATA, SingleEnv
from bunny_envs.single_agent.vector import SingleVectorEnv

if TYPE_CHECKING:
    from bunny_envs.single_agent.sb3 import SB3Env

__all__ = ["make_sb3", "make_single", "make_single_vec"]


def make_single(
    game: str | Game | Variant, opponents: Any = "heuristic", **options: Any
) -> SingleEnv:
    """Make a Gymnasium environment for one seat, with `action_masks()` and `info["action_mask"]`.

    Args:
        game: As in `make`.
        opponents: Anything that `make_agent` takes, or a list from which each game draws one to
            play all the other seats, a partner's too.
        **options: `seat`, which by default is drawn for each game; `encoder`, `on_illegal` and
            `render_mode` as in `make`; and the game's options.
    """
    return SingleEnv(SingleAgentGames(game, 1, opponents, True, **options))


# Gymnasium reads this from an entry point, to offer modes such as "rgb_array_list".
make_single.__dict__["metadata"] = METADATA


def make_single_vec(
    game: str | Game | Variant,
    num_envs: int = 256,
    opponents: Any = "heuristic",
    *,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    max_episode_steps: int | None = None,
    disable_env_checker: bool | None = None,
    **options: Any,
) -> SingleVectorEnv:
    """What `gymnasium.make_vec` gives: a vector of `make_single`'s environments, on the batch.

    `max_episode_steps` truncates a game after that many of the learner's steps. As in
    `gymnasium.make`, -1 means no limit. There is no checker for `disable_env_checker` to turn off.
    """
    games = SingleAgentGames(game, num_envs, opponents, False, **options)
    return SingleVectorEnv(games, autoreset_mode, max_episode_steps)


def make_sb3(
    game: str | Game | Variant, num_envs: int = 256, opponents: Any = "heuristic", **options: Any
) -> "SB3Env":
    """Make a Stable-Baselines3 `VecEnv` of `num_envs` single-seat games, on the batch.

    `game`, `opponents` and `options` are as for `make_single`.
    """
    games = SingleAgentGames(game, num_envs, opponents, False, **options)
    env: SB3Env = import_extra(f"{__name__}.sb3", "train").SB3Env(games)
    return env
