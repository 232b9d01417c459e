"""Find how far some rules matched, by running a recorded turn again with probe rules added.

A probe is a copy of the first few conditions of a rule. It has the highest salience, so it
reports each match before any real rule goes on. This run is never the source of firings.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import partial

from msgspec import structs

from expert.engine.clips.binding import Clips
from expert.engine.clips.engine import HIGHEST_SALIENCE, Engine
from expert.engine.clips.loader import LoadedProgram
from expert.engine.clips.recorder import Variables, fact_addresses
from expert.engine.outcome import ADDRESS, TIME_FACTOR, WITNESS, Bindings, Matches, Outcome, Probe
from expert.engine.turn import EngineConfig, Functions
from expert.language.effects import Effects
from expert.language.syntax.constructs import Condition, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.usage import Construct
from expert.support.errors import RuleError

_MOST_MATCHES = 30
_MOST_RECHECKS = 40  # For each rule, in one run.
_FRESH = "expert-probe-fresh"


class Prober:
    def __init__(self, config: EngineConfig, functions: Functions) -> None:
        limits = config.limits
        limits = structs.replace(limits, firings=2**62, seconds=TIME_FACTOR * limits.seconds)
        self._engine = Engine(structs.replace(config, limits=limits), functions, mode="probing")
        self._rules = config.program.numbered_rules
        self._effects = Effects(config.program)
        self._loaded: LoadedProgram | None = None
        self._can_go_stale: dict[tuple[int, int], bool] = {}  # By rule and condition.
        self._removals = {rule: self._effects.removed_by(rule) for rule in self._rules}
        self._has_witness: set[tuple[int, int]] = set()
        self._longest: dict[int, int] = {}  # By rule, how many conditions its longest probe has.
        self._assumed: dict[int, tuple[int, ...]] = {}  # By rule, as in `Matches`.

    def close(self) -> None:
        self._engine.close()

    def probe(self, outcome: Outcome, probes: Sequence[Probe]) -> list[Matches] | None:
        """None if the turn does not run as it did before."""
        self._asked: dict[int, list[tuple[Probe, Matches]]] = defaultdict(list)
        self._at_end: dict[tuple[int, int], list[Bindings]] | None = None
        self._fired = 0
        self._witnesses: dict[tuple[int, int], list[Bindings]] = defaultdict(list)
        self._stale_at: dict[int, int] = {}  # By the id of the matches, a condition's index.
        self._rechecks: Counter[int] = Counter()
        answers = [self._ask(probe) for probe in probes]
        try:
            again = self._engine.run(structs.replace(outcome.turn, seconds=None, spent=0))
        except RuleError:
            return None
        if _fingerprint(again, self._fired) != _fingerprint(outcome, 0):
            return None
        self._build_waiting(self._rules)
        self._look_at_the_end()
        if failure := self._engine.clips.failure:
            self._engine.close()
            if not isinstance(failure, RuleError):
                raise failure
        return answers

    def _ask(self, probe: Probe) -> Matches:
        if (loaded := self._engine.open()) is not self._loaded:
            self._loaded = loaded
            self._longest = {}
            self._assumed = {}
            self._has_witness = set()
            loaded.clips.swallows_files = True
            self._engine.callbacks.on_resume = self._start_again
            self._engine.callbacks.on_firing = self._recheck
            self._engine.before_firing = self._build_waiting
            loaded.clips.define(_FRESH, self._matched_afresh, raw=True)
        rule = self._rules[probe.rule]
        if probe.rule not in self._assumed:
            conditions = enumerate(self._conditions(probe.rule))
            impure = (index for index, each in conditions if self._effects.within(rule, each.node))
            self._assumed[probe.rule] = tuple(impure)
        if probe.rule not in self._longest and not loaded.program.script:
            self._build(loaded, probe.rule)
        has_focus = rule.module == "MAIN"
        matches = Matches(bindings=[{}], had_focus=has_focus, assumed=self._assumed[probe.rule])
        self._asked[probe.rule].append((probe, matches))
        return matches

    def _build_waiting(self, defined: Collection[Construct]) -> None:
        """In a script, a probe must wait until its rule has been defined."""
        assert self._loaded
        for number in self._asked:
            if number not in self._longest and self._rules[number] in defined:
                self._build(self._loaded, number)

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
                matches.held = length
                matches.bindings = [bindings]
            elif has_room and self._at_end is None:
                matches.bindings.append(bindings)

    def _witnessed(self, rule: int, index: int, variables: Variables) -> None:
        self._fired += 1
        if rule in self._asked:
            self._witnesses[rule, index].append(variables.read(self._engine.clips, {})[0])

    def _recheck(self, firing: Construct) -> None:
        """Look for stale conditions now, if this firing may remove the facts that lead to them."""
        if not (removed := self._removals.get(firing)) or self._at_end is not None:
            return
        for rule, asked in self._asked.items():
            if rule not in self._longest:
                continue
            if removed.isdisjoint(["*", *(use.relation for use in self._rules[rule].patterns)]):
                continue
            for probe, matches in asked:
                if self._may_be_stale(probe, matches) and self._rechecks[rule] < _MOST_RECHECKS:
                    self._rechecks[rule] += 1
                    if self._holds_now(probe, matches.held):
                        self._stale_at[id(matches)] = matches.held

    def _start_again(self) -> None:
        """Matches from earlier moves of the game count only if they still hold."""
        for rule, asked in self._asked.items():
            for _, matches in asked:
                matches.held = 0
                matches.bindings = [{}]
            for length in range(1, self._longest.get(rule, 0) + 1):
                self._engine.clips.refresh(f"{self._rules[rule].module}::{_name(rule, length)}")

    def _look_at_the_end(self) -> None:
        """Catch the matches that had no turn to report, and see which whole matches still hold."""
        at_end: dict[tuple[int, int], list[Bindings]] = defaultdict(list)
        self._at_end = at_end
        halted = self._engine.callbacks.run.halted
        pending = [rule for rule in self._asked if halted or self._rules[rule].module != "MAIN"]
        self._report_again([(rule, n) for rule in pending for n in self._deeper(rule)])
        for rule, asked in self._asked.items():
            longest = self._longest[rule]
            count = len(self._conditions(rule))
            for probe, matches in asked:
                matches.complete = matches.held < longest or longest == count
                matches.stale = self._stale_at.get(id(matches)) == matches.held or (
                    self._may_be_stale(probe, matches) and self._holds_now(probe, matches.held)
                )
                if not count or matches.held < count:
                    matches.witness = self._witness(probe, matches.held, matches.bindings)
                    continue
                if (rule, count) not in at_end:
                    self._report_again([(rule, count)])
                relevant = probe.relevant
                standing = [each for each in at_end[rule, count] if not relevant or relevant(each)]
                if standing:
                    matches.bindings = standing[:1]
                else:
                    matches.lost = self._first_lost(rule, count, matches.bindings[-1])
                    matches.witness = self._witness(probe, matches.lost, matches.bindings[-1:])

    def _witness(self, probe: Probe, index: int, tried: list[Bindings]) -> Bindings | None:
        """A match inside a negation that makes it fail, if possible one that still does."""
        key = probe.rule, index
        if key not in self._has_witness:
            return None
        known = len(self._witnesses[key])
        self._engine.clips.run_again(self._rules[probe.rule].module, [_witness_name(*key)])
        during = self._witnesses[key][:known]
        at_end = self._witnesses[key][known:]
        fitting = (
            witness
            for witness in (*at_end, *reversed(during))
            for match in tried
            if all(witness.get(name, value) == value for name, value in match.items())
        )
        return next(fitting, None)

    def _may_be_stale(self, probe: Probe, matches: Matches) -> bool:
        """Whether the next condition reads a global or a query that rules may change."""
        key = probe.rule, matches.held
        conditions = self._conditions(probe.rule)
        if matches.held == len(conditions) or not matches.had_focus or matches.assumed:
            return False
        if key not in self._can_go_stale:
            following = conditions[matches.held].node
            inputs = self._effects.changing_inputs(self._rules[probe.rule], following)
            self._can_go_stale[key] = bool(inputs)
        return self._can_go_stale[key]

    def _holds_now(self, probe: Probe, index: int) -> bool:
        """Evaluate a condition afresh, with a rule that reports as it is built and never fires."""
        rule = self._rules[probe.rule]
        conditions = self._conditions(probe.rule)[: index + 1]
        clips = self._engine.clips
        variables = Variables(conditions)
        # A new rule shares the old results of any test that is written like one it has seen.
        texts = [self._text(rule, each) for each in conditions[:-1]]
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
        module = clips.current_module()
        report = f"(test ({_FRESH} {variables.arguments}))"
        if clips.build(f"(defrule {rule.module}::{_FRESH} {' '.join(texts)} {report} =>)"):
            clips.call(b"undefrule", [_FRESH])
        clips.enter(module)
        return any(not probe.relevant or probe.relevant(each) for each in self._fresh_matches)

    def _matched_afresh(self) -> None:
        self._fresh_matches.append(self._fresh_variables.read(self._engine.clips, {})[0])

    def _first_lost(self, rule: int, count: int, match: Bindings) -> int:
        assert self._at_end is not None
        for length in range(1, count):
            if (rule, length) not in self._at_end:
                self._report_again([(rule, length)])
            if not any(held.items() <= match.items() for held in self._at_end[rule, length]):
                return length - 1
        return count - 1

    def _deeper(self, rule: int) -> range:
        held = min(matches.held for _, matches in self._asked[rule])
        return range(held + 1, self._longest[rule] + 1)

    def _report_again(self, prefixes: list[tuple[int, int]]) -> None:
        names = defaultdict(list)
        for rule, length in prefixes:
            names[self._rules[rule].module].append(_name(rule, length))
        for module, rule_names in names.items():
            self._engine.clips.run_again(module, rule_names)

    # Building probes

    def _conditions(self, rule: int) -> list[Condition]:
        parsed = self._rules[rule].rule
        assert parsed
        return parsed.conditions

    def _build(self, loaded: LoadedProgram, number: int) -> None:
        rule = self._rules[number]
        conditions = self._conditions(number)
        clips = loaded.clips
        self._engine.callbacks.muted = True
        module = clips.current_module()
        if not loaded.program.script:
            loaded.clear()  # A new rule would be matched against the last turn's facts.
        added = {
            nodes[0]: name
            for name, nodes in fact_addresses(conditions)
            if len(nodes) == 1 and name.startswith(ADDRESS)
        }
        assumed = self._assumed[number]
        texts = [
            self._text(
                rule, each, impure=index in assumed, guarded=bool(assumed) and index > assumed[0]
            )
            for index, each in enumerate(conditions)
        ]
        longest = 0
        if conditions and rule.module == "MAIN" and not assumed:
            self._build_witness(clips, number, 0, texts)
        # A probe with no conditions tells whether its module had the focus, as MAIN always has.
        shortest = 1 if rule.module == "MAIN" else 0
        for length in range(shortest, len(conditions) + 1):
            # Reading facts is slow, and only a whole match needs them.
            added_here = added if length == len(conditions) else {}
            prefix = " ".join(
                f"{added_here[each.node]} <- {text}" if each.node in added_here else text
                for each, text in zip(conditions[:length], texts)
            )
            variables = Variables(
                conditions[:length],
                extra=[added_here[c.node] for c in conditions if c.node in added_here],
            )
            name = _name(number, length)
            clips.define(name, partial(self._matched, number, length, variables), raw=True)
            if not clips.build(
                f"(defrule {rule.module}::{name} (declare (salience {HIGHEST_SALIENCE})) {prefix}"
                f" => ({name} {variables.arguments}))"
            ):
                break
            longest = length
            if length < len(conditions) and not assumed:
                self._build_witness(clips, number, length, texts)
        clips.enter(module if loaded.program.script else "MAIN")
        self._engine.callbacks.muted = False
        self._longest[number] = longest

    def _build_witness(self, clips: Clips, number: int, index: int, texts: list[str]) -> None:
        """A probe that matches wherever a `forall` or a `(not (and ...))` fails."""
        rule = self._rules[number]
        conditions = self._conditions(number)
        examples, required = conditions[index].counterexample()
        if not examples:
            return
        addressed = [
            Condition(each.node, f"{WITNESS}{place}" if _is_fact_pattern(each) else "")
            for place, each in enumerate(examples)
        ]
        parts = [*texts[:index], *(self._text(rule, each) for each in addressed)]
        if required:
            parts += ["(not (and", *(self._text(rule, c) for c in required), "))"]
        name = _witness_name(number, index)
        variables = Variables([*conditions[:index], *addressed])
        clips.define(name, partial(self._witnessed, number, index, variables), raw=True)
        if clips.build(
            f"(defrule {rule.module}::{name} (declare (salience {HIGHEST_SALIENCE}))"
            f" {' '.join(parts)} => ({name} {variables.arguments}))"
        ):
            self._has_witness.add((number, index))

    def _text(
        self, rule: Construct, condition: Condition, impure: bool = False, guarded: bool = False
    ) -> str:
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
        if not slots:
            for group in constraints(pattern):
                if any(self._effects.within(rule, term) for term in group if term.is_form):
                    parts.append(group[0].text if group[0].variable else "?")
                else:
                    parts += self._engine.text.written(rule, group)
        return f"({pattern.head} {' '.join(parts)})"


def _fingerprint(outcome: Outcome, probe_firings: int) -> object:
    """What two runs of one turn must share. Only a traced run knows who set a `chosen` slot."""
    votes = [(vote.verb, vote.move, vote.amount) for vote in outcome.votes]
    return votes, outcome.best, outcome.results, outcome.firings - probe_firings


def _name(rule: int, length: int) -> str:
    return f"expert-probe-{rule}-{length}"


def _witness_name(rule: int, index: int) -> str:
    return f"expert-probe-witness-{rule}-{index}"


def _is_fact_pattern(condition: Condition) -> bool:
    return condition.node.kind == "pattern" and condition.node.head != "object"
