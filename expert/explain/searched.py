"""A stage that searched. Its scorecard holds the votes at the ends of the expected lines."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from msgspec import structs

from expert.engine.decision import Advice
from expert.engine.lines import NOT_SEARCHED, ExpectedLine
from expert.engine.outcome import Step, Vote
from expert.engine.votes import Rival, Scorecard
from expert.explain.trace import RecordedStage, Trace
from expert.language.program import Program
from expert.language.usage import Construct


def votes_name_their_rules(program: Program) -> bool:
    """If not, it takes a recorded run to tell whose a vote is."""
    names = {rule.name for rule in program.rules}
    return len(names) == len(program.rules) and not program.sets_chosen


class _LineScorecard(Scorecard):
    lines: Mapping[str, ExpectedLine]

    def rival(self, played: str, move: str, stage: str = "") -> Rival:
        rival = super().rival(played, move, stage)
        if rival.reason == "priority" and (self.lines[played].result or self.lines[move].result):
            return structs.replace(rival, reason="proved", rules=())
        return rival


class SearchedStage(RecordedStage):
    """A move's column has the votes on the last move of its line, and its own verdicts."""

    trace: Trace

    def __init__(
        self,
        name: str,
        advice: Advice,
        trace: Trace,
        firings_before: int,
        move_names: Mapping[str, str],
        lines: Mapping[str, ExpectedLine],
    ) -> None:
        super().__init__(name, advice, trace, firings_before, move_names)
        self.lines = lines
        self._ends: dict[str, RecordedStage] = {}

    @cached_property
    def scorecard(self) -> Scorecard:
        card = _LineScorecard(self.votes_by_row(), self.advice.values)
        card.lines = self.lines
        return card

    @cached_property
    def votes(self) -> list[tuple[Construct | None, Vote]]:
        votes = [
            (rule, vote)
            for rule, vote in self.trace.votes
            if vote.chooses or vote.avoids or not self._is_judged_later(vote.move)
        ]
        for move in filter(self.has_end, self.lines):
            for rule, vote in self._votes_at_the_end(move):
                votes.append((rule, Vote("prefer", move, vote.change, vote.rule)))
        for move, line in self.lines.items():
            if line.discount:
                votes.append((None, Vote("prefer", move, line.discount, NOT_SEARCHED)))
        return votes

    @cached_property
    def first_look(self) -> dict[str, float]:
        """The priorities of the searched moves in the ordinary decision."""
        outcome = self.trace.outcome
        card = Scorecard(outcome.votes, outcome.chosen)
        return {move: card.total(move) for move in self.lines}

    def overruled(self, played: str) -> str | None:
        """The move that looked best, if the search dropped it in favour of this one."""
        first_look = self.first_look
        top = max(first_look.values())
        best = [move for move, priority in first_look.items() if priority == top]
        if played in best or not self.kept.isdisjoint(best):
            return None
        return max(best, key=lambda move: self.lines[move].rank)

    def has_end(self, move: str) -> bool:
        """Whether the move's value is a priority in a later position."""
        assert self.trace.search
        return move in self.trace.search.ends

    def source(self, row: str, move: str) -> tuple[RecordedStage, str]:
        if not self.has_end(move) or self._is_verdict(row, move):
            return self, move
        if move not in self._ends:
            trace = self.trace.end(move)
            advice = Advice(trace.outcome.best, trace.outcome.chosen)
            self._ends[move] = RecordedStage(self.name, advice, trace, 0, {})
            self._ends[move].row_names = self.row_names
        return self._ends[move], self.lines[move].moves[-1]

    def steps(self, row: str, move: str) -> list[Step]:
        """Only the firings of the decision itself. `source` leads to the others."""
        if self._is_judged_later(move) and not self._is_verdict(row, move):
            return []
        return super().steps(row, move)

    def rule(self, row: str) -> Construct | None:
        return self._voters_by_row.get(row) or super().rule(row) or self._by_name.get(row)

    def _is_judged_later(self, move: str) -> bool:
        line = self.lines.get(move)
        return line is not None and (len(line.moves) > 1 or line.result is not None)

    def _is_verdict(self, row: str, move: str) -> bool:
        card = self.scorecard
        return row in card.choosers.get(move, ()) or row in card.avoiders.get(move, ())

    def _votes_at_the_end(self, move: str) -> Iterator[tuple[Construct | None, Vote]]:
        assert self.trace.search
        if votes_name_their_rules(self.trace.program):
            cast = self.trace.search.ends[move].votes
            votes = [(self._by_name.get(vote.rule or ""), vote) for vote in cast]
        else:
            votes = self.trace.end(move).votes
        last = self.lines[move].moves[-1]
        for rule, vote in votes:
            if vote.move == last and not (vote.chooses or vote.avoids):
                yield rule, vote

    @cached_property
    def _by_name(self) -> dict[str, Construct]:
        return {rule.name: rule for rule in self.trace.program.rules}

    @cached_property
    def _voters_by_row(self) -> dict[str, Construct]:
        return {self.row_names.get(rule) or rule.name: rule for rule, _ in self.votes if rule}
