"""The board, with a decision's priorities as a heat map. Nothing is said by colour alone."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from nicegui import ui

from expert.engine.decision import Decision
from expert.engine.lines import LOSS
from expert.engine.outcome import Vote
from expert.engine.votes import Scorecard
from expert.explain.line_sections import RESULTS
from expert.explain.record import Record
from expert.games.game import Game
from expert.games.picture import ListedMove, Picture, Square, picture_of
from expert.support.text import amount_text


class Scene(NamedTuple):
    """What to draw. `record` may be about the position before the last move."""

    state: Any
    record: Record | None
    numbers: bool = True
    click_state: Any = None  # A click picks a move of this state. With None it does nothing.
    last: tuple[Any, str] | None = None  # The last move, and the state before it.
    lit: Collection[str] = ()
    turn: str = ""  # It comes back with each click.
    viewer: int | None = None  # The seat whose view is drawn, if not the one to move.
    votes: Sequence[Vote] = ()  # One rule's, to show in place of the priorities.
    rest_of_turn: Sequence[Record] = ()  # Their moves have other squares, and are drawn as well.
    is_playing: bool = False  # A click plays, so the legal moves are marked.


class Board(ui.element, component="../../static/board.js"):
    """Its event `pick` has the `move` and the `turn`.

    After a click that picks nothing, `refuse` has the square's `name` and the piece that is `held`.
    The name is null if the click only took up a piece or put it down.
    """

    def show(self, game: Game[Any], scene: Scene) -> None:
        board = _as_data(game, scene)
        if board != self.props.get("board"):
            self.props["board"] = board
            self.update()


def _as_data(game: Game[Any], scene: Scene) -> dict[str, Any]:
    record = scene.record
    clicked = scene.click_state
    picture = picture_of(game, scene.state, last=scene.last, viewer=scene.viewer)

    def picture_at(state: Any) -> Picture:
        return picture if state is scene.state else picture_of(game, state, viewer=scene.viewer)

    scored = picture_at(record.state) if record else None
    clickable = picture_at(clicked) if clicked is not None else None
    priorities = _priorities(record) if record else {}
    if record and scene.votes:
        priorities = _votes(record.decision, scene.votes)
    shown = _priorities_by_square(scored, priorities)
    tab_stops = _moves_by_square(clickable)
    for other in scene.rest_of_turn:
        if not scene.votes:
            shown |= _priorities_by_square(picture_at(other.state), _priorities(other))
        if clickable and not scene.is_playing:
            tab_stops |= _moves_by_square(picture_at(other.state))
    # The numbers of a move that has been played must not be taken for those of the user's moves.
    is_past = bool(record and clickable and clicked is not record.state and game.moves(clicked))
    if is_past and not scene.votes:
        shown = {name: priority._replace(heat=0) for name, priority in shown.items()}
    clicks = dict(tab_stops)
    gravity = bool(picture.view and picture.view.gravity)
    if gravity:  # Any of its squares stands for its move.
        for column in zip(*picture.rows):
            names = [each.cell.name for each in column]
            clicks |= {
                name: tab_stops[each] for each in names if each in tab_stops for name in names
            }

    def square(each: Square) -> dict[str, Any]:
        cell = each.cell
        priority = shown.get(cell.name, _Priority())
        marks = {"lit": cell.name in scene.lit, "winning": each.is_winning, "last": each.is_last}
        marks["legal"] = scene.is_playing and cell.name in tab_stops
        classes = [mark for mark, is_on in marks.items() if is_on]
        content = cell.words or " ".join(cell.traits) or cell.content.replace(".", "empty")
        words = [cell.name, content, priority.in_words, *map(_MARK_WORDS.get, classes)]
        return (
            cell._asdict()
            | priority._asdict()
            | {
                "move": clicks.get(cell.name),
                "caption": "" if gravity else cell.name,
                "label": ", ".join(filter(None, words)),
                "classes": classes if cell.content == "." else [*classes, "filled"],
                "is_tab_stop": cell.name in tab_stops,
            }
        )

    def button(each: ListedMove) -> dict[str, Any]:
        is_scored = record and listed_in is record.state
        priority = priorities.get(each.move, _Priority()) if is_scored else _Priority()
        return priority._asdict() | {
            "move": each.move if clickable else None,
            "name": each.name,
            "label": game.displayed_move_label(listed_in, each.move).replace(",", " "),
            "source": each.slide and each.slide.source,
            "target": each.slide and each.slide.target,
        }

    listed = (clickable or scored or picture).listed
    listed_in = clicked if clickable else record.state if record else scene.state
    return {
        "turn": scene.turn,
        "numbers": scene.numbers or bool(scene.votes),
        "is_past": is_past and not scene.votes,
        "is_playing": scene.is_playing,
        "drawing": picture.text,
        "column_names": list(picture.column_names) if gravity else [],
        "columns": len(picture.column_names),
        "cells": [square(each) for row in picture.rows for each in row],
        "has_pieces": picture.spare is not None,
        "hand": square(picture.hand) if picture.hand else None,
        "tray": [square(each) for each in picture.spare or ()],
        "slides": [button(each) for each in listed if each.slide],
        "buttons": [button(each) for each in listed if not each.slide],
        "legend": "" if picture.spare is not None else "; ".join(picture.legend),
    }


def _moves_by_square(picture: Picture | None) -> dict[str, str]:
    squares = (*chain(*picture.rows), *(picture.spare or ())) if picture else ()
    return {each.cell.name: each.cell.move for each in squares if each.cell.move}


def _priorities_by_square(
    picture: Picture | None, priorities: Mapping[str, "_Priority"]
) -> dict[str, "_Priority"]:
    """A square on which several moves land shows the best of them."""
    found = {
        name: priorities[m] for name, m in _moves_by_square(picture).items() if m in priorities
    }
    slides = (each.slide for each in (picture.listed if picture else ()) if each.slide)
    rated = [(priorities[each.move], each.target) for each in slides if each.move in priorities]
    rated.sort(key=lambda pair: (pair[0].star == "★", pair[0].heat))
    return {target: priority for priority, target in rated} | found


_MARK_WORDS = {
    "lit": "matched",
    "winning": "in the winning line",
    "last": "last move",
    "legal": "legal move",
}
_RIVAL_HEAT = 0.7  # The most for a move that is not among the best, so that those stand out.


class _Priority(NamedTuple):
    value: str = ""
    heat: float = 0
    star: str = ""
    is_behind: bool = False  # One of the best moves has a higher priority.

    @property
    def in_words(self) -> str:
        rank = {"★": ", chosen", "☆": ", tied for best"}.get(self.star, "")
        if self.is_behind and self.star == "☆":
            rank = ", might be played"
        if self.value in ("avoided", "chosen"):
            return self.value + rank.removeprefix(f", {self.value}")
        return f"priority {self.value or 'unknown'}{rank}" if self.value or rank else ""


def _priorities(record: Record) -> Mapping[str, _Priority]:
    decision = record.decision
    values = decision.chosen
    heat = _heat(record)
    top = max((values[move] for move in decision.best if move in values), default=0)
    stars = dict.fromkeys(decision.best, "☆") | {decision.move: "★"}
    return {move: _Priority(star=star) for move, star in stars.items()} | {
        move: _Priority(record.notes[move], heat.get(move, 0), stars.get(move, ""), value < top)
        for move, value in values.items()
    }


def _heat(record: Record) -> dict[str, float]:
    """It follows the priority. A move that is avoided or lost has none, and is off the scale."""
    values = record.decision.chosen
    if not any(values.values()):
        return {}
    ruled_out = {move for move, note in record.notes.items() if note in ("avoided", RESULTS[LOSS])}
    values = {move: value for move, value in values.items() if move not in ruled_out}
    low = min(values.values(), default=0)
    high = max(values.values(), default=0)
    # Squaring keeps the better moves apart when one is far worse than the rest.
    return {
        move: 1 if value == high else _RIVAL_HEAT * ((value - low) / (high - low)) ** 2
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
