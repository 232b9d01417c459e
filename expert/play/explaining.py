"""Puts a decision and the traces of its rule stages into words."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from expert.bridge.data import Firing, Miss
from expert.bridge.explain import text
from expert.games.game import Game
from expert.play.decision import Decision, Explanation
from expert.play.rules import RuleStage
from expert.play.stage import Stage
from expert.support.text import count


def explain(
    game: Game[Any],
    stages: Sequence[tuple[str, Stage]],
    ties: str,
    state: Any,
    seed: int,
    decision: Decision,
    why_not: str | None,
) -> Explanation:
    fired: list[Firing] = []
    not_fired: list[Miss] = []
    would_choose: list[Miss] = []
    reason = "no rule spoke" if isinstance(stages[0][1], RuleStage) else "no stage had a preference"
    dropped, asked, moves = "", [], game.moves(state)
    for (name, stage), (_, advice) in zip(stages, decision.stages):
        firings: Sequence[Firing] = ()
        if isinstance(stage, RuleStage):
            trace = stage.trace(state, moves, seed, why_not)
            firings = trace.fired
            fired += [firing.after(len(fired)) for firing in firings]
            not_fired += trace.not_fired
            would_choose += trace.would_choose
            # The trace knows which rule set a `chosen` slot, which a plain run does not.
            warnings = stage.warnings(state, [vote for each in firings for vote in each.votes])
            advice = structs.replace(advice, warnings=warnings or advice.warnings)
        if name == decision.by:
            reason = text.because(firings, decision.move) or advice.note or f"{name} kept it"
            reason = reason if firings or not advice.note else f"{name}: {advice.note}"
            if len(game.moves(state)) == 1 and not text.because(firings, decision.move):
                reason = "it is the only legal move"
        if why_not and why_not in moves and why_not not in advice.keep:
            dropped = text.verdict(name, why_not, advice.keep[0], advice.values, firings)
        asked.append((name, advice))
        moves = [move for move in moves if move in advice.keep]

    draw = "the first of" if ties == "first" else "picked at random from"
    tie = f", {draw} {count(len(moves), 'equal move')}" if len(moves) > 1 else ""
    answer = text.why_not(why_not, decision.move, dropped, fired, would_choose) if why_not else None
    summary = f"Plays {decision.move}{tie}: {reason.rstrip('.')}."
    fields: dict[str, Any] = structs.asdict(decision) | {"stages": tuple(asked)}
    return Explanation(
        **fields, summary=summary, fired=tuple(fired), not_fired=tuple(not_fired), why_not=answer
    )
