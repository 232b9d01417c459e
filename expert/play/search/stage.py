"""A rule base with `; search:` as a stage. The searched values take the place of its priorities.

An isolated rule base searches in its worker, in one call. A game that the worker cannot load is
searched from the caller, with a call for each position.
"""

import pickle
from collections.abc import Sequence
from functools import cache, partial, reduce
from time import monotonic
from typing import Any, NamedTuple

from msgspec import structs

from expert.engine.decision import Advice
from expert.engine.draw import reach_of
from expert.engine.lines import (
    Evaluation,
    ExpectedLine,
    SearchResult,
    discounted,
    searched_priorities,
)
from expert.engine.outcome import Outcome
from expert.engine.votes import Scorecard
from expert.explain.searched import votes_name_their_rules
from expert.explain.trace import Trace
from expert.games.game import Game, History
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.play.rule_stage import RuleStage
from expert.play.search.evaluator import (
    Priorities,
    RuleEvaluator,
    evaluation_of,
    lowest_weighing_salience,
    priorities_of,
)
from expert.play.search.tree import Branch, Node, SearchTree, assumptions
from expert.process import workers
from expert.process.workers import GRACE_SECONDS
from expert.support.errors import TimeLimitError
from expert.support.python_files import reporting_user_code_errors

OUT_OF_TIME = (
    "the time ran out before the search had opened all its positions, so the move may vary; "
    "lower search, or raise the limit seconds"
)
_LOADING_SECONDS = 60.0
_STAGE = "search"  # The key under which a worker keeps its copy of the stage.
_UNPICKLABLE = (pickle.PickleError, TypeError, AttributeError, ImportError)


class Root(NamedTuple):
    """A position that has had its ordinary decision, from which a search goes on."""

    state: Any
    seed: int
    history: History
    priorities: Priorities
    evaluation: Evaluation
    spent: float  # The seconds that the decision took.


class SearchingStage(RuleStage):
    def __init__(self, game: Game[Any], program: Program, options: LoadOptions) -> None:
        super().__init__(game, program, options)
        self.timeout *= 2  # A search may use all its time, and recording comes on top of that.
        self._lowest_salience = lowest_weighing_salience(program)
        self._can_be_sent = True
        self._pickled = b""

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_pickled": b""}

    def advise(
        self,
        state: Any,
        moves: Sequence[str],
        seed: int,
        position: str | None = None,
        traces: list[Trace | None] | None = None,
        history: History = (),
    ) -> Advice:
        self.open()  # Loading does not count against the time.
        started = monotonic()
        outcome = self.run_in_game(state, moves, seed, position, traces, history)
        spent = 0 if traces else monotonic() - started  # Nor does recording.
        root = self.root(state, outcome, history, spent)
        advice = self.advice(state, outcome)
        if len(root.priorities) == 1:
            return advice
        result = self._result_from_worker(root, bool(traces)) or self.result(root, bool(traces))
        if traces and (trace := traces[-1]):
            trace.search = result
            trace.end = cache(partial(self._trace_end, root, result))
            if not votes_name_their_rules(self.program):
                for move in result.ends:  # A record must give its scorecard without another run.
                    trace.end(move)
        self.repeatable &= not result.is_late
        card = Scorecard(outcome.votes, outcome.chosen)
        reach = reach_of(self.program.margin, self.program.temperature)
        keep, values = searched_priorities(card, result.lines, reach)
        return structs.replace(
            advice,
            keep=keep,
            values=values,
            line=result.lines[max(keep, key=values.__getitem__)].moves,
            positions=result.positions,
            warnings=[*advice.warnings, OUT_OF_TIME] if result.is_late else advice.warnings,
        )

    def root(self, state: Any, outcome: Outcome, history: History = (), spent: float = 0) -> Root:
        return Root(
            state=state,
            seed=outcome.turn.seed,
            history=history,
            priorities=priorities_of(outcome, self._lowest_salience),
            evaluation=evaluation_of(self, outcome),
            spent=spent,
        )

    def search(self, root: Root, positions: int) -> tuple[SearchTree[Evaluation], bool]:
        """Return the tree, and whether the time ran out before it was complete."""
        started = monotonic() - root.spent
        evaluator = RuleEvaluator(self, root.seed, root.history, self._lowest_salience, started)
        tree = SearchTree(self.game, evaluator, root.state, root.priorities, root.evaluation)
        while len(tree.nodes) < positions and not tree.root.is_exhausted:
            # A run that is cut off costs a reload of CLIPS, so none begins that is unlikely to end.
            spent = monotonic() - started
            if spent + 2 * spent / len(tree.nodes) > self.limits.seconds:
                return tree, True
            try:
                tree.grow()
            except TimeLimitError:
                return tree, True
        return tree, False

    def result(self, root: Root, is_recorded: bool) -> SearchResult:
        """Only an explanation needs the ends of the lines, and what its proofs assume."""
        tree, is_late = self.search(root, self.program.search)
        lines = {}
        ends = {}
        for branch in tree.root.branches:
            way = branch.line()
            lines[branch.move] = line = _expected_line(way)
            if is_recorded and line.result:
                rules = assumptions(branch, self.pruners)
                lines[branch.move] = structs.replace(line, assumes=rules)
            elif is_recorded and line.result is None and len(way) > 1:
                ends[branch.move] = way[-1].parent.detail
        first_look = {branch.move: branch.priority for branch in tree.root.branches}
        return SearchResult(discounted(lines, first_look), ends, len(tree.nodes), is_late)

    def pruners(self, node: Node[Evaluation]) -> list[str]:
        """The rules that kept some move of a position out of the search."""
        card = Scorecard(node.detail.votes, dict.fromkeys(self.game.moves(node.state), 0))
        searched = [branch.move for branch in node.branches]
        pruned = (move for move in card.chosen if move not in searched)
        rules = (rule for move in pruned for rule in card.rival(searched[0], move).rules)
        return list(dict.fromkeys(rules))

    def _result_from_worker(self, root: Root, is_recorded: bool) -> SearchResult | None:
        """None if the rules run here, or if the game is one that no other process can load."""
        if not (self.rule_base.is_remote and self._can_be_sent):
            return None
        try:
            self._pickled = self._pickled or pickle.dumps(self)
            arguments = (pickle.dumps(root), is_recorded)
        except _UNPICKLABLE:
            result = None
        else:
            shared = {_STAGE: self._pickled}
            result = self.rule_base.call_in_worker(_result_in_worker, arguments, shared)
        self._can_be_sent = result is not None
        return result

    def _trace_end(self, root: Root, result: SearchResult, move: str) -> Trace:
        """Record the run at the end of a line. Host functions are answered as they were then."""
        state = reduce(self.game.play, result.lines[move].moves[:-1], root.state)
        evaluation = result.ends[move]
        turn = self.encoding.turn(state, self.game.moves(state), root.seed, evaluation.position)
        memory = evaluation.memory
        turn = structs.replace(turn, memory=memory, remembers=bool(memory), calls=evaluation.calls)
        return Trace(self.rule_base, turn)


def _expected_line(way: Sequence[Branch[Evaluation]]) -> ExpectedLine:
    first = way[0]
    moves = tuple([branch.move for branch in way])
    is_own = tuple([branch.parent.player == first.parent.player for branch in way])
    if first.value is None:  # It was chosen, and no line after it is complete yet.
        votes = Scorecard(first.parent.detail.votes, {first.move: 0})
        return ExpectedLine(moves, is_own, votes.total(first.move))
    result, priority = first.value
    if way[-1].is_over:
        return ExpectedLine(moves, is_own, result=result)
    return ExpectedLine(moves, is_own, priority)


@reporting_user_code_errors()
def _result_in_worker(
    seconds: float, pickled_root: bytes, is_recorded: bool
) -> SearchResult | None:
    """The whole search is one trip through the pipe. The game's own code runs here too."""
    assert workers.status
    workers.status.begin("", _LOADING_SECONDS)
    try:
        stage: SearchingStage = workers.shared(_STAGE)
        root = pickle.loads(pickled_root)
    except _UNPICKLABLE:
        return None
    stage.open()
    workers.status.begin("", seconds + GRACE_SECONDS)
    return stage.result(root, is_recorded)
