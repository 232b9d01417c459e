"""The advisor that plays perfectly wherever it can solve the position in time."""

from collections.abc import Iterator, Sequence
from functools import partial
from time import perf_counter
from typing import Any

from expert import Advice, Game
from expert.play.stage import drawn
from expert.support.extras import require
from expert.support.long_work import Progress, no_progress

from . import Count, Seconds
from .search import (
    SearchAdvisor,
    exact_search_for,
    gains_by_kernel,
    has_fixed_rules,
    is_within_reach,
)
from .search.disk_cache import SolvedValues
from .search.quarto_opening import PROGRESS_STEPS, Opening
from .search.scores import (
    TO_THE_END,
    WIN,
    Clock,
    GuidedSearch,
    OutOfTime,
    Search,
    describe_score,
    main_line,
    score_of_move,
)

_WORTH_KEEPING_SECONDS = 0.002
# Where the book knows the value, the search for the end of the game looks only this far.
_BOOK_DISTANCE = 11


class ExactSearch(SearchAdvisor):
    """The solver's implementation of `Oracle`, which gives exact values."""

    def __init__(
        self, game: Game[Any], book: bool, table_bits: int, compiled: bool | None, cache: bool
    ) -> None:
        super().__init__(game, table_bits, compiled)
        if compiled is None and gains_by_kernel(game):  # The plain search would seldom finish.
            require("numba", "solver", f"solving {game.name}")
        self.book = book
        self._caches = cache and has_fixed_rules(game)
        self.worth_keeping_seconds = _WORTH_KEEPING_SECONDS
        self._solved: SolvedValues | None = None

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_solved": None}

    def _make_search(self) -> Search:
        return exact_search_for(self.game, self._table_bits, self.book, self._compiled)

    def reaches(self, state: Any) -> bool:
        return is_within_reach(self.game, state, self.book, self._compiled)

    def value(
        self, state: Any, seconds: float | None = None, progress: Progress = no_progress
    ) -> int | None:
        """Solve the state with two null-window searches: one for a win, and one for a draw."""
        search = self.search
        clock = Clock(seconds, no_progress if self._reports_steps(state) else progress)
        try:
            for half, need in enumerate((1, 0)):
                if isinstance(search, Opening):
                    search.progress = partial(_report_half, progress, half)
                if self._gets(state, need, clock):
                    return need
            return -1
        except OutOfTime:
            return None
        finally:
            if isinstance(search, Opening):
                search.progress = no_progress

    def moves_worth(
        self, state: Any, value: int, seconds: float | None = None, progress: Progress = no_progress
    ) -> list[str] | None:
        self.open()
        moves = self.game.moves(state)
        found = []
        # Reporting the same count again keeps the display alive through a long search.
        clock = Clock(seconds, lambda *_: progress(number, len(moves)))
        try:
            for number, move in enumerate(moves):
                progress(number, len(moves))
                if value < 0 or self._achieves(state, move, value, clock):
                    found.append(move)
        except OutOfTime:
            return None
        return found

    def move_values(self, state: Any, seconds: float | None = None) -> dict[str, int] | None:
        self.open()
        clock = Clock(seconds)
        try:
            return {move: self._value_of(state, move, clock) for move in self.game.moves(state)}
        except OutOfTime:
            return None

    def _reports_steps(self, state: Any) -> bool:
        """Quarto's opening knows how much of a proof is done. Other searches count positions."""
        return isinstance(self.search, Opening) and self.search.reports_steps(state)

    def _value_of(self, state: Any, move: str, clock: Clock) -> int:
        return (
            int(self._achieves(state, move, 1, clock))
            if self._achieves(state, move, 0, clock)
            else -1
        )

    def _achieves(self, state: Any, move: str, score: int, clock: Clock) -> bool:
        game = self.game
        if self._caches and score in (0, 1) and game.moves(after := game.play(state, move)):
            if game.to_move(after) == game.to_move(state):
                return self._gets(after, score, clock)
            return not self._gets(after, 1 - score, clock)
        return score_of_move(self.search, state, move, TO_THE_END, score - 1, score, clock) >= score

    def _gets(self, state: Any, need: int, clock: Clock) -> bool:
        """Return whether the side to move gets at least `need`: 0 for a draw, 1 for a win."""
        search = self.search
        game = self.game
        if not self._caches or game.is_quickly_solved(state):
            return search.score(state, TO_THE_END, need - 1, need, clock) >= need
        solved = self._solved = self._solved or SolvedValues(game.model_identity())
        if (gets := solved.get(key := game.key(state), need)) is None:
            started = perf_counter()
            gets = search.score(state, TO_THE_END, need - 1, need, clock) >= need
            if perf_counter() - started >= self.worth_keeping_seconds:
                solved.put(key, need, gets)
        return gets


def _report_half(progress: Progress, half: int, done: int, total: int | None) -> None:
    progress(half * PROGRESS_STEPS + done, 2 * PROGRESS_STEPS)


class Solver(ExactSearch):
    """Searches to the end: wins as fast as it can, and in a draw sets the most traps."""

    def __init__(
        self,
        game: Game[Any],
        seconds: Seconds = 1.7,
        book: bool = True,
        table_bits: Count = 24,
        compiled: bool | None = None,
        cache: bool = False,
    ) -> None:
        super().__init__(game, book, table_bits, compiled, cache)
        self.seconds = seconds
        self.repeatable = True  # This holds until a search first runs out of time.

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        self.open()
        advice = Advice(moves, note=f"unknown: not solved within {self.seconds:g} s")
        try:
            for better in self._improving_advice(state, moves, seed, Clock(self.seconds)):
                advice = better
        except OutOfTime:
            self.repeatable = False
        return advice

    def _improving_advice(
        self, state: Any, moves: Sequence[str], seed: int, clock: Clock
    ) -> Iterator[Advice]:
        """Yield better and better advice. All of it is proven, so the caller may stop early."""
        game = self.game
        values = dict[str, float]()
        if immediate_wins := [
            m for m in moves if game.winner(game.play(state, m)) == game.to_move(state)
        ]:
            yield Advice(
                immediate_wins,
                dict.fromkeys(immediate_wins, 1),
                "it wins at once",
                1,
                [drawn(immediate_wins, seed)],
            )
            return
        search = self.search
        order = (
            search.order_moves(state, moves, clock) if isinstance(search, GuidedSearch) else moves
        )
        safe = next((move for move in order if self._achieves(state, move, 0, clock)), None)
        if safe is None:
            yield from self._when_lost(state, order, dict.fromkeys(moves, -1), seed, clock)
            return
        yield Advice([safe], {safe: 0}, "it does not lose; there was no time to prove more")
        thorough = self.reaches(state)
        if not thorough and search.score(state, TO_THE_END, 0, 1, clock) < 1:
            yield Advice([safe], {safe: 0}, "it holds the draw; the other moves were not solved")
            return
        first_win = None
        for move in order:
            values[move] = self._value_of(state, move, clock)
            if values[move] == 1:
                first_win = first_win or move
                note = "it wins; there was no time to find the fastest way"
                yield Advice([first_win], dict(values), note)
        values = {move: values[move] for move in moves}
        best = [move for move in moves if values[move] == max(values.values())]
        if not first_win:
            yield from self._by_traps(state, [m for m in order if m in best], values, seed, clock)
            return
        # Early on, only the first win is known to lead to positions that are solved in time.
        yield Advice(best if game.is_quickly_solved(state) else [first_win], values, "it wins")
        if not self._is_in_book(state) or any(
            self._achieves(state, move, WIN - _BOOK_DISTANCE, clock) for move in best
        ):
            yield self._by_distance(state, best, values, seed, clock)

    def _is_in_book(self, state: Any) -> bool:
        return isinstance(self.search, GuidedSearch) and self.search.knows(state)

    def _when_lost(
        self, state: Any, moves: Sequence[str], values: dict[str, float], seed: int, clock: Clock
    ) -> Iterator[Advice]:
        """Hold out longest. Early on that is hard to find, so first try to provoke an error."""
        yield Advice(moves, values, "every move loses")
        if not self.game.is_quickly_solved(state):
            shares = dict[str, float]()
            for move in moves:
                if self._achieves(state, move, _BOOK_DISTANCE + 1 - WIN, clock):
                    shares[move] = self._share_of_missed_wins(state, move, clock)
                    most = max(shares.values())
                    note = f"it loses, but {most:.0%} of the opponent's replies would miss the win"
                    yield Advice([each for each in shares if shares[each] == most], values, note)
            if shares and self._is_in_book(state):
                return
        yield self._by_distance(state, list(values), values, seed, clock)

    def _share_of_missed_wins(self, state: Any, move: str, clock: Clock) -> float:
        """Return the fraction of the replies to a losing move that do not win.

        Replies that give away a win in one do not count, since nobody plays them.
        """
        after = self.game.play(state, move)
        if self.game.to_move(after) == self.game.to_move(state):
            return 0
        replies = self._safe_moves(after, clock)
        return sum(not self._achieves(after, reply, 1, clock) for reply in replies) / len(replies)

    def _safe_moves(self, state: Any, clock: Clock) -> list[str]:
        return [
            move
            for move in self.game.moves(state)
            if score_of_move(self.search, state, move, 1, -WIN, WIN, clock) > -WIN / 2
        ]

    def _by_distance(
        self, state: Any, moves: Sequence[str], values: dict[str, float], seed: int, clock: Clock
    ) -> Advice:
        """Keep the fastest of the winning moves, or the slowest of the losing moves."""
        distance = 1
        keep = list[str]()
        if values[moves[0]] > 0:
            while not (
                keep := [m for m in moves if self._achieves(state, m, WIN - distance, clock)]
            ):
                distance += 1
        else:
            keep = list(moves)
            while lasting := [
                m for m in keep if self._achieves(state, m, distance + 1 - WIN, clock)
            ]:
                keep = lasting
                distance = distance + 1
        score = int(values[moves[0]]) * (WIN - distance)
        line = main_line(self.search, state, drawn(keep, seed), score, TO_THE_END, clock)
        return Advice(keep, values, f"it {describe_score(score)}", distance, line)

    def _by_traps(
        self, state: Any, drawing: Sequence[str], values: dict[str, float], seed: int, clock: Clock
    ) -> Iterator[Advice]:
        keep = drawing
        note = "it draws"
        shares = dict[str, float]()
        yield Advice(keep, values, note)
        if len(drawing) > 1:
            for move in drawing:
                shares[move] = self._traps_after(state, move, clock)
                most = max(shares.values())
                keep = [each for each in shares if shares[each] == most]
                note = f"it draws, and {most:.0%} of the opponent's replies would lose"
                yield Advice(keep, values, note)
        first = drawn([move for move in values if move in keep], seed)
        line = main_line(self.search, state, first, 0, TO_THE_END, Clock(min(clock.left, 0.05)))
        yield Advice(keep, values, note, len(line), line)

    def _traps_after(self, state: Any, move: str, clock: Clock) -> float:
        """Return the fraction of the opponent's replies to a drawing move that lose."""
        game = self.game
        after = game.play(state, move)
        if not (moves := game.moves(after)):
            return 0
        if game.to_move(after) == game.to_move(state):
            drawing = (each for each in moves if self._achieves(after, each, 0, clock))
            return max(self._traps_after(after, each, clock) for each in drawing)
        return self._share_of_errors(after, moves, clock)

    def _share_of_errors(self, state: Any, moves: Sequence[str], clock: Clock) -> float:
        """Return the fraction of turns that lose, ignoring those that give away a win in one."""
        game = self.game
        errors = 0.0
        for move in moves:
            after = game.play(state, move)
            if game.moves(after) and game.to_move(after) == game.to_move(state):
                safe_moves = self._safe_moves(after, clock)
                errors += self._share_of_errors(after, safe_moves, clock) if safe_moves else 0
            else:
                errors += not self._achieves(state, move, 0, clock)
        return errors / len(moves)
