"""Notice a rule base whose last resort makes nearly every move."""

from collections.abc import Mapping

from expert.language.program import Program
from expert.language.verbs import WEIGHING

_NEARLY_ALL = 0.9
_FEWEST_MOVES = 20


def fallback_warning(program: Program, decided: Mapping[str, int], moves: int) -> str:
    """`decided` counts the moves on which only one rule voted, of `moves` in all."""
    voters = {r.name: r.rule.salience or 0 for r in program.rules if r.rule and program.can_vote(r)}
    name = max(decided, key=decided.__getitem__, default="")
    others = [salience for other, salience in voters.items() if other != name]
    rules = (each for rule in program.rules if rule.name == name for each in program.reach(rule))
    is_weight = any(each.called & WEIGHING for each in rules)
    # Student programs often leave the order to CLIPS, so there an equal salience counts as last.
    margin = 0 if program.listeners else 1
    is_last_resort = bool(others) and voters.get(name, 10_001) + margin <= min(others)
    is_last_resort &= not is_weight
    if moves < _FEWEST_MOVES or not is_last_resort or decided[name] < _NEARLY_ALL * moves:
        return ""
    warning = f"the fallback rule {name} made {decided[name]:,} of {moves:,} moves"
    if program.host and program.listeners and not program.host.has_input:
        return f"{warning}; if the program runs its own game loop, give its mapping whole_game"
    return f"{warning}, so the other rules hardly ever apply"
