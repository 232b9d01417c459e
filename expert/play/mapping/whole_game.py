"""Play a program that runs its own game loop, by replaying the game to it for each move.

Its questions are answered from the turn's record of calls. Its own earlier moves are put in place
of those that it makes, should they differ, as they do after a random opening.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, chain, count, islice, zip_longest
from typing import Any

from expert.bridge.outcome import Outcome, Vote
from expert.bridge.turn import Call, Turn
from expert.games.game import History
from expert.games.kinarow import SQUARE_TYPES, KInARow, Position
from expert.language.syntax.values import Fact, Text
from expert.play.agentfile import AgentFile, FactMapping, WholeGame
from expert.play.mapping.notation import Notation, filled, illegal_answer
from expert.support.errors import RuleError, UsageError

EARLIER_MOVE = "expert-earlier"
_TOO_MANY_QUESTIONS = Call(
    "input", (), error="was asked for more than whole_game gives before a move"
)
_MOST_ORDERS_TRIED = 100
_VARIABLE = re.compile(r"\?(?:row|column|square)")


class WholeGameEncoding:
    fixed: Sequence[Fact] = ()
    scored: Sequence[str] = ()

    def __init__(
        self, notation: Notation, file: AgentFile, mapping: FactMapping, dialogue: WholeGame
    ) -> None:
        if mapping.square or mapping.board or mapping.playable:
            raise file.error(
                ".mapping", "with whole_game the program keeps its own board, so give only move"
            )
        self._notation = notation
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

    def listener(self, module: str) -> str:
        """The test hears a move as it is asserted. The rule fires only to replace it."""
        move, variables = self._notation.move, self._notation.move_variables
        played, numbers = f"?*expert-played-{module}*", count()
        pattern = re.sub(r"(?<=\s)\?(?=[\s)])", lambda _: f"?other{next(numbers)}", str(move))
        change = f"(retract ?fact) (assert {pattern})"
        if slots := [str(slot) for slot in move.forms() if _VARIABLE.search(str(slot))]:
            change = f"(modify ?fact {' '.join(slots)})"
        values = {name: f"(nth$ {n} {played})" for n, name in enumerate(variables, 1)}
        change = _substituted(change, values)
        return f"""
            (defglobal {module} {played} = FALSE ?*expert-forcing-{module}* = FALSE)
            (deffunction {module}::expert-heard-{module} ($?move)
               (if ?*expert-forcing-{module}* then (return (bind ?*expert-forcing-{module}* FALSE)))
               (if (bind {played} ({EARLIER_MOVE})) then (return (neq {played} ?move)))
               (expert-choose ?move) (halt) FALSE)
            (defrule {module}::expert-answer "In the game, another move was played here."
               (declare (salience 10000))
               ?fact <- {pattern} (test (expert-heard-{module} {" ".join(variables)}))
               => (bind ?*expert-forcing-{module}* TRUE) {change})"""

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
        notation, game = self._notation, self._notation.game
        states = list(accumulate(history, game.play, initial=game.start()))
        state, me = states[-1], game.to_move(states[-1])
        lines, own = list(self._starts[me != game.to_move(states[0])]), []
        for before, move in zip(states, history):
            if not (place := notation.place(before, move)):
                continue  # The program is expected to see a pass for itself.
            if game.to_move(before) == me:
                own.append(Call(EARLIER_MOVE, (), notation.key(place)))
            else:
                lines += (_substituted(each, place) for each in self._opponent)
        answers = [Call("input", (), Text(line)) for line in lines]
        return Turn(
            self.samples,
            game.moves(state) if moves is None else moves,
            notation.move_names(state),
            seed=seed,
            position="",  # The random numbers of one game are one sequence.
            calls=[*answers, _TOO_MANY_QUESTIONS, *own, Call(EARLIER_MOVE, ())],
            resumes_after=len(answers) if history else 0,
        )

    def _history(self, game: KInARow, state: Position, seed: int) -> Sequence[str]:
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
                wanted = self.run(self._turn_after(history, None, seed)).keep
            if len(wanted) == 1 and wanted[0] in mine:
                yield from self._orders(
                    [*history, *wanted], theirs, [m for m in mine if m not in wanted], seed
                )


def _substituted(text: str, values: Mapping[str, object]) -> str:
    return _VARIABLE.sub(lambda found: str(values[found[0]]), text)


def _lines(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
