import pytest

from benchmarks import language_model, text_lengths

KUHN = "examples.kuhn_poker:GAME"


def test_a_match_counts_replies_and_forfeits():
    row = language_model.match(lambda prompt: "Hm.", KUHN, "random", 2, {})
    assert (row["games"], row["forfeits"], row["replies"], row["unread_replies"]) == (4, 4, 12, 12)
    assert row["payoff"][0] == -1


def test_a_chat_is_counted_against_the_prompts_of_the_same_games():
    row = text_lengths.lengths("dumb_bunny", 2, max_turns=20)
    assert 0 < row["chat"] <= row["longest_chat"] < row["prompts"]


def test_a_model_that_does_not_run_gets_no_result():
    with pytest.raises(RuntimeError, match="ask raised ZeroDivisionError"):
        language_model.match(lambda prompt: 1 / 0, KUHN, "random", 1, {})
