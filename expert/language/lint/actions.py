"""Checks on actions that CLIPS loads without a word, and that go wrong when they run."""

from collections.abc import Iterator

from expert.language.lint.report import fault, user_constructs, warning
from expert.language.program import Program
from expert.language.syntax.constructs import bare, body_of
from expert.language.syntax.tree import Node
from expert.language.usage import QUERIES, Construct
from expert.support.diagnostics import Diagnostic, Fix
from expert.support.text import did_you_mean, listed

_HAVE_BODIES = {"if", "while", "progn", "foreach", "progn$", "loop-for-count", *QUERIES}


def query_slots(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        queries = (c for c in each.calls if c.head in QUERIES and "fact" in c.head and c.arguments)
        for query in queries:
            for member in (m for m in query.items[1].items if len(m.items) == 2):
                name, variable = bare(member.items[1].text), member.items[0].variable
                template = program.owners.get(name, {}).get(program.owner(each.module, name))
                for node in query.walk() if template else ():
                    owner, _, slot = node.variable.partition(":")
                    if template and owner == variable and slot and slot not in template.slots:
                        known = [f"{variable}:{own}" for own in template.slots]
                        hint = (
                            did_you_mean(node.text, known)
                            or f"its slots are {listed(template.slots)}"
                        )
                        yield fault(each, node, "unknown-slot", f"{name} has no slot {slot}", hint)


def reads_after_retract(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        for body in _bodies(each) if "retract" in each.called else ():
            gone: set[str] = set()
            for action in body:
                if action.text == "else":
                    gone.clear()
                for node in action.walk() if gone else ():
                    is_read = node.head == "fact-slot-value" and node.arguments
                    owner, _, slot = node.variable.partition(":")
                    variable = node.items[1].variable if is_read else owner if slot else ""
                    if variable in gone:
                        message = f"{node} is read after (retract {variable}), which is an error"
                        hint = "bind the value to a variable first, or retract last"
                        yield warning(each, node, "read-after-retract", message, hint)
                        gone.remove(variable)
                if action.head == "retract":
                    gone |= {item.variable for item in action.arguments} - {"", *each.rebound}


def bare_returns(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        for body in _bodies(each):
            for word, following in zip(body, [*body[1:], None]):
                if word.text in ("return", "break"):
                    has_value = word.text == "return" and following and following.text != "else"
                    last = following if following and has_value else word
                    text = f"({word} {last})" if last is not word else f"({word})"
                    message = f"without parentheses, {word} is only a word, and does nothing"
                    found = warning(each, word, "bare-return", message, f"write {text}")
                    is_sure = last is word or (last is body[-1] or not last.is_form)
                    yield found.with_fix(Fix(word.start, last.end, text)) if is_sure else found


def _bodies(construct: Construct) -> list[tuple[Node, ...]]:
    """Each list of actions that run one after another."""
    own = construct.rule.actions if construct.rule else ()
    if construct.node.kind in ("deffunction", "defmethod", "defmessage-handler"):
        own = body_of(construct.node)
    return [own, *(call.arguments for call in construct.calls if call.head in _HAVE_BODIES)]
