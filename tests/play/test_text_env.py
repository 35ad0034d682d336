"""One seat in text: the rules once, then what is new, and the same games as `make_single`."""

import re
from collections import Counter

import numpy as np
import pytest
from rooney_positions import Player, TableV1

from bunny_envs import InputError, OutageError, ResetNeededError
from bunny_envs.arena import run_arena
from bunny_envs.games import VERSIONS, make_variant
from bunny_envs.play import TextAgent, TextEnv, TextVecEnv, read_transcripts, text_prompt
from bunny_envs.play.chat import Chat
from bunny_envs.play.facts import told_facts
from bunny_envs.play.text import Decision
from bunny_envs.single_agent import make_single

each_game = pytest.mark.parametrize("game", VERSIONS)
TABLE = make_variant("dumb_bunny", max_turns=8)


def section(text, title):
    found = re.search(rf"^## (?:{title}).*\n((?:.+\n?)*)", text, re.MULTILINE)
    return found[1].splitlines() if found else []


def listed(text):
    return [line[2:] for line in section(text, "Your move") if line.startswith("- ")]


def first_move(messages):
    return f"Move: {listed(messages[-1]['content'])[0]}"


def turns(env, count, seed=0):
    """Each observation and its info, while the model plays at random."""
    observation, info = env.reset(seed)
    for _ in range(count):
        yield observation, info
        if env.states.over[0]:
            return
        observation, *_, info = env.step(env.sample_random_action())


def cards_in(text):
    """A zone's line as a list of single cards."""
    found = re.findall(r"([^\[,]+(?:\[.*?\])?(?: x\d+)?)(?:, |$)", text) * (text != "empty")
    copies = (re.fullmatch(r"(.*?)(?: x(\d+))?", card).groups() for card in found)
    return [card for card, count in copies for _ in range(int(count or 1))]


class Reader:
    """Keeps a view up to date from the messages alone."""

    def __init__(self, text):
        self.zones, self.stats, self.facts = {}, {}, {}
        self.read(text)

    def read(self, text):
        for line in section(text, "Your view|Changes"):
            name, _, value = line.strip().partition(": ")
            if re.match(r"(Table|player_\d+)( \||$)", line):
                area, _, stats = line.partition(" | ")
                pairs = re.findall(r"([A-Z][\w ]*): (.*?)(?=, [A-Z][\w ]*: |$)", stats)
                self.stats |= {(area, stat): figure for stat, figure in pairs}
            elif line.startswith("  Added to "):
                self.zones[area, name.removeprefix("Added to ")] += Counter(cards_in(value))
            elif line.startswith("  "):
                self.zones[area, name] = Counter(cards_in(value))
            else:
                self.facts[name] = value

    def view(self):
        known = self.zones, self.stats, self.facts
        return [{key: v for key, v in part.items() if v and v != "none"} for part in known]


@each_game
def test_the_changes_add_up_to_the_whole_view_and_no_event_is_missed(game):
    env, reader, told = TextEnv(game, num_players=3), Reader(""), 0
    for observation, info in turns(env, 40):
        reader.read(observation)
        whole = Chat().tell(env.states, info["seat"], 0).turns[0]
        assert reader.view() == Reader(whole).view()
        assert all(words in whole for words in told_facts(env.states, info["seat"], 0).values())
        told += len(section(observation, "Events"))
        assert told == env.states.logs["count"][0]
    assert all(reader.view()[:2])


@each_game
def test_a_listed_line_plays_its_move_and_nothing_hidden_changes_a_message(game):
    env, chat = TextEnv(game, num_players=3, shuffle=False), Chat()
    for observation, info in turns(env, 30):
        guess = env.states.take()
        guess.resample(info["seat"], len(chat.turns))
        chat = chat.tell(guess, info["seat"], 0)
        assert chat.turns[-1] == observation
        read = [Decision(env.states).read_reply(f"Move: {line}") for line in listed(observation)]
        assert read == info["legal_moves"] == env.states.move_names()


@each_game
def test_the_rules_are_given_once_and_a_chat_is_far_shorter_than_its_prompts(game):
    env = TextEnv(game)
    alone = sum(len(text_prompt(env.states)) for _ in turns(env, 30))
    system, *chat = env.messages()
    assert system == {"role": "system", "content": env.system_prompt}
    assert all(card.text in env.system_prompt for card in env.variant.game_spec.cards)
    assert [each["role"] for each in chat] == ["user", "assistant"] * (len(chat) // 2) + ["user"]
    text = "".join(each["content"] for each in env.messages())
    assert text.count(env.variant.game.summary) == 1
    assert len(text) < alone / 2


def test_a_card_that_works_differently_from_its_print_is_explained_once():
    attacker = Player("Stale Baguette", saved=["The Minilith"], bunnies=["Blue Lop"])
    states = TableV1(attacker, Player(bunnies=["Green Rex"])).states
    first, second = Chat().tell(states, 0, 0).tell(states, 0, 0).turns
    assert ["at strength 10" in text for text in (first, second)] == [True, False]


@pytest.mark.parametrize("seed", range(2))
def test_it_plays_and_pays_the_games_of_make_single(seed):
    text, single = TextEnv("dumb_bunny", "random"), make_single("dumb_bunny", "random")
    for start in (seed, None):
        (_, info), ended = text.reset(start), False
        assert info["seat"] == single.reset(seed=start)[1]["seat"]
        while not ended:
            observation, reward, ended, truncated, info = text.step(text.sample_random_action())
            action = single.variant.action(info["move"])
            assert (reward, ended, truncated) == single.step(action)[1:4]
        assert ("You win" in observation) == (reward > 0)
        assert info["messages"] == text.messages()
        with pytest.raises(ResetNeededError):
            text.step("Move: flip")


def test_a_refused_reply_is_explained_and_too_many_in_a_row_forfeit():
    env = TextEnv(TABLE, retries=1)
    env.reset(0)
    for _ in range(2):
        observation, reward, ended, _, info = env.step("Move: pick up")
        assert "'pick up' is not legal now" in observation
        assert ", ".join(info["legal_moves"]) in observation
        assert (reward, ended, info["move"]) == (0, False, None)
        assert env.step(env.sample_random_action())[-1]["error"] == ""
    env.step(None)
    observation, reward, ended, _, info = env.step("<think>Move: table 3")
    assert (reward, ended, info["forfeited"]) == (-1, True, True)
    assert observation.endswith("You forfeit the game.")
    env.reset()
    assert not env.step("Hm.")[2]


def test_a_game_that_ends_before_the_models_first_move_pays_out_on_any_reply():
    env = TextEnv("badass_bunnies", seat=1, max_turns=1)
    observation, info = env.reset(0)
    assert ("The game is over" in observation, info["legal_moves"]) == (True, [])
    _, reward, ended, _, info = env.step("Hm.")
    assert (reward, ended, info["forfeited"]) == (-1, True, False)


def test_without_a_system_role_the_rules_open_each_game_and_a_seed_may_come_early():
    usual, plain = TextEnv(TABLE), TextEnv(TABLE, system_role=False, seed=7)
    for seed in (7, None):
        first = f"{usual.system_prompt}\n\n{usual.reset(seed)[0]}"
        assert plain.reset()[0] == first
        assert plain.messages() == [{"role": "user", "content": first}]


def test_each_game_of_a_batch_is_the_single_game_of_its_seed_and_is_dealt_again():
    seeds, finished = [4, 4, 5], 0
    batch, singles = TextVecEnv(TABLE, 3), [TextEnv(TABLE) for _ in seeds]
    firsts = [env.reset(seed)[0] for env, seed in zip(singles, seeds, strict=True)]
    assert batch.reset(seeds)[0] == firsts
    for step in range(30):
        rows = [2, 0] if step % 3 else [0, 1, 2]
        replies = {row: singles[row].sample_random_action() * bool(step % 5) for row in rows}
        results = batch.step(replies if step % 3 else list(replies.values()))
        for row, *result in zip(rows, *results, strict=True):
            expected = list(singles[row].step(replies[row]))
            if expected[2]:
                final = {"final_obs": expected[0], "final_info": expected[4]}
                expected[0], info = singles[row].reset()
                expected[4], finished = info | final, finished + 1
            assert result == expected
            assert batch.messages(row) == singles[row].messages()
    assert finished > 3


def test_bad_replies_to_a_batch_are_refused_before_any_game_moves():
    batch = TextVecEnv(TABLE, 2, autoreset=False, retries=0)
    with pytest.raises(ResetNeededError):
        batch.step(["", ""])
    good = f"Move: {batch.reset(0)[1][0]['legal_moves'][0]}"
    assert batch.step({1: "Hm."})[2].tolist() == [True]
    before = batch.states.records.tobytes(), batch.messages(0)
    for replies in ("ab", 3, [good], [good, 3], {0: good, 2: good}):
        with pytest.raises(InputError):
            batch.step(replies)
    with pytest.raises(ResetNeededError):
        batch.step([good, good])
    assert (batch.states.records.tobytes(), batch.messages(0)) == before
    assert batch.step({})[0] == []


def test_an_agent_is_sent_the_chat_that_it_was_trained_on_even_after_an_outage():
    env, sent = TextEnv(TABLE, shuffle=False), []

    def ask(messages):
        sent.append(messages)
        if len(sent) == 4:
            raise TimeoutError
        return "Hm." if len(sent) == 2 else first_move(messages[: 4 if len(sent) == 3 else None])

    agent = TextAgent(TABLE, ask, chat=True, shuffle=False)
    for _ in range(2):
        env.reset(0)
        while not env.states.over[0]:
            try:
                agent.act(env.states)
            except OutageError:
                continue
            if len(sent) == 3:
                env.step("Hm.")
            assert sent[-1] == env.messages()
            env.step(first_move(sent[-1][: 4 if len(sent) == 3 else None]))
    assert sent[3] == sent[4]


def test_in_an_arena_each_seat_has_its_own_chat_and_a_transcript_gives_it_back(tmp_path):
    table, sent = make_variant(TABLE, num_players=3), []
    agent = TextAgent(
        table, lambda chat: sent.append(chat) or first_move(chat), chat=True, transcripts=tmp_path
    )
    results = run_arena(table, {"random": "random", "model": agent}, deals=2)
    assert results.matches[0].opponent.forfeits == 0
    transcripts = list(read_transcripts(tmp_path))
    assert len(sent) == sum(len(each.exchanges) for each in transcripts)
    assert len({(each.row, each.seat) for each in transcripts}) > len({t.row for t in transcripts})
    for each in transcripts:
        said = [text for call in each.exchanges for text in (call.prompt, call.reply)]
        assert said[0].startswith(f"You are player_{each.seat}.")
        assert [each.system, *said[:-1]] in [[part["content"] for part in chat] for chat in sent]


def test_moves_are_shuffled_by_default():
    firsts = [TextEnv(TABLE).reset(seed)[1]["legal_moves"] for seed in range(5)]
    assert any((np.diff([TABLE.action(move) for move in moves]) < 0).any() for moves in firsts)
