"""Observation fields, declared once. The flat vector, the spaces and the docs derive from them.

```
SEATS = Axis("players", 6)

class View(Record):
    scores: Annotated[Array[int], Fact("Each seat's score", "target", SEATS)]
```
A view record fits the largest table and holds whole numbers. The flat vector fits the actual
table, and holds each number divided by its field's `high`, clipped to [0, 1].
"""

from typing import NamedTuple


class Axis(NamedTuple):
    """One axis of a field. Its length is `sizes[name]` if there is one, else its capacity.

    If it runs over kinds of card, `first_card` is the first of them: a number, or a size's name.
    """

    name: str
    capacity: int
    first_card: int | str | None = None


class Fact:
    """Describes one field of a view.

    Args:
        meaning: What the field holds, for the docs and for prompts.
        high: Its highest value: a number, or the name of one of the `GameSpec`'s sizes.
        *axes: Its axes, if it is an array.
        told: Whether a language model's prompt lists it. Set it if the scene does not show it.
    """

    def __init__(self, meaning: str, high: int | str, *axes: Axis, told: bool = False) -> None:
        self.told = told
        self.meaning = meaning
        self.high = high
        self.axes = axes
        self.capacity = tuple(int(axis.capacity) for axis in axes)
