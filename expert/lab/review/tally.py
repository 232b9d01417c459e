"""Count what each rule did over many decisions."""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from expert.bridge.explain.blame import Blame, deciding_rules, picked_at_random
from expert.bridge.explain.record import Record
from expert.lab.fallback import fallback_warning
from expert.lab.review.report import Review, RuleReport
from expert.language.program import Program
from expert.language.usage import Construct

RuleId = tuple[str, str, str]  # The file, the module and the name.


def rule_id(rule: Construct) -> RuleId:
    return rule.node.source.name, rule.module, rule.name


class Tally(Struct):
    moves: int = 0
    undecided: int = 0
    at_random: int = 0
    fired: Counter[RuleId] = field(default_factory=Counter)
    decided: Counter[RuleId] = field(default_factory=Counter)
    blamed: Counter[RuleId] = field(default_factory=Counter)
    shares: Counter[RuleId] = field(default_factory=Counter)  # They are fractions.
    alone: Counter[str] = field(default_factory=Counter)  # Moves on which only this rule voted.
    cost: Counter[RuleId] = field(default_factory=Counter)
    warnings: Counter[str] = field(default_factory=Counter)

    def count(self, record: Record, skips_replay: bool = False) -> None:
        """Call this straight after the decision, while CLIPS's counters are still about it.

        A program that plays whole games replays its earlier moves, which may have been counted.
        """
        self._count_firings(record, skips_replay)
        deciders = deciding_rules(record)
        voters = {rule for stage in record.stages for rule in stage.scorecard.rows}
        is_tied = record.ties != "first" and any(each.reason == "tie" for each in record.rivals)
        self.decided.update(map(rule_id, deciders))
        self.alone.update(voters if len(voters) == 1 else ())
        self.warnings.update(record.decision.warnings)
        self.moves += 1
        self.undecided += not voters
        self.at_random += is_tied or picked_at_random(record)

    def count_game(self, last: Record, answers: Mapping[str, int], moves: int) -> None:
        """Count a whole game of such a program, from its last move and the rules that answered."""
        self._count_firings(last, skips_replay=False)
        rules = {rule.name: rule for t in filter(None, last.traces) for rule in t.program.rules}
        self.decided.update(
            {rule_id(rules[n]): times for n, times in answers.items() if n in rules}
        )
        self.alone.update(answers)
        self.warnings.update(last.decision.warnings)
        self.moves += moves
        self.undecided += moves - sum(answers.values())
        drawing = (n for n in answers if n in rules and "random" in rules[n].called)
        self.at_random += moves - sum(answers.values()) + sum(map(answers.__getitem__, drawing))

    def _count_firings(self, record: Record, skips_replay: bool) -> None:
        for trace in (each for own in filter(None, record.traces) for each in own.with_later):
            rules = trace.program.numbered_rules
            new = trace.steps_that_count[trace.earlier * skips_replay :]
            for number, times in Counter(step.rule for step in new).items():
                self.fired[rule_id(rules[number])] += times
            for number, cost in trace.rules.matching_costs().items():
                self.cost[rule_id(rules[number])] += cost

    def blame(self, blame: Blame) -> None:
        for rule, share in blame.shares.items():
            self.blamed[rule_id(rule)] += 1
            self.shares[rule_id(rule)] += share  # type: ignore[assignment]

    def add(self, other: "Tally") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))

    def fill(self, review: Review, programs: Iterable[Program]) -> None:
        """Put the counts into the review, with the rules most to blame first."""
        review.moves, review.undecided, review.at_random = (
            self.moves,
            self.undecided,
            self.at_random,
        )
        reports: dict[RuleId, RuleReport] = {}
        for program in programs:
            for rule in program.rules:
                key = rule_id(rule)
                counts = self.fired[key], self.decided[key], self.blamed[key]
                cost = round(self.cost[key] / max(1, self.moves), 1)
                reports[key] = RuleReport(
                    rule.name, key[0], rule.node.line, program.is_library(rule), *counts, cost
                )
                reports[key].blame = round(self.shares[key], 2)
            warning = fallback_warning(program, self.alone, self.moves)
            if warning and warning not in review.warnings:
                review.warnings.append(warning)
        review.rules = sorted(reports.values(), key=lambda r: (r.library, -r.blame, -r.decided))
        review.warnings += [warning for warning, _ in self.warnings.most_common(3)]
