"""`expert.Bridge`: rules for a game that knows nothing of `Game`."""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from importlib.resources.abc import Traversable
from numbers import Integral
from os import PathLike
from pathlib import Path
from random import Random
from threading import RLock
from time import monotonic
from typing import Any, Literal, Self

import msgspec

from expert.bridge.loaded_rules import (
    DecisionRequest,
    LoadedRules,
    OutOfTime,
    listed_moves,
)
from expert.bridge.loading import load_rules
from expert.bridge.memory import carried_over
from expert.bridge.results import ExplainedResult, Result
from expert.bridge.session import Session
from expert.engine.callables import Callables
from expert.engine.persistent_objects import PersistentObjects
from expert.engine.turn import INPUT, EngineConfig, Turn
from expert.engine.votes import played_moves
from expert.facts.template import Template
from expert.language.host import Host
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.shortcuts import UpdatePath, update_path
from expert.language.syntax.values import Fact, is_symbol
from expert.log.format import read_facts, to_json
from expert.log.writer import LogWriter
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
from expert.support.file_changes import Reloadable
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.seeds import fresh_seed
from expert.support.text import other_version, unknown

Rules = str | PathLike[str] | Traversable
MEMORY_VERSION = 1


class Bridge:
    """Python objects go in as facts. Moves, priorities and result facts come out.

    `rules` is a path, CLIPS text, a package resource, or a list of those. `templates` lists
    classes and `Template`s, or maps names to classes. `results` names the relations, or classes,
    to read back. Facts of the relations in `memory` last from one decision to the next.
    `after(move)` returns the facts that hold after a move, for rules that look ahead. `values`
    sets tunable globals. With `seed=None`, each decision draws a fresh seed. By default that is so
    for rules with a margin or a temperature, and others get the seed 0.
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
        seed: int | Literal["auto"] | None = "auto",
        isolated: bool = False,
        trust: bool = False,
        limits: Limits = DEFAULT_LIMITS,
        log: str | PathLike[str] | None = None,
        leave_out: Collection[str] = (),
        input: Callable[..., Any] | None = None,
        after: Callable[[Any], Any] | None = None,
        on_error: Literal["raise", "fallback"] = "raise",
        values: Mapping[str, float] = {},
    ) -> None:
        check_arguments(results=results, memory=memory, functions=functions, leave_out=leave_out)
        check_arguments(reload=reload, isolated=isolated, trust=trust, limits=limits)
        if not (isinstance(seed, str) and seed == "auto"):
            check_arguments(seed=seed)
        check_arguments(log=log, input=input, after=after, on_error=on_error, values=values)
        sources: list[object] = list(rules) if isinstance(rules, list | tuple) else [rules]
        if not sources:
            raise UsageError("rules takes at least one path, CLIPS text or package resource")
        listed = _templates(templates, [*results, *memory])
        names: dict[Any, Any] = {each.cls: each.name for each in listed}
        host = Host(
            functions=list(functions),
            has_input=input is not None,
            looks_ahead=after is not None,
            leave_out=list(leave_out),
            values={name: _plain_number(value) for name, value in values.items()},
            results=[names.get(each, each) for each in results],
            memory=[names.get(each, each) for each in memory],
            keys={each.name: each.key for each in listed if each.key},
        )
        callables = Callables(
            listed, {**functions, **({INPUT: _with_prompt(input)} if input else {})}
        )
        options = LoadOptions(limits, trust, isolated)
        self._after = after
        self._follows_files = reload
        self._given_seed = seed
        self._fresh_seed: Callable[[], int] = fresh_seed
        self._on_error = on_error
        self._memory: list[Fact] = []
        self._remembers = False  # Until then, the deffacts give the remembered relations.
        self._kept = PersistentObjects()
        self._reported: set[object] = set()  # The causes of failure that have had their warning.
        self._pending_warnings: list[str] = []  # They go with the next result.
        self._lock = RLock()
        self._is_busy = False
        self._is_closed = False
        self._rules = Reloadable(partial(load_rules, sources, host, callables, options))
        self._adopt(self._rules.current)
        self._log_path = Path(log).absolute() if log else None
        self._log = LogWriter(self._log_path) if self._log_path else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        rules = copy(self._rules)
        rules.current = copy(rules.current)
        return self._state_with(rules)

    def _state_with(self, rules: Reloadable[LoadedRules]) -> dict[str, object]:
        copies = {
            name: copy(vars(self)[name]) for name in ("_kept", "_reported", "_pending_warnings")
        }
        return (
            vars(self) | copies | {"_rules": rules, "_log": None, "_lock": None, "_is_busy": False}
        )

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=RLock())
        self._rules.current.rule_base.lock = self._lock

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
        started = monotonic()
        moves = _checked(moves, seconds, seed)
        with self._lock:
            rules = self._enter()
            request = None
            try:
                request = self._request(
                    things=facts,
                    moves=moves,
                    fallback=fallback,
                    seconds=seconds,
                    seed=seed,
                    each=each,
                    started=started,
                )
                outcome = rules.rule_base.run(request.turn)
                labels = played_moves(outcome, rules.program.ties)
                if self._log_path:
                    told: dict[str, Any] = {"played": labels, "best": list(outcome.best)}
                    self._add_to_log(rules.rule_base.config, outcome.turn, told)
                if self._remembered:
                    self._memory = rules.rule_base.memory_after(outcome)
                    self._remembers = True
                return rules.result(self._with_warnings(request), outcome, labels)
            except (RuleError, ConversionError) as error:
                return self._after_failure(error, request, moves, fallback, each)
            finally:
                self._is_busy = False

    def explain(
        self,
        facts: Any,
        moves: Iterable[Any] | None = None,
        *,
        why_not: Any = None,
        why: Any = None,
        unit: Any = None,
        fallback: Any = None,
        seconds: float | None = None,
        seed: int | None = None,
        each: bool = False,
    ) -> ExplainedResult:
        """What `decide` would say now, and why. The memory and the log are left as they are."""
        started = monotonic()
        moves = _checked(moves, seconds, seed)
        with self._lock:
            rules = self._enter()
            try:
                request = self._request(
                    things=facts,
                    moves=moves,
                    fallback=fallback,
                    seconds=seconds,
                    seed=seed,
                    each=each,
                    started=started,
                )
                return rules.explain(self._with_warnings(request), why_not, why, unit)
            finally:
                self._is_busy = False

    def session(self) -> Session:
        """Begin runs that keep all their state. They start with the memory and the kept facts."""
        if self._is_closed:
            raise UsageError("this Bridge is closed")
        with self._lock:
            kept = self._kept.snapshot()
            facts = [*self._memory, *(kept.facts.values() if kept else ())]
            first_turn = Turn((), memory=facts, remembers=self._remembers)
            rules = copy(self._rules.current)
            rules.rule_base.lock = self._lock
            return Session(rules, first_turn, self._seed, self._add_to_log)

    def update(self, *objects: Any) -> None:
        """Keep these objects as facts for all later decisions, in place of those of their keys."""
        with self._lock:
            self._kept.update(self._rules.current.converter, objects)

    def remove(self, *objects: Any) -> None:
        """Drop the kept facts that have the keys of these objects."""
        with self._lock:
            self._kept.remove(self._rules.current.converter, objects)

    def update_path(self, *, with_moves: bool = True) -> UpdatePath:
        """Whether only the changed facts of `update` are matched again, and if not, why."""
        program = self._rules.current.program
        assert program.host
        return update_path(program, self._kept.key_slots or program.host.keys, with_moves)

    @property
    def memory(self) -> dict[str, list[Any]]:
        return self._rules.current.grouped(self._remembered, self._memory)

    @memory.setter
    def memory(self, facts: Any) -> None:
        self._remember(self._rules.current.facts(facts, self._remembered, None))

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
        return list(self._rules.current.program.warnings)

    def reload(self) -> None:
        """Read the rules again. If they fail to load, this raises and the old ones stay."""
        with self._lock:
            self._rules.reload(self._adopt).close()

    def close(self) -> None:
        with self._lock:
            if self._is_busy:
                raise UsageError("this Bridge is in the middle of a decision")
            self._rules.current.close()
            if self._log:
                self._log.close()
            self._log = None
            self._is_closed = True

    @property
    def _remembered(self) -> list[str]:
        return self._rules.current.program.memory

    def _adopt(self, edited: LoadedRules) -> None:
        """Carry the state over to these rules. If that raises, nothing has changed."""
        kept = self._kept.converted_by(edited.converter)
        staying = [fact for fact in self._memory if fact.relation in edited.program.memory]
        memory, losses = carried_over(staying, edited.program)
        edited.rule_base.open()
        edited.rule_base.lock = self._lock
        self._kept = kept
        self._seed = _seed_for(edited.program, self._given_seed)
        self._memory = memory
        self._pending_warnings += losses
        self._reported = set()
        self._is_closed = False

    def _enter(self) -> LoadedRules:
        """Begin a decision. The caller ends it by clearing `_is_busy`."""
        if self._is_closed or self._is_busy:
            raise UsageError(
                f"this Bridge is {'closed' if self._is_closed else 'already deciding'}"
            )
        if self._follows_files and self._rules.is_stale():
            try:
                self.reload()
            except ExpertError as error:
                warning = f"the edited rules failed to load, so the old ones stay: {error}"
                self._pending_warnings.append(warning)
        self._is_busy = True
        return self._rules.current

    def _request(
        self,
        things: Any,
        moves: Sequence[Any] | None,
        fallback: Any,
        seconds: float | None,
        seed: int | None,
        each: bool,
        started: float,
    ) -> DecisionRequest:
        rules = self._rules.current
        deadline = None if seconds is None else started + seconds
        seed = self._seed if seed is None else seed
        try:
            turn = Turn(
                rules.facts(things, self._remembered, deadline),
                key_slots=self._kept.key_slots,
                seed=self._fresh_seed() if seed is None else int(seed),
                memory=self._memory,
                remembers=self._remembers,
                seconds=seconds,
                kept=self._kept.snapshot(),
                units={} if each else None,
            )
            request = rules.request(turn, moves, fallback, deadline)
            if self._after and rules.program.look_ahead:
                request = rules.with_positions_after(request, self._after, self._kept, deadline)
        except OutOfTime:
            message = f"reading the facts and the moves ran past the limit, seconds={seconds:g}"
            raise TimeLimitError(message, file=rules.program.name) from None
        if seconds is None:
            return request
        return request._replace(
            turn=msgspec.structs.replace(request.turn, spent=monotonic() - started)
        )

    def _with_warnings(self, request: DecisionRequest) -> DecisionRequest:
        if self._pending_warnings:
            request.warnings[:0] = self._pending_warnings
            self._pending_warnings = []
        return request

    def _after_failure(
        self,
        error: RuleError | ConversionError,
        request: DecisionRequest | None,
        moves: Sequence[Any] | None,
        fallback: Any,
        each: bool,
    ) -> Result:
        """Log the failure. Then raise it, or return the fallback's result."""
        is_late = isinstance(error, TimeLimitError)
        falls_back = self._on_error == "fallback" or (is_late and fallback is not None)
        if self._log_path and (request or is_late or falls_back):
            unfinished = Turn((), kept=self._kept.snapshot(), is_partial=True)
            turn = (getattr(error, "turn", None) or request.turn) if request else unfinished
            self._add_to_log(self._rules.current.rule_base.config, turn, {"error": str(error)})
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
            None if request else error.message.split(":")[0],
        )
        warnings = [*self._pending_warnings, *(request.warnings if request else ())]
        if is_late or cause not in self._reported:
            warnings.append(str(error))
        self._reported.add(None if is_late else cause)
        self._pending_warnings = []
        result = self._rules.current.failed(moves, fallback, each, warnings)
        return msgspec.structs.replace(result, timed_out=is_late, error=error)

    def _remember(self, facts: list[Fact]) -> None:
        for fact in facts:
            if fact.relation not in self._remembered:
                raise UsageError(f"memory: {unknown('relation', fact.relation, self._remembered)}")
        self._memory, losses = carried_over(facts, self._rules.current.program)
        self._remembers = True
        self._pending_warnings += losses

    def _add_to_log(self, config: EngineConfig, turn: Turn, outcome: dict[str, Any]) -> None:
        if not self._log_path:
            return
        with self._lock:
            try:
                if not self._log or self._log.process != os.getpid():
                    self._log = LogWriter(self._log_path)
                self._log.add(config, turn, None if turn.session else self._kept, outcome)
            except ExpertError as error:
                if self._on_error != "fallback":
                    raise
                if str(error) not in self._reported:
                    self._reported.add(str(error))
                    self._pending_warnings.append(f"decisions are missing from the log: {error}")


def parts_of(bridge: Bridge) -> tuple[Program, Callables]:
    """For our own tools."""
    return bridge._rules.current.program, bridge._rules.current.callables


def rules_of(bridge: Bridge) -> tuple[LoadedRules, bool]:
    """The rules that its next decision would use, and whether their files have changed since."""
    with bridge._lock:
        rules = bridge._enter()
        bridge._is_busy = False
        return rules, bridge._rules.is_stale()


def stand_in(bridge: Bridge, rules: LoadedRules, seed: int) -> Bridge:
    """A copy with the same memory and kept objects, but with other rules, and with no log.

    Where the bridge would draw fresh seeds, those of the copy follow from `seed`.
    """
    other = object.__new__(type(bridge))
    other.__setstate__(bridge._state_with(Reloadable(lambda: rules)))
    other._log_path = None
    other._follows_files = False
    other._fresh_seed = partial(Random(seed).getrandbits, 32)
    return other


@contextmanager
def without_log(bridge: Bridge) -> Iterator[None]:
    path = bridge._log_path
    bridge._log_path = None
    try:
        yield
    finally:
        bridge._log_path = path


def _seed_for(program: Program, given: int | Literal["auto"] | None) -> int | None:
    """Rules that ask for variety would otherwise answer the same facts alike for ever."""
    if not isinstance(given, str):
        return given
    return None if program.margin or program.temperature else 0


def _plain_number(value: float) -> float:
    return int(value) if isinstance(value, Integral) else float(value)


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
