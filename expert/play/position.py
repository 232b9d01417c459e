"""A game's position, as the record of a decision needs it."""

from collections.abc import Iterable, Sequence
from typing import Any

from expert.bridge.decision import Decision
from expert.bridge.explain.trace import Trace
from expert.games.game import Game
from expert.games.names import renamed_moves
from expert.language.syntax.values import Fact
from expert.play.rule_stage.rules import GameEncoding


class GamePosition:
    def __init__(self, game: Game[Any], state: Any) -> None:
        self.game = game
        self.state = state

    def moves(self) -> Sequence[str]:
        return self.game.moves(self.state)

    def move_names(self) -> dict[str, str]:
        return renamed_moves(self.game, self.state)

    def read_move(self, text: str) -> str:
        return self.game.read_move(self.state, text)

    def all_facts(self, trace: Trace) -> Iterable[Fact]:
        if not trace.program.host_templates:  # A mapping has none, and asserts all its facts.
            return ()
        encoding = GameEncoding(self.game, trace.program, every_fact=True)
        turn = encoding.turn(self.state, trace.outcome.turn.moves or (), 0, "")
        return [*encoding.fixed, *turn.facts]

    def as_html(self, decision: Decision) -> str:
        from expert.games.html import board_html
        from expert.games.picture import picture_of, priorities_as_notes

        notes = priorities_as_notes(decision.chosen)
        return board_html(picture_of(self.game, self.state, notes, decision.best))
