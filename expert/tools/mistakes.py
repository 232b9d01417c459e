"""A move that was judged to be bad, and who is to blame for it."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct, structs

from expert.explain.blame import Blame
from expert.support.text import VALUE_NAMES, count, listed, shares_text


class Mistake(Struct, frozen=True, kw_only=True):
    """The position was worth `value`, and after `move` it is worth `value_after`.

    If it is not `proved`, a search or a teacher only preferred other moves, and it has no values.
    """

    position: str
    move: str
    best: tuple[str, ...]
    proved: bool = False
    value: int | None = None
    value_after: int | None = None
    move_names: dict[str, str] = {}  # For moves that are numbers.

    by: str = ""  # The stage that decided.
    rules: tuple[str, ...] = ()
    shares: dict[str, float] = {}  # How much of the blame each of `rules` has.
    main_rule: str = ""
    is_random: bool = False  # Whether the main rule picked the move with `(random)`.
    tied: int = 0  # If a tie was drawn and chance could have picked better, this many were tied.
    kept_by: str = ""  # The margin or the temperature, if the rules prefer a good move to this one.

    # From `verify`:
    symmetry_class: str = ""
    after: tuple[str, ...] = ()  # The moves that gave it its memory, if the position lacks them.

    # From `review`, where it is the turning point of a game:
    game: int = 0  # Its number, from 1.
    move_number: int = 0
    seed: int = 0
    command: str = ""  # The one that explains it.

    def blamed_on(self, blame: Blame) -> "Mistake":
        shares = blame.by_name
        main_rule = blame.main.name if blame.main else ""
        return structs.replace(
            self,
            rules=tuple(shares),
            shares=shares,
            main_rule=main_rule,
            is_random=blame.is_random,
            kept_by=blame.kept_by,
        )

    @property
    def blame(self) -> str:
        if self.tied:
            return f"no rule: picked at random from {count(self.tied, 'equal move')}"
        if self.kept_by:
            return f"no rule: the {self.kept_by} allows a move that the rules rate lower"
        if self.is_random:
            return f"{self.main_rule} (picked at random)"
        return self.main_rule or ("no rule voted" if self.by == "ties" else self.by)

    @property
    def harm(self) -> str:
        move, *best = (self.move_names.get(each, each) for each in (self.move, *self.best))
        # Commas between moves such as 0,2 would be hard to read.
        better = " or ".join(best) if "," in best[0] else listed(best, "or")
        better += shares_text(self.shares)
        if self.value is None or self.value_after is None:
            return f"by an estimate, {move} looks worse than {better}"
        change = f"{VALUE_NAMES[self.value]} into {VALUE_NAMES[self.value_after]}"
        return f"{move} turns {change}; best: {better}"


def by_cause(mistakes: Iterable[Mistake]) -> list[tuple[str, list[Mistake]]]:
    """Group the mistakes: rules before random picks, and then the largest group first.

    Within a group, the proved ones come first.
    """
    groups = defaultdict(list)
    for mistake in sorted(mistakes, key=lambda each: not each.proved):
        groups["no rule (picked at random)" if mistake.tied else mistake.blame].append(mistake)

    def rank(cause: str) -> tuple[bool, int]:
        first = groups[cause][0]
        return bool(first.tied or first.kept_by) or first.is_random, -len(groups[cause])

    return [(cause, groups[cause]) for cause in sorted(groups, key=rank)]


def up_to_symmetry(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """The first mistake of each symmetry class."""
    distinct: dict[str, Mistake] = {}
    for mistake in mistakes:
        distinct.setdefault(mistake.symmetry_class, mistake)
    return list(distinct.values())
