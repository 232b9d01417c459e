"""`expert.tune`, which shows its progress and writes its file as the command does."""

import math
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from time import time
from typing import Literal, Self

from expert.bridge.bridge import Bridge
from expert.cli.fitting import FitOutputs, match_lines, range_advice
from expert.cli.outputs import tracking_outputs
from expert.cli.printing.output import progress, warn
from expert.process import workers as supervision
from expert.support.arguments import check_arguments
from expert.support.errors import UsageError, wrong_type
from expert.support.files import is_rule_file
from expert.support.text import count
from expert.tools.fit.bridge_game import BridgeGame, Play
from expert.tools.statistics import Estimate
from expert.tools.tune_bridge import BridgeTuneOptions, BridgeTuning, run


class Mean(float):
    """A mean score that computes as a number. Its 95% interval runs from `low` to `high`."""

    score: float
    low: float
    high: float

    @classmethod
    def of(cls, estimate: Estimate | None) -> Self | None:
        if not estimate:
            return None
        mean = cls(estimate.score)
        mean.score = estimate.score
        mean.low = estimate.low
        mean.high = estimate.high
        return mean


@dataclass(frozen=True)
class Tuned:
    """What `tune` found. Print it for a report. The scores are None if there was no test."""

    values: dict[str, float]
    before: Mean | None
    after: Mean | None
    gain: Mean | None
    games: int  # That each version played in the test.
    method: str
    interrupted: bool
    warnings: tuple[str, ...]
    out: Path | None  # The file that was written.
    _report: str = field(repr=False)

    def __str__(self) -> str:
        return self._report


def tune(
    bridge: Bridge,
    play: Play,
    seconds: float = 60,
    out: str | PathLike[str] | None = None,
    *,
    method: Literal["gradient", "matches"] | None = None,
    workers: int | None = None,
    seed: int = 0,
) -> Tuned:
    """Fit the globals that the bridge's rules mark with `; tune: NAME LOW HIGH`, and test them.

    `play(bridge, seed)` plays one game with the bridge that it is handed, and returns a score;
    higher is better. `out` gets a copy of the rules with the new values, and `bridge` is left as
    it is. With `workers=0` all games are played in this process. Ctrl-C returns the best so far.
    """
    started = time()
    if supervision.status:  # Or else each worker would start workers of its own, without end.
        raise UsageError("importing your module calls tune; call it from a function or a script")
    if not isinstance(bridge, Bridge):
        raise wrong_type("bridge", "an expert.Bridge", bridge)
    check_arguments(play=play, seconds=seconds, out=out, workers=workers, seed=seed)
    if seconds is None or not 0 < seconds < math.inf:
        raise wrong_type("seconds", "a number above 0", seconds)
    if workers and workers < 0:
        raise wrong_type("workers", "a number from 0", workers)
    if method not in (None, "gradient", "matches"):
        raise wrong_type("method", "'gradient' or 'matches'", method)
    game = BridgeGame(bridge, play)
    options = BridgeTuneOptions(
        seconds=seconds, started=started, method=method, workers=workers, seed=seed
    )
    with tracking_outputs():
        outputs = None if out is None else _outputs(game, Path(out).absolute())
        with progress("tuning, seconds") as bar:
            report = run(game, options, bar)
        if outputs:
            outputs.write_rules(report, game.tunable.tuned_copy(report.values))
    warnings = _warnings(game, report)
    for warning in warnings:
        warn(warning)
    written = outputs.path if outputs and outputs.is_written else None
    match = report.match
    return Tuned(
        values=dict(report.values),
        before=Mean.of(match.before if match else None),
        after=Mean.of(match.after if match else None),
        gain=Mean.of(report.gain),
        games=match.games if match else 0,
        method=report.method,
        interrupted=report.interrupted,
        warnings=tuple(warnings),
        out=written,
        _report="\n".join(_report_lines(game, report, written)),
    )


def _outputs(game: BridgeGame, out: Path) -> FitOutputs:
    tunable = game.tunable
    if not is_rule_file(out):
        raise wrong_type("out", "the path of a .clp file", out.name)
    if len(tunable.marked) > 1:
        names = " and ".join(each.name for each in tunable.marked)
        raise UsageError(
            f"out is one file, but {names} mark globals; move them to one file, or leave out "
            "`out` and give the result's values to Bridge(values=...)"
        )
    is_edit = tunable.is_in(out)
    if is_edit and game.is_stale:
        message = "the rules have changed since the bridge read them; call its reload() first"
        raise UsageError(message, file=tunable.source.name)
    return FitOutputs("tune", out, "tuned copy", None, is_edit)


def _warnings(game: BridgeGame, report: BridgeTuning) -> list[str]:
    warnings = list(report.warnings)
    if report.why_here:
        warnings.append(f"all games were played in this process, because {report.why_here}")
    if report.too_short:
        warnings.append("the time was too short to learn anything; raise seconds, or play less")
    elif not (report.was_asked or report.interrupted):
        warnings.append("play made no decision with the bridge that it was handed")
    elif report.is_flat:
        warnings.append("it found no values that change the score of any game")
    elif report.rejected:
        warnings.append("the new values played worse in the test, so the old ones are kept")
    elif report.is_doubtful:
        warnings.append("the test shows no clear gain, so you may as well keep the old values")
    elif not (report.gain or report.interrupted):
        warnings.append("no time was left to test the new values; raise seconds")
    return warnings


def _report_lines(game: BridgeGame, report: BridgeTuning, written: Path | None) -> list[str]:
    program = game.tunable.program
    if report.too_short:
        lines = ["The time was too short to learn anything, so the values are the old ones."]
    else:
        fitted = report.rejected or report.values
        lines = [f"{name}: {report.original[name]} -> {new}" for name, new in fitted.items()]
        lines.append(f"It used the method {report.method}, in {count(report.played, 'game')}.")
        if program.margin or program.temperature:
            lines.append("The fit played without the margin and the temperature, the test with.")
        lines += [text for text, _ in match_lines(report)]
        lines += range_advice(game.tunable, report.values)
    if report.rejected or report.is_flat:
        lines.append("So the values are the old ones.")
    if report.interrupted:
        lines.append("It was stopped early, and these values are the best so far.")
    return [*lines, f"Wrote {written}."] if written else lines
