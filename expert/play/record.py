"""A decision together with the traces of the runs that made it."""

from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from msgspec import structs

from expert.bridge.explain import text
from expert.bridge.explain.blame import blamed_rules
from expert.bridge.explain.data import FinalFact, Firing, Miss
from expert.bridge.explain.trace import Trace
from expert.bridge.explain.whynot import misses
from expert.games.game import Game
from expert.language.usage import Construct
from expert.play.decision import Decision, Explanation
from expert.play.rule_stage.rules import GameEncoding
from expert.support.reading.files import is_rule_file


class Recorded(Protocol):
    """A recorded decision of an agent, or of a host's rules, which has no game."""

    @property
    def game(self) -> Game[Any] | None: ...

    @property
    def state(self) -> Any: ...

    @property
    def decision(self) -> Decision: ...

    @property
    def traces(self) -> Sequence[Trace | None]: ...

    @property
    def played(self) -> Sequence[str]: ...

    @property
    def fired(self) -> tuple[Firing, ...]: ...

    @property
    def summary(self) -> str: ...

    def facts(self) -> list[FinalFact]: ...

    def explain(self, why_not: str | None = None) -> Explanation: ...


class Record:
    """It can be explained at any later time, and nothing is decided again."""

    def __init__(
        self,
        game: Game[Any],
        state: Any,
        decision: Decision,
        traces: Sequence[Trace | None],
        ties: str,
    ) -> None:
        """`traces` has an entry for each stage that was asked. For an advisor it is None."""
        self.game = game
        self.state = state
        self.decision = decision
        self.played = [decision.move]
        self.traces = traces
        self._ties = ties

    @cached_property
    def fired(self) -> tuple[Firing, ...]:
        """The firings of all stages, numbered in one sequence."""
        fired: tuple[Firing, ...] = ()
        for trace in filter(None, self.traces):
            fired += tuple(each.after(len(fired)) for each in trace.fired) if fired else trace.fired
        return fired

    def facts(self) -> list[FinalFact]:
        """The facts at the end of each rule stage, and the game's facts that no rule reads.

        Those are not asserted, to save time, but an author needs to see them to write a pattern.
        """
        facts: list[FinalFact] = []
        earlier = 0
        for trace in filter(None, self.traces):
            facts += trace.final_facts(earlier)
            earlier += len(trace.steps)
            if trace.program.host_templates:  # A mapping has none, and asserts all its facts.
                turn, encoding = trace.outcome.turn, GameEncoding(self.game, trace.program, True)
                given = encoding.turn(self.state, turn.moves or (), 0, "").facts
                unread = (f for f in (*encoding.fixed, *given) if f.relation not in trace.history)
                facts += (FinalFact(fact.relation, str(fact)) for fact in unread)
        return list(dict.fromkeys(facts))

    @property
    def summary(self) -> str:
        decision = self.decision
        return text.summary(decision.move, len(decision.best), self._ties, self._reason())

    def blamed(self, move: str, better: Collection[str]) -> list[Construct]:
        """The rules that are responsible for playing this move in place of a better one."""
        return [
            trace.program.numbered_rules[number]
            for trace in filter(None, self.traces)
            for number in sorted(blamed_rules(trace, move, better))
        ]

    def explain(self, why_not: str | None = None) -> Explanation:
        """Add the reasons why the other rules did not fire, which takes a run with probes."""
        why_not = None if why_not is None else self.game.read_move(self.state, why_not)
        not_fired: tuple[Miss, ...] = ()
        would_choose: tuple[Miss, ...] = ()
        for trace in filter(None, self.traces):
            silent, near = misses(trace, why_not)
            not_fired, would_choose = not_fired + silent, would_choose + near
        answer = None
        if why_not:
            verdict = self._dropped(why_not)
            answer = text.why_not(why_not, self.decision.move, verdict, self.fired, would_choose)
        fields = structs.astuple(self.decision)
        explanation = Explanation(*fields, self.summary, self.fired, not_fired, answer)  # type: ignore[call-arg]
        vars(explanation)["_game_and_state"] = self.game, self.state
        return explanation

    def _reason(self) -> str:
        decision = self.decision
        for (name, advice), trace in zip(decision.stages, self.traces):
            if name == decision.by:
                if because := text.because(trace.fired if trace else (), decision.move):
                    return because
                if len(self.game.moves(self.state)) == 1:
                    return "it is the only legal move"
                return f"{name}: {advice.note}" if advice.note else f"{name} kept it"
        return "no rule voted" if self.traces[0] else "no stage had a preference"

    def _dropped(self, move: str) -> str:
        """Why a stage dropped the move. It is empty if none did."""
        for (name, advice), trace in zip(self.decision.stages, self.traces):
            if move not in advice.keep:
                fired = trace.fired if trace else ()
                stage = Path(name).name if is_rule_file(Path(name)) else name
                return text.verdict(stage, move, advice.keep[0], advice.values, fired)
        return ""
