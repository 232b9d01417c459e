"""Checks on the code that a construct runs: its calls, its actions and its variables."""

from collections.abc import Iterable, Iterator

from expert.language.builtins import (
    BY_NAME,
    DROPPED,
    JESS,
    KEYBOARD,
    REFUSED,
    RENAMED,
    Signature,
    builtins,
    danger_of,
)
from expert.language.lint.findings import (
    Replacement,
    SpellingHints,
    fault,
    spelling,
    undeclared_slots,
    user_constructs,
    warning,
)
from expert.language.lint.patterns import slot_list
from expert.language.program import Program
from expert.language.syntax.constructs import (
    NEGATIONS,
    ROUTINES,
    Condition,
    bare,
    body_of,
    bound_by,
    parameters_of,
    terms,
)
from expert.language.syntax.tree import Node
from expert.language.usage import QUERIES, Construct
from expert.language.verbs import VERBS
from expert.support.diagnostics import Diagnostic, Fix, Severity
from expert.support.text import count, listed

_ANY = Signature(0, None)
_LETTERS = {"integer": "l", "float": "d", "string": "s", "symbol": "yb", "instance": "n"}
_NAMES = {"l": "an integer", "d": "a float", "s": "a string", "y": "a symbol", "m": "a multifield"}
_NAMES |= {"f": "a fact", "n": "an instance name", "i": "an instance"}
# CLIPS parses the arguments of these by rules of their own.
_OWN_SYNTAX = {"foreach", "progn$", "loop-for-count", "while", "if", "switch", "bind", "try"}
_HAVE_BODIES = {"if", "while", "progn", "foreach", "progn$", "loop-for-count", *QUERIES}


def unsafe(program: Program) -> Iterator[Diagnostic]:
    host = program.host
    severity: Severity = "error" if program.host else "warning"
    hint = "expert refuses to load this; pass --trust if you know the file"
    keyboard_hint = _keyboard_hint(program) or hint
    # CLIPS reads a slot as a call if its template is not visible, and code that runs as the file
    # loads can remove the template or leave its module.
    is_modular = any(each.module != "MAIN" for each in program.constructs)
    slots_may_be_calls = is_modular or program.called & {"undeftemplate", "clear"}
    for each in user_constructs(program):
        named = [call.items[0] for call in each.calls if not _names_harmless_function(call)]
        heads = set(named)  # Only these are rewritten.
        if slots_may_be_calls:
            slots = (slot for use in each.asserts if use.template for slot in use.node.forms())
            named += (slot.items[0] for slot in slots if slot.items)
        if each.kind in ("defgeneric", "defmethod"):  # These can call the built-in function.
            named.append(each.node.items[1])
        for node in named:
            name = bare(node.text)
            is_ordinary = name in KEYBOARD and (not host or host.has_input)
            is_ordinary |= name == "exit" and bool(host and host.is_program) and node in heads
            if not is_ordinary and (danger := danger_of(name)):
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
                advice = DROPPED[name]
                remedy = Replacement(advice, RENAMED[name]) if name in RENAMED else advice
                yield fault(each, call.items[0], "dropped", message, remedy)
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
        return "the verbs come with the game or the bridge; pass --game, --log or --bridge"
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


def query_slots(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        for call in each.calls:
            if call.head in QUERIES and "fact" in call.head and call.arguments:
                yield from _slots_of_query(program, each, call)


def _slots_of_query(program: Program, construct: Construct, query: Node) -> Iterator[Diagnostic]:
    for member in query.items[1].items:
        if len(member.items) != 2:
            continue
        variable = member.items[0].variable
        name = bare(member.items[1].text)
        template = program.owners.get(name, {}).get(program.owner(construct.module, name))
        if not template:
            continue
        for node in query.walk():
            owner, _, slot = node.variable.partition(":")
            if owner == variable and slot and slot not in template.slots:
                known = [f"{variable}:{slot_name}" for slot_name in template.slots]
                hint = spelling(node.text, known) or slot_list(template)
                yield fault(construct, node, "unknown-slot", f"{name} has no slot {slot}", hint)


def reads_after_retract(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        if "retract" in each.called:
            for body in _bodies(each):
                yield from _reads_after_retract(each, body)


def _reads_after_retract(construct: Construct, body: Iterable[Node]) -> Iterator[Diagnostic]:
    retracted: set[str] = set()
    for action in body:
        if action.text == "else":
            retracted.clear()
        if retracted:
            for node in action.walk():
                if (variable := _fact_read_by(node)) in retracted:
                    message = f"{node} is read after (retract {variable}), which is an error"
                    hint = "bind the value to a variable first, or retract last"
                    yield warning(construct, node, "read-after-retract", message, hint)
                    retracted.remove(variable)
        if action.head == "retract":
            retracted |= {item.variable for item in action.arguments} - {"", *construct.rebound}


def _fact_read_by(node: Node) -> str:
    """The variable of `?fact:slot`, or of `(fact-slot-value ?fact slot)`."""
    if node.head == "fact-slot-value" and node.arguments:
        return node.items[1].variable
    variable, _, slot = node.variable.partition(":")
    return variable if slot else ""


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
    body = construct.rule.actions if construct.rule else ()
    if construct.node.kind in ROUTINES:
        body = body_of(construct.node)
    return [body, *(call.arguments for call in construct.calls if call.head in _HAVE_BODIES)]


def unbound(program: Program) -> Iterator[Diagnostic]:
    guess = SpellingHints()
    defined = _globals(program)
    for each in user_constructs(program):
        bound: set[str] = set()
        if each.rule:
            stray = list(_unbound_in_conditions(each.rule.written_conditions, bound))
            stray += _unbound_in_actions(each.rule.actions, bound)
        elif each.kind in ROUTINES:
            bound = {node.variable for p in parameters_of(each.node) for node in p.walk()}
            stray = list(
                _unbound_in_actions(body_of(each.node), bound | {"?self", "?current-argument"})
            )
        else:
            continue
        for node in {node.variable: node for node in reversed(stray)}.values():
            as_global = f"?*{node.variable[1:]}*"
            hint: str | Replacement
            if as_global in defined:
                hint = Replacement(f"did you mean {as_global}?", as_global)
            else:
                hint = (
                    _enclosed(each, node) or guess(node.variable, sorted(bound)) or "bind it first"
                )
            yield fault(each, node, "unbound-variable", f"{node} has no value here", hint)


def _enclosed(construct: Construct, use: Node) -> str:
    """A hint, if the variable is bound in a condition that does not let it out."""
    if not construct.rule:
        return ""
    name = use.variable
    for condition in construct.rule.all_conditions():
        node = condition.node
        is_inside = any(name in each.binds() for each in condition.walk())
        if node.end <= use.start and is_inside and name not in condition.binds():
            if node.kind == "or":
                return f"{name} is bound in only one branch of (or ...), so bind it in each"
            if node.kind in NEGATIONS:
                remedy = "; drop the exists to fire for each match" if node.kind == "exists" else ""
                return (
                    f"{name} is bound inside ({node.kind} ...), and has no value outside it{remedy}"
                )
    return ""


def _unbound_in_conditions(conditions: Iterable[Condition], bound: set[str]) -> Iterator[Node]:
    """Yield the unbound variables in the conditions, and add the bound ones to `bound`."""
    for condition in conditions:
        kind = condition.node.kind
        if kind == "test":
            yield from _unbound_in_actions(condition.node.arguments, bound)
        elif kind == "pattern":
            yield from _unbound_in_pattern(condition, bound)
        elif kind == "or":
            for branch in condition.inner:
                yield from _unbound_in_conditions([branch], set(bound))
            bound.update(condition.binds())
        else:
            yield from _unbound_in_conditions(
                condition.inner, set(bound) if kind in NEGATIONS else bound
            )


def _unbound_in_pattern(condition: Condition, bound: set[str]) -> Iterator[Node]:
    bound.add(condition.address)
    connected = False
    for term in terms(condition.node):
        if term.is_form or connected:
            yield from _unbound_in_actions([term], bound)
        elif term.variable:
            bound.add(term.variable)
        connected = term.kind == "connective"


def _unbound_in_actions(actions: Iterable[Node], bound: set[str]) -> Iterator[Node]:
    nodes = [node for action in actions for node in action.walk()]
    local = set()
    for node in nodes:
        if node.head in ("bind", "foreach") and node.arguments:
            local.add(node.items[1].variable)
        elif node.items:  # (?i 1 10) in a loop, (?f template) in a query
            local.add(node.items[0].variable)
    for node in nodes:
        names = {node.variable, node.variable.partition(":")[0]}
        names.add(node.variable.removesuffix("-index"))
        if node.variable and not names & bound and not names & local:
            yield node


def _globals(program: Program) -> set[str]:
    return {
        item.text
        for each in program.constructs
        if each.kind == "defglobal"
        for item, following in zip(each.node.items, each.node.arguments, strict=False)
        if following.text == "="
    }


def unknown_globals(program: Program) -> Iterator[Diagnostic]:
    guess = SpellingHints()
    defined = _globals(program)
    for each in user_constructs(program):
        for node in each.node.walk():
            name = node.text.removeprefix("$")
            if (
                node.kind == "global"
                and name not in defined
                and "::" not in name
                and not program.may_define(name)
            ):
                message = f"there is no global {name}"
                yield fault(each, node, "unknown-global", message, guess(name, defined))
