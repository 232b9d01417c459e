"""The results of a review, as plain data."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from expert.support.text import VALUE_NAMES, count, listed, shares_text


class Worth(Struct, frozen=True):
    """How much the score falls without a rule, as a share of the games, with a 95% interval."""

    gain: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.gain:+.1f} \u00b1{100 * (self.high - self.gain):.1f}"


class ScoreWorth(Worth, frozen=True):
    """How much the mean score falls without a rule, in the game's own points."""

    def __str__(self) -> str:
        return f"{self.gain:+.2f} \u00b1{self.high - self.gain:.2f}"


class RuleReport(Struct):
    """`fired` counts firings, `decided` moves and `blamed` games. `cost` is for one move.

    `blame` is the sum of the rule's shares in those games.
    """

    rule: str
    file: str
    line: int
    library: bool
    fired: int = 0
    decided: int = 0
    blamed: int = 0
    cost: float = 0
    worth: Worth | None = None
    blame: float = 0


def rule_table(
    rules: Sequence[RuleReport], with_cost: bool = True
) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, as the terminal, the page and the studio show them."""
    width = 5 + any(each.worth for each in rules) if with_cost else 4
    rows = [
        [
            f"{each.rule} (library)" if each.library else each.rule,
            f"{round(each.blame, 1):,g}",
            *(f"{number:,}" for number in (each.decided, each.fired)),
            f"{each.cost:,.1f}",
            str(each.worth or ""),
        ][:width]
        for each in rules
    ]
    return ["rule", "blamed", "decided", "fired", "cost a move", "worth"][:width], rows


class TurningPoint(Struct, frozen=True):
    """The move that gave up a win or a draw. Without a proof, the values are None."""

    game: int  # Its number, from 1.
    move_number: int
    position: str
    move: str
    best: tuple[str, ...]
    rules: tuple[str, ...]
    proved: bool
    value: int | None
    value_after: int | None
    tied: int  # If chance could have picked a better move, this many were tied.
    by: str
    seed: int
    command: str = ""
    shares: dict[str, float] = {}  # How much of the blame each of `rules` has.
    main_rule: str = ""
    is_random: bool = False  # Whether the main rule picked the move with `(random)`.
    move_names: dict[str, str] = {}  # For moves that are numbers.

    @property
    def blame(self) -> str:
        if self.tied:
            return f"no rule: picked at random from {count(self.tied, 'equal move')}"
        if self.is_random:
            return f"{self.main_rule} (picked at random)"
        return self.main_rule or ("no rule" if self.by == "ties" else self.by)

    @property
    def harm(self) -> str:
        move, *best = (self.move_names.get(each, each) for each in (self.move, *self.best))
        better = listed(best, "or") + shares_text(self.shares)
        if self.value is None or self.value_after is None:
            return f"by an estimate, {move} looks worse than {better}"
        change = f"{VALUE_NAMES[self.value]} into {VALUE_NAMES[self.value_after]}"
        return f"{move} turns {change}; best: {better}"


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
    games: int = 0
    wins: int = 0
    draws: int = 0
    losses: int = 0
    moves: int = 0
    undecided: int = 0  # Moves for which no rule voted.
    at_random: int = 0  # Moves that were picked at random from several.
    rules: list[RuleReport] = []
    turning_points: list[TurningPoint] = []
    unexplained_losses: int = 0
    forfeits: list[str] = []
    warnings: list[str] = []
    interrupted: bool = False
    # A game that is not a classic one has these in place of turning points.
    mean_score: float | None = None
    score_low: float | None = None
    score_high: float | None = None
    worst_games: list[WorstGame] = []

    @property
    def score(self) -> float:
        if self.mean_score is not None:
            return self.mean_score
        return (self.wins + self.draws / 2) / self.games if self.games else 0.0

    def score_text(self, decimals: int = 1) -> str:
        return f"{self.score:.{decimals}%}" if self.mean_score is None else f"{self.score:.2f}"

    @property
    def never_fired(self) -> list[str]:
        return [each.rule for each in self.rules if not each.fired and not each.library]

    def sentences(self) -> Iterator[str]:
        against = f"against {self.against}" if self.against else "in every seat"
        if self.mean_score is not None:
            high, games = self.score_high, count(self.games, "game")
            margin = "" if high is None else f" \u00b1{high - self.mean_score:.2f}"
            yield f"{self.agent} scored {self.mean_score:.2f}{margin} in {games} {against}."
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

    def groups(self) -> list[tuple[str, list[TurningPoint]]]:
        """The turning points by cause: rules before random picks, and then the largest first."""
        grouped: dict[str, list[TurningPoint]] = {}
        for each in sorted(self.turning_points, key=lambda point: not point.proved):
            grouped.setdefault(
                "no rule (picked at random)" if each.tied else each.blame, []
            ).append(each)
        return sorted(grouped.items(), key=lambda pair: (_is_chance(pair[1][0]), -len(pair[1])))


def _is_chance(point: TurningPoint) -> bool:
    return bool(point.tied) or point.is_random
