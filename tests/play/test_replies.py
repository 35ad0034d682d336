"""A reply must choose a move, and not merely mention one."""

import pytest

from bunny_envs import IllegalActionError
from bunny_envs.play.markup import MAX_REPLY, final_answer
from bunny_envs.play.replies import Spellings, chosen_name, unbracketed

NAMES = ["reveal", "stop", "stop buying", "do not draw", "play Who, Me?", "buy A!", "buy A.", "+"]
SPELLINGS = Spellings(NAMES, {"reveal": "Reveal another card", "stop": "Bank 2 carrots"})


def read(reply):
    return chosen_name(final_answer(reply), SPELLINGS)


def read_brackets(reply):
    return chosen_name(unbracketed(final_answer(reply), SPELLINGS), SPELLINGS)


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        ("Reveal!", "reveal"),
        ("**Move:** `reveal`.", "reveal"),
        ("### Move:\n\nreveal\n", "reveal"),
        ("I must not stop. Final move: reveal", "reveal"),
        ("Move: reveal\nWorst move: stop", "reveal"),
        ("Move: reveal (the risk is low)", "reveal"),
        ("Move: reveal\r\nGood luck!", "reveal"),
        ("Move: stop because I do not want to bust.", "stop"),
        ("The risk is low. I'll reveal another card.", "reveal"),
        ("The risk is low\n\nreveal", "reveal"),
        ("I think I should stop buying now", "stop buying"),
        ('{"move": "reveal"}', "reveal"),
        ("Move: Do not draw.", "do not draw"),
        ("Move: play who, me?", "play Who, Me?"),
        ("Move: buy A.", "buy A."),
        ("Move: +", "+"),
        ("Move: bank 2 carrots", "stop"),
        ("Move: stop (reveal is too risky)", "stop"),
        ("Move: reveal (no foxes yet)", "reveal"),
        ("Move: reveal - it is not risky", "reveal"),
        ("Move: reveal\nNext move: stop", "reveal"),
        ("Move: reveal\nThen I will stop.", "reveal"),
        ("Move: stop\nReason: I could reveal, but I may bust.", "stop"),
        ("Move: reveal\nOn second thought that is too risky.\nRevised move: stop", "stop"),
        ("Move: reveal\nWait, there is a fox. I will stop instead.", "stop"),
        ("Move: reveal\n**Final Answer:** stop", "stop"),
        ("To reveal is risky. I will stop.", "stop"),
        ("I could reveal.\nAction: stop", "stop"),
        ("Given the risk, my move: stop", "stop"),
        ("Based on the foxes, it is better to stop.", "stop"),
        ('{"move": "reveal"} is one option, but better is \\boxed{stop}', "stop"),
        ('{"move": "stop", "action": "end my turn"}', "stop"),
        ("Move\N{FULLWIDTH COLON}stop", "stop"),
    ],
)
def test_a_clear_choice_is_played(reply, name):
    assert read(reply) == name


@pytest.mark.parametrize(
    "reply",
    [
        "Should I reveal another card? The risk of a bust is",
        "Should I reveal another card",
        "Move: anything but reveal",
        "I must not reveal.",
        "I won't reveal",
        "Don't reveal",
        "If I reveal, I may bust.",
        "Reveal?",
        "Reveal is too risky.",
        "I will reveal. No, that is too risky.",
        "Worst move: reveal",
        "What I must never do:\n\nreveal",
        "**To avoid:**\nreveal",
        "Move: reveal, but only later",
        "Move: reveal because it is safe. Actually, no.",
        "Move: ~~reveal~~",
        "Move: BUY A",
        "Move: reveal, stop",
        "Move: reveal or stop",
        "Move: reveal (or stop)",
        "Move: reveal. I choose stop.",
        "Move: reveal\nBut a fox may come up, so let me count the",
        "Move: reveal\nThat is safe. Wait, no, it is not.",
        "Move: reveal\nThis risks a bust. I will stop.",
        "Move: reveal\nThis would risk a bust, so it is better to stop.",
        "Is it better to stop",
        "If a fox comes up, my move: stop",
        "The moves are:\n- reveal\n- stop",
        "I will reveal for more bunnies. Then I will stop.",
        "",
        "?",
        pytest.param("reveal" + " " * MAX_REPLY, id="too long"),
    ],
)
def test_a_mention_is_refused(reply):
    with pytest.raises(IllegalActionError):
        read(reply)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("<Thinking>", "</Thinking>"),
        ("<reasoning>", "</reasoning>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("\u25c1think\u25b7", "\u25c1/think\u25b7"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("analysis", "assistantfinal"),
        ("Thinking...\n", "\n...done thinking.\n"),
    ],
)
@pytest.mark.parametrize("reader", [read, read_brackets])
def test_a_draft_in_the_reasoning_is_never_played(opening, closing, reader):
    draft = "One option is [reveal].\nMove: reveal\n"
    assert reader(f"{opening}{draft}{closing}I will stop.") == "stop"
    assert reader(f"{draft}{closing}Move: stop") == "stop"  # the template began the block
    for unfinished in (f"{opening}{draft}", f"{opening}{draft}{closing}"):
        with pytest.raises(IllegalActionError):
            reader(unfinished)


@pytest.mark.parametrize(
    "reply",
    [
        "Move: stop<|im_end|>",
        "Move: stop</s>",
        "Move: stop<end_of_turn>\n<eos>",
        "Move: stop<\uff5cend\u2581of\u2581sentence\uff5c>",
        "Move: stop<|eot_id|>user\nAnd now?\nMove: reveal",
        "Move: stop<|end|><|user|>Move: reveal",
        "<|endoftext|><|endoftext|>Move: stop<|endoftext|>",
        "Move: stop[|endofturn|]",
        "<response>Move: stop</response>",
        "<answer>Move: stop</answer>",
        "I could reveal.\n<answer>\nstop\n</answer><reasoning>But reveal is good.</reasoning>",
        "Move: \\boxed{stop}",
        "I could reveal, so the answer is $\\boxed{\\text{stop}}$.",
        "<|begin_of_box|>stop<|end_of_box|>",
        "```text\nMove: stop\n```",
        '```json\n{"move": "stop", "why": "Wait, the other move: reveal"}\n```',
    ],
)
def test_the_marks_of_a_template_are_no_part_of_the_answer(reply):
    assert read(reply) == "stop"


@pytest.mark.parametrize(
    "reply",
    [
        "Not [reveal], but [ STOP ]",
        "[stop], not [reveal]",
        "[stop] because [reveal] is risky",
        "[stop]. [reveal] would be risky.",
        "[stop] is the safest option",
        "[stop], as the rules say [1] above",
        "I could [reveal].\nMove: stop",
        "[Thinking] The risk is high.\nMove: stop",
    ],
)
def test_of_several_brackets_the_one_that_chooses_is_played(reply):
    assert read_brackets(reply) == "stop"


@pytest.mark.parametrize(
    "reply", ["I won't [reveal]", "I could try [reveal], but a fox", "[reveal]? No. [fold]"]
)
def test_a_move_in_brackets_that_is_taken_back_is_refused(reply):
    with pytest.raises(IllegalActionError):
        read_brackets(reply)
