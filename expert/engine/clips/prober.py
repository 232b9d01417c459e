"""Find how far some rules matched, by running a recorded turn again with probes added.

The rules fire one at a time. Probes have the highest salience, and after each firing they report
their new matches, in whatever module they are. This run is never the source of firings.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec import structs

from expert.engine.clips.binding import Pointer
from expert.engine.clips.engine import HIGHEST_SALIENCE, Engine
from expert.engine.clips.failures import has_stopped
from expert.engine.clips.loader import LoadedProgram
from expert.engine.clips.probe_rules import HOLDS, READING, REPORT, ProbeRule, ProbeWriter
from expert.engine.outcome import Bindings, Outcome
from expert.engine.probes import TIME_FACTOR, Match, Matches, PatternProbe, Probe
from expert.engine.turn import EngineConfig, Functions
from expert.language.effects import Effects
from expert.language.syntax.values import Value
from expert.language.usage import Construct
from expert.support.errors import RuleError

_MOST_AT_A_MOMENT = 30
_MOST_MATCHES = 300  # Of one length.
_ALL = 2**62


class _Search:
    """The best matches so far for one probe."""

    def __init__(self, probe: Probe, writer: ProbeWriter) -> None:
        self.probe = probe
        self.writer = writer
        self.length = len(writer.conditions)
        self.found = Matches(assumed=writer.assumed)

    def reach(self, length: int) -> None:
        found = self.found
        if length > found.held:
            found.held = length
            found.matches = []
            found.counterexamples = []
            found.stale = None

    def wanted(self, rule: ProbeRule) -> int:
        """How many new matches of this probe are worth reading."""
        found = self.found
        if rule.kind == "prefix":
            has_room = rule.length == self.length or len(found.matches) < _MOST_MATCHES
        elif found.held == self.length:
            return _ALL if any(not match.lost for match in found.matches) else 0
        else:
            has_room = len(found.counterexamples) < _MOST_MATCHES
        if rule.length < found.held or (rule.length == found.held and not has_room):
            return 0
        return _ALL if self.probe.relevant else _MOST_AT_A_MOMENT * (rule.length == found.held)

    def add(self, rule: ProbeRule, match: Match, next_holds: bool) -> None:
        found = self.found
        if rule.kind == "counterexample" and found.held == self.length:
            for whole in found.matches:
                if not whole.lost and _extends(whole, match, rule.length):
                    whole.lost = rule.length, match
        elif self.probe.relevant and not self.probe.relevant(match.bindings):
            if rule.kind == "prefix":
                found.held_for_others = max(found.held_for_others, rule.length)
        elif rule.kind == "counterexample":
            if rule.length == found.held:
                found.counterexamples.append(match)
        elif rule.length >= found.held:
            self.reach(rule.length)
            found.matches.append(structs.replace(match) if rule.length == self.length else match)
            if rule.length == self.length:
                del found.matches[:-_MOST_AT_A_MOMENT]
            elif next_holds and not found.stale:
                found.stale = match


def _extends(whole: Match, counterexample: Match, index: int) -> bool:
    """Whether both have the same match of the conditions before this one."""
    shared = [fact for fact in counterexample.facts if fact[0] < index]
    if counterexample.moment <= whole.moment or list(whole.facts[: len(shared)]) != shared:
        return False
    values = whole.bindings
    return all(values.get(name, value) == value for name, value in counterexample.bindings.items())


class Prober:
    def __init__(self, config: EngineConfig, functions: Functions) -> None:
        limits = structs.replace(config.limits, seconds=TIME_FACTOR * config.limits.seconds)
        self._engine = Engine(structs.replace(config, limits=limits), functions, mode="probing")
        self._engine.stepper = self
        self._program = config.program
        self._rules = config.program.numbered_rules
        self._effects = Effects(config.program)
        self._is_modular = any(each.module != "MAIN" for each in self._rules)
        self._writers: dict[int, ProbeWriter] = {}
        self._loaded: LoadedProgram | None = None

    def close(self) -> None:
        self._engine.close()

    def probe(
        self, outcome: Outcome, probes: Sequence[Probe | PatternProbe]
    ) -> list[Matches] | None:
        """None if the turn does not run as it did before."""
        self._open()
        turn = outcome.turn
        self._moment = 0
        self._has_resumed = not (turn.earlier or turn.resumes_after)
        self._searches: dict[int, list[_Search]] = defaultdict(list)  # Those that have begun.
        self._waiting: list[_Search] = []
        self._patterns: dict[int, Matches] = {}  # By the number of the probe.
        self._unbuilt: list[tuple[Probe | PatternProbe, Matches]] = []
        self._changes: dict[int, list[_Search]] = defaultdict(list)
        answers = list(map(self._ask, probes))
        if not self._program.script:
            self._build(self._rules)
        try:
            again = self._engine.run(structs.replace(turn, seconds=None, spent=0))
        except RuleError:
            return None
        for number in self._patterns:
            self._clips.remove_rule(self._qualified(number))
        if failure := self._clips.failure:
            self._engine.close()
            if not isinstance(failure, RuleError):
                raise failure
        if failure or _fingerprint(again) != _fingerprint(outcome):
            return None
        for search in (each for searches in self._searches.values() for each in searches):
            found = search.found
            longest = self._longest.get(search.probe.rule, -1)
            found.complete = found.held < longest or longest == search.length
            found.matches = found.matches or [Match(search.probe.since, {})]
        return answers

    def _open(self) -> None:
        if (loaded := self._engine.open()) is self._loaded:
            return
        self._loaded = loaded
        self._clips = clips = loaded.clips
        self._built: dict[int, ProbeRule] = {}  # By the number in the probe's name.
        self._by_name: dict[bytes, int] = {}
        self._numbers: dict[int, list[int]] = defaultdict(list)  # By rule.
        self._longest: dict[int, int] = {}  # By rule, how many conditions its longest probe has.
        self._modules: dict[str, None] = {}
        self._reports: list[tuple[int, Match, bool]] = []
        self._readings: Bindings = {}
        self._next_holds = False
        clips.swallows_files = True
        self._engine.callbacks.on_resume = self._resume
        clips.define(REPORT, self._report, raw=True)
        clips.define(READING, self._read)
        clips.define(HOLDS, self._note_that_it_holds, raw=True)

    def _ask(self, probe: Probe | PatternProbe) -> Matches:
        if not (writer := self._writers.get(probe.rule)):
            writer = ProbeWriter(self._engine.text, self._effects, self._rules[probe.rule])
            self._writers[probe.rule] = writer
        if isinstance(probe, PatternProbe):
            self._unbuilt.append((probe, found := Matches(complete=False)))
            return found
        search = _Search(probe, writer)
        search.found.complete = False
        self._waiting.append(search)
        for moment in probe.changes:
            self._changes[moment].append(search)
        if probe.rule not in self._longest:
            self._unbuilt.append((probe, search.found))
        return search.found

    # The engine calls these

    def begin(self, defined: Collection[Construct]) -> None:
        """Before the first firing of a run. In a script, a probe waits for its rule."""
        if self._unbuilt:
            self._build(defined)
        self._look()

    def run(self, most: int) -> int:
        clips = self._clips
        run = self._engine.callbacks.run
        for fired in range(most):
            if not clips.run(1):
                return fired
            self._moment += 1
            if clips.failure or (clips.errors and has_stopped(clips.errors)):
                return fired + 1
            if (
                self._is_modular
                or self._waiting
                or self._changes
                or clips.next_salience() == HIGHEST_SALIENCE
            ):
                self._look()
            if run.halted or run.paused or not clips.has_focus():
                return fired + 1
        return most

    def end(self) -> None:
        """See which matches are left, of whole rules and of counterexamples."""
        self._look()
        searches = [each for searches in self._searches.values() for each in searches]
        whole = [each for each in searches if each.found.held == each.length]
        agenda = self._activations({each.probe.rule for each in whole})
        for search in whole:
            search.found.has_focus_at_end = (
                self._clips.focus() == self._rules[search.probe.rule].module
            )
            for match in search.found.matches:
                match.is_waiting = _is_among(match, agenda[search.probe.rule])
        for search in searches:
            found = search.found
            if found.counterexamples and search.writer.conditions[found.held].is_compound:
                del found.counterexamples[_MOST_AT_A_MOMENT:]
                self._refresh(search.probe.rule, "counterexample", found.held)
                self._look()
            if search.probe.changes or self._program.script:
                self._look_afresh(search)

    def _resume(self) -> None:
        self._has_resumed = True

    # Looking at a moment

    def _look(self) -> None:
        is_late_start = self._waiting and self._has_resumed and self._start_searches()
        clips = self._clips
        had_focus = clips.has_focus()
        current = clips.current_module() if self._is_modular and not had_focus else ""
        for module in self._modules:
            if self._is_modular:
                clips.enter(module)
            if activations := clips.activations_at(HIGHEST_SALIENCE):
                self._fire_probes(activations)
        if had_focus:
            clips.skip_finished_modules()
        elif current:
            clips.enter(current)
        if self._reports:
            self._hand_over_reports(bool(is_late_start))
        for search in self._changes.pop(self._moment, ()):
            if search not in self._waiting:
                self._look_afresh(search)

    def _start_searches(self) -> bool:
        """Whether some begin after the first moment. Their older matches are reported again."""
        due = [each for each in self._waiting if each.probe.since <= self._moment]
        if not due:
            return False
        self._waiting = [each for each in self._waiting if each.probe.since > self._moment]
        for search in due:
            self._searches[search.probe.rule].append(search)
        turn = self._engine.callbacks.run.turn
        if not (self._moment or turn.earlier):
            return False
        for rule in {each.probe.rule for each in due}:
            self._refresh(rule)
        return True

    def _refresh(self, rule: int, kind: str = "", length: int = 0) -> None:
        for number in self._numbers[rule]:
            if not kind or (self._built[number].kind, self._built[number].length) == (kind, length):
                self._clips.refresh(self._qualified(number))

    def _fire_probes(self, activations: Sequence[tuple[bytes, Pointer]]) -> None:
        """Reading a match is slow, so those that cannot matter are taken off the agenda unread."""
        groups: dict[int, list[Pointer]] = defaultdict(list)
        for name, activation in activations:
            groups[self._by_name.get(name, -1)].append(activation)
        rivals = groups.pop(-1, [])  # The program may use the highest salience too.
        for number in groups:
            rule = self._built[number]
            if rule.kind == "prefix":
                for search in self._searches.get(rule.rule, ()):
                    if not search.probe.relevant:
                        search.reach(rule.length)
        kept = 0
        for number, group in groups.items():
            rule = self._built[number]
            wanted = _MOST_MATCHES if rule.kind == "pattern" else 0
            for search in self._searches.get(rule.rule, ()):
                wanted = max(wanted, search.wanted(rule))
            kept += min(wanted, len(group))
            if len(group) > wanted:
                self._clips.delete_activations(group[wanted:])
        if kept:
            self._clips.fire(kept, before=rivals)

    def _report(self) -> None:
        clips = self._clips
        number, *ids = map(clips.reader.__getitem__, clips.next_addresses())
        assert type(number) is int
        rule = self._built[number]
        bindings, _ = rule.variables.read(clips, {})
        if rule.addresses and any(s.probe.relevant for s in self._searches.get(rule.rule, ())):
            facts = map(clips.reader.__getitem__, clips.next_addresses())
            bindings.update(zip(rule.addresses, facts))
        readings = self._readings
        for name in rule.globals_read:
            if (value := clips.global_value(name)) is not None:
                readings[name] = value
        facts_by_place = list(zip(rule.places, ids))
        match = Match(self._moment, bindings, facts_by_place, readings)
        self._reports.append((number, match, self._next_holds))
        self._readings = {}
        self._next_holds = False

    def _read(self, text: Value, value: Value) -> None:
        self._readings[str(text)] = value

    def _note_that_it_holds(self) -> None:
        self._next_holds = True

    def _hand_over_reports(self, is_late_start: bool) -> None:
        """Counterexamples come last, when it is known how far each rule has matched."""
        reports = self._reports
        self._reports = []
        reports.reverse()  # The agenda has the newest first.
        reports.sort(key=lambda report: self._built[report[0]].kind != "prefix")
        agendas: dict[int, list[set[str]]] = {}
        for number, match, next_holds in reports:
            rule = self._built[number]
            if rule.kind == "pattern":
                self._patterns[number].matches.append(match)
                continue
            for search in self._searches[rule.rule]:
                if rule.length == search.length and (is_late_start or search.found.assumed):
                    agendas = agendas if rule.rule in agendas else self._activations({rule.rule})
                    match.was_activated = _is_among(match, agendas[rule.rule])
                search.add(rule, match, next_holds)

    def _activations(self, rules: Iterable[int]) -> dict[int, list[set[str]]]:
        """For each of these rules, the facts of each of its own activations."""
        found = {}
        clips = self._clips
        current = clips.current_module() if self._is_modular else ""
        for number in rules:
            if current:
                clips.enter(self._rules[number].module)
            found[number] = clips.activations_of(self._rules[number].name)
        if current:
            clips.enter(current)
        return found

    def _look_afresh(self, search: _Search) -> None:
        """Evaluate the next condition again, with a rule that reports as it is built."""
        found = search.found
        if found.held == search.length or found.stale or found.assumed:
            return
        if not search.writer.inputs[found.held] or search.probe.rule not in self._longest:
            return
        rule = search.writer.afresh(found.held)
        number = len(self._built)
        self._built[number] = rule
        if self._define(number, f"{rule.conditions} (test {rule.report(number)}) =>"):
            self._clips.remove_rule(self._qualified(number))
        del self._built[number]
        relevant = search.probe.relevant
        matches = (match for _, match, _ in self._reports)
        found.stale = next((m for m in matches if not relevant or relevant(m.bindings)), None)
        self._reports = []

    # Building probes

    def _build(self, defined: Collection[Construct]) -> None:
        due = [each for each in self._unbuilt if self._rules[each[0].rule] in defined]
        if not due:
            return
        self._unbuilt = [each for each in self._unbuilt if self._rules[each[0].rule] not in defined]
        assert self._loaded
        self._engine.callbacks.muted = True
        if not self._program.script:
            self._loaded.clear()  # A new rule would be matched against the last turn's facts.
        for probe, found in due:
            writer = self._writers[probe.rule]
            if isinstance(probe, PatternProbe):
                rule = writer.alone(probe.condition, probe.given)
                if rule and (number := self._add(rule)) is not None:
                    self._patterns[number] = found
                    found.complete = True
            elif probe.rule not in self._longest:
                self._build_all(probe.rule, writer)
        self._engine.callbacks.muted = False

    def _build_all(self, rule_number: int, writer: ProbeWriter) -> None:
        numbers = self._numbers[rule_number]
        self._longest[rule_number] = 0
        for rule in writer.prefixes():
            if (number := self._add(rule)) is None:
                break
            numbers.append(number)
            self._longest[rule_number] = rule.length
        built = map(self._add, writer.counterexamples())
        numbers += (number for number in built if number is not None)

    def _add(self, rule: ProbeRule) -> int | None:
        """The number of the probe, or None if CLIPS refuses it."""
        number = len(self._built)
        self._built[number] = rule
        declaration = f"(declare (salience {HIGHEST_SALIENCE}))"
        text = f"{declaration} {rule.conditions} => {rule.actions} {rule.report(number)}"
        if not self._define(number, text):
            return None
        self._by_name[f"{REPORT}-{number}".encode()] = number
        self._modules[self._rules[rule.rule].module] = None
        return number

    def _define(self, number: int, text: str) -> bool:
        """What CLIPS says of a probe is not the program's fault."""
        clips = self._clips
        module = clips.current_module()
        errors = list(clips.errors)
        is_built = clips.build(f"(defrule {self._qualified(number)} {text})")
        clips.errors.clear()
        clips.errors.extend(errors)
        clips.enter(module)
        return is_built

    def _qualified(self, number: int) -> str:
        return f"{self._rules[self._built[number].rule].module}::{REPORT}-{number}"


def _is_among(match: Match, activations: Iterable[set[str]]) -> bool:
    names = {f"f-{each}" if type(each) is int else f"[{each}]" for _, each in match.facts}
    return any(map(names.issubset, activations))


def _fingerprint(outcome: Outcome) -> object:
    """What two runs of one turn must share. Only a traced run knows who set a `chosen` slot."""
    votes = [(vote.verb, vote.move, vote.amount) for vote in outcome.votes]
    return votes, outcome.best, outcome.results, outcome.firings
