"""Playing and watching games: by text, in the terminal and in a browser."""

from bunny_envs.play.text import parse_move, text_prompt
from bunny_envs.play.text_agent import TextAgent
from bunny_envs.play.text_env import TextEnv, TextVecEnv
from bunny_envs.play.transcripts import Exchange, Transcript, read_transcripts

__all__ = [
    "Exchange",
    "TextAgent",
    "TextEnv",
    "TextVecEnv",
    "Transcript",
    "parse_move",
    "read_transcripts",
    "text_prompt",
]
