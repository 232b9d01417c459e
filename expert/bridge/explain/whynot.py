"""Why a rule did not fire, or did not speak for a move, judged where it came closest."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from expert.bridge.clips.recorder import ADDRESS, Bindings, Record, plain
from expert.bridge.data import Key, Miss
from expert.bridge.explain.nearest import distance
from expert.bridge.votes import Ballot
from expert.language.constructs import NEGATIONS, Condition, Rule, bare, constraints, slot_forms
from expert.language.program import Program
from expert.language.tree import Node
from expert.language.usage import Construct
from expert.language.values import Fact, constant, fields

_MOST_COMPARED = 30
_MOST_SHOWN = 3


class Judge:
    def __init__(self, program: Program, record: Record, ballot: Ballot) -> None:
        self.program = program
        self.record = record
        self.ballot = ballot
        self.facts: dict[str, list[Fact]] = defaultdict(list)
        for fact in record.made_by:
            self.facts[fact.relation].append(fact)

    def not_fired(self) -> Iterator[Miss]:
        fired = {step.rule for step in self.record.steps}
        for rule in self.program.rules:
            if rule not in fired:
                yield self._miss(rule, lambda bindings: True, {})

    def would_choose(self, move: str) -> Iterator[Miss]:
        """The rules that could have spoken for the move, and where each stopped."""
        keys = [key for key, name in self.ballot.turn.names.items() if name == move]
        spoke = {step.rule for step in self.record.steps if move in (v.move for v in step.votes)}
        for rule in self.program.rules:
            for target in () if rule in spoke else self._targets(rule):
                if fitting := [key for key in keys if self._fits(target, key, {})]:
                    yield self._miss_for(rule, target, fitting)
                    break

    def _miss_for(self, rule: Construct, target: Sequence[Node | None], keys: list[Key]) -> Miss:
        names = [node.variable if node else "" for node in target]
        wanted = next((key for key in keys if len(key) == len(target)), ())
        return self._miss(
            rule,
            lambda bindings: any(self._fits(target, key, bindings) for key in keys),
            {name: value for name, value in zip(names, wanted, strict=False) if name},
        )

    def _targets(self, construct: Construct) -> Iterator[Sequence[Node | None]]:
        """How a rule writes each move that it may favour. None stands for anything."""
        for call in construct.calls:
            words = call.arguments
            if call.head == "prefer" and not words[-1].text.startswith("-"):
                words = words[:-1]
            elif call.head == "modify" and call.forms("chosen"):
                words = words[:1]
            elif call.head != "choose":
                continue
            yield [term for word in words for term in self._key_terms(construct.rule, word)]

    def _key_terms(self, rule: Rule | None, word: Node) -> list[Node | None]:
        pattern = rule.pattern_of(word.variable or "?") if rule else None
        template = self.program.templates.get(bare(pattern.head)) if pattern else None
        if not pattern or not template:
            return [word]
        others = tuple(slot for slot in template.slots if slot != "chosen")
        written_as = {form.head: constraints(form) for form in slot_forms(pattern)}
        return [
            groups[0][0] if len(groups) == 1 and _is_one_value(groups[0]) else None
            for slot in self.ballot.turn.key_slots.get(template.name, others)
            for groups in [written_as.get(slot, [])]
        ]

    def _fits(self, target: Sequence[Node | None], key: Key, bindings: Bindings) -> bool:
        values = [bindings.get(node.variable, constant(node)) if node else None for node in target]
        if len(target) != len(key):  # One word may be a fact or a multifield.
            whole = values[0] if len(values) == 1 else ()
            return whole is None or key == (
                self.ballot.key(whole) if isinstance(whole, Fact) else fields(whole)
            )
        return all(value in (None, part) for value, part in zip(values, key, strict=True))

    def _miss(
        self, construct: Construct, relevant: Callable[[Bindings], bool], wanted: Bindings
    ) -> Miss:
        rule, record = construct.rule, self.record
        assert rule
        library = self.program.is_library(construct)
        below = rule.salience is not None and rule.salience < self._deciding_tier()

        def miss(reason: str, condition: Condition | None = None, **details: object) -> Miss:
            node = condition.node if condition else rule.node
            place = (rule.name, node.source.name, node.line, rule.comment, library)
            return Miss(*place, reason, below, str(condition or ""), **details)  # type: ignore[arg-type]

        held, matches = 0, [wanted]
        for length in range(len(rule.conditions) + 1):
            if found := list(filter(relevant, record.reached[construct, length])):
                held, matches = length, found
        if construct.module != "MAIN" and not record.reached[construct, 0]:
            return miss(f"its module {construct.module} never had the focus")
        if held == len(rule.conditions):
            lost = self._first_lost(construct, matches)
            if lost is None:
                return miss(self._outranked(), bindings=plain(matches[-1]))
            held, matches = lost, matches[-1:]
            if taken := self._taken_away(rule.conditions[held], held, matches[0]):
                return miss(taken, rule.conditions[held], bindings=plain(matches[0]))
        condition = rule.conditions[held]
        bindings, nearest = self._nearest(condition, [wanted | match for match in matches])
        # With no such fact at all, the values played no part.
        is_absent = condition.node.kind == "pattern" and not nearest
        used = () if is_absent else {node.variable for node in condition.node.walk()}
        shown = plain({name: value for name, value in bindings.items() if name in used})
        reason = self._reason(condition, nearest)
        return miss(reason, condition, bindings=shown, nearest=tuple(map(str, nearest)))

    def _first_lost(self, rule: Construct, matches: list[Bindings]) -> int | None:
        """Of a rule that did match: the index of the first condition that failed afterwards."""
        assert rule.rule
        count, at_end = len(rule.rule.conditions), self.record.at_end
        if any(match in at_end[rule, count] for match in matches[-_MOST_COMPARED:]):
            return None
        for length in range(1, count + 1):
            if not any(held.items() <= matches[-1].items() for held in at_end[rule, length]):
                return length - 1
        return None

    def _deciding_tier(self) -> float:
        last = self.record.steps[-1] if self.record.steps else None
        tier = (
            last.rule.rule.salience
            if last and last.halted and last.rule.rule
            else self.ballot.floor
        )
        return float("-inf") if tier is None else tier

    def _outranked(self) -> str:
        steps = self.record.steps
        if steps and steps[-1].halted:
            return (
                f"it matched, but a higher tier had already decided: {steps[-1].rule.name} halted"
            )
        floor = self.ballot.floor
        for step in steps:
            chose = any(vote.verb == "choose" for vote in step.votes)
            if chose and step.rule.rule and step.rule.rule.salience == floor:
                return f"it matched, but a higher tier had already decided: {step.rule.name}"
        return "it matched, but its actions did not name this move, or its turn never came"

    def _taken_away(self, condition: Condition, index: int, match: Bindings) -> str:
        fact = match.get(condition.address or f"{ADDRESS}{index}")
        if isinstance(fact, Fact) and (step := self.record.ended_by.get(fact)):
            name = self.record.steps[step - 1].rule.name
            return f"it matched {fact}, but {name} changed or retracted that first"
        return ""

    def _nearest(
        self, condition: Condition, matches: list[Bindings]
    ) -> tuple[Bindings, list[Fact]]:
        """The match that came closest, and the facts that nearly fit it or that block it."""
        pattern = next(
            (each.node for each in condition.walk() if each.node.kind == "pattern"), None
        )
        facts = self.facts[bare(pattern.head)] if pattern else []
        if not pattern or not facts:
            return matches[-1], []
        ranked = (
            (match, sorted((distance(pattern, fact, match), n) for n, fact in enumerate(facts)))
            for match in matches[-_MOST_COMPARED:]
        )
        match, order = min(ranked, key=lambda pair: pair[1][0][0])
        return match, [facts[n] for far, n in order[:_MOST_SHOWN] if far == order[0][0]]

    def _reason(self, condition: Condition, nearest: list[Fact]) -> str:
        node = condition.node
        if node.kind == "pattern":
            none = f": there is no {node.head} fact" if not nearest else ""
            return f"nothing matches {node}{none}"
        if node.kind == "not" and nearest and condition.inner[0].node.kind == "pattern":
            step = self.record.made_by[nearest[0]]
            maker = self.record.steps[step - 1].rule if step else None
            if maker and not self.program.is_library(maker) and not nearest[0].values:
                return f"{node} fails: a higher tier had already decided, in {maker.name}"
            return f"{node} fails" + (f": {maker.name} asserted one" if maker else "")
        return f"{node} {'fails' if node.kind in (*NEGATIONS, 'or') else 'is false'}"


def _is_one_value(group: list[Node]) -> bool:
    return len(group) == 1 or (bool(group[0].variable) and group[1].text == "&")
