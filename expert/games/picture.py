"""One model of a position, which the terminal, the notebook, the reviews and the studio draw."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, count
from string import ascii_lowercase
from typing import Any, NamedTuple

from expert.games.board_view import BoardView, Cell, Slide
from expert.games.game import Game
from expert.games.grid import Grid, Piece, grid_of
from expert.games.move_names import move_name


class Square(NamedTuple):
    cell: Cell
    note: str = ""  # What is said of the move that picks it, such as its priority.
    is_best: bool = False
    is_last: bool = False  # The last move changed it.
    is_winning: bool = False


class ListedMove(NamedTuple):
    """A move that no single square stands for."""

    move: str
    name: str
    note: str
    is_best: bool
    slide: Slide | None = None


class Picture(NamedTuple):
    """A game without a board has only `text`, and all its moves are listed."""

    rows: Sequence[Sequence[Square]]
    row_names: Sequence[str]
    column_names: Sequence[str]
    hand: Square | None
    spare: Sequence[Square] | None
    listed: Sequence[ListedMove]
    text: str
    caption: str  # The side to move, and the last move.
    legend: Sequence[str]
    view: BoardView | None


def picture_of(
    game: Game[Any],
    state: Any,
    notes: Mapping[str, str] = {},
    best: Collection[str] = (),
    last: tuple[Any, str] | None = None,
    viewer: int | None = None,
) -> Picture:
    """`last` is the state before the last move, and that move. The viewer is the side to move."""
    view, moves = board_view(game, state), game.moves(state)
    is_open = not game.has_hidden_information
    is_onlooker = (
        not is_open and viewer is not None and not (moves and viewer == game.to_move(state))
    )
    if is_onlooker:  # The board and the legal moves are what the side to move knows.
        view, moves = None, ()
    last = last or (next(iter(game.moves_so_far(state)[-1:]), None) if view and is_open else None)
    caption = f"{game.players[game.to_move(state)]} to move" if moves else ""
    if last and view and is_open:
        caption = f"{caption + ',' if caption else 'the game ended'} after {move_name(game, *last)}"
    slides = {each.move: each for each in view.slides} if view else {}
    on_cells = {cell.move for cell in (*view.cells, *(view.spare or ()))} if view else set()
    listed = [
        ListedMove(m, move_name(game, state, m), notes.get(m, ""), m in best, slides.get(m))
        for m in moves
        if m not in on_cells
    ]
    if not view:
        seat = game.to_move(state) if viewer is None else viewer
        text = game.draw_for(state, seat) if moves or is_onlooker else game.draw(state)
        return Picture((), (), (), None, None, listed, text, "", (), None)
    before = board_view(game, last[0]) if last and is_open else None
    changed = {b.name for a, b in zip(before.cells, view.cells) if a[:2] != b[:2]} if before else ()

    def square(cell: Cell) -> Square:
        note, is_best = notes.get(cell.move or "", ""), cell.move in best
        return Square(cell, note, is_best, cell.name in changed, cell.name in view.winning)

    squares = list(map(square, view.cells))
    rows = [squares[first : first + view.columns] for first in range(0, len(squares), view.columns)]
    numbers = [str(column + view.gravity) for column in range(view.columns)]
    row_names = view.row_names or ["" if view.gravity else str(n) for n in range(len(rows))]
    hand = square(view.hand) if view.hand else None
    spare = None if view.spare is None else list(map(square, view.spare))
    columns = view.column_names or numbers
    return Picture(rows, row_names, columns, hand, spare, listed, "", caption, view.legend, view)


def priorities_as_notes(chosen: Mapping[str, float]) -> dict[str, str]:
    def text(value: float) -> str:
        if isinstance(value, int):
            return str(value)
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"

    return {move: text(value) for move, value in chosen.items()}


def board_view(game: Game[Any], state: Any) -> BoardView | None:
    """Our own games lay out their boards themselves."""
    if own := getattr(game, "board_view", None):
        return own(state)  # type: ignore[no-any-return]
    grid = grid_of(game)
    return _grid_view(grid, state) if grid else None


def _grid_view(grid: Grid, state: Any) -> BoardView:
    game, cells = grid.game, grid.cells(state)
    by_ends: dict[tuple[int | None, int | None], list[str]] = {}
    for move in () if game.chance_outcomes(state) else game.moves(state):
        source, target = grid.ends(state, move)
        ends = (None, source) if target is None else (source, target)
        by_ends.setdefault(ends, []).append(move)
    alone = {ends: moves[0] for ends, moves in by_ends.items() if len(moves) == 1}
    slides = [
        Slide(move, grid.names[source], grid.names[target])
        for (source, target), move in alone.items()
        if source is not None and target is not None
    ]
    first, start = game.to_move(game.start()), grid.cells(game.start())
    symbols = _symbols(set(filter(None, [*cells, *start])), len(game.players), first)

    def words(piece: Piece) -> str:
        return piece[1] if piece[0] is None else f"{game.players[piece[0]]}'s {piece[1]}"

    shown = [
        Cell(
            name,
            symbols[piece],
            alone.get((None, n)),
            (),
            _colour(piece[0], first, game),
            words(piece),
        )
        if piece
        else Cell(name, ".", alone.get((None, n)))
        for n, (name, piece) in enumerate(zip(grid.names, cells))
    ]
    legend = [f"{symbol}: {words(piece)}" for piece, symbol in symbols.items()]
    if len(symbols) > 4 and len(game.players) == 2:
        kinds = {f"{s.lower()}: {kind}" for (seat, kind), s in symbols.items() if seat is not None}
        legend = [f"capitals: {game.players[first]}", *sorted(kinds)]
    return BoardView(
        grid.columns,
        shown,
        row_names=grid.row_names,
        column_names=grid.column_names,
        slides=slides,
        legend=legend,
    )


def _colour(seat: int | None, first: int, game: Game[Any]) -> int | None:
    return None if seat is None else (seat - first) % len(game.players)


def _symbols(pieces: Collection[Piece], seats: int, first: int) -> dict[Piece, str]:
    """Marks if each side has one kind, and else letters, in capitals for the side that begins."""
    kinds, letters = sorted({kind for seat, kind in pieces if seat is not None}), dict[str, str]()
    for kind in kinds:
        options = chain(kind.lower(), ascii_lowercase, map(str, count()))
        letters[kind] = next(c for c in options if c.isalnum() and c not in letters.values())
    found: dict[Piece, str] = {}
    for seat, kind in sorted(pieces, key=lambda piece: (piece[0] != first, str(piece))):
        if seat is None:
            found[seat, kind] = "#"
        elif seats > 2:
            found[seat, kind] = f"{letters[kind]}{seat}"
        elif len(kinds) == 1:
            found[seat, kind] = "x" if seat == first else "o"
        else:
            found[seat, kind] = letters[kind].upper() if seat == first else letters[kind]
    return found
