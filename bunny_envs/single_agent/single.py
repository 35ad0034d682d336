"""The Gymnasium environment for one seat."""

from typing import Any

import gymnasium
import numpy as np

from bunny_envs.engine.rng import check_seed
from bunny_envs.envs.checks import as_action
from bunny_envs.errors import ResetNeededError
from bunny_envs.render.screen import RENDER_FPS, RENDER_MODES
from bunny_envs.render.text import paint_text
from bunny_envs.single_agent.base import ASSIGNED_GENERATOR, SingleAgentBase, draw_seed, locked
from bunny_envs.single_agent.games import SingleAgentGames

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}


class SingleEnv(SingleAgentBase, gymnasium.Env[Any, Any]):
    """The one game in `games`. A step plays the learner's action, then the opponents' replies.

    If the learner gets no move in a game, the first step takes any action and pays out.
    """

    def __init__(self, games: SingleAgentGames) -> None:
        super().__init__(games)
        self.metadata = METADATA.copy()
        self.render_mode = games.render_mode
        self.observation_space = self.encoder.space()
        self.action_space = self._new_action_space()
        self._playing = False

    @locked
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Deal. A seed starts its stream of games, and no seed goes on to the stream's next."""
        if seed is None and self._np_random_seed == ASSIGNED_GENERATOR:
            self.games.start([draw_seed(self.np_random)])
        elif seed is None and self._seeded:
            self.games.restart()
        else:
            checked = check_seed(seed)
            super().reset(seed=checked if seed is None else int(seed))
            self.games.start([checked])
            self._seeded = seed is not None
        self._playing = True
        return self._view()

    @locked
    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise ResetNeededError("No game is in progress: call reset() before step().")
        action = as_action(action)
        if not 0 <= action < self.variant.num_actions:
            self.states.refuse(0, action)
        rewards = self.games.play([action])
        self._playing = not self.states.over.item()
        observation, info = self._view(not self._playing and self.variant.won(rewards).item())
        return observation, rewards.item(), not self._playing, False, info

    def _view(self, won: bool = False) -> tuple[Any, dict[str, Any]]:
        games = self.games
        info = {
            "action_mask": games.masks()[0],
            "seat": games.seats.item(),
            "stalled": not self._playing and self.states.stalled.item(),
            "is_success": won,
        }
        if self.render_mode == "human":
            self.render()
        return self.encoder.present(games.vectors()[0]), info

    def action_masks(self) -> np.ndarray:
        """The learner's legal actions as booleans. Once the game is over, only action 0."""
        return np.asarray(super().action_masks()[0])

    def state(self) -> np.ndarray:
        return np.asarray(super().state()[0])

    def describe(self) -> str:
        """The learner's view as text."""
        return paint_text(self.states.frame(self.games.seats.item()))

    def render(self) -> Any:
        return self.games.render(0)

    def close(self) -> None:
        self.games.close()
