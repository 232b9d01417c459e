"""Checks on function calls."""

from collections.abc import Iterator

from expert.language.builtins import BY_NAME, DROPPED, JESS, KEYBOARD, REFUSED, Signature, builtins
from expert.language.lint.findings import (
    SpellingHints,
    fault,
    undeclared_slots,
    user_constructs,
    warning,
)
from expert.language.program import Program
from expert.language.syntax.constructs import bare, bound_by, parameters_of
from expert.language.syntax.tree import Node
from expert.language.usage import Construct
from expert.language.verbs import VERBS
from expert.support.diagnostics import Diagnostic, Fix, Severity
from expert.support.text import count, listed

_ANY = Signature(0, None)
_LETTERS = {"integer": "l", "float": "d", "string": "s", "symbol": "yb", "instance": "n"}
_NAMES = {"l": "an integer", "d": "a float", "s": "a string", "y": "a symbol", "m": "a multifield"}
_NAMES |= {"f": "a fact", "n": "an instance name", "i": "an instance"}
# CLIPS parses the arguments of these by rules of their own.
_OWN_SYNTAX = {"foreach", "progn$", "loop-for-count", "while", "if", "switch", "bind", "try"}


def unsafe(program: Program, trust: bool) -> Iterator[Diagnostic]:
    severity: Severity = "error" if program.host else "warning"
    hint = "expert refuses to load this; pass --trust if you know the file"
    keyboard_hint = _keyboard_hint(program) or hint
    # CLIPS reads a slot as a call if its template is not visible, and code that runs as the file
    # loads can remove the template or leave its module.
    is_modular = any(each.module != "MAIN" for each in program.constructs)
    slots_may_be_calls = is_modular or program.called & {"undeftemplate", "clear"}
    for each in () if trust else user_constructs(program):
        named = [call.items[0] for call in each.calls if not _names_harmless_function(call)]
        heads = set(named)  # Only these are rewritten.
        if slots_may_be_calls:
            slots = (slot for use in each.asserts if use.template for slot in use.node.forms())
            named += (slot.items[0] for slot in slots if slot.items)
        if each.kind in ("defgeneric", "defmethod"):  # These can call the built-in function.
            named.append(each.node.items[1])
        for node in named:
            name, host = bare(node.text), program.host
            is_ordinary = name in KEYBOARD and (not host or host.has_input)
            is_ordinary |= name == "exit" and bool(host and host.is_program) and node in heads
            if not is_ordinary and (danger := REFUSED.get(bare(node.text))):
                advice = keyboard_hint if name in KEYBOARD else hint
                yield fault(each, node, "unsafe-call", f"{node.text} {danger}", advice, severity)


def _keyboard_hint(program: Program) -> str:
    """Under a mapping the game makes the opponent's moves, and nobody is there to type."""
    if not program.listeners:
        return ""
    readers = [
        each
        for each in user_constructs(program)
        if any(not reached.called.isdisjoint(KEYBOARD) for reached in program.reach(each))
    ]
    # A function goes with the last rule that calls it.
    names = [each.name for each in [c for c in readers if c.kind != "deffunction"] or readers]
    if not names:
        return ""
    return f"add {listed(names)} to leave_out in the agent file, or give the mapping whole_game"


def _names_harmless_function(call: Node) -> bool:
    if call.head not in BY_NAME or not call.arguments:
        return False
    name = bare(call.items[1].text)
    return call.items[1].kind == "symbol" and name not in REFUSED and not name.startswith("expert-")


def signatures(program: Program) -> Iterator[Diagnostic]:
    known = builtins() | dict.fromkeys(program.host.functions if program.host else (), _ANY)
    known |= dict.fromkeys(filter(program.has_our, VERBS), _ANY)  # They work in every module.
    guess = SpellingHints()
    modules: dict[str, str] = {}
    for each in program.constructs:
        if each.kind in ("deffunction", "defgeneric", "defmethod"):
            one_meaning = modules.setdefault(each.name, each.module) == each.module
            known[each.name] = _signature(each) if one_meaning else _ANY
        if program.is_ours(each.node):
            continue
        slots = undeclared_slots(program, each)
        for call in each.calls:
            name = bare(call.head)
            if call in slots:
                continue
            if name in known:
                yield from _arguments(each, call, known[name])
            elif name in DROPPED:
                message = f"CLIPS 6.4 has no function {name}"
                yield fault(each, call.items[0], "dropped", message, DROPPED[name])
            elif not program.may_define(name):
                if name in VERBS and not program.host:  # Report the missing game only once.
                    known |= dict.fromkeys(VERBS, _ANY)
                hint = _why_unknown(program, name) or guess(name, known)
                message = f"there is no function {name}"
                yield fault(each, call.items[0], "unknown-function", message, hint)


def headless(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        loops = (call for call in each.calls if call.head in ("loop-for-count", "progn$"))
        ranges = {call.items[1] for call in loops if call.arguments}
        for form in (form for form in each.headless if form not in ranges):
            words = [str(item) for item in form.items]
            hint = "these parentheses may be too many"
            text = ""
            if len(words) == 3 and (words[1] in builtins() or words[1] == "<-"):
                is_assignment = words[1] in ("=", "<-") and each.rule and each.rule.is_action(form)
                text = f"({'bind' if is_assignment else words[1]} {words[0]} {words[2]})"
            message = "a call begins with the name of its function"
            found = fault(each, form, "syntax", message, f"write {text}" if text else hint)
            yield found.with_fix(Fix(form.start, form.end, text)) if text else found


def bare_variables(program: Program) -> Iterator[Diagnostic]:
    """Find variables that lack their `?` in a verb, which would take the word for a move."""
    for each in user_constructs(program):
        bound = bound_by(each.rule.conditions) if each.rule else ()
        for call in (call for call in each.calls if call.head in VERBS):
            for word in call.arguments:
                if word.kind == "symbol" and f"?{word}" in bound:
                    message = f"{word} is a word here, not the variable"
                    yield warning(each, word, "bare-variable", message, f"write ?{word}")


def _signature(routine: Construct) -> Signature:
    if routine.kind != "deffunction":
        return _ANY
    kinds = [parameter.kind for parameter in parameters_of(routine.node)]
    return Signature(kinds.count("variable"), None if "multivariable" in kinds else len(kinds))


def _why_unknown(program: Program, name: str) -> str:
    if name in program.routines:
        return "it is defined further down; move it above its first use"
    if name in JESS:
        return f"it is Jess's; {JESS[name]}"
    if name in VERBS and not program.host:
        return "the verbs come with a game; pass --game"
    return ""


def _arguments(construct: Construct, call: Node, signature: Signature) -> Iterator[Diagnostic]:
    if call.head in _OWN_SYNTAX or any(each.head == "expand$" for each in call.arguments):
        return
    least, most, _ = signature
    given = len(call.arguments)
    if given < least or (most is not None and given > most):
        bound = "" if least == most else "at least " if given < least else "at most "
        wanted = count(least if given < least or most is None else most, "argument")
        message = f"{call.head} takes {bound}{wanted}, not {given}"
        yield fault(construct, call, "argument-count", message)
    for index, argument in enumerate(call.arguments):
        accepted = signature.accepted(index)
        letters = _LETTERS.get(argument.kind)
        if letters and accepted != "*" and not set(letters) & set(accepted):
            kinds = listed(
                [_NAMES[letter] for letter in accepted if letter in _NAMES] or [""], "or"
            )
            message = f"argument {index + 1} of {call.head} must be {kinds}, not {argument}"
            hint = "eq and neq compare values of any type" if call.head in ("=", "<>") else ""
            # CLIPS checks a few functions only when they run.
            late = call.head in ("printout", "format", "sort", "funcall", "retract")
            yield (warning if late else fault)(construct, argument, "wrong-type", message, hint)
