"""The games of `sb3` go on from one update to the next, and all their decisions are counted."""

import numpy as np
import pytest
from training_helpers import tiny, tiny_trainer

from bunny_envs import Agent, InputError
from bunny_envs.errors import ForfeitError


class Quitter(Agent):
    def choose(self, states, rows):
        raise ForfeitError(dict.fromkeys(rows.tolist(), "tired"), np.zeros(len(rows), np.int64))


def quitter(env, seed):
    return Quitter(env.variant, seed)


def test_a_game_that_is_longer_than_an_update_reaches_its_payoff():
    trainer = tiny_trainer("dumb_bunny", algo="sb3", horizon=2, options={"max_turns": 12})
    paid = []
    for number in range(12):
        trainer.update(number, 0, np.random.default_rng(number))
        paid.append(trainer.learner.rollout_buffer.rewards.any())
    assert any(paid)
    assert not paid[0]


@pytest.mark.parametrize("players", [2, 4])
def test_every_seats_decisions_are_steps(players):
    trainer = tiny_trainer("dumb_bunny", algo="sb3", options={"num_players": players})
    for number in range(2):
        trainer.update(number, 0, np.random.default_rng(number))
    stored = trainer.games.state_dict()  # which replays to the games in progress
    assert not stored["episodes"].any()
    assert trainer.job.tally["steps"] == stored["ages"].sum() > 2 * trainer.steps_per_update


def test_an_opponent_that_gives_up_is_not_a_win(tmp_path):
    with pytest.raises(InputError, match=r"An opponent gave up in training.*tired"):
        tiny(tmp_path, algo="sb3", sb3={"opponents": [f"{__name__}:quitter"]})
