"""Count what each rule did over many decisions."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field

from expert.bridge.explain.blame import deciding_steps
from expert.lab.fallback import fallback_warning
from expert.lab.review.report import Review, RuleReport
from expert.language.program import Program
from expert.language.usage import Construct
from expert.play.record import Recorded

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
    cost: Counter[RuleId] = field(default_factory=Counter)
    warnings: Counter[str] = field(default_factory=Counter)

    def count(self, record: Recorded, played: Iterable[str], at_random: bool) -> None:
        """Call this straight after the decision, while CLIPS's counters are still about it."""
        deciders = set()
        for trace in (each for own in filter(None, record.traces) for each in own.with_later):
            rules = trace.program.numbered_rules
            for number, times in Counter(s.rule for s in trace.steps[trace.earlier :]).items():
                self.fired[rule_id(rules[number])] += times
            for number, cost in trace.rules.matching_costs().items():
                self.cost[rule_id(rules[number])] += cost
            deciders |= {
                rule_id(rules[s.rule]) for move in played for s in deciding_steps(trace, move)
            }
        self.decided.update(deciders)
        self.warnings.update(record.decision.warnings)
        self.moves += 1
        self.undecided += not deciders
        self.at_random += at_random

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
        decided = {name: times for (_, _, name), times in self.decided.items()}
        for program in programs:
            for rule in program.rules:
                key = rule_id(rule)
                counts = self.fired[key], self.decided[key], self.blamed[key]
                cost = round(self.cost[key] / max(1, self.moves), 1)
                reports[key] = RuleReport(
                    rule.name, key[0], rule.node.line, program.is_library(rule), *counts, cost
                )
            warning = fallback_warning(program, decided, self.moves)
            if warning and warning not in review.warnings:
                review.warnings.append(warning)
        review.rules = sorted(reports.values(), key=lambda r: (r.library, -r.blamed, -r.decided))
        review.warnings += [warning for warning, _ in self.warnings.most_common(3)]
