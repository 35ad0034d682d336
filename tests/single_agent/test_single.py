"""One seat against agents, through Gymnasium."""

import copy
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import bunny_envs
from bunny_envs import IllegalActionError, InputError, ResetNeededError
from bunny_envs.single_agent import make_single_vec

KUHN = "examples.kuhn_poker:GAME"
PASS, BET = 0, 1


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def unplayed(make=bunny_envs.make_single, *arguments):
    """Seat 0's first action uses up the game's only turn, so seat 1 never moves."""
    return make(KUHN, *arguments, seat=1, max_turns=1)


def play_out(env, info):
    """Every step's result to the end of the game, taking the first legal action."""
    steps = [env.step(info["action_mask"].argmax())]
    while not steps[-1][2]:
        steps.append(env.step(steps[-1][4]["action_mask"].argmax()))
    return steps


@pytest.mark.parametrize("game", bunny_envs.GAMES)
@pytest.mark.parametrize("encoder", ["flat", "history"])
def test_the_learner_sees_its_own_seat_of_the_aec_game_and_gets_its_own_payoff(game, encoder):
    options = {"num_players": 3, "encoder": encoder, "max_turns": 60}
    single, env = (
        bunny_envs.make_single(game, first_legal, **options),
        bunny_envs.make(game, **options),
    )
    for seed in (0, None, None):
        env.reset(seed)
        observation, info = single.reset(seed=seed)
        learner, ended = f"player_{info['seat']}", False
        while not any(env.terminations.values()):
            view = env.last()[0]
            action = view["action_mask"].argmax()
            if env.agent_selection == learner:
                assert np.array_equal(observation, view["observation"])
                assert np.array_equal(info["action_mask"], view["action_mask"])
                assert np.array_equal(single.action_masks(), view["action_mask"])
                assert np.array_equal(single.state(), env.state())
                assert single.describe() == env.describe(learner)
                observation, reward, ended, _, info = single.step(action)
                assert ended or reward == 0
            env.step(action)
        if not ended:
            observation, reward, ended, _, info = single.step(0)
        assert (reward, info["stalled"]) == (env.rewards[learner], env.infos[learner]["stalled"])
        assert np.array_equal(observation, env.observe(learner)["observation"])
        assert ended
        assert np.flatnonzero(info["action_mask"]).tolist() == [0]


def test_the_compiled_heuristic_plays_as_the_heuristic_agent_does():
    class Asked(type(bunny_envs.make_agent("heuristic", bunny_envs.make("dumb_bunny")))):
        pass

    fast = bunny_envs.make_single("dumb_bunny", "heuristic", num_players=3)
    slow = bunny_envs.make_single("dumb_bunny", Asked(fast.variant), num_players=3)
    np.testing.assert_equal(*(play_out(env, env.reset(seed=1)[1]) for env in (fast, slow)))


def test_the_random_opponent_picks_evenly():
    observations, _ = make_single_vec(KUHN, 2000, "random", seat=1).reset(seed=0)
    assert observations[:, 5:7].mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.04)


@pytest.mark.parametrize(
    ("seat", "shares"), [(None, [1 / 3] * 3), (2, [0, 0, 1]), ("player_1", [0, 1, 0])]
)
def test_the_seat_is_fixed_or_drawn_for_each_game(seat, shares):
    env = bunny_envs.make_single("dumb_bunny", num_players=3, seat=seat)
    seats = Counter(env.reset(seed=None if game else 0)[1]["seat"] for game in range(900))
    assert [seats[number] / 900 for number in range(3)] == pytest.approx(shares, abs=0.05)


def test_a_game_that_ends_before_the_learner_moves_pays_at_the_first_step():
    env = unplayed()
    _, info = env.reset(seed=0)
    assert (info["action_mask"].tolist(), info["stalled"]) == ([1, 0], False)
    _, reward, terminated, _, info = env.step(BET)
    assert (reward, terminated, info["stalled"]) == (-1, True, True)


@pytest.mark.parametrize("name", ["heuristic", "ismcts:5", first_legal])
def test_an_agent_can_take_the_dummy_step(name):
    env = unplayed()
    env.reset(seed=0)
    assert env.step(bunny_envs.make_agent(name, env).act(env))[1:3] == (-1, True)


@pytest.mark.parametrize("opponent", ["random", "ismcts:3", ["random", "heuristic"]])
def test_a_seed_fixes_the_opponents_too_and_a_copy_plays_on_alike(opponent):
    env = bunny_envs.make_single("dumb_bunny", opponent, max_turns=30)
    _, info = env.reset(seed=np.int64(3))
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    game = play_out(env, info)
    env.reset(seed=3)
    for other in (*twins, env):
        np.testing.assert_equal(play_out(other, info), game)


@pytest.mark.parametrize("action", [0, -1, 2**70, 1.0, True, None])
def test_a_refused_action_changes_nothing(action):
    env = bunny_envs.make_single("dumb_bunny", "random")
    _, info = env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(IllegalActionError):
        env.step(action)
    np.testing.assert_equal(play_out(env, info), play_out(twin, info))


def test_a_step_needs_a_game_in_progress():
    env = bunny_envs.make_single("dumb_bunny", on_illegal="forfeit")
    with pytest.raises(ResetNeededError):
        env.step(0)
    env.reset(seed=0)
    assert env.step(0)[1:3] == (-1, True)
    with pytest.raises(ResetNeededError):
        env.step(0)


def test_an_opponent_that_breaks_the_rules_stops_play_rather_than_give_wins_away():
    env = bunny_envs.make_single(KUHN, lambda observations, masks: np.array([7]), seat=0)
    env.reset(seed=0)
    with pytest.raises(InputError, match=r"An opponent broke the rules.*Action 7"):
        env.step(BET)
    with pytest.raises(ResetNeededError):
        env.step(BET)
    env.set_opponents("random")
    env.reset()
    assert env.step(BET)[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponents": "heurestic"}, "Did you mean 'heuristic'"),
        ({"opponents": []}, "number of opponents"),
        ({"opponents": bunny_envs.make_agent("random", bunny_envs.make(KUHN))}, "kuhn_poker"),
        ({"seat": 2}, "from 0 to 1"),
        ({"seat": "player_2"}, "player_1, random"),
        ({"render_mode": "text"}, "ansi"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(InputError, match=message):
        bunny_envs.make_single("dumb_bunny", **options)


def test_rendering_shows_the_learners_view():
    env = gymnasium.make("bunny_envs/dumb_bunny-v0", render_mode="ansi_list")
    env.reset(seed=0)
    assert env.render() == [env.unwrapped.describe()]


def test_neither_rendering_nor_a_refusal_shows_the_learner_a_hidden_card():
    def told(env):
        with pytest.raises(IllegalActionError) as refusal:
            env.step(env.action_masks().argmin())
        return env.render(), env.describe(), str(refusal.value)

    env = bunny_envs.make_single("evil_baby_orphanage", render_mode="ansi", max_turns=12)
    _, info = env.reset(seed=0)
    while not env.states.over[0]:
        twin = copy.deepcopy(env)
        twin.states.resample(info["seat"], 0)
        assert not np.array_equal(twin.state(), env.state())
        assert told(twin) == told(env)
        info = env.step(info["action_mask"].argmax())[4]


@pytest.mark.parametrize("make", [bunny_envs.make_single, make_single_vec, bunny_envs.make_sb3])
def test_no_other_thread_gets_in_during_a_reset_or_a_step(make):
    free = []

    def opponent(observations, masks):
        free.append(other.submit(env.states.lock.acquire, blocking=False).result())
        assert not any(free)
        return np.full(len(masks), PASS)

    with ThreadPoolExecutor(1) as other:
        for seat in (0, 1):  # the opponent moves in the step, then in the reset
            env = make(KUHN, opponents=opponent, seat=seat)
            env.reset()
            env.step(BET if make is bunny_envs.make_single else np.full(env.num_envs, BET))
    assert len(free) >= 2


def shown(infos):
    """Vector infos without the entries that their `_key` marks as absent."""
    return {
        key: shown(value) if isinstance(value, dict) else list(value[infos[f"_{key}"]])
        for key, value in infos.items()
        if not key.startswith("_")
    }


@pytest.mark.parametrize(
    ("encoder", "limit"), [("flat", None), ("dict", -1), ("history", None), ("flat", 4)]
)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_vector_equals_gymnasiums_own_over_single_environments(mode, encoder, limit):
    name = "bunny_envs/dumb_bunny-v0"
    options = {
        "opponents": ["random", "heuristic", first_legal],
        "max_turns": 7,
        "encoder": encoder,
        "max_episode_steps": limit,
        "disable_env_checker": True,
    }
    ours = gymnasium.make_vec(name, 5, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(name, 5, "sync", {"autoreset_mode": mode}, **options)
    assert not isinstance(ours, type(theirs))
    assert ours.metadata["autoreset_mode"] == mode
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    _, infos = ours.reset(seed=0)
    theirs.reset(seed=ours.seeds)
    endings = 0
    for _ in range(30):
        actions = infos["action_mask"].argmax(axis=1)
        (*results, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        ended = results[2] | results[3]
        if mode != AutoresetMode.SAME_STEP:
            their_infos["action_mask"][results[2], 0] = 1  # a policy is still asked in these rows
        np.testing.assert_equal([*results, shown(infos)], [*expected, shown(their_infos)])
        endings += ended.sum()
        if mode == AutoresetMode.DISABLED and ended.any():
            with pytest.raises(ResetNeededError, match="reset_mask"):
                ours.step(actions)
            observations, infos = ours.reset(options={"reset_mask": ended})
            np.testing.assert_equal(observations, theirs.reset(options={"reset_mask": ended})[0])
    assert endings > 10


def test_a_truncated_game_ignores_its_next_action_and_asks_no_opponent():
    asked = []

    def opponent(observations, masks):
        asked.append(len(masks))
        return masks.argmax(axis=1)

    vec = make_single_vec("dumb_bunny", 2, opponent, seat=0, max_episode_steps=1)
    _, infos = vec.reset(seed=0)
    _, rewards, terminations, truncations, infos = vec.step(infos["action_mask"].argmax(axis=1))
    assert (truncations.all(), terminations.any(), rewards.any()) == (True, False, False)
    asked.clear()
    assert not vec.step(infos["action_mask"].argmin(axis=1))[3].any()
    assert not asked


@pytest.mark.parametrize("limit", [0, -2, 1.5, True])
def test_a_bad_time_limit_is_refused(limit):
    with pytest.raises(InputError, match="max_episode_steps"):
        make_single_vec(KUHN, 2, max_episode_steps=limit)


def test_partial_resets_and_lists_of_seeds_equal_gymnasiums_own():
    ours, theirs = (
        gymnasium.make_vec("bunny_envs/dumb_bunny-v0", 3, mode) for mode in (None, "sync")
    )
    some = {"reset_mask": np.array([True, False, True])}
    every = {"reset_mask": np.ones(3, bool)}
    resets = [([1, 2, 3], every), ([None] * 3, {}), ([7, None, 8], {}), ([None, 5, 6], some)]
    for seed, options in [*resets, (None, some), (None, {})]:
        np.testing.assert_equal(
            *(vec.reset(seed=seed, options=dict(options))[0] for vec in (ours, theirs))
        )
    assert ours.seeds == [7, 2, 6]


def test_one_seed_with_a_reset_mask_deals_that_seeds_games_in_the_masked_rows():
    vec, mask = make_single_vec("dumb_bunny", 3), np.array([False, True, False])
    wanted, before = vec.reset(seed=4)[0], vec.reset(seed=5)[0]
    assert vec.np_random_seed == 5
    after, _ = vec.reset(seed=4, options={"reset_mask": mask})
    assert np.array_equal(after, np.where(mask[:, None], wanted, before))


@pytest.mark.parametrize("mask", [np.array([0, 0, 1], np.int8), [2], [True], np.ones((3, 1), bool)])
def test_a_reset_mask_is_a_boolean_for_each_game(mask):
    vec = make_single_vec("dumb_bunny", 3)
    with pytest.raises(ResetNeededError):
        vec.reset(options={"reset_mask": np.array([True, False, False])})
    vec.reset(seed=0)
    before = vec.state()
    with pytest.raises(InputError, match="3 booleans"):
        vec.reset(options={"reset_mask": mask})
    assert np.array_equal(vec.state(), before)


@pytest.mark.parametrize("make", [bunny_envs.make_single, make_single_vec])
def test_an_assigned_generator_decides_the_deals(make):
    def deals(seed):
        env = make("dumb_bunny")
        env.np_random = np.random.default_rng(seed)
        return [env.reset()[0].tobytes() for _ in range(2)]

    assert deals(0) == deals(0)
    assert len({*deals(0), *deals(1)}) == 4


def test_the_vector_calls_and_sets_for_each_game_as_gymnasiums_own_does():
    ours, theirs = (
        gymnasium.make_vec("bunny_envs/dumb_bunny-v0", 2, mode, render_mode="ansi")
        for mode in (None, "sync")
    )
    for vec in (ours, theirs):
        vec.reset(seed=[0, 1])
        vec.set_attr("label", ["a", "b"])
    for name in ("action_masks", "state", "render", "label", "action_space", "action_names"):
        np.testing.assert_equal(ours.call(name), theirs.get_attr(name))
    with pytest.raises(InputError, match="share render_mode"):
        ours.set_attr("render_mode", ["ansi", None])


def test_success_is_a_won_game_and_shows_only_at_its_end():
    env, found = bunny_envs.make_single("dumb_bunny", first_legal), set()
    vec = make_single_vec(KUHN, 50, first_legal, seat=1)
    for seed in range(6):
        *steps, last = play_out(env, env.reset(seed=seed)[1])
        assert not any(step[4]["is_success"] for step in steps)
        found.add((last[1], last[4]["is_success"]))
    assert found == {(1, True), (-1, False)}
    vec.reset(seed=0)
    _, rewards, _, _, infos = vec.step(np.full(50, PASS))
    assert set(zip(rewards, infos["is_success"], strict=True)) == {(0.5, True), (-0.5, False)}
    assert not vec.step(np.full(50, PASS))[4]["is_success"].any()


def test_an_id_with_its_module_works_where_nothing_has_imported_us():
    script = "import gymnasium; gymnasium.make('bunny_envs:bunny_envs/dumb_bunny-v0')"
    assert subprocess.call([sys.executable, "-c", script]) == 0


def test_the_vector_pays_each_unplayed_game_once():
    vec = unplayed(make_single_vec, 2)
    vec.reset(seed=0)
    assert [vec.step([PASS, BET])[1].tolist() for _ in range(3)] == [[-1, -1], [0, 0], [-1, -1]]


def test_gymnasiums_vector_wrappers_work():
    vec = gymnasium.wrappers.vector.RecordEpisodeStatistics(make_single_vec(KUHN, 4, seat=0))
    vec = gymnasium.wrappers.vector.NormalizeObservation(vec)
    vec.reset(seed=0)
    _, rewards, _, _, infos = vec.step(np.full(4, BET))
    assert infos["episode"]["r"].tolist() == rewards.tolist()
