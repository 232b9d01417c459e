"""Load a mapped rule base as a stage, and give it one position at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from expert.engine.checking import load
from expert.engine.outcome import Vote
from expert.engine.turn import Turn
from expert.games.game import Game, History
from expert.language.builtins import BY_NAME, HIDDEN_ASSERTS
from expert.language.effects import changed_relations
from expert.language.host import Host
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.settings import refuse_search
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import Fact, constant, same
from expert.language.tunables import Values
from expert.language.usage import Construct
from expert.play.agent_spec import AgentFile, FactMapping
from expert.play.mapping.notation import MappedBoard, Notation, filled, illegal_answer
from expert.play.mapping.whole_game import HEAR, WholeGameEncoding
from expert.play.rule_stage import RuleStage
from expert.support.errors import UsageError
from expert.support.text import listed, nearest

_BRINGS_ANY_FACT = {*HIDDEN_ASSERTS, "load", "load*", "batch", "batch*", "bload"}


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
        move = self._notation.move
        names = " ".join(self._notation.move_variables)
        answer = f"(progn (expert-choose {names}) (halt) FALSE)"
        return f"(defrule {module}::expert-answer {move} (test {answer}) =>)"

    def turn(
        self, state: Any, moves: Sequence[str], seed: int, position: str, history: History = ()
    ) -> Turn:
        board = self._notation.board
        kinds = self._notation.board.marks(state)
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
    values: Values,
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
            values=dict(values),
            functions=[HEAR] if dialogue else [],
            epilogue=[Source(file.name, " ".join(map(encoding.listener, modules)))],
            has_input=dialogue is not None,
        )
        return load(sources, host, options)

    program = listening_in(["MAIN"])
    refuse_search(program, "a mapping gives only one move, and no priorities to search with")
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


def require_move_fact(program: Program, move: Node, file: AgentFile) -> None:
    running = _running(program)
    if any(each.called & _BRINGS_ANY_FACT for each in running):
        return
    if not _asserting(program, running, move):
        message = f"nothing in {program.name} asserts {move}, so the program can never move"
        hint = _hint(program, running, move)
        raise file.error(".mapping.move", f"{message}\n  {hint}" if hint else message)


def _running(program: Program) -> list[Construct]:
    """The user's constructs, less the functions that nothing calls."""
    theirs = [each for each in program.constructs if not program.is_ours(each.node)]
    if not program.called.isdisjoint(BY_NAME):
        return theirs
    roots = (each for each in theirs if each.kind != "deffunction")
    return list(dict.fromkeys(each for root in roots for each in program.reach(root)))


def _hint(program: Program, running: Sequence[Construct], move: Node) -> str:
    hints = []
    if dropped := _asserting(program, program.left_out, move):
        hints.append(f"leave_out drops {listed(dropped)}, which might assert it")
    if uncalled := _asserting(program, program.constructs, move):
        hints.append(f"no rule calls {listed(uncalled, 'or')}, which might assert it")
    if guess := _guess(running, move):
        hints.append(guess)
    return "; ".join(hints)


def _guess(running: Sequence[Construct], move: Node) -> str:
    uses = [(use, each) for each in running if each.kind != "deffacts" for use in each.asserts]
    relation = nearest(move.head, {use.relation for use, _ in uses})
    facts = {str(use.node): each.name for use, each in uses if use.relation == relation}
    if not facts:
        return ""
    guess = nearest(str(move), facts) or next(iter(facts))
    return f"did you mean {guess}, which {facts[guess]} asserts?"


def _asserting(program: Program, constructs: Iterable[Construct], move: Node) -> list[str]:
    return [each.name for each in constructs if any(_fits(program, each, move))]


def _fits(program: Program, construct: Construct, move: Node) -> Iterator[bool]:
    """For each place that makes a fact of the move's relation, whether it may be the move."""
    relation = bare(move.head)
    for use in construct.asserts:
        if use.relation == relation and use.template:
            yield _slots_fit(program, construct, use.node, move)
        elif use.relation == relation:
            yield not move.forms() and _fields_fit(construct, use.node.arguments, move.arguments)
    for call in construct.calls:
        if call.head in ("modify", "duplicate") and relation in program.templates:
            targets = changed_relations(construct, call) or [relation]
            yield relation in targets and _slots_fit(program, construct, call, move)


def _slots_fit(program: Program, construct: Construct, fact: Node, move: Node) -> bool:
    """A slot that is not given keeps its value or its default, which may be anything."""
    template = program.templates.get(bare(move.head))
    wanted = {slot.head: slot.arguments for slot in move.forms()}
    if not wanted or (template and not wanted.keys() <= template.slots.keys()):
        return False
    given = (slot for slot in fact.forms() if slot.head in wanted)
    return all(_fields_fit(construct, slot.arguments, wanted[slot.head]) for slot in given)


def _fields_fit(construct: Construct, given: Sequence[Node], wanted: Sequence[Node]) -> bool:
    matched = {0}  # How many of the wanted fields the given ones may have filled so far.
    for value in (each for each in given if each.text != "="):
        if construct.is_one_field(value):
            matched = {n + 1 for n in matched if n < len(wanted) and _may_equal(value, wanted[n])}
        elif matched:
            matched = set(range(min(matched), len(wanted) + 1))
    return len(wanted) in matched


def _may_equal(value: Node, wanted: Node) -> bool:
    constants = constant(value), constant(wanted)
    return None in constants or same(*constants)
