"""Judges the balance of Rooney's Weapons Emporium afresh: `python -m benchmarks.balance`.

It trains each run of `balance.toml`, measures its self-play, and rewrites the game's page. The runs
are kept in `runs/benchmark/`, so the same command goes on after an interruption.
"""

from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import playtests
from bunny_training.runs.folder import RunFolder
from bunny_training.runs.train import finished_results, run_job
from bunny_training.sweeps.file import Trial, read_sweep

SWEEP = Path(__file__).with_suffix(".toml")
WORK = Path("runs/benchmark/balance")


def judged(trial: Trial) -> playtests.Row:
    folder, variant = RunFolder(WORK / trial.place), trial.job.variant
    results = finished_results(run_job(trial.job, folder, resume=True, quiet=True))
    with threadpool_limits(1):
        play = playtests.self_play(variant, str(folder.path), playtests.GAMES_PLAYED)
    del play["legal_in"], play["played_in"]
    return {
        "game": variant.game.id,
        "players": variant.players,
        "seed": trial.job.config.seed,
        "steps": results["steps"],
        "against_heuristic": results["scores"]["heuristic"]["win_rate"],
        "trained": play,
    }


def main() -> None:
    rows = []
    for trial in read_sweep(SWEEP):
        print(f"Judging {trial.place}", flush=True)
        rows.append(judged(trial))
    playtests.save(playtests.JUDGED, rows)
    playtests.rewrite_page("rooneys_emporium")


if __name__ == "__main__":
    main()
