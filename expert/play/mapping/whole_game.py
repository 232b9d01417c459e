"""Play a program that runs its own game loop, by typing the game into it again for each move."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, chain, count, dropwhile, islice, zip_longest
from typing import Any, NamedTuple

from expert.engine.outcome import Outcome, Vote
from expert.engine.turn import INPUT, STOP, CallFailed, Functions, Turn
from expert.games.game import History
from expert.games.kinarow import SQUARE_TYPES, KInARow, KInARowState
from expert.language.syntax.values import Fact, Key, Text, Value, written
from expert.play.agent_spec import AgentFile, FactMapping, WholeGame
from expert.play.mapping.notation import Notation, filled, illegal_answer
from expert.support.errors import RuleError, UsageError
from expert.support.text import listed

# What the listener is told to do with a fact. Otherwise it gets the move to put in its place.
IGNORE = "FALSE"
ANSWER = "TRUE"
HEAR = "expert-hear"
_MOST_ORDERS_TRIED = 100
_VARIABLE = re.compile(r"\?(?:row|column|square)")


class Move(NamedTuple):
    key: Key
    is_own: bool


class PrintedLine(NamedTuple):
    text: str
    move: int | None = None  # The index of the opponent's move that it names, wholly or in part.


class Dialogue:
    """The state of one run. After `moves`, it is the program's turn."""

    def __init__(
        self,
        lines: Sequence[PrintedLine],
        moves: Sequence[Move],
        squares: Collection[Key],
        echoes: int,
    ) -> None:
        """`echoes` is how often the program asserts a typed move before it makes its own."""
        self.overheard: list[Key] | None = None  # If it is set, it collects the last turn's facts.
        self._lines = deque(lines)
        self._moves = moves
        self._squares = squares
        self._echoes = echoes
        self._made = 0  # The number of moves that the program has been through.
        self._typed: Key | None = None
        self._echoes_left = 0
        self._wanted: Key | None = None  # The move that the program made on this turn.
        self._played: Key | None = None  # The move that was made in the game.
        self._is_replacing = False
        self._rival: Key | None = None  # Another move that the program made on the same turn.
        self._has_answered = False

    def read(self) -> Value:
        if self._has_answered or (self.overheard is not None and not self._lines):
            return STOP
        if not self._lines:
            raise self._unanswered()
        line = self._lines.popleft()
        if line.move is not None:
            self._require_turn(line.move)
            if all(later.move != line.move for later in self._lines):
                self._typed = self._moves[line.move].key
                self._echoes_left = self._echoes
                self._wanted = self._played = None
                self._made += 1
        return Text(line.text)

    def hear(self, key: Key) -> Value:
        is_last_turn = self._made == len(self._moves)
        if self._has_answered:
            return IGNORE
        if is_last_turn and self.overheard is not None:
            self.overheard.append(key)
            return IGNORE
        if self._echoes_left and same_move(key, self._typed):
            self._echoes_left -= 1
            return IGNORE
        if same_move(key, self._played):
            self._is_replacing = False
            return IGNORE
        if is_last_turn:
            self._has_answered = True
            return ANSWER
        if self._moves[self._made].is_own:
            self._wanted = key
            self._played = self._moves[self._made].key
            self._echoes_left = 0
            self._made += 1
        if self._played and key == self._wanted and not same_move(key, self._played):
            self._is_replacing = True
            return self._played
        if self._wanted and key in self._squares and key not in (self._wanted, self._typed):
            self._rival = key
        return IGNORE

    def _require_turn(self, move: int) -> None:
        """Typing on would give the program another game than the one that was played."""
        if self._made < move:
            raise self._unanswered()
        if self._wanted and self._rival:
            raise CallFailed(f"was asked for after {several_moves([self._wanted, self._rival])}")
        if self._wanted and self._played and self._is_replacing:
            raise CallFailed(
                f"was asked for before the game's move {written(self._played)} could take the "
                f"place of the program's own move {written(self._wanted)}"
            )

    def _unanswered(self) -> CallFailed:
        message = "was asked for more than whole_game gives before a move"
        if self._typed and self._echoes_left < self._echoes:
            message += f"; the move {written(self._typed)} that it asserted was the typed one"
        return CallFailed(message)


def same_move(key: Key, other: Key | None) -> bool:
    """A program that uses `readline` may keep a typed move as a string."""
    return other is not None and list(map(str, key)) == list(map(str, other))


def several_moves(keys: Sequence[Key]) -> str:
    return (
        f"the program asserted the moves {listed(map(written, keys))} in one turn, "
        "so expert cannot tell which is its own"
    )


class WholeGameEncoding:
    fixed: Sequence[Fact] = ()

    def __init__(
        self, notation: Notation, file: AgentFile, mapping: FactMapping, dialogue: WholeGame
    ) -> None:
        if mapping.square or mapping.board or mapping.playable:
            raise file.error(
                ".mapping", "with whole_game the program keeps its own board, so give only move"
            )
        self._notation = notation
        self._file = file
        self.needs_history = not isinstance(notation.game, KInARow)  # Ours record their moves.
        self._starts = [_lines(dialogue.first), _lines(dialogue.second)]
        self._opponent = _lines(dialogue.opponent or notation.move_variables)
        if not re.search(r"\?(column|square)", " ".join(self._opponent)):
            raise file.error(".mapping.whole_game.opponent", "this needs ?column or ?square")
        self.samples = [
            filled(notation.shape(f".mapping.facts[{index}]", text, [[]])[0], {})
            for index, text in enumerate(mapping.facts)
        ]
        self.run: Callable[[Turn], Outcome] | None = None  # It is set once the rules are loaded.
        self._squares = set(map(notation.key, notation.places))
        self._dialogue = Dialogue((), (), (), 0)  # That of the turn which was made last.
        self._echoes: dict[tuple[str, ...], int] = {}  # By the moves before the first typed one.

    @property
    def functions(self) -> Functions:
        return {INPUT: self._read, HEAR: self._hear}

    def _read(self, prompt: Value) -> Value:
        return self._dialogue.read()

    def _hear(self, *move: Value) -> Value:
        return self._dialogue.hear(move)

    def listener(self, module: str) -> str:
        """The test hears a move as it is asserted. The rule fires only to replace it."""
        move = self._notation.move
        variables = self._notation.move_variables
        played = f"?*expert-played-{module}*"
        numbers = count()
        pattern = re.sub(r"(?<=\s)\?(?=[\s)])", lambda _: f"?other{next(numbers)}", str(move))
        change = f"(retract ?fact) (assert {pattern})"
        if slots := [str(slot) for slot in move.forms() if _VARIABLE.search(str(slot))]:
            change = f"(modify ?fact {' '.join(slots)})"
        values = {name: f"(nth$ {n} {played})" for n, name in enumerate(variables, 1)}
        change = _substituted(change, values)
        names = " ".join(variables)
        return f"""
            (defglobal {module} {played} = FALSE)
            (deffunction {module}::expert-heard-{module} (?verdict $?move)
               (if (eq ?verdict {ANSWER}) then (expert-choose ?move) (halt) (return FALSE))
               (if ?verdict then (bind {played} ?verdict) TRUE else FALSE))
            (defrule {module}::expert-answer "In the game, another move was played here."
               (declare (salience 10000))
               ?fact <- {pattern} (test (expert-heard-{module} ({HEAR} {names}) {names}))
               => {change})"""

    def turn(
        self, state: Any, moves: Sequence[str], seed: int, position: str, history: History = ()
    ) -> Turn:
        game = self._notation.game
        if isinstance(game, KInARow):
            return self._turn_after(self._history(game, state, seed), moves, seed)
        if game.format(history[0][0] if history else state) != game.format(game.start()):
            raise UsageError(
                "a program that plays whole games needs the moves so far; explain a saved game"
            )
        return self._turn_after([move for _, move in history], moves, seed)

    def warning(self, state: Any, vote: Vote) -> str:
        raise illegal_answer(self._notation.game.format(state), vote.rule, vote.move)

    def _turn_after(self, history: Sequence[str], moves: Sequence[str] | None, seed: int) -> Turn:
        states = self._states(history)
        me = self._notation.game.to_move(states[-1])
        typed = (n for n, state in enumerate(states) if self._notation.game.to_move(state) != me)
        first_typed = next(typed, None)
        echoes = 0 if first_typed is None else self._echoes_after(tuple(history[:first_typed]))
        return self._begin(history, moves, seed, echoes)

    def _begin(
        self, history: Sequence[str], moves: Sequence[str] | None, seed: int, echoes: int
    ) -> Turn:
        """The turn must be run before the next is made. Its outcome records the dialogue."""
        notation = self._notation
        game = self._notation.game
        states = self._states(history)
        state = states[-1]
        me = game.to_move(states[-1])
        lines = list(map(PrintedLine, self._starts[me != game.to_move(states[0])]))
        made: list[Move] = []
        for before, move in zip(states, history):
            if not (place := notation.place(before, move)):
                continue  # The program is expected to see a pass for itself.
            is_own = game.to_move(before) == me
            if not is_own:
                for text in self._opponent:
                    index = len(made) if _VARIABLE.search(text) else None
                    lines.append(PrintedLine(_substituted(text, place), index))
            made.append(Move(notation.key(place), is_own))
        self._dialogue = Dialogue(lines, made, self._squares, echoes)
        return Turn(
            self.samples,
            game.moves(state) if moves is None else moves,
            notation.move_names(state),
            seed=seed,
            position="",  # The random numbers of one game are one sequence.
            resumes_after=len(lines) if history else 0,
        )

    def _states(self, history: Sequence[str]) -> list[Any]:
        game = self._notation.game
        return list(accumulate(history, game.play, initial=game.start()))

    def _echoes_after(self, opening: tuple[str, ...]) -> int:
        if opening not in self._echoes:
            self._echoes[opening] = self._count_echoes(opening)
        return self._echoes[opening]

    def _count_echoes(self, opening: Sequence[str]) -> int:
        """How often the program asserts a typed move before it makes its own.

        With gravity its own move may be the same column, so look for one that it does not copy.
        """
        notation = self._notation
        state = self._states(opening)[-1]
        heard: list[Key] = []
        error = None
        for typed, move in notation.move_names(state).items():
            heard, error = self._overhear([*opening, move])
            after_echoes = list(dropwhile(partial(same_move, typed), heard))
            if rivals := [
                key
                for key in after_echoes
                if key in self._squares and key not in (after_echoes[0], typed)
            ]:
                raise self._refusal(several_moves([after_echoes[0], rivals[0]]))
            if after_echoes:
                return len(heard) - len(after_echoes)
        if not heard:
            return 0
        # It seems to copy every move. When it moves first, all that it asserts is its own.
        if after_echoes := self._overhear([])[0]:
            return max(0, len(heard) - len(after_echoes))
        raise error or self._refusal(
            f"{notation.move} only repeats the typed move, so expert cannot tell "
            "that it is ever the program's own"
        )

    def _overhear(self, history: Sequence[str]) -> tuple[list[Key], RuleError | None]:
        """Every move that the program asserts after this game, until it asks again or fails."""
        assert self.run
        turn = self._begin(history, None, seed=0, echoes=0)
        heard = self._dialogue.overheard = list[Key]()
        try:
            self.run(turn)
        except RuleError as error:
            return heard, error
        return heard, None

    def _refusal(self, message: str) -> RuleError:
        return RuleError(message, file=self._file.name, line=self._file.line(".mapping.move"))

    def _history(self, game: KInARow, state: KInARowState, seed: int) -> Sequence[str]:
        """A typed board does not say in which order it was played.

        Look for an order in which the program would have made its own moves. Else any order serves.
        """
        known = state.played or state.order
        if len(known) + state.cells.count(".") == len(state.cells):
            return known
        kinds = [SQUARE_TYPES[state.turn][cell] for cell in state.cells]
        theirs, mine = ([s for s, kind in zip(game.squares, kinds) if kind == k] for k in (1, 2))
        first, second = (theirs, mine) if len(theirs) > len(mine) else (mine, theirs)
        in_board_order = list(filter(None, chain.from_iterable(zip_longest(first, second))))
        orders = islice(self._orders([], theirs, mine, seed), _MOST_ORDERS_TRIED)
        return next(
            (order for order in orders if len(order) == len(in_board_order)), in_board_order
        )

    def _orders(
        self, history: list[str], theirs: list[str], mine: list[str], seed: int
    ) -> Iterator[list[str]]:
        """Yield every start of a game in which the program's moves are its own."""
        yield history
        if len(theirs) > len(mine):
            for move in theirs:
                yield from self._orders(
                    [*history, move], [m for m in theirs if m != move], mine, seed
                )
        elif mine and self.run:
            wanted: Sequence[str] = ()
            with suppress(RuleError):
                wanted = self.run(self._turn_after(history, None, seed)).best
            if len(wanted) == 1 and wanted[0] in mine:
                yield from self._orders(
                    [*history, *wanted], theirs, [m for m in mine if m not in wanted], seed
                )


def _substituted(text: str, values: Mapping[str, object]) -> str:
    return _VARIABLE.sub(lambda found: str(values[found[0]]), text)


def _lines(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
