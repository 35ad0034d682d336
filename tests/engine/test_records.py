"""Records declared as annotated classes."""

from typing import Annotated

import numpy as np
import pytest

from bunny_envs.engine import Array, Grid, Int8, Int64, Pile, Record, clear, copy
from bunny_envs.engine.jit import address_of, driver
from bunny_envs.engine.records import dtype_of, leaves, new_records


class Short(Pile):
    cards: Annotated[Array[Int8], 3]


class Seat(Record):
    out: bool
    hand: Short
    chips: Int64


class Board(Record):
    tiny: Int8
    score: int
    odds: float
    marks: Annotated[Array[bool], 2]
    known: Annotated[Grid[Int8], 2, 5]
    seats: Annotated[Array[Seat], 3]


@driver
def hand_over(address: int) -> None:
    board = Board.at(address)
    board.seats[1].hand.cards[2] = board.known[1, 4]
    copy(board.seats[2], board.seats[1])
    clear(board.seats[1])


def test_annotations_give_each_field_its_width_and_shape():
    fields = {
        name: (str(leaf.dtype), leaf.shape[1:]) for name, leaf in leaves(new_records(Board, 1))
    }
    assert fields == {
        "tiny": ("int8", ()),
        "score": ("int16", ()),
        "odds": ("float32", ()),
        "marks": ("int8", (2,)),
        "known": ("int8", (2, 5)),
        "seats.out": ("bool", (3,)),
        "seats.hand.count": ("int16", (3,)),
        "seats.hand.cards": ("int8", (3, 3)),
        "seats.chips": ("int64", (3,)),
    }


def test_a_subclass_keeps_its_parents_layout_when_it_changes_a_capacity():
    parent, child = dtype_of(Pile), dtype_of(Short)
    assert child.names == parent.names
    assert child.fields["cards"][1] == parent.fields["cards"][1]
    assert child.itemsize < parent.itemsize


def test_new_records_are_zero_and_nested_fields_write_through():
    boards = new_records(Board, 2)
    boards[1].seats[2].hand.count = 5
    assert boards["seats"]["hand"]["count"].tolist() == [[0, 0, 0], [0, 0, 5]]
    assert np.count_nonzero(boards.view(np.uint8)) == 1


def test_compiled_code_and_python_agree_on_where_fields_lie():
    board = Board.new()
    board.known[1, 4], board.seats[1].chips = 7, 2**40
    hand_over(address_of(board))
    assert (list(board.seats[2].hand.cards), board.seats[2].chips) == ([0, 0, 7], 2**40)
    assert (list(board.seats[1].hand.cards), board.seats[1].chips) == ([0, 0, 0], 0)


def test_a_field_that_numpy_would_shadow_is_refused():
    class Clash(Record):
        size: int

    with pytest.raises(TypeError, match=r"Clash\.size: NumPy records use that name"):
        dtype_of(Clash)


def test_plain_python_cannot_follow_an_address():
    with pytest.raises(TypeError, match="only in compiled code"):
        Board.at(0)
