"""The rollouts of `Playouts`, played on a device, all at once."""

import numpy as np
import torch
from torch import Tensor

from bunny_envs.agents.policies.tensors import DevicePolicy, pick
from bunny_envs.runtime.device.states import DeviceStates
from bunny_envs.runtime.state.meters import count_simulated
from bunny_envs.runtime.state.states import States

_NO_ACTION = -1


class DevicePlayouts:
    """The rollouts of a policy with no memory. They take the same random draws as on the CPU."""

    worlds_at_once = 4096

    def __init__(self, policy: DevicePolicy) -> None:
        self._policy = policy

    def values(
        self,
        worlds: States,
        rows: np.ndarray,
        actions: np.ndarray,
        horizons: np.ndarray,
        memory: np.ndarray | None = None,
    ) -> np.ndarray:
        """What each action is worth to the mover of its row, at each horizon: see `roll_out`."""
        games = DeviceStates(worlds.take(rows), self._policy.device)
        everyone, outcomes = games.all_rows, games.outcomes()
        searchers, first_turns = games.movers.long(), games.turns_left.clone()
        moves, distances = everyone.new_tensor(actions), everyone.new_tensor(horizons)
        turns, steps = torch.full_like(everyone, -1), torch.zeros_like(everyone)
        returns = everyone.new_zeros(len(games), len(horizons), dtype=torch.float32)
        pending = torch.ones_like(returns, dtype=torch.bool)
        played = everyone.new_zeros(())
        scale, team_of = games.variant.payoff_scale, everyone.new_tensor(games.variant.team_of)

        def note(values: Tensor, reached: Tensor) -> None:
            returns.copy_(torch.where(pending & reached, values[:, None], returns))
            pending.logical_and_(~reached)

        while True:
            games.play(moves, outcomes, forfeits=False, restarts=False)
            played += (moves != _NO_ACTION).sum()
            note(outcomes[0][everyone, searchers] / scale, games.over[:, None])
            if not len(live := pending[:, -1].nonzero()[:, 0]):
                break
            outputs, values = self._policy.outputs(games, live), torch.zeros_like(returns[:, 0])
            values[live] = outputs[:, games.variant.num_actions].clamp(-1, 1)
            is_far = (first_turns - games.turns_left)[:, None] >= distances
            note(values, is_far & (team_of[games.movers.long()] == team_of[searchers])[:, None])

            steps = torch.where(games.turns_left == turns, steps + 1, 0)
            turns = games.turns_left.clone()
            moves = torch.full_like(everyone, _NO_ACTION)
            draws = games.move_draws(live, steps[live])
            moves[live] = pick(outputs, games.masks(live), draws)[0]
            moves.masked_fill_(~pending[:, -1], _NO_ACTION)
        games.check()
        count_simulated(int(played))
        return returns.cpu().numpy()
