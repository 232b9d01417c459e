"""Find what a reset does not put back, so that no run depends on an earlier one."""

from expert.language import shortcuts
from expert.language.builtins import BY_NAME, REFUSED, builtins
from expert.language.program import Program

_OUTLASTS_RESET = ("undef", "set-break", "remove-break", "profile")


def changed_settings(program: Program) -> list[str]:
    """The settings that the program may change and that a reset would leave, such as strategy."""
    names = (name.removeprefix("set-") for name in program.called if name.startswith("set-"))
    return [name for name in names if f"get-{name}" in builtins() and name != "error"]


def needs_reload(program: Program) -> bool:
    """Whether a run may change more than a reset puts back."""
    called = program.called
    changes_itself = called & (REFUSED.keys() - BY_NAME) or any(
        name.startswith(_OUTLASTS_RESET) for name in called
    )
    return bool(changes_itself or program.script) or shortcuts.are_switched_off()
