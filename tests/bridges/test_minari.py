"""Recorded datasets, as Minari reads them."""

import itertools
import signal
import subprocess
import sys
import time

import minari
import numpy as np
import pytest
from checkout import ROOT
from gymnasium.spaces import flatten
from minari.data_collector import EpisodeBuffer

import bunny_envs
from bunny_envs import InputError, States
from bunny_envs.bridges.minari import record, storage
from bunny_envs.envs.encoders import Encoder
from bunny_envs.games import make_variant, variant_from_spec

KUHN, HIGH_CARD = "examples.kuhn_poker:GAME", "examples.high_card:GAME"


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return tmp_path


def facts_of(dataset):
    return list(dataset.storage.get_episode_metadata(dataset.episode_indices))


def games_of(dataset):
    """Each game, as its episodes by seat."""
    games = []
    for episode, facts in zip(dataset, facts_of(dataset), strict=True):
        if facts["starts_game"]:
            games.append({})
        assert facts["total_steps"] == len(episode)
        games[-1][facts["seat"]] = episode
    return games


def first_legal(observations, masks):
    return masks.argmax(axis=1)


@pytest.mark.parametrize(
    ("game", "encoder", "games", "options"),
    [
        (KUHN, "flat", 60, {}),
        (KUHN, "dict", 15, {}),
        (HIGH_CARD, "flat", 40, {}),
        ("dumb_bunny", "history:4", 5, {"num_players": 3}),
        ("dumb_bunny", "dict", 3, {}),
    ],
)
def test_each_episode_is_its_own_seats_view_of_a_real_game(game, encoder, games, options):
    record(game, "random", "test-v0", games=games, seed=5, encoder=encoder, **options)
    dataset = minari.load_dataset("test-v0")
    variant = make_variant(game, **options)
    encoding, states = Encoder(variant, encoder), States(variant, 1, log=True)
    assert dataset.observation_space == encoding.space()
    assert dataset.action_space.n == variant.num_actions
    assert dataset.total_steps == sum(map(len, dataset))
    recorded = games_of(dataset)
    assert len(recorded) == games

    def check_view(episode, step, seat):
        seen = encoding.vectors(states, [0], [seat])[0]
        assert (encoding.flatten(episode.observations)[step] == seen).all()
        assert (episode.infos["action_mask"][step] == states.masks()[0]).all()

    for number, episodes in enumerate(recorded):
        states.start(5, episodes=number)
        steps = dict.fromkeys(episodes, 0)
        while not states.over[0]:
            seat = int(states.movers[0])
            check_view(episodes[seat], steps[seat], seat)
            states.play([episodes[seat].actions[steps[seat]]])
            steps[seat] += 1
        for seat, episode in episodes.items():
            check_view(episode, steps[seat], seat)
            before = steps[seat] - 1
            assert len(episode.infos["action_mask"]) == steps[seat] + 1
            assert episode.rewards.tolist() == [0] * before + [states.payoffs()[0, seat]]
            assert episode.terminations.tolist() == [False] * before + [True]
            assert episode.truncations.tolist() == [False] * steps[seat]


def test_a_seat_that_never_moved_has_no_episode():
    dataset = record(HIGH_CARD, first_legal, games=20)  # the first seat folds at once
    assert [facts["seat"] for facts in facts_of(dataset)] == [0] * 20


def test_the_metadata_names_the_table_and_each_episodes_agent(root):
    agents = ["heuristic", first_legal, "heuristic"]
    dataset = record("dumb_bunny", agents, games=3, seed=2, num_players=3, max_turns=9)
    about = dataset.storage.metadata["bunny_envs"]
    wanted = make_variant("dumb_bunny", num_players=3, max_turns=9)
    assert variant_from_spec(about, "the dataset").spec() == wanted.spec()
    assert (about["format_version"], about["seed"], about["games"]) == (2, 2, 3)
    assert about["agents"] == ["heuristic", "first_legal", "heuristic"]
    for episode, facts in zip(dataset, facts_of(dataset), strict=True):
        assert facts["agent"] == about["agents"][facts["seat"]]
        assert facts["stalled"]
        if facts["seat"] == 1:
            assert (episode.actions == episode.infos["action_mask"][:-1].argmax(axis=1)).all()
    assert list(minari.list_local_datasets()) == ["dumb_bunny-v0/heuristic_first_legal-v0"]
    assert [path.name for path in root.iterdir()] == ["dumb_bunny-v0"]


@pytest.mark.parametrize("decisions", [1, 2, 75])
def test_a_budget_of_decisions_ends_with_the_deal_that_reaches_it(decisions):
    def with_a_jack(observations, masks):  # so that the deal decides a game's length
        return 1 - observations[:, 2].astype(int)

    def lengths(dataset):
        return [sum(map(len, game.values())) for game in games_of(dataset)]

    reports = []
    cut = record(KUHN, with_a_jack, decisions=decisions, progress=lambda *r: reports.append(r))
    every = lengths(record(KUHN, with_a_jack, "all-v0", games=decisions // 2 + 20))
    assert set(every) == {2, 3}
    assert lengths(cut) == every[: np.searchsorted(np.cumsum(every), decisions) + 1]
    assert reports == sorted(reports)
    assert reports[-1] == (decisions, decisions)


def test_a_seed_fixes_the_data_even_of_an_agent_that_draws_on_numpy():
    def noisy(observations, masks):
        return np.random.randint(2, size=len(masks))

    def stored(name, seed):
        dataset = record(KUHN, [noisy, "random"], name, games=50, seed=seed)
        return (dataset.storage.data_path / storage.FILE_NAME).read_bytes()

    first = stored("a-v0", 1)
    time.sleep(1)  # HDF5 would store the time
    assert first == stored("b-v0", 1) != stored("c-v0", 2)


def test_episodes_that_share_their_arrays_can_be_labelled_extended_and_combined(monkeypatch):
    monkeypatch.setattr(storage, "_REMEMBERED", 20)
    dataset = record(KUHN, first_legal, "one-v0", games=30)
    dataset.storage.update_episode_metadata([{"label": number} for number in range(60)])
    assert [facts["label"] for facts in facts_of(dataset)] == list(range(60))
    parts = {key: value for key, value in vars(dataset[59]).items() if key != "id"}
    dataset.update_dataset_from_buffer([EpisodeBuffer(**parts)])
    both = minari.combine_datasets([dataset, record(KUHN, "random", games=1)], "both-v0")
    assert len(both) == 63
    assert (both[60].observations == dataset[59].observations).all()


def test_an_agents_memory_begins_afresh_for_every_game():
    begun = []

    class Counter(bunny_envs.Agent):
        encoder = "history:2"

        def begin(self, rows):
            begun.extend(rows)

        def choose(self, states, rows):
            return first_legal(self.observe(states, rows), states.masks(rows))

    record(KUHN, [Counter(make_variant(KUHN)), "random"], games=25)
    assert len(begun) == 25


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["random", "random", "random"], "one for each seat"),
        (["randon"], "Did you mean 'random'"),
        (["random", "--games", 0], "games must be a whole number"),
        (["random", "--decisions", 10**10], "decisions must be a whole number"),
        (["random", "--games", 1, "--decisions", 1], "not both"),
        (["random", "--encoder", "flatt"], "Did you mean 'flat'"),
        (["random", "--players", 3], "seats 2 players"),
        (["random", "--id", "no-version"], "looks like name-v0"),
        (["random", "--id", "../outside-v0"], "looks like name-v0"),
        (["random", "--id", "a" * 300 + "-v0"], "at most 200"),
        (["random", "--id", "data/mine-v0"], "namespace data"),
    ],
)
def test_bad_input_is_refused_with_nothing_written(arguments, message, bunny, root):
    status, _, error = bunny("record", KUHN, *arguments)
    assert status == 2
    assert message in error
    assert not list(root.iterdir())


def test_the_command_records_and_then_refuses_to_overwrite(bunny, root):
    arguments = "record", KUHN, "heuristic", "random", "--games", 7, "--set", "max_turns=5"
    status, out, _ = bunny(*arguments)
    assert status == 0
    assert "7 games, as 14 episodes" in out
    files = {path: path.read_bytes() for path in root.rglob("*.*")}
    status, _, error = bunny(*arguments, "--seed", 1)
    assert status == 2
    assert "kuhn_poker-v0/heuristic_random-v0 already exists" in error
    assert {path: path.read_bytes() for path in root.rglob("*.*")} == files


@pytest.mark.parametrize(
    ("fault", "message"),
    [(lambda masks: 1 / 0, "ZeroDivisionError"), (lambda masks: masks[:, 0] + 6, "is illegal")],
)
def test_a_failing_agent_is_named_and_its_finished_games_are_kept_apart(fault, message, root):
    def failing_after(count):
        calls = itertools.count()

        def brittle(observations, masks):
            return masks.argmax(axis=1) if next(calls) < count else fault(masks)

        with pytest.raises(InputError, match=f"The agent brittle failed.*{message}") as caught:
            record(KUHN, ["random", brittle], "mine-v3", games=100)
        return getattr(caught.value, "__notes__", [])

    assert failing_after(0) == []
    assert not list(root.iterdir())
    for version in (0, 1):
        assert failing_after(4) == [
            f"The first 8 games are kept, as the dataset mine_unfinished-v{version}."
        ]
    kept = minari.load_dataset("mine_unfinished-v1")
    whole = record(KUHN, ["random", first_legal], "mine-v3", games=100)
    assert [d.storage.metadata["bunny_envs"]["finished"] for d in (kept, whole)] == [False, True]
    assert (len(kept), kept.total_steps) == (16, sum(map(len, kept)))
    for ours, theirs in zip(kept, whole, strict=False):
        assert np.array_equal(ours.observations, theirs.observations)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_inside_a_destructor_stops_it_and_keeps_whole_games(
    number, bunny, root, monkeypatch
):
    class Doomed:
        def __del__(self):
            signal.raise_signal(number)

    types = storage._types
    monkeypatch.setattr(storage, "_types", lambda dtype: Doomed() and types(dtype))
    before = signal.signal(number, signal.SIG_DFL)
    try:
        status, _, error = bunny("record", KUHN, "random", "--games", 5, "--id", "a-v0")
    finally:
        assert signal.signal(number, before) == signal.SIG_DFL
    assert (status, "a_unfinished-v0" in error) == (130, True)
    assert [path.name for path in root.iterdir()] == ["a_unfinished-v0"]
    assert len(games_of(minari.load_dataset("a_unfinished-v0"))) == 1


def test_a_full_disk_at_any_point_gives_one_error_and_leaves_nothing(root):
    """In a process of its own, since a limit on the size of files stands in for the disk."""
    pytest.importorskip("resource")
    code = """
import os, resource
from bunny_envs.bridges.minari import record, storage
storage._CACHE_BYTES = 2**12  # so that HDF5 reads back what it could not write
whole = record("dumb_bunny", "random", "a-v0", games=6).storage.data_path / storage.FILE_NAME
size = whole.stat().st_size
for limit in [100, *range(size - 1, 0, -size // 9)]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        record("dumb_bunny", "random", "b-v0", games=6)
    except OSError as error:
        print(error.strerror)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["File too large"] * 10
    assert "Traceback" not in done.stderr
    assert [path.name for path in root.iterdir()] == ["a-v0"]


def test_a_combined_dataset_still_says_who_played_and_who_saw_hidden_cards():
    class Oracle(bunny_envs.Agent):
        sees_hidden_cards = True

        def choose(self, states, rows):
            return states.masks(rows).argmax(axis=1)

    variant = make_variant("dumb_bunny", max_turns=6)
    seeing = record(variant, ["pretrained-1", Oracle(variant)], "a-v0", games=2)
    assert seeing.storage.metadata["bunny_envs"]["sees_hidden_cards"] == [False, True]
    assert seeing.storage.metadata["algorithm_name"] == "pretrained-1, Oracle (sees hidden cards)"
    assert [facts["sees_hidden_cards"] for facts in facts_of(seeing)] == [False, True] * 2

    both = minari.combine_datasets([seeing, record(variant, "random", games=1)], "both-v0")
    keys = "seat", "agent", "sees_hidden_cards", "starts_game", "stalled"
    told = [tuple(episode.infos[key][-1] for key in keys) for episode in both]
    assert told == [
        *[(0, b"pretrained-1", False, True, True), (1, b"Oracle", True, False, True)] * 2,
        *[(0, b"random", False, True, True), (1, b"random", False, False, True)],
    ]
    assert len(both.filter_episodes(lambda episode: episode.infos["seat"][0] == 1)) == 3
    with pytest.raises(ValueError, match="different values for `env_spec`"):
        minari.combine_datasets([both, record("dumb_bunny", "random", "b-v0", games=1)], "c-v0")


def test_a_users_agent_is_marked_only_in_a_game_with_no_resampling():
    class Mine(bunny_envs.Agent):
        def choose(self, states, rows):
            return states.masks(rows).argmax(axis=1)

    for game, marked in (HIGH_CARD, True), (KUHN, False):
        dataset = record(game, [Mine(make_variant(game)), first_legal], games=1)
        assert dataset.storage.metadata["bunny_envs"]["sees_hidden_cards"] == [marked, False]
        assert dataset[0].infos["sees_hidden_cards"][0] == marked


def test_the_recovered_environment_has_the_datasets_table_and_collects_more(tmp_path):
    cards = tmp_path / "cards.csv"
    cards.write_text(make_variant("kill_the_hippies").table.csv.replace("Megaphone", "Bullhorn"))
    options = {"num_players": 3, "max_turns": 4, "cards": cards}
    dataset = record("kill_the_hippies", "random", "a-v0", games=1, **options)
    cards.unlink()
    env = minari.DataCollector(dataset.recover_environment(seat=2), record_infos=True)
    assert "play Bullhorn" in env.unwrapped.variant.action_names
    assert env.observation_space == dataset.observation_space
    (_, info), over, before = env.reset(seed=0), False, len(dataset)
    while not over:
        _, _, over, truncated, info = env.step(info["action_mask"].argmax())
        assert not truncated
    env.add_to_dataset(dataset)
    assert minari.load_dataset("a-v0")[before].infos["seat"][0] == 2


def test_an_outside_game_is_recovered_only_when_the_caller_names_it():
    dataset = record(HIGH_CARD, "random", games=1)
    with pytest.raises(InputError, match="outside game"):
        dataset.recover_environment()
    assert dataset.recover_environment(game=HIGH_CARD).action_space == dataset.action_space


@pytest.mark.parametrize("game", ["dumb_bunny", KUHN])
def test_a_dict_dataset_flattens_as_the_flat_one_even_when_combined(game):
    fields, flat = (record(game, "random", f"{e}-v0", games=1, encoder=e) for e in ("dict", "flat"))
    minari.combine_datasets([fields, fields], "both-v0")
    for dataset in (fields, minari.load_dataset("both-v0")):
        seen = {key: part[1] for key, part in dataset[0].observations.items()}
        assert np.array_equal(flatten(dataset.observation_space, seen), flat[0].observations[1])


def test_minaris_command_lists_shows_and_combines_with_no_import_of_ours():
    record("dumb_bunny", "random", "a-v0", games=1, encoder="dict", max_turns=3)
    code = """
from minari.cli import app
for words in "combine a-v0 a-v0 --dataset-id b-v0", "show a-v0", "list local":
    app(words.split(), standalone_mode=False)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "bunny_envs/dumb_bunny-v0" in printed
    assert "Number of datasets: 2" in printed


def test_a_version_2_sample_opens(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(ROOT / "tests/samples/dataset-v2"))
    dataset = minari.load_dataset("sample-v0")
    assert [episode.infos["agent"][0] for episode in dataset] == [b"heuristic", b"random"]
    space = dataset.recover_environment().observation_space
    assert list(space) == list(dataset.observation_space) != sorted(space)


def test_a_second_recording_of_one_id_is_refused_and_a_killed_one_is_cleared(root):
    left = root / ".mine-v0.partial" / "dataset" / "data"
    left.mkdir(parents=True)
    (left / "metadata.json").write_text("{")

    def rival(done, total):
        assert minari.list_local_datasets() == {}
        with pytest.raises(InputError, match="Another run"):
            record(KUHN, "random", "mine-v0", games=1)

    assert len(record(KUHN, "random", "mine-v0", games=2, progress=rival)) == 4
    assert [path.name for path in root.iterdir()] == ["mine-v0"]
