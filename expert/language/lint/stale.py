"""Find conditions that read something which changes after CLIPS has evaluated them."""

from collections.abc import Iterator

from expert.language.effects import Effects
from expert.language.lint.report import user_constructs, warning
from expert.language.program import Program
from expert.support.diagnostics import Diagnostic


def stale_tests(program: Program) -> Iterator[Diagnostic]:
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
            yield warning(each, condition.node, "stale-test", message, hint)
