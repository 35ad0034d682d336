from spies import KUHN, TABLE, Referee, kuhn_gain

from examples import tianshou_ppo


def test_each_legal_decision_is_credited_with_its_own_seats_payoff(monkeypatch):
    referee, batches = Referee(monkeypatch), []
    monkeypatch.setattr(tianshou_ppo, "TABLES", 4)
    update = tianshou_ppo.SeatPPO._update_with_batch

    def watched_update(self, batch, **options):
        batches.append(batch)
        return update(self, batch, **options)

    monkeypatch.setattr(tianshou_ppo.SeatPPO, "_update_with_batch", watched_update)
    tianshou_ppo.train(**TABLE, steps=1, seed=0)
    (batch,) = batches
    referee.check(batch.obs.obs, batch.act, batch.returns)


def test_it_learns_to_beat_random_play():
    assert kuhn_gain(tianshou_ppo.train(KUHN, steps=15_000, seed=0)) > 0.05
