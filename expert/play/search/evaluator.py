"""A rule base as the evaluation of a search, for both sides."""

import math
from collections.abc import Hashable, Mapping, Sequence
from time import monotonic
from typing import Any, TypeAlias

from expert.engine.lines import Evaluation
from expert.engine.outcome import Outcome
from expert.engine.votes import Scorecard
from expert.games.game import History
from expert.language.program import Program
from expert.language.syntax.values import Fact
from expert.language.usage import Construct
from expert.language.verbs import AVOIDING, CHOOSING, WEIGHING
from expert.play.rule_stage import RuleStage
from expert.play.search.tree import Branch
from expert.support.errors import RuleError

Way: TypeAlias = Sequence[Branch[Evaluation]]  # The moves from the root to a position.
Priorities: TypeAlias = Mapping[str, float | None]


class RuleEvaluator:
    """It serves one search. All its runs share the time limit of one decision."""

    def __init__(
        self, stage: RuleStage, seed: int, history: History, lowest_salience: float, started: float
    ) -> None:
        self._stage = stage
        self._game = stage.game
        self._seed = seed
        self._history = history
        self._lowest_salience = lowest_salience
        self._started = started

    def key(self, state: Any, way: Way) -> Hashable:
        """A position is a different one to rules that remember something else about it."""
        key = self._game.transposition_key(state)
        if not self._stage.memory:
            return key
        return key, *(tuple(map(str, self._left_on(way, seat) or ())) for seat in (0, 1))

    def evaluate(self, state: Any, way: Way) -> tuple[Priorities, Evaluation]:
        stage = self._stage
        try:
            outcome = stage.run(
                state,
                self._game.moves(state),
                self._seed,
                memory=self._memory(state, way) if stage.memory else (),
                spent=monotonic() - self._started,
            )
        except RuleError as error:
            moves = (self._game.displayed_move_name(b.parent.state, b.move) for b in way)
            error.message += f"\n  while searching the line {' '.join(moves)}"
            raise
        return priorities_of(outcome, self._lowest_salience), evaluation_of(stage, outcome)

    def _memory(self, state: Any, way: Way) -> Sequence[Fact]:
        """The opponent remembers what these rules would, had they played its seat so far."""
        left = self._left_on(way, self._game.to_move(state))
        if left is not None:
            return left
        history = [*self._history, *((each.parent.state, each.move) for each in way)]
        return self._stage.recall(state, history, self._seed)

    def _left_on(self, way: Way, seat: int) -> Sequence[Fact] | None:
        """What the seat's last turn in the search has left, if it has had one."""
        assert self._stage.memory
        for branch in reversed(way):
            if branch.parent.player == seat:
                left = branch.parent.detail.memory_after
                return self._stage.memory.with_last_move(left, branch.move)
        return None


def priorities_of(outcome: Outcome, lowest_salience: float) -> Priorities:
    """The moves that `choose` and `avoid` leave. A choice that ended the voting has no value."""
    avoided = {vote.move for vote in outcome.votes if vote.verb in AVOIDING}
    chosen = {vote.move for vote in outcome.votes if vote.verb in CHOOSING}
    allowed = outcome.chosen
    if avoided:
        allowed = {move: value for move, value in allowed.items() if move not in avoided} or allowed
    moves = [move for move in allowed if move in chosen] if chosen else ()
    if not moves:
        return allowed
    if outcome.cutoff_salience is not None and outcome.cutoff_salience > lowest_salience:
        return dict.fromkeys(moves)
    card = Scorecard(outcome.votes, outcome.chosen)
    return {move: card.total(move) for move in moves}


def evaluation_of(stage: RuleStage, outcome: Outcome) -> Evaluation:
    turn = outcome.turn
    return Evaluation(
        position=turn.position or "",
        votes=outcome.votes,
        memory=turn.memory,
        memory_after=stage.rule_base.memory_after(outcome) if stage.memory else (),
        calls=turn.calls,
    )


def lowest_weighing_salience(program: Program) -> float:
    """A `choose` above this salience stops the run before the priorities are complete."""
    saliences = [
        -math.inf if each.rule.salience is None else each.rule.salience
        for each in program.rules
        if each.rule and _may_weigh(program, each)
    ]
    return min(saliences, default=-math.inf)


def _may_weigh(program: Program, rule: Construct) -> bool:
    if program.sets_chosen:
        return program.can_vote(rule)
    return any(not WEIGHING.isdisjoint(each.called) for each in program.reach(rule))
