"""The games in TextArena's own loop and wrappers."""

import copy
import random
import re
import socket

import pytest
import textarena as ta

import bunny_envs
from bunny_envs import InputError
from bunny_envs.bridges import textarena
from bunny_envs.errors import MissingPartError, ResetNeededError
from bunny_envs.games import GAMES, VERSIONS, make_variant
from bunny_envs.play.story import NarratedDiary
from examples import high_card, kuhn_poker

KINDS = ta.ObservationType


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)  # nothing here may reach the network
    textarena.register()
    textarena.register(kuhn_poker.GAME)


def listed(text):
    return re.findall(r"\[(.*?)\]", text.rpartition("Legal moves: ")[2])


def kuhn(ending="-raw", seed=0, **options):
    env = ta.make(f"bunny_kuhn_poker-v0{ending}", **options)
    env.reset(num_players=2, seed=seed)
    return env


@pytest.mark.parametrize("name", VERSIONS)
def test_each_seat_is_told_its_events_and_nothing_hidden(name):
    env = ta.make(f"bunny_{name}-raw", max_turns=10)
    truth = bunny_envs.make(name, num_players=3, max_turns=10)
    env.reset(num_players=3, seed=2)
    truth.reset(seed=2)
    rng, done = random.Random(0), False
    diaries = [NarratedDiary(seat, truth.states) for seat in range(3)]
    unseen, replies = [diary.lines for diary in diaries], [[], [], []]
    while not done:
        seat, messages = env.get_observation()
        assert f"player_{seat}" == truth.agent_selection
        *earlier, (_, board, kind) = [m for m in messages if m[2] != KINDS.PROMPT]
        events = [(ta.GAME_ID, "\n".join(unseen[seat]), KINDS.GAME_MESSAGE)] * bool(unseen[seat])
        assert earlier == replies[seat] + events
        assert (kind, listed(board)) == (KINDS.GAME_BOARD, truth.states.move_names())

        if rng.random() < 0.3:  # other hidden cards give the same board
            twin = copy.deepcopy(env)
            twin._states.resample(seat, 1)
            twin._ask_mover()
            assert twin.get_observation() == (seat, [(ta.GAME_ID, board, kind)])

        move = rng.choice(listed(board))
        reply = f"My hand is a secret. [{move}]"
        unseen[seat][:], replies[seat] = [], [(seat, reply, KINDS.PLAYER_ACTION)]
        done, _ = env.step(reply)
        truth.step(truth.variant.action(move))
        for diary in diaries:
            diary.follow(truth.history[-1])
    rewards, info = env.close()
    assert truth.states.over[0]
    for seat, payoff in enumerate(truth.rewards.values()):
        assert rewards[seat] == (payoff > 0) - (payoff < 0)
        assert info[seat]["payoff"] == pytest.approx(payoff, abs=1e-6)
        assert not info[seat]["invalid_move"]


@pytest.mark.parametrize("name", [*GAMES, "kuhn_poker"])
@pytest.mark.parametrize("ending", ["", "-train"])
def test_the_registered_wrappers_play_a_game(name, ending):
    env = ta.make(f"bunny_{name}-v0{ending}", max_turns=3)
    env.reset(num_players=2 if name == "kuhn_poker" else 4, seed=1)
    done = False
    while not done:
        seat, text = env.get_observation()
        assert f"You are player_{seat}" in text
        done, _ = env.step(listed(text)[-1])  # their wrapper adds the brackets
    rewards, info = env.close()
    assert -1 in rewards.values()
    assert not any(each["invalid_move"] for each in info.values())


@pytest.mark.parametrize("ending", ["", "-train"])
def test_a_reset_leaves_nothing_of_the_last_game(ending):
    env = kuhn(ending)
    for _ in range(2):
        env.get_observation()
        env.step("[bet]")
    env.reset(num_players=2, seed=1)
    assert copy.deepcopy(env).get_observation() == kuhn(ending, seed=1).get_observation()


def test_their_other_wrappers(monkeypatch, capsys):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    env = ta.wrappers.GameBoardObservationWrapper(ta.make("bunny_kuhn_poker-v0-raw"))
    env = ta.wrappers.SimpleRenderWrapper(ta.wrappers.ClipCharactersActionWrapper(env, 10))
    env.reset(num_players=2, seed=0)
    assert listed(env.get_observation()[1]) == ["pass", "bet"]
    assert env.step("After long thought: [bet]") == (False, {})
    assert "player_0 bets" in capsys.readouterr().out


def test_the_last_brackets_count():
    env = kuhn()
    env.step("Not [pass], but [ BET ]")
    assert env.step("[pass]")[0]
    rewards, info = env.close()
    assert rewards == {0: 1, 1: -1}
    assert (info[0]["payoff"], info[0]["turn_count"], info[1]["turn_count"]) == (0.5, 1, 1)


@pytest.mark.parametrize("reply", ["", "[]", "[raise]", "[pass or bet]", "<think>[bet]"])
def test_an_invalid_move_gets_one_more_try_and_then_forfeits(reply):
    env = kuhn()
    env.get_observation()
    assert env.step(reply) == (False, {})
    seat, messages = env.get_observation()
    assert (seat, messages[-1][2]) == (0, KINDS.GAME_ADMIN)
    assert re.search(r"invalid move.*Legal moves: \[pass.*in square brackets", messages[-1][1])
    assert "invalid" not in str(env.state.observations[1])
    assert env.step(reply)[0]
    rewards, info = env.close()
    assert rewards == {0: -1, 1: 1}
    assert [info[seat]["invalid_move"] for seat in (0, 1)] == [True, False]


@pytest.mark.parametrize("ending", ["", "-train", "-raw"])
def test_each_wrapper_says_what_was_wrong_and_takes_a_reply_in_either_form(ending):
    env = kuhn(ending)
    env.step("[maybe bet]")
    seen = str(env.get_observation()[1])
    assert "does not clearly choose it" in seen
    assert "Move:" not in seen
    env.step("<think>Move: pass</think>Move: bet<|im_end|>")
    assert env.step("<think>[bet]?</think>[pass]</s>")[0]
    assert env.close()[0] == {0: 1, 1: -1}


def test_the_allowance_is_for_invalid_moves_in_a_row():
    env = kuhn()
    replies = ["?", "[pass]", "?", "[bet]", "?", "[bet]"]
    assert [env.step(reply)[0] for reply in replies] == [False] * 5 + [True]
    assert not any(each["invalid_move"] for each in env.close()[1].values())
    assert kuhn(error_allowance=0).step("?")[0]


def test_a_card_with_brackets_in_its_name_can_be_played(tmp_path):
    table = make_variant("kill_the_hippies").table
    text = table.csv
    for row in table.rows:
        text = text.replace(f"\n{row.name},", f"\n{row.name} [old],")
    (tmp_path / "cards.csv").write_text(text)
    env = ta.make("bunny_kill_the_hippies-v0", cards=tmp_path / "cards.csv", error_allowance=0)
    env.reset(num_players=2, seed=0)
    moves = []
    for _ in range(6):
        moves.append(listed(env.get_observation()[1])[-1])
        assert not env.step(f"[{moves[-1]}]")[0]
    assert any("(old)" in move for move in moves)


def test_mistakes_are_named_and_change_nothing():
    with pytest.raises(MissingPartError, match="has no scene, which TextArena needs"):
        textarena.register(high_card.GAME)
    with pytest.raises(InputError, match="Did you mean 'max_turns'"):
        ta.make("bunny_dumb_bunny-v0", max_turn=3)
    with pytest.raises(InputError, match="argument of reset"):
        ta.make("bunny_dumb_bunny-v0", num_players=3)
    with pytest.raises(ResetNeededError):
        ta.make("bunny_dumb_bunny-v0").get_observation()
    env = kuhn()
    env.step("[bet]")
    with pytest.raises(InputError, match="seats 2 players, not 3"):
        env.reset(num_players=3)
    with pytest.raises(InputError, match="must be text"):
        env.step(1)
    assert env.close()[0] is None
    assert env.step("[bet]")[0]
    with pytest.raises(ResetNeededError):
        env.step("[bet]")
