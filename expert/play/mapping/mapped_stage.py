"""Load a mapped rule base as a stage, and give it one position at a time."""

from collections.abc import Iterable, Sequence
from typing import Any

from expert.bridge.checking import load
from expert.bridge.outcome import Vote
from expert.bridge.turn import Turn
from expert.games.game import Game, History
from expert.language.host import Host
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.syntax.tree import Source
from expert.language.syntax.values import Fact
from expert.play.agentfile import AgentFile, FactMapping
from expert.play.mapping.move_fact import require_move_fact
from expert.play.mapping.notation import MappedBoard, Notation, filled, illegal_answer
from expert.play.mapping.whole_game import HEAR, WholeGameEncoding
from expert.play.rule_stage import RuleStage
from expert.support.errors import UsageError


class PositionEncoding:
    fixed: Sequence[Fact] = ()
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
            ways = [
                ["?row", "?column"],
                ["?square"],
                *([["?column"]] if notation.board.gravity else []),
            ]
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


def mapped_stage(
    game: Game[Any],
    sources: Sequence[Source],
    file: AgentFile,
    mapping: FactMapping,
    options: LoadOptions,
) -> RuleStage:
    try:
        notation = Notation(MappedBoard(game), file, mapping)
    except UsageError as error:
        raise file.error(".mapping", error.message) from None
    dialogue = mapping.whole_game
    encoding = (
        WholeGameEncoding(notation, file, mapping, dialogue)
        if dialogue
        else PositionEncoding(notation, file, mapping)
    )

    def listening_in(modules: Iterable[str]) -> Program:
        host = Host(
            asserts={each.relation for each in encoding.samples},
            declarations=(),
            leave_out=file.content.leave_out,
            functions=[HEAR] if dialogue else [],
            epilogue=[Source(file.name, " ".join(map(encoding.listener, modules)))],
            has_input=dialogue is not None,
        )
        return load(sources, host, options)

    program = listening_in(["MAIN"])
    if not options.leave_out:  # A review may leave out the only rule, to see what it is worth.
        require_move_fact(program, notation.move, file)
    if others := [module for module in program.owners[notation.move.head] if module != "MAIN"]:
        program = listening_in(others)
    for each in encoding.samples:
        template = program.templates.get(each.relation)
        if (each.slots is None) != (template is None):
            form = "a template" if template else "an ordered fact"
            raise file.error(
                ".mapping", f"{program.name} has {each.relation} as {form}, unlike this"
            )
    if not isinstance(encoding, WholeGameEncoding):
        return RuleStage(game, program, options, encoding)
    stage = RuleStage(game, program, options, encoding, functions=encoding.functions)
    encoding.run = stage.rule_base.run
    return stage
