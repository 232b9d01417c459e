"""Find the logged decisions that edited rules would change."""

from collections.abc import Sequence

from msgspec import Struct

from expert.bridge.replay import completed
from expert.bridge.votes import played_moves
from expert.play.decision_log import DecisionLog, Edit
from expert.support.errors import CheckError, RuleError
from expert.support.long_work import Progress, no_progress


class ChangedDecision(Struct, frozen=True):
    """`before` and `after` are the moves played. There is one for each unit that gets a move."""

    number: int
    before: list[str]
    after: list[str]
    error: str = ""  # Why the edited rules gave no answer.

    @classmethod
    def between(cls, number: int, before: Sequence[str], after: Sequence[str]) -> "ChangedDecision":
        same = set(after) & set(before)
        return cls(
            number, [m for m in before if m not in same], [m for m in after if m not in same]
        )

    @property
    def difference(self) -> str:
        """What the edit does, in words that also fit a decision for many units."""
        before, after = "; ".join(self.before), "; ".join(self.after)
        if self.error:
            return "an error"
        if before and after:
            return f"{after} in place of {before}"
        return f"no longer {before}" if before else f"now {after}" if after else "no error"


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
        rules.open()  # Rules that CLIPS refuses are one error, not one for each decision.
        try:
            after = played_moves(
                rules.run(completed(rules, log.turn(decision))), rules.program.ties
            )
        except RuleError as error:
            if isinstance(error, CheckError):
                raise
            if not decision.entry.error:
                changes.append(ChangedDecision(decision.number, list(before), [], str(error)))
            continue
        if set(after) != set(before) or decision.entry.error:
            changes.append(ChangedDecision.between(decision.number, before, after))
    return changes
