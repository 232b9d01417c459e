"""The result of a review, with the sentences and the table that every display of it shares."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct, structs

from expert.language.program import Program
from expert.support.text import command_line, count
from expert.tools.entrants import Entrant
from expert.tools.mistakes import Mistake
from expert.tools.saved_games import AgentGame
from expert.tools.statistics import Estimate, as_fields


class RuleReport(Struct):
    """`fired` counts firings, `decided` moves and `blamed` games. `cost` is for one move."""

    rule: str
    file: str
    line: int
    library: bool
    fired: int
    decided: int
    blamed: int
    blame: float  # The sum of its shares in those games.
    cost: float
    # How much the score falls without it. In a classic game, that is a share of the games.
    worth: Estimate | None = None

    def as_json(self) -> dict[str, object]:
        worth = self.worth and as_fields(self.worth, "gain", "low", "high")
        return structs.asdict(self) | {"worth": worth}


class WorstGame(Struct, frozen=True):
    """One of the games with the lowest score. The position is that of the agent's last move."""

    game: int  # Its number, from 1.
    score: float
    moves: tuple[str, ...]
    move_number: int
    position: str
    seed: int
    command: str = ""

    def __str__(self) -> str:
        return f"game {self.game} scored {self.score:g}; its last move was move {self.move_number}"


class Review(Struct, kw_only=True):
    """For the log of a bridge, there are no games and no turning points."""

    agent: str
    against: str = ""
    played: Sequence[AgentGame] = ()
    programs: Sequence[Program] = ()  # For a log, each version of the rules, the last one last.
    is_classic: bool = True
    wins: int = 0
    draws: int = 0
    losses: int = 0
    moves: int = 0
    undecided: int = 0  # Moves for which no rule voted.
    at_random: int = 0  # Moves that were picked at random from several.
    rules: list[RuleReport] = []
    turning_points: list[Mistake] = []
    unexplained_losses: int = 0
    forfeits: list[str] = []
    warnings: list[str] = []
    interrupted: bool = False
    # A game that is not a classic one has these in place of turning points.
    mean_score: Estimate | None = None
    worst_games: list[WorstGame] = []

    @property
    def games(self) -> int:
        return len(self.played)

    @property
    def score(self) -> float:
        if self.mean_score:
            return self.mean_score.score
        return (self.wins + self.draws / 2) / self.games if self.games else 0.0

    def score_text(self, decimals: int = 1) -> str:
        return f"{self.score:.2f}" if self.mean_score else f"{self.score:.{decimals}%}"

    @property
    def never_fired(self) -> list[str]:
        return [each.rule for each in self.rules if not each.fired and not each.library]

    def as_json(self) -> dict[str, object]:
        fields = structs.asdict(self)
        del fields["played"], fields["programs"], fields["is_classic"]
        return fields | {
            "games": self.games,
            "rules": [each.as_json() for each in self.rules],
            "never_fired": self.never_fired,
            **as_fields(self.mean_score, "mean_score", "score_low", "score_high"),
        }

    def sentences(self) -> Iterator[str]:
        against = f"against {self.against}" if self.against else "in every seat"
        if mean := self.mean_score:
            margin = f" \u00b1{mean.margin:.2f}" if mean.has_interval else ""
            games = count(self.games, "game")
            yield f"{self.agent} scored {mean.score:.2f}{margin} in {games} {against}."
        elif self.games:
            results = f"won {self.wins:,}, drew {self.draws:,} and lost {self.losses:,}"
            yield f"{self.agent} {results} {against}."
        points = self.turning_points
        if points:
            proved = sum(each.proved for each in points)
            yield (
                f"{count(len(points), 'game')} had a turning point: "
                f"{proved:,} proved, and {len(points) - proved:,} estimated by search."
            )
        if by_chance := sum(bool(each.tied) for each in points):
            yield (
                f"In {by_chance:,} of them the bad move was tied with a good one, "
                "and was picked at random."
            )
        if kept := [each.kept_by for each in points if each.kept_by]:
            yield (
                f"In {len(kept):,} of them the rules rated a good move higher, "
                f"and the {kept[0]} let the bad one be played."
            )
        if by_rule := sum(each.is_random for each in points):
            yield f"In {by_rule:,} of them a rule picked the bad move with (random)."
        if self.unexplained_losses:
            lost = count(self.unexplained_losses, "lost game")
            yield f"In {lost} no better move was found, so the opening may be to blame."
        if self.moves:
            yield (
                f"It made {count(self.moves, 'move')}: {self.undecided:,} "
                f"on which no rule voted, and {self.at_random:,} by a random pick."
            )

    def rule_table(
        self, rules: Sequence[RuleReport] | None = None, with_cost: bool = True
    ) -> tuple[list[str], list[list[str]]]:
        """The header, and a row for each of these rules, or else for all."""
        rules = self.rules if rules is None else rules
        header = ["rule", "blamed", "decided", "fired"]
        if with_cost:
            header.append("cost a move")
            if any(each.worth for each in rules):
                header.append("worth")
        return header, [self._cells(each)[: len(header)] for each in rules]

    def _cells(self, rule: RuleReport) -> list[str]:
        worth = ""
        if rule.worth and self.is_classic:
            worth = f"{100 * rule.worth.score:+.1f} \u00b1{100 * rule.worth.margin:.1f}"
        elif rule.worth:
            worth = f"{rule.worth.score:+.2f} \u00b1{rule.worth.margin:.2f}"
        return [
            f"{rule.rule} (library)" if rule.library else rule.rule,
            f"{round(rule.blame, 1):,g}",
            f"{rule.decided:,}",
            f"{rule.fired:,}",
            f"{rule.cost:,.1f}",
            worth,
        ]

    def add_commands(
        self, game_spec: str, entrant: Entrant, flags: Sequence[str], saved: Path | None = None
    ) -> None:
        """Give each turning point and worst game the command that explains it.

        `flags` are added to each, and `saved` is the file that holds the games, if there is one.
        """
        has_memory = entrant.agent is not None and entrant.agent.has_memory

        def command(where: str, *more: object) -> str:
            words = ["expert", "explain", game_spec, where or "start", "--agent", entrant.spec]
            return command_line([*words, *map(str, more), *flags])

        def of_point(point: Mistake) -> str:
            why_not = "--why-not", point.best[0]
            if saved and has_memory:  # A position may not tell what the rules remembered.
                number = "--number", point.game, "--move", point.move_number
                return command(str(saved), *number, *why_not)
            return command(point.position, "--seed", point.seed, *why_not)

        def of_game(worst: WorstGame) -> str:
            if saved:
                return command(str(saved), "--number", worst.game)
            return command(worst.position, "--seed", worst.seed)

        self.turning_points = [structs.replace(p, command=of_point(p)) for p in self.turning_points]
        self.worst_games = [structs.replace(g, command=of_game(g)) for g in self.worst_games]
