"""Measures the example's small language model: `python -m benchmarks.language_model`.

It needs `transformers`, and downloads the model. So it is no part of `benchmarks.measure`.
"""

import tempfile
import time
from collections.abc import Callable
from importlib import metadata
from typing import Any

from benchmarks import tables
from benchmarks.measure import FORMAT
from bunny_envs.arena import duel
from bunny_envs.bench.report import machine
from bunny_envs.play import read_transcripts
from bunny_training.runs.folder import score_figures
from examples import language_model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
# A game, the opponent, deals and options: all small, since a reply takes seconds on one core.
MATCHES: list[tuple[str, str, int, dict[str, Any]]] = [
    ("examples.kuhn_poker:GAME", "random", 30, {}),
    ("badass_bunnies", "heuristic", 3, {"target": 3, "max_turns": 8}),
]


def match(
    ask: Callable[[str], str], game: str, opponent: str, deals: int, options: dict[str, Any]
) -> dict[str, Any]:
    """The model's figures, and the payoff of random moves on the same deals."""
    started = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        results = language_model.play(
            game, ask, opponent=opponent, deals=deals, transcripts=folder, **options
        )
        calls = [call for each in read_transcripts(folder) for call in each.exchanges]
    seconds = time.process_time() - started
    score = results.score("model", opponent)
    return score_figures(score) | {
        "game": results.variant.game.title,
        "options": options,
        "opponent": opponent,
        "forfeits": score.forfeits,
        "replies": len(calls),
        "unread_replies": sum(call.move is None for call in calls),
        "cpu_seconds": seconds,
        "random_payoff": duel(results.variant, "random", opponent, deals=deals).payoff,
    }


def main() -> None:
    import torch

    torch.set_num_threads(1)
    model = language_model.LocalModel(MODEL, REVISION)
    data = {
        "machine": machine() | {name: metadata.version(name) for name in ("torch", "transformers")},
        "model": MODEL,
        "revision": REVISION,
        "reply_start": language_model.REPLY_START,
        "reply_tokens": language_model.REPLY_TOKENS,
        "rows": [match(model, *each) for each in MATCHES],
    }
    FORMAT.write_json(tables.RESULTS / "language_model.json", data)
    tables.main()


if __name__ == "__main__":
    main()
