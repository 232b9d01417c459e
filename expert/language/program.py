"""A rule base with its includes and the host's definitions, in loading order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from expert.language.batch import Script
from expert.language.builtins import builtins
from expert.language.host import Host
from expert.language.syntax.constructs import (
    ROUTINES,
    Template,
    bare,
    name_of,
    names_defined_in,
    slot_forms,
)
from expert.language.syntax.tree import Node, Source
from expert.language.usage import Construct, Modules, analyse
from expert.language.verbs import VERBS
from expert.support.diagnostics import Diagnostic
from expert.support.files import KNOWLEDGE

TURNS = KNOWLEDGE / "turns.clp"
EXPORT_ALL = Source("<expert>", "(defmodule MAIN (export ?ALL))")


class LookAhead(NamedTuple):
    relations: Mapping[str, str]  # For each `after-NAME` that is read, its NAME.
    read: frozenset[str]  # The relations that can matter in a later position.
    deriving: Collection[Construct]  # The rules that plainly lead to the wanted facts.
    runs_rules: bool  # False if the wanted facts are known to be just those that the host gives.


class Program:
    def __init__(
        self,
        host: Host | None,
        user_sources: Sequence[Source],
        sources: Sequence[Source],
        forms: Sequence[Node],
        host_sources: Sequence[Source] = (),
        leave_out: Collection[str] = (),
    ) -> None:
        """`user_sources` are those that the user named; `sources` add the host's and includes."""
        self.host_sources = host_sources
        self.host = host
        self.user_sources = user_sources
        self.sources = sources
        self._ours = {each for each in sources if each.shipped and each not in user_sources}
        self._ours |= {EXPORT_ALL, *host_sources, *(host.epilogue if host else ())}
        self.leave_out = leave_out
        self.broken: Sequence[Node] = ()  # What did not parse, as the loose reader has it.
        self.has_includes = True  # If one is missing, it may define any name.
        self.ties = "random"
        self.search = 1  # How many positions the rules may open for one move.
        self.margin: float = 0  # Moves within this much of the best priority are all kept.
        self.temperature: float = 0  # Above 0, the move is drawn by its priority.
        # What the engine may do to save time. See `language.shortcuts`.
        self.is_reusable = False  # Run all decisions in one environment.
        self.shortcuts = False  # Leave out the facts and the library rules that nothing needs.
        self.look_ahead: LookAhead | None = None
        self.memory: list[str] = []  # The relations whose facts last through a game.
        self.script: Script | None = None  # The commands of a batch file or of `expert run`.
        self.loaded: Mapping[str, Source] = {}  # The files that a batch file loads.
        self.other_parts: Sequence[int] = ()  # Those of the script that are programs of their own.
        self.warnings: list[Diagnostic] = []
        self.commands = [form for form in forms if form.kind == "command"]
        self.written = [form for form in forms if form.kind != "command"]
        self.modules = Modules(self.written)
        left_out = [form for form in self.written if self._is_left_out(form, leave_out)]
        self.left_out = analyse(left_out, self.modules)
        kept = [form for form in self.written if not self._is_left_out(form, leave_out)]
        self.has_prelude = any(form.source is EXPORT_ALL for form in forms)
        if self.has_prelude:
            kept = self._overridden(self._main_defined_first(kept))
        self.constructs = analyse(kept, self.modules)
        if leave_out or left_out:
            self._drop_unused_functions()

    @property
    def name(self) -> str:
        return self.user_sources[-1].name

    def is_ours(self, node: Node) -> bool:
        """Whether the host or the shipped knowledge wrote it, and not the user."""
        return node.source in self._ours

    @cached_property
    def words(self) -> set[str]:
        """Every word of the user's constructs. `?fact:slot` counts as its slot."""
        theirs = (each.node for each in self.constructs if not self.is_ours(each.node))
        return {node.text.rpartition(":")[2] for form in theirs for node in form.walk()}

    @cached_property
    def slots_named(self) -> set[str]:
        """The words outside the templates, among which is every slot that a rule can read."""
        users = (c for c in self.constructs if c.kind not in ("deftemplate", "defclass"))
        theirs = (each.node for each in users if not self.is_ours(each.node))
        return {node.text.rpartition(":")[2] for form in theirs for node in form.walk()}

    def may_define(self, name: str) -> bool:
        """Whether broken or missing text may define the name, which is then no second fault."""
        return not self.has_includes or bare(name) in self.broken_names

    def may_use(self, name: str) -> bool:
        return not self.has_includes or bare(name) in self._broken_words

    @cached_property
    def broken_names(self) -> set[str]:
        """A command may be a construct whose keyword is misspelt."""
        return names_defined_in([*self.broken, *self.commands])

    @cached_property
    def _broken_words(self) -> set[str]:
        return {bare(node.text) for top in (*self.broken, *self.commands) for node in top.walk()}

    def is_function(self, name: str) -> bool:
        given = self.host.functions if self.host else ()
        return name in builtins() or name in self.routines or name in given

    def needs_game(self, construct: Construct) -> bool:
        """Whether there is no host, though the construct is a shipped one or calls a verb."""
        verbs = construct.called.intersection(VERBS) - self.routines.keys()
        return not self.host and bool(verbs or construct.node.source.shipped)

    def has_our(self, function: str) -> bool:
        """Whether the name means the host's function, and not one of the user's."""
        return all(self.is_ours(each.node) for each in self.routines.get(function, ())) and (
            function in self.routines
        )

    @cached_property
    def rules(self) -> list[Construct]:
        """The rules that stay loaded, of two with one name the later, less the epilogue's."""
        named = {(each.module, each.name): each for each in self.constructs if each.rule}
        hidden = self.host.epilogue if self.host else ()
        return [rule for rule in named.values() if rule.node.source not in hidden]

    @cached_property
    def numbered_rules(self) -> list[Construct]:
        """Every rule that is built. A rule's place here identifies it in any process."""
        return [each for each in self.constructs if each.rule]

    @cached_property
    def listeners(self) -> list[Construct]:
        """The host's rules, which follow the user's."""
        epilogue = self.host.epilogue if self.host else ()
        return [rule for rule in self.numbered_rules if rule.node.source in epilogue]

    @cached_property
    def templates(self) -> dict[str, Template]:
        return {c.name: Template(c.node) for c in self.constructs if c.kind == "deftemplate"}

    @cached_property
    def classes(self) -> dict[str, Construct]:
        """By name in lower case, the classes whose name is not that of a user's relation."""
        theirs = (each for each in self.constructs if not self.is_ours(each.node))
        relations = {n for c in theirs for n in (*c.relations, c.kind == "deftemplate" and c.name)}
        defined = (each for each in self.constructs if each.kind == "defclass")
        return {
            c.name.lower(): c for c in defined if relations.isdisjoint((c.name, c.name.lower()))
        }

    @cached_property
    def host_templates(self) -> dict[str, Template]:
        given = self.host_sources
        forms = (f for f in self.written if f.kind == "deftemplate" and f.source in given)
        return {template.name: template for template in map(Template, forms)}

    @property
    def results(self) -> list[str]:
        """The relations whose facts are read back after a run."""
        return [*(self.host.results if self.host else ()), *self.memory]

    @cached_property
    def scored(self) -> list[str]:
        """The templates whose `chosen` slot is a priority."""
        is_bridge = self.host and self.host.fits_any_template
        templates = self.templates if is_bridge else self.host_templates
        names = (name for name, each in templates.items() if "chosen" in each.slots)
        return [name for name in names if is_bridge or self.takes(name)]

    @cached_property
    def turn_facts(self) -> set[str]:
        """The relations that a game asserts because the library `turns` is included."""
        return {name for name, each in self.templates.items() if each.node.source.path == TURNS}

    def takes(self, relation: str) -> bool:
        """Whether the host may assert this relation: the user may have given it another meaning."""
        ours, loaded = self.host_templates.get(relation), self.templates.get(relation)
        return ours is None or (loaded is not None and ours.slots.keys() <= loaded.slots.keys())

    @cached_property
    def routines(self) -> dict[str, list[Construct]]:
        """What a call may run, by the name called. Any handler may answer a `send`."""
        found = defaultdict(list)
        for each in self.constructs:
            if each.kind in ROUTINES:
                found["send" if each.kind == "defmessage-handler" else each.name].append(each)
        return dict(found)

    def reach(self, start: Construct) -> list[Construct]:
        """The construct and every routine that it may come to run."""
        reached = [start]
        seen = set[str]()
        for each in reached:
            for name in sorted(each.called - seen):
                seen.add(name)
                reached += self.routines.get(name, ())
        return reached

    @cached_property
    def called(self) -> set[str]:
        """Every function that a run may call."""
        return {name for each in self._running for name in each.called}

    @cached_property
    def read(self) -> set[str]:
        """Every relation that a run may look at."""
        patterns = {use.relation for each in self._running for use in each.patterns}
        return patterns.union(*(each.queried for each in self._running))

    @cached_property
    def _running(self) -> list[Construct]:
        verbs = [c for c in self.constructs if c.name in VERBS and self.is_ours(c.node)]
        others = [each for each in self.constructs if each not in verbs]
        called = {name for each in others for name in each.called}
        return others + [verb for verb in verbs if verb.name in called]

    @cached_property
    def initial_relations(self) -> set[str]:
        """The relations that the deffacts assert."""
        initial = (each for each in self.constructs if each.kind == "deffacts")
        return {use.relation for each in initial for use in each.asserts}

    @cached_property
    def sets_chosen(self) -> bool:
        return any(map(_sets_chosen, self.constructs))

    @cached_property
    def owners(self) -> dict[str, dict[str, Template | None]]:
        """For each relation, the modules that define it, with the template if it is not ordered.

        Modules that cannot see each other may each have a relation of the same name.
        """
        owners: dict[str, dict[str, Template | None]] = defaultdict(dict)
        for each in self.constructs:
            if each.kind == "deftemplate":
                owners[each.name][each.module] = Template(each.node)
            for use in each.patterns + each.asserts:
                visible = self.modules.visible(each.module, "deftemplate", use.relation)
                if owners[use.relation].keys().isdisjoint(visible):
                    owners[use.relation][each.module] = None
        return dict(owners)

    def owner(self, module: str, relation: str) -> str:
        """The module that defines the relation which `module` means by this name."""
        visible = self.modules.visible(module, "deftemplate", relation)
        return next((each for each in visible if each in self.owners.get(relation, ())), module)

    @cached_property
    def readers(self) -> dict[str, list[Construct]]:
        """The rules that have a pattern of each relation."""
        found = defaultdict(list)
        for rule in self.rules:
            for relation in {use.relation for use in rule.patterns}:
                found[relation].append(rule)
        return dict(found)

    def can_vote(self, rule: Construct) -> bool:
        """Whether a rule may use a verb, set `chosen`, stop the run or answer a mapping."""
        answers = {each.patterns[0].relation for each in self.listeners}
        return any(
            not each.called.isdisjoint((*VERBS, "halt"))
            or _sets_chosen(each)
            or any(use.relation in answers for use in each.asserts)
            for each in self.reach(rule)
        )

    def is_library(self, rule: Construct) -> bool:
        """Whether a rule only derives facts, in an included file that holds no strategy."""
        return rule in self._library

    @cached_property
    def _library(self) -> set[Construct]:
        named = {*self.user_sources, *self.loaded.values()}
        included = (each for each in self.constructs if each.node.source not in named)
        rules = {each: self.can_vote(each) for each in included if each.rule}
        # A user's file in which some rule votes holds strategy, also in its other rules.
        strategies = {
            each.node.source
            for each, votes in rules.items()
            if votes and not self.is_ours(each.node)
        }
        return {
            each
            for each, votes in rules.items()
            if not votes and each.node.source not in strategies
        }

    def _is_left_out(self, form: Node, patterns: Collection[str]) -> bool:
        if form.kind == "deffunction" and self.host and name_of(form) in self.host.functions:
            return True  # The host's function stands in for it.
        if form.kind == "defrule" and name_of(form) in patterns:
            return True  # By its exact name, even a rule of ours.
        named = any(fnmatchcase(name_of(form), pattern) for pattern in patterns)
        return named and form.kind != "deftemplate" and not self.is_ours(form)

    def _drop_unused_functions(self) -> None:
        """A function that served only the rules left out must not fail the safety check."""
        roots = [each for each in self.constructs if each.kind != "deffunction" or each.is_command]
        used = {each for root in roots for each in self.reach(root)}
        self.constructs = [c for c in self.constructs if c in used or self.is_ours(c.node)]

    def _overridden(self, forms: list[Node]) -> list[Node]:
        """Leave out each of our definitions whose name the user has taken."""
        constructs = analyse(forms, self.modules)
        theirs = [each for each in constructs if not self.is_ours(each.node)]
        clashing = {_key(each) for each in theirs if self._clashes_with_main(each)}
        taken = {_key(each): each.node for each in reversed(theirs) if each.module == "MAIN"}
        ordered = {
            use.relation
            for each in theirs
            for use in each.patterns + each.asserts
            if use.node.arguments and not slot_forms(use.node)
        }
        kept: dict[Node, None] = {}
        gone: set[str] = set()
        for each in constructs:
            winner = taken.get(_key(each)) if self.is_ours(each.node) else each.node
            if self.is_ours(each.node) and _key(each) in clashing:
                gone.add(each.name)
            elif self.is_ours(each.node) and each.kind == "deftemplate":
                if (winner is None and each.name in ordered) or (
                    winner and not _covers(winner, each.node)
                ):
                    gone.add(each.name)
                else:
                    kept[winner or each.node] = None
            elif winner is None and (each.relations | each.called) & gone:
                gone.add(each.name)
            elif winner is None or winner is each.node or each.kind == winner.kind == "deffunction":
                # Our function stays for our rules to load; theirs then replaces it.
                kept[each.node] = None
        return list(kept)

    def _clashes_with_main(self, construct: Construct) -> bool:
        """CLIPS refuses two constructs of one name where a module would see both."""
        kind = construct.kind
        name = construct.name
        module = construct.module
        if module == "MAIN" or kind not in ("deftemplate", "deffunction", "defglobal"):
            return False
        visible = self.modules.visible
        return "MAIN" in visible(module, kind, name) or module in visible("MAIN", kind, name)

    def _main_defined_first(self, forms: list[Node]) -> list[Node]:
        """MAIN can be defined once only, so the user's definition takes the place of ours.

        It must come before the host's constructs, and after the modules that it imports from.
        """
        mains = [form for form in forms if form.kind == "defmodule" and name_of(form) == "MAIN"]
        main = next((form for form in mains if form.forms("import")), mains[0])
        imported = self.modules.imported_by("MAIN")
        first = [form for form in forms[: forms.index(main)] if self.modules.of[form] in imported]
        placed = {*first, *mains}
        return [*first, main, *(form for form in forms if form not in placed)]


def _sets_chosen(construct: Construct) -> bool:
    forms = (*construct.calls, *(use.node for use in construct.asserts))
    return any(form.forms("chosen") for form in forms)


def _key(construct: Construct) -> tuple[str, str]:
    is_function = construct.kind in ("deffunction", "defgeneric", "defmethod")
    return "function" if is_function else construct.kind, construct.name


def _covers(theirs: Node, ours: Node) -> bool:
    return Template(ours).slots.keys() <= Template(theirs).slots.keys()
