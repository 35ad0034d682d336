"""Training reaches the exact answers."""

import pytest

from examples.kuhn_poker import exact


def test_uniform_play_has_its_known_exploitability():
    assert exact.exact_exploitability("random") == pytest.approx(11 / 24)


def test_the_game_has_its_known_value():
    assert exact.game_value() == pytest.approx(-1 / 18)


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "limit"), [("mmd", 0.02), ("nfsp", 0.05)])
def test_self_play_nears_the_equilibrium(algo, limit):
    """The median of three seeds counts, since one run's result varies with the chip's rounding."""
    found = []
    for seed in range(3):
        found.append(exact.exact_exploitability(exact.trained(algo, seed)))
        if sum(each < limit for each in found) == 2:
            break
    assert sorted(found)[1] < limit


def test_exploit_finds_nearly_all_of_the_best_gain_on_uniform_play():
    found = exact.exploited_uniform(seed=0)
    gain = exact.exact_gain_on_uniform(found.response)
    assert gain >= 0.9 * 11 / 24
    assert exact.MOST_CHIPS * found.gain.mean == pytest.approx(gain, abs=0.03)
