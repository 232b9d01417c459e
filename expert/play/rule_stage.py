"""A rule base as a stage: the position goes in as facts, and priorities come back."""

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from msgspec import structs

from expert.engine.decision import Advice
from expert.engine.outcome import Outcome, Vote
from expert.engine.rulebase import RuleBase
from expert.engine.turn import Functions, PositionAfterMove, Turn
from expert.engine.votes import COORDINATES
from expert.explain.trace import Trace
from expert.games.chance import imagined_state, known_text
from expert.games.game import Game, History
from expert.language.builtins import BY_NAME, KEYBOARD, REFUSED
from expert.language.effects import CLOCKS, called_name
from expert.language.host import PRELUDE, Host
from expert.language.options import DISK, LoadOptions
from expert.language.program import Program
from expert.language.shortcuts import needed_relations
from expert.language.syntax.tree import Source
from expert.language.syntax.values import Fact, fact
from expert.play.memory import Memory
from expert.support.errors import RuleError, UsageError
from expert.support.files import KNOWLEDGE
from expert.support.text import count, listed

KEY_SLOTS = {"square": COORDINATES, "candidate": ("move",)}
# The keyboard is left out, because only a mapping can answer it, and always does so alike.
_REACH_OUTSIDE = REFUSED.keys() - {*BY_NAME, *KEYBOARD}


def side_to_move(side: str) -> Fact:
    return fact("side-to-move", side=side)


class PositionsAfterMoves:
    """In each of them, "me" is still the player who makes the move."""

    def __init__(
        self,
        game: Game[Any],
        program: Program,
        relations: frozenset[str] | None,
        candidate: Callable[[str], Fact],
    ) -> None:
        """`relations` are those that the rules need. None stands for all."""
        self._game = game
        self._candidate = candidate
        facts = game.for_rules
        self._encode = facts.later_encoder(program, relations)
        self._move_value = facts.move_value
        ours = {*program.turn_facts, *filter(program.takes, ["candidate"])}
        self._added = ours if relations is None else ours & relations  # Besides the game's facts.

    def __call__(self, state: Any, moves: Sequence[str], seed: int) -> list[PositionAfterMove]:
        game = self._game
        found = []
        me = game.to_move(state)
        if (state := imagined_state(game, state, seed)) is None:
            raise UsageError(f"{game.name} hides information, so to look ahead it needs resample")
        for move in moves:
            after = game.play(state, move)
            facts = self._encode(after, me)
            if self._added:
                facts += self._about_the_turn(after, me)
            found.append(PositionAfterMove(move, facts, self._move_value(move)))
        return found

    def _about_the_turn(self, after: Any, me: int) -> list[Fact]:
        game = self._game
        facts = []
        next_moves = game.moves(after)
        mover = "me" if game.to_move(after) == me else "them"
        mover = "chance" if game.has_chance and game.chance_outcomes(after) else mover
        if not next_moves and "game-over" in self._added:
            facts.append(fact("game-over", winner=("nobody", "me", "them")[game.value(after, me)]))
        if next_moves and "side-to-move" in self._added:
            facts.append(side_to_move(mover))
        if "candidate" in self._added and mover != "chance":
            facts += map(self._candidate, next_moves)
        return facts


def host_of(game: Game[Any]) -> Host:
    """What a game gives to its rule bases."""
    files = [PRELUDE, KNOWLEDGE / "candidates.clp"]
    facts = game.for_rules
    files += [each for each in facts.declarations() if isinstance(each, Path)]
    sources = [DISK.read(path) for path in files]
    if classes := [each for each in facts.declarations() if isinstance(each, type)]:
        from expert.facts.template import Template

        text = "\n".join(Template(kind).declaration((), False) for kind in classes)
        sources.append(Source(f"<{game.name}>", text))
    one_sided = None
    if game.facts_may_have_sides:
        from expert.games.sides import SideFinder

        one_sided = SideFinder(game)
    return Host(
        functions=list(game.functions),
        looks_ahead=True,
        declarations=sources,
        include_paths=game.folders,
        moves=facts.every_move_name(),
        asserts=() if game.declares_every_fact else None,
        one_sided=one_sided,
        no_search=why_no_search(game),
    )


def why_no_search(game: Game[Any]) -> str:
    """Why rules cannot search the game, or nothing if they can."""
    traits = {
        count(len(game.players), "player"): len(game.players) != 2,
        "one shared score": game.is_cooperative,
        "chance": game.has_chance,
        "hidden information": game.has_hidden_information,
    }
    if not any(traits.values()):
        return ""
    has = listed(words for words, is_so in traits.items() if is_so)
    return f"{game.name} has {has}; a search needs two opponents, no chance and nothing hidden"


def functions_of(game: Game[Any], program: Program) -> Functions:
    """They pickle with the game, whatever kind of function it gives."""
    from expert.engine.callables import Callables
    from expert.facts.encode import Converter
    from expert.facts.template import Template

    templates = [Template(each) for each in game.templates if isinstance(each, type)]
    functions = {name: partial(_call, game, name) for name in game.functions}
    return Callables(templates, functions).for_rules(Converter(program, templates))


def _call(game: Game[Any], name: str, *arguments: Any) -> Any:
    return game.functions[name](*arguments)


class Encoding(Protocol):
    """How positions and moves look to one program."""

    fixed: Sequence[Fact]
    needs_history: bool

    def turn(
        self, state: Any, moves: Sequence[str], seed: int, position: str, history: History = ()
    ) -> Turn: ...

    def warning(self, state: Any, vote: Vote) -> str:
        """What to say of a vote for a move that is not legal."""


class GameEncoding:
    """The game's own facts, less those that no rule reads."""

    needs_history = False

    def __init__(
        self,
        game: Game[Any],
        program: Program,
        every_fact: bool = False,
        read: Collection[str] | None = None,
    ) -> None:
        """`read` are the relations to give, if they are fewer than the program reads."""
        self.game = game
        self._facts = facts = game.for_rules
        every_fact = every_fact or not program.shortcuts
        plan = program.look_ahead
        declared = {*program.host_templates, *program.turn_facts}
        relations = {*(program.read if read is None else read), *(declared if every_fact else ())}
        self._wanted = frozenset(filter(program.takes, relations))
        self._candidates: dict[str, Fact] = {}
        ahead = frozenset(filter(program.takes, plan.read if plan else ()))
        needed = self._wanted | ahead
        self.fixed: Sequence[Fact] = [f for f in facts.fixed_facts() if f.relation in needed]
        self._encode = facts.fact_encoder(program, None if every_fact else self._wanted)
        self._says_whose_turn = "side-to-move" in program.turn_facts & self._wanted
        later = ahead if program.shortcuts else None
        self._later = PositionsAfterMoves(game, program, later, self._candidate) if plan else None

    def turn(
        self, state: Any, moves: Sequence[str], seed: int, position: str, history: History = ()
    ) -> Turn:
        facts = self._encode(state)
        if "candidate" in self._wanted:
            facts += map(self._candidate, moves)
        if self._says_whose_turn:
            facts.append(side_to_move("me"))
        later = self._later(state, moves, seed) if self._later else None
        names = self._facts.move_names(state)
        return Turn(facts, moves, names, KEY_SLOTS, seed, position, later=later)

    def warning(self, state: Any, vote: Vote) -> str:
        return vote.warning(self._facts.why_illegal(state, vote.move))

    def _candidate(self, move: str) -> Fact:
        if move not in self._candidates:
            self._candidates[move] = Fact("candidate", ("move",), (self._facts.move_value(move),))
        return self._candidates[move]


class RuleStage:
    def __init__(
        self,
        game: Game[Any],
        program: Program,
        options: LoadOptions,
        encoding: Encoding | None = None,
        results: Collection[str] = (),
        functions: Functions | None = None,
    ) -> None:
        self.game = game
        self.program = program
        self.limits = options.limits
        self.timeout = options.limits.seconds  # After this, a decision is taken to hang.
        self.isolated = options.isolated
        read = [*results, *program.memory]
        # A decision that is not recorded needs no facts for the library rules that it leaves out.
        lean = needed_relations(program, read) if program.shortcuts else None
        self._lean_encoding = encoding or GameEncoding(game, program, read=lean)
        self.encoding = encoding = encoding or GameEncoding(game, program)
        self.needs_history = bool(program.memory) or encoding.needs_history
        self.plays_whole_games = bool(program.host and program.host.has_input)
        self.reaches_outside = not program.called.isdisjoint(_REACH_OUTSIDE)
        may_vary = program.called & {"random", *CLOCKS} or _may_shuffle(program)
        self.repeatable = not (may_vary or self.reaches_outside)
        self.memory = Memory(game) if program.memory else None
        if functions is None and game.functions and not program.listeners:
            functions = functions_of(game, program)
        self.rule_base = RuleBase(
            program, options, functions or {}, fixed=encoding.fixed, results=results
        )

    def open(self) -> None:
        self.rule_base.open()

    def close(self) -> None:
        self.rule_base.close()

    def run(
        self,
        state: Any,
        moves: Sequence[str],
        seed: int,
        position: str | None = None,
        traces: list[Trace | None] | None = None,
        memory: Sequence[Fact] = (),
        history: History = (),
        spent: float = 0,
    ) -> Outcome:
        """If `traces` is given, the run is recorded and its trace is appended.

        `position` seeds the run, so it is only what the player to move knows. `spent` is the
        part of the time limit that is used up.
        """
        encoding = self._lean_encoding if traces is None else self.encoding
        turn = encoding.turn(state, moves, seed, position or known_text(self.game, state), history)
        turn = structs.replace(turn, memory=memory, remembers=True) if memory else turn
        turn = structs.replace(turn, spent=spent) if spent else turn
        try:
            if traces is None:
                return self.rule_base.run(turn)
            traces.append(trace := Trace(self.rule_base, turn))
            return trace.outcome
        except RuleError as error:
            error.message += f"\n  in the position {self.game.format(state)}"
            raise

    def run_in_game(
        self,
        state: Any,
        moves: Sequence[str],
        seed: int,
        position: str | None = None,
        traces: list[Trace | None] | None = None,
        history: History = (),
    ) -> Outcome:
        """As `run`, with the memory that the game so far has left."""
        memory = self.recall(state, history, seed) if self.memory else ()
        outcome = self.run(
            state=state,
            moves=moves,
            seed=seed,
            position=position,
            traces=traces,
            memory=memory,
            history=history,
        )
        if self.memory and len(moves) == len(self.game.moves(state)):
            self.memory.note(state, history, seed, self.rule_base.memory_after(outcome))
        return outcome

    def advise(
        self,
        state: Any,
        moves: Sequence[str],
        seed: int,
        position: str | None = None,
        traces: list[Trace | None] | None = None,
        history: History = (),
    ) -> Advice:
        if self.program.listeners and (forced := forced_pass(self.game, state, moves)):
            if traces is not None:
                traces.append(None)
            return Advice(forced, note="a mapping cannot say pass, so it is played for the rules")
        return self.advice(state, self.run_in_game(state, moves, seed, position, traces, history))

    def advice(self, state: Any, outcome: Outcome) -> Advice:
        ignored = outcome.ignored(lambda vote: self._warning(state, vote))
        return Advice(
            outcome.best,
            outcome.chosen,
            warnings=[*outcome.error_warnings(), *ignored] if ignored or outcome.reports else (),
            output=outcome.output,
            rule=outcome.votes[-1].rule if outcome.votes and self.program.listeners else None,
            ignored=tuple(ignored.items()),
        )

    def remembered(self, state: Any, history: History, seed: int) -> Hashable:
        """What these rules know of the game so far."""
        if self.plays_whole_games:
            return tuple([move for _, move in history])
        return tuple(map(str, self.recall(state, history, seed))) if self.memory else ()

    def recall(self, state: Any, history: History, seed: int) -> Sequence[Fact]:
        def left_by(before: Any, memory: Sequence[Fact]) -> Sequence[Fact]:
            outcome = self.run(before, self.game.moves(before), seed, memory=memory)
            return self.rule_base.memory_after(outcome)

        assert self.memory
        return self.memory.recall(state, history, seed, left_by)

    def _warning(self, state: Any, vote: Vote) -> str:
        """A legal move that an earlier stage dropped needs no warning."""
        return "" if vote.move in self.game.moves(state) else self.encoding.warning(state, vote)


def forced_pass(game: Game[Any], state: Any, moves: Sequence[str]) -> Sequence[str]:
    """The only move, if it names no square."""
    grid = game.grid_reader
    return moves if grid and len(moves) == 1 and grid.ends(state, moves[0])[1] is None else ()


def _may_shuffle(program: Program) -> bool:
    calls = (call for each in program.constructs for call in each.calls)
    arguments = (c.arguments[-1] for c in calls if called_name(c) == "set-strategy" and c.arguments)
    return any(each.text == "random" or each.kind != "symbol" for each in arguments)
