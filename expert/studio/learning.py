"""The tab in which menace learns, with its learning curve."""

from collections.abc import Callable

from nicegui import ui

from expert.studio.job import Job
from expert.studio.session import PUPIL, Session
from expert.studio.widgets import button
from expert.support.progress import Progress
from expert.support.text import count

_PRACTICE_GAMES = 200
_GREY = "#888"  # legible in light and in dark


class LearnTab:
    def __init__(self, session: Session, challenge: Callable[[], object]) -> None:
        self.session = session
        about = (
            f"Menace starts blank. As the opponent \u201c{PUPIL}\u201d it learns from each game."
        )
        ui.label(about).classes("faint")
        button("Play against it", challenge, "outline")
        label = f"Let it practise {_PRACTICE_GAMES} games"
        self.job = Job(label, self._practise, lambda _: self.draw())
        self._said = ui.label().props("role=status")
        self._chart = _empty_chart()

    def draw(self) -> None:
        curve = self.session.trainer.learner.curve if self.session.trainer else []
        won, lost = self._chart.options["series"]
        won["data"] = [[point.games, 100 * point.wins] for point in curve]
        lost["data"] = [[point.games, 100 * point.losses] for point in curve]
        self._chart.update()
        self._said.text = ""
        if curve:
            score = f"wins {curve[-1].wins:.0%} and loses {curve[-1].losses:.0%}"
            self._said.text = f"After {count(curve[-1].games, 'game')} it {score}."

    def _practise(self, progress: Progress) -> bool:
        for number, _ in enumerate(self.session.pupil().train(_PRACTICE_GAMES, points=4)):
            progress(number, _PRACTICE_GAMES)
        return True


def _empty_chart() -> ui.echart:
    axis = {"nameLocation": "middle", "nameGap": 30, "type": "value", "axisLabel": {"color": _GREY}}
    dashed = {"symbol": "triangle", "symbolSize": 9, "lineStyle": {"type": "dashed"}}
    return ui.echart(
        {
            "animation": False,
            "color": ["#3b82d6", "#d9534f"],
            "textStyle": {"color": _GREY},
            "legend": {"top": 0, "textStyle": {"color": _GREY}},
            "grid": {"top": 35, "bottom": 50, "left": 50, "right": 15},
            "xAxis": axis | {"name": "games learned from", "minInterval": 1},
            "yAxis": axis | {"name": "% against random play", "max": 100},
            "series": [{"name": "won", "type": "line"}, {"name": "lost", "type": "line", **dashed}],
        }
    ).classes("h-80")
