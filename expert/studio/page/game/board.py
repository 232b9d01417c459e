"""The board, with a decision's priorities as a heat map. Nothing is said by colour alone."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from nicegui import ui

from expert.bridge.decision import Decision
from expert.bridge.explain.record import Record
from expert.bridge.outcome import Vote
from expert.bridge.scorecard import Scorecard
from expert.games.game import Game
from expert.games.view import Cell
from expert.support.text import amount_text


class Scene(NamedTuple):
    """What to draw. `record` may be about the position before the last move."""

    state: Any
    record: Record | None
    numbers: bool = True
    click_state: Any = None  # A click picks a move of this state. With None it does nothing.
    before_last: Any = None  # The state before the last move, to mark what that changed.
    lit: Collection[str] = ()
    turn: str = ""  # It comes back with each click.
    viewer: int = 0  # The seat whose view is drawn.
    votes: Sequence[Vote] = ()  # One rule's, to show in place of the priorities.


class Board(ui.element, component="../../static/board.js"):
    """Its event `pick` has the `move` and the `turn`."""

    def show(self, game: Game[Any], scene: Scene) -> None:
        board = _as_data(game, scene)
        if board != self.props.get("board"):
            self.props["board"] = board
            self.update()


def _as_data(game: Game[Any], scene: Scene) -> dict[str, Any]:
    view = game.board_view(scene.state)
    record, clicked = scene.record, scene.click_state
    scored = _moves_by_cell(game, record.state) if record else {}
    clickable = _moves_by_cell(game, clicked) if clicked is not None else {}
    clicks = dict(clickable)
    if view and view.gravity:  # Any square of a column stands for the move in that column.
        columns = {cell.name: n % view.columns for n, cell in enumerate(view.cells)}
        by_column = {columns[name]: move for name, move in clickable.items()}
        clicks = {name: by_column[n] for name, n in columns.items() if n in by_column}
    earlier = game.board_view(scene.before_last) if scene.before_last is not None else None
    marked = {
        "lit": scene.lit,
        "winning": view.winning if view else (),
        "last": [new.name for old, new in zip(earlier.cells, view.cells) if old[:2] != new[:2]]
        if view and earlier
        else (),
    }
    priorities = _priorities(record.decision) if record else {}
    if record and scene.votes:
        priorities = _votes(record.decision, scene.votes)

    def square(cell: Cell) -> dict[str, Any]:
        name, priority = cell.name, priorities.get(scored.get(cell.name, ""), _Priority())
        classes = [kind for kind, names in marked.items() if name in names]
        content = " ".join(cell.traits) or ("empty" if cell.content == "." else cell.content)
        words = [name, content, priority.in_words, *map(_MARK_WORDS.get, classes)]
        return (
            cell._asdict()
            | priority._asdict()
            | {
                "move": clicks.get(name),
                "caption": (cell.move or "") if view and view.gravity else name,
                "label": ", ".join(filter(None, words)),
                "classes": classes + ["filled"] * (cell.content != "."),
                "is_tab_stop": name in clickable,
            }
        )

    listed = dict.fromkeys(clickable or game.moves(scene.state))
    tray = (view.spare or ()) if view else [Cell(move, ".", move) for move in listed]
    return {
        "turn": scene.turn,
        "numbers": scene.numbers or bool(scene.votes),
        "drawing": "" if view else _picture(game, scene),
        "columns": view.columns if view else 0,
        "cells": [square(cell) for cell in view.cells] if view else [],
        "has_pieces": bool(view and view.spare is not None),
        "hand": square(view.hand) if view and view.hand else None,
        "tray": [square(cell) for cell in tray],
    }


def _picture(game: Game[Any], scene: Scene) -> str:
    state = scene.state
    return game.draw_for(state, scene.viewer) if game.moves(state) else game.draw(state)


_MARK_WORDS = {"lit": "matched", "winning": "in the winning line", "last": "last move"}


class _Priority(NamedTuple):
    value: str = ""
    heat: float = 0
    star: str = ""

    @property
    def in_words(self) -> str:
        rank = {"★": ", chosen", "☆": ", tied for best"}.get(self.star, "")
        return f"priority {self.value or 'unknown'}{rank}" if self.value or rank else ""


def _priorities(decision: Decision) -> Mapping[str, _Priority]:
    """Heat goes by rank. On a scale, one avoided move would make all the others look alike."""
    values = decision.chosen
    levels = sorted({*values.values(), min(0, *values.values())})
    heat = {level: n / max(1, len(levels) - 1) for n, level in enumerate(levels)}
    stars = dict.fromkeys(decision.best, "☆") | {decision.move: "★"}
    return {move: _Priority(star=star) for move, star in stars.items()} | {
        move: _Priority(
            f"{value:.4g}" if abs(value) >= 100 else f"{value:.3g}",
            heat[value],
            stars.get(move, ""),
        )
        for move, value in values.items()
    }


def _votes(decision: Decision, votes: Sequence[Vote]) -> Mapping[str, _Priority]:
    card = Scorecard(votes, dict.fromkeys((vote.move for vote in votes), 0))
    amounts = {move: card.total(move) for move in card.chosen}
    top = max(map(abs, amounts.values())) or 1
    shown = {
        move: _Priority(f"{'+' if amount > 0 else ''}{amount_text(amount)}", abs(amount) / top)
        for move, amount in amounts.items()
    }
    shown |= {move: _Priority("choose", 1) for move in card.choosers}
    shown |= {move: _Priority("avoid", 1) for move in card.avoiders}
    return shown | {decision.move: shown.get(decision.move, _Priority())._replace(star="★")}


def _moves_by_cell(game: Game[Any], state: Any) -> dict[str, str]:
    view = game.board_view(state)
    if view is None:
        return {move: move for move in game.moves(state)}
    return {cell.name: cell.move for cell in (*view.cells, *(view.spare or ())) if cell.move}
