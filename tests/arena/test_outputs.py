"""The command, its files, and going on after an interruption."""

import csv
import errno
import json
import shutil
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from arena_helpers import KUHN, clumsy, outputs, replayed, save_policy

import bunny_envs
from bunny_envs import InputError, make_agent
from bunny_envs.arena import html_report, print_results, read_game, run_arena
from bunny_envs.games import make_variant

SAMPLE = Path(__file__).parents[1] / "samples" / "arena-v1"
BASELINES = ["heuristic", "random"]


def rows_of(folder):
    with open(folder / "games.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def saved_blocks(folder):
    return {file.name: file.stat().st_ino for file in (folder / "blocks").iterdir()}


def interrupt_after(games):
    def progress(done, total):
        if done >= games:
            raise KeyboardInterrupt

    return progress


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_the_command_prints_tables_and_says_who_forfeited(bunny):
    run = bunny("arena", "dumb_bunny", *BASELINES, "arena_helpers:clumsy", "--deals", 30)
    assert run.status == 0
    for words in "180 games on 30 deals, seed 0", "Cross-play", "Rating", "Seat 1", "num_players=2":
        assert words in run.out
    assert "arena_helpers:clumsy forfeited" in run.out


def test_json_is_all_that_is_printed_and_records_the_run(bunny, tmp_path):
    agents = "arena_helpers:chatty", "random"
    flags = "--players", 3, "--set", "max_turns=90", "--deals", 4, "--seed", 5, "--json"
    run = bunny("arena", "dumb_bunny", *agents, *flags, "--out", tmp_path)
    data = json.loads(run.out)
    assert data == json.loads((tmp_path / "results.json").read_text())
    assert (data["seed"], data["deals"], data["games"]) == (5, 4, 12)
    assert data["variant"] == make_variant("dumb_bunny", num_players=3, max_turns=90).spec()
    assert data["versions"]["bunny-envs"] == bunny_envs.__version__
    assert set(data["matches"][0]["scores"][0]["win_rate"]) == {"mean", "low", "high"}


def test_the_command_refuses_bad_input_in_one_line(bunny):
    run = bunny("arena", "dumb_bunny", "random", "ismcts:lots")
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)


def test_a_row_alone_replays_its_game_in_the_aec_environment(tmp_path):
    run_arena("dumb_bunny", [clumsy, *BASELINES], num_players=3, deals=3, block=2, out=tmp_path)
    rows = rows_of(tmp_path)
    assert [int(row["index"]) for row in rows] == list(range(54))
    assert any(row["forfeiter"] for row in rows)
    for row in rows:
        env = bunny_envs.make(row["game"], **json.loads(row["options"]))
        env.reset(seed=int(row["seed"]))
        for action in row["actions"].split():
            env.step(int(action))
        if row["forfeiter"]:
            assert env.agent_selection == f"player_{row['forfeiter']}"
            assert not any(env.terminations.values())
        else:
            payoffs = [float(row[f"payoff_{seat}"]) for seat in range(3)]
            assert list(env.rewards.values()) == pytest.approx(payoffs)
        game = read_game(tmp_path, int(row["index"]))
        assert game.agents == tuple(row[f"agent_{seat}"] for seat in range(3))
        assert game.forfeit_reason == row["forfeit_reason"]


def test_a_rerun_plays_only_what_is_missing_and_ends_the_same(tmp_path):
    def run(name, **settings):
        run_arena(
            "dumb_bunny", [clumsy, "random"], deals=22, block=4, out=tmp_path / name, **settings
        )

    run("whole")
    with pytest.raises(KeyboardInterrupt):
        run("cut", progress=interrupt_after(24))
    kept = saved_blocks(tmp_path / "cut")
    assert len(kept) == 3
    assert read_game(tmp_path / "cut", 23).actions == read_game(tmp_path / "whole", 23).actions
    with pytest.raises(InputError, match="Rerun the arena"):
        read_game(tmp_path / "cut", 24)
    run("cut")
    assert kept.items() < saved_blocks(tmp_path / "cut").items()
    assert outputs(tmp_path / "cut") == outputs(tmp_path / "whole")


def test_more_deals_extend_a_run(tmp_path):
    for name, deals in ("grown", 10), ("grown", 23), ("whole", 23):
        run_arena(KUHN, [*BASELINES, "random"], deals=deals, block=4, out=tmp_path / name)
    assert outputs(tmp_path / "grown") == outputs(tmp_path / "whole")


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:300], lambda b: b"junk", lambda b: b[:200] + b"?" + b[201:]],
)
def test_a_damaged_block_is_played_again(damage, tmp_path):
    run_arena(KUHN, BASELINES, deals=40, block=20, out=tmp_path)
    before = outputs(tmp_path)
    file = tmp_path / "blocks" / "0-20.npz"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match="missing or damaged"):
        read_game(tmp_path, 79, KUHN)
    run_arena(KUHN, BASELINES, deals=40, block=20, out=tmp_path)
    assert outputs(tmp_path) == before


def test_a_full_disk_leaves_no_half_written_block(tmp_path, monkeypatch):
    def fill_up(file, **arrays):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_up)
    with pytest.raises(OSError, match="No space"):
        run_arena(KUHN, BASELINES, deals=4, out=tmp_path)
    assert saved_blocks(tmp_path) == {}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "differs in its seed"),
        ({"agents": BASELINES[::-1]}, "differs in its agents"),
        ({"max_turns": 50}, "differs in its options"),
        ({"game": KUHN}, "differs in its game"),
        ({"block": 3}, "differs in its block sizes"),
        ({"deals": 3}, "run of 4 deals"),
    ],
)
def test_another_run_cannot_take_over_a_folder(change, message, tmp_path):
    request = {"game": "dumb_bunny", "agents": BASELINES, "deals": 4, "out": tmp_path}
    run_arena(**request)
    before = outputs(tmp_path), (tmp_path / "plan.json").read_text()
    with pytest.raises(InputError, match=message):
        run_arena(**request | change)
    assert (outputs(tmp_path), (tmp_path / "plan.json").read_text()) == before


@pytest.mark.parametrize("as_object", [False, True])
def test_games_of_old_weights_are_not_mixed_with_new(as_object, tmp_path):
    variant = make_variant("dumb_bunny")

    def run(seed):
        file = save_policy(tmp_path / "net.safetensors", variant, seed)
        agent = make_agent(file, variant) if as_object else file
        run_arena(variant, [agent, "random"], deals=2, out=tmp_path / "out")

    run(0)
    run(0)
    with pytest.raises(InputError, match="differs in its weights or code"):
        run(1)


def test_a_folder_or_file_in_other_use_is_left_alone(tmp_path):
    (tmp_path / "results.json").write_text("mine")
    for out in tmp_path, tmp_path / "results.json":
        with pytest.raises(InputError, match=r"not by an arena|is a file"):
            run_arena(KUHN, BASELINES, deals=2, out=out)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_second_run_is_kept_out_of_a_folder_until_the_first_ends(tmp_path):
    run, refusals = partial(run_arena, KUHN, BASELINES, deals=2, out=tmp_path), []

    def intrude(done, total):
        with pytest.raises(InputError, match="Another run is using"):
            run()
        refusals.append(done)

    run(progress=intrude)
    assert refusals == [0, 4]
    assert run().plan.games == 4


@pytest.mark.parametrize("name", [".plan.json.0a1b2c3d.partial", ".lock"])
def test_what_a_killed_run_left_does_not_spoil_a_folder(name, tmp_path):
    (tmp_path / name).write_text("{")
    run_arena(KUHN, BASELINES, deals=2, out=tmp_path)
    assert len(rows_of(tmp_path)) == 4


def test_the_sample_of_format_1_still_opens_and_replays():
    rows = rows_of(SAMPLE)
    assert len(rows) == json.loads((SAMPLE / "results.json").read_text())["games"]
    for row in rows:
        game = read_game(SAMPLE, int(row["index"]))
        assert game.seed == int(row["seed"])
        assert replayed(game).payoffs()[0].tolist() == [float(row[f"payoff_{s}"]) for s in (0, 1)]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:50], "is damaged"),
        (lambda text: "[]", "not a bunny-envs file"),
        (lambda text: text.replace('"format": 1', '"format": 4'), "format version 4"),
        (lambda text: text.replace('"opponent": 1', '"opponent": 7'), "not listed"),
        (lambda text: text.replace('"dumb_bunny"', '"os:system"'), "not one of"),
    ],
)
def test_a_damaged_plan_is_refused(edit, message, tmp_path):
    plan = shutil.copytree(SAMPLE, tmp_path / "copy") / "plan.json"
    plan.write_text(edit(plan.read_text()))
    with pytest.raises(InputError, match=message):
        read_game(plan.parent, 0)


def test_a_game_that_is_not_there_is_refused(tmp_path):
    for index in -1, 4:
        with pytest.raises(InputError, match="games 0 to 3"):
            read_game(SAMPLE, index)
    with pytest.raises(InputError, match="not an arena's folder"):
        read_game(tmp_path, 0)


def test_the_report_draws_each_interval_and_fetches_nothing():
    results = run_arena(KUHN, [*BASELINES, "random"], deals=50, seed=9)
    page = Page(html_report(results))
    assert page.tags.count("circle") == 3 + 6 + 2  # ratings, sides of matches, seats
    assert page.tags.count("small") == 6  # cells of the matrix
    assert f"{results.score('heuristic', 'random #2').win_rate.mean:.1%}" in page.text
    assert all(words in page.text for words in ("seed 9", "max_turns=", bunny_envs.__version__))
    assert not {"href", "src"} & page.attributes


def test_names_of_agents_and_cards_stay_text(tmp_path, capsys):
    markup, formula = "<img src=x onerror=alert(1)>[/bold]", '=HYPERLINK("x"),\x1b[2J\n1'
    table = make_variant("kill_the_hippies").table
    cards = tmp_path / "cards.csv"
    cards.write_text(table.csv.replace(table.rows[0].name, "<script>card</script>", 1), "utf-8")

    def fails(observations, masks):
        raise type("=Error", (Exception,), {})("</p><script>reason</script>")

    agents = {markup: "heuristic", formula: "random", "@fails": fails}
    results = run_arena("kill_the_hippies", agents, cards=cards, deals=2, out=tmp_path / "out")
    page = Page((tmp_path / "out" / "report.html").read_text("utf-8"))
    assert not {"img", "script"} & set(page.tags)
    for text in markup, "<script>card</script>", "</p><script>reason</script>":
        assert text in page.text

    rows = rows_of(tmp_path / "out")
    assert {row["agent_0"] for row in rows} == {markup, '\'=HYPERLINK("x"), [2J 1', "'@fails"}
    assert {row["forfeit_reason"][:7] for row in rows} == {"", "'=Error"}

    print_results(results)
    shown = capsys.readouterr().out
    assert "[/bold]" in shown
    assert "\x1b[2J" not in shown
