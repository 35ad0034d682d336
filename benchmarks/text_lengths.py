"""Counts the characters of an episode in text: `python -m benchmarks.text_lengths`."""

from typing import Any

import numpy as np

from benchmarks import tables
from benchmarks.measure import FORMAT
from bunny_envs import GAMES, make_agent
from bunny_envs.play import TextEnv, text_prompt

EPISODES = 9
PLAYERS = 4


def lengths(game: str, episodes: int = EPISODES, **options: Any) -> dict[str, Any]:
    """Medians over seeded games of the heuristic: one seat's prompts together, and its chat."""
    env = TextEnv(game, "heuristic", num_players=PLAYERS, **options)
    prompts, chats = np.zeros((2, episodes), np.int64)
    for seed in range(episodes):
        player = make_agent("heuristic", env.variant, seed)
        chats[seed] = len(env.system_prompt) + len(env.reset(seed)[0])
        while not env.states.over[0]:
            prompts[seed] += len(text_prompt(env.states))
            move = env.variant.action_names[player.act(env.states)]
            chats[seed] += len(env.step(f"Move: {move}")[0])
    medians = {"prompts": float(np.median(prompts)), "chat": float(np.median(chats))}
    return {"game": env.variant.game.id, "longest_chat": int(chats.max())} | medians


def main() -> None:
    data = {"episodes": EPISODES, "players": PLAYERS, "rows": [lengths(game) for game in GAMES]}
    FORMAT.write_json(tables.RESULTS / "text_lengths.json", data)
    tables.main()


if __name__ == "__main__":
    main()
