"""Tell the calls that only compute a value from those that change something or may vary."""

from functools import cached_property

from expert.language.builtins import BY_NAME, REFUSED
from expert.language.program import Program
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node
from expert.language.usage import QUERIES, Construct
from expert.language.verbs import VERBS

CLOCKS = {"time", "local-time", "gm-time"}
_IMPURE = {
    *VERBS,
    *CLOCKS,
    *REFUSED.keys() - set(BY_NAME),
    *"assert retract modify duplicate random seed gensym gensym* setgen timer".split(),
    *"halt focus pop-focus clear-focus-stack refresh refresh-agenda reset run".split(),
    *"print println printout put-char close watch unwatch clear-error".split(),
    *"put dynamic-put init-slots".split(),
}
_IMPURE_PREFIXES = ("set-", "undef", "slot-direct-", "slot-insert", "slot-replace", "slot-delete")


class Effects:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._names = _IMPURE | set(program.host.functions if program.host else ())
        self._routines: dict[str, bool] = {}

    def within(self, construct: Construct, node: Node) -> bool:
        """Whether evaluating this part of a construct twice could differ from doing so once."""
        calls = construct.calls_in(node)
        return any(self.is_impure(call) or self._runs_impure_code(call) for call in calls)

    def in_conditions(self, construct: Construct) -> bool:
        conditions = construct.rule.written_conditions if construct.rule else ()
        return any(self.within(construct, each.node) for each in conditions)

    def inputs(self, construct: Construct, node: Node) -> list[str]:
        """The globals and the relations that a condition reads without matching them.

        CLIPS evaluates a condition when its facts arrive, and not again when these change.
        """
        calls = construct.calls_in(node)
        if not calls and not any(each.kind == "global" for each in node.walk()):
            return []
        program = self._program
        routines = (own for call in calls for own in program.routines.get(called_name(call), ()))
        nodes = [node, *(each.node for routine in routines for each in program.reach(routine))]
        read = []
        for each in (each for root in nodes for each in root.walk()):
            if each.kind == "global":
                read.append(each.text.removeprefix("$"))
            elif each.head == "send" or (each.head in QUERIES and "instance" in each.head):
                read.append("object")
            elif each.head in QUERIES and each.arguments:
                read += [bare(name.text) for pair in each.items[1].items for name in pair.arguments]
        return list(dict.fromkeys(read))

    def changing_inputs(self, construct: Construct, node: Node) -> dict[str, Construct]:
        """Those of a condition's inputs that some rule changes, each with such a rule."""
        inputs = self.inputs(construct, node)
        return {name: self._changers[name] for name in inputs if name in self._changers}

    def removed_by(self, rule: Construct) -> set[str]:
        """The relations whose facts a rule may retract or modify. A star stands for any."""
        return {
            relation
            for each in self._program.reach(rule)
            for call in each.calls
            if call.head in ("retract", "modify")
            for relation in changed_relations(each, call) or ["*"]
        }

    @cached_property
    def _changers(self) -> dict[str, Construct]:
        """The first rule that changes each global and each relation."""
        found: dict[str, Construct] = {}
        for rule in self._program.rules:
            for each in self._program.reach(rule):
                changed = [use.relation for use in each.asserts]
                for call in each.calls:
                    if call.head == "bind" and call.arguments and call.items[1].kind == "global":
                        changed.append(call.items[1].text)
                    elif call.head in ("retract", "modify"):
                        changed += changed_relations(each, call) or each.queried
                for name in changed:
                    found.setdefault(name, rule)
        return found

    def is_impure(self, call: Node) -> bool:
        name = called_name(call)
        arguments = call.arguments
        if name == "bind":
            return bool(arguments) and (arguments[0].kind == "global" or ":" in arguments[0].text)
        if name == "send":
            return len(arguments) < 2 or not arguments[1].text.startswith("get-")
        if name == "format":
            return not arguments or arguments[0].text != "nil"
        if name in self._program.routines:
            return name in VERBS and self._program.has_our(name)
        changes_instance = name.endswith("-instance") and not name.startswith(("find", "do-for"))
        return name in self._names or name.startswith(_IMPURE_PREFIXES) or changes_instance

    def _runs_impure_code(self, call: Node) -> bool:
        name = called_name(call)
        program = self._program
        if name not in self._routines:
            reached = (
                each
                for routine in program.routines.get(name, ())
                for each in program.reach(routine)
            )
            self._routines[name] = any(self.is_impure(c) for each in reached for c in each.calls)
        return self._routines[name]


def changed_relations(construct: Construct, call: Node) -> list[str]:
    """The relations of the facts that a `retract` or a `modify` changes, if all are known."""
    rule = construct.rule
    found = []
    queries = (c for c in construct.calls if c.head in QUERIES and c.start < call.start < c.end)
    members = [pair for query in queries for first in query.arguments[:1] for pair in first.items]
    for target in call.arguments if call.head == "retract" else call.arguments[:1]:
        name = "" if target.variable in construct.rebound else target.variable
        conditions = rule.all_conditions() if rule and name else ()
        matched = [bare(each.node.head) for each in conditions if each.address == name]
        matched += (
            bare(t.text)
            for m in members
            if name and m.items[:1] and m.items[0].variable == name
            for t in m.arguments
        )
        if not matched:
            return []
        found += matched
    return found


def called_name(call: Node) -> str:
    """The function that a call runs. For `funcall` and `sort`, it is the first argument."""
    by_name = call.head in BY_NAME and call.arguments
    return bare(call.items[1].text if by_name else call.head)
