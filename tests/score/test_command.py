"""`bunny score` and `run_score`, on a small share of the protocol's games."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from arena_helpers import first_legal, save_policy
from markdown_it import MarkdownIt

from bunny_envs import InputError, make_agent
from bunny_envs.exact import exploitability
from bunny_envs.games import make_variant
from bunny_envs.score import Scorecard, benchmark_tasks, run_score, to_latex, to_markdown, to_svg
from bunny_envs.score.entries import TaskEntry

pytestmark = pytest.mark.usefixtures("no_search_opponents")

TASK, LARGER = "dumb_bunny-2p", "dumb_bunny-4p"
VARIANT = benchmark_tasks()[TASK].variant
SAMPLE = Path(__file__).parent.parent / "samples" / "score-v1"
QUICK = {"fraction": 0.005, "search": False}
FLAGS = "--fraction", 0.005, "--no-search"


def figures(card):
    """All but the timings."""
    return card.score, [task.model_dump(exclude={"runs"}) for task in card.tasks]


@pytest.fixture(scope="module")
def card(no_search_opponents):
    return run_score("heuristic", tasks="dumb_bunny", **QUICK)


def test_the_command_prints_a_verdict_and_writes_four_reports(bunny, tmp_path, card):
    done = bunny("score", "heuristic", "--task", "dumb_bunny", *FLAGS, "--out", tmp_path)
    assert done.status == 0
    assert done.out.startswith(f"heuristic scores {card.score.mean:.1f} [")
    assert "on 2 tasks of the suite" in done.out
    assert "0.005 times the usual games" in done.out
    assert figures(Scorecard.load(tmp_path)) == figures(card)
    assert json.loads((tmp_path / "score.json").read_text())["protocol"] == 2
    for ending in ("md", "tex", "svg"):
        assert LARGER in (tmp_path / f"score.{ending}").read_text().replace("\\_", "_")


def test_a_baseline_goes_on_in_a_folder_of_its_own_name(bunny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLE, "heuristic")
    done = bunny("score", "heuristic", "--task", TASK, *FLAGS, "--out", "heuristic")
    assert done.out.startswith("heuristic scores")


def test_a_tasks_figures_follow_from_its_matches(card):
    for task in card.tasks:
        rates = [score.win_rate.mean for score in task.runs[0].opponents.values()]
        assert task.mean.mean == pytest.approx(sum(rates) / len(rates))
        assert task.worst.mean == min(rates) == task.opponents[task.hardest].mean
        assert (task.score.mean > 50) == (task.mean.mean > task.par)
        assert task.search_gain is None
    assert card.score.mean == pytest.approx(sum(task.score.mean for task in card.tasks) / 2)
    assert [len(task.opponents) for task in card.tasks] == [4, 5]
    assert not card.whole


@pytest.mark.slow
def test_a_task_has_the_same_games_alone_and_on_any_workers(card):
    alone = run_score("heuristic", tasks=[TASK], workers=2, **QUICK)
    assert figures(alone)[1] == figures(card)[1][:1]
    assert figures(run_score("heuristic", tasks=[TASK], seed=1, **QUICK)) != figures(alone)


def test_stronger_agents_score_higher():
    weak, strong = (
        run_score(agent, tasks=TASK, fraction=0.02, search=False).score
        for agent in ("random", "pretrained-1")
    )
    assert weak.high < 20 < 50 < strong.low


def test_search_is_played_once_and_only_against_an_agent_with_a_value(tmp_path, monkeypatch):
    assert run_score("random", tasks=TASK, fraction=0.005).tasks[0].search_gain is None
    (task,) = run_score("pretrained-1", tasks=TASK, fraction=0.005, out=tmp_path).tasks
    assert task.search_gain.low < task.search_gain.mean < task.search_gain.high
    assert task.runs[0].pretrained == "pretrained-1"
    monkeypatch.setattr("bunny_envs.agents.LookaheadAgent.choose", None)
    assert run_score("pretrained-1", tasks=TASK, fraction=0.005, out=tmp_path).tasks == (task,)


def test_weights_find_their_own_tasks_and_count_as_seeds(tmp_path):
    files = [
        save_policy(tmp_path / f"{name}-{seed}.safetensors", benchmark_tasks()[name].variant, seed)
        for seed in range(2)
        for name in (LARGER, TASK)
    ]
    card = run_score(files, name="mine", **QUICK)
    assert (card.name, card.seeds) == ("mine", 2)
    assert [run.agent for run in card.tasks[0].runs] == [str(file) for file in files[1::2]]
    assert "of training over 2 seeds" in to_markdown(card)
    with pytest.raises(InputError, match=f"{LARGER} has 2, and {TASK} has 1"):
        run_score(files[:3], **QUICK)


def test_weights_for_a_mini_add_their_exact_exploitability(tmp_path):
    mini, out = make_variant("mini_kill_the_hippies"), tmp_path / "out"
    files = [save_policy(tmp_path / f"{n}.safetensors", x) for n, x in enumerate((VARIANT, mini))]
    card, exact = run_score(files, out=out, **QUICK), exploitability(mini, files[1])
    assert [task.task for task in card.tasks] == [TASK]
    assert card.exploitability == {"mini_kill_the_hippies-2p": pytest.approx([exact] * 3)}
    assert f"in mini_kill_the_hippies-2p: {exact:.3f}." in to_markdown(card).replace("\\", "")
    assert run_score(files[0], out=out, **QUICK).minis == Scorecard.load(out).minis == card.minis


def test_each_seed_has_deals_of_its_own():
    first, second = (TaskEntry(benchmark_tasks()[TASK], number, "random", "") for number in (0, 1))
    assert first.seed_for("ppo", 0) != second.seed_for("ppo", 0) != second.seed_for("dmc", 0)


def test_an_agent_object_plays_its_own_task_without_a_warning(recwarn):
    card = run_score(make_agent(first_legal, VARIANT), **QUICK)
    assert [task.task for task in card.tasks] == [TASK]
    assert not recwarn


def picky(env, seed):
    if env.variant.players > 2:
        raise ValueError("too many")
    return first_legal


def test_a_task_that_an_agent_fails_to_enter_is_never_dropped_in_silence(monkeypatch):
    monkeypatch.setattr("arena_helpers.picky", picky, raising=False)
    with pytest.raises(InputError, match=f"cannot play {LARGER}: .*too many"):
        run_score("arena_helpers:picky", tasks="dumb_bunny", **QUICK)


def test_other_weights_may_play_the_mini_that_an_agent_cannot(tmp_path):
    mini = "mini_kill_the_hippies"
    weights = save_policy(tmp_path / "mini.safetensors", make_variant(mini))
    with pytest.warns(match=f"ismcts:2 is left out of {mini}"):
        card = run_score(["ismcts:2", weights], tasks=[TASK, mini], **QUICK)
    assert [*card.minis] == [f"{mini}-2p"]


def test_forfeits_are_losses_and_are_reported():
    card = run_score(lambda observations, masks: masks.argmin(axis=1), tasks=TASK, **QUICK)
    assert card.score.mean == 0
    assert "It forfeited 24 of 24 games" in to_markdown(card)


def test_an_interrupted_score_goes_on_and_replays_only_what_is_missing(tmp_path, card):
    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    same = {"tasks": "dumb_bunny", "out": tmp_path, **QUICK}
    with pytest.raises(KeyboardInterrupt):
        run_score("heuristic", progress=interrupt, **same)
    damaged, *kept = sorted((tmp_path / "blocks").iterdir())
    damaged.write_bytes(kept[0].read_bytes())
    before = [file.stat().st_ino for file in kept]
    assert figures(run_score("heuristic", **same)) == figures(card)
    assert [file.stat().st_ino for file in kept] == before
    assert damaged.read_bytes() != kept[0].read_bytes()


def test_a_folder_refuses_other_weights_and_keeps_its_score(tmp_path):
    file, out = save_policy(tmp_path / "mine.safetensors", VARIANT), tmp_path / "out"
    run_score(file, out=out, **QUICK)
    before = (out / "score.json").read_bytes()
    with pytest.raises(InputError, match="differs in its seed"):
        run_score(file, out=out, seed=1, **QUICK)
    with pytest.raises(InputError, match="differs in its weights or code"):
        run_score(save_policy(file, VARIANT, seed=1), out=out, **QUICK)
    with pytest.raises(InputError, match="in use, and not by a score"):
        run_score(file, out=tmp_path, **QUICK)
    assert (out / "score.json").read_bytes() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["heuristc"], "heuristic"),
        (["random", "--task", "dumb_bunny-3p"], "dumb_bunny-2p"),
        (["random", "--task", "rooneys_emporium-v1"], "Add --protocol 1"),
        (["random", "--task", "rooneys_emporium", "--protocol", "1"], "Add --protocol 2"),
        (["random", "--protocol", "3"], "protocol"),
        (["random", "--task", "mini_dumb_bunny"], "a task besides the minis"),
        (["ismcts:2", "--task", TASK, "--task", "mini_dumb_bunny"], "move probabilities"),
        (["random", "--fraction", "0"], "fraction"),
        (["random", "--fraction", "nan"], "fraction"),
        (["random", "--task", TASK, "--workers", "0"], "Workers"),
        (["random", "--task", TASK, "--ray", "nowhere"], "Ray address"),
        (["runs/missing"], "no run or weights file"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(words, cause, bunny, tmp_path):
    done = bunny("score", *words, "--out", tmp_path / "out")
    assert done.status == 2
    assert cause in done.err
    assert not (tmp_path / "out").exists()


def test_weights_for_no_task_are_refused(tmp_path):
    file = save_policy(tmp_path / "three.safetensors", make_variant("dumb_bunny", num_players=3))
    with pytest.raises(InputError, match=r"none of the tasks .* with 3 players"):
        run_score(file)


def test_a_name_stays_text_in_every_report(card):
    name = r"<script>*a* _b_ [c](d) ![e](f) `g` &amp; $h$ \input{i} #"
    named = card.model_copy(update={"name": name})
    heading = MarkdownIt().parse(to_markdown(named))[1].children
    assert [token.type for token in heading] == ["text"]
    assert heading[0].content.startswith(name)
    assert ElementTree.fromstring(to_svg(named))[1].text.startswith(name)
    assert "\\input" not in to_latex(named)


def test_version_1_opens_and_goes_on(tmp_path):
    stored = Scorecard.load(SAMPLE / "score.json")
    matches = stored.tasks[0].runs[0].opponents
    out = shutil.copytree(SAMPLE, tmp_path / "out")
    assert (
        run_score("heuristic", tasks=TASK, out=out, **QUICK).tasks[0].runs[0].opponents == matches
    )
    assert figures(run_score("heuristic", tasks=TASK, protocol=1, **QUICK)) == figures(stored)
    with pytest.raises(InputError, match="differs in its protocol"):
        run_score("heuristic", tasks=TASK, out=out, protocol=2, **QUICK)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format_version": 3}, "Upgrade"), ({"tasks": []}, "damaged"), ({"score": 1}, "damaged")],
)
def test_a_bad_file_is_refused(change, cause, tmp_path):
    data = json.loads((SAMPLE / "score.json").read_text()) | change
    (tmp_path / "score.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match=cause):
        Scorecard.load(tmp_path)


@pytest.mark.slow
def test_ray_plays_the_same_games(private_ray, card):
    assert (
        figures(run_score("heuristic", tasks=TASK, ray="local", workers=1, **QUICK))[1]
        == (figures(card)[1][:1])
    )
