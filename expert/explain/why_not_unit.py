"""Say why rules did not vote on the moves of one unit, even if they fired for others."""

from collections.abc import Collection, Iterator

from expert.engine.turn import Turn
from expert.explain.targets import Naming, Target, move_target, word_in_slot, word_of
from expert.explain.trace import Trace
from expert.explain.why_not import Question, loaded_rules, unfired
from expert.language.program import Program
from expert.language.syntax.constructs import bare
from expert.language.syntax.values import Fact, Value
from expert.language.usage import Construct
from expert.language.verbs import VERBS


def unfired_for(trace: Trace, moves: Collection[str], unit: Value) -> list[tuple[Trace, Question]]:
    """First come the rules that vote, and then the others that never fired.

    `unit` is its object or the field that names it, and `moves` are its moves.
    """
    program = trace.program
    voted = {step.rule for step in trace.steps if any(vote.move in moves for vote in step.votes)}
    voters = {
        number: Question(number, target)
        for number, rule in loaded_rules(trace)
        if number not in voted
        if (target := _unit_target(program, rule, trace.outcome.turn, moves, unit))
    }
    others = (each for each in unfired([trace]) if each[1].rule not in voters)
    return [*((trace, question) for question in voters.values()), *others]


def _unit_target(
    program: Program, rule: Construct, turn: Turn, moves: Collection[str], unit: Value
) -> Target | None:
    """It selects the matches in which the rule may vote on a move of the unit."""
    target = Target([], turn.key_slots, is_exact=False)
    target.namings.extend(filter(target.allows, _first_words(program, rule, unit)))
    if not target.namings:  # It names the move as a whole, or through a function.
        for move in moves:
            if found := move_target(program, rule, turn, move):
                target.namings.extend(found.namings)
    return target if target.namings else None


def _first_words(program: Program, rule: Construct, unit: Value) -> Iterator[Naming]:
    """For each verb that gets a move in parts, the word that names its unit."""
    assert rule.rule
    first = unit.values[0] if isinstance(unit, Fact) and unit.values else unit
    for call in rule.calls:
        if not (call.head in VERBS and program.has_our(call.head)):
            continue
        words = VERBS[call.head].move_words(call.arguments)
        if len(words) < 2 or (variable := words[0].variable) in rule.rebound:
            continue
        pattern = rule.rule.pattern_of(variable or "?")
        template = program.templates.get(bare(pattern.head)) if pattern else None
        if pattern and template and template.slots:
            slot = next(iter(template.slots))
            value = first
            key = program.host.keys.get(template.name, "") if program.host else ""
            if isinstance(unit, Fact) and (key_value := unit.get(key)) is not None:
                slot = key
                value = key_value
            yield Naming([word_in_slot(pattern, variable, slot)], [(value,)])
        elif not variable or variable in rule.single_field_variables:
            yield Naming([word_of(words[0])], [(first,)])
