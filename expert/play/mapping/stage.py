"""Load a mapped rule base as a stage."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from expert.bridge.checking import load
from expert.bridge.turn import INPUT, never_called
from expert.games.game import Game
from expert.language.options import LoadOptions
from expert.language.program import Host, Program
from expert.language.syntax.tree import Source
from expert.play.agentfile import AgentFile, FactMapping
from expert.play.mapping.board import MappedBoard
from expert.play.mapping.notation import Notation
from expert.play.mapping.position import PositionEncoding
from expert.play.mapping.whole_game import EARLIER_MOVE, WholeGameEncoding
from expert.play.rule_stage.rules import RuleStage
from expert.support.errors import UsageError


def mapped_stage(
    game: Game[Any],
    sources: Sequence[Source],
    file: AgentFile,
    mapping: FactMapping,
    options: LoadOptions,
    leave_out: Collection[str],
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
            functions=[EARLIER_MOVE] if dialogue else (),
            epilogue=[Source(file.name, " ".join(map(encoding.listener, modules)))],
            has_input=dialogue is not None,
        )
        return load(sources, host, options, leave_out)

    program = listening_in(["MAIN"])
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
    functions = dict.fromkeys([INPUT, EARLIER_MOVE], never_called)
    stage = RuleStage(game, program, options, encoding, functions=functions)
    encoding.run = stage.rule_base.run
    return stage
