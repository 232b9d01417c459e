"""Print decisions and explanations, as text or as JSON."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import structs

from expert.cli.printing.boards import print_board
from expert.cli.printing.output import print_json, print_line, warn
from expert.engine.decision import Decision
from expert.explain.data import (
    Derivation,
    Event,
    FactAnswer,
    FinalFact,
    Firing,
    Miss,
    MoveAnswer,
)
from expert.explain.explanation import Explanation
from expert.explain.record import Record
from expert.explain.render import lines_of
from expert.explain.screen import SCREEN_HEIGHT, explanation_on_screen
from expert.explain.sections import EVERYTHING
from expert.games.game import Game

if TYPE_CHECKING:
    from expert.tools.cases.suite import CaseResult

_LEAST_HEIGHT = 16  # Below a tall board, an explanation still gets this many lines.


def print_output_and_warnings(decision: Decision) -> None:
    """Print the rules' output and warnings to standard error."""
    if decision.output:
        print_line(decision.output.rstrip("\n"), stderr=True)
    for warning in decision.warnings:
        warn(warning)


def print_record(
    record: Record, why_not: str | None, everything: bool, facts: bool, json: bool
) -> None:
    if json:
        print_json(record_as_json(record, why_not, facts))
        return
    explanation = record.explain(why_not)
    print_explanation(record.game, record.state, explanation, everything)
    if facts:
        print_facts(record.facts())


def print_explanation(
    game: Game[Any] | None, state: Any, explanation: Explanation, everything: bool = False
) -> None:
    height = SCREEN_HEIGHT
    if game:
        height -= print_board(game, state, explanation) + 1
        print_line()
    for warning in explanation.warnings:
        warn(warning)
    if everything:
        lines = list(lines_of(explanation.sections(EVERYTHING)))
    else:
        lines = explanation_on_screen(explanation, max(height, _LEAST_HEIGHT))
    for line in lines:
        print_line(*line)


def print_facts(facts: Sequence[FinalFact]) -> None:
    print_line("\n", ("Facts", "bold underline"))
    for each in sorted(facts, key=lambda each: each.relation):
        origin = f"from {each.rule}, firing {each.made_by}" if each.rule else "given"
        print_line(f"  {each.fact}  ", (origin, "dim"))


# JSON


def record_as_json(record: Record, why_not: str | None, facts: bool) -> dict[str, object]:
    explanation = record.explain(why_not)
    return as_json(explanation) | ({"facts": record.facts()} if facts else {})


def case_as_json(result: "CaseResult") -> dict[str, object]:
    explanation = as_json(result.explanation) if result.explanation else None
    return structs.asdict(result) | {"explanation": explanation}


def as_json(decision: Decision) -> dict[str, object]:
    document = {name: getattr(decision, name) for name in Decision.__struct_fields__}
    document["stages"] = [{"stage": name, **structs.asdict(each)} for name, each in decision.stages]
    document["warnings"] = decision.warnings
    document["output"] = decision.output
    if not isinstance(decision, Explanation):
        return document
    answer = decision.why_not
    document |= {
        "summary": decision.summary,
        "fired": list(map(firing_as_json, decision.fired)),
        "not_fired": list(map(miss_as_json, decision.not_fired)),
        "too_early": list(map(miss_as_json, decision.too_early)),
        "why_not": _answer_as_json(answer) if answer else None,
        "scorecard": decision.scorecard,
        "line": decision.line,
        "rivals": [
            structs.replace(each, line=each.line or (each.move,)) for each in decision.rivals
        ],
        "chances": decision.chances,
        "move_names": decision.move_names,
        "chain": [firing.number for firing in decision.chain],
    }
    if isinstance(answer, FactAnswer):
        document["why"] = list(map(firing_as_json, answer.chain))
    return document


def firing_as_json(firing: Firing) -> dict[str, object]:
    return _event_as_json(firing) | {
        "number": firing.number,
        "bindings": firing.bindings,
        "facts": firing.facts,
        "made_by": firing.made_by,
        "effects": firing.effects,
        "votes": firing.votes,
        "earlier": firing.earlier,
        "derivations": list(map(_derivation_as_json, firing.derivations)),
    }


def miss_as_json(miss: Miss) -> dict[str, object]:
    return _event_as_json(miss) | {
        "reason": miss.reason,
        "condition": miss.condition,
        "bindings": miss.bindings,
        "nearest": miss.nearest,
        "derivations": list(map(_derivation_as_json, miss.derivations)),
        "after": miss.after,
        "missing_after": list(map(miss_as_json, miss.missing_after)),
        "needed_for": miss.needed_for,
        "firing": miss.firing.number if miss.firing else None,
    }


def _event_as_json(event: Event) -> dict[str, object]:
    return {name: getattr(event, name) for name in Event.__struct_fields__}


def _derivation_as_json(derivation: Derivation) -> dict[str, object]:
    fired = list(map(firing_as_json, derivation.fired))
    return {"move": derivation.move, "fact": str(derivation.fact), "fired": fired}


def _answer_as_json(answer: MoveAnswer | FactAnswer) -> dict[str, object]:
    if isinstance(answer, FactAnswer):
        return {
            "move": answer.pattern,  # The documented name for whatever was asked about.
            "verdict": answer.verdict,
            "holds": answer.holds,
            "obstacles": list(map(miss_as_json, answer.obstacles)),
            "behind_obstacles": list(map(firing_as_json, answer.behind_obstacles)),
        }
    return {
        "move": answer.move,
        "verdict": answer.verdict,
        "spoke_for": list(map(firing_as_json, answer.spoke_for)),
        "spoke_against": list(map(firing_as_json, answer.spoke_against)),
        "would_choose": list(map(miss_as_json, answer.would_choose)),
    }
