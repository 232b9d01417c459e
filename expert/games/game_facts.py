"""How a game looks to rules: its templates, its facts, and the ways to write its moves."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from expert.language.syntax.values import Fact, Value, word, written
from expert.support.errors import UsageError

if TYPE_CHECKING:
    from expert.facts.encode import Converter
    from expert.language.program import Program

MoveNames = Mapping[tuple[Value, ...], str]
FactEncoder = Callable[[Any], list[Fact]]


class GameFacts:
    """These defaults take everything from the game's own `facts` and `templates`."""

    #: Whether the facts only list squares. `suggest` then builds rules from derived facts alone.
    lists_squares = False

    def __init__(self, game: Any) -> None:
        """`game` is a `Game`, whose module imports this one."""
        self.game = game

    def declarations(self) -> Sequence[type | Path]:
        return list(self.game.templates)

    def fact_encoder(
        self, program: Program, relations: frozenset[str] | None, other_side: bool = False
    ) -> FactEncoder:
        """Return a function that converts a state to its facts of these relations, or of all.

        For the `other_side`, the words me and them, and mine and theirs, change places.
        """
        from expert.facts.encode import Converter

        return partial(_converted, self.game, Converter(program, (), other_side), relations)

    def later_encoder(
        self, program: Program, relations: frozenset[str] | None
    ) -> Callable[[Any, int], list[Fact]]:
        """As `fact_encoder`, for a state and the seat that is "me", whoever is to move."""
        game = self.game
        encode = self.fact_encoder(program, relations)
        encode_other_side = self.fact_encoder(program, relations, len(game.players) == 2)
        return partial(_seen_by, game, encode, encode_other_side)

    def fixed_facts(self) -> list[Fact]:
        """Return the facts that are the same in every position."""
        return []

    def every_move_name(self) -> MoveNames | None:
        """Return every way to write a move in any state, or None if there are too many to list."""
        return None

    def why_illegal(self, state: Any, move: str) -> str:
        """Return the end of the sentence "a rule chose this move, which is ..."."""
        return "not a legal move"

    def move_value(self, move: str) -> Value:
        """Return the value that stands for the move in its `candidate` fact."""
        return _word(move)

    def move_names(self, state: Any) -> MoveNames:
        """Map each way in which a rule may write a move, such as `2,3` or `2 3`, to the move."""
        return {key: move for move in self.game.moves(state) for key in move_keys(move)}

    def aliases_in_clips(self, read: Collection[str]) -> str:
        """Return CLIPS text that tells an exported file of the other names for moves.

        Where it can, it uses only the relations that the rules `read` anyway.
        """
        aliases = "".join(
            f"\n   (expert-alias (move {written(self.move_value(move))}) (name {written(key)}))"
            for key, move in (self.every_move_name() or {}).items()
            if words_of(written(key)) != words_of(written(self.move_value(move)))
        )
        return f"(deffacts MAIN::expert-aliases{aliases})" if aliases else ""

    def squares_named_in(self, facts: Sequence[Fact]) -> set[str]:
        """Return the names of the cells that these facts mention, to highlight them."""
        return set()


def words_in(value: Value) -> set[str]:
    """The words in the values of a fact, of a multifield or of one field."""
    if isinstance(value, Fact):
        value = value.values
    if isinstance(value, tuple):
        return {each for part in value for each in words_in(part)}
    return set(str(value).split())


def _converted(
    game: Any, converter: Converter, relations: frozenset[str] | None, state: Any
) -> list[Fact]:
    facts = list(converter.facts(game.facts(state)))
    if relations is None or relations.issuperset(map(itemgetter(0), facts)):
        return facts
    return [fact for fact in facts if fact.relation in relations]


def _seen_by(
    game: Any, encode: FactEncoder, encode_other_side: FactEncoder, state: Any, me: int
) -> list[Fact]:
    seen = state if game.to_move(state) == me else game.seen_by(state, me)
    if seen is not None:
        return encode(seen)
    if game.has_hidden_information:
        raise UsageError(f"{game.name} hides information, so to look ahead it needs seen_by")
    return encode_other_side(state)


def words_of(move: str) -> list[str]:
    return re.findall(r"[^\s,()]+", move)


_word = lru_cache(maxsize=16384)(word)


@lru_cache(maxsize=16384)
def move_keys(move: str) -> tuple[tuple[Value, ...], ...]:
    return (word(move),), tuple(map(word, words_of(move)))
