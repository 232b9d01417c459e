"""Runs a rule base that was written for facts of its own, as an agent file maps them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from expert.bridge.checking import load
from expert.bridge.outcome import Vote
from expert.bridge.turn import Turn
from expert.games.game import Game
from expert.games.kinarow import SQUARE_TYPES, KInARow, Position, require_k_in_a_row
from expert.language.options import LoadOptions
from expert.language.parser import parse
from expert.language.program import Host, Program
from expert.language.tree import Node, Source
from expert.language.values import Fact, Value, constant, word
from expert.play.agentfile import AgentFile, FactMapping
from expert.play.rules import RuleStage
from expert.support.errors import MoveError, UsageError
from expert.support.text import listed


def foreign_stage(
    game: Game[Any], source: Source, file: AgentFile, mapping: FactMapping, options: LoadOptions
) -> RuleStage:
    try:
        game = require_k_in_a_row(game, "a mapping")
    except UsageError as error:
        raise file.error(".mapping", error.message) from None
    encoding = _ForeignEncoding(game, file, mapping)

    def listening_in(modules: Iterable[str]) -> Program:
        listeners = Source(file.name, " ".join(map(encoding.listener, modules)))
        host = Host(asserts=encoding.relations, epilogue=[listeners])
        return load([source], host, options, file.content.leave_out)

    program = listening_in(["MAIN"])
    if others := [module for module in program.owners[encoding.move.head] if module != "MAIN"]:
        program = listening_in(others)
    for each in encoding.samples:
        template = program.templates.get(each.relation)
        if (each.slots is None) != (template is None):
            form = "a template" if template else "an ordered fact"
            raise file.error(
                ".mapping", f"{source.name} has {each.relation} as {form}, unlike this"
            )
    return RuleStage(game, program, options, encoding)


class _ForeignEncoding:
    fixed: Sequence[Fact] = ()
    scored: Sequence[str] = ()

    def __init__(self, game: KInARow, file: AgentFile, mapping: FactMapping) -> None:
        self.game = game
        square = _shape(file, ".mapping.square", mapping.square, ["?row", "?column", "?mark"])
        marks = [_mark(m) for m in (mapping.marks.empty, mapping.marks.theirs, mapping.marks.mine)]
        from_top = mapping.rows_from == "top"
        self._places = [
            (mapping.first_row + (r if from_top else game.rows - 1 - r), mapping.first_column + c)
            for r, c in game.places
        ]
        self._squares = [
            [_filled(square, {"?row": row, "?column": column, "?mark": mark}) for mark in marks]
            for row, column in self._places
        ]
        self._others = [
            _filled(_shape(file, f".mapping.facts[{index}]", text, []), {})
            for index, text in enumerate(mapping.facts)
        ]
        self.usual: Sequence[Fact] = [*(f for facts in self._squares for f in facts), *self._others]
        self.samples = [self.usual[0], *self._others]
        self.relations = {each.relation for each in self.samples}

        with_row = not game.gravity or "?row" in mapping.move
        names = ["?row", "?column"] if with_row else ["?column"]
        self.move = _shape(file, ".mapping.move", mapping.move, names)
        self._answer = f"(progn (expert-choose {' '.join(names)}) (halt) FALSE)"

    def listener(self, module: str) -> str:
        """A test runs the moment that the fact is asserted, before any rule can retract it."""
        return f"(defrule {module}::expert-answer {self.move} (test {self._answer}) =>)"

    def turn(self, state: Position, moves: Sequence[str], seed: int, position: str) -> Turn:
        kinds = SQUARE_TYPES[state.turn]
        facts = [each[kinds[cell]] for each, cell in zip(self._squares, state.cells)]
        names: dict[tuple[Value, ...], str] = {}
        for move in self.game.moves(state):
            place = self._places[self.game.square_of(state, move)]
            names[place] = names[place[1:]] = move
        return Turn(facts + self._others, moves, names, seed=seed, position=position)

    def warning(self, state: Position, vote: Vote) -> str:
        raise MoveError(
            f"the rule {vote.rule} answered {vote.move}, which is not a legal move "
            f"in {self.game.format(state)}",
            rule=vote.rule,
        )


def _shape(file: AgentFile, place: str, text: str, variables: list[str]) -> Node:
    """One fact, made of constants and of just these variables."""
    forms, faults = parse(Source(file.name, f"(fact {text})"))
    facts = forms[0].arguments if len(forms) == 1 and not faults else ()
    if len(facts) != 1 or not facts[0].head:
        raise file.error(place, f"{text} is not one fact, such as (turn me)")
    parts = facts[0].arguments
    slots = [part for part in parts if part.head]
    words = [each for slot in slots for each in slot.arguments] if slots else parts
    found = sorted(str(each) for each in words if constant(each) is None and each.text != "?")
    if found != sorted(variables) or len(slots) not in (0, len(parts)):
        allowed = f"constants, and {listed(variables)} once" if variables else "constants only"
        raise file.error(place, f"{text} must hold {allowed}")
    return facts[0]


def _filled(shape: Node, values: Mapping[str, Value]) -> Fact:
    def fill(words: Sequence[Node]) -> tuple[Value, ...]:
        found = (values.get(each.text, constant(each)) for each in words)
        return tuple(value for value in found if value is not None)

    if not (slots := shape.forms()):
        return Fact(shape.head, None, fill(shape.arguments))
    filled = tuple(
        each[0] if len(each) == 1 else each for each in (fill(s.arguments) for s in slots)
    )
    return Fact(shape.head, tuple(slot.head for slot in slots), filled)


def _mark(text: str) -> Value:
    forms, _ = parse(Source("", f"(mark {text})"))
    value = constant(forms[0].items[1]) if forms and len(forms[0].items) == 2 else None
    return word(text) if value is None else value
