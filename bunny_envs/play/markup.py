"""A model's reply, less its reasoning and the marks of its chat template."""

import re

from bunny_envs.errors import IllegalActionError

MAX_REPLY = 1_000_000

_THOUGHT = r"(?:seed:)?(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_THINKING = re.compile(
    rf"(?P<opens><{_THOUGHT}>|\[THINK\]|\u25c1think\u25b7|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|?>(?:analysis|thought)|\A\s*(?:Thinking\.\.\.\n|analysis(?=(?-i:[A-Z]))))"
    rf"|</{_THOUGHT}>|\[/THINK\]|\u25c1/think\u25b7|<\|(?:end_of_thought|END_THINKING)\|>"
    r"|<\|channel\|>final|<channel\|>|assistantfinal|\.\.\.done thinking\.",
    re.IGNORECASE,
)
_END_OF_TURN = re.compile(
    r"</s>|<(?:seed:)?eos>|\[EOS\]|\[/?INST\]|<end_of_turn>|<turn\|>|\[\|endofturn\|\]"
    r"|<\|(?:im_end|eot_id|endoftext|end_of_text|return|user)\|>"
    r"|<\uff5c(?:end\u2581of\u2581sentence|User)\uff5c>",
    re.IGNORECASE,
)
_ANSWER_TAG = r"(?:final_)?(?:answer|move|action)>"
_JSON_MOVES = [
    re.compile(rf'"{key}"\s*:\s*"([^"]*)"', re.IGNORECASE) for key in ("move", "(?:action|answer)")
]
# Each of these is replaced in turn. Whatever marks an answer becomes a `Move:` line.
_MARKS = [
    (re.compile(r"\\(?:text|textbf|texttt|mathrm|mathbf)\s*\{([^{}]*)\}"), r"\1"),
    (re.compile(r"\\(?:boxed|fbox)\s*\{([^{}]*)\}"), r"\nMove: \1\n"),
    (re.compile(rf"<{_ANSWER_TAG}|<\|begin_of_box\|>", re.IGNORECASE), "\nMove: "),
    (re.compile(r"</\w{1,40}>|<\|[^<>|]{1,40}\|>|```\w*"), "\n"),
    (re.compile(r"<(?:s|pad|response|output|solution|result|final)>", re.IGNORECASE), "\n"),
    (re.compile("\uff1a"), ":"),
]


def final_answer(reply: str) -> str:
    """What the model says once it has thought, as plain text."""
    if len(reply) > MAX_REPLY:
        raise IllegalActionError(f"That is longer than the limit of {MAX_REPLY:,} characters.")
    # End tokens may pad a reply on the left, and some models write on after their turn.
    text = _without_thinking(next(filter(str.strip, _END_OF_TURN.split(reply)), ""))
    for field in _JSON_MOVES:
        if found := list(field.finditer(text)):  # the object's other fields are only comment
            text = f"Move: {found[-1][1]}\n{text[found[-1].end() :].partition('}')[2]}"
            break
    for mark, plain in _MARKS:
        text = mark.sub(plain, text)
    return text


def _without_thinking(text: str) -> str:
    said: list[str] = []
    start, thinking = 0, False
    for mark in _THINKING.finditer(text):
        if not thinking and mark["opens"]:
            said.append(text[start : mark.start()])
        elif not thinking:  # this ends a block that the template began
            said.clear()
        start, thinking = mark.end(), bool(mark["opens"])
    if thinking:
        raise IllegalActionError("That stops in the middle of its reasoning. Think for less long.")
    return "\n".join([*said, text[start:]])
