"""`expert.Explanation`: all that is known of one decision, and the sections that show it."""

from msgspec import field

from expert.engine.decision import Decision
from expert.engine.lines import ExpectedLine
from expert.engine.votes import Rival
from expert.explain.data import (
    FactAnswer,
    Firing,
    Miss,
    MoveAnswer,
    Statement,
    Table,
    chain_behind,
)
from expert.explain.line_sections import (
    ABOUT_THE_TABLE,
    ChainAtTheEnd,
    chain_section,
    lines_section,
)
from expert.explain.not_fired import NotFired
from expert.explain.render import as_text
from expert.explain.sections import FEW_FIRINGS, OWN_RULES, Detail, Layout, Section
from expert.explain.wording import Wording


class Explanation(Decision, frozen=True, dict=True):
    summary: str  # The headline, on one line.
    fired: tuple[Firing, ...]
    not_fired: NotFired
    why_not: MoveAnswer | FactAnswer | None = None  # The answer, if there was a question.
    scorecard: dict[str, dict[str, float]] = field(default_factory=dict)
    rivals: tuple[Rival, ...] = ()
    headline: tuple[Statement, ...] = ()
    table: Table | None = None
    deciding: tuple[int, ...] = ()  # The numbers of the firings of the main reason.
    wording: Wording = Wording()
    chances: dict[str, float] = field(default_factory=dict)  # Of each of the best moves.
    unit: str | None = None  # The unit that all this is about, if one was asked for.
    notes: dict[str, str] = field(default_factory=dict)  # What a board shows for each move.
    too_early: tuple[Miss, ...] = ()  # Rules that fired on an absence which did not last.
    # What a search expects after the move, and then after its rivals, the main one first.
    lines: dict[str, ExpectedLine] = field(default_factory=dict)
    chain_at_the_end: ChainAtTheEnd | None = None

    @property
    def line(self) -> tuple[str, ...]:
        """The moves that a search expects, from the played one on."""
        if self.lines:
            return self.lines[self.move].moves
        return (self.move,) if self.move in self.best else ()  # There may be none, or many units.

    @property
    def move_names(self) -> dict[str, str]:
        """What people call the moves that are numbers or objects."""
        return dict(self.wording.move_names)

    @property
    def why(self) -> tuple[Firing, ...]:
        """The firings behind the fact that was asked about."""
        return self.why_not.chain if isinstance(self.why_not, FactAnswer) else ()

    @property
    def chain(self) -> list[Firing]:
        """The firings that led to the move, from the deciding one back."""
        return list(chain_behind(self.deciding, self.fired))

    @property
    def is_weighted(self) -> bool:
        """Whether many votes added up to the decision, and no `choose` made it."""
        if self.lines:
            return True
        deciding = (firing for firing in self.fired if firing.number in self.deciding)
        if any(vote.chooses for firing in deciding for vote in firing.votes) and not self.table:
            return False
        voters = sum(bool(firing.votes) for firing in self.fired)
        return len(self.scorecard) > 1 or voters > FEW_FIRINGS

    def sections(self, detail: Detail) -> list[Section]:
        """All that the terminal, a notebook or the studio shows, in order."""
        answer = self.why_not
        is_tight = detail.reasons is not None and self.is_weighted
        said = [each.comment for each in self.headline[:2]] if is_tight else []
        layout = Layout(detail, self.wording, comments_said=said)
        is_only_the_answer = answer is not None and detail.is_short
        found = [layout.headline(self.headline, 0 if is_only_the_answer else detail.reasons)]
        if isinstance(answer, FactAnswer):
            found += layout.fact_answer(answer)
        elif answer:
            found += self._move_answer(answer, layout, detail)
        if not is_only_the_answer:
            if self.lines:
                found += self._search_sections(layout, detail)
            elif self.table and len(self.scorecard) > 1:
                found.append(layout.table(self.table))
            found.append(layout.misses("Fired too early", self.too_early))
            found += layout.fired(
                self.fired,
                self.chain,
                has_votes=bool(self.scorecard),
                is_weighted=self.is_weighted,
                is_minor=answer is not None,
            )
            found.append(layout.advisors(self.stages))
            found.append(layout.not_fired(self.not_fired))
        return [each for each in found if not each.is_empty]

    def _search_sections(self, layout: Layout, detail: Detail) -> list[Section]:
        found = [lines_section(list(self.lines.values()), self._positions, detail)]
        if self.table:
            found.append(self._with_caption(layout.table(self.table), self.table))
        if self.chain_at_the_end and not self.why_not:
            found.append(chain_section(self.chain_at_the_end, detail))
        return found

    def _move_answer(self, answer: MoveAnswer, layout: Layout, detail: Detail) -> list[Section]:
        verdict, *rest = layout.move_answer(answer)
        if answer.move not in self.lines:
            return [verdict, *rest]
        lines = [self.lines[move] for move in dict.fromkeys((self.move, answer.move))]
        found = [verdict, lines_section(lines, self._positions, detail)]
        if answer.table:
            found.append(self._with_caption(rest.pop(0), answer.table))
        if self.chain_at_the_end:
            found.append(chain_section(self.chain_at_the_end, detail))
        # The rest is about the votes in this position, which count only if the line ends here.
        is_judged_here = len(lines[-1].moves) == 1 and lines[-1].result is None
        return found + rest if is_judged_here or not detail.is_short else found

    def _with_caption(self, section: Section, table: Table) -> Section:
        lines = (self.lines[move] for move in table.moves if move in self.lines)
        is_deep = any(line.moves[1:] for line in lines)
        return section._replace(note=ABOUT_THE_TABLE) if is_deep else section

    @property
    def _positions(self) -> int:
        return sum(advice.positions for _, advice in self.stages)

    def __str__(self) -> str:
        return as_text(self.sections(OWN_RULES))

    def _repr_html_(self) -> str:
        """Jupyter shows this. A copy has no game, so it shows the position as text."""
        import htpy as h

        from expert.explain.notebook import as_html

        if position := vars(self).get("_position"):
            board = position.as_html(self)
        else:
            board = h.pre[self.position] if self.position else ""
        return as_html(self.sections(OWN_RULES), self.warnings, board)
