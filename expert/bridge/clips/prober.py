"""Find how far some rules matched, by running a recorded turn again with probe rules added.

A probe is a copy of the first few conditions of a rule. It has the highest salience, so it
reports each match before any real rule goes on. This run is never the source of firings.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from msgspec import structs

from expert.bridge.clips.engine import HIGHEST_SALIENCE, Engine
from expert.bridge.clips.loader import Loaded
from expert.bridge.clips.recording.variables import Variables, fact_addresses
from expert.bridge.clips.reuse import Between
from expert.bridge.outcome import Bindings, Outcome
from expert.bridge.probe import ADDRESS, TIME_FACTOR, Matches, Probe
from expert.bridge.turn import Functions, Setup
from expert.language.effects import Effects
from expert.language.syntax.constructs import Condition, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.usage import Construct
from expert.support.errors import RuleError

_MOST_MATCHES = 30
_FRESH = "expert-probe-fresh"


class Prober:
    def __init__(self, setup: Setup, functions: Functions) -> None:
        limits = setup.limits
        limits = structs.replace(limits, firings=2**62, seconds=TIME_FACTOR * limits.seconds)
        self._engine = Engine(structs.replace(setup, limits=limits), functions, mode="probing")
        self._rules = setup.program.numbered_rules
        self._effects = Effects(setup.program)
        self._loaded: Loaded | None = None
        self._fresh: dict[tuple[int, int], bool] = {}  # Whether a condition can go stale.
        self._built: dict[int, tuple[int, tuple[int, ...]]] = {}  # The length, and the assumed.

    def close(self) -> None:
        self._engine.close()

    def probe(self, outcome: Outcome, probes: Sequence[Probe]) -> list[Matches] | None:
        """None if the turn does not run as it did before."""
        self._asked: dict[int, list[tuple[Probe, Matches]]] = defaultdict(list)
        self._at_end: dict[tuple[int, int], list[Bindings]] | None = None
        self._fired = 0
        answers = [self._ask(probe) for probe in probes]
        try:
            again = self._engine.run(structs.replace(outcome.turn, seconds=None, spent=0))
        except RuleError:
            return None
        before = (outcome.votes, outcome.keep, outcome.results, outcome.firings)
        if (again.votes, again.keep, again.results, again.firings - self._fired) != before:
            return None
        self._look_at_the_end()
        if failure := self._engine.clips.failure:
            self._engine.close()
            if not isinstance(failure, RuleError):
                raise failure
        return answers

    def _ask(self, probe: Probe) -> Matches:
        if (loaded := self._engine.open()) is not self._loaded:
            self._loaded, self._built = loaded, {}
            loaded.clips.swallows_files = True
            self._engine.callbacks.on_resume = self._start_again
            loaded.clips.define(_FRESH, self._matched_afresh, raw=True)
            if loaded.between is Between.RETRACT:  # A probe of fixed facts would fire only once.
                loaded.between = Between.RESET
        if probe.rule not in self._built:
            self._build(loaded, probe.rule)
        has_focus = self._rules[probe.rule].module == "MAIN"
        matches = Matches(bindings=[{}], had_focus=has_focus, assumed=self._built[probe.rule][1])
        self._asked[probe.rule].append((probe, matches))
        return matches

    # Recording matches

    def _matched(self, rule: int, length: int, variables: Variables) -> None:
        self._fired += 1
        bindings = None
        for probe, matches in self._asked.get(rule, ()):
            if not length:
                matches.had_focus = True
            is_new = length > matches.held
            has_room = (
                length == matches.held and length > 0 and len(matches.bindings) < _MOST_MATCHES
            )
            if not (is_new or has_room or self._at_end is not None):
                continue
            if bindings is None:
                bindings, _ = variables.read(self._engine.clips, {})
                if self._at_end is not None:
                    self._at_end[rule, length].append(bindings)
            if probe.relevant and not probe.relevant(bindings):
                continue
            if is_new:
                matches.held, matches.bindings = length, [bindings]
            elif has_room and self._at_end is None:
                matches.bindings.append(bindings)

    def _start_again(self) -> None:
        """Matches from earlier moves of the game count only if they still hold."""
        for rule, asked in self._asked.items():
            for _, matches in asked:
                matches.held, matches.bindings = 0, [{}]
            for length in range(1, self._built[rule][0] + 1):
                self._engine.clips.refresh(f"{self._rules[rule].module}::{_name(rule, length)}")

    def _look_at_the_end(self) -> None:
        """Catch the matches that had no turn to report, and see which whole matches still hold."""
        at_end: dict[tuple[int, int], list[Bindings]] = defaultdict(list)
        self._at_end = at_end
        halted = self._engine.callbacks.run.halted
        pending = [rule for rule in self._asked if halted or self._rules[rule].module != "MAIN"]
        self._report_again([(rule, n) for rule in pending for n in self._deeper(rule)])
        for rule, asked in self._asked.items():
            longest, count = self._built[rule][0], len(self._conditions(rule))
            for probe, matches in asked:
                matches.complete = matches.held < longest or longest == count
                if matches.held < count and matches.had_focus and not matches.assumed:
                    matches.stale = self._holds_now(probe, matches.held)
                if not count or matches.held < count:
                    continue
                self._report_again([(rule, count)] * ((rule, count) not in at_end))
                relevant = probe.relevant
                standing = [each for each in at_end[rule, count] if not relevant or relevant(each)]
                if standing:
                    matches.bindings = standing[:1]
                else:
                    matches.lost = self._first_lost(rule, count, matches.bindings[-1])

    def _holds_now(self, probe: Probe, index: int) -> bool:
        """Evaluate a condition afresh, if it reads a global or a query that rules may change."""
        rule, conditions = self._rules[probe.rule], self._conditions(probe.rule)[: index + 1]
        key = probe.rule, index
        if key not in self._fresh:
            self._fresh[key] = bool(self._effects.changing_inputs(rule, conditions[-1].node))
        if not self._fresh[key]:
            return False
        clips, variables = self._engine.clips, Variables(conditions)
        # A new rule shares the old results of any test that is written like one it has seen.
        texts = [self._text(rule, each, False, False) for each in conditions[:-1]]
        calls = set(rule.calls)
        texts.append(
            conditions[-1].node.written(
                lambda form, _: (
                    f"(progn {self._engine.text.written(rule, [form])[0]})"
                    if form in calls
                    else None
                )
            )
        )
        if conditions[-1].address:
            texts[-1] = f"{conditions[-1].address} <- {texts[-1]}"
        self._fresh_matches: list[Bindings] = []
        self._fresh_variables = variables
        name, report = f"{rule.module}::{_FRESH}", f"({_FRESH} {variables.arguments})"
        if clips.build(f"(defrule {name} {' '.join(texts)} => {report})"):
            clips.run_again(rule.module, [_FRESH])
            clips.enter(rule.module)
            clips.call(b"undefrule", [_FRESH])
        return any(not probe.relevant or probe.relevant(each) for each in self._fresh_matches)

    def _matched_afresh(self) -> None:
        self._fresh_matches.append(self._fresh_variables.read(self._engine.clips, {})[0])

    def _first_lost(self, rule: int, count: int, match: Bindings) -> int:
        assert self._at_end is not None
        for length in range(1, count):
            self._report_again([(rule, length)] * ((rule, length) not in self._at_end))
            if not any(held.items() <= match.items() for held in self._at_end[rule, length]):
                return length - 1
        return count - 1

    def _deeper(self, rule: int) -> range:
        held = min(matches.held for _, matches in self._asked[rule])
        return range(held + 1, self._built[rule][0] + 1)

    def _report_again(self, prefixes: list[tuple[int, int]]) -> None:
        names = defaultdict(list)
        for rule, length in prefixes:
            names[self._rules[rule].module].append(_name(rule, length))
        for module, own in names.items():
            self._engine.clips.run_again(module, own)

    # Building probes

    def _conditions(self, rule: int) -> list[Condition]:
        own = self._rules[rule].rule
        assert own
        return own.conditions

    def _build(self, loaded: Loaded, number: int) -> None:
        rule, conditions, clips = self._rules[number], self._conditions(number), loaded.clips
        self._engine.callbacks.muted = True
        loaded.clear()  # A new rule would be matched against the last turn's facts.
        added = {
            nodes[0]: name
            for name, nodes in fact_addresses(conditions)
            if len(nodes) == 1 and name.startswith(ADDRESS)
        }
        assumed = tuple(
            index for index, each in enumerate(conditions) if self._effects.within(rule, each.node)
        )
        texts = [
            self._text(rule, each, index in assumed, guarded=bool(assumed) and index > assumed[0])
            for index, each in enumerate(conditions)
        ]
        longest = 0
        for length in range(rule.module == "MAIN", len(conditions) + 1):
            # Reading facts is slow, and only a whole match needs them.
            own = added if length == len(conditions) else {}
            prefix = " ".join(
                f"{own[each.node]} <- {text}" if each.node in own else text
                for each, text in zip(conditions[:length], texts)
            )
            variables = Variables(
                conditions[:length], extra=[own[c.node] for c in conditions if c.node in own]
            )
            name = _name(number, length)
            clips.define(name, partial(self._matched, number, length, variables), raw=True)
            if not clips.build(
                f"(defrule {rule.module}::{name} (declare (salience {HIGHEST_SALIENCE})) {prefix}"
                f" => ({name} {variables.arguments}))"
            ):
                break
            longest = length
        clips.enter("MAIN")
        self._engine.callbacks.muted = False
        self._built[number] = longest, assumed

    def _text(self, rule: Construct, condition: Condition, impure: bool, guarded: bool) -> str:
        """A condition as a probe has it. Those after an impure one may rely on it as a guard."""
        node = condition.node
        if impure and node.kind != "pattern":
            return ""
        if impure:
            text = self._without_effects(rule, node)
        elif guarded and node.kind == "test":
            (call,) = self._engine.text.written(rule, node.arguments)
            text = f"(test (and (not (try (expert-try) {call} catch (expert-caught))) {call}))"
        else:
            (text,) = self._engine.text.written(rule, [node])
        return f"{condition.address} <- {text}" if condition.address else text

    def _without_effects(self, rule: Construct, pattern: Node) -> str:
        """The pattern or slot, in which a field with an impure constraint takes any value."""
        slots = slot_forms(pattern)
        parts = [self._without_effects(rule, slot) for slot in slots]
        for group in () if slots else constraints(pattern):
            if any(self._effects.within(rule, term) for term in group if term.is_form):
                parts.append(group[0].text if group[0].variable else "?")
            else:
                parts += self._engine.text.written(rule, group)
        return f"({pattern.head} {' '.join(parts)})"


def _name(rule: int, length: int) -> str:
    return f"expert-probe-{rule}-{length}"
