"""A language model plays one seat against a baseline, from every seat of a few deals.

The model is one from Hugging Face, run on the CPU (this needs `torch` and `transformers>=5.27`):

    python examples/language_model.py --model HuggingFaceTB/SmolLM2-135M-Instruct badass_bunnies

or any command that reads a prompt on standard input and prints its reply:

    python examples/language_model.py kill_the_hippies ollama run llama3.2
"""

import argparse
import subprocess
from collections.abc import Callable
from typing import Any

from bunny_envs import BunnyError
from bunny_envs.arena import Results, print_results, run_arena
from bunny_envs.games import make_variant
from bunny_envs.play import TextAgent

REPLY_START = "Move:"
REPLY_TOKENS = 8


class LocalModel:
    """A chat model whose reply is begun for it, since a small one ignores the format otherwise."""

    def __init__(self, name: str, revision: str = "main") -> None:
        import transformers

        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            revision=revision,
            dtype="float32",
            use_kernels=False,  # or it would download code, and run it
        )
        self.cache = transformers.DynamicCache()
        self.cached: list[int] = []

    def __call__(self, prompt: str) -> str:
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": REPLY_START}]
        inputs = self.tokenizer.apply_chat_template(
            chat, continue_final_message=True, return_dict=True, return_tensors="pt"
        )
        tokens = inputs["input_ids"][0].tolist()
        # Every prompt starts with the same rules, so only what follows them is read again.
        same = [old == new for old, new in zip(self.cached, tokens[:-1], strict=False)]
        shared = [*same, False].index(False)
        if stale := self.cache.get_seq_length() - shared:
            self.cache.crop(-stale)
        self.cached = tokens[:shared]
        output = self.model.generate(
            **inputs, cache=self.cache, max_new_tokens=REPLY_TOKENS, do_sample=False
        )
        self.cached = tokens
        reply = self.tokenizer.decode(output[0, len(tokens) :], skip_special_tokens=True)
        return f"{REPLY_START}{reply}"


def play(
    game: str,
    ask: Callable[[str], str],
    seed: int = 0,
    *,
    opponent: str = "heuristic",
    deals: int = 1,
    transcripts: str | None = None,
    **options: Any,
) -> Results:
    variant = make_variant(game, **options)
    model = TextAgent(variant, ask, transcripts=transcripts)
    results = run_arena(variant, {"model": model, opponent: opponent}, deals=deals, seed=seed)
    print_results(results)
    return results


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", help="a chat model's name on Hugging Face, or its folder")
    parser.add_argument("--opponent", default="heuristic", help="any agent (heuristic)")
    parser.add_argument("--deals", type=int, default=1, help="each is played from every seat (1)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--transcripts", metavar="FOLDER", help="save every prompt and reply")
    parser.add_argument("game")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    settings = vars(parser.parse_args(arguments))
    name, command = settings.pop("model"), settings.pop("command")
    if bool(name) == bool(command):
        parser.error("give either --model before the game, or a command after it")

    def run_command(prompt: str) -> str:
        return subprocess.check_output(command, input=prompt, encoding="utf-8")

    try:
        play(ask=LocalModel(name) if name else run_command, **settings)
    except BunnyError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
