"""Checks on whole constructs."""

from collections import defaultdict
from collections.abc import Iterator

from expert.language.builtins import JESS, builtins
from expert.language.lint.report import SpellingHints, fault, user_constructs, warning
from expert.language.program import Program
from expert.language.syntax.constructs import body_of
from expert.language.syntax.scanner import CONSTRUCTS, lookalike
from expert.language.syntax.tree import Node, Source
from expert.support.diagnostics import Diagnostic

_NAMED_ONCE = ("defrule", "deftemplate", "deffacts", "deffunction", "defclass", "definstances")


def duplicates(program: Program) -> Iterator[Diagnostic]:
    """Find names that are defined twice. Overriding an included construct is allowed."""
    seen: dict[tuple[str, str, str], Node] = {}
    clears: dict[Source, list[int]] = defaultdict(list)
    for command in program.commands:
        clears[command.source] += [command.start] * (command.head == "clear")
    for each in user_constructs(program):
        key = (each.kind, each.module, each.name)
        earlier, seen[key] = seen.get(key), each.node
        if not earlier or each.kind not in _NAMED_ONCE:
            continue
        same_file = earlier.source is each.node.source
        if same_file and any(
            earlier.start < start < each.node.start for start in clears[earlier.source]
        ):
            continue
        is_forward = each.kind == "deffunction" and not body_of(earlier)
        if (same_file or earlier.source in program.own) and not is_forward:
            place = f"line {earlier.line}" if same_file else f"{earlier.source.name}:{earlier.line}"
            message = f"{each.name} replaces the {each.kind.removeprefix('def')} at {place}"
            yield warning(each, each.node.items[1], "duplicate-name", message, "rename one")


def tiers(program: Program) -> Iterator[Diagnostic]:
    module = None
    uses_builtin_choose = program.has_our("choose")
    for each in user_constructs(program):
        if not each.rule:
            continue
        salience, name = each.rule.salience, each.node.items[1]
        if salience is not None and abs(salience) > 10_000:
            message = "a salience lies between -10000 and 10000"
            yield fault(each, each.rule.declaration or name, "wrong-type", message)
        if uses_builtin_choose and any("choose" in c.called for c in program.reach(each)):
            module = module or each.module
            if salience is None or each.module != module:
                message = "choose cannot tell which rules rank below this one"
                hint = "give the rules that choose constant saliences, in one module"
                yield warning(each, name, "unclear-tier", message, hint)


def stray_text(program: Program) -> Iterator[Diagnostic]:
    guess = SpellingHints()
    for node in program.commands:
        name, source = node.head, node.source
        if name in builtins():
            message = f"({name}) is a command for the CLIPS prompt, and is skipped here"
            yield source.fault(node.start, node.end, "command", message, severity="warning")
        elif name in JESS:
            span, message = (
                (node.items[0].start, node.items[0].end),
                f"{name} is Jess's, and CLIPS lacks it",
            )
            yield source.fault(*span, "syntax", message, JESS[name])
        else:
            hint = guess(name, CONSTRUCTS) or "a ) too many above may have ended its construct"
            span = node.items[0].start, node.items[0].end
            message = f"{name} is not a construct"
            yield lookalike(source, *span) or source.fault(*span, "syntax", message, hint)
    for each in user_constructs(program):
        for node in each.node.walk():
            if node.kind == "symbol" and (found := lookalike(node.source, node.start, node.end)):
                yield found.as_warning()
                break
