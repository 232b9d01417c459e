"""One stage's part in a recorded decision: its scorecard, and the firings behind each row."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import structs

from expert.bridge.decision import Advice, Decision
from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import Step
from expert.bridge.scorecard import Rival, Scorecard
from expert.language.usage import Construct
from expert.support.files import is_rule_file


class RecordedStage:
    """An advisor has no trace, and its scorecard is empty."""

    def __init__(
        self,
        name: str,
        advice: Advice,
        trace: Trace | None,
        earlier: int,
        move_names: Mapping[str, str],
    ) -> None:
        self._move_names = move_names
        self.name = name
        self.advice = advice
        self.kept = set(advice.keep)
        self.trace = trace
        self.earlier = earlier  # The firings of the stages before this one.
        self.rules = dict(enumerate(trace.program.numbered_rules)) if trace else {}
        self.row_names: dict[Construct | None, str] = {}  # Where a rule's own name is ambiguous.

    @property
    def short_name(self) -> str:
        return Path(self.name).name if is_rule_file(Path(self.name)) else self.name

    @cached_property
    def scorecard(self) -> Scorecard:
        if not self.trace:
            return Scorecard((), self.advice.values)
        votes = [
            structs.replace(vote, rule=name) if (name := self.row_names.get(rule)) else vote
            for rule, vote in self.trace.votes
        ]
        return Scorecard(votes, self.trace.outcome.chosen)

    def name_of(self, move: str) -> str:
        return self._move_names.get(move, move)

    def steps(self, row: str, move: str) -> list[Step]:
        """The firings in which the rule of a row voted on a move."""
        return list(self._steps.get((row, move), {}).values())

    def rule(self, row: str) -> Construct | None:
        return self._rules_by_row.get(row)

    def comment(self, row: str) -> str:
        construct = self.rule(row)
        return construct.rule.comment if construct and construct.rule else ""

    def subject(self, rival: Rival, row: str) -> str:
        """The move that a reason is about: the one that it lifted, or that it pushed down."""
        if rival.reason == "priority":
            amounts = self.scorecard.rows[row]
            is_penalty = abs(amounts.get(rival.move, 0)) > abs(amounts.get(rival.played, 0))
        else:
            is_penalty = rival.reason == "avoid"
        return str(rival.move if is_penalty else rival.played)

    @cached_property
    def _steps(self) -> dict[tuple[str, str], dict[int, Step]]:
        found: dict[tuple[str, str], dict[int, Step]] = defaultdict(dict)
        for step in self.trace.steps if self.trace else ():
            for vote in step.votes:
                row = self.row_names.get(self.rules[step.rule]) or vote.rule or ""
                found[row, vote.move][step.number] = step
        return found

    @cached_property
    def _rules_by_row(self) -> dict[str, Construct]:
        steps = ((row, next(iter(own.values()))) for (row, _), own in self._steps.items())
        return {row: self.rules[step.rule] for row, step in steps}


def recorded_stages(
    decision: Decision, traces: Sequence[Trace | None], move_names: Mapping[str, str]
) -> list[RecordedStage]:
    """Two rules of one name, in two modules or two stages, get rows of their own."""
    stages, earlier = [], 0
    for (name, advice), trace in zip(decision.stages, traces):
        stages.append(RecordedStage(name, advice, trace, earlier, move_names))
        earlier += len(trace.steps) if trace else 0
    voters = [
        (number, stage, rule)
        for number, stage in enumerate(stages, 1)
        if stage.trace
        for rule in dict.fromkeys(rule for rule, _ in stage.trace.votes)
        if rule
    ]
    uses = Counter(rule.name for _, _, rule in voters)
    uses_in_stage = Counter((number, rule.name) for number, _, rule in voters)
    for number, stage, rule in voters:
        within = uses_in_stage[number, rule.name]
        name = f"{rule.module}::{rule.name}" if within > 1 else rule.name
        if uses[rule.name] > 1:
            stage.row_names[rule] = f"{name} (stage {number})" if uses[rule.name] > within else name
    return stages
