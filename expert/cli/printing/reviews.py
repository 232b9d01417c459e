"""Print reviews."""

from collections.abc import Sequence

from msgspec import structs

from expert.cli.printing.output import say, say_table, warn
from expert.lab.review.classroom import Submission, note_on, ranked
from expert.lab.review.report import Review, rule_table
from expert.support.text import count, shortened

_MAX_CAUSES = 4
_MAX_RULES = 10
_MAX_WORST_GAMES = 3


def review_as_json(review: Review) -> dict[str, object]:
    return structs.asdict(review) | {"never_fired": review.never_fired}


def say_review(review: Review, everything: bool) -> None:
    for number, sentence in enumerate(review.sentences()):
        say((sentence, "" if number else "bold"))
    for forfeit in review.forfeits[: None if everything else 1]:
        say((f"It forfeited {count(len(review.forfeits), 'game')}, such as ", "yellow"), forfeit)
    groups = review.groups()
    for blame, points in groups[: None if everything else _MAX_CAUSES]:
        say("\n", (blame, "bold cyan"), f": {count(len(points), 'game')}")
        for point in points[: None if everything else 1]:
            say(f"  game {point.game}, move {point.move_number}: {point.harm}")
            say((f"  {point.command}", "dim"))
    if len(groups) > _MAX_CAUSES and not everything:
        say(
            (
                f"\nThere are {count(len(groups) - _MAX_CAUSES, 'more cause')}; --all shows them.",
                "dim",
            )
        )
    if review.worst_games:
        say("\n", ("Worst games", "bold cyan"))
    for worst in review.worst_games[: None if everything else _MAX_WORST_GAMES]:
        say(f"  {worst}")
        say((f"  {worst.command}", "dim"))
    _say_rules(review, everything)
    for warning in review.warnings:
        warn(warning)
    if review.interrupted:
        say(("Stopped early: this is what was finished.", "yellow"))


def _say_rules(review: Review, everything: bool) -> None:
    has_worth = any(each.worth for each in review.rules)
    rules = [each for each in review.rules if everything or (each.fired and not each.library)]
    shown = rules[: None if everything or has_worth else _MAX_RULES]
    slowest = max(review.rules, key=lambda each: each.cost, default=None)
    shown += [slowest] if slowest and slowest.cost and slowest not in shown else []
    header, rows = rule_table(shown)
    if rows:
        say()
        say_table(header, rows)
    if len(rules) > len(shown):
        say((f"--all shows all {len(review.rules)} rules.", "dim"))
    if review.never_fired:
        names = ", ".join(review.never_fired)
        say(("Never fired: ", "yellow"), names if everything else shortened(names, 300))


def say_ranking(submissions: Sequence[Submission]) -> None:
    rows = []
    for rank, each in enumerate(ranked(submissions), 1):
        if found := each.review:
            results = f"{found.wins}-{found.draws}-{found.losses}"
            rows.append(
                [
                    str(rank),
                    each.agent,
                    found.score_text(),
                    results,
                    shortened(note_on(found), 90),
                ]
            )
        else:
            rows.append(["", each.agent, "", "", shortened(each.error or "", 90)])
    say_table(["", "agent", "score", "won-drawn-lost", "note"], rows, left=(1, 4))
