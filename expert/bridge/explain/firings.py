"""The steps that a traced run recorded, as the firings that an explanation shows."""

from collections.abc import Iterator

from expert.bridge.clips.recorder import Step, plain
from expert.bridge.data import Firing, Setup, Vote
from expert.bridge.votes import Ballot
from expert.language.values import Fact


def firing_of(step: Step, number: int, setup: Setup, ballot: Ballot) -> Firing:
    rule = step.rule.rule
    assert rule
    step.votes += _priorities_set(step, setup, ballot)
    return Firing(
        number,
        rule.name,
        rule.node.source.name,
        rule.node.line,
        rule.comment,
        setup.program.is_library(step.rule),
        plain(step.bindings),
        tuple(map(str, step.facts)),
        tuple(step.made_by),
        tuple(_effects(step, setup)),
        tuple(step.votes),
    )


def _priorities_set(step: Step, setup: Setup, ballot: Ballot) -> list[Vote]:
    return [
        Vote("set", ballot.name_of(after), priority, step.rule.name)
        for before, after in step.changes
        if after and after.relation in setup.scored
        if isinstance(priority := after.get("chosen"), int | float)
        if priority != (before.get("chosen") if before else 0)
    ]


def _effects(step: Step, setup: Setup) -> Iterator[str]:
    yield from map(str, step.votes)
    for before, after in step.changes:
        if not before or not after:
            yield f"assert {after}" if after else f"retract {before}"
        elif after.relation not in setup.scored or _changed(before, after) != ["chosen"]:
            yield f"modify {before} to {after}"
    if step.output.strip():
        yield f"print {step.output.strip()}"
    if step.halted:
        yield "halt"


def _changed(before: Fact, after: Fact) -> list[str]:
    return [slot for slot in after.slots or () if before.get(slot) != after.get(slot)]
