"""An identity changes with all that can change a result, and with nothing that a run changes."""

import functools
import itertools
import random
import subprocess
import sys
import types

import numpy as np
import pytest

from bunny_envs._support.identity import UNKNOWN, identify
from bunny_envs.games import make_variant
from bunny_envs.play import TextAgent

SOURCE = """
import functools, numpy as np
SCALES = {"loss": 1.0}
weights, bias, calls, log = np.ones(3), 0.5, 0, []

@functools.cache
def helper(x, power=2):
    return x ** power

def closure(depth):
    return lambda: depth

class Base:
    @staticmethod
    def shift():
        return 10

class Mine(Base):
    def __init__(self):
        self.size, self.count, self.inner = 7, 0, closure(3)

    def __call__(self, x):
        '''Adds things up.'''
        global calls
        calls += 1
        self.count += 1
        log.append(x)
        return helper(x) * SCALES["loss"] + sum(weights[:3]) + bias + self.shift() + others.extra()
"""


def made(source=SOURCE, extra="def extra(): return 4"):
    others = types.ModuleType("others")
    exec(extra, vars(others))
    names = {"__name__": "mine", "others": others}
    exec(source, names)
    return names["Mine"]()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1.0}", "2.0}"),
        ("ones(3)", "zeros(3)"),
        ("0.5", "0.6"),
        ("x ** power", "x * power"),
        ("power=2", "power=3"),
        ("closure(3)", "closure(4)"),
        ("return 10", "return 11"),
        ("= 7,", "= 8,"),
        ("[:3]", "[:2]"),  # a constant from Python 3.14 on
    ],
)
def test_any_part_that_the_code_reaches_counts(old, new):
    assert identify(made(SOURCE.replace(old, new))) != identify(made())


def test_a_helper_in_another_module_and_a_partials_argument_count():
    assert identify(made(extra="def extra(): return 5")) != identify(made())
    assert len({identify(functools.partial(made(), x=[x])) for x in (1, 2, 2)}) == 2


def test_words_layout_and_running_do_not_count():
    edited = made("# a comment\n\n" + SOURCE.replace("Adds things up", "Sums"))
    edited(2)
    assert identify(edited) == identify(made())


TABLES = """
config, calls, last = {"loss": {"weight": 0.5}}, {"penalty": 0}, {}

class Mine:
    limits, counts = {"clip": 0.2}, {"calls": 0}

    def __call__(self):
        calls["penalty"] += 1
        self.counts["calls"] += 1
        last.update(loss=config["loss"]["weight"] * self.limits["clip"])
"""


def test_a_dict_that_is_only_read_can_count_and_one_that_is_filled_does_not():
    mine = made(TABLES)
    before = identify(type(mine), tables=True)
    mine()
    assert identify(type(mine), tables=True) == before != UNKNOWN
    for number in "0.5", "0.2":
        assert identify(type(made(TABLES.replace(number, "1"))), tables=True) != before


def test_another_process_finds_the_same_identity():
    code = (
        "from bunny_envs._support.identity import identify\n"
        "def pick(word): return word in {'a', 'b', 'c', 'd'}\n"
        "print(identify(pick))"
    )
    assert len({subprocess.check_output([sys.executable, "-c", code]) for _ in range(2)}) == 1


def test_a_networks_weights_and_settings_count_but_not_its_mode():
    torch = pytest.importorskip("torch")
    network = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Dropout(0.1))
    found = [identify(network)]
    assert identify(network.eval()) == found[0]
    network[1].p = 0.2
    found.append(identify(network))
    torch.nn.init.zeros_(network[0].bias)
    assert len({*found, identify(network)}) == 3


@pytest.mark.parametrize("setting", [{"retries": 0}, {"chat": True}, {"shuffle": False}])
def test_how_a_language_model_is_asked_counts(setting):
    def asked(**settings):
        return identify(TextAgent(make_variant("dumb_bunny"), str, **settings))

    assert asked(**setting) != asked() == asked(concurrency=2)


def test_behaviour_counts_and_is_unknown_unless_it_repeats():
    assert identify(probe=lambda: np.ones(2)) != identify(probe=lambda: np.zeros(2))
    assert identify(probe=random.random) == identify(probe=random.random) != UNKNOWN
    assert identify(probe=itertools.count().__next__) == identify(probe=lambda: 1 / 0) == UNKNOWN
