"""Print decisions and explanations."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from expert.bridge.decision import Decision
from expert.bridge.explain.data import FinalFact
from expert.bridge.explain.explanation import Explanation
from expert.bridge.explain.layout import EVERYTHING
from expert.bridge.explain.plain_text import lines, one_screen
from expert.bridge.explain.record import Record
from expert.cli.printing.boards import say_board
from expert.cli.printing.output import say, say_json, warn
from expert.games.game import Game

_SCREEN_HEIGHT = 30
_LEAST_HEIGHT = 16  # Below a tall board, an explanation still gets this many lines.


def as_json(decision: Decision) -> dict[str, object]:
    stages = [{"stage": name, **structs.asdict(advice)} for name, advice in decision.stages]
    more: dict[str, object] = {
        "stages": stages,
        "warnings": decision.warnings,
        "output": decision.output,
    }
    if isinstance(decision, Explanation):
        more["chain"] = [firing.number for firing in decision.chain]
        more |= {"why": decision.why} if decision.why_not and decision.why_not.is_fact else {}
    return structs.asdict(decision) | more


def say_output_and_warnings(decision: Decision) -> None:
    """Print the rules' output and warnings to standard error."""
    if decision.output:
        say(decision.output.rstrip("\n"), stderr=True)
    for warning in decision.warnings:
        warn(warning)


def record_as_json(record: Record, why_not: str | None, facts: bool) -> dict[str, object]:
    return as_json(record.explain(why_not)) | ({"facts": record.facts()} if facts else {})


def say_record(
    record: Record, why_not: str | None, everything: bool, facts: bool, json: bool
) -> None:
    if json:
        say_json(record_as_json(record, why_not, facts))
        return
    say_explanation(record.game, record.state, record.explain(why_not), everything)
    if facts:
        say_facts(record.facts())


def say_explanation(
    game: Game[Any] | None, state: Any, explanation: Explanation, everything: bool = False
) -> None:
    height = _SCREEN_HEIGHT
    if game:
        height -= say_board(game, state, explanation.chosen, explanation.best) + 1
        say()
    for warning in explanation.warnings:
        warn(warning)
    shown = (
        lines(explanation, EVERYTHING)
        if everything
        else one_screen(explanation, max(height, _LEAST_HEIGHT))
    )
    for line in shown:
        say(*line)


def say_facts(facts: Sequence[FinalFact]) -> None:
    say("\n", ("Facts", "bold underline"))
    for each in sorted(facts, key=lambda each: each.relation):
        origin = f"from {each.rule}, firing {each.made_by}" if each.rule else "given"
        say(f"  {each.fact}  ", (origin, "dim"))
