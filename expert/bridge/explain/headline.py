"""Say in a few sentences why a move beat its rivals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from expert.bridge.explain.data import Statement
from expert.bridge.explain.stages import RecordedStage
from expert.bridge.scorecard import Rival
from expert.support.text import amount_text, count, listed

_MOST_MOVES_NAMED = 7


class Group(NamedTuple):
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
        if rival.reason == "priority":
            return card.differences(rival.played, rival.move).get(self.rule, 0) - rival.margin
        return card.total(rival.move) - card.total(rival.played)

    @property
    def strongest(self) -> Rival:
        return max(self.rivals, key=self.lead)

    def firings(self) -> tuple[int, ...]:
        """The numbers of the rule's firings for the move that it is about."""
        steps = self.stage.steps(self.rule, self.strongest.move if self.is_penalty else self.played)
        steps = steps[:1] if self.rivals[0].reason == "choose" else steps
        return tuple(self.stage.earlier + step.number for step in steps)

    @property
    def played(self) -> str:
        return str(self.rivals[0].played)

    def reason(self) -> str:
        first, name = self.rivals[0], self.rule or self.stage.short_name
        them = "it" if len(self.rivals) == 1 else "these moves"
        if first.reason == "advisor":
            return f"{name} dropped {them}"
        if first.reason == "choose":
            return f"{name} chose {self.stage.name_of(self.played)}"
        if first.reason == "avoid":
            return f"{name} avoids {them}"
        if not self.rule:
            return "only the rounding of its sum differs"
        if not self.is_penalty:
            return f"{name} favours {self.stage.name_of(self.played)}"
        is_shared = self.stage.scorecard.rows[self.rule].get(self.played, 0) < 0
        return f"{name} counts {'more ' if is_shared else ''}against {them}"


def group_of(rival: Rival, stage: RecordedStage) -> Group:
    rule = next(iter(rival.rules), "")
    return Group(stage, rule, bool(rule) and stage.subject(rival, rule) == rival.move, [rival])


def groups_of(rivals: Sequence[Rival], dropped_by: Mapping[str, RecordedStage]) -> list[Group]:
    """The main reason comes first: without it a rival would lead by most. The closest is next."""
    found: dict[tuple[object, ...], Group] = {}
    for rival in rivals:
        if stage := dropped_by.get(rival.move):
            own = group_of(rival, stage)
            group = found.setdefault((stage, rival.reason, own.rule, own.is_penalty), own)
            if group is not own:
                group.rivals.append(rival)
    groups = list(found.values())
    if not groups:
        return []
    last_stage = (group for group in groups if group.stage is groups[0].stage)
    main = max(last_stage, key=lambda group: group.lead(group.strongest))
    return [main, *(group for group in groups if group is not main)]


class Headline(NamedTuple):
    statements: tuple[Statement, ...]
    firings: tuple[int, ...] = ()  # The numbers of those of the main reason.
    opens_with_reason: bool = True


def headline_of(
    move: str,
    rivals: Sequence[Rival],
    dropped_by: Mapping[str, RecordedStage],
    stages: Sequence[RecordedStage],
    decider: RecordedStage | None,
    ties: str,
) -> Headline:
    """`decider` is the stage that had the last word, even if it dropped no move."""
    groups = groups_of(rivals, dropped_by)
    last = groups[0].stage if groups else decider
    reason, rule, groups = _opening_reason(move, last, groups) if last else ("", "", groups)
    if not reason and not groups:
        reason = _no_reason(stages) if rivals else "it is the only legal move"
    comment, firings = "", groups[0].firings() if groups else ()
    if rule and last:
        steps = last.steps(rule, move)[: 1 if move in last.scorecard.choosers else None]
        comment, firings = last.comment(rule), tuple(last.earlier + step.number for step in steps)
    opening = f"Plays {stages[0].name_of(move)}"
    if tied := sum(each.reason == "tie" for each in rivals):
        how = "the first of" if ties == "first" else "picked at random from"
        opening += f", {how} {count(tied + 1, 'equal move')}"
    first = Statement(f"{opening}: {reason}" if reason else opening, comment)
    return Headline((first, *(_about_rivals(g, rivals) for g in groups)), firings, bool(reason))


def _opening_reason(
    move: str, last: RecordedStage, groups: list[Group]
) -> tuple[str, str, list[Group]]:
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
        words = f"{last.name}: {last.advice.note}" if last.advice.note else f"{last.name} kept it"
        return words, "", [group for group in groups if group.stage is not last]
    is_alone = len(groups) == len(last.scorecard.rows) == 1
    if is_alone and groups[0].rule and not groups[0].is_penalty:
        return f"{groups[0].rule} gave it the highest priority", groups[0].rule, []
    column = last.scorecard.column(move)
    if column and not groups and last.trace and last.trace.outcome.turn.moves is None:
        rule = max(column, key=column.__getitem__)  # It beat the moves that no rule named.
        return f"{rule} gave it the highest priority", rule, []
    return "", "", groups


def _no_reason(stages: Sequence[RecordedStage]) -> str:
    if any(stage.scorecard.rows for stage in stages):
        return "the rules rate all moves the same"
    return "no rule voted" if stages[0].trace else "no stage had a preference"


def _about_rivals(group: Group, rivals: Sequence[Rival]) -> Statement:
    """`rivals` are all of them, the closest first."""
    moves, name = {each.move for each in group.rivals}, group.stage.name_of
    in_order = [move for move in group.stage.scorecard.chosen if move in moves] or list(moves)
    closest = next(each for each in rivals if each.reason != "tie")
    if len(moves) == len(rivals) > 2:
        subject = f"the other {len(moves):,} moves"
    elif len(moves) > _MOST_MOVES_NAMED:
        named = [name(each.move) for each in group.rivals[: _MOST_MOVES_NAMED - 2]]
        subject = _either([*named, f"{len(moves) - len(named):,} more"])
    else:
        subject = _either(list(map(name, in_order)))
    if closest is group.rivals[0] and closest.reason == "priority":
        card = group.stage.scorecard
        own, best = (amount_text(card.total(move)) for move in (closest.move, closest.played))
        if len(moves) > 1:
            subject += f" (the closest is {name(closest.move)}, with {own} against {best})"
        else:
            subject += f"{', the closest' if len(rivals) > 1 else ''} ({own} against {best})"
    reason = group.reason()
    if len(moves) == len(rivals) > 2:
        reason = reason.replace(" these moves", " them")
    if closest is group.rivals[0] and len(moves) == 1:
        reason += _helpers(closest)
    return Statement(f"Not {subject}: {reason}", group.comment)


def why_it_lost(rival: Rival, stage: RecordedStage | None, played: str) -> str:
    """`stage` dropped the rival, unless it was in the tie. `played` is the winner's name."""
    if not stage:
        return f"It tied with {played}."
    if rival.reason == "avoid":
        return f"{listed(rival.rules)} avoided it."
    if rival.reason == "choose":
        return f"{listed(rival.rules)} chose {played}."
    values, name = stage.advice.values, stage.short_name
    if rival.reason == "priority":
        values = {move: stage.scorecard.total(move) for move in (rival.move, rival.played)}
    if rival.move not in values or rival.played not in values:
        return f"{name} kept {played}, but not this move."
    own, best = amount_text(values[rival.move]), amount_text(values[rival.played])
    if rival.reason == "advisor":
        return f"{name} rates it at {own}, and rates {played} at {best}."
    group = group_of(rival, stage)
    reason = group.reason() + _helpers(rival)
    return str(Statement(f"It has {own} against {best} for {played}: {reason}", group.comment))


def _helpers(rival: Rival) -> str:
    """The other reasons, where the main one would not be enough."""
    others = list(rival.rules[1:]) if rival.reason == "priority" else []
    if len(others) > 2:
        others[1:] = [f"{len(others) - 1} more rules"]
    return f", with help from {listed(others)}" if others else ""


def _either(moves: Sequence[str]) -> str:
    """Commas cannot part moves that hold commas."""
    if len(moves) > 2 and any("," in move for move in moves):
        return f"{'; '.join(moves[:-1])} or {moves[-1]}"
    return listed(moves, "or")
