"""Notice a rule base whose last resort makes nearly every move."""

from collections.abc import Mapping

from expert.language.program import Program

_NEARLY_ALL = 0.9
_FEWEST_MOVES = 20


def fallback_warning(program: Program, decided: Mapping[str, int], moves: int) -> str:
    """`decided` counts the moves that each rule made, of `moves` in all."""
    speakers = {r.name: r.rule.salience or 0 for r in program.rules if r.rule and program.speaks(r)}
    name = max(decided, key=decided.__getitem__, default="")
    is_last_resort = len(speakers) > 1 and speakers.get(name) == min(speakers.values())
    if moves < _FEWEST_MOVES or not is_last_resort or decided[name] < _NEARLY_ALL * moves:
        return ""
    warning = f"the fallback rule {name} made {decided[name]:,} of {moves:,} moves"
    if program.host and program.listeners and not program.host.has_input:
        return f"{warning}; if the program runs its own game loop, give its mapping whole_game"
    return f"{warning}, so the other rules hardly ever apply"
