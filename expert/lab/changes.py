"""Find the logged decisions that edited rules would change."""

from msgspec import Struct

from expert.bridge.votes import played_moves
from expert.play.replay.logs import DecisionLog, Edit
from expert.support.errors import CheckError, RuleError
from expert.support.progress import Progress, no_progress


class ChangedDecision(Struct, frozen=True):
    """`before` and `after` are the moves played. There is one for each unit that gets a move."""

    number: int
    before: list[str]
    after: list[str]
    error: str = ""  # Why the edited rules gave no answer.


def changed_decisions(
    log: DecisionLog, edited: Edit, progress: Progress = no_progress
) -> list[ChangedDecision]:
    """Each decision has the memory that it had, whatever the edit would have made of that."""
    changes = []
    for decision in log:
        progress(decision.number, len(log))
        if decision.entry.partial:
            continue
        rules, before = log.rules(decision.entry.rules, edited), decision.entry.played
        rules.rule_base.open()  # Rules that CLIPS refuses are one error, not one for each decision.
        try:
            after = played_moves(rules.run(log.turn(decision)), rules.program.ties)
        except RuleError as error:
            if isinstance(error, CheckError):
                raise
            if not decision.entry.error:
                changes.append(ChangedDecision(decision.number, before, [], str(error)))
            continue
        if set(after) != set(before) or decision.entry.error:
            same = set(after) & set(before)
            before, after = ([m for m in moves if m not in same] for moves in (before, after))
            changes.append(ChangedDecision(decision.number, before, after))
    return changes
