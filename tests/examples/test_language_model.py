import re
import sys

import pytest

from bunny_envs.play import read_transcripts
from examples import language_model

KUHN = "examples.kuhn_poker:GAME"


def test_a_model_that_needs_telling_plays_to_the_end(capsys):
    def slow_learner(prompt):
        told = re.search(r"could not be played.*Legal moves: (.*?)(, |\.$)", prompt)
        return f"Move: {told[1]}" if told else "Hm."

    score = language_model.play("kill_the_hippies", slow_learner, max_turns=4).scores[0]
    assert (score.agent, score.games, score.forfeits) == ("model", 2, 0)
    assert score.moves > 4
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("Payoff", "Stalls", "Forfeits"))


def test_a_command_is_the_model(tmp_path):
    command = [sys.executable, "-S", "-c", "print('Move: bet' * ('## Rules' in open(0).read()))"]
    language_model.main(["--transcripts", str(tmp_path), "--opponent", "random", KUHN, *command])
    assert [each.moves for each in read_transcripts(tmp_path)] == [["bet"], ["bet"]]


def test_a_command_that_fails_stops_the_match_and_says_so(capsys):
    with pytest.raises(SystemExit, match="2"):
        language_model.main(["--opponent", "random", KUHN, sys.executable, "-S", "-c", "1 / 0"])
    assert "ask raised CalledProcessError" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [[KUHN], ["--model", "a", KUHN, "b"], ["no_game", "b"]])
def test_bad_arguments_get_the_usage(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        language_model.main(arguments)
    assert "usage:" in capsys.readouterr().err
