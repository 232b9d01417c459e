"""One model of a position, which the terminal and the studio draw, and its HTML."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import htpy as h

from expert.games.board_view import BoardView, Cell, Slide
from expert.games.game import Game

# Notebooks drop style sheets, and may be light or dark.
_CELL = "padding: 2px; text-align: center; border: 1px solid gray"
_LABEL = "padding: 2px 4px; text-align: center; border: 0; font-weight: normal; color: gray"
_BEST = "background-color: #117733; color: white"
_BAD = "background-color: #cc1111; color: white"
_OWNERS = {0: "background-color: #4488ff44", 1: "background-color: #ffaa0044"}
_MOST_MOVES = 100


class Square(NamedTuple):
    cell: Cell
    note: str = ""  # What is said of the move that picks it, such as its priority.
    is_best: bool = False
    is_last: bool = False  # The last move changed it.
    is_winning: bool = False
    is_bad: bool = False


class ListedMove(NamedTuple):
    """A move that no single square stands for."""

    move: str
    name: str
    note: str
    is_best: bool
    slide: Slide | None = None
    is_bad: bool = False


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
    bad: Collection[str] = (),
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
            move=move,
            name=game.displayed_move_name(state, move),
            note=notes.get(move, ""),
            is_best=move in best,
            slide=slides.get(move),
            is_bad=move in bad,
        )
        for move in moves
        if move not in on_cells
    ]
    if not view:
        seat = game.to_move(state) if viewer is None else viewer
        text = game.draw_for(state, seat) if moves or is_onlooker else game.draw(state)
        return Picture(listed, text=text)
    before = game.board_view(last[0]) if last and is_open else None
    pairs = zip(before.cells, view.cells) if before else ()
    changed = {b.name for a, b in pairs if (a.words or a.content) != (b.words or b.content)}

    def square(cell: Cell) -> Square:
        return Square(
            cell,
            note=notes.get(cell.move or "", ""),
            is_best=cell.move in best,
            is_last=cell.name in changed,
            is_winning=cell.name in view.winning,
            is_bad=cell.move in bad,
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


def board_html(picture: Picture) -> h.Element:
    size = "width: 2em; height: 2em" if picture.spare is None else "width: 6.5em; height: 4.5em"

    def note(text: str, is_best: bool) -> h.Element:
        return h.small[f"[{text}]" if is_best else text]

    def square(each: Square) -> h.Element:
        cell = each.cell
        styles = [_CELL, size]
        parts = [] if cell.content == "." else [h.div[h.b[cell.content]]]
        parts += [h.div[h.small[" ".join(cell.traits)]]] if cell.traits else []
        parts += [note(each.note, each.is_best)] if each.note else []
        owner = _OWNERS.get(-1 if cell.owner is None else cell.owner, "")
        styles.append(_BAD if each.is_bad else _BEST if each.is_best else owner)
        styles += ["outline: 2px solid; outline-offset: -3px"] if each.is_last else []
        return h.td(style="; ".join(filter(None, styles)), title=cell.name)[parts]

    def table(rows: Sequence[Sequence[Square]], is_labelled: bool = False) -> h.Element:
        lines = [list(map(square, row)) for row in rows]
        if is_labelled:
            header = [h.th(style=_LABEL)[name] for name in ("", *picture.column_names)]
            labels = (h.th(style=_LABEL)[name] for name in picture.row_names)
            lines = [header, *([label, *line] for label, line in zip(labels, lines))]
        cells = (h.tr[line] for line in lines)
        return h.table(style="border-collapse: collapse; margin: 0 0 0.5em")[cells]

    parts = [table(picture.rows, is_labelled=True) if picture.rows else h.pre[picture.text]]
    if picture.hand:
        parts += h.p["In hand"], table([[picture.hand]])
    elif spare := picture.spare:
        parts += h.p["To give"], table([spare[n : n + 8] for n in range(0, len(spare), 8)])
    listed = sorted(
        (each for each in picture.listed if each.note),
        key=lambda each: (not each.is_bad, not each.is_best),
    )
    moves = (
        h.span[
            h.span(style=_BAD if m.is_bad else None)[f"{m.name}: ", note(m.note, m.is_best)],
            " \u2003",
        ]
        for m in listed[:_MOST_MOVES]
    )
    parts += [h.p[moves]] if listed else []
    legend = () if picture.spare is not None else picture.legend  # These cells have their traits.
    if below := "; ".join(filter(None, [picture.caption, *legend])):
        parts.append(h.p[h.small[below]])
    return h.div[parts]
