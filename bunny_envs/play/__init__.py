"""Playing and watching games: by text, in the terminal and in a browser."""

from bunny_envs.play.text import parse_move, text_prompt

__all__ = ["parse_move", "text_prompt"]
