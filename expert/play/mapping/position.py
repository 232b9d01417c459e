"""Give a mapped rule base one position at a time."""

from collections.abc import Sequence
from typing import Any

from expert.bridge.outcome import Vote
from expert.bridge.turn import Turn
from expert.games.game import History
from expert.language.syntax.values import Fact
from expert.play.agentfile import AgentFile, FactMapping
from expert.play.mapping.notation import Notation, filled, illegal_answer


class PositionEncoding:
    fixed: Sequence[Fact] = ()
    scored: Sequence[str] = ()
    needs_history = False

    def __init__(self, notation: Notation, file: AgentFile, mapping: FactMapping) -> None:
        if not (mapping.square or mapping.board):
            raise file.error(".mapping", "a mapping needs square, board or whole_game")
        self._notation = notation
        self._squares: list[list[Fact]] = []
        self._playable: list[Fact] = []
        self._board = None
        if mapping.square:
            shape = notation.square_shape(".mapping.square", mapping.square, ["?mark"])
            self._squares = [
                [filled(shape, place | {"?mark": mark}) for mark in notation.marks]
                for place in notation.places
            ]
        if mapping.playable:
            ways = [["?row", "?column"], ["?square"], *[["?column"]] * notation.board.gravity]
            shape, _ = notation.shape(".mapping.playable", mapping.playable, ways)
            self._playable = [filled(shape, place) for place in notation.places]
        if mapping.board:
            self._board, _ = notation.shape(".mapping.board", mapping.board, [["$?marks"]])
        numbers = [place["?square"] for place in notation.places]
        self._board_order = sorted(range(len(numbers)), key=numbers.__getitem__)
        self._others = [
            filled(notation.shape(f".mapping.facts[{index}]", text, [[]])[0], {})
            for index, text in enumerate(mapping.facts)
        ]
        start = notation.game.start()
        self.samples = list({f.relation: f for f in self.turn(start, (), 0, "").facts}.values())

    def listener(self, module: str) -> str:
        """A test runs the moment that the fact is asserted, before any rule can retract it."""
        move, names = self._notation.move, " ".join(self._notation.move_variables)
        answer = f"(progn (expert-choose {names}) (halt) FALSE)"
        return f"(defrule {module}::expert-answer {move} (test {answer}) =>)"

    def turn(
        self, state: Any, moves: Sequence[str], seed: int, position: str, history: History = ()
    ) -> Turn:
        board, kinds = self._notation.board, self._notation.board.marks(state)
        facts = [each[kind] for each, kind in zip(self._squares, kinds)]
        if self._board:
            marks = tuple(self._notation.marks[kinds[n]] for n in self._board_order)
            facts.append(filled(self._board, {"$?marks": marks}))
        if self._playable:
            squares = (board.square_of(state, move) for move in board.game.moves(state))
            facts += (self._playable[square] for square in squares if square is not None)
        names = self._notation.move_names(state)
        return Turn(facts + self._others, moves, names, seed=seed, position=position)

    def warning(self, state: Any, vote: Vote) -> str:
        raise illegal_answer(self._notation.game.format(state), vote.rule, vote.move)
