"""Say what a search expects, and why the lines of the other moves are worse."""

from collections.abc import Sequence

from expert.engine.lines import LOSS, WIN, ExpectedLine
from expert.engine.votes import Rival
from expert.explain.data import Statement
from expert.explain.line_sections import RESULTS
from expert.explain.searched import SearchedStage
from expert.support.text import amount_text, line_text, listed, moves_text

_MOST_MOVES_NAMED = 7
_LONGEST_LINE = 12


def expectation(line: ExpectedLine) -> str:
    """The words that follow the move that is played."""
    return f", expecting {_shortened(line.names[1:])}" if line.moves[1:] else ""


def ending(line: ExpectedLine) -> str:
    """What the line comes to, if it ends the game."""
    if line.result is None:
        return ""
    if len(line.moves) == 1:
        return f"it {RESULTS[line.result]} at once"
    if not line.result:
        return "that ends in a draw"
    if line.result == LOSS:
        return f"it loses against the best replies{_way_out(line.assumes)}"
    if line.assumes:
        return f"it wins, unless the opponent escapes by {_pruned(line.assumes)}"
    return "it wins, whatever the opponent does"


def main_rival(stage: SearchedStage, rivals: Sequence[Rival]) -> Rival:
    """Of the rivals that the search dropped, the one that it overruled, or else the closest."""
    overruled = stage.overruled(rivals[0].played)
    return next((each for each in rivals if each.move == overruled), rivals[0])


def subject(stage: SearchedStage, rival: Rival) -> str:
    """The move whose line the rival's main reason is about."""
    row = rival.rules[0]
    if rival.has_other_priority and stage.scorecard.rows[row].get(rival.move, 0) < 0:
        return str(rival.move)
    return stage.subject(rival, row)


def about_rivals(stage: SearchedStage, rivals: Sequence[Rival]) -> list[Statement]:
    """`rivals` are those that the search dropped, the closest first."""
    played = rivals[0].played
    lines = stage.lines
    statements = []
    others = list(rivals)
    if stage.overruled(played):
        rival = main_rival(stage, rivals)
        others.remove(rival)
        first_look = (amount_text(stage.first_look[move]) for move in (rival.move, played))
        remark = f"which looks better at first ({' against '.join(first_look)})"
        statements.append(_statement(f"Not {stage.name_of(rival.move)}, {remark}", stage, rival))
    if lines[played].result == WIN:
        return statements
    if others and others[0] is rivals[0]:
        rival = others.pop(0)
        is_closest = len(rivals) > 1 and len(stage.kept) == 1
        opening = f"Not {stage.name_of(rival.move)}{', the closest' if is_closest else ''}"
        if rival.reason == "priority":
            opening += f" ({_totals(stage, rival)})"
        statements.append(_statement(opening, stage, rival))
    losing = [lines[each.move] for each in others if lines[each.move].result == LOSS]
    if losing and lines[played].result != LOSS:
        statements.append(_about_losses(losing))
    return statements


def verdict(stage: SearchedStage, rival: Rival) -> str:
    """The answer to a question about a move that the search dropped."""
    if rival.reason == "proved":
        words = reason(stage, rival)
        return f"{words[0].upper()}{words[1:]}."
    opening = f"It has {_totals(stage, rival)} for {stage.name_of(rival.played)}"
    return str(_statement(opening, stage, rival))


def reason(stage: SearchedStage, rival: Rival, them: str = "it") -> str:
    """Why the rival's line is worse than that of the move that it lost to."""
    line = stage.lines[rival.move]
    better = stage.lines[rival.played]
    winner = stage.name_of(rival.played)
    if line.result == LOSS:
        sooner = f", sooner than after {winner}" if better.result == LOSS else ""
        if len(line.moves) == 1:
            return "it loses at once"
        return f"{_after(line)}the opponent wins{sooner}{_way_out(line.assumes)}"
    if line.result == WIN:
        return f"the win that the search found after it is slower than that after {winner}"
    if better.result == WIN:
        return f"the search found no win after it, and it found one after {winner}"
    if line.result == 0:
        return f"{_after(line)}the game ends in a draw, which counts as 0"
    if line.discount:
        fall = f"the best searched move fell by {amount_text(-line.discount)}"
        return f"the search had no positions left for {them}, and {fall}"
    if not rival.rules:
        return "only the rounding of its sum differs"
    rule = rival.rules[0]
    amounts = stage.scorecard.rows[rule]
    own = amounts.get(rival.move, 0)
    theirs = amounts.get(rival.played, 0)
    effect = f"counts {'more ' if theirs < 0 else ''}against {them}"
    if own >= 0:
        effect = f"gives {them} less"
    return f"{_after(line)}{rule} {effect} ({amount_text(own)} against {amount_text(theirs)})"


def _statement(opening: str, stage: SearchedStage, rival: Rival) -> Statement:
    line = stage.lines[rival.move]
    names_a_rule = rival.rules and line.result is None and not line.discount
    comment = stage.comment(rival.rules[0]) if names_a_rule else ""
    return Statement(f"{opening}: {reason(stage, rival)}", comment)


def _totals(stage: SearchedStage, rival: Rival) -> str:
    totals = (stage.scorecard.total(move) for move in (rival.move, rival.played))
    return " against ".join(map(amount_text, totals))


def _about_losses(lines: Sequence[ExpectedLine]) -> Statement:
    names = [line.names[0] for line in lines]
    if len(names) > _MOST_MOVES_NAMED:
        names[_MOST_MOVES_NAMED - 2 :] = [f"{len(names) - _MOST_MOVES_NAMED + 2:,} more"]
    rules = list(dict.fromkeys(rule for line in lines for rule in line.assumes))
    loses = "it loses" if len(lines) == 1 else "these moves lose"
    return Statement(f"Not {moves_text(names)}: {loses} against the best replies{_way_out(rules)}")


def _after(line: ExpectedLine) -> str:
    """The words that lead up to whatever holds at the end of the line."""
    rest = line.names[1:]
    if not rest:
        return ""
    if line.is_own[1]:
        return f"after {_shortened(rest)}, "
    then = f"after {_shortened(rest[1:])}, " if rest[1:] else "then "
    return f"the opponent would answer {rest[0]}, and {then}"


def _way_out(rules: Sequence[str]) -> str:
    return f", unless {_pruned(rules)} is a way out" if rules else ""


def _pruned(rules: Sequence[str]) -> str:
    return f"a move that {listed(rules, 'or')} ruled out"


def _shortened(names: Sequence[str]) -> str:
    if len(names) > _LONGEST_LINE:
        names = [*names[: _LONGEST_LINE - 4], "...", *names[-3:]]
    return line_text(names)
