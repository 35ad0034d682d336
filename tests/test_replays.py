import json
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bunny_envs
from bunny_envs import InputError
from bunny_envs.arena import read_game
from bunny_envs.cli import replay as replay_command
from bunny_envs.engine.jit.log import LOG_LENGTH
from bunny_envs.games import load_game
from bunny_envs.play.story import Diary, moments
from bunny_envs.replays import Replay, load_replay, save_replay

SAMPLE = Path(__file__).parent / "samples" / "replay-v1.json"


@pytest.fixture
def edited(tmp_path):
    """The sample, after a function has changed its data."""

    def edit(change):
        data = json.loads(SAMPLE.read_text())
        change(data)
        (tmp_path / "edited.json").write_text(json.dumps(data))
        return tmp_path / "edited.json"

    return edit


def again(env, tmp_path, **keywords):
    save_replay(env, tmp_path / "game.json")
    return load_replay(tmp_path / "game.json", **keywords)


@pytest.mark.parametrize("game", bunny_envs.GAMES)
def test_a_recorded_game_replays_to_the_same_table_and_payoffs(played, tmp_path, game):
    env = played(game, num_players=3)
    replay = again(env, tmp_path)
    assert replay.payoffs() == pytest.approx(list(env.rewards.values()), abs=1e-6)
    assert list(moments(replay, None))[-1].frame() == env.states.frame(None)


def test_a_later_deal_of_an_unseeded_stream_replays(tmp_path):
    env = bunny_envs.make("dumb_bunny", tens_always=True, skip_forced=False)
    env.reset()
    env.reset()
    env.step(np.int64(env.states.legal()[0]))
    replay = again(env, tmp_path)
    *_, states = replay.positions()
    assert states.frame(None) == env.states.frame(None)
    assert replay.variant.options == env.variant.options
    assert replay.payoffs() is None


@pytest.mark.parametrize("steps", [0, 4])
def test_a_forfeited_game_replays(played, tmp_path, bunny, steps):
    env = played(steps=steps, on_illegal="forfeit")
    offender = env.agent_selection
    env.step(env.variant.action("flip"))
    assert again(env, tmp_path).payoffs() == list(env.rewards.values())
    assert f"Forfeited by {offender}" in bunny("replay", tmp_path / "game.json").out


def test_a_replay_carries_its_own_card_table(played, tmp_path):
    ours = load_game("kill_the_hippies").table.load(None)
    cards = tmp_path / "cards.csv"
    cards.write_text(ours.csv.replace(ours.rows[0].name, "Zoë"), encoding="utf-8")
    save_replay(played("kill_the_hippies", cards=cards), tmp_path / "game.json")
    cards.unlink()
    assert load_replay(tmp_path / "game.json").variant.table.rows[0].name == "Zoë"


def test_a_file_cannot_name_code_so_the_user_names_an_outside_game(played, tmp_path, bunny, edited):
    outside = "examples.kuhn_poker:GAME"
    with pytest.raises(InputError, match="module:attribute"):
        again(played(outside), tmp_path)
    assert "Game over" in bunny("replay", tmp_path / "game.json", "--rules", outside).out
    with pytest.raises(InputError, match="which is not one of"):
        load_replay(edited(lambda data: data["game"].update(game=outside)))


def test_only_a_dealt_aec_game_can_be_saved(played, tmp_path):
    for env in (bunny_envs.make("dumb_bunny"), played(steps=2).resample("player_0", 0)):
        with pytest.raises(bunny_envs.ResetNeededError, match="no deal"):
            save_replay(env, tmp_path / "game.json")
    with pytest.raises(InputError, match="AEC"):
        save_replay(bunny_envs.make_vec("dumb_bunny", 2), tmp_path / "game.json")
    with pytest.raises(FileNotFoundError, match="missing"):
        save_replay(played(), tmp_path / "missing" / "game.json")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_version_1_sample_opens_however_it_was_saved(tmp_path, encoding):
    data = json.loads(SAMPLE.read_text())
    text = json.dumps(data, indent=2, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "game.json").write_bytes(text.encode(encoding))
    assert sorted(load_replay(tmp_path / "game.json").payoffs()) == [-1, 1]


def another_legal_move(data):
    first = next(moments(load_replay(SAMPLE), None))
    data["steps"][0][1] = next(move for move in first.moves() if move != data["steps"][0][1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["steps"][6].__setitem__(1, "table 2 x9"), "step 7: 'table 2 x9' is not legal"),
        (lambda d: d["steps"][1].__setitem__(0, 1), "step 2: player_0 is to decide"),
        (lambda d: d["steps"][2].pop(), "step 3: not a seat, an action and a check"),
        (another_legal_move, "step 1: .* fails its check"),
        (lambda d: d.update(seed=d["seed"] + 1), "step 1: "),
        (lambda d: d["game"]["options"].update(tens_always=True), "step 1: .* fails its check"),
        (lambda d: d["steps"].pop(9), "step 10: "),
        (lambda d: d.update(steps=d["steps"][:9]), "after step 9: the steps stop here"),
        (lambda d: d["steps"].append(d["steps"][0]), "the game is already over"),
        (lambda d: d["end"]["payoffs"].reverse(), "but the file says"),
        (lambda d: d["end"].update(forfeit=True), "nobody can forfeit"),
        (lambda d: d.update(version=2), "version 2, and this release reads up to 1"),
        (lambda d: d["game"].update(version=1), "no dumb_bunny-v1. Choose from: dumb_bunny-v0"),
        (lambda d: d.update(seed=2**63), "'seed'"),
        (lambda d: d.update(players=["me"]), "1 players for 2 seats"),
        (lambda d: d.pop("end"), "'end'"),
        (lambda d: d.pop("format"), "not a bunny-envs file of the format 'bunny-envs replay'"),
    ],
)
def test_an_edited_file_is_refused_at_the_first_step_that_does_not_fit(edited, change, message):
    with pytest.raises(InputError, match=message):
        load_replay(edited(change))


def test_a_file_cut_off_anywhere_is_refused_with_its_last_whole_step(tmp_path):
    text, path = SAMPLE.read_text().rstrip(), tmp_path / "cut.json"
    for length in range(0, len(text), 7):
        path.write_text(text[:length])
        with pytest.raises(InputError, match=r"cut off|not a replay"):
            load_replay(path)
    path.write_text(text[: text.index(json.loads(text)["steps"][5][2])])
    with pytest.raises(InputError, match="cut off or damaged after step 5"):
        load_replay(path)


def test_the_narration_has_every_decision_and_the_result(bunny):
    replay, out = load_replay(SAMPLE), bunny("replay", SAMPLE).out
    steps = json.loads(SAMPLE.read_text())["steps"]
    for number, states in enumerate(islice(replay.positions(), len(steps)), 1):
        seat, name, _ = steps[number - 1]
        assert f"{number}. player_{seat}: {states.frame(None).labels[name]}\n" in out
    *_, states = replay.positions()
    assert out.endswith(states.result() + "\n")


def test_a_seats_narration_leaves_out_the_others_decisions_and_cards(bunny):
    out = bunny("replay", SAMPLE, "--view", "player_0", "--tables").out
    assert ". You: " in out
    assert ". player_1: " not in out
    assert "Hand: 6 hidden" in out


def test_a_diary_outlasts_the_engines_log_and_owns_up_to_a_gap(played):
    env = played(agent="random", num_players=6)
    events = int(env.states.logs["count"][0])
    assert events > LOG_LENGTH
    assert sum(len(moment.news) for moment in moments(Replay.of(env), None)) == events
    late = Diary(None)
    late.update(env.states)
    assert late.lines[0] == f"({events - LOG_LENGTH} events are left out)"


def test_a_gif_has_a_frame_for_each_chosen_step(bunny, tmp_path):
    outcome = bunny("replay", SAMPLE, "--gif", tmp_path / "a.gif", "--from", 3, "--to", 7)
    assert outcome.status == 0
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.size, gif.info["duration"]) == (5, (1280, 800), 1000)


def test_an_arena_game_is_narrated_and_saved(bunny, tmp_path):
    folder, file = tmp_path / "arena", tmp_path / "game.json"
    outcome = bunny("arena", "dumb_bunny", "heuristic", "random", "--deals", 4, "--out", folder)
    assert outcome.status == 0, outcome.err
    assert "Game over" in bunny("replay", folder, "--game", 5).out
    assert bunny("replay", folder, "--game", 5, "--save", file).status == 0
    game, replay = read_game(folder, 5), load_replay(file)
    assert (replay.payoffs(), replay.players) == (list(game.payoffs), game.agents)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.json"], "Cannot read missing.json"),
        ([__file__], "not a replay"),
        (["."], "--game 0"),
        (["game.json", "--game", 1], "not a folder"),
        (["game.json", "--view", "player_2"], "Unknown view"),
        (["game.json", "--from", 900], "no step to show"),
        (["game.json", "--gif", "game.json"], "is taken"),
        ([SAMPLE, "--save", "game.json"], "is taken"),
        (["game.json", "--save", "a.gif", "--gif", "a.gif"], "is taken"),
        (["game.json", "--gif", "a.gif"], "at most 10 steps"),
        (["game.json", "--gif", "."], "it is a folder"),
        (["game.json", "--save", "no/b.json"], "Cannot write"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(
    bunny, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(replay_command, "MAX_GIF_FRAMES", 10)
    Path("game.json").write_text(SAMPLE.read_text())
    outcome = bunny("replay", *arguments)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == [SAMPLE.read_text()]
