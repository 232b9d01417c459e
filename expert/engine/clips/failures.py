"""Turn the text that CLIPS prints into errors with a file, a line and a rule."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from expert.language.program import Program
from expert.language.syntax.constructs import SHAPES, shape_hint
from expert.language.syntax.reader import tokens
from expert.language.syntax.tree import Node
from expert.language.usage import Construct
from expert.support.diagnostics import Diagnostic
from expert.support.errors import RuleError, UsageError
from expert.support.text import listed

_COMPLAINT = re.compile(r"\[[A-Z]+[0-9]+\] (?!WARNING)(.*?)(?=\n\n|\n\[|\nERROR:|\s*\Z)", re.DOTALL)
_IN_ACTIONS = re.compile(r"actions of defrule '(\S+)'\.")
_HALTED_IN = re.compile(r"halted during the actions of [a-z -]+ '([^']+)'")
_LOOPS = ("while", "loop-for-count")
_IN_CONDITIONS = re.compile(r"[Oo]f pattern #([0-9]+) in rule (?!expert-probe)(\S+)")
# An error in an action, or in a condition on facts, on instances or on both.
_STOPPED = re.compile(r"\[(?:PRCCODE4|FACTMCH1|OBJRTMCH1|DRIVE1)\]")


def has_stopped(errors: Iterable[bytes]) -> bool:
    """Whether CLIPS gave up. It also reports errors that it survives."""
    text = b"".join(errors).decode(errors="replace")
    return bool(_STOPPED.search(text) and _COMPLAINT.search(text))  # A watched halt has only one.


def complaints(errors: str) -> list[str]:
    """CLIPS's error messages, each on one line, with our function names changed back."""
    return [
        re.sub(r"expert-([a-z-]*[a-z])(-[0-9]+)?", r"\1", " ".join(message.split()))
        for message in _COMPLAINT.findall(errors)
    ]


def complaint(errors: str) -> str:
    return next(iter(complaints(errors)), "")


def error_at(kind: type[RuleError], message: str, rule: Construct | None, node: Node) -> RuleError:
    name = rule.name if rule and rule.rule else None
    prefix = f"in rule {name}: " if name else ""
    return kind(prefix + message, file=node.source.name, line=node.line, rule=name)


def shared_error() -> UsageError:
    return UsageError("two threads are using these rules at once; give each thread its own")


def load_error(construct: Construct, errors: str) -> RuleError:
    message = complaint(errors) or "CLIPS cannot load this"
    return error_at(RuleError, message, construct, _quoted(construct, message) or construct.node)


def refusal(construct: Construct, printed: str) -> Diagnostic:
    """The diagnostic for a construct that CLIPS refused as it is written."""
    message = complaint(printed) or "CLIPS cannot load this"
    node = (
        _last_echoed(construct, printed) or _quoted(construct, message) or construct.node.items[0]
    )
    enclosing = (form for form in construct.node.walk() if form.start <= node.start < form.end)
    heads = [form.head for form in enclosing if form.head in SHAPES]
    hint = shape_hint(heads[-1]) if heads and "Syntax Error" in message else ""
    rule = construct.name if construct.rule else None
    return node.source.fault(node.start, node.end, "refused", message, hint, rule=rule)


def _last_echoed(construct: Construct, printed: str) -> Node | None:
    """CLIPS's own line is often wrong, but it prints the construct up to where it gave up."""
    echo = printed.rpartition("\nERROR:\n")[2] if "\nERROR:\n" in printed else ""
    words = [token[0] for token in tokens(echo)]
    if words.count("(") <= words.count(")"):
        return None
    opened = words.count("(")
    form = next(
        islice((node for node in construct.node.walk() if node.is_form), opened - 1, None), None
    )
    later = [node for node in construct.node.walk() if form and node.start >= form.start]
    last = next((word for word in reversed(words) if word not in "()"), "")
    return next((node for node in later if node.text and node.text == last), form)


def _quoted(construct: Construct, message: str) -> Node | None:
    quoted = re.findall(r"'([^' ]+)'|(\?[^\s.]+)", message)
    words = {word for pair in quoted for word in pair if word} - {construct.name}
    inner = (node for item in construct.node.items[2:] for node in item.walk())
    return next((node for node in inner if node.text in words), None)


def run_error(program: Program, errors: str) -> RuleError:
    message = complaint(errors)
    in_condition, in_action = _IN_CONDITIONS.search(errors), _IN_ACTIONS.search(errors)
    name = in_condition[2] if in_condition else in_action[1] if in_action else None
    rule = next((each for each in program.rules if each.name == name), None)
    if rule is None or rule.rule is None:
        return RuleError(message, file=program.name)
    calls = [call for each in program.reach(rule) for call in each.calls]
    node = rule.node
    if in_condition:
        patterns = rule.patterns[int(in_condition[1]) - 1 :]
        node = patterns[0].node if patterns else node
    else:
        calls = [call for call in calls if call.start > rule.rule.arrow.start] + calls
    node = next((call for call in calls if f"'{call.head}'" in message), node)
    return error_at(RuleError, message, rule, node)


def loop_error(
    kind: type[RuleError], message: str, program: Program, recent: Iterable[tuple[str, str]]
) -> RuleError | None:
    """Blame the rules that keep coming up among some recent firings, if any do."""
    seen = Counter(recent)
    loop = [rule for rule in program.rules if seen[rule.module, rule.name] > 2]
    if not loop:
        return None
    message += f"\n  this looks like an endless loop of {listed(rule.name for rule in loop)}"
    return error_at(kind, message, loop[0], loop[0].node)


def rule_named(program: Program, module: str, name: str) -> Construct | None:
    return next((r for r in program.rules if (r.module, r.name) == (module, name)), None)


def halted_in(program: Program, errors: str) -> tuple[Construct | None, Node | None]:
    """From what CLIPS prints as it is interrupted: the rule that was firing, and its loop."""
    names = _HALTED_IN.findall(errors)
    halted = [each for name in names for each in program.constructs if each.name == name]
    loops = (call for each in halted for call in each.calls if call.head in _LOOPS)
    rule = next((each for each in halted if each.rule), None)
    return rule, next(loops, halted[0].node if halted else None)
