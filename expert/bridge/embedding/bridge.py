"""`expert.Bridge`: rules for a game that knows nothing of `Game`."""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from importlib.resources.abc import Traversable
from os import PathLike
from pathlib import Path
from threading import RLock
from time import monotonic
from typing import Any, Literal, Self

import msgspec

from expert.bridge.checking import load
from expert.bridge.codec import read_facts, to_json
from expert.bridge.embedding.functions import LiveHost
from expert.bridge.embedding.interface import Interface
from expert.bridge.embedding.kept_objects import KeptObjects
from expert.bridge.embedding.log import LogWriter
from expert.bridge.embedding.memory import carried_over
from expert.bridge.embedding.results import ExplainedResult, Result
from expert.bridge.embedding.session import Session
from expert.bridge.embedding.sources import declared_for, source_of
from expert.bridge.embedding.translation import OutOfTime, Question, Translation, listed_moves
from expert.bridge.turn import INPUT, Setup, Turn
from expert.bridge.votes import played_moves
from expert.facts.template import Template
from expert.language.options import LoadOptions
from expert.language.order import UpdatePath, update_path
from expert.language.program import Program
from expert.language.syntax.values import Fact, is_symbol
from expert.support.arguments import check_arguments
from expert.support.diagnostics import Diagnostic
from expert.support.errors import (
    ConversionError,
    ExpertError,
    RuleError,
    TimeLimitError,
    UsageError,
    wrong_type,
)
from expert.support.file_changes import FileWatch
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.text import other_version, unknown

Rules = str | PathLike[str] | Traversable
MEMORY_VERSION = 1


class Bridge:
    """Python objects go in as facts. Moves, priorities and result facts come out.

    `rules` is a path, CLIPS text, a package resource, or a list of those. `templates` lists
    classes and `Template`s, or maps names to classes. `results` names the relations, or classes,
    to read back. Facts of the relations in `memory` last from one decision to the next.
    `after(move)` returns the facts that hold after a move, for rules that look ahead.
    """

    def __init__(
        self,
        rules: Rules | Sequence[Rules],
        *,
        templates: Collection[type | Template] | Mapping[str, type] = (),
        results: Collection[str | type] = (),
        memory: Collection[str | type] = (),
        functions: Mapping[str, Callable[..., Any]] = {},
        reload: bool = False,
        seed: int = 0,
        isolated: bool = False,
        trust: bool = False,
        limits: Limits = DEFAULT_LIMITS,
        log: str | PathLike[str] | None = None,
        leave_out: Collection[str] = (),
        input: Callable[..., Any] | None = None,
        after: Callable[[Any], Any] | None = None,
        on_error: Literal["raise", "fallback"] = "raise",
    ) -> None:
        check_arguments(results=results, memory=memory, functions=functions, leave_out=leave_out)
        check_arguments(reload=reload, seed=seed, isolated=isolated, trust=trust, limits=limits)
        check_arguments(log=log, input=input, after=after, on_error=on_error)
        self._templates = _templates(templates, [*results, *memory])
        names: dict[Any, Any] = {each.cls: each.name for each in self._templates}
        self._results = [names.get(each, each) for each in results]
        self._memory_argument = [names.get(each, each) for each in memory]
        self._rules: list[object] = list(rules) if isinstance(rules, list | tuple) else [rules]
        if not self._rules:
            raise UsageError("rules takes at least one path, CLIPS text or package resource")
        self._functions = dict(functions) | ({INPUT: _with_prompt(input)} if input else {})
        self._leave_out = list(leave_out)
        self._after = after
        self._follows_files, self._seed = reload, seed
        self._options = LoadOptions(limits, trust, isolated)
        self._memory: list[Fact] = []
        self._remembers = False  # Until then, the deffacts give the remembered relations.
        self._kept = KeptObjects()
        self._log_path = Path(log).absolute() if log else None
        self._log: LogWriter | None = None
        self._translation: Translation | None = None
        self._on_error, self._reported = on_error, set[object]()
        self._news: list[str] = []  # Warnings for the next result.
        self._lock = RLock()
        self._busy = self._closed = False
        self.reload()
        self._log = LogWriter(self._log_path) if self._log_path else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        unshared = {"_translation": None, "_log": None, "_lock": None, "_busy": False}
        copies = {name: copy(vars(self)[name]) for name in ("_kept", "_reported", "_news")}
        return vars(self) | unshared | copies

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=RLock())

    def decide(
        self,
        facts: Any,
        moves: Iterable[Any] | None = None,
        *,
        fallback: Any = None,
        seconds: float | None = None,
        seed: int | None = None,
        each: bool = False,
    ) -> Result:
        """`fallback` is a move, or a function of the legal moves.

        It is used where no rule votes, and where `seconds` run out. Without one, running out of
        time is an error. With `each`, a move's first part names a unit, and every unit gets a move.
        """
        started, moves = monotonic(), _checked(moves, seconds, seed)
        with self._lock:
            translation, question = self._enter(), None
            try:
                question = self._question(facts, moves, fallback, seconds, seed, each, started)
                outcome = translation.rules.run(question.turn)
                labels = played_moves(outcome, translation.program.ties)
                if self._log_path:
                    told: dict[str, object] = {"played": labels, "best": outcome.keep}
                    self._add_to_log(self._setup, self._interface, outcome.turn, told)
                if self._remembered:
                    self._memory = [f for f in outcome.results if f.relation in self._remembered]
                    self._remembers = True
                return translation.result(self._with_news(question), outcome, labels)
            except (RuleError, ConversionError) as error:
                return self._after_failure(error, question, moves, fallback, each)
            finally:
                self._busy = False

    def explain(
        self,
        facts: Any,
        moves: Iterable[Any] | None = None,
        *,
        why_not: Any = None,
        why: Any = None,
        fallback: Any = None,
        seconds: float | None = None,
        seed: int | None = None,
        each: bool = False,
    ) -> ExplainedResult:
        """What `decide` would say now, and why. The memory and the log are left as they are."""
        started, moves = monotonic(), _checked(moves, seconds, seed)
        with self._lock:
            translation = self._enter()
            try:
                question = self._question(facts, moves, fallback, seconds, seed, each, started)
                return translation.explain(self._with_news(question), why_not, why)
            finally:
                self._busy = False

    def session(self) -> Session:
        """Begin runs that keep all their state. They start with the memory and the kept facts."""
        if self._closed:
            raise UsageError("this Bridge is closed")
        with self._lock:
            kept, log = (
                self._kept.snapshot(),
                partial(self._add_to_log, self._setup, self._interface),
            )
            facts = [*self._memory, *(kept.facts.values() if kept else ())]
            translation = self._translation_for(self._setup)
            return Session(translation, facts, self._remembers, self._seed, log)

    def update(self, *objects: Any) -> None:
        """Keep these objects as facts for all later decisions, in place of those of their keys."""
        with self._lock:
            self._kept.update(self._current().converter, objects)

    def remove(self, *objects: Any) -> None:
        """Drop the kept facts that have the keys of these objects."""
        with self._lock:
            self._kept.remove(self._current().converter, objects)

    def update_path(self, *, with_moves: bool = True) -> UpdatePath:
        """Whether only the changed facts of `update` are matched again, and if not, why."""
        program, kept = self._setup.program, self._kept.key_slots
        return update_path(program, kept or self._interface.keys, with_moves)

    @property
    def memory(self) -> dict[str, list[Any]]:
        return self._current().grouped(self._remembered, self._memory)

    @memory.setter
    def memory(self, facts: Any) -> None:
        self._remember(self._current().facts(facts, self._remembered, None))

    def save_memory(self) -> str:
        """The memory as JSON, with the exact type of each value."""
        saved = {"version": MEMORY_VERSION, "facts": self._memory, "begun": self._remembers}
        return to_json(saved).decode()

    def load_memory(self, text: str | bytes) -> None:
        try:
            saved = msgspec.json.decode(text)
            if saved["version"] != MEMORY_VERSION:
                raise UsageError(other_version(saved["version"], MEMORY_VERSION))
            self._remember(read_facts(saved["facts"]))
            self._remembers = bool(saved.get("begun", saved["facts"]))
        except (ValueError, KeyError, TypeError, RecursionError, msgspec.DecodeError) as error:
            raise UsageError(f"this is not what save_memory gives: {error!r}") from None

    def forget(self) -> None:
        self._memory = []
        self._remembers = False

    @property
    def warnings(self) -> list[Diagnostic]:
        """What `expert check` would say of the rules."""
        return list(self._setup.program.warnings)

    def reload(self) -> None:
        """Read the rules again. If they fail to load, this raises and the old ones stay."""
        with self._lock:
            self._load()

    def close(self) -> None:
        with self._lock:
            if self._busy:
                raise UsageError("this Bridge is in the middle of a decision")
            if self._translation:
                self._translation.rules.close()
            if self._log:
                self._log.close()
            self._log, self._closed = None, True

    def _load(self) -> None:
        with FileWatch() as self._watch:
            own = [source_of(each, self._options.limits) for each in self._rules]
            declarations, symbols = declared_for(self._templates, own, self._options)
            interface = Interface(
                templates=declarations,
                functions=[name for name in self._functions if name != INPUT],
                has_input=INPUT in self._functions,
                leave_out=self._leave_out,
                symbols=symbols,
                has_after=self._after is not None,
                keys={each.name: each.key for each in self._templates if each.key},
            )
            program = load(own, interface.host(), self._options, self._leave_out)
        remembered = list(dict.fromkeys([*self._memory_argument, *program.memory]))
        results = list(dict.fromkeys([*self._results, *remembered]))
        interface = msgspec.structs.replace(interface, results=results, memory=remembered)
        interface.require_results(program)
        translation = self._translation_for(interface.setup(program, self._options.limits))
        kept = self._kept.converted_by(translation.converter)
        staying = [fact for fact in self._memory if fact.relation in remembered]
        memory, losses = carried_over(staying, program)
        translation.rules.open()
        self._kept = kept
        self._memory = memory
        self._remembered = remembered
        self._news += losses
        if self._translation:
            self._translation.rules.close()
        self._interface, self._setup = interface, translation.rules.setup
        self._translation, self._closed = translation, False
        self._reported = set()

    def _translation_for(self, setup: Setup) -> Translation:
        host = LiveHost(self._templates, self._functions)
        return Translation(setup, host, self._results, self._options.isolated, self._lock)

    def _current(self) -> Translation:
        self._translation = self._translation or self._translation_for(self._setup)
        return self._translation

    def _enter(self) -> Translation:
        """Begin a decision. The caller ends it by clearing `_busy`."""
        if self._closed or self._busy:
            raise UsageError(f"this Bridge is {'closed' if self._closed else 'already deciding'}")
        if self._follows_files and self._watch.changed():
            try:
                self._load()
            except ExpertError as error:
                self._news.append(f"the edited rules failed to load, so the old ones stay: {error}")
        self._busy = True
        return self._translation or self._current()

    def _question(
        self,
        things: Any,
        moves: Sequence[Any] | None,
        fallback: Any,
        seconds: float | None,
        seed: int | None,
        each: bool,
        started: float,
    ) -> Question:
        translation, deadline = self._current(), None if seconds is None else started + seconds
        try:
            turn = Turn(
                translation.facts(things, self._remembered, deadline),
                key_slots=self._kept.key_slots,
                seed=self._seed if seed is None else seed,
                memory=self._memory,
                remembers=self._remembers,
                seconds=seconds,
                kept=self._kept.snapshot(),
                units={} if each else None,
            )
            question = translation.question(turn, moves, fallback, deadline)
            if self._after and translation.program.look_ahead:
                question = translation.with_later(question, self._after, self._kept, deadline)
        except OutOfTime:
            message = f"reading the facts and the moves ran past the limit, seconds={seconds:g}"
            raise TimeLimitError(message, file=translation.program.name) from None
        if seconds is None:
            return question
        return question._replace(
            turn=msgspec.structs.replace(question.turn, spent=monotonic() - started)
        )

    def _with_news(self, question: Question) -> Question:
        if self._news:
            question.warnings[:0], self._news = self._news, []
        return question

    def _after_failure(
        self,
        error: RuleError | ConversionError,
        question: Question | None,
        moves: Sequence[Any] | None,
        fallback: Any,
        each: bool,
    ) -> Result:
        """Log the failure. Then raise it, or return the fallback's result."""
        is_late = isinstance(error, TimeLimitError)
        falls_back = self._on_error == "fallback" or (is_late and fallback is not None)
        if self._log_path and (question or is_late or falls_back):
            unfinished = Turn((), kept=self._kept.snapshot(), is_partial=True)
            turn = (getattr(error, "turn", None) or question.turn) if question else unfinished
            self._add_to_log(self._setup, self._interface, turn, {"error": str(error)})
        if not falls_back:
            raise error
        by_unit = callable(fallback) and moves is not None
        if each and not (by_unit or fallback is None or isinstance(fallback, list)):
            raise UsageError(
                "with each=True, the fallback must be a list of moves for all the units, or else "
                f"a function, which needs the legal moves. It was needed, because {error}"
            ) from error
        # A rule that fails does so on every frame, each time with other values.
        cause = (
            error.file,
            error.line,
            error.rule,
            None if question else error.message.split(":")[0],
        )
        warnings = [*self._news, *(question.warnings if question else ())]
        if is_late or cause not in self._reported:
            warnings.append(str(error))
        self._reported.add(None if is_late else cause)
        self._news = []
        result = self._current().failed(moves, fallback, each, warnings)
        return msgspec.structs.replace(result, timed_out=is_late, error=error)

    def _remember(self, facts: list[Fact]) -> None:
        for fact in facts:
            if fact.relation not in self._remembered:
                raise UsageError(f"memory: {unknown('relation', fact.relation, self._remembered)}")
        self._memory, losses = carried_over(facts, self._setup.program)
        self._remembers = True
        self._news += losses

    def _add_to_log(
        self, setup: Setup, interface: Interface, turn: Turn, outcome: dict[str, object]
    ) -> None:
        if not self._log_path:
            return
        with self._lock:
            try:
                if not self._log or self._log.process != os.getpid():
                    self._log = LogWriter(self._log_path)
                self._log.add(setup, interface, turn, None if turn.session else self._kept, outcome)
            except ExpertError as error:
                if self._on_error != "fallback":
                    raise
                if str(error) not in self._reported:
                    self._reported.add(str(error))
                    self._news.append(f"decisions are missing from the log: {error}")


def parts_of(bridge: Bridge) -> tuple[Interface, Program, LiveHost]:
    """For our own tools."""
    return bridge._interface, bridge._setup.program, LiveHost(bridge._templates, bridge._functions)


def _checked(
    moves: Iterable[Any] | None, seconds: float | None, seed: int | None
) -> list[Any] | None:
    check_arguments(moves=moves, seconds=seconds, seed=seed)
    return listed_moves(moves)


def _templates(given: Any, others: list[Any]) -> list[Template]:
    kinds = given.values() if isinstance(given, Mapping) else given
    if not isinstance(kinds, Collection) or not all(isinstance(k, type | Template) for k in kinds):
        raise wrong_type("templates", "a list of classes, or a dict of names and classes", given)
    entries = given.items() if isinstance(given, Mapping) else ((None, e) for e in given)
    templates = []
    for name, entry in entries:
        if isinstance(entry, type):
            templates.append(Template(entry, name=name))
        else:
            templates.append(copy(entry))
            templates[-1].name = name or entry.name
    listed = {each.cls for each in templates}
    templates += (
        Template(kind)
        for kind in dict.fromkeys(others)
        if isinstance(kind, type) and kind not in listed
    )
    for each in templates:
        if not isinstance(each.name, str) or not is_symbol(each.name):
            raise UsageError(f"{each.name!r} cannot be the name of a template")
    return templates


def _with_prompt(function: Callable[..., Any]) -> Callable[[str], Any]:
    """The function may take the prompt, as the built-in `input` does, or nothing."""
    try:
        inspect.signature(function).bind("")
    except TypeError:
        return partial(_without_prompt, function)
    except ValueError:  # Some built-in functions have no signature.
        return function if function is input else partial(_without_prompt, function)
    return function


def _without_prompt(function: Callable[[], Any], prompt: str) -> Any:
    return function()
