"""One model of a position, which the terminal, the notebook, the reviews and the studio draw."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from expert.games.board_view import BoardView, Cell, Slide
from expert.games.game import Game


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

    listed: Sequence[ListedMove]
    rows: Sequence[Sequence[Square]] = ()
    row_names: Sequence[str] = ()
    column_names: Sequence[str] = ()
    hand: Square | None = None
    spare: Sequence[Square] | None = None
    text: str = ""
    caption: str = ""  # The side to move, and the last move.
    legend: Sequence[str] = ()
    view: BoardView | None = None


def picture_of(
    game: Game[Any],
    state: Any,
    notes: Mapping[str, str] = {},
    best: Collection[str] = (),
    last: tuple[Any, str] | None = None,
    viewer: int | None = None,
) -> Picture:
    """`last` is the state before the last move, and that move. The viewer is the side to move."""
    view = game.board_view(state)
    moves = game.moves(state)
    is_open = not game.has_hidden_information
    is_onlooker = (
        not is_open and viewer is not None and not (moves and viewer == game.to_move(state))
    )
    if is_onlooker:  # The board and the legal moves are what the side to move knows.
        view = None
        moves = ()
    last = last or (next(iter(game.moves_so_far(state)[-1:]), None) if view and is_open else None)
    caption = f"{game.players[game.to_move(state)]} to move" if moves else ""
    if last and view and is_open:
        beginning = f"{caption}," if caption else "the game ended"
        caption = f"{beginning} after {game.displayed_move_name(*last)}"
    slides = {each.move: each for each in view.slides} if view else {}
    on_cells = {cell.move for cell in (*view.cells, *(view.spare or ()))} if view else set()
    listed = [
        ListedMove(
            m, game.displayed_move_name(state, m), notes.get(m, ""), m in best, slides.get(m)
        )
        for m in moves
        if m not in on_cells
    ]
    if not view:
        seat = game.to_move(state) if viewer is None else viewer
        text = game.draw_for(state, seat) if moves or is_onlooker else game.draw(state)
        return Picture(listed, text=text)
    before = game.board_view(last[0]) if last and is_open else None
    changed = {b.name for a, b in zip(before.cells, view.cells) if a[:2] != b[:2]} if before else ()

    def square(cell: Cell) -> Square:
        return Square(
            cell,
            note=notes.get(cell.move or "", ""),
            is_best=cell.move in best,
            is_last=cell.name in changed,
            is_winning=cell.name in view.winning,
        )

    squares = list(map(square, view.cells))
    rows = [squares[first : first + view.columns] for first in range(0, len(squares), view.columns)]
    numbers = [str(column + view.gravity) for column in range(view.columns)]
    row_names = view.row_names or ["" if view.gravity else str(n) for n in range(len(rows))]
    return Picture(
        listed,
        rows=rows,
        row_names=row_names,
        column_names=view.column_names or numbers,
        hand=square(view.hand) if view.hand else None,
        spare=None if view.spare is None else list(map(square, view.spare)),
        caption=caption,
        legend=view.legend,
        view=view,
    )


def priorities_as_notes(chosen: Mapping[str, float]) -> dict[str, str]:
    def text(value: float) -> str:
        if isinstance(value, int):
            return str(value)
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"

    return {move: text(value) for move, value in chosen.items()}
