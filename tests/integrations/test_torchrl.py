import pytest
import torch
from spies import KUHN, TABLE, Referee, kuhn_gain
from torchrl.envs import PettingZooWrapper, check_env_specs

import bunny_envs
from examples import torchrl_ppo

pytestmark = pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")


def test_each_legal_decision_is_credited_with_its_own_seats_payoff(monkeypatch):
    referee, minibatches = Referee(monkeypatch), []
    forward = torchrl_ppo.ClipPPOLoss.forward

    def watched_forward(self, minibatch):
        minibatches.append(minibatch.clone())
        return forward(self, minibatch)

    monkeypatch.setattr(torchrl_ppo.ClipPPOLoss, "forward", watched_forward)
    torchrl_ppo.train(**TABLE, steps=1000, seed=0)
    epoch = torch.cat(minibatches[: torchrl_ppo.MINIBATCHES])
    referee.check(epoch[torchrl_ppo.OBSERVATION], epoch["action"], epoch["value_target"])


def test_it_learns_to_beat_random_play():
    assert kuhn_gain(torchrl_ppo.train(KUHN, steps=4000, seed=0)) > 0.05


@pytest.mark.parametrize("game", bunny_envs.GAMES)
def test_torchrls_own_checker_accepts_each_game(game):
    check_env_specs(PettingZooWrapper(bunny_envs.make(game), use_mask=True, return_state=True))
