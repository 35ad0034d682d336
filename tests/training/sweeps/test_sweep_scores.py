"""`bunny score SWEEP_FOLDER`, on tiny runs and a few games."""

import json
import shutil

import pytest
import tomli_w
from checkout import ROOT
from torch import nn
from training_helpers import TINY, UPDATE, assert_refused, contents

from bunny_envs import InputError
from bunny_envs._support.estimates import estimate
from bunny_envs.score import Scorecard, run_score
from bunny_training import PPO, run_sweep, score_sweep

pytestmark = pytest.mark.usefixtures("no_search_opponents")

TASK, FRACTION = "dumb_bunny-2p", 0.001


class Mine(PPO):
    pass


class Net(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.layer = nn.Linear(inputs, actions + 1)

    def forward(self, observations):
        outputs = self.layer(observations)
        return outputs[:, :-1], outputs[:, -1]


NET = f"{__name__}:Net"


@pytest.fixture(scope="module")
def scored(tmp_path_factory, no_search_opponents):
    """A sweep of a user's algorithm and network against `ppo`, and its scores."""
    folder = tmp_path_factory.mktemp("sweep")
    arms = [{"algo": f"{__name__}:Mine", "network": NET}, "ppo"]
    settings = TINY | {"steps": 2 * UPDATE, "evaluations": 0}
    sweep = {"tasks": ["dumb_bunny"], "algorithms": arms, "seeds": [3, 5], "settings": settings}
    (file := folder / "sweep.toml").write_text(tomli_w.dumps(sweep))
    run_sweep(file, out=folder / "runs", algos=[Mine], networks=[Net], quiet=True)
    shown = []
    found = score_sweep(
        folder / "runs", networks=[Net], fraction=FRACTION, progress=lambda *x: shown.append(x)
    )
    assert shown == sorted(shown)
    assert shown[-1][0] == shown[-1][1] == shown[0][1]
    return folder / "runs", found


@pytest.fixture
def root(scored, tmp_path):
    return shutil.copytree(scored[0], tmp_path / "runs")


def test_each_row_is_the_score_of_that_algorithms_runs(scored):
    root, found = scored
    assert [row.name for row in found.algorithms] == ["mine", "ppo"]
    runs = [root / TASK / "ppo" / f"seed-{seed}" for seed in (3, 5)]
    alone = run_score(runs, fraction=FRACTION, search=False)
    row = found.algorithms[1]
    assert row.mean == alone.score == Scorecard.load(root / "score" / "cards" / "ppo").score
    assert row.overall.iqm == estimate(row.scores[TASK], bounds=(0, 100)).iqm
    assert (found.pairs[0].algorithm, found.pairs[0].other) == ("mine", "ppo")


def test_the_curve_is_of_the_policies_kept_along_the_way(scored):
    root, found = scored
    for row in found.algorithms:
        assert [point.steps for point in row.curve] == [UPDATE, 2 * UPDATE]
        assert row.curve[-1].score == row.overall
        halfway = Scorecard.load(root / "score" / "cards" / row.name / "milestone-50")
        assert row.curve[0].score.iqm == halfway.score.mean
        assert all(run.agent.endswith("milestone-50.safetensors") for run in halfway.runs)
    assert (root / "score" / "curves.pdf").read_bytes().startswith(b"%PDF")


def test_the_command_goes_on_from_the_same_games_in_a_folder_that_has_moved(scored, root, bunny):
    games = {file: file.stat().st_ino for file in root.rglob("*.npz")}
    done = bunny("score", root, "--network", NET, "--fraction", FRACTION, "--json")
    assert json.loads(done.out) == json.loads(scored[1].to_json())
    assert "comparison.tex, curves.pdf and curves.svg" in done.err
    assert games == {file: file.stat().st_ino for file in root.rglob("*.npz")}
    assert not list(root.glob("score/*earlier*"))


@pytest.mark.slow
def test_a_shared_network_plays_only_the_task_that_it_was_trained_for(tmp_path):
    tasks = ["dumb_bunny", {"game": "dumb_bunny", "players": 4}]
    settings = TINY | {"steps": UPDATE, "evaluations": 0, "shared": {"focus": 1, "league": 0}}
    sweep = {"tasks": tasks, "algorithms": ["shared"], "seeds": [0], "settings": settings}
    (file := tmp_path / "sweep.toml").write_text(tomli_w.dumps(sweep))
    run_sweep(file, out=tmp_path / "runs")
    score_sweep(tmp_path / "runs", fraction=FRACTION)
    card = Scorecard.load(tmp_path / "runs" / "score" / "cards" / "shared")
    assert [[task.task in run.agent for run in task.runs] for task in card.tasks] == [[True]] * 2


def edit_summary(root, change):
    summary = json.loads((root / "summary.json").read_text())
    for cell in summary["cells"]:
        change(cell)
    (root / "summary.json").write_text(json.dumps(summary))


RUN = f"{TASK}/ppo/seed-5"
DAMAGE = {
    "not the folder of a finished sweep": lambda root: (root / "summary.json").unlink(),
    "seed-5 is unfinished": lambda root: shutil.rmtree(root / RUN),
    "is not the run in": lambda root: edit_summary(root, lambda x: x.update(payoffs=[0.123] * 2)),
    "Bad task name '..'": lambda root: edit_summary(root, lambda x: x.update(task="..")),
    "do not all have the same runs": lambda root: edit_summary(root, lambda x: x.update(seeds=[])),
    "no opponents for the sweep's task": lambda root: edit_summary(
        root, lambda cell: cell["settings"]["options"].update(num_players=3)
    ),
    "milestone-50.safetensors is damaged": lambda root: (
        root / RUN / "milestone-50.safetensors"
    ).write_text("x"),
    "differs in its weights": lambda root: shutil.copy(
        root / RUN / "milestone-50.safetensors", root / RUN / "policy.safetensors"
    ),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_sweep_is_refused_before_any_game(cause, root, bunny):
    DAMAGE[cause](root)
    before = contents(root)
    assert_refused(bunny("score", root, "--network", NET, "--fraction", 2 * FRACTION), cause)
    assert contents(root) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], f"add --network {NET}"),
        (["--network", NET, "--task", "dumb_buny"], "Did you mean 'dumb_bunny'"),
        (["--network", NET, "--fraction", "0"], "fraction"),
        (["--network", NET, "--name", "x"], "--name is not for a sweep"),
        (["--network", NET, "heuristic"], "no mixture"),
    ],
)
def test_bad_input_is_refused(words, cause, scored, bunny, tmp_path):
    assert_refused(bunny("score", scored[0], "--out", tmp_path / "out", *words), cause)
    assert not (tmp_path / "out").exists()


def test_a_network_that_has_changed_since_training_is_refused_or_marked(root, monkeypatch):
    monkeypatch.setattr(Net, "helper", lambda self: 1, raising=False)
    with pytest.raises(InputError, match="has changed since it was trained"):
        score_sweep(root, networks=[Net], fraction=FRACTION)
    found = score_sweep(root, networks=[Net], fraction=FRACTION, assume_same=True)
    assert "was assumed to be the one that was trained" in found.to_latex()


@pytest.mark.slow
def test_a_released_sweep_is_scored_with_no_milestones(tmp_path):
    sweep = ROOT / "tests" / "samples" / "4a4bc6e" / "sweep" / "out"
    (row,) = score_sweep(sweep, fraction=FRACTION, protocol=1, out=tmp_path).algorithms
    assert (row.seeds, len(row.curve)) == (2, 1)
