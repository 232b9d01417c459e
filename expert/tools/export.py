"""Turn a program into one file of plain CLIPS, for a game, a bridge or an unknown host."""

import math
import re
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from expert.engine.clips.failures import error_at
from expert.engine.draw import reach_of
from expert.engine.turn_encoding import MoveEncoding
from expert.engine.votes import COORDINATES
from expert.facts.clips_text import as_text
from expert.games.game import Game
from expert.language import load_program
from expert.language.builtins import builtins
from expert.language.directives import directives
from expert.language.host import PRELUDE, Host
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.settings import refuse_search
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import Fact, is_symbol
from expert.language.usage import Construct
from expert.language.verbs import CHOOSING, VERBS, Verb
from expert.play.rule_stage import KEY_SLOTS, GameEncoding
from expert.support.errors import RuleError
from expert.support.text import listed

_VOTING = Path(__file__).with_name("export-verbs.clp")
_COMMENT, _SPACE = re.compile(r"[ \t]*;.*"), re.compile(r"\s+")
_INCLUDE = re.compile(r"^[ \t]*;+\s*include\s*:.*\n?", re.IGNORECASE | re.MULTILINE)
_SHARED = "expert-shared"  # The module of the verbs, if others come before MAIN.
_CHANGE_A_FACT = {"retract", "modify", "duplicate"}
_CHANGE_THE_PROGRAM = {"build", "load", "load*", "bload", "clear"}  # And each `undef...`.
_NO_MEMORY = (
    "memory cannot be exported. Leave it out, and let the host read those facts after each "
    "decision and assert them before the next"
)
_HOW_TO_USE = """\
Written by `expert export`. Edit the rule files and export again, not this file.

It needs CLIPS 6.4 and nothing else. Load it once. Then, for each decision:
  1. Call (reset).
  2. Assert the facts, and then (candidate (move M)) for each legal move M, written
     as the rules write it. An object is its template's name and then each slot but chosen,
     as in (candidate (move card a 3)). Assert its own fact too.
  3. Call (expert-decide), which returns the best moves. If there are several, pick any.
A move of several fields comes back as one string. If a move's first part names a unit, then
(expert-decide each) returns the best moves of every unit."""


class ExportTarget(NamedTuple):
    """A program, and what expert would do for it at run time."""

    program: Program
    fixed: Sequence[Fact] = ()
    key_slots: Mapping[str, Sequence[str]] = {}  # By template. The default is all but `chosen`.
    aliases: str = ""  # CLIPS text that asserts `expert-alias` facts.
    is_game: bool = False
    as_one_field: bool = False  # Whether the rules match a move of several fields as one string.

    @property
    def functions(self) -> list[str]:
        given = self.program.host.functions if self.program.host else ()
        return sorted(self.program.called.intersection(given))

    @property
    def facts(self) -> list[str]:
        """The relations that the host must assert."""
        program = self.program
        host = self.program.host
        derived = {use.relation for each in program.constructs for use in each.asserts}
        derived -= {*program.host_templates, *program.turn_facts}
        for_aliases = (name for name in program.host_templates if f"({name} " in self.aliases)
        given = {*program.read, *for_aliases} - derived
        if host and host.asserts is not None:
            given &= {*program.host_templates, *program.turn_facts, *host.asserts}
        return sorted(given - {"candidate", *(fact.relation for fact in self.fixed)})


def exported(target: ExportTarget) -> str:
    program = target.program
    _refuse_what_needs_expert(program)
    shared, private = _shared_and_private(target)
    module = _SHARED if program.modules.imported_by("MAIN") else "MAIN"
    written = _Copier(program, module, shared).text_of
    own = [each for each in program.constructs if each.node.source.path != PRELUDE]
    templates = [each for each in own if each.kind == "deftemplate" and each.name in shared]
    own = [each for each in own if each not in templates]
    own = [each for each in own if (each.kind, each.name) != ("defmodule", module)]
    parts = [_header(target, private), f"(defmodule {module} (export ?ALL))"]
    parts += {each.name: written(each) for each in templates}.values()
    if ordered := " ".join(f"({name})" for name in shared if name not in program.templates):
        comment = "Naming an ordered relation declares it here. Nothing calls this."
        parts.append(f'(deffunction expert-relations "{comment}" ()\n   (assert {ordered}))')
    parts += [_heading("The verbs"), _settings(target), _VOTING.read_text("utf-8").strip()]
    parts += map(_verb_function, VERBS.values())
    for source, constructs in groupby(own, lambda each: each.node.source):
        parts.append(_heading(Path(source.name).name))
        for each in constructs:
            if each.module != module and each.kind != "defmodule":
                parts.append(f"(defglobal {each.module})  ; What follows is in this module.")
            module = each.module
            parts.append(written(each))
    parts += [_heading("What is the same in every position"), _start(program), target.aliases]
    if target.fixed:
        facts = "".join(f"\n   {as_text(fact)}" for fact in target.fixed)
        parts.append(f"(deffacts MAIN::expert-fixed{facts})")
    return "\n\n".join(filter(None, parts)) + "\n"


def _shared_and_private(target: ExportTarget) -> tuple[list[str], list[str]]:
    """The relations to declare where every module sees them, and those that cannot be.

    Expert asserts a fact in each module that has its relation. A plain host asserts it once, in
    whichever module is current: MAIN, or one that its last fact has given the focus.
    """
    program = target.program
    current = {"MAIN", *(each.module for each in program.rules if _takes_the_focus(each))}
    given = {*target.facts, "candidate", *(fact.relation for fact in target.fixed)}
    wanted = {*given, *program.read, *program.host_templates}
    shared = []
    private = []
    for relation, owners in program.owners.items():
        is_seen = all(program.owner(module, relation) in owners for module in current)
        if is_seen and len(owners) == 1 and relation != "candidate":
            continue
        if relation not in wanted and all(owners.values()):
            continue  # The host has no reason to assert it, and may read it where it is.
        obstacle = next(_obstacles_to_sharing(program, relation), None)
        if obstacle is None:
            shared.append(relation)
        elif list(owners) == ["MAIN"] and relation != "candidate":
            continue  # The host can assert it in MAIN.
        elif relation in given:
            construct, reason = obstacle
            message = f"the host's {relation} facts cannot be exported: {reason}"
            raise error_at(RuleError, message, construct, construct.node)
        else:
            private.append(relation)
    return shared, private


def _takes_the_focus(rule: Construct) -> bool:
    return bool(rule.rule and rule.rule.has_auto_focus)


def _obstacles_to_sharing(program: Program, relation: str) -> Iterator[tuple[Construct, str]]:
    owners = program.owners[relation]
    shapes = {each and tuple(map(str, each.node.forms())) for each in owners.values()}
    apart = f"{listed(owners)} each have their own"
    advice = "Declare it in MAIN alone, and import it"
    for each in program.constructs:
        if (each.kind, each.name) == ("deftemplate", relation):
            has_globals = any(node.kind == "global" for node in each.node.walk())
            if has_globals or not each.called.isdisjoint(program.routines):
                yield each, "its template uses a global or a function. Write the value instead"
            if len(shapes) > 1:
                yield each, f"{apart}, with different slots. {advice}"
        elif len(owners) > 1 and _may_change(program, each, relation):
            yield each, f"{apart}, and one is changed here. {advice}"


def _may_change(program: Program, construct: Construct, relation: str) -> bool:
    reached = program.reach(construct)
    changes = any(not each.called.isdisjoint(_CHANGE_A_FACT) for each in reached)
    asserts = any(use.relation == relation for use in construct.asserts)
    return asserts or (changes and any(relation in _addressed_in(each) for each in reached))


def _addressed_in(construct: Construct) -> set[str]:
    """The relations of the facts whose addresses a construct can get by naming them."""
    conditions = construct.rule.all_conditions() if construct.rule else ()
    bound = (bare(each.node.head) for each in conditions if each.address)
    return {*bound, *construct.queried, *(use.relation for use in construct.asserts)}


def _refuse_what_needs_expert(program: Program) -> None:
    refuse_search(program, "only expert can search; to export them without it, add :search=1")
    ahead = program.look_ahead.relations if program.look_ahead else {}
    for each in program.constructs:
        for use in (use for use in each.patterns if use.relation in ahead):
            message = f"look-ahead cannot be exported: only expert can make {use.relation} facts"
            raise error_at(RuleError, message, each, use.node)
        if asked := ahead.keys() & each.queried:
            message = f"look-ahead cannot be exported: only expert can make {min(asked)} facts"
            raise error_at(RuleError, message, each, each.node)
        if each.name in VERBS and each.kind != "defrule" and not program.is_ours(each.node):
            message = f"a {each.name} of your own cannot be exported, since that is a verb's name"
            raise error_at(RuleError, message, each, each.node)
        if each.kind == "deffacts" and "candidate" in each.relations:
            message = "a candidate in deffacts cannot be exported: it would count as a legal move"
            raise error_at(RuleError, message, each, each.node)
        for name in sorted(each.called.intersection(builtins())):
            if name in _CHANGE_THE_PROGRAM or name.startswith("undef"):
                message = f"{name} cannot be exported: the next decision would have other rules"
                raise error_at(RuleError, message, each, each.node)
            if name == "reset":
                message = "reset cannot be exported: it would lose the moves and their votes"
                raise error_at(RuleError, message, each, each.node)
    if program.memory:
        for source in program.sources:
            for _, start, _ in directives(source, "memory"):
                raise RuleError(
                    _NO_MEMORY,
                    file=source.name,
                    line=source.locate(start)[0],
                )
    if program.memory:
        message = f"the bridge remembers {listed(program.memory)}, and {_NO_MEMORY}"
        raise RuleError(message, file=program.name)
    if program.script:
        raise RuleError("a batch file cannot be exported; name its rule files", file=program.name)
    if not program.takes("candidate"):
        message = "a candidate template without the slots move and chosen cannot be exported"
        node = program.templates["candidate"].node
        raise RuleError(message, file=node.source.name, line=node.line)


def _header(target: ExportTarget, private: Sequence[str]) -> str:
    program = target.program
    lines = _HOW_TO_USE.split("\n")
    lines += ["", "Facts that the host must assert:"]
    for relation in target.facts:
        template = program.templates.get(relation)
        slots = [f"({slot} ...)" for slot in template.slots if slot != "chosen"] if template else []
        text = f"({' '.join([relation, *(slots if template else ['...'])])})"
        lines += textwrap.wrap(text, 96, initial_indent="  ", subsequent_indent="      ")
    lines += ["  (candidate (move ...))", ""]
    lines.append("Functions that the host must define before it loads this file:")
    lines += [f"  {name}" for name in target.functions or ["none"]]
    if private:
        lines += ["", f"The host must not assert these, which modules own: {listed(private)}."]
    if program.ties == "first":
        lines += ["", "These rules expect the first of the best moves to be played."]
    if program.margin:
        lines += ["", f"Every move within {program.margin:g} of the best priority counts as best."]
    if program.temperature:
        lines += ["", f"One move is drawn at temperature {program.temperature:g}, with (random)."]
        lines += ["Call (seed N) once, or else each run of your program draws the same moves."]
    if "random" in program.called:
        lines += ["", "These rules call (random), whose numbers differ from those under expert."]
    return "\n".join(f"; {line}".rstrip() for line in lines)


def _heading(title: str) -> str:
    return f";;; {title} ".ljust(99, "-")


def _settings(target: ExportTarget) -> str:
    """What the verbs need to know of this program."""
    program = target.program
    scored = program.scored if program.sets_chosen else []
    changed = (name[4:] for name in sorted(program.called) if name.startswith("set-"))
    settings = [name for name in changed if f"get-{name}" in builtins() and name != "error"]
    settings = [name for name in settings if name != "current-module"]  # A reset does that.
    saved = "".join(f"\n   ?*expert-{name}* = (get-{name})" for name in settings)
    restored = "".join(f"\n   (set-{name} ?*expert-{name}*)" for name in settings)
    if not program.is_reusable:
        restored += "\n   (setgen (deftemplate-slot-default-value MAIN::expert-loaded gensym))"
    objects = {} if target.is_game else dict(program.templates)
    objects.pop("candidate", None)
    addressed = set(scored).union(*map(_addressed_in, program.constructs))
    naming = [name for name in objects if name in addressed or "get-fact-list" in program.called]
    widths = {name: str(len(each.slots.keys() - {"chosen"})) for name, each in objects.items()}
    keys = {relation: _multifield(slots) for relation, slots in target.key_slots.items()}
    initial = (each for each in program.constructs if each.kind == "deffacts")
    initial_facts = {(each.module, str(use.node)) for each in initial for use in each.asserts}
    has_text_moves = target.is_game or not program.templates["candidate"].slots["move"].multi
    return f"""\
(defglobal{saved}
   ?*expert-game* = {str(target.is_game).upper()}
   ?*expert-text-moves* = {str(has_text_moves).upper()}  ; A candidate can hold only one field.
   ?*expert-one-field* = {str(target.as_one_field).upper()}  ; The rules match a move as one field.
   ?*expert-initial-facts* = {len(initial_facts)}  ; The host's facts come after so many.
   ?*expert-reach* = {reach_of(program.margin, program.temperature)}  ; A move may be so far behind.
   ?*expert-temperature* = {program.temperature}
   ?*expert-coordinates* = {_multifield(COORDINATES)}
   ?*expert-addressed* = {_multifield(naming)}  ; The templates whose facts a verb may be given.
   ?*expert-scored* = {_multifield(scored)})

(deffunction expert-restore "Put back the settings that the rules may have changed." (){restored}
   FALSE)

(deftemplate expert-alias "Another name by which rules may vote for a move."
   (multislot move)
   (multislot name))

{_table("expert-key-slots", "The slots by which a fact names a move, if not all.", keys)}

{_table("expert-width", "The number of slots of an object.", widths)}"""


def _multifield(words: Sequence[str]) -> str:
    return f"({' '.join(['create$', *words])})"


def _table(name: str, comment: str, values: Mapping[str, str]) -> str:
    """A function from a relation to its value, or else to FALSE."""
    cases = "".join(f"\n      (case {key} then {value})" for key, value in values.items())
    body = f"(switch ?relation{cases}\n      (default FALSE))"
    return f'(deffunction {name} "{comment}" (?relation)\n   {body})'


def _start(program: Program) -> str:
    """It comes after the rules, and leaves MAIN as the current module."""
    text = """\
; A reset can set off auto-focus.
(defglobal MAIN ?*expert-focus* = (progn (clear-focus-stack) (focus MAIN)))"""
    if program.is_reusable:
        return text
    return f"""{text}

(deftemplate expert-loaded "A default is computed once, so it outlasts a reset."
   (slot gensym (default (setgen (string-to-field (sub-string 4 30 (gensym)))))))"""


def _verb_function(verb: Verb) -> str:
    flags = " ".join(str(flag).upper() for flag in (verb.has_amount, verb.chooses, verb.avoids))
    return f"(deffunction {verb.name} ($?words)\n   (expert-vote {flags} ?words))"


class _Copier:
    """Copies constructs with the comments around them, and with the little that they need added."""

    def __init__(self, program: Program, home: str, shared: Sequence[str]) -> None:
        """The verbs and the `shared` relations are in the module `home`."""
        self._program = program
        self._imports = (
            f" (import {home} deffunction {' '.join(VERBS)} expert-too-late expert-decide)"
            f" (import {home} deftemplate {' '.join(shared)} expert-alias)"
        )
        self._moved = {f"{owner}::{name}" for name in shared for owner in program.owners[name]}
        self._numbers = {rule: number for number, rule in enumerate(program.numbered_rules)}
        choosers = (each.rule for each in program.rules if self._reaches(each, CHOOSING))
        tiers = (math.inf if rule.salience is None else rule.salience for rule in choosers if rule)
        self._highest_choice = max(tiers, default=None)
        # A comment belongs to the construct that ends on its line, and else to the next.
        self._extents: dict[Node, tuple[int, int]] = {}
        forms = sorted((*program.written, *program.commands), key=lambda f: (id(f.source), f.start))
        for source, source_forms in groupby(forms, lambda form: form.source):
            *others, last = source_forms
            ends = [0, *(_end_of_comment(form) for form in others), len(source.text)]
            self._extents |= dict(zip([*others, last], pairwise(ends)))

    def text_of(self, construct: Construct) -> str:
        node = construct.node
        (start, end) = self._extents[node]
        text = node.source.text
        at, added = self._addition(construct)
        before, after = (
            _INCLUDE.sub("", part) for part in (text[start : node.start], text[node.end : end])
        )
        edits = [(name.start, name.end, bare(name.text)) for name in self._moved_in(construct)]
        copy = text[: node.end]
        for first, last, replacement in sorted([*edits, (at, at, added)], reverse=True):
            copy = copy[:first] + replacement + copy[last:]
        return re.sub(r"\A\s*\n", "", before + copy[node.start :] + after).rstrip()

    def _moved_in(self, construct: Construct) -> list[Node]:
        """The names of shared relations that still say which module they were in."""
        others = {call.items[0] for call in construct.calls}
        if construct.kind != "deftemplate":
            others.update(construct.node.items[:2])
        names = (node for node in construct.node.walk() if node.kind == "symbol")
        return [name for name in names if name.text in self._moved and name not in others]

    def _addition(self, construct: Construct) -> tuple[int, str]:
        """Where to add text, and what."""
        node = construct.node
        if (construct.kind, construct.name) == ("defmodule", "MAIN"):
            return node.end - 1, f" (import {_SHARED} ?ALL) (export ?ALL)"
        if construct.kind == "defmodule":
            return node.end - 1, self._imports
        ours = self._program.host_templates.get(construct.name)
        if construct.kind == "deftemplate" and ours and "chosen" in ours.slots:
            for slot in node.forms("slot"):
                if slot.items[1].text == "chosen" and not slot.forms():
                    return slot.end - 1, " (default 0)"  # Expert fills it in, and a host does not.
        return self._opening_action(construct)

    def _opening_action(self, construct: Construct) -> tuple[int, str]:
        """Plain CLIPS cannot tell a function which rule is firing, nor its salience."""
        node = construct.node
        rule = construct.rule
        if not rule:
            return node.end, ""
        highest = self._highest_choice
        may_be_late = highest is not None and (rule.salience is None or rule.salience <= highest)
        if not may_be_late and not self._reaches(construct, VERBS):
            return node.end, ""
        salience = str(rule.salience)
        if rule.salience is None and rule.declaration:
            salience = str(rule.declaration.forms("salience")[0].items[-1])
        number = self._numbers[construct]
        space = _SPACE.match(node.source.text, rule.arrow.end)
        return (
            rule.arrow.end,
            f"{space[0] if space else ' '}(if (expert-too-late {salience} {number}) then (return))",
        )

    def _reaches(self, rule: Construct, verbs: Collection[str]) -> bool:
        return any(each.called.intersection(verbs) for each in self._program.reach(rule))


def _end_of_comment(form: Node) -> int:
    comment = _COMMENT.match(form.source.text, form.end)
    return comment.end() if comment else form.end


def for_game(program: Program, game: Game[Any]) -> ExportTarget:
    fixed = GameEncoding(game, program).fixed
    aliases = game.for_rules.aliases_in_clips(program.read)
    return ExportTarget(program, fixed, KEY_SLOTS, aliases, is_game=True)


def for_bridge(program: Program) -> ExportTarget:
    key_slots = {"candidate": ["move"]}
    for relation, ours in program.host_templates.items():
        # The rules' own version of a template may have other slots, or another order.
        declared = program.templates.get(relation, ours).slots
        spelled = {slot.replace("_", "-"): slot for slot in declared if slot != "chosen"}
        slots = list(filter(None, (spelled.get(slot.replace("_", "-")) for slot in ours.slots)))
        if slots and slots != list(spelled.values()):
            key_slots[relation] = slots
    as_one_field = MoveEncoding(program).as_one_field
    return ExportTarget(program, key_slots=key_slots, as_one_field=as_one_field)


def likely_host(user_sources: Sequence[Source], options: LoadOptions) -> Host:
    """Each function that the rules lack is taken to be the host's."""
    draft = load_program.read(user_sources, Host(looks_ahead=True), options)[0]
    unknown = (name for name in draft.called if not draft.is_function(name))
    names = [name for name in unknown if is_symbol(name) and not name.startswith("expert-")]
    return Host(functions=sorted(names), looks_ahead=True)
