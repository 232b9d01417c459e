"""`expert.Bridge`: rules for a game that knows nothing of `Game`."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from os import PathLike
from pathlib import Path
from typing import Any, Self

from msgspec import Struct, structs

from expert.bridge import story
from expert.bridge.data import Firing, Miss, Outcome, Runner, Setup, Turn, WhyNot
from expert.bridge.isolated import open_runner
from expert.bridge.moves import LegalMoves, Priorities
from expert.changes import Reads
from expert.diagnostics import Diagnostic
from expert.errors import ExpertError, TimeLimitError, UsageError
from expert.files import KNOWLEDGE, decode, exists
from expert.language.builtins import builtins
from expert.language.facts import Fact, Value, is_symbol
from expert.language.loading import load
from expert.language.objects import Converter, derive_template, field_names, relation_of
from expert.language.program import Host
from expert.language.tree import Source
from expert.limits import DEFAULT_LIMITS, Limits
from expert.seeds import derive_seed
from expert.wording import unknown

Rules = str | PathLike[str] | Traversable
_CANDIDATE = "(deftemplate candidate (multislot move) (slot chosen (type NUMBER) (default 0)))"


class Result(Struct, frozen=True):
    """Where no rule `spoke`, `move` is the fallback, and `best` is every legal move."""

    move: Any
    best: tuple[Any, ...]
    chosen: Mapping[Any, float]
    spoke: bool
    facts: dict[str, list[Any]]
    output: str
    warnings: tuple[str, ...]
    timed_out: bool


class ExplainedResult(Result, frozen=True):
    summary: str
    fired: tuple[Firing, ...]
    not_fired: tuple[Miss, ...]
    why_not: WhyNot | None

    def __str__(self) -> str:
        return story.as_text(self.summary, self.fired, self.not_fired, self.why_not)


class Bridge:
    """Python objects go in as facts; moves, priorities and result facts come out.

    `rules` is a path, CLIPS text, a package resource, or a list of those. `templates` lists
    classes to derive templates from, or maps names to them. `results` names the relations, or
    classes, to read back. Facts of the relations in `memory` last from one decision to the next.
    """

    def __init__(
        self,
        rules: Rules | Sequence[Rules],
        *,
        templates: Iterable[type] | Mapping[str, type] = (),
        results: Iterable[str | type] = (),
        memory: Iterable[str | type] = (),
        functions: Mapping[str, Callable[..., Any]] = {},
        reload: bool = False,
        seed: int = 0,
        isolated: bool = False,
        trust: bool = False,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        results, memory = _listed(results), _listed(memory)
        named = templates if isinstance(templates, Mapping) else {}
        others = [*(() if named else _listed(templates)), *results, *memory]
        self._classes = dict(named) | {
            relation_of(kind): kind
            for kind in others
            if isinstance(kind, type) and kind not in named.values()
        }
        names = {kind: name for name, kind in self._classes.items()}
        self._results = [names.get(each, each) for each in results]
        self._remembered = [names.get(each, each) for each in memory]
        for name in (*self._classes, *functions):
            if not is_symbol(name) or (name in functions and name in builtins()):
                raise UsageError(f"{name!r} cannot be the name of a template or a function")
        self._rules = _listed(rules)
        self._functions = dict(functions)
        self._follows_files, self._seed = reload, seed
        self._isolated, self._trust, self._limits = isolated, trust, limits
        self._memory: list[Fact] = []
        self._runner: Runner | None = None
        self._owner: int | None = None
        self._busy = self._closed = False
        self.reload()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_runner": None, "_owner": None, "_busy": False}

    def decide(
        self,
        facts: Any,
        moves: Iterable[Any] | None = None,
        *,
        fallback: Any = None,
        seconds: float | None = None,
        seed: int | None = None,
    ) -> Result:
        """`fallback` is a move, or a function of the legal moves. It is used where no rule speaks,
        and where `seconds` run out; without one, running out of time is an error."""
        with self._using() as (runner, warnings):
            turn, legal = self._turn(facts, moves, seconds, seed)
            try:
                outcome = runner.run(turn)
            except TimeLimitError as error:
                if fallback is None:
                    raise
                silence = Outcome(tuple(turn.moves or ()), {}, [], {}, [], "")
                result = self._result(turn, legal, silence, fallback, [*warnings, str(error)])
                return structs.replace(result, timed_out=True)
            self._memory = [fact for fact in outcome.results if fact.relation in self._remembered]
            return self._result(turn, legal, outcome, fallback, warnings)

    def explain(
        self,
        facts: Any,
        moves: Iterable[Any] | None = None,
        *,
        why_not: Any = None,
        fallback: Any = None,
        seconds: float | None = None,
        seed: int | None = None,
    ) -> ExplainedResult:
        """What `decide` would say now, and why. The memory is left as it is."""
        with self._using() as (runner, warnings):
            turn, legal = self._turn(facts, moves, seconds, seed)
            asked = None
            if why_not is not None:
                one = LegalMoves([why_not], self._converter)
                asked = one.label(why_not)
                if legal is None:
                    turn = structs.replace(turn, names=one.names)
                elif asked not in legal.by_label:
                    raise UsageError(f"{why_not!r} is not among the legal moves")
            trace = runner.trace(turn, asked)
            outcome = trace.outcome
            result = self._result(turn, legal, outcome, fallback, warnings)
        played = self._pick(turn, outcome) if result.spoke and outcome.keep else ""
        summary = f"Plays {played}: {story.because(trace.fired, played).rstrip('.')}."
        answer = None
        if asked:
            is_dropped = played and asked not in outcome.keep
            dropped = (
                story.verdict("The rule base", asked, played, outcome.chosen, trace.fired)
                if is_dropped
                else ""
            )
            answer = story.why_not(asked, played, dropped, trace.fired, trace.would_choose)
        return ExplainedResult(
            **structs.asdict(result),
            summary=summary if played else "No rule spoke for any move.",
            fired=trace.fired,
            not_fired=trace.not_fired,
            why_not=answer,
        )

    @property
    def memory(self) -> dict[str, list[Any]]:
        return self._grouped(self._remembered, self._memory)

    @property
    def warnings(self) -> list[Diagnostic]:
        """What `expert check` would say of the rules."""
        return self._setup.program.warnings

    def forget(self) -> None:
        self._memory = []

    def reload(self) -> None:
        """Read the rules again. If they fail to load, this raises and the old ones stay."""
        derived = [derive_template(kind, name, True) for name, kind in self._classes.items()]
        ours = [
            Source.read(KNOWLEDGE / "prelude.clp"),
            Source("<templates>", " ".join([_CANDIDATE, *derived])),
        ]
        with Reads() as self._reads:
            own = [self._source(each) for each in self._rules]
            program = load(
                own, Host(ours, functions=list(self._functions)), self._limits, self._trust
            )
        wanted = list(dict.fromkeys([*self._results, *self._remembered]))
        for name in wanted:
            if not program.module_of(name):
                asserted = {use.relation for each in program.constructs for use in each.asserts}
                raise UsageError(unknown("relation", name, sorted(asserted)), file=program.name)
        scored = [
            name for name, template in program.templates.items() if "chosen" in template.slots
        ]
        setup = Setup(program, self._limits, scored=scored, results=wanted)
        converter = Converter(program, self._classes)
        runner = self._open(setup, converter)
        if self._runner:
            self._runner.close()
        self._setup, self._converter, self._runner, self._closed = setup, converter, runner, False

    def close(self) -> None:
        if self._busy:
            raise UsageError("this Bridge is in the middle of a decision")
        if self._runner:
            self._runner.close()
        self._runner, self._closed = None, True

    def _source(self, rules: Rules) -> Source:
        if (
            isinstance(rules, str)
            and not exists(rules)
            and (not rules.strip() or "(" in rules or "\n" in rules)
        ):
            return Source("<rules>", decode(rules.encode(errors="replace")))
        if isinstance(rules, str | PathLike):
            return Source.read(Path(rules), self._limits)
        if not isinstance(rules, Traversable):
            raise UsageError(f"rules are a path, CLIPS text or a package resource, not {rules!r}")
        return Source(str(rules), decode(rules.read_bytes()))

    def _open(self, setup: Setup, converter: Converter) -> Runner:
        def bridged(name: str, function: Callable[..., Any]) -> Callable[..., Value]:
            return lambda *values: converter.value(
                function(*map(converter.to_python, values)), "its result"
            )

        functions = {name: bridged(name, each) for name, each in self._functions.items()}
        return open_runner(setup, functions, self._isolated)

    @contextmanager
    def _using(self) -> Iterator[tuple[Runner, list[str]]]:
        self._owner = self._owner or threading.get_ident()
        if self._owner != threading.get_ident():
            raise UsageError(
                "this Bridge belongs to the thread that first used it; "
                "give each thread its own, as with copy.copy(bridge)"
            )
        if self._closed or self._busy:
            raise UsageError(f"this Bridge is {'closed' if self._closed else 'already deciding'}")
        warnings = []
        if self._follows_files and self._reads.changed():
            try:
                self.reload()
            except ExpertError as error:
                warnings.append(f"the edited rules failed to load, so the old ones stay: {error}")
        self._runner = self._runner or self._open(self._setup, self._converter)
        self._busy = True
        try:
            yield self._runner, warnings
        finally:
            self._busy = False

    def _turn(
        self, things: Any, moves: Iterable[Any] | None, seconds: float | None, seed: int | None
    ) -> tuple[Turn, LegalMoves | None]:
        program, converter = self._setup.program, self._converter
        facts = self._memory + converter.facts(things)
        legal = None if moves is None else LegalMoves(moves, converter)
        if legal:
            objects = (
                move for move in legal.by_label.values() if field_names(type(move)) is not None
            )
            facts += (
                converter.fact(o) for o in objects if converter.relation(type(o)) in program.read
            )
            if "candidate" in program.read and program.takes("candidate"):
                facts += legal.candidates
        given = {fact.relation: fact.slots for fact in facts}
        key_slots = {
            name: tuple(slot for slot in slots if slot != "chosen")
            for name, slots in given.items()
            if slots
        }
        labels, names = (list(legal.by_label), legal.names) if legal else (None, {})
        seed = self._seed if seed is None else seed
        return Turn(facts, labels, names, key_slots, seed, seconds), legal

    def _pick(self, turn: Turn, outcome: Outcome) -> str:
        first = self._setup.program.ties == "first" or len(outcome.keep) == 1
        return outcome.keep[
            0 if first else derive_seed(turn.seed, outcome.keep) % len(outcome.keep)
        ]

    def _result(
        self,
        turn: Turn,
        legal: LegalMoves | None,
        outcome: Outcome,
        fallback: Any,
        warnings: list[str],
    ) -> Result:
        def move_of(label: str) -> Any:
            if legal:
                return legal.by_label[label]
            words = outcome.words[label]
            return self._converter.to_python(words[0] if len(words) == 1 else words)

        spoke = bool(outcome.keep) and any(vote.move in outcome.chosen for vote in outcome.votes)
        best = tuple(map(move_of, outcome.keep))
        if spoke:
            move = move_of(self._pick(turn, outcome))
        else:
            move = fallback(list(best)) if callable(fallback) else fallback
        stray = (vote for vote in outcome.votes if vote.favours and vote.move not in outcome.chosen)
        warnings += dict.fromkeys(
            f"{v.rule or 'a rule'} chose {v.move}, which is not legal" for v in stray
        )
        chosen = Priorities((move_of(label), value) for label, value in outcome.chosen.items())
        facts = self._grouped(self._results, outcome.results)
        return Result(move, best, chosen, spoke, facts, outcome.output, tuple(warnings), False)

    def _grouped(self, relations: Sequence[str], facts: Sequence[Fact]) -> dict[str, list[Any]]:
        to_python = self._converter.to_python
        return {name: [to_python(f) for f in facts if f.relation == name] for name in relations}


def _listed(given: Any) -> list[Any]:
    """One thing may stand for a list of one."""
    return (
        [given] if isinstance(given, str | type) or not isinstance(given, Iterable) else list(given)
    )
