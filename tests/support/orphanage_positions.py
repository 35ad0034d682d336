"""Positions of Evil Baby Orphanage. Babies go by the last word of their names."""

from positions import Position

from bunny_envs.engine import NO_CARD, clear
from bunny_envs.engine.piles import add, hand_cards, pile_cards, put
from bunny_envs.games.evil_baby_orphanage.cards import TABLE
from bunny_envs.games.evil_baby_orphanage.state import KIND_BITS, STREAM, Phase, Step
from bunny_envs.games.evil_baby_orphanage.zones import recount

LEFT, RIGHT = "left neighbour", "right neighbour"
OUR_TABLE = TABLE.default.read_text()


def table_with(*rows):
    """Our card table with more rows."""
    return TABLE.parse(OUR_TABLE + "\n".join(rows), "cards.csv")


class Orphanages(Position):
    """Seat 0 is in its Activity step. Hands, lines and toys are empty unless given.

    Each is a comma-separated text for each seat. `babies` and `nanny` name the tops of the decks,
    first card first. The other cards lie below those, except in a deck that `only_these` names.
    """

    def __init__(
        self,
        lines=(),
        hands=(),
        toys=(),
        stream="Narcissus, Iago, Pandora",
        babies="",
        nanny="",
        spent="",
        only_these=(),
        **options,
    ):
        super().__init__("evil_baby_orphanage", **options)
        state, spec = self.state, self.variant.game_spec
        first_baby = spec.setup.first_baby
        self.names = [
            card.name.split()[-1] if kind >= first_baby else card.name
            for kind, card in enumerate(spec.cards)
        ]
        self._left = list(spec.copies)
        for zone in (state.lines, state.seats, state.nanny_deck, state.baby_deck):
            clear(zone)
        for seat in range(state.players):
            player = state.seats[seat]
            player.machine = player.arriving = NO_CARD
            for kind in self._take(lines, seat):
                put(state.lines[seat], kind)
            for kind in self._take(hands, seat):
                add(player.hand, kind)
            for kind in self._take(toys, seat):
                if kind < spec.setup.toy_kinds:
                    add(player.toys, kind)
                else:
                    player.machine = kind
            recount(state, spec.setup, seat)
        for kind in self._take([stream]):
            put(state.lines[STREAM], kind)
        for kind in self._take([spent]):
            add(state.spent, kind)
        nanny_kinds = range(spec.setup.nanny_kinds)
        self._stack(state.nanny_deck, nanny, [] if "nanny" in only_these else nanny_kinds)
        baby_kinds = range(len(nanny_kinds), len(spec.cards))
        self._stack(state.baby_deck, babies, [] if "babies" in only_these else baby_kinds)
        self.states.logs["count"] = 0
        self.states.relist()

    def _take(self, texts, seat=0):
        text = texts[seat] if seat < len(texts) else ""
        kinds = [self.names.index(name) for name in text.split(", ") if name]
        for kind in kinds:
            self._left[kind] -= 1
            assert self._left[kind] >= 0, f"The deck has no more {self.names[kind]}"
        return kinds

    def _stack(self, deck, top, rest):
        on_top = self._take([top])
        below = [kind for kind in rest for _ in range(self._left[kind])]
        for kind in below + on_top[::-1]:
            put(deck, kind)

    def _short(self, action):
        for card, short in zip(self.variant.game_spec.cards, self.names, strict=True):
            if action == f"choose {card.name}":
                return f"choose {short}"
        return action

    def legal(self):
        return {self._short(action) for action in super().legal()}

    def play(self, *names):
        full = {self._short(action): action for action in self.variant.action_names}
        return super().play(*(full[name] for name in names))

    def heuristic(self, seed=0):
        return self._short(super().heuristic(seed))

    def end_turn(self, baby="Narcissus"):
        """From the Adopt step: adopt to the right, and discard nothing."""
        self.play(f"choose {baby}")
        if self.phase == Phase.END:
            self.play("right end")
        return self.play("pass")

    @property
    def phase(self):
        return Phase(self.state.phase)

    @property
    def step(self):
        return Step(self.state.step)

    def _text(self, cards):
        return ", ".join(self.names[card & KIND_BITS] for card in cards)

    def lines(self):
        return [self._text(pile_cards(self.state.lines[seat])) for seat in self._seats()]

    def hands(self):
        return [self._text(hand_cards(self.state.seats[seat].hand)) for seat in self._seats()]

    def hand_sizes(self):
        return [int(self.state.seats[seat].hand.count) for seat in self._seats()]

    def toys(self):
        players = [self.state.seats[seat] for seat in self._seats()]
        return [
            self._text([*hand_cards(player.toys), *{int(player.machine)} - {NO_CARD}])
            for player in players
        ]

    def mischief(self):
        return [int(self.state.seats[seat].totals.mischief) for seat in self._seats()]

    def stream(self):
        return self._text(pile_cards(self.state.lines[STREAM]))

    def spent(self):
        return self._text(hand_cards(self.state.spent))

    def buried(self):
        """The cards under the Baby Deck, the first to come up first."""
        return self._text(pile_cards(self.state.baby_deck)[: self.state.buried][::-1])

    def acted(self):
        """The babies that have acted so far, in order."""
        return [event.split()[-3] for event in self.events() if event.endswith("acts up")]

    def _seats(self):
        return range(self.variant.players)
