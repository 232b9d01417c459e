"""Find conditions that read something which changes after CLIPS has evaluated them."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from expert.language.directives.includes import silenced
from expert.language.effects import Effects
from expert.language.lint.report import user_constructs, warning
from expert.language.program import Program
from expert.support.diagnostics import Diagnostic
from expert.support.text import count


def stale_tests(program: Program) -> Iterator[Diagnostic]:
    """There is one warning for each global or relation, at the first test that reads it."""
    found: dict[str, list[Diagnostic]] = defaultdict(list)
    every = list(_each_stale_test(program))
    quiet = {source.name: silenced(source) for source in program.sources} if every else {}
    for name, fault in every:
        if (fault.line, fault.code) not in quiet[fault.file]:
            found[name].append(fault)
    for first, *rest in found.values():
        more = f" (and {count(len(rest), 'more test')})" if rest else ""
        yield structs.replace(first, message=first.message + more)


def _each_stale_test(program: Program) -> Iterator[tuple[str, Diagnostic]]:
    effects = Effects(program)
    for each in user_constructs(program):
        for condition in each.rule.conditions if each.rule else ():
            changed = effects.changing_inputs(each, condition.node)
            if not changed:
                continue
            name, changer = next(iter(changed.items()))
            if name.startswith("?*"):
                what = f"reads {name}, which {changer.name} sets"
                hint = "keep the value in a fact, and match that"
            else:
                what = f"queries {name} facts, which {changer.name} changes"
                hint = f"match them with a pattern, such as (not ({name} ...))"
            message = f"this {what}; CLIPS does not run the test again when that happens"
            yield name, warning(each, condition.node, "stale-test", message, hint)
