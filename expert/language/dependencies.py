"""Find the rules that can affect some facts, so that the others need not run.

An action that is not understood here is taken to be able to change anything.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from expert.language.effects import Effects, called_name, changed_relations
from expert.language.program import Program
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node
from expert.language.usage import Construct
from expert.language.verbs import VERBS

# Besides relations and globals, a rule may read and write these.
ANYTHING, _INSTANCES, _SEQUENCES = "(anything)", "(instances)", "(sequences)"
_SEQUENCE_CALLS = {"random", "seed", "gensym", "gensym*", "setgen"}
_OUTPUT_CALLS = {
    "print",
    "println",
    "printout",
    "format",
    "put-char",
    "time",
    "local-time",
    "gm-time",
}

Writes = Callable[[Construct], Iterable[str]]


class Dependencies:
    def __init__(self, program: Program, host_asserts: bool = True) -> None:
        """`host_asserts` says whether a host function may return facts."""
        self._program = program
        self._effects = Effects(program)
        self._harmless = set(_OUTPUT_CALLS)
        if program.host and not host_asserts:
            self._harmless.update(program.host.functions)

    def rules_for(self, names: Iterable[str], roots: Iterable[Construct] = ()) -> set[Construct]:
        """The `roots`, and every rule that can affect them or the named relations."""
        program = self._program
        if not program.shortcuts or self._is_opaque():
            return set(program.rules)
        return rules_behind(program, [*names, ANYTHING], self.writes, roots)

    def writes(self, construct: Construct) -> Iterator[str]:
        yield from (use.relation for use in construct.asserts)
        rule = construct.rule
        if rule and rule.declaration and rule.declaration.forms("auto-focus"):
            yield ANYTHING
        for call in construct.calls:
            name = called_name(call)
            if name in ("retract", "modify", "duplicate"):
                yield from changed_relations(construct, call) or [ANYTHING]
            elif name == "bind" and call.arguments and call.items[1].kind == "global":
                yield call.items[1].text
            elif name == "return" and rule:  # It takes the focus from the rule's module.
                yield ANYTHING
            elif name in _SEQUENCE_CALLS:
                yield _SEQUENCES
            elif _is_about_instances(name, call):
                yield from (_INSTANCES, _SEQUENCES)  # A new instance may get a gensym for a name.
            elif self._effects.is_impure(call) and name not in {"assert", *VERBS, *self._harmless}:
                yield ANYTHING

    def _is_opaque(self) -> bool:
        """Whether any assert may run code, or the order of all rules may depend on each."""
        program = self._program
        declarations = (c for c in program.constructs if c.kind in ("deftemplate", "defclass"))
        dynamic = any(
            node.head == "default-dynamic" for c in declarations for node in c.node.walk()
        )
        return dynamic or any(name.startswith("set-") for name in program.called)


def rules_behind(
    program: Program, names: Collection[str], writes: Writes, roots: Iterable[Construct] = ()
) -> set[Construct]:
    """Follow what the names and the roots depend on, back to the facts that the host gives."""
    writers: dict[str, list[Construct]] = defaultdict(list)
    for rule in program.rules:
        for name in {name for each in program.reach(rule) for name in writes(each)}:
            writers[name].append(rule)
    found = list(roots)
    found += (rule for name in names for rule in writers.pop(name, ()))
    needed: set[Construct] = set()
    for rule in found:
        if rule not in needed:
            needed.add(rule)
            read = {name for each in program.reach(rule) for name in _reads(each)}
            found += (writer for name in read for writer in writers.pop(name, ()))
    return needed


def without_unused_libraries(program: Program, results: Collection[str]) -> Program:
    """The program, less the shipped library rules whose facts nothing reads."""
    others = [
        r for r in program.numbered_rules if not (program.is_ours(r.node) and program.is_library(r))
    ]
    if len(others) == len(program.numbered_rules):
        return program
    users = (each for each in program.constructs if not program.is_ours(each.node))
    # A deffacts or a global may run a query too.
    queried = [name for each in users for name in each.queried]
    needed = Dependencies(program).rules_for([*results, *queried], others) | set(others)
    return program.with_rules(needed) if len(needed) < len(program.rules) else program


def _reads(construct: Construct) -> Iterator[str]:
    yield from (use.relation for use in construct.patterns)
    yield from construct.queried
    for node in construct.node.walk():
        if node.kind == "global":
            yield node.text.removeprefix("$")
        elif node.kind == "pattern" and bare(node.head) == "object":
            yield _INSTANCES
    for call in construct.calls:
        if (name := called_name(call)) in _SEQUENCE_CALLS:
            yield _SEQUENCES
        elif _is_about_instances(name, call):
            yield from (_INSTANCES, _SEQUENCES)
        elif name in ("retract", "modify", "duplicate") or name.startswith("fact-"):
            yield from changed_relations(construct, call)


def _is_about_instances(name: str, call: Node) -> bool:
    binds_slot = name == "bind" and bool(call.arguments) and ":" in call.items[1].text
    return binds_slot or "instance" in name or name.startswith(("send", "slot-", "dynamic-"))
