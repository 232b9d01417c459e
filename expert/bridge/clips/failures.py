"""Turn the text that CLIPS prints into errors with a file, a line and a rule."""

import re
from collections.abc import Iterable

from expert.language.program import Program
from expert.language.tree import Node
from expert.language.usage import Construct
from expert.support.errors import RuleError, UsageError

_COMPLAINT = re.compile(r"\[[A-Z]+[0-9]+\] (?!WARNING)(.*?)(?=\n\n|\n\[|\nERROR:|\s*\Z)", re.DOTALL)
_IN_ACTIONS = re.compile(r"actions of defrule '(\S+)'\.")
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
    """CLIPS's own line is often wrong, so look for the word that it quotes."""
    message = complaint(errors) or "CLIPS cannot load this"
    quoted = re.findall(r"'([^' ]+)'|(\?[^\s.]+)", message)
    words = {word for pair in quoted for word in pair if word} - {construct.name}
    inner = (node for item in construct.node.items[2:] for node in item.walk())
    node = next((node for node in inner if node.text in words), construct.node)
    return error_at(RuleError, message, construct, node)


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
