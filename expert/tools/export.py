"""Turn a program into one file of plain CLIPS, for a game, a bridge or an unknown host."""

import math
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from expert.engine.clips.failures import error_at
from expert.engine.turn_encoding import MoveEncoding
from expert.facts.clips_text import as_text
from expert.games.game import Game
from expert.language import load_program
from expert.language.builtins import builtins
from expert.language.directives import directives
from expert.language.host import PRELUDE, Host
from expert.language.options import LoadOptions
from expert.language.program import Program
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
_NO_MEMORY = (
    "memory cannot be exported. Leave it out, and let the host read those facts after each "
    "decision and assert them before the next"
)
_HOW_TO_USE = """\
Written by `expert export`. Edit the rule files and export again, not this file.

It needs CLIPS 6.4 and nothing else. Load it once. Then, for each decision:
  1. Call (reset).
  2. Assert the facts, and then (candidate (move M)) for each legal move M, written
     as the rules write it. If they vote for a fact, M is its template's name and its fields.
  3. Call (expert-decide), which returns the best moves. If there are several, pick any.
A move of several fields comes back as one string. If a move's first field names a unit, then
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
    own = [each for each in program.constructs if each.node.source.path != PRELUDE]
    own = [each for each in own if (each.kind, each.name) != ("defmodule", "MAIN")]
    candidate = next(each for each in own if (each.kind, each.name) == ("deftemplate", "candidate"))
    own.remove(candidate)
    written = _Copier(program).text_of
    parts = [_header(target), "(defmodule MAIN (export ?ALL))", written(candidate)]
    parts += [_heading("The verbs"), _settings(target), _VOTING.read_text("utf-8").strip()]
    parts += map(_verb_function, VERBS.values())
    for source, constructs in groupby(own, lambda each: each.node.source):
        parts.append(_heading(Path(source.name).name))
        parts += map(written, constructs)
    if target.fixed or target.aliases:
        parts += [_heading("What is the same in every position"), target.aliases]
    if target.fixed:
        facts = "".join(f"\n   {as_text(fact)}" for fact in target.fixed)
        parts.append(f"(deffacts MAIN::expert-fixed{facts})")
    return "\n\n".join(filter(None, parts)) + "\n"


def _refuse_what_needs_expert(program: Program) -> None:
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


def _header(target: ExportTarget) -> str:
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
    if program.ties == "first":
        lines += ["", "These rules expect the first of the best moves to be played."]
    if "random" in program.called:
        lines += ["", "These rules call (random), whose numbers differ from those under expert."]
    return "\n".join(f"; {line}".rstrip() for line in lines)


def _heading(title: str) -> str:
    return f";;; {title} ".ljust(99, "-")


def _settings(target: ExportTarget) -> str:
    scored = target.program.scored if target.program.sets_chosen else ()
    cases = "".join(
        f"\n      (case {relation} then (create$ {' '.join(slots)}))"
        for relation, slots in target.key_slots.items()
    )
    changed = (name[4:] for name in sorted(target.program.called) if name.startswith("set-"))
    settings = [name for name in changed if f"get-{name}" in builtins() and name != "error"]
    saved = "".join(f"\n   ?*expert-{name}* = (get-{name})" for name in settings)
    restored = "".join(f"\n   (set-{name} ?*expert-{name}*)" for name in settings)
    return f"""\
(defglobal{saved}
   ?*expert-game* = {str(target.is_game).upper()}
   ?*expert-one-field* = {str(target.as_one_field).upper()}
   ?*expert-scored* = ({" ".join(["create$", *scored])}))

(deffunction expert-restore "Put back the settings that the rules may have changed." (){restored}
   FALSE)

(deftemplate expert-alias "Another name by which rules may vote for a move."
   (multislot move)
   (multislot name))

(deffunction expert-key-slots "The slots by which a fact names a move." (?fact)
   (switch (fact-relation ?fact){cases}
      (default (delete-member$ (fact-slot-names ?fact) chosen))))"""


def _verb_function(verb: Verb) -> str:
    flags = " ".join(str(flag).upper() for flag in (verb.has_amount, verb.chooses, verb.avoids))
    return f"(deffunction {verb.name} ($?words)\n   (expert-vote {flags} ?words))"


class _Copier:
    """Copies constructs with the comments around them, and with the little that they need added."""

    def __init__(self, program: Program) -> None:
        self._program = program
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
        copy = before + text[node.start : at] + added + text[at : node.end] + after
        return re.sub(r"\A\s*\n", "", copy).rstrip()

    def _addition(self, construct: Construct) -> tuple[int, str]:
        """Plain CLIPS cannot tell a function the salience of the rule that is firing."""
        node = construct.node
        rule = construct.rule
        highest = self._highest_choice
        if construct.kind == "defmodule":
            return node.end - 1, f" (import MAIN deffunction {' '.join(VERBS)} expert-too-late)"
        if not rule or highest is None:
            return node.end, ""
        salience = str(rule.salience)
        if rule.salience is None and rule.declaration:
            salience = str(rule.declaration.forms("salience")[0].items[-1])
        elif (rule.salience or 0) > highest and not self._reaches(construct, VERBS):
            return node.end, ""
        space = _SPACE.match(node.source.text, rule.arrow.end)
        return (
            rule.arrow.end,
            f"{space[0] if space else ' '}(if (expert-too-late {salience}) then (return))",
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
    return ExportTarget(program, as_one_field=MoveEncoding(program).as_one_field)


def likely_host(user_sources: Sequence[Source], options: LoadOptions) -> Host:
    """Each function that the rules lack is taken to be the host's."""
    draft = load_program.read(user_sources, Host(looks_ahead=True), options)[0]
    unknown = (name for name in draft.called if not draft.is_function(name))
    names = [name for name in unknown if is_symbol(name) and not name.startswith("expert-")]
    return Host(functions=sorted(names), looks_ahead=True)
