"""Notice a rule base that leaves its moves to its last resort, or to chance."""

from collections.abc import Mapping

from expert.language.builtins import KEYBOARD
from expert.language.program import Program
from expert.language.verbs import WEIGHING
from expert.play.agent import Agent
from expert.support.text import count

_NEARLY_ALL = 0.9
_FEWEST_MOVES = 20


def silence_error(agent: Agent, answered: int, moves: int) -> str:
    """Why a mapped program that plays alone has no results of its own, if it has none."""
    if answered or not moves or len(agent.stages) > 1 or not _is_mapped(agent):
        return ""
    return (
        f"the program answered in none of its {count(moves, 'turn')}, so all its moves were "
        "random; expert explain shows why its rules do not fire"
    )


def silence_warning(agent: Agent, answered: int, moves: int) -> str:
    """A few moves are always left over in a game with forced passes."""
    if not _is_mapped(agent) or answered >= _NEARLY_ALL * moves:
        return ""
    rest = "left to the next stage" if len(agent.stages) > 1 else "picked at random"
    return f"the program made {answered:,} of {count(moves, 'move')}, and the others were {rest}"


def _readers(program: Program) -> set[str]:
    calls = ((rule, each.called) for rule in program.rules for each in program.reach(rule))
    return {rule.name for rule, called in calls if not called.isdisjoint(KEYBOARD)}


def _is_mapped(agent: Agent) -> bool:
    """Only the answers of the first stage are counted."""
    return any(each is agent.stages[0][1] and each.program.listeners for each in agent.rule_stages)


def fallback_warning(program: Program, decided: Mapping[str, int], moves: int) -> str:
    """`decided` counts the moves on which only one rule voted, of `moves` in all."""
    voters = {r.name: r.rule.salience or 0 for r in program.rules if r.rule and program.can_vote(r)}
    if program.listeners:  # A rule that reads the keyboard asserts the opponent's move.
        for reader in _readers(program):
            voters.pop(reader, None)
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
