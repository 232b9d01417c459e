"""Quarto: place the piece in hand, then give the opponent the next one."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import permutations
from typing import NamedTuple

from expert.games.board_view import BoardView, Cell
from expert.games.game_facts import MoveNames
from expert.games.line_games import LineGame
from expert.games.typed_boards import read_cells
from expert.language.syntax.values import Fact, Value, fact
from expert.support.files import KNOWLEDGE

PIECES = "0123456789abcdef"
# For each bit, the trait of a piece that lacks it and of one that has it.
ATTRIBUTES = {
    8: ("short", "tall"),
    4: ("plain", "coloured"),
    2: ("hollow", "solid"),
    1: ("round", "square"),
}
ALL_TRAITS = tuple(trait for pair in ATTRIBUTES.values() for trait in reversed(pair))
# A piece's bits, then their complements: a line shares a trait where the AND of these is not 0.
TRAIT_BITS = {piece: n | (15 - n) << 4 for n, piece in enumerate(PIECES)} | {".": 255}


def traits(piece: str) -> tuple[str, ...]:
    return tuple(pair[bool(int(piece, 16) & bit)] for bit, pair in ATTRIBUTES.items())


_SHAPES = {
    "solid square": "\u25a0",
    "hollow square": "\u25a1",
    "solid round": "\u25cf",
    "hollow round": "\u25cb",
}
_LEGEND = (
    "tall: twice",
    "coloured: *",
    "solid \u25a0\u25cf, hollow \u25a1\u25cb",
    "in facts, a to f are 10 to 15",
)


def _glyph(height: str, colour: str, fill: str, shape: str) -> str:
    return _SHAPES[f"{fill} {shape}"] * (2 if height == "tall" else 1) + (
        "*" if colour == "coloured" else ""
    )


class QuartoState(NamedTuple):
    cells: str
    hand: str = ""
    won: bool = False


class Quarto(LineGame[QuartoState]):
    """The first player begins by giving a piece."""

    templates = (KNOWLEDGE / "squares.clp", KNOWLEDGE / "quarto" / "facts.clp")

    def __init__(self) -> None:
        super().__init__(4, 4, 4)
        self._all_lines = [line.squares for line in self.lines]
        self._images_by_shape: dict[str, list[tuple[int, ...]]] = {}
        self._numbers: dict[str, Value] = {piece: n for n, piece in enumerate(PIECES)}
        self._hands = {p: fact("hand", piece=self._numbers[p], traits=traits(p)) for p in PIECES}
        self._cell_facts = [
            {p: fact("cell", square=name, piece=self._numbers[p], traits=traits(p)) for p in PIECES}
            for name in self.squares
        ]
        self._names: MoveNames = {
            **{(name,): name for name in self.squares},
            **dict(zip(self.places, self.squares, strict=True)),
            **{(word,): piece for piece, n in self._numbers.items() for word in (piece, n)},
        }

    def __repr__(self) -> str:
        return "Quarto()"

    def start(self) -> QuartoState:
        return QuartoState("." * 16)

    def to_move(self, state: QuartoState) -> int:
        return (state.cells.count(".") + bool(state.hand)) % 2

    def winner(self, state: QuartoState) -> int | None:
        return self.to_move(state) if state.won else None

    def moves(self, state: QuartoState) -> Sequence[str]:
        if state.won:
            return ()
        return self._free(state) if state.hand else self.spare(state)

    def spare(self, state: QuartoState) -> list[str]:
        used = state.cells + state.hand
        return [piece for piece in PIECES if piece not in used]

    def play(self, state: QuartoState, move: str) -> QuartoState:
        if not state.hand:
            return QuartoState(state.cells, move)
        square = self.square_number[move]
        cells = state.cells[:square] + state.hand + state.cells[square + 1 :]
        return QuartoState(cells, "", self._is_won(cells, square))

    def heuristic(self, state: QuartoState) -> float:
        """Count the lines of three that share a trait, 0 to 7, against the player to move."""
        return float(
            -sum(free == 1 and shared > 0 for free, shared in self.shared_traits(state.cells))
        )

    def default_search_depth(self, state: QuartoState) -> int:
        return min(7, 3 + (16 - state.cells.count(".")) // 2)

    def is_quickly_solved(self, state: QuartoState) -> bool:
        return state.cells.count(".") <= 10

    def _free(self, state: QuartoState) -> list[str]:
        return [name for name, cell in zip(self.squares, state.cells) if cell == "."]

    def shared_traits(self, cells: str, square: int | None = None) -> Iterator[tuple[int, int]]:
        """Yield the free-square count and shared TRAIT_BITS of each line (through `square`)."""
        bits = TRAIT_BITS
        for a, b, c, d in self._all_lines if square is None else self.lines_through[square]:
            line = cells[a] + cells[b] + cells[c] + cells[d]
            yield line.count("."), bits[line[0]] & bits[line[1]] & bits[line[2]] & bits[line[3]]

    def _is_won(self, cells: str, square: int | None = None) -> bool:
        return any(shared and not free for free, shared in self.shared_traits(cells, square))

    # Learning

    def input_features(self, state: QuartoState) -> list[str]:
        return [
            f"{place} {feature}"
            for place, piece in zip([*self.squares, "hand"], state.cells + (state.hand or "."))
            for feature in (["free"] if piece == "." else traits(piece))
        ]

    def move_features(self, state: QuartoState, moves: Sequence[str]) -> list[list[str]]:
        """Describe the lines that a piece could join: those through its square, or else all."""
        spare = [TRAIT_BITS[piece] for piece in self.spare(state)]
        threes = [shared for free, shared in self.shared_traits(state.cells) if free == 1]
        safe = [bits for bits in spare if not any(bits & shared for shared in threes)]
        verb = "place" if state.hand else "give"
        features = []
        for move in moves:
            piece = TRAIT_BITS[state.hand or move]
            square = self.square_number[move] if state.hand else None
            names = [f"{verb} spare {len(spare)}", f"{verb} safe {len(safe)}"]
            for free, shared in self.shared_traits(state.cells, square):
                line = f"{verb} free {free}"
                kept = shared & piece
                if free and shared:
                    names.append(f"{line} shares {shared.bit_count()} keeps {kept.bit_count()}")
                if free == 2 and kept:
                    names.append(f"{line} safe {sum(not bits & kept for bits in safe)}")
            features.append(names)
        return features

    def afterstate_features(self, after: QuartoState, mover: int) -> list[str]:
        """Count the safe pieces, and the lines of two and of three that share a trait."""
        if after.won or "." not in after.cells:
            return super().afterstate_features(after, mover)
        held = TRAIT_BITS[after.hand or "."]
        winning_traits = 0
        threes = 0
        pairs = 0
        for free, shared in self.shared_traits(after.cells):
            if free == 1 and shared:
                winning_traits = winning_traits | shared
                threes = threes + 1
            pairs += free == 2 and bool(shared & held)
        if after.hand and held & winning_traits:
            return ["a win next, theirs"]
        safe = sum(not TRAIT_BITS[piece] & winning_traits for piece in self.spare(after))
        base = f"{'gave' if after.hand else 'placed'} safe {safe}"
        return [
            base,
            f"{base} free {after.cells.count('.')}",
            f"{base} threes {threes}",
            f"{base} pairs {min(pairs, 4)}",
        ]

    # Symmetry

    @cached_property
    def symmetries(self) -> list[tuple[int, ...]]:
        """The 32 ways to reorder and swap rows and columns that take lines to lines."""
        lines = {frozenset(line.squares) for line in self.lines}
        images = (
            tuple(rows[r] * 4 + columns[c] for r, c in places)
            for rows in permutations(range(4))
            for columns in permutations(range(4))
            for places in (self.places, [(c, r) for r, c in self.places])
        )
        return [
            image
            for image in images
            if all(frozenset(image[n] for n in line) in lines for line in lines)
        ]

    def key(self, state: QuartoState) -> str:
        return self.canonical_form(state)[0]

    def canonical_form(self, state: QuartoState) -> tuple[str, tuple[int, ...], str]:
        """Return the canonical position, the source of each square, and each piece's new name.

        The form is the same under the 32 board symmetries and the 384 ways to reorder and negate
        the attributes.
        """
        images = self._least_images(state.cells.translate(_SHAPE))
        boards = {"".join([state.cells[n] for n in image]): image for image in images}
        text, image, names = min(
            (text.translate(str.maketrans(PIECES, names)), image, names)
            for board, image in boards.items()
            for text, names in [(state.hand + board, _new_names(state.hand + board))]
        )
        return f"{text[1:]}:{text[0]}" if state.hand else text, image, names

    def _least_images(self, shape: str) -> list[tuple[int, ...]]:
        """Return the symmetries that take these occupied squares to their canonical places."""
        if shape not in self._images_by_shape:
            shapes = ["".join([shape[n] for n in image]) for image in self.symmetries]
            least = min(shapes)
            self._images_by_shape[shape] = [
                image for image, each in zip(self.symmetries, shapes) if each == least
            ]
        return self._images_by_shape[shape]

    # Notation

    def format(self, state: QuartoState) -> str:
        return f"{state.cells}:{state.hand}" if state.hand else state.cells

    def parse(self, text: str) -> QuartoState:
        board, colon, hand = text.partition(":")
        cells = read_cells(board, 4, 4)
        hand = hand.lower().strip("/| \t\r\n")
        if stray := next((each for each in cells if each not in TRAIT_BITS), None):
            raise ValueError(f"{stray!r} is not a piece. Write 0 to f, or . for an empty square")
        if len(cells) != 16:
            raise ValueError(f"it has {len(cells)} squares, not 16 as in .....5.69...1...:3")
        if colon and hand not in self._hands:
            raise ValueError("after the : comes the one piece in hand, 0 to f")
        if twice := next((piece for piece in PIECES if (cells + hand).count(piece) > 1), None):
            raise ValueError(f"the piece {twice} appears twice, and there is one of each")
        won = self._is_won(cells)
        if won and hand:
            raise ValueError("a line is complete, so the game had ended before this")
        return QuartoState(cells, hand, won)

    # Facts and display

    def seen_by(self, state: QuartoState, player: int) -> QuartoState:
        return state  # Nothing on the board belongs to a side.

    def facts_for(self, relations: frozenset[str], state: QuartoState) -> list[Fact]:
        facts = []
        if "square" in relations:
            facts += [each[cell != "."] for each, cell in zip(self.square_facts, state.cells)]
        if "board" in relations:
            spare = tuple([self._numbers[piece] for piece in self.spare(state)])
            facts.append(Fact("board", ("free", "spare"), (tuple(self._free(state)), spare)))
        if "hand" in relations and state.hand:
            facts.append(self._hands[state.hand])
        if "cell" in relations:
            facts += [
                each[cell] for each, cell in zip(self._cell_facts, state.cells) if cell != "."
            ]
        return facts

    def fixed_facts(self) -> list[Fact]:
        pieces = [fact("piece", number=n, traits=traits(p)) for n, p in enumerate(PIECES)]
        trait_facts = [
            fact("trait", name=t, pieces=tuple(n for n, p in enumerate(PIECES) if t in traits(p)))
            for t in ALL_TRAITS
        ]
        return super().fixed_facts() + pieces + trait_facts

    def move_value(self, move: str) -> Value:
        return self._numbers.get(move, move)

    def move_names(self, state: QuartoState) -> MoveNames:
        return self._names

    def board_view(self, state: QuartoState) -> BoardView:
        moves = self.moves(state)

        def cell(name: str, piece: str) -> Cell:
            move = name if name in moves else None
            if piece == ".":
                return Cell(name, piece, move)
            return Cell(name, piece, move, traits(piece), glyph=_glyph(*traits(piece)))

        lines = zip(self._all_lines, self.shared_traits(state.cells))
        won = (line for line, (free, shared) in lines if shared and not free)
        return BoardView(
            self.columns,
            [cell(name, piece) for name, piece in zip(self.squares, state.cells, strict=True)],
            hand=cell(state.hand, state.hand) if state.hand else None,
            spare=[cell(piece, piece) for piece in self.spare(state)],
            winning=[self.squares[n] for line in won for n in line],
            legend=_LEGEND,
        )


_SHAPE = str.maketrans(PIECES, "#" * 16)


def _new_names(text: str) -> str:
    """Rename the pieces so that the first is 0 and the attributes are in a fixed order."""
    pieces = [int(piece, 16) for piece in text if piece != "."] or [0]
    first = pieces[0]
    order = sorted(range(4), key=lambda bit: [(piece ^ first) >> bit & 1 for piece in pieces])
    return _renaming(first, tuple(order))


@cache
def _renaming(first: int, order: tuple[int, ...]) -> str:
    return "".join(
        PIECES[
            sum(((piece ^ first) >> bit & 1) << place for place, bit in enumerate(reversed(order)))
        ]
        for piece in range(16)
    )
