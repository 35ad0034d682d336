"""The GPU's benchmark runs, at a size that measures nothing."""

from benchmarks import gpu as benchmark


def test_random_play_counts_the_decisions_that_it_launches(fake):
    contender = benchmark.random_play("dumb_bunny", 3)
    fake.launches.clear()
    assert contender.work() == 3 * benchmark.STEPS
    assert fake.launches


def test_its_recipe_trains_with_the_games_on_the_device(fake):
    small = {"steps": 64, "num_envs": 8, "horizon": 8, "precision": "float32"}
    found = benchmark.training(deals=4, evaluation_deals=2, quiet=True, **small)
    assert found["steps_per_second"] > 0
    assert fake.launches
