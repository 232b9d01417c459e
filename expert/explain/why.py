"""Say why a move beat its rivals, or what a run without moves concluded."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from expert.engine.outcome import FactRecord, Vote
from expert.engine.votes import Rival
from expert.explain import why_line
from expert.explain.data import (
    Firing,
    Miss,
    MoveAnswer,
    Statement,
    Table,
    chain_behind,
)
from expert.explain.searched import SearchedStage
from expert.explain.trace import RecordedStage, Trace
from expert.support.text import amount_text, chance_text, count, listed, moves_text

_MOST_MOVES_NAMED = 7
_MOST_RIVALS_IN_A_TABLE = 7
_MOST_FACTS_NAMED = 5


class Headline(NamedTuple):
    statements: tuple[Statement, ...]
    firings: tuple[int, ...] = ()  # The numbers of those of the main reason.
    opens_with_reason: bool = True
    is_behind: bool = False  # A move with a higher priority lost the draw.
    searched_rival: str = ""  # The move whose line a search gives as the main reason.


class FinalDraw(NamedTuple):
    """How the move is picked from those that the last stage kept."""

    ties: str
    temperature: float
    chances: Mapping[str, float]


NO_VOTES = Headline((Statement("No rule voted for any move"),))


# Why this move?


class _RivalGroup(NamedTuple):
    """Rivals that lost for the same main reason, closest first."""

    stage: RecordedStage
    rule: str  # It is empty for an advisor.
    is_penalty: bool  # Whether the rule is about the rivals, and not about the played move.
    rivals: list[Rival]

    @property
    def comment(self) -> str:
        return self.stage.comment(self.rule)

    def lead(self, rival: Rival) -> float:
        """How far a rival would be ahead without the rule."""
        card = self.stage.scorecard
        if rival.has_other_priority:
            return card.differences(rival.played, rival.move).get(self.rule, 0) - rival.margin
        return card.total(rival.move) - card.total(rival.played)

    @property
    def strongest(self) -> Rival:
        return max(self.rivals, key=self.lead)

    def firings(self, *asked: str) -> tuple[int, ...]:
        """The numbers of the rule's firings, first for the moves in question."""
        move = self.strongest.move if self.is_penalty else self.played
        numbers = self.stage.firing_numbers(self.rule, move)
        if self.rivals[0].has_other_priority:
            first = (n for each in asked for n in self.stage.firing_numbers(self.rule, each))
            return tuple(dict.fromkeys([*first, *numbers]))
        return numbers[:1] if self.rivals[0].reason == "choose" else numbers

    @property
    def played(self) -> str:
        return str(self.rivals[0].played)

    def reason(self, them: str) -> str:
        """`them` is the word for the rivals."""
        first = self.rivals[0]
        name = self.rule or self.stage.short_name
        if first.reason == "advisor":
            return f"{name} dropped {them}"
        if first.reason == "choose":
            return f"{name} chose {self.stage.name_of(self.played)}"
        if first.reason == "avoid":
            return f"{name} avoids {them}"
        if isinstance(self.stage, SearchedStage):
            return why_line.reason(self.stage, first, them)
        if not self.rule:
            return "only the rounding of its sum differs"
        if not self.is_penalty:
            return f"{name} favours {self.stage.name_of(self.played)}"
        is_shared = self.stage.scorecard.rows[self.rule].get(self.played, 0) < 0
        return f"{name} counts {'more ' if is_shared else ''}against {them}"


def _group_of(rival: Rival, stage: RecordedStage) -> _RivalGroup:
    rule = next(iter(rival.rules), "")
    return _RivalGroup(
        stage, rule, bool(rule) and stage.subject(rival, rule) == rival.move, [rival]
    )


def _groups_of(
    rivals: Sequence[Rival], dropped_by: Mapping[str, RecordedStage]
) -> list[_RivalGroup]:
    """The main reason comes first: without it a rival would lead by most. The closest is next."""
    found: dict[tuple[object, ...], _RivalGroup] = {}
    for rival in rivals:
        if stage := dropped_by.get(rival.move):
            key = _group_of(rival, stage)
            group = found.setdefault((stage, rival.reason, key.rule, key.is_penalty), key)
            if group is not key:
                group.rivals.append(rival)
    groups = list(found.values())
    if not groups:
        return []
    last_stage = (group for group in groups if group.stage is groups[0].stage)
    main = max(last_stage, key=lambda group: group.lead(group.strongest))
    return [main, *(group for group in groups if group is not main)]


def played(
    move: str,
    rivals: Sequence[Rival],
    dropped_by: Mapping[str, RecordedStage],
    stages: Sequence[RecordedStage],
    *,
    decider: RecordedStage | None,
    draw: FinalDraw,
    verb: str,
) -> Headline:
    """`decider` is the stage that had the last word, even if it dropped no move."""
    searched = _dropped_by_searches(rivals, dropped_by)
    by_search = {each.move for its_rivals in searched.values() for each in its_rivals}
    groups = _groups_of([each for each in rivals if each.move not in by_search], dropped_by)
    last = next((dropped_by[each.move] for each in rivals if each.move in dropped_by), decider)
    is_drawn = any(each.reason == "draw" for each in rivals)
    standings = [found for stage in stages if (found := _standing(move, rivals, stage, is_drawn))]
    reason = rule = comment = ""
    if last:
        has_standing = bool(last.lines) or any(each.group.stage is last for each in standings)
        reason, rule, groups = _opening_reason(move, last, groups, has_standing)
    line = next((stage.lines[move] for stage in reversed(stages) if stage.lines), None)
    ending = why_line.ending(line) if line else ""
    if not (reason or groups or standings or searched or ending):
        reason = _no_reason(stages) if rivals else "it is the only legal move"
    firings = groups[0].firings(move) if groups else ()
    if is_drawn:
        firings = standings[-1].group.firings(move)
    if rule and last:
        comment = last.comment(rule)
        firings = last.firing_numbers(rule, move)
        if move in last.scorecard.choosers:
            firings = firings[:1]
    opening = f"{verb} {stages[0].name_of(move)}"
    if others := sum(each.reason in ("tie", "draw") for each in rivals):
        opening += f", {_how_it_was_picked(move, others + 1, draw, is_drawn)}"
    opening += why_line.expectation(line) if line else ""
    reason = ", and ".join(filter(None, (reason, ending)))
    statements = [Statement(f"{opening}: {reason}" if reason else opening, comment)]
    statements += (each.statement for each in standings)
    for stage, its_rivals in searched.items():
        statements += why_line.about_rivals(stage, its_rivals)
    statements += (_about_rivals(group, rivals) for group in groups)
    is_behind = any(each.reason == "draw" and each.margin < 0 for each in rivals)
    headline = Headline(tuple(statements), firings, bool(reason), is_behind)
    if not (isinstance(last, SearchedStage) and last in searched) or is_drawn:
        return headline
    main = why_line.main_rival(last, searched[last])
    if not rule:
        firings = _group_of(main, last).firings(main.move, move)
    return headline._replace(
        firings=firings,
        opens_with_reason=bool(reason) and not last.overruled(move),
        searched_rival=main.move,
    )


def _dropped_by_searches(
    rivals: Sequence[Rival], dropped_by: Mapping[str, RecordedStage]
) -> dict[SearchedStage, list[Rival]]:
    """The rivals that lost by their lines. Each line is a reason of its own."""
    found: dict[SearchedStage, list[Rival]] = {}
    for rival in rivals:
        stage = dropped_by.get(rival.move)
        if isinstance(stage, SearchedStage) and rival.move in stage.lines:
            found.setdefault(stage, []).append(rival)
    return found


def _how_it_was_picked(move: str, moves: int, draw: FinalDraw, are_unequal: bool) -> str:
    chance = f"with a chance of {chance_text(draw.chances[move])}"
    kept = f"{moves:,} moves within the margin" if are_unequal else count(moves, "equal move")
    if draw.temperature:
        return f"drawn {chance} at temperature {draw.temperature:g}"
    if draw.ties == "first":
        return f"the first of {kept}"
    return f"picked at random from {kept}" + (f", {chance}" if are_unequal else "")


def leeway(stage: RecordedStage) -> str:
    """The name of the setting by which a stage keeps moves that are not the best, if it has one."""
    if not stage.trace:
        return ""
    program = stage.trace.program
    return "margin" if program.margin else "temperature" if program.temperature else ""


class _Standing(NamedTuple):
    statement: Statement
    group: _RivalGroup  # The lower of the two moves that it compares.


def _standing(
    move: str, rivals: Sequence[Rival], stage: RecordedStage, is_drawn: bool
) -> _Standing | None:
    """Where a stage kept moves of different priorities, how the played one stands among them."""
    if not leeway(stage):
        return None
    values = stage.advice.values
    kept = (each.move for each in rivals if each.move in stage.kept)
    unequal = [each for each in kept if values[each] != values[move]]
    if not unequal:
        return None
    other = max(unequal, key=values.__getitem__)
    card = stage.scorecard
    own, theirs = (amount_text(card.total(each)) for each in (move, other))
    name = stage.name_of(other)
    if values[other] > values[move]:
        group = _group_of(card.rival(other, move), stage)
        text = f"The highest priority is that of {name} ({theirs} against {own})"
        if not is_drawn:
            text += f", but the {leeway(stage)} kept {stage.name_of(move)} too"
        reason = group.reason(stage.name_of(move))
    elif is_drawn:
        group = _group_of(card.rival(move, other), stage)
        text = f"It has the highest priority ({own} against {theirs} for {name})"
        reason = group.reason(name)
    else:
        return None
    return _Standing(Statement(f"{text}: {reason}", group.comment), group)


def without_a_move(unit: str, fired: Sequence[Firing]) -> Headline:
    """`fired` are the firings about this unit. If it has votes, all its moves were avoided."""
    voters = [each for each in fired if any(vote.avoids for vote in each.votes)]
    if not voters:
        return Headline((Statement(f"Gives no move to {unit}: no rule voted on one"),))
    text = f"Gives no move to {unit}: each one that the rules named was avoided"
    return Headline((Statement(text),), tuple(each.number for each in voters))


def _opening_reason(
    move: str, last: RecordedStage, groups: list[_RivalGroup], has_standing: bool
) -> tuple[str, str, list[_RivalGroup]]:
    """Words for the first sentence, the rule that they name, and the groups that remain."""
    choosers = last.scorecard.choosers
    if move in choosers:
        rule = next(iter(choosers[move]))
        remaining = [
            group._replace(rivals=left)
            for group in groups
            if (left := [r for r in group.rivals if group.stage is not last or r.move in choosers])
        ]
        return f"{rule} chose it", rule, remaining
    if not last.trace and (groups or len(last.kept) > 1):
        note = last.advice.note
        phrase = f"{last.name} says {note}" if note else f"{last.name} kept it"
        return phrase, "", [group for group in groups if group.stage is not last]
    if has_standing:  # Another sentence says which priority is the highest.
        return "", "", groups
    is_alone = len(groups) == len(last.scorecard.rows) == 1
    if is_alone and groups[0].rule and not groups[0].is_penalty:
        return f"{groups[0].rule} gave it the highest priority", groups[0].rule, []
    column = last.scorecard.column(move)
    if column and not groups and last.trace and last.trace.outcome.turn.moves is None:
        rule = max(column, key=column.__getitem__)  # It beat the moves that no rule named.
        return f"{rule} gave it the highest priority", rule, []
    return "", "", groups


def _no_reason(stages: Sequence[RecordedStage]) -> str:
    if any(stage.lines for stage in stages):
        return "the search rates all moves the same"
    if any(stage.scorecard.rows for stage in stages):
        return "the rules rate all moves the same"
    return "no rule voted" if stages[0].trace else "no stage had a preference"


def _about_rivals(group: _RivalGroup, rivals: Sequence[Rival]) -> Statement:
    """`rivals` are all of them, the closest first."""
    moves = {each.move for each in group.rivals}
    name = group.stage.name_of
    them = "it" if len(moves) == 1 else "these moves"
    in_order = [move for move in group.stage.scorecard.chosen if move in moves] or list(moves)
    closest = next(each for each in rivals if each.reason != "tie")
    if len(moves) == len(rivals) > 2:
        subject = f"the other {len(moves):,} moves"
        them = "them"
    elif len(moves) > _MOST_MOVES_NAMED:
        named = [name(each.move) for each in group.rivals[: _MOST_MOVES_NAMED - 2]]
        subject = moves_text([*named, f"{len(moves) - len(named):,} more"])
    else:
        subject = moves_text(list(map(name, in_order)))
    if closest is group.rivals[0] and closest.reason == "priority":
        card = group.stage.scorecard
        own, best = (amount_text(card.total(move)) for move in (closest.move, closest.played))
        if len(moves) > 1:
            subject += f" (the closest is {name(closest.move)}, with {own} against {best})"
        else:
            subject += f"{', the closest' if len(rivals) > 1 else ''} ({own} against {best})"
    reason = group.reason(them)
    if closest is group.rivals[0] and len(moves) == 1:
        reason += _helpers(closest)
    return Statement(f"Not {subject}: {reason}", group.comment)


def _helpers(rival: Rival) -> str:
    """The other reasons, where the main one would not be enough."""
    others = list(rival.rules[1:]) if rival.reason == "priority" else []
    if len(others) > 2:
        others[1:] = [f"{len(others) - 1} more rules"]
    return f", with help from {listed(others)}" if others else ""


def table_of(
    rivals: Sequence[Rival], dropped_by: Mapping[str, RecordedStage], draw: FinalDraw
) -> Table | None:
    """The played move beside those of these rivals whose priority differs in one stage."""
    rivals = [each for each in rivals if each.has_other_priority]
    if not rivals:
        return None
    closest = rivals[0]
    stage = dropped_by[closest.move]
    rivals = [each for each in rivals if dropped_by[each.move] is stage]
    if isinstance(stage, SearchedStage):
        main = why_line.main_rival(stage, rivals)
    else:
        main = _groups_of(rivals, dropped_by)[0].strongest
    # The rival of the main reason may be far behind, and must not be cut off with the far ones.
    first = [closest] if main is closest else [closest, main]
    rivals = [*first, *(r for r in rivals if r not in first)][:_MOST_RIVALS_IN_A_TABLE]
    card = stage.scorecard
    moves = (closest.played, *(each.move for each in rivals))
    rows = {rule: tuple(row.get(move, 0) for move in moves) for rule, row in card.rows.items()}
    reasons = [rule for each in first for rule in each.rules[:1]]
    reasons += closest.rules
    reasons += (rule for each in rivals for rule in each.rules[:1])

    def effect(rule: str) -> tuple[float, float]:
        row = rows[rule]
        return abs(row[0] - row[1]), max(row) - min(row)

    differing = [rule for rule, row in rows.items() if len(set(row)) > 1]
    differing.sort(key=effect, reverse=True)
    ordered = {rule: rows[rule] for rule in (*reasons, *differing)}
    chances = tuple(draw.chances.get(move, 0) for move in moves)
    is_drawn = closest.reason == "draw" and draw.ties != "first"
    return Table(moves, ordered, tuple(map(card.total, moves)), chances if is_drawn else ())


# Why did that move lose?


def about_rival(
    rival: Rival,
    dropped_by: Mapping[str, RecordedStage],
    stages: Sequence[RecordedStage],
    fired: Sequence[Firing],
    would_choose: tuple[Miss, ...],
    draw: FinalDraw,
) -> MoveAnswer:
    move = rival.move
    stage = dropped_by.get(move)
    winner = stages[0].name_of(rival.played)
    if rival.reason == "choose" and _voters(fired, move, lambda vote: vote.chooses):
        verdict = f"{rival.rules[0]} chose {winner} at a higher salience."
    elif rival.reason == "draw" and stage:
        verdict = _why_it_was_not_drawn(rival, stage, draw)
    else:
        verdict = _why_it_lost(rival, stage, winner)
    group = None
    if stage:
        is_ahead = rival.reason == "draw" and rival.margin < 0
        group = _group_of(stage.scorecard.rival(move, rival.played) if is_ahead else rival, stage)
    return MoveAnswer(
        move=move,
        verdict=verdict,
        spoke_for=_voters(fired, move, lambda vote: vote.favours),
        spoke_against=_voters(fired, move, lambda vote: vote.opposes),
        would_choose=would_choose,
        table=table_of([rival], dropped_by, draw),
        chain=chain_behind(group.firings(move, rival.played), fired) if group else (),
    )


def about_other_move(
    move: str,
    fired: Sequence[Firing],
    would_choose: tuple[Miss, ...],
    *,
    is_played: bool,
    is_candidate: bool,
) -> MoveAnswer:
    """For a move that is the rival of no played one."""
    against = _voters(fired, move, lambda vote: vote.opposes)
    if is_played:
        verdict = "It is the move played."
    elif is_candidate and against:
        verdict = f"{against[0].rule} avoided it."
    else:
        verdict = "No rule voted for it."
    return MoveAnswer(
        move=move,
        verdict=verdict,
        spoke_for=_voters(fired, move, lambda vote: vote.favours),
        spoke_against=against,
        would_choose=would_choose,
    )


def _voters(fired: Sequence[Firing], move: str, test: Callable[[Vote], bool]) -> tuple[Firing, ...]:
    """The firings that cast such a vote on a move."""
    voters = (firing for firing in fired if firing.votes)
    return tuple(f for f in voters if any(vote.move == move and test(vote) for vote in f.votes))


def _why_it_was_not_drawn(rival: Rival, stage: RecordedStage, draw: FinalDraw) -> str:
    winner = stage.name_of(rival.played)
    own, theirs = (amount_text(stage.scorecard.total(move)) for move in (rival.move, rival.played))
    standing = f"It has {own} against {theirs} for {winner}"
    if draw.ties == "first":
        return f"{standing}. Both are within the margin, and {winner} comes first."
    chance = chance_text(draw.chances[rival.move])
    return f"{standing}. It could have been drawn, with a chance of {chance}."


def _why_it_lost(rival: Rival, stage: RecordedStage | None, winner: str) -> str:
    """`stage` dropped the rival, unless it was in the tie. `winner` names the played move."""
    if not stage:
        return f"It tied with {winner}."
    if rival.reason == "avoid":
        return f"{listed(rival.rules)} avoided it."
    if rival.reason == "choose":
        return f"{listed(rival.rules)} chose {winner}."
    if isinstance(stage, SearchedStage):
        return why_line.verdict(stage, rival)
    name = stage.short_name
    values = stage.advice.values
    if rival.reason == "priority":
        values = {move: stage.scorecard.total(move) for move in (rival.move, rival.played)}
    if rival.move not in values or rival.played not in values:
        return f"{name} kept {winner}, but not this move."
    own = amount_text(values[rival.move])
    best = amount_text(values[rival.played])
    if rival.reason == "advisor":
        return f"{name} rates it at {own}, and rates {winner} at {best}."
    group = _group_of(rival, stage)
    reason = group.reason("it") + _helpers(rival)
    verdict = str(Statement(f"It has {own} against {best} for {winner}: {reason}", group.comment))
    if setting := leeway(stage):
        verdict += f" It is further behind the best than the {setting} allows."
    return verdict


# What did a run without moves conclude?


def conclusions(trace: Trace) -> list[FactRecord]:
    """The facts that rules made and left: the host's results, or else those that led no further.

    A rule that only prints a fact does not lead further. The latest comes first.
    """
    records = (record for of_relation in trace.history.values() for record in of_relation)
    left = [each for each in records if each.made_by and not each.ended_by]
    left = [each for each in left if each.fact.relation in trace.rules.config.results] or left
    used = {
        id(r) for step in trace.steps if any(new for _, new in step.changes) for r in step.facts
    }
    final = [each for each in left if id(each) not in used] or left
    return sorted(final, key=lambda each: -(each.made_by or 0))


def concluded(trace: Trace) -> Headline:
    """The headline of a run without moves."""
    found = conclusions(trace)
    if not found:
        fired = f"The run had {count(len(trace.steps), 'firing')}, and left no new fact"
        return Headline((Statement(fired if trace.steps else "No rule fired"),))
    firings = [trace.fired[(each.made_by or 0) - 1] for each in found[:_MOST_FACTS_NAMED]]
    statements: list[Statement] = []
    for each, firing in zip(found, firings):
        text = f"{'Also' if statements else 'Concludes'} {each.fact}, by {firing.rule}"
        if run := trace.earlier_run(firing.number):
            text += f" in run {run}"
        statements.append(Statement(text, firing.comment))
    if len(found) > _MOST_FACTS_NAMED:
        statements.append(Statement(f"And {count(len(found) - _MOST_FACTS_NAMED, 'more fact')}"))
    return Headline(tuple(statements), (firings[0].number,))
