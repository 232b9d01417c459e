"""`expert.Bridge`: rules for a game that knows nothing of `Game`."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from os import PathLike
from pathlib import Path
from typing import Any, Self

from expert.bridge.checking import load
from expert.bridge.encoding import Question, Translation
from expert.bridge.explain.trace import Trace
from expert.bridge.results import ExplainedResult, Result
from expert.bridge.rulebase import RuleBase
from expert.bridge.turn import Setup
from expert.facts.classes import derive_template, relation_of
from expert.language.builtins import builtins
from expert.language.options import LoadOptions
from expert.language.program import PRELUDE, Host
from expert.language.tree import Source
from expert.language.values import Fact, is_symbol
from expert.language.workspace import DISK
from expert.support.arguments import check_arguments
from expert.support.diagnostics import Diagnostic
from expert.support.errors import ExpertError, TimeLimitError, UsageError
from expert.support.files import decode, exists
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.text import unknown
from expert.support.watch import FileWatch

Rules = str | PathLike[str] | Traversable
_CANDIDATE = "(deftemplate candidate (multislot move) (slot chosen (type NUMBER) (default 0)))"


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
        templates = list(named.values()) if named else _listed(templates)
        check_arguments(templates=templates, results=results, memory=memory, functions=functions)
        check_arguments(reload=reload, seed=seed, isolated=isolated, trust=trust, limits=limits)
        others = [*templates, *results, *memory]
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
        if not (rules := _listed(rules)):
            raise UsageError("rules takes at least one path, CLIPS text or package resource")
        self._rules = rules
        self._functions = dict(functions)
        self._follows_files, self._seed = reload, seed
        self._options = LoadOptions(limits, trust, isolated)
        self._memory: list[Fact] = []
        self._rule_base: RuleBase | None = None
        self._owner: int | None = None
        self._busy = self._closed = False
        self.reload()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_rule_base": None, "_owner": None, "_busy": False}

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
        with self._using() as (rule_base, warnings):
            question = self._question(facts, moves, fallback, seconds, seed)
            try:
                outcome = rule_base.run(question.turn)
            except TimeLimitError as error:
                if fallback is None:
                    raise
                return self._translation.timed_out(question, [*warnings, str(error)])
            self._memory = [fact for fact in outcome.results if fact.relation in self._remembered]
            return self._translation.result(question, outcome, warnings)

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
        with self._using() as (rule_base, warnings):
            question, asked = self._question(facts, moves, fallback, seconds, seed), None
            if why_not is not None:
                question, asked = self._translation.about(question, why_not)
            trace = Trace(rule_base, question.turn)
            return self._translation.explained(question, trace, asked, warnings)

    @property
    def memory(self) -> dict[str, list[Any]]:
        return self._translation.grouped(self._remembered, self._memory)

    @property
    def warnings(self) -> list[Diagnostic]:
        """What `expert check` would say of the rules."""
        return self._setup.program.warnings

    def forget(self) -> None:
        self._memory = []

    def reload(self) -> None:
        """Read the rules again. If they fail to load, this raises and the old ones stay."""
        derived = [derive_template(kind, name, True) for name, kind in self._classes.items()]
        templates = Source("<templates>", " ".join([_CANDIDATE, *derived]))
        host = Host([DISK.read(PRELUDE), templates], functions=list(self._functions))
        with FileWatch() as self._watch:
            own = [_source(each, self._options.limits) for each in self._rules]
            program = load(own, host, self._options)
        wanted = list(dict.fromkeys([*self._results, *self._remembered]))
        for name in wanted:
            if name not in program.owners:
                asserted = {use.relation for each in program.constructs for use in each.asserts}
                raise UsageError(unknown("relation", name, sorted(asserted)), file=program.name)
        scored = [name for name, each in program.templates.items() if "chosen" in each.slots]
        setup = Setup(program, self._options.limits, scored=scored, results=wanted)
        translation = Translation(program, self._classes, self._results)
        rule_base = self._open(setup, translation)
        if self._rule_base:
            self._rule_base.close()
        self._setup, self._translation = setup, translation
        self._rule_base, self._closed = rule_base, False

    def close(self) -> None:
        if self._busy:
            raise UsageError("this Bridge is in the middle of a decision")
        if self._rule_base:
            self._rule_base.close()
        self._rule_base, self._closed = None, True

    def _open(self, setup: Setup, translation: Translation) -> RuleBase:
        functions = {name: translation.function(each) for name, each in self._functions.items()}
        rule_base = RuleBase(setup, functions, self._options.isolated)
        rule_base.open()
        return rule_base

    def _question(
        self,
        facts: Any,
        moves: Iterable[Any] | None,
        fallback: Any,
        seconds: float | None,
        seed: int | None,
    ) -> Question:
        check_arguments(moves=moves, seconds=seconds, seed=seed)
        seed = self._seed if seed is None else seed
        return self._translation.question(self._memory, facts, moves, fallback, seconds, seed)

    @contextmanager
    def _using(self) -> Iterator[tuple[RuleBase, list[str]]]:
        self._owner = self._owner or threading.get_ident()
        if self._owner != threading.get_ident():
            raise UsageError(
                "this Bridge belongs to the thread that first used it; "
                "give each thread its own, as with copy.copy(bridge)"
            )
        if self._closed or self._busy:
            raise UsageError(f"this Bridge is {'closed' if self._closed else 'already deciding'}")
        warnings = []
        if self._follows_files and self._watch.changed():
            try:
                self.reload()
            except ExpertError as error:
                warnings.append(f"the edited rules failed to load, so the old ones stay: {error}")
        self._rule_base = self._rule_base or self._open(self._setup, self._translation)
        self._busy = True
        try:
            yield self._rule_base, warnings
        finally:
            self._busy = False


def _source(rules: Rules, limits: Limits) -> Source:
    if isinstance(rules, str) and _is_text(rules):
        return Source("<rules>", decode(rules.encode(errors="replace")))
    if isinstance(rules, str | PathLike):
        return DISK.read(Path(rules), limits)
    if not isinstance(rules, Traversable):
        raise UsageError(f"rules are a path, CLIPS text or a package resource, not {rules!r}")
    return Source(str(rules), decode(rules.read_bytes()))


def _is_text(rules: str) -> bool:
    return not exists(rules) and (not rules.strip() or "(" in rules or "\n" in rules)


def _listed(given: Any) -> list[Any]:
    """One thing may stand for a list of one."""
    is_one = isinstance(given, str | type) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)
