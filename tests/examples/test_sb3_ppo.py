from itertools import pairwise

import numpy as np
from spies import KUHN, TABLE

import bunny_envs
from bunny_envs.arena import duel
from examples import sb3_ppo


def test_each_legal_decision_is_credited_with_its_own_seats_payoff():
    env = bunny_envs.make_sb3(**TABLE, num_envs=4, opponents=lambda _, masks: masks.argmax(axis=1))
    model = sb3_ppo.make_model(env, seed=0, n_steps=512, gae_lambda=1.0, n_epochs=1)
    rollout = model.learn(1).rollout_buffer
    actions, returns = rollout.actions.reshape(4, -1), rollout.returns.reshape(4, -1)
    seen = rollout.observations.reshape(4, actions.shape[1], -1)

    # Replay each table in the AEC environment, which raises at an illegal action.
    table, single = bunny_envs.make(**TABLE), bunny_envs.make_single(**TABLE)
    paid = []
    for row, seed in enumerate(env.seeds):
        starts = np.flatnonzero(rollout.episode_starts[:, row])
        for start, stop in pairwise(starts):
            table.reset(None if start else seed)
            learner = f"player_{single.reset(seed=None if start else seed)[1]['seat']}"
            step = start
            while not table.terminations[learner]:
                view = table.last()[0]
                if table.agent_selection == learner:
                    assert np.array_equal(view["observation"], seen[row, step])
                    table.step(int(actions[row, step]))
                    step += 1
                else:
                    table.step(view["action_mask"].argmax())
            assert step == stop
            assert np.allclose(returns[row, start:stop], table.rewards[learner], atol=1e-4)
            paid.append(table.rewards[learner])
    assert set(paid) == {-1, 0.5}


def test_it_learns_to_do_better_against_the_heuristic_than_random_play_does(capsys):
    players = sb3_ppo.train(KUHN, steps=40_000, seed=0), "random"
    trained, untrained = (duel(KUHN, each, "heuristic", deals=8000).payoff for each in players)
    assert trained.low > untrained.high
    assert "of it in the environment" in capsys.readouterr().out
