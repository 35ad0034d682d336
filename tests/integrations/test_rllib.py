from spies import KUHN, TABLE, Referee, kuhn_gain

from examples import rllib_ppo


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


def test_it_learns_to_beat_random_play():
    assert kuhn_gain(rllib_ppo.train(KUHN, steps=10_000, seed=0)) > 0.05
