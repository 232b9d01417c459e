"""Write reviews as self-contained HTML pages."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

import htpy as h
from markupsafe import Markup

from expert.games.game import Game
from expert.games.picture import board_html, picture_of
from expert.support.diagnostics import Diagnostic
from expert.support.text import count, printable
from expert.tools.mistakes import Mistake, by_cause
from expert.tools.review_report import Review, WorstGame

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_MARKS = "The move that was played is red, with ??. The better moves are marked with \u2713."
_MOST_BOARDS = 30  # For each cause.


def document(title: str, *body: h.Element) -> str:
    style = (files("expert.tools") / "review_page.css").read_text(encoding="utf-8")
    head = h.head[
        h.meta(charset="utf-8"),
        h.meta(name="viewport", content="width=device-width, initial-scale=1"),
        h.meta({"http-equiv": "Content-Security-Policy"}, content=_POLICY),
        h.title[title],
        h.style[Markup(style)],
    ]
    return printable(f"{h.html(lang='en')[head, h.body[h.main[h.h1[title], body]]]}\n")


def table(header: Sequence[str], rows: Iterable[Sequence[h.Node]]) -> h.Element:
    body = (h.tr[[h.td[cell] for cell in row]] for row in rows)
    whole = h.table[h.tr[[h.th[cell] for cell in header]], body]
    return h.div(class_="wide")[whole]


def findings(diagnostics: Sequence[Diagnostic]) -> list[h.Element]:
    shown = [h.pre[str(each)] for each in diagnostics] or [h.p["It found no faults."]]
    return [h.h2["What check found"], *shown]


def review_page(
    review: Review,
    game: Game[Any] | None,
    *more: h.Element,
    with_cost: bool = True,
) -> str:
    texts = {source.name: source.text for program in review.programs for source in program.sources}
    names = list(dict.fromkeys(each.file for each in review.rules))
    anchors = {name: f"file{number}" for number, name in enumerate(names)}
    links = {
        r.rule: h.a(href=f"#{anchors[r.file]}-{r.line}")[r.rule] for r in reversed(review.rules)
    }
    parts = [h.p[sentence] for sentence in review.sentences()]
    parts += (h.p(class_="warning")[f"Warning: {each}"] for each in review.warnings)
    parts += (h.p(class_="warning")[f"Forfeited {each}"] for each in review.forfeits[:3])
    parts += [*more, h.h2["Rules"], _rules(review, anchors, with_cost)]
    if review.never_fired:
        parts.append(h.p["Never fired: ", _joined(links[name] for name in review.never_fired)])
    if game and review.turning_points:
        parts += h.h2["Turning points"], h.p[_MARKS]
        for blame, points in by_cause(review.turning_points):
            rule = points[0].main_rule
            cause: Sequence[h.Node] = [links[rule], blame.removeprefix(rule)] if rule else [blame]
            parts.append(h.h3[cause, f": {count(len(points), 'game')}"])
            parts.append(
                h.div(class_="points")[[_point(game, each) for each in points[:_MOST_BOARDS]]]
            )
    if game and review.worst_games:
        worst = (_worst_game(game, each) for each in review.worst_games)
        parts += h.h2["Worst games"], h.div(class_="points")[worst]
    for name in names:
        lines = enumerate(texts[name].split("\n"), 1)
        listing = [h.li(id=f"{anchors[name]}-{number}")[line] for number, line in lines]
        parts += h.h2[name], h.ol(class_="source")[listing]
    return document(f"Review of {review.agent}", *parts)


def _joined(links: Iterable[h.Element]) -> Sequence[h.Node]:
    return [part for link in links for part in (", ", link)][1:]


def _rules(review: Review, anchors: dict[str, str], with_cost: bool) -> h.Element:
    header, rows = review.rule_table(with_cost=with_cost)
    linked: Iterable[Sequence[h.Node]] = (
        [h.a(href=f"#{anchors[rule.file]}-{rule.line}")[name], *numbers]
        for rule, (name, *numbers) in zip(review.rules, rows)
    )
    return table([each.capitalize() for each in header], linked)


def _point(game: Game[Any], point: Mistake) -> h.Element:
    caption = h.p[f"Game {point.game}, move {point.move_number}: {point.harm}."]
    return h.figure[_board(game, point), h.figcaption[caption, h.code[point.command]]]


def _worst_game(game: Game[Any], worst: WorstGame) -> h.Element:
    state = game.read(worst.position)
    caption = h.figcaption[h.p[f"{worst}.".capitalize()], h.code[worst.command]]
    return h.figure[board_html(picture_of(game, state)), caption]


def _board(game: Game[Any], point: Mistake) -> h.Element:
    state = game.read(point.position or "start")
    notes = dict.fromkeys(point.best, "\u2713") | {point.move: "??"}
    return board_html(picture_of(game, state, notes, point.best, bad=[point.move]))
