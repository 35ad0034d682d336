import pytest
from spies import KUHN, TABLE, Referee, kuhn_gain

from bunny_envs.bridges.rllib import local_ray
from examples import rllib_ppo

pytestmark = pytest.mark.usefixtures("private_ray")


def test_each_legal_decision_is_credited_with_its_own_seats_payoff(monkeypatch):
    from ray.rllib.connectors.learner import GeneralAdvantageEstimation

    referee, batches = Referee(monkeypatch), []
    estimate = GeneralAdvantageEstimation.__call__

    def watched_estimate(self, **arguments):
        batch = estimate(self, **arguments)
        batches.append(dict(batch["shared"]))
        return batch

    monkeypatch.setattr(GeneralAdvantageEstimation, "__call__", watched_estimate)
    rllib_ppo.train(**TABLE, steps=1, seed=0)
    (batch,) = batches
    real = batch["loss_mask"]  # RLlib pads each episode with a row for its last observation
    referee.check(*(batch[key][real] for key in ("obs", "actions", "value_targets")))


@pytest.mark.parametrize("game", ["dumb_bunny", "kill_the_hippies"])
def test_rllibs_own_check_passes_and_it_can_render(game):
    from ray.rllib.utils.pre_checks.env import check_multiagent_environments

    env = rllib_ppo.make_env({"game": game, "render_mode": "ansi"})
    for _ in range(20):  # it plays a random action
        check_multiagent_environments(env)
    assert "player_0" in env.render()


def test_remote_runners_evaluation_and_checkpoints(tmp_path):
    from ray.rllib.algorithms import Algorithm

    config = rllib_ppo.configure("dumb_bunny", 0, max_turns=10)
    config.env_runners(num_env_runners=1, num_envs_per_env_runner=2)
    config.training(train_batch_size_per_learner=64, minibatch_size=32, num_epochs=1)
    config.evaluation(evaluation_interval=1, evaluation_duration=2)
    with local_ray(cpus=2):
        algorithm = config.build_algo()
        assert algorithm.train()["evaluation"]["env_runners"]["num_episodes"] >= 2
        saved = algorithm.save_to_path(tmp_path)
        algorithm.stop()
        restored = Algorithm.from_checkpoint(saved)
        assert restored.train()["training_iteration"] == 2
        restored.stop()


def test_it_learns_to_beat_random_play():
    assert kuhn_gain(rllib_ppo.train(KUHN, steps=10_000, seed=0)) > 0.05
