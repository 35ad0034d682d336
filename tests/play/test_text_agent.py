import json
import re
import shutil
import threading
import zlib
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import bunny_envs
from bunny_envs import ForfeitError, InputError, OutageError, ResetNeededError, States, play
from bunny_envs.arena import read_game, run_arena
from bunny_envs.games import make_variant
from bunny_envs.play import read_transcripts, text_prompt
from bunny_envs.play.markup import MAX_REPLY
from bunny_envs.play.session import Session
from bunny_envs.single_agent import make_single

SAMPLE = Path(__file__).parents[1] / "samples" / "transcripts-v1"
TABLE = make_variant("dumb_bunny", max_turns=6)
TextAgent = partial(play.TextAgent, shuffle=False)


def listed(prompt):
    return re.findall(r"^- (.*)", prompt.partition("## Legal moves")[2], re.MULTILINE)


def first_move(prompt):
    return f"Move: {listed(prompt)[0]}"


def moody(prompt):
    """Depends on the prompt alone. It sometimes needs telling, and sometimes never answers."""
    mood = zlib.crc32(prompt.partition("\n\nYour answer ended")[0].encode()) % 12
    return "Hm." if mood == 0 or (mood < 4 and "could not be" not in prompt) else first_move(prompt)


def noted(ask, prompts):
    return lambda prompt: prompts.append(prompt) or ask(prompt)


def dealt(count=4):
    states = States(TABLE, count)
    states.start(np.arange(count))
    return states


def test_it_sends_the_text_prompt_and_plays_the_move_named(played):
    env, prompts = played(steps=9), []
    agent = TextAgent(env, noted(lambda prompt: f"Move: {listed(prompt)[-1]}", prompts))
    assert agent.act(env) == env.states.legal()[-1]
    assert prompts == [text_prompt(env)] == [agent.prompt(env)]


def test_a_retry_says_what_was_wrong(played):
    env, prompts = played(steps=0), []
    replies = ["I wonder.", "Move: pick up", f"Move: {env.states.move_names()[1]}"]
    agent = TextAgent(env, noted(lambda prompt: replies.pop(0), prompts))
    assert agent.act(env) == env.states.legal()[1]
    assert prompts[1].startswith(prompts[0])
    assert "'I wonder.'\nIt could not be played. That names no move." in prompts[1]
    assert "'pick up' is not legal now" in prompts[2].removeprefix(prompts[1])


@pytest.mark.parametrize("retries", [0, 3])
def test_it_forfeits_after_its_retries_and_never_guesses(played, retries):
    env, prompts = played(steps=0), []
    agent = TextAgent(env, noted(lambda prompt: "Hm.", prompts), retries=retries)
    with pytest.raises(ForfeitError, match=f"forfeits the game: No legal move in {retries + 1} "):
        agent.act(env)
    assert len(prompts) == retries + 1


def test_a_reply_past_the_limit_is_not_read(played):
    agent = TextAgent(TABLE, lambda prompt: first_move(prompt) + "\n" * MAX_REPLY, retries=0)
    with pytest.raises(ForfeitError, match="longer than the limit"):
        agent.act(played(steps=0))


def test_a_model_that_is_silent_loses_only_its_own_games():
    states = dealt()
    bad = [TextAgent(TABLE, str).prompt(states, row) for row in (1, 3)]
    agent = TextAgent(
        TABLE, lambda prompt: None if prompt in bad else first_move(prompt), retries=0
    )
    with pytest.raises(ForfeitError, match="game 1 and 1 more: No legal move in 1 reply") as raised:
        agent.act_batch(states)
    assert raised.value.actions.tolist() == [states.legal(0)[0], -1, states.legal(2)[0], -1]


def down(prompt):
    raise TimeoutError("no answer")


@pytest.mark.parametrize("concurrency", [1, 2])
def test_an_ask_that_fails_stops_the_asking_and_forfeits_nothing(concurrency):
    prompts = []
    with pytest.raises(OutageError, match="ask raised TimeoutError: no answer"):
        TextAgent(TABLE, noted(down, prompts), concurrency=concurrency).act_batch(dealt())
    assert len(prompts) <= concurrency


def test_ctrl_c_stops_the_asking():
    def ask(prompt):
        raise KeyboardInterrupt

    prompts = []
    with pytest.raises(KeyboardInterrupt):
        TextAgent(TABLE, noted(ask, prompts)).act_batch(dealt())
    assert len(prompts) == 1


def test_moves_are_shuffled_by_default_from_the_seed_and_nothing_hidden(played):
    env = played(steps=0)
    prompts = [play.TextAgent(env, str, seed).prompt(env) for seed in range(6)]
    assert all(sorted(listed(prompt)) == sorted(env.states.move_names()) for prompt in prompts)
    assert len({tuple(listed(prompt)) for prompt in prompts}) > 3
    agent = TextAgent(env, first_move, 0, shuffle=True)
    assert env.action_names[agent.act(env)] == listed(prompts[0])[0]
    assert agent.prompt(env.resample(env.agent_selection, 5)) == prompts[0]
    assert re.findall(r'^"(.*)": ', prompts[0], re.MULTILINE) == listed(prompts[0])


def test_calls_run_together_up_to_the_limit_and_give_the_same_moves():
    meeting, threads = threading.Barrier(3, timeout=60), set()

    def ask(prompt):
        threads.add(threading.get_ident())
        meeting.wait()
        return first_move(prompt)

    together = TextAgent(TABLE, ask, 0, shuffle=True, concurrency=3).act_batch(dealt(9))
    alone = TextAgent(TABLE, first_move, 0, shuffle=True).act_batch(dealt(9))
    assert together.tolist() == alone.tolist()
    assert len(threads) == 3


@pytest.mark.parametrize("players", [2, 3])
def test_the_arena_asks_once_for_each_try_and_the_transcripts_tell_its_games(tmp_path, players):
    table, prompts = make_variant(TABLE, num_players=players), []
    agent = TextAgent(table, noted(moody, prompts), retries=1, transcripts=tmp_path / "said")
    results = run_arena(table, {"random": "random", "model": agent}, deals=4, out=tmp_path / "run")
    score, transcripts = results.matches[0].opponent, list(read_transcripts(tmp_path / "said"))
    assert 0 < score.forfeits < score.games
    assert score.failed_batches == 0
    assert "No legal move in 2 replies. That names no move." in score.first_forfeit
    assert sorted(prompts) == sorted(e.prompt for t in transcripts for e in t.exchanges)
    assert sum(t.exchanges[-1].decision + 1 for t in transcripts) == score.moves
    assert sum(bool(t.forfeit) for t in transcripts) == score.forfeits
    for transcript in transcripts:
        replay = read_game(tmp_path / "run", transcript.row)
        env, moves, asked = bunny_envs.make(table), [], []
        env.reset(seed=transcript.seed)
        for action in replay.actions:
            if env.states.movers[0] == transcript.seat:
                moves.append(env.action_names[action])
                asked.append(text_prompt(env))
            env.step(action)
        assert transcript.moves == moves
        sent = [e.prompt for e in transcript.exchanges if "could not be" not in e.prompt]
        assert sent[: len(asked)] == asked


def test_workers_and_concurrency_change_no_game_and_no_transcript(tmp_path):
    def ask(prompt):  # a worker cannot import this file
        moves = re.findall(r"^- (.*)", prompt.partition("## Legal moves")[2], re.MULTILINE)
        return "Hm." if zlib.crc32(prompt.encode()) % 3 == 0 else f"Move: {moves[0]}"

    def run(workers, concurrency):
        folder = tmp_path / str(workers)
        agent = TextAgent(TABLE, ask, shuffle=True, concurrency=concurrency, transcripts=folder)
        score = run_arena(TABLE, [agent, "random"], deals=4, block=2, workers=workers).scores[0]
        saved = sorted(each.model_dump_json() for each in read_transcripts(folder))
        return score.payoff, score.forfeits, score.moves, saved

    here = run(1, 1)
    assert len(here[-1]) == 8
    assert run(2, 4) == here


def test_a_stopped_arena_asks_again_only_about_the_first_moves(tmp_path):
    prompts = []
    agent = TextAgent(TABLE, noted(first_move, prompts))
    first = run_arena(TABLE, [agent, "random"], deals=1, out=tmp_path)
    assert len(prompts) == first.scores[0].moves
    before = set(prompts)
    prompts.clear()
    run_arena(TABLE, [agent, "random"], deals=1, out=tmp_path, assume_same=True)
    assert not prompts
    run_arena(TABLE, [agent, "random"], deals=1, out=tmp_path)
    assert set() < set(prompts) < before


def test_as_a_learners_opponent_it_loses_the_game_that_it_gives_up():
    answers = ["Hm."]
    agent = TextAgent(TABLE, lambda p: answers.pop() if answers else first_move(p), retries=0)
    env = make_single(TABLE, opponents=agent, seat=0)
    env.reset(seed=0)
    with pytest.warns(RuntimeWarning, match="No legal move in 1 reply"):
        steps = [env.step(env.states.legal()[0]) for _ in range(9) if not env.states.over[0]]
    assert steps[-1][1:3] == (1, True)
    env.reset()
    while not env.step(env.states.legal()[0])[2]:
        pass
    assert env.states.forfeiters[0] == -1


def test_at_a_persons_table_a_forfeit_ends_the_game_and_is_recorded():
    session = Session(TABLE, [TextAgent(TABLE, lambda prompt: "Hm.")], 1, 0)
    session.let_agents_play()
    assert session.trouble.startswith("player_0's agent gave up.")
    assert session.frame().headline == "You win"
    assert session.env.rewards == {"player_0": -1, "player_1": 1}
    *_, last = session.replay().positions()
    assert last.result() == session.env.states.result()
    with pytest.raises(ResetNeededError):
        session.env.forfeit()


def test_a_models_text_is_saved_as_it_came(played, tmp_path):
    reply = '</script>\x1b[2J\0\ud800 "\\n"\r\n\u2028=1+1 \N{RABBIT}'
    with pytest.raises(ForfeitError):
        TextAgent(TABLE, lambda prompt: reply, transcripts=tmp_path).act(played(steps=0))
    (transcript,) = read_transcripts(tmp_path)
    assert [exchange.reply for exchange in transcript.exchanges] == [reply] * 3
    assert next(tmp_path.iterdir()).read_text().replace("\n", "").isprintable()


def test_a_transcript_that_cannot_be_saved_costs_no_game(played, tmp_path):
    agent, env = TextAgent(TABLE, first_move, transcripts=tmp_path / "said"), played(steps=0)
    (tmp_path / "said").rmdir()
    (tmp_path / "said").touch()
    with pytest.warns(RuntimeWarning, match="transcript was not saved"):
        assert agent.act(env) == env.states.legal()[0]


def test_replies_before_an_outage_are_kept_and_are_no_forfeit(played, tmp_path):
    env, asks = played(steps=0), [first_move, down, lambda prompt: "Hm."]
    agent = TextAgent(TABLE, lambda prompt: asks.pop()(prompt), transcripts=tmp_path)
    (tmp_path / "killed-at-once.jsonl").touch()
    with pytest.raises(OutageError):
        agent.act(env)
    (transcript,) = read_transcripts(tmp_path)
    assert ([each.reply for each in transcript.exchanges], transcript.forfeit) == (["Hm."], "")
    agent.act(env)
    assert [each.decision for each in next(read_transcripts(tmp_path)).exchanges] == [0, 0]


def test_an_arena_keeps_no_game_from_an_outage_and_plays_them_later(tmp_path):
    server = SimpleNamespace(ask=down)
    agent = TextAgent(TABLE, lambda prompt: server.ask(prompt))
    with pytest.raises(OutageError):
        run_arena(TABLE, [agent, "random"], deals=1, out=tmp_path)
    server.ask = first_move
    score = run_arena(TABLE, [agent, "random"], deals=1, out=tmp_path).scores[0]
    assert (score.games, score.forfeits) == (2, 0)


def test_the_second_version_of_a_transcript_opens():
    (transcript,) = read_transcripts(SAMPLE.with_name("transcripts-v2"))
    assert [(e.decision, e.move, e.forfeits) for e in transcript.exchanges] == [
        (0, None, False),
        (0, "pass", False),
        (1, None, False),
        (1, None, True),
    ]
    assert transcript.forfeit.startswith("That names no move.")


def test_the_first_version_of_a_transcript_opens():
    (transcript,) = read_transcripts(SAMPLE)
    assert (transcript.game, transcript.seed, transcript.seat) == ("kuhn_poker-v0", 3, 0)
    assert [(e.decision, e.reply, e.move) for e in transcript.exchanges] == [
        (0, "Let me think.", None),
        (0, "Move: pass", "pass"),
        (1, None, None),
    ]
    assert transcript.forfeit == "ask raised TimeoutError: no answer"


def test_a_damaged_transcript_is_refused_and_an_unfinished_line_is_left_out(tmp_path):
    file = Path(shutil.copy(next(SAMPLE.iterdir()), tmp_path))
    header, *rest = file.read_text().splitlines(keepends=True)
    file.write_text(header + "".join(rest)[:-9])
    assert len(next(read_transcripts(tmp_path)).exchanges) == 2
    newer = json.dumps(json.loads(header) | {"format_version": 3}) + "\n"
    for text, message in [
        ("[]\n", "not a bunny-envs file"),
        (newer, "Upgrade"),
        (header + "[{]\n", "damaged"),
        (header + "[3]\n", "damaged"),
        (header + '[{"prompt": 1, "move": null}]\n', "damaged: exchanges.0.prompt"),
    ]:
        file.write_text(text)
        with pytest.raises(InputError, match=message):
            list(read_transcripts(tmp_path))
    with pytest.raises(InputError, match="no folder"):
        read_transcripts(tmp_path / "none")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ask": "gpt"}, "ask must be a function"),
        ({"retries": -1}, "retries must be"),
        ({"concurrency": 0}, "concurrency must be"),
        ({"events": 257}, "events must be"),
        ({"transcripts": __file__}, "Cannot save transcripts"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        TextAgent(TABLE, **{"ask": first_move} | settings)


def test_it_refuses_a_game_that_is_over_or_whose_events_were_not_kept(played):
    agent, states = TextAgent(TABLE, first_move), dealt(1)
    with pytest.raises(ResetNeededError):
        agent.act(played())
    states.play(states.legal()[:1])
    with pytest.raises(InputError, match="events are missing"):
        agent.act(states)
