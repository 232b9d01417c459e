"""Read a bridge's rules, and declare the templates that they need."""

from collections.abc import Sequence
from importlib.resources.abc import Traversable
from os import PathLike
from pathlib import Path

from expert.bridge.loaded_rules import LoadedRules
from expert.engine.callables import Callables
from expert.engine.checking import load
from expert.facts.template import Template
from expert.language.directives import Includes
from expert.language.host import Host
from expert.language.lookahead import PREFIX
from expert.language.options import DISK, LoadOptions
from expert.language.settings import refuse_search
from expert.language.syntax.constructs import bare, name_of
from expert.language.syntax.reader import parse, tokens
from expert.language.syntax.tree import Source
from expert.support.errors import UsageError
from expert.support.files import decode, exists, plain_text
from expert.support.limits import Limits
from expert.support.text import unknown


def load_rules(
    rules: Sequence[object], host: Host, callables: Callables, options: LoadOptions
) -> LoadedRules:
    """The templates depend on which fields the rules name, so the host gets them here."""
    user_sources = [source_of(each, options.limits) for each in rules]
    templates, symbols = declared_for(callables.templates, user_sources, options)
    program = load(user_sources, host.replace(templates=templates, symbols=symbols), options)
    refuse_search(program, "a Bridge does not know how moves are played; set search to 1")
    for name in program.results:
        if name not in program.owners and name.lower() not in program.classes:
            asserted = {use.relation for each in program.constructs for use in each.asserts}
            raise UsageError(unknown("relation", name, sorted(asserted)), file=program.name)
    return LoadedRules(program, options, callables)


def source_of(rules: object, limits: Limits) -> Source:
    if isinstance(rules, str) and is_text(rules):
        return Source("<rules>", plain_text(rules.encode(errors="replace").decode()))
    if isinstance(rules, str | PathLike):
        return DISK.read(Path(rules), limits)
    if not isinstance(rules, Traversable):
        raise UsageError(f"rules are a path, CLIPS text or a package resource, not {rules!r}")
    return Source(str(rules), decode(rules.read_bytes()))


def is_text(rules: str) -> bool:
    return not exists(rules) and (not rules.strip() or "(" in rules or "\n" in rules)


def declared_for(
    templates: Sequence[Template], user_sources: Sequence[Source], options: LoadOptions
) -> tuple[str, dict[str, dict[str, list[str]]]]:
    """Return the deftemplates, and the words that each slot of an enum or a bool can hold."""
    includes = Includes((), options)
    if templates:
        for source in user_sources:
            includes.add(source)
    words = {
        token[0].rpartition(":")[2] for source in includes.sources for token in tokens(source.text)
    }
    symbols = {
        each.name: {
            slot.replace("-", "_"): known for slot in each.sources if (known := each.symbols(slot))
        }
        for each in templates
    }
    text = "\n".join(
        each.declaration(words, True, _unread(each, includes.sources, options.limits))
        for each in templates
    )
    return text, {name: slots for name, slots in symbols.items() if slots}


def _unread(template: Template, sources: Sequence[Source], limits: Limits) -> set[str]:
    """The private fields that no rule names as a slot of this template."""
    if not template.private:
        return set()
    heads = {template.name, PREFIX + template.name, "modify", "duplicate", "object"}
    named: set[str] = set()
    for form in (form for source in sources for form in parse(source, limits)[0]):
        is_declaration = form.kind in ("deftemplate", "defclass")
        if is_declaration and name_of(form).lower() == template.name.lower():
            named.update(slot.items[1].text for slot in form.forms() if slot.arguments)
        for node in form.walk():
            if bare(node.head) in heads:
                named.update(slot.head for slot in node.forms())
            elif node.head == "fact-slot-value":
                named.add(node.items[-1].text)
            elif ":" in node.variable:
                named.add(node.variable.partition(":")[2])
    return set(template.private) - {name.replace("-", "_") for name in named}
