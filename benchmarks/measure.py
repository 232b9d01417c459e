"""What the benchmarks share."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_SCRATCH = tempfile.TemporaryDirectory()
# Positions that were solved in earlier runs must not speed this one up. Only kernels are kept.
os.environ["EXPERT_CACHE"] = _SCRATCH.name
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parent.parent / ".pytest_cache" / "kernels")


def scratch_file(name: str) -> Path:
    return Path(tempfile.mkdtemp(dir=_SCRATCH.name), name)


def timed(work: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def medians(*contenders: Callable[[], object], rounds: int = 7) -> list[float]:
    """The contenders take turns, so that a slow spell of the machine falls on all alike."""
    times = [[timed(work)[1] for work in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times)]


def command(*words: object) -> str:
    program = Path(sys.executable).with_name("expert")
    done = subprocess.run([program, *map(str, words)], capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def report(*words: object) -> Any:
    return json.loads(command(*words, "--json"))


def show_match(game: str, a: str, b: str, games: int, target: str = "", *more: object) -> None:
    results = report("arena", game, a, b, "--games", games, *more)
    (pairing,), speed = results["pairings"], results["agents"][0]["seconds_per_move"]
    shares = " ".join(f"{100 * pairing[key] / games:.1f}" for key in ("wins", "draws", "losses"))
    show(
        f"{game}: {a.partition(':model=')[0]} v {b}, {games} games",
        f"{shares} %, {speed * 1e3:.2f} ms",
        target,
    )


def show_rule_counts(game: str, agent: str) -> None:
    import expert

    for stage in expert.load_agent(game, agent).rule_stages:
        rules = stage.program.rules
        library = sum(map(stage.program.is_library, rules))
        show(f"{game}: strategy and library rules of {agent}", f"{len(rules) - library}, {library}")


def run_parts(*parts: Callable[[], object]) -> None:
    """Run those that the command line names, or else all."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()


def show(what: str, figure: str, target: str = "") -> None:
    print(f"{what:<61} {figure:>24}   {target}", flush=True)
