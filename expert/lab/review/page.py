"""Write reviews as self-contained HTML pages."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

from expert.games.game import Game
from expert.games.html import board_html
from expert.games.picture import picture_of
from expert.lab.review.report import Review, RuleReport, TurningPoint, WorstGame, rule_table
from expert.language.program import Program
from expert.support.diagnostics import Diagnostic
from expert.support.html import Markup, tag
from expert.support.text import count

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_MOST_BOARDS = 30  # For each cause.


def document(title: str, *body: Markup) -> str:
    style = (files("expert.lab.review") / "page.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"{tag('title', title)}<style>{style}</style>"
        f"{tag('main', tag('h1', title), *body)}</html>\n"
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    whole = tag("table", tag("tr", *(tag("th", cell) for cell in header)), *body)
    return tag("div", whole, class_="wide")


def findings(diagnostics: Sequence[Diagnostic]) -> list[Markup]:
    shown = [tag("pre", each) for each in diagnostics] or [tag("p", "It found no faults.")]
    return [tag("h2", "What check found"), *shown]


def review_page(
    review: Review,
    game: Game[Any] | None,
    programs: Sequence[Program],
    *more: Markup,
    with_cost: bool = True,
) -> str:
    texts = {source.name: source.text for program in programs for source in program.sources}
    names = list(dict.fromkeys(each.file for each in review.rules))
    anchors = {name: f"file{number}" for number, name in enumerate(names)}
    links = {
        r.rule: tag("a", r.rule, href=f"#{anchors[r.file]}-{r.line}")
        for r in reversed(review.rules)
    }
    parts = [tag("p", sentence) for sentence in review.sentences()]
    parts += (tag("p", f"Warning: {each}", class_="warning") for each in review.warnings)
    parts += (tag("p", f"Forfeited {each}", class_="warning") for each in review.forfeits[:3])
    parts += [*more, tag("h2", "Rules"), _rules(review.rules, anchors, with_cost)]
    if review.never_fired:
        parts.append(
            tag("p", "Never fired: ", *_joined(links[name] for name in review.never_fired))
        )
    if game and review.turning_points:
        parts.append(tag("h2", "Turning points"))
        for blame, points in review.groups():
            rule = points[0].main_rule
            cause = [links[rule], blame.removeprefix(rule)] if rule else [blame]
            parts.append(tag("h3", *cause, f": {count(len(points), 'game')}"))
            parts.append(
                tag("div", *(_point(game, each) for each in points[:_MOST_BOARDS]), class_="points")
            )
    if game and review.worst_games:
        worst = (_worst_game(game, each) for each in review.worst_games)
        parts += tag("h2", "Worst games"), tag("div", *worst, class_="points")
    for name in names:
        lines = enumerate(texts[name].split("\n"), 1)
        listing = (tag("li", line, id=f"{anchors[name]}-{number}") for number, line in lines)
        parts += tag("h2", name), tag("ol", *listing, class_="source")
    return document(f"Review of {review.agent}", *parts)


def _joined(links: Iterable[Markup]) -> list[str]:
    return [part for link in links for part in (", ", link)][1:]


def _rules(rules: Sequence[RuleReport], anchors: dict[str, str], with_cost: bool) -> Markup:
    header, rows = rule_table(rules, with_cost)
    linked = (
        [tag("a", name, href=f"#{anchors[rule.file]}-{rule.line}"), *numbers]
        for rule, (name, *numbers) in zip(rules, rows)
    )
    return table([each.capitalize() for each in header], linked)


def _point(game: Game[Any], point: TurningPoint) -> Markup:
    caption = tag("p", f"Game {point.game}, move {point.move_number}: {point.harm}.")
    return tag(
        "figure", _board(game, point), tag("figcaption", caption, tag("code", point.command))
    )


def _worst_game(game: Game[Any], worst: WorstGame) -> Markup:
    state = game.read(worst.position)
    caption = tag("figcaption", tag("p", f"{worst}.".capitalize()), tag("code", worst.command))
    return tag("figure", board_html(picture_of(game, state)), caption)


def _board(game: Game[Any], point: TurningPoint) -> Markup:
    state = game.read(point.position or "start")
    notes = dict.fromkeys(point.best, "\u2713") | {point.move: "\u2717"}
    return board_html(picture_of(game, state, notes, point.best))
