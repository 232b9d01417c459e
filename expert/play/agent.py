"""An agent: a chain of stages, each keeping the best of the moves that it is handed."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import reduce
from time import perf_counter
from typing import Any, Self

from msgspec import structs

from expert.engine.decision import Advice, Decision
from expert.engine.draw import draw
from expert.explain.explanation import Explanation
from expert.explain.record import Record
from expert.explain.trace import Trace
from expert.games.chance import deal, dice, imagined_state, known_text
from expert.games.game import Game, History, raised_in_a_game, renamed_moves
from expert.language.syntax.values import Fact
from expert.play.rule_stage import GameEncoding, RuleStage
from expert.play.stage import Stage
from expert.support.arguments import check_arguments
from expert.support.diagnostics import Diagnostic
from expert.support.errors import AdvisorError, ExpertError, wrong_type
from expert.support.python_files import user_code_error
from expert.support.seeds import derive_seed, fresh_seed
from expert.support.text import shortened

_ADVISOR_TIMEOUT = 60.0  # enough to compile in
_NO_PRIORITIES: Mapping[str, float] = {}
_NO_MEMORY = (
    "this position does not record the earlier turns, so the memory is empty; "
    "give the moves so far if the game can read them, or else use a saved game"
)


class GamePosition:
    def __init__(self, game: Game[Any], state: Any) -> None:
        self.game = game
        self.state = state

    def moves(self) -> Sequence[str]:
        return self.game.moves(self.state)

    def after(self, moves: Sequence[str]) -> "GamePosition":
        return GamePosition(self.game, reduce(self.game.play, moves, self.state))

    def move_names(self) -> dict[str, str]:
        return renamed_moves(self.game, self.state)

    def read_move(self, text: str) -> str:
        return self.game.read_move(self.state, text)

    def all_facts(self, trace: Trace) -> Iterable[Fact]:
        if not trace.program.host_templates:  # A mapping has none, and asserts all its facts.
            return ()
        encoding = GameEncoding(self.game, trace.program, every_fact=True)
        turn = encoding.turn(self.state, trace.outcome.turn.moves or (), 0, "")
        return [*encoding.fixed, *turn.facts]

    def squares(self) -> frozenset[str]:
        view = self.game.board_view(self.state)
        return frozenset(cell.name for cell in view.cells) if view else frozenset()

    def as_html(self, explanation: Explanation) -> object:
        from expert.games.picture import board_html, picture_of

        return board_html(picture_of(self.game, self.state, explanation.notes, explanation.best))


class Agent:
    """Made by `load_agent`. It pickles, and belongs to one thread at a time."""

    def __init__(
        self,
        game: Game[Any],
        name: str,
        stages: Sequence[tuple[str, Stage]],
        ties: str = "random",
        seed: int | None = 0,
    ) -> None:
        """With no seed, each decision draws its own."""
        self.game = game
        self.name = name
        self.stages = stages
        self.seed = fresh_seed() if seed is None else seed
        self._draws_seeds = seed is None
        self.rule_stages = [stage for _, stage in stages if isinstance(stage, RuleStage)]
        has_temperature = any(stage.program.temperature for stage in self.rule_stages)
        self.ties = "random" if has_temperature else ties
        self.has_memory = any(stage.needs_history for stage in self.rule_stages)

    def __repr__(self) -> str:
        return f"load_agent({self.game.name!r}, {self.name!r}, seed={self.seed})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def read(self, position: str, to_move: str | None = None) -> Any:
        """The state of a position. If chance moves next, the seed decides how."""
        state = self.game.read(position, to_move)
        if not self.game.has_chance:
            return state
        return deal(self.game, state, dice(self.seed), [])

    def decide(self, position: str, to_move: str | None = None) -> Decision:
        return self.decide_state(self.read(position, to_move))

    def explain(
        self, position: str, why_not: str | None = None, to_move: str | None = None
    ) -> Explanation:
        return self.explain_state(self.read(position, to_move), why_not)

    def open(self) -> Self:
        """Load rules and compiled code now, so that the first decision is as quick as the rest."""
        for _, stage in self.stages:
            if hasattr(stage, "open"):
                stage.open()
        return self

    def close(self) -> None:
        """Free CLIPS, and any supervised process. A later decision starts them again."""
        for stage in self.rule_stages:
            stage.close()

    def decide_state(
        self, state: Any, seed: int | None = None, history: History | None = None
    ) -> Decision:
        """Rules that keep memory need the `history`, unless the game's states record it."""
        return self._decide(state, seed, history, None)

    def explain_state(
        self,
        state: Any,
        why_not: str | None = None,
        seed: int | None = None,
        history: History | None = None,
    ) -> Explanation:
        check_arguments(why_not=why_not)
        # A bad move is refused before a slow decision. Text in parentheses may be a fact.
        if why_not is not None and not why_not.lstrip().startswith("("):
            why_not = self.game.read_move(state, why_not)
        return self.record(state, seed, history).explain(why_not)

    def record(self, state: Any, seed: int | None = None, history: History | None = None) -> Record:
        """Decide, and keep the firings and bindings of that very decision."""
        traces: list[Trace | None] = []
        decision = self._decide(state, seed, history, traces)
        return Record(decision, traces, self.ties, GamePosition(self.game, state))

    def _decide(
        self,
        state: Any,
        seed: int | None,
        history: History | None,
        traces: list[Trace | None] | None,
    ) -> Decision:
        started = perf_counter()
        try:
            moves = self.game.open_moves(state)
        except (AttributeError, TypeError) as error:
            if type(state) is type(self.game.start()):
                raise
            wanted = "a state, such as game.read(position) returns"
            raise wrong_type("state", wanted, state) from error
        position = self.game.format(state)
        known = known_text(self.game, state) if self.game.has_hidden_information else position
        if seed is None:
            seed = fresh_seed() if self._draws_seeds else self.seed
        is_alone = history is None  # The caller has a position, and not a game.
        history = self._whole(history or (), state) if self.has_memory else ()
        asked: list[tuple[str, Advice]] = []
        by = ""
        chosen = None
        temperature: float = 0  # The last stage that has one gives the priorities for the draw.
        priorities: Mapping[str, float] = _NO_PRIORITIES
        for name, stage in self.stages:
            if isinstance(stage, RuleStage):
                advice = stage.advise(state, moves, seed, known, traces, history)
                if stage.program.temperature:
                    temperature = stage.program.temperature
                    priorities = advice.values
                if stage.memory and is_alone and self._lacks_memory(state, history):
                    advice = structs.replace(advice, warnings=[*advice.warnings, _NO_MEMORY])
            else:
                imagined = imagined_state(self.game, state, seed)
                given = known if imagined is None and self.game.has_hidden_information else imagined
                advice = _consult(name, stage, given, moves, derive_seed(seed, known))
                if traces is not None:
                    traces.append(None)
            asked.append((name, advice))
            keep = advice.keep
            if len(keep) < len(moves) or (not by and (len(keep) == 1 or advice.has_preference)):
                by = name
            chosen = chosen or advice.values
            moves = keep
            if len(moves) == 1:
                break
        move = draw(moves, self.ties, lambda: derive_seed(seed, known), temperature, priorities)
        if temperature and advice.line and advice.line[0] != move and type(stage) is not RuleStage:
            asked[-1] = name, structs.replace(advice, line=())  # It expected an even draw.
        chosen = chosen or dict.fromkeys(moves, 0)
        seconds = perf_counter() - started
        return Decision(
            position=position,
            move=move,
            best=tuple(moves),
            chosen=chosen,
            by=by or "ties",
            seconds=seconds,
            stages=tuple(asked),
        )

    def _whole(self, history: History, state: Any) -> History:
        """A game may have begun from a position that records the moves before it."""
        return [*self.game.moves_so_far(history[0][0] if history else state), *history]

    def _lacks_memory(self, state: Any, history: History) -> bool:
        """Whether the game's first moves are unknown, so that nothing of them is remembered."""
        game = self.game
        first = history[0][0] if history else state
        openings = (game.start(), self.read("start"))
        return all(game.format(first) != game.format(each) for each in openings)

    def pick(self, state: Any, seed: int, history: History | None = None) -> str:
        return self.decide_state(state, seed, history).move

    def might_play(self, state: Any, history: History | None = None) -> Sequence[str]:
        best = self.decide_state(state, history=history).best
        return best[:1] if self.ties == "first" else best

    def remembered(self, state: Any, history: History) -> Hashable:
        """All that a decision may depend on, besides the position and the seed."""
        return tuple([each.remembered(state, history, self.seed) for each in self.rule_stages])

    @property
    def depends_on_history(self) -> bool:
        return any(stage.memory or stage.plays_whole_games for stage in self.rule_stages)

    @property
    def repeatable(self) -> bool:
        """Whether `best` depends on nothing but the game so far."""
        return all(getattr(stage, "repeatable", True) for _, stage in self.stages)

    @property
    def reaches_outside(self) -> bool:
        """Whether deciding a second time might repeat a side effect."""
        return any(stage.reaches_outside for stage in self.rule_stages)

    @property
    def has_leeway(self) -> bool:
        """Whether a margin or a temperature may let it play a move that is not the best."""
        return any(each.program.margin or each.program.temperature for each in self.rule_stages)

    @property
    def has_advisors(self) -> bool:
        return len(self.rule_stages) < len(self.stages)

    @property
    def timeout(self) -> float:
        """After how many seconds a move is taken to hang."""
        return sum(
            stage.timeout
            if isinstance(stage, RuleStage)
            else _ADVISOR_TIMEOUT + 2 * (getattr(stage, "seconds", None) or 0)
            for _, stage in self.stages
        )

    @property
    def warnings(self) -> list[Diagnostic]:
        """What `expert check` would say of its rule bases."""
        return [warning for stage in self.rule_stages for warning in stage.program.warnings]


def _consult(name: str, advisor: Stage, state: Any, moves: Sequence[str], seed: int) -> Advice:
    """An advisor may be anyone's. Its advice is checked, and its moves put in board order."""
    try:
        advice = advisor.advise(state, moves, seed)
    except ExpertError:
        raise
    except Exception as error:
        place = user_code_error(error)
        if place and raised_in_a_game(error):
            raise place from error
        file, line = (place.file, place.line) if place else (None, None)
        raise AdvisorError(f"{name} raised {error!r}", file=file, line=line) from error
    if not isinstance(advice, Advice):
        raise AdvisorError(f"{name} must return an expert.Advice, not {shortened(repr(advice))}")
    kept = set(advice.keep) if isinstance(advice.keep, Iterable) else set()
    if not kept or not kept <= set(moves):
        raise AdvisorError(f"{name} must keep some of {' '.join(moves)}, not {advice.keep!r}")
    return structs.replace(advice, keep=[move for move in moves if move in kept])
