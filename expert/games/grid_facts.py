"""The facts of any game on a grid. `knowledge/grid-facts.clp` declares them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

from expert.games.game_facts import FactEncoder, GameFacts, MoveNames, words_in
from expert.games.grid import HEADINGS, Cells, Grid, Piece
from expert.language.program import Program
from expert.language.syntax.values import Fact, fact, word
from expert.support.files import KNOWLEDGE

TEMPLATES = KNOWLEDGE / "grid-facts.clp"
_DIRECTIONS = {
    "up": (-1, 0),
    "down": (1, 0),
    "left": (0, -1),
    "right": (0, 1),
    "up-left": (-1, -1),
    "up-right": (-1, 1),
    "down-left": (1, -1),
    "down-right": (1, 1),
}
_RAYS = {"row": "right", "column": "down", "diagonal": "down-right", "other-diagonal": "down-left"}
_WHOLE_AREAS = ("board", "region", "rank", "ray")  # These point at no square in particular.
_CAPTURE_SLOTS = ("move", "side", "square", "kind", "how")
_CHANGING = ("board", "cell", "pieces", "heading", "motion", "reach", "capture", "ending")


class GridFacts(GameFacts):
    """The game's own facts come after those of the grid."""

    lists_squares = True

    def __init__(self, grid: Grid, own_relations: Collection[str] | None = None) -> None:
        """If the relations of the game's own facts are known, unread ones cost nothing."""
        super().__init__(grid.game)
        self.grid = grid
        self._own_relations = own_relations

    def declarations(self) -> Sequence[type | Path]:
        return [TEMPLATES, *self.game.templates]

    def fact_encoder(
        self, program: Program, relations: frozenset[str] | None, other_side: bool = False
    ) -> FactEncoder:
        encode = self.later_encoder(program, relations)
        return partial(_for_the_mover, self.game.to_move, encode)

    def later_encoder(
        self, program: Program, relations: frozenset[str] | None
    ) -> Callable[[Any, int], list[Fact]]:
        declared = program.host_templates
        wanted = [
            n for n in _CHANGING if (relations is None or n in relations) and program.takes(n)
        ]
        # A game's own template of one of these names takes its place.
        wanted = [name for name in wanted if declared[name].node.source.path == TEMPLATES]
        user_encoder = None
        known = self._own_relations
        if relations is None or known is None or not relations.isdisjoint(known):
            user_encoder = GameFacts(self.game).later_encoder(program, relations)
        return partial(self._facts, frozenset(wanted), user_encoder)

    def move_names(self, state: Any) -> MoveNames:
        name = self.grid.move_name
        names: MoveNames = {(word(name(state, move)),): move for move in self.game.moves(state)}
        return {**names, **super().move_names(state)}

    def aliases_in_clips(self, read: Collection[str]) -> str:
        return (
            "; If the rules vote for a move by another name than its candidate has, such as d3\n"
            "; for 19, then assert (expert-alias (move 19) (name d3)) too."
        )

    def squares_named_in(self, facts: Sequence[Fact]) -> set[str]:
        pointing = (f for f in facts if f.relation.removeprefix("after-") not in _WHOLE_AREAS)
        return words_in(tuple(pointing)) & self.grid.numbers.keys()

    # The position

    def _facts(
        self,
        wanted: frozenset[str],
        user_encoder: Callable[[Any, int], list[Fact]] | None,
        state: Any,
        me: int,
    ) -> list[Fact]:
        grid = self.grid
        cells = grid.cells(state)
        names = grid.names
        facts = []
        if "board" in wanted:
            mine, theirs, free = [], [], []
            for name, piece in zip(names, cells):
                if piece is None:
                    free.append(name)
                elif piece[0] == me:
                    mine.append(name)
                elif piece[0] is not None:
                    theirs.append(name)
            facts.append(fact("board", mine=tuple(mine), theirs=tuple(theirs), free=tuple(free)))
        if "heading" in wanted:
            other = (me + 1) % len(grid.headings)
            facts += (
                fact("heading", side=s, direction=grid.headings[n])
                for s, n in (("me", me), ("them", other))
            )
        if "pieces" in wanted:
            sides = {piece: _side(piece, me) for piece in set(cells)}
            kinds = sorted({(sides[piece], piece[1]) for piece in sides if piece})
            for side, kind in kinds:
                squares = (
                    n for n, c in zip(names, cells) if c and (sides[c], c[1]) == (side, kind)
                )
                facts.append(fact("pieces", side=side, kind=kind, squares=tuple(squares)))
        if "cell" in wanted:
            heading = grid.headings[me]
            facts += (
                fact(
                    "cell",
                    square=names[n],
                    side=_side(c, me),
                    kind=c[1] if c else "none",
                    forward=grid.forward(n, heading),
                )
                for n, c in enumerate(cells)
            )
        if not wanted.isdisjoint(("motion", "reach", "capture", "ending")):
            facts += self._moves(wanted, state, cells, me)
        return facts + user_encoder(state, me) if user_encoder else facts

    def _moves(self, wanted: frozenset[str], state: Any, cells: Cells, me: int) -> Iterator[Fact]:
        game = self.game
        grid = self.grid
        moves = () if game.has_chance and game.chance_outcomes(state) else game.moves(state)
        side = "me" if game.to_move(state) == me else "them"
        value = self.move_value
        ends = [grid.ends(state, move) for move in moves] if wanted & {"motion", "reach"} else []
        if "motion" in wanted:
            name: dict[int | None, str] = {None: "none"}
            name.update(enumerate(grid.names))
            slots = ("move", "side", "from", "to")
            for move, (source, target) in zip(moves, ends):
                yield Fact("motion", slots, (value(move), side, name[source], name[target]))
        if "reach" in wanted and moves:
            landings = [target for _, target in ends if target is not None]
            squares = tuple([grid.names[square] for square in sorted(set(landings))])
            yield Fact("reach", ("side", "moves", "squares"), (side, len(landings), squares))
        if "capture" in wanted:
            names = grid.names
            for move, square, how in grid.captures(state, moves, cells):
                kind = (cells[square] or (None, "none"))[1]
                yield Fact("capture", _CAPTURE_SLOTS, (value(move), side, names[square], kind, how))
        if "ending" in wanted:
            for move, winner in grid.endings(state, moves):
                who = "nobody" if winner is None else "me" if winner == me else "them"
                yield fact("ending", move=value(move), side=side, winner=who)

    # The geometry

    def fixed_facts(self) -> list[Fact]:
        grid = self.grid
        names = grid.names
        depths = [(min(r, grid.rows - 1 - r), min(c, grid.columns - 1 - c)) for r, c in grid.places]
        regions = [_region(*each, grid.rows, grid.columns) for each in depths]
        steps = [
            {way: names[to] for way in _DIRECTIONS if (to := self._next(square, way)) is not None}
            for square in range(len(names))
        ]
        pieces = sum(cell is not None for cell in grid.cells(self.game.start()))
        facts = [fact("size", rows=grid.rows, columns=grid.columns, **{"pieces-at-start": pieces})]
        facts += (
            fact("place", square=name, row=row, column=column, region=region)
            for name, (row, column), region in zip(names, grid.places, regions)
        )
        facts += (
            fact("region", name=name, squares=tuple(compress(names, map(name.__eq__, regions))))
            for name in ("corner", "edge", "inner", "centre")
        )
        around = [
            (
                name,
                tuple(v for k, v in square_steps.items() if "-" not in k),
                tuple(v for k, v in square_steps.items() if "-" in k),
            )
            for name, square_steps in zip(names, steps)
        ]
        facts += (
            fact("corner", square=name, beside=beside, diagonal=diagonal)
            for (name, beside, diagonal), region in zip(around, regions)
            if region == "corner"
        )
        facts += (Fact("neighbours", ("square", "beside", "diagonal"), each) for each in around)
        facts += (
            fact("neighbour", square=name, direction=way, to=to)
            for name, square_steps in zip(names, steps)
            for way, to in square_steps.items()
        )
        for heading in (each for each in HEADINGS if each in grid.headings):
            forward = [grid.forward(square, heading) for square in range(len(names))]
            facts += (
                fact(
                    "rank",
                    heading=heading,
                    forward=n,
                    squares=tuple(compress(names, map(n.__eq__, forward))),
                )
                for n in range(max(forward) + 1)
            )
        return [*facts, *self._rays()]

    def _next(self, square: int, way: str) -> int | None:
        grid = self.grid
        down, right = _DIRECTIONS[way]
        row, column = grid.places[square][0] + down, grid.places[square][1] + right
        return (
            row * grid.columns + column
            if 0 <= row < grid.rows and 0 <= column < grid.columns
            else None
        )

    def _rays(self) -> Iterator[Fact]:
        squares = range(len(self.grid.names))
        for kind, way in _RAYS.items():
            reached = {self._next(square, way) for square in squares}
            for first in (square for square in squares if square not in reached):
                ray = [first]
                while (following := self._next(ray[-1], way)) is not None:
                    ray.append(following)
                if len(ray) > 1:
                    yield fact("ray", kind=kind, squares=tuple([self.grid.names[n] for n in ray]))


def _for_the_mover(
    to_move: Callable[[Any], int], encode: Callable[[Any, int], list[Fact]], state: Any
) -> list[Fact]:
    return encode(state, to_move(state))


def _side(piece: Piece | None, me: int) -> str:
    return "nobody" if not piece or piece[0] is None else "me" if piece[0] == me else "them"


def _region(down: int, across: int, rows: int, columns: int) -> str:
    """`down` and `across` are a square's distances from the nearest edges."""
    if not (down and across):
        return "edge" if down or across else "corner"
    return "centre" if down >= rows / 4 and across >= columns / 4 else "inner"
