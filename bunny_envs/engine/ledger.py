"""What each seat remembers of the cards that others hold, as lower bounds by kind.

A game declares `ledger: Annotated[Grid[Int8], pages, holders, kinds]`. Page 0 is what everyone
knows, and page `seat + 1` is what that seat knows. A game in which no card is ever shown to
only some seats needs page 0 alone.
"""

from bunny_envs.engine.jit import kernel
from bunny_envs.engine.piles import Hand
from bunny_envs.engine.records import Grid

PUBLIC = -1
"""As a viewer: somebody who sees only what everyone sees."""


@kernel
def remembered(ledger: Grid[int], viewer: int, holder: int, card: int) -> int:
    """The copies of `card` that `viewer` knows `holder` to have, by the `ledger`."""
    return ledger[min(viewer + 1, ledger.shape[0] - 1), holder, card]


@kernel
def note_gain(ledger: Grid[int], holder: int, card: int, copies: int = 1) -> None:
    """Note in `ledger` that everyone saw `holder` gain that many `copies` of `card`."""
    for page in range(ledger.shape[0]):
        ledger[page, holder, card] += copies


@kernel
def note_loss(ledger: Grid[int], holder: int, card: int, copies: int = 1) -> None:
    """Note in `ledger` that everyone saw `holder` give up that many `copies` of `card`."""
    for page in range(ledger.shape[0]):
        ledger[page, holder, card] = max(ledger[page, holder, card] - copies, 0)


@kernel
def note_shown(ledger: Grid[int], viewer: int, holder: int, card: int, copies: int) -> None:
    """Note that part of a hand was seen.

    Args:
        ledger: The state's ledger.
        viewer: The seat that saw it, or `PUBLIC` for everyone.
        holder: The seat whose hand it is.
        card: The kind of card that was seen.
        copies: How many of that kind the holder has, at least.
    """
    for page in range(ledger.shape[0]):
        if viewer == PUBLIC or page == viewer + 1:
            ledger[page, holder, card] = max(ledger[page, holder, card], copies)


@kernel
def note_theft(ledger: Grid[int], thief: int, victim: int, card: int, victim_sees: bool) -> None:
    """Note that a card changed hands in private. To the other seats, it may have been any card.

    Args:
        ledger: The state's ledger.
        thief: The seat that gained the card, and saw it.
        victim: The seat that lost it.
        card: The kind of card.
        victim_sees: Whether the victim knows which card it was.
    """
    for page in range(ledger.shape[0]):
        if page == thief + 1 or (victim_sees and page == victim + 1):
            ledger[page, victim, card] = max(ledger[page, victim, card] - 1, 0)
            ledger[page, thief, card] += 1
        else:
            for other in range(ledger.shape[2]):
                ledger[page, victim, other] = max(ledger[page, victim, other] - 1, 0)


@kernel
def forget_others(ledger: Grid[int], viewer: int) -> None:
    """For `forget`: leave each seat in `ledger` but `viewer` knowing only what is public."""
    for page in range(1, ledger.shape[0]):
        if page != viewer + 1:
            for holder in range(ledger.shape[1]):
                for card in range(ledger.shape[2]):
                    ledger[page, holder, card] = ledger[0, holder, card]


@kernel
def erase_hand(hand: Hand, ledger: Grid[int], viewer: int, holder: int) -> None:
    """For `forget`: keep the count of `holder`'s `hand`, and what `viewer` knows by `ledger`."""
    for card in range(min(len(hand.of), ledger.shape[2])):
        hand.of[card] = remembered(ledger, viewer, holder, card)


def remembered_cards(ledger: Grid[int], viewer: int, holder: int) -> list[int]:
    """For plain Python: the cards that `viewer` knows `holder` to have, by the `ledger`."""
    kinds = range(ledger.shape[2])
    return [card for card in kinds for _ in range(remembered(ledger, viewer, holder, card))]
