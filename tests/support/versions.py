"""The games for a test that takes long. A game's versions share most of their code."""

import pytest

from bunny_envs.games import GAMES, VERSIONS, load_game

_NEWEST = {load_game(name).id for name in GAMES}
OLDER_ARE_SLOW = [
    pytest.param(name, marks=[pytest.mark.slow] * (name not in _NEWEST)) for name in VERSIONS
]
