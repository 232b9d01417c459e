"""Decisions and explanations: plain frozen data, which the terminal, JSON and the page print."""

from msgspec import Struct

from expert.bridge.explain.data import Firing, Miss, WhyNot
from expert.bridge.explain.text import as_text, chain
from expert.play.stage import Advice


class Decision(Struct, frozen=True):
    position: str
    move: str
    best: tuple[str, ...]
    chosen: dict[str, float]
    by: str
    seconds: float
    stages: tuple[tuple[str, Advice], ...]  # those that were asked, with their names

    @property
    def warnings(self) -> list[str]:
        return [warning for _, advice in self.stages for warning in advice.warnings]

    @property
    def output(self) -> str:
        """What the rules printed."""
        return "".join(advice.output for _, advice in self.stages)


class Explanation(Decision, frozen=True, dict=True):
    summary: str
    fired: tuple[Firing, ...]
    not_fired: tuple[Miss, ...]
    why_not: WhyNot | None = None

    def __str__(self) -> str:
        return as_text(self.summary, self.fired, self.not_fired, self.why_not)

    def _repr_html_(self) -> str:
        """Jupyter shows this. A copy has no game, so it shows the position as text."""
        from expert.bridge.explain.html import as_html
        from expert.games.html import board_html
        from expert.support.html import tag

        if shown := vars(self).get("_game_and_state"):
            board = board_html(shown[0], shown[1], self.chosen, self.best)
        else:
            board = tag("pre", self.position)
        rules = self.chain, self.fired, self.not_fired, self.why_not
        return as_html(self.summary, *rules, self.warnings, board)

    @property
    def decision(self) -> Decision:
        return Decision(*(getattr(self, name) for name in Decision.__struct_fields__))

    @property
    def chain(self) -> list[Firing]:
        """The firings that led to the move, from the deciding one back."""
        return chain(self.fired, self.move)

    def rules_for(self, move: str) -> list[str]:
        """The rules that favoured a move."""
        return list(dict.fromkeys(each.rule for each in self.fired if each.favours(move)))
