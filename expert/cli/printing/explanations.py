"""Print decisions and explanations."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import structs

from expert.bridge.explain.data import FinalFact, Firing, Miss, WhyNot
from expert.cli.printing.boards import say_board
from expert.cli.printing.output import say, say_json, warn
from expert.games.game import Game
from expert.play.agent import Agent
from expert.play.decision import Decision, Explanation
from expert.play.record import Recorded
from expert.support.reading.files import is_shipped
from expert.support.text import assignments, count, shortened

# Without --all, these keep an explanation to about a screen.
_MAX_FIRINGS = 6
_MAX_MISSES = 4
_MAX_NAMES = 8
_WIDEST_VALUES = 100


def as_json(decision: Decision) -> dict[str, object]:
    stages = [{"stage": name, **structs.asdict(advice)} for name, advice in decision.stages]
    more: dict[str, object] = {
        "stages": stages,
        "warnings": decision.warnings,
        "output": decision.output,
    }
    if isinstance(decision, Explanation):
        more["chain"] = [firing.number for firing in decision.chain]
    return structs.asdict(decision) | more


def say_output_and_warnings(decision: Decision) -> None:
    """Print the rules' output and warnings to standard error."""
    if decision.output:
        say(decision.output.rstrip("\n"), stderr=True)
    for warning in decision.warnings:
        warn(warning)


def record_as_json(record: Recorded, why_not: str | None, facts: bool) -> dict[str, object]:
    return as_json(record.explain(why_not)) | ({"facts": record.facts()} if facts else {})


def say_record(
    record: Recorded, why_not: str | None, everything: bool, facts: bool, json: bool
) -> None:
    if json:
        say_json(record_as_json(record, why_not, facts))
        return
    say_explanation(record.game, record.state, record.explain(why_not), everything)
    if facts:
        say_facts(record.facts())


def say_if_memory_is_empty(agent: Agent, state: Any) -> None:
    game = agent.game
    is_start = game.format(state) == game.format(game.start())
    if agent.has_memory and not is_start and not game.moves_so_far(state):
        warn("a position does not record earlier turns, so memory is empty; explain a saved game")


def say_explanation(
    game: Game[Any] | None, state: Any, explanation: Explanation, everything: bool = False
) -> None:
    if game:
        say_board(game, state, explanation.chosen, explanation.best)
        say()
    say((explanation.summary, "bold"))
    for warning in explanation.warnings:
        warn(warning)
    if explanation.why_not:
        _say_why_not(explanation.why_not, everything)
    if everything or not explanation.why_not:
        _say_fired(explanation, everything)
        _say_advisors(explanation)
        misses = [miss for miss in explanation.not_fired if everything or not miss.library]
        _say_not_fired(misses, everything)


def _heading(text: str) -> None:
    say("\n", (text, "bold underline"))


def _location(rule: Firing | Miss) -> str:
    """Return `file:line`. A shipped file is shown by name, and the JSON has its full path."""
    path = Path(rule.file)
    return f"{path.name if is_shipped(path) else rule.file}:{rule.line}"


def say_facts(facts: Sequence[FinalFact]) -> None:
    _heading("Facts")
    for each in sorted(facts, key=lambda each: each.relation):
        origin = f"from {each.rule}, firing {each.made_by}" if each.rule else "given"
        say(f"  {each.fact}  ", (origin, "dim"))


def _say_fired(explanation: Explanation, everything: bool) -> None:
    fired = explanation.fired
    if everything:
        _section("Fired", fired, True)
        return
    fired = tuple(firing for firing in fired if not firing.earlier)
    chain = explanation.chain[:_MAX_FIRINGS]
    numbers = {firing.number for firing in chain}
    others = [firing for firing in fired if firing.number not in numbers and not firing.library]
    room = _MAX_FIRINGS - len(chain)
    shown = others if len(others) <= room else [] if chain else others[:room]
    _section("Why", chain, False)
    _section("Also fired" if chain else "Fired", shown, False)
    if hidden := len(fired) - len(chain) - len(shown):
        rules = Counter(firing.rule for firing in others[len(shown) :])
        names = _names([f"{rule} ({n})" if n > 1 else rule for rule, n in rules.items()])
        whose = f": {names}" if names else " of library rules"
        if names and (library := hidden - rules.total()):
            whose += f", and {library:,} of library rules"
        more = count(hidden, "more firing" if chain or shown else "firing")
        say((f"  {more}{whose}; --all shows them", "dim"))


def _section(heading: str, fired: Sequence[Firing], everything: bool) -> None:
    if fired:
        _heading(heading)
    _say_firings(fired, everything)


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + more


def _say_firings(fired: Sequence[Firing], everything: bool) -> None:
    for _, run in groupby(fired, lambda firing: (firing.rule, firing.file)):
        firings = list(run)
        first = firings[0]
        say("  ", (first.rule, "bold cyan"), (f"  {_location(first)}  ", "dim"), first.comment)
        for firing in firings:
            effects, bindings = firing.effects_in_words, assignments(firing.bindings)
            if not everything:
                effects = shortened(" ".join(effects.split()), 2 * _WIDEST_VALUES)
                bindings = "" if firing.library else shortened(bindings, _WIDEST_VALUES)
            say(
                (f"  {firing.number:>4}  ", "dim"),
                bindings and f"{bindings}  ",
                (f"=> {effects}", "green"),
            )
            for fact, source in zip(firing.facts if everything else (), firing.made_by):
                origin = f"from firing {source}" if source else "given"
                say((f"          {fact}  {origin}", "dim"))
            for derivation in firing.derivations:
                say((f"          {derivation}", "dim"))
                for each in derivation.fired if everything else ():
                    say(
                        (
                            f"            {each.rule}  {_location(each)}  {each.effects_in_words}",
                            "dim",
                        )
                    )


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
    is_long = len(misses) > _MAX_MISSES and not everything
    lower = [miss.rule for miss in misses if is_long and miss.below_the_deciding_tier]
    if misses:
        _heading("Did not fire")
    _say_misses([m for m in misses if not (is_long and m.below_the_deciding_tier)], everything)
    if lower:
        say("  Skipped, because a rule of higher salience had decided: ", (_names(lower), "cyan"))


def _say_misses(misses: Sequence[Miss], everything: bool, most: int = _MAX_MISSES) -> None:
    shown = misses if everything or len(misses) <= most + 1 else misses[:most]
    for miss in shown:
        say("  ", (miss.rule, "cyan"), (f"  {_location(miss)}  ", "dim"), miss.reason_in_words)
        for fact in miss.nearest if everything else miss.unnamed_nearest[:1]:
            say((f"        nearest: {fact}", "dim"))
        for line in miss.lines_about_later:
            say((f"        {line}", "dim"))
    if rest := [miss.rule for miss in misses[len(shown) :]]:
        say((f"  Also {_names(rest)}; --all says why", "dim"))


def _say_why_not(why_not: WhyNot, everything: bool) -> None:
    say((f"Why not {why_not.move}? ", "bold"), why_not.verdict)
    for heading, firings in (("For", why_not.spoke_for), ("Against", why_not.spoke_against)):
        _heading(f"{heading} {why_not.move}")
        shown = firings if everything else firings[:_MAX_FIRINGS]
        _say_firings(shown, False)
        if not firings:
            say(("  no rule", "dim"))
        elif len(shown) < len(firings):
            say((f"  {count(len(firings) - len(shown), 'more firing')}; --all shows them", "dim"))
    if why_not.would_choose:
        _heading(f"Would have chosen {why_not.move}")
    _say_misses(why_not.would_choose, everything, 3 * _MAX_MISSES)
