import io
import re
import shutil

import pytest

import bunny_envs
from bunny_envs import IllegalActionError, InputError
from bunny_envs.games import VERSIONS, make_variant
from bunny_envs.play import parse_move, text_prompt
from bunny_envs.play.session import Session
from bunny_envs.play.text import Decision
from bunny_envs.replays import load_replay


@pytest.fixture
def typing(monkeypatch):
    return lambda *lines: monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines) + "\n"))


def listed_moves(prompt):
    return re.findall(r"^- (.*)", prompt.partition("## Legal moves")[2], re.MULTILINE)


@pytest.mark.parametrize("game", bunny_envs.GAMES)
def test_every_legal_move_is_listed_and_read_back_and_nothing_leaks(played, game):
    env = played(game, 0, num_players=3)
    agent = bunny_envs.make_agent("random", env, seed=0)
    while not env.terminations["player_0"] and len(env.history) < 60:
        assert listed_moves(text_prompt(env)) == env.states.move_names()
        for action in env.states.legal():
            assert parse_move(env, f"So: **{env.action_names[action].upper()}**!") == action
        assert text_prompt(env, "player_1") == text_prompt(env.resample("player_1", 0), "player_1")
        env.step(agent.act(env))


def test_a_prompt_has_the_rules_options_cards_view_and_latest_events(played):
    env = played(steps=12, tens_always=True)
    prompt = text_prompt(env, events=6)
    events = env.states.frame(env.seat_of(env.agent_selection)).recent
    assert env.variant.game.summary in prompt
    assert "tens_always = True" in prompt
    assert "Goes on anything" in prompt.partition("## Cards in view")[2]
    assert "Latest events\n" + "".join(f"  {event}\n" for event in events[-6:]) in prompt
    waiting = next(agent for agent in env.agents if agent != env.agent_selection)
    assert listed_moves(text_prompt(env, waiting)) == []


def test_the_last_move_line_decides_and_an_unclear_reply_is_never_guessed(played):
    env = played(steps=0)
    first, second, *_ = env.states.move_names()
    reply = f"Not {first}.\nMove: {first}\nNo, wait.\n**Move:** `{second}`."
    assert env.action_names[parse_move(env, reply)] == second
    for reply, message in [
        (f"{first} or {second}", "names 2 moves"),
        ("Move: pick up", "'pick up' is not legal now"),
        (f"{first}7", "names no move"),
        ("", f"names no move. Legal moves: {first}, {second}"),
    ]:
        with pytest.raises(IllegalActionError, match=message):
            parse_move(env, reply)


@pytest.mark.parametrize("game", VERSIONS)
def test_a_move_is_read_back_from_its_label_and_through_a_chat_template(played, game):
    env = played(game, 0, num_players=3)
    agent = bunny_envs.make_agent("random", env, seed=0)
    while not env.states.over[0] and len(env.history) < 60:
        decision = Decision(env.states)
        for name, label in decision.labels.items():
            draft = f"<think>Move: {decision.moves[0]}</think>"
            assert decision.read_reply(f"Move: {label}") == name
            assert decision.read_reply(f"{draft}**Move: {name}** ({label})<|im_end|>") == name
        env.step(agent.act(env))


def test_a_move_that_is_refused_comes_with_its_cards_reason(played):
    env = played("rooneys_emporium-v1", steps=4)
    card = env.states.scene(0).seats[0].zones[1].cards[0]
    with pytest.raises(IllegalActionError, match=r"not legal now\. Only a Special is played"):
        parse_move(env, f"Move: lay {card.name}")


def test_text_play_needs_one_game_in_progress(played):
    with pytest.raises(bunny_envs.ResetNeededError):
        text_prompt(bunny_envs.make("dumb_bunny"))
    with pytest.raises(bunny_envs.ResetNeededError, match="over"):
        parse_move(played(), "flip")
    with pytest.raises(InputError, match="AEC"):
        text_prompt(bunny_envs.make_vec("dumb_bunny", 1))
    with pytest.raises(InputError, match="Unknown agent"):
        text_prompt(played(steps=0), "player_9")


@pytest.mark.parametrize("game", bunny_envs.GAMES)
def test_a_person_plays_to_the_end_and_the_record_replays(bunny, typing, tmp_path, game):
    typing(*["1"] * 3000)
    record = tmp_path / "game.json"
    played = bunny("play", game, "--seed", 2, "--seat", 1, "--record", record)
    *_, states = load_replay(record).positions()
    assert played.out.endswith(f"{states.result()}\nSaved {record}\n")
    assert states.over[0]
    assert "player_1 (you" in played.out


def test_moves_go_by_name_or_number_and_slips_cost_nothing(bunny, typing, played, tmp_path):
    env = played(steps=0, seed=4)
    name = env.states.move_names()[1]
    env.step(env.variant.action(name))
    env.step(env.states.legal()[0])
    typing("0", "99", "flip", "", "hint", "rules", "cards", f" {name.upper()} ", "1", "quit")
    out = bunny("play", "dumb_bunny", "--seed", 4, "--record", tmp_path / "game.json").out
    assert load_replay(tmp_path / "game.json").actions == tuple(env.history)
    for said in ("numbered 1 to", "not legal now", "would play", "Dumb Bunny, and", "unfinished"):
        assert said in " ".join(out.split())


def test_the_terminal_lists_moves_in_words_and_a_hint_keeps_their_numbers(bunny, typing, played):
    labels = list(played(steps=0, seed=4).states.frame(0).labels.values())
    typing("hint", labels[-1], "quit")
    asked, hinted, after, _ = bunny("play", "dumb_bunny", "--seed", 4).out.split("> ")
    numbered = [(str(number), label) for number, label in enumerate(labels, 1)]
    assert re.findall(r"(\d+)\. (.*)", asked) == re.findall(r"(\d+)\. (.*)", hinted) == numbered
    assert after.count("You lay ") == 1


def test_a_game_whose_folder_is_gone_is_saved_elsewhere(bunny, monkeypatch, tmp_path):
    folder = tmp_path / "games"
    folder.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("builtins.input", lambda prompt: shutil.rmtree(folder) or "quit")
    outcome = bunny("play", "dumb_bunny", "--record", folder / "game.json")
    (spare,) = tmp_path.iterdir()
    assert f"The game is in {spare} instead" in outcome.err
    assert load_replay(spare).actions == ()


def test_ctrl_c_keeps_the_record(bunny, monkeypatch, tmp_path):
    answers = ["1"]

    def person(prompt):
        if not answers:
            raise KeyboardInterrupt
        return answers.pop()

    monkeypatch.setattr("builtins.input", person)
    bunny("play", "dumb_bunny", "--record", tmp_path / "game.json")
    assert len(load_replay(tmp_path / "game.json").actions) == 1


def test_watching_is_fixed_by_the_seed_and_seats_each_agent(bunny):
    watch = [
        "play",
        "dumb_bunny",
        "--watch",
        "--opponents",
        "random",
        "--opponents",
        "heuristic",
        "--seed",
    ]
    out = bunny(*watch, 1).out
    assert "player_0 is random, player_1 is heuristic" in out
    assert "Game over" in out
    assert out == bunny(*watch, 1).out != bunny(*watch, 2).out


def test_a_hint_can_come_from_a_named_agent(bunny, typing):
    typing("hint nobody", "Hint  lookahead:2", "quit")
    _, refused, hinted, _ = bunny("play", "dumb_bunny", "--seed", 4).out.split("> ")
    assert refused.startswith("Unknown agent 'nobody'")
    assert hinted.startswith("lookahead:2 would play (expected payoff")


def test_a_hint_has_a_value_from_search_and_changes_nothing():
    def game(with_hints):
        session = Session(make_variant("dumb_bunny"), ["random"], 0, 7)
        for _ in range(6):
            if with_hints:
                session.hint("random")
                _, moves, value = session.hint("ismcts:20")
                assert sorted(name for name, _ in moves) == sorted(session.moves())
                assert sum(chance for _, chance in moves) == pytest.approx(1)
                assert -1 <= value <= 1
            session.play(session.env.states.legal()[0])
            session.let_agents_play()
        return session.env.history

    assert game(True) == game(False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a game"),
        (["dumb"], "Unknown game"),
        (["dumb_bunny", "--players", 18], "2 to 17"),
        (["dumb_bunny", "--seat", 2], "from 0 to 1"),
        (["dumb_bunny", "--opponents", "heurstic"], "Did you mean 'heuristic'"),
        (["--web", "--opponents", "heurstic"], "Did you mean 'heuristic'"),
        (["dumb_bunny", "--opponents", "random", "--opponents", "random"], "one for each"),
        (["--web", "--players", 4, *["--opponents", "random"] * 2], "each of the 3 seats"),
        (["dumb_bunny", "--record", __file__], "already exists"),
        (["dumb_bunny", "--record", "no/such/folder.json"], "Cannot write"),
    ],
)
def test_bad_input_gets_one_line_before_any_play(bunny, arguments, message):
    outcome = bunny("play", *arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
