"""From a view record to the flat vector."""

from typing import Annotated

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bunny_envs.engine import Array, Axis, Fact, Grid, Int8, Record
from bunny_envs.engine.jit import address_of, call_void, driver
from bunny_envs.engine.records import dtype_of
from bunny_envs.runtime.state.layout import MAX_VIEW, Canvas, Layout, Packing

SEAT, KIND = Axis("players", 6), Axis("kinds", 21)
GUARD = 32  # floats after the vector, which packing must leave alone


class View(Record):
    stage: Annotated[int, Fact("The stage", 4)]
    scores: Annotated[Array[int], Fact("Scores", "target", SEAT)]
    hands: Annotated[Grid[int], Fact("Hands", 3, SEAT, KIND)]
    supply: Annotated[Array[int], Fact("The supply", "target", KIND)]


@driver
def pack_at(packer: int, canvas: int, target: int) -> None:
    call_void(packer, (canvas, target))


def packed(layout, view):
    packing, canvas = Packing.new(), Canvas.new()
    layout.fill(packing)
    numbers = np.frombuffer(view.tobytes(), np.int16)
    canvas.numbers[: len(numbers)] = numbers
    out = np.full(layout.size + GUARD, -1, np.float32)
    pack_at(packing.packer, address_of(canvas), address_of(out))
    assert (out[layout.size :] == -1).all()
    return out[: layout.size]


def test_fields_fit_the_actual_table_and_follow_each_other():
    layout = Layout(View, {"players": 2, "target": 9})
    assert [(f.name, f.shape, f.high, f.start, f.stop) for f in layout.fields] == [
        ("stage", (), 4, 0, 1),
        ("scores", (2,), 9, 1, 3),
        ("hands", (2, 21), 3, 3, 45),
        ("supply", (21,), 9, 45, 66),
    ]
    assert layout.size == 66


def test_a_field_with_an_empty_axis_is_left_out():
    layout = Layout(View, {"kinds": 0, "target": 9})
    assert [field.name for field in layout.fields] == ["stage", "scores"]


@given(st.integers(1, 6), st.integers(0, 21), st.integers(1, 200), st.integers(0, 2**32))
def test_packing_cuts_each_field_to_the_table_and_clips_it(players, kinds, target, seed):
    layout = Layout(View, {"players": players, "kinds": kinds, "target": target})
    numbers = np.random.default_rng(seed).integers(-2, 8, dtype_of(View).itemsize // 2, np.int16)
    view = numbers.view(dtype_of(View))[0]
    flat = packed(layout, view)
    counts = layout.counts(flat)
    for field in layout.fields:
        wanted = np.asarray(view[field.name])[tuple(map(slice, field.shape))]
        assert counts[field.name].ravel().tolist() == wanted.clip(0, field.high).ravel().tolist()
    assert 0 <= flat.min() <= flat.max() <= 1


@pytest.mark.parametrize("high", [1, 3, 41, 47, 55, 30_000])
def test_a_fields_high_comes_out_as_exactly_one(high):
    layout, view = Layout(View, {"target": high}), View.new()
    view.scores[:] = view.supply[:] = high
    named = layout.named(packed(layout, view))
    assert {*named["scores"], *named["supply"]} == {1.0}


def test_named_fields_of_a_batch_share_its_memory():
    layout = Layout(View, {"players": 2, "target": 9})
    flat = np.zeros((5, layout.size), np.float32)
    named = layout.named(flat)
    named["hands"][3, 1, 0] = 1
    assert (named["stage"].shape, flat[3, 24]) == ((5, 1), 1)


class Bare(Record):
    score: int


class Narrow(Record):
    pair: Annotated[Array[Int8], Fact("A pair", 1, Axis("two", 2))]


class Huge(Record):
    cells: Annotated[Array[int], Fact("Cells", 1, Axis("cells", MAX_VIEW + 1))]


@pytest.mark.parametrize(
    ("view", "problem"),
    [
        (Bare, "Bare.score must hold `int`s and have one Fact"),
        (Narrow, "Narrow.pair must hold `int`s"),
        (Huge, f"Huge holds more than {MAX_VIEW} numbers"),
        (View, r"View.scores cannot hold the shape \(7,\)"),
    ],
)
def test_a_faulty_declaration_is_refused_by_name(view, problem):
    with pytest.raises(TypeError, match=problem):
        Layout(view, {"players": 7, "target": 1})
