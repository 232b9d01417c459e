"""Cut an explanation to one screen, by showing it in less and less detail until it fits."""

from collections.abc import Callable, Sequence

from expert.explain.data import FactAnswer
from expert.explain.explanation import Explanation
from expert.explain.render import Line, lines_of, wrapped
from expert.explain.sections import ONE_SCREEN, Detail, Layout, Section

SCREEN_HEIGHT = 30
_FOR_A_DECISION = [
    ONE_SCREEN._replace(reasons=reasons, rows=rows, firings=firings, misses=misses)
    for reasons, rows, firings, misses in (
        (6, 8, 6, 4),
        (6, 8, 4, 1),
        (4, 6, 3, 0),
        (3, 5, 2, 0),
        (2, 5, 1, 0),
        (2, 4, 1, 0),
        (2, 3, 1, 0),
        (2, 2, 1, 0),
        (1, 2, 1, 0),
    )
]
_FOR_A_MOVE = [
    ONE_SCREEN._replace(firings=firings, misses=misses)
    for firings, misses in ((6, 4), (4, 3), (3, 2), (2, 1), (1, 1))
]
# The chains give way first, as long as a few links are left.
_FOR_A_FACT = [
    ONE_SCREEN._replace(obstacles=obstacles, links=links, firings_of_a_rule=firings)
    for obstacles, links, firings in (
        (14, 14, 4),
        (14, 14, 2),
        *((14, links, 1) for links in (14, 10, 8, 7, 6, 5, 4, 3, 2)),
        *((obstacles, 1, 1) for obstacles in range(14, 0, -1)),
    )
]


def explanation_on_screen(explanation: Explanation, height: int) -> list[Line]:
    answer = explanation.why_not
    details = _FOR_A_MOVE if answer else _FOR_A_DECISION
    if isinstance(answer, FactAnswer):
        details = _FOR_A_FACT
    return _fitted(explanation.sections, details, height, is_wrapped=explanation.is_weighted)


def fact_answer_on_screen(answer: FactAnswer) -> list[Line]:
    def sections(detail: Detail) -> list[Section]:
        return Layout(detail).fact_answer(answer)

    return _fitted(sections, _FOR_A_FACT, SCREEN_HEIGHT - 1, is_wrapped=False)


def _fitted(
    sections: Callable[[Detail], list[Section]],
    details: Sequence[Detail],
    height: int,
    is_wrapped: bool,
) -> list[Line]:
    """Only sentences are worth wrapping. A line with a long fact is easier to copy in one piece."""
    for detail in details:
        lines = list(lines_of(sections(detail)))
        if is_wrapped:
            lines = [part for line in lines for part in wrapped(line)]
        if len(lines) <= height:
            break
    return lines
