"""The helpers that games lay out their scenes with."""

from bunny_envs.engine import Card, GameSpec, Zone
from bunny_envs.engine.scene import card_face, card_faces, face_down

PLAY, DISCARD = 0, 10
SPEC = GameSpec(
    None,
    max_turns=1,
    actions={PLAY: "play Ace", DISCARD: "discard Ace", DISCARD + 1: "discard Two"},
    cards=[Card("Ace"), Card("Two")],
)


def test_a_face_has_its_note_and_only_the_moves_that_the_table_has():
    face = card_face(SPEC, 1, [PLAY + 1, DISCARD + 1], note="new")
    assert face == Card("Two", note="new", moves=("discard Two",))


def test_faces_are_grouped_and_have_the_moves_of_their_own_kind():
    assert card_faces(SPEC, [0, 0, 1], [PLAY, DISCARD]) == [
        Card("Ace", copies=2, moves=("play Ace", "discard Ace")),
        Card("Two", moves=("discard Two",)),
    ]


def test_face_down_cards_are_counted_for_a_seat_and_shown_to_a_viewer_of_none():
    assert face_down("Deck", SPEC, [1, 0], 0) == Zone("Deck", hidden=2, stack=True)
    shown = face_down("Row", SPEC, [1, 0], None, stack=False)
    assert shown == Zone("Row", [Card("Two"), Card("Ace")])
