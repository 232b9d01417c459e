"""Print decisions and explanations."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import structs

from expert.bridge.explain.data import Firing, Miss, WhyNot
from expert.cli.boards import say_board
from expert.cli.output import say, warn
from expert.games.game import Game
from expert.play.decision import Decision, Explanation
from expert.support.files import is_shipped
from expert.support.text import assignments, count

_MAX_FIRINGS_SHOWN = 6  # Without --all, this limits consecutive firings of one rule.
_MAX_MISSES_SHOWN = 8


def as_json(decision: Decision) -> dict[str, object]:
    stages = [{"stage": name, **structs.asdict(advice)} for name, advice in decision.stages]
    more = {"stages": stages, "warnings": decision.warnings, "output": decision.output}
    return structs.asdict(decision) | more


def say_output_and_warnings(decision: Decision) -> None:
    """Print the rules' output and warnings to standard error."""
    if decision.output:
        say(decision.output.rstrip("\n"), stderr=True)
    for warning in decision.warnings:
        warn(warning)


def say_explanation(
    game: Game[Any], state: Any, explanation: Explanation, everything: bool = False
) -> None:
    say_board(game, state, explanation.chosen, explanation.best)
    say("\n", (explanation.summary, "bold"))
    for warning in explanation.warnings:
        warn(warning)
    if explanation.why_not:
        _say_why_not(explanation.why_not)
    if everything or not explanation.why_not:
        _say_fired(explanation.fired, everything)
        _say_advisors(explanation)
        misses = [miss for miss in explanation.not_fired if everything or not miss.library]
        _say_not_fired(misses, everything)


def _heading(text: str) -> None:
    say("\n", (text, "bold underline"))


def _location(rule: Firing | Miss) -> str:
    """Return `file:line`. A shipped file is shown by name, and the JSON has its full path."""
    path = Path(rule.file)
    return f"{path.name if is_shipped(path) else rule.file}:{rule.line}"


def _say_fired(fired: Sequence[Firing], everything: bool) -> None:
    shown = [firing for firing in fired if everything or not firing.library]
    if fired:
        _heading("Fired")
    if hidden := len(fired) - len(shown):
        say((f"  {count(hidden, 'firing')} of library rules; --all shows them", "dim"))
    _say_firings(shown, everything)


def _say_firings(fired: Sequence[Firing], everything: bool) -> None:
    for _, run in groupby(fired, lambda firing: (firing.rule, firing.file)):
        firings = list(run)
        first = firings[0]
        say("  ", (first.rule, "bold cyan"), (f"  {_location(first)}  ", "dim"), first.comment)
        limit = len(firings) if everything or len(firings) < 10 else _MAX_FIRINGS_SHOWN
        for firing in firings[:limit]:
            effects = firing.effects_in_words
            bindings = f"{assignments(firing.bindings)}  " if firing.bindings else ""
            say((f"  {firing.number:>4}  ", "dim"), bindings, ("=> " + effects, "green"))
            for fact, source in zip(firing.facts if everything else (), firing.made_by):
                origin = f"from firing {source}" if source else "given"
                say((f"          {fact}  {origin}", "dim"))
        if len(firings) > limit:
            say((f"        and {len(firings) - limit} more; --all shows them", "dim"))


def _say_advisors(explanation: Explanation) -> None:
    advised = [(name, advice) for name, advice in explanation.stages if advice.note]
    if advised:
        _heading("Advisors")
    for name, advice in advised:
        depth = f"  depth {advice.depth}" if advice.depth else ""
        say("  ", (name, "bold cyan"), f"  {advice.note}", (depth, "dim"))
        if advice.values:
            say("    values: ", "  ".join(f"{m}={v:.3g}" for m, v in advice.values.items()))
        if advice.line:
            say("    main line: ", " ".join(advice.line))


def _say_not_fired(misses: Sequence[Miss], everything: bool) -> None:
    """Print the rules that did not fire. A long list details only those that could matter."""
    is_long = len(misses) > _MAX_MISSES_SHOWN and not everything
    lower = [miss for miss in misses if is_long and miss.below_the_deciding_tier]
    if misses:
        _heading("Did not fire")
    _say_misses([miss for miss in misses if miss not in lower], everything)
    if lower:
        say("  A higher tier had already decided: ", (", ".join(m.rule for m in lower), "cyan"))


def _say_misses(misses: Sequence[Miss], everything: bool) -> None:
    for miss in misses:
        say("  ", (miss.rule, "cyan"), (f"  {_location(miss)}  ", "dim"), miss.reason_in_words)
        for fact in miss.nearest[: None if everything else 1]:
            say((f"        nearest: {fact}", "dim"))


def _say_why_not(why_not: WhyNot) -> None:
    say((f"Why not {why_not.move}? ", "bold"), why_not.verdict)
    for heading, firings in (("For", why_not.spoke_for), ("Against", why_not.spoke_against)):
        _heading(f"{heading} {why_not.move}")
        _say_firings(firings, False)
        if not firings:
            say(("  no rule", "dim"))
    if why_not.would_choose:
        _heading(f"Would have chosen {why_not.move}")
    _say_misses(why_not.would_choose, False)
