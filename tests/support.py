"""What the tests share, and a tic-tac-toe solver that owes nothing to the code under test."""

import io
import json
import os
import resource
import sys
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import pytest

from expert.cli import main
from expert.process import workers
from expert.process.workers import WorkerDied

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
NIM = f"{EXAMPLES / 'nim' / 'nim.py'}:Nim"
PIG = f"{EXAMPLES / 'pig' / 'pig.py'}:Pig"
OTHELLO = f"{EXAMPLES / 'othello' / 'othello.py'}:Othello"
PAWNS = f"{DATA / 'grid' / 'pawns.py'}:Pawns"
GUESS = f"{DATA / 'chance' / 'guess.py'}:Guess"
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}
COMMAND = [sys.executable, "-m", "expert"]
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
EXPLODING = "(defrule wide " + " ".join(f"(square (coord_x ?x{n}))" for n in range(9)) + " =>)"


class Printed(NamedTuple):
    stdout: str
    stderr: str


_MOST_WARM_MB = 120  # A larger worker would upset the tests of the limit on memory.
# It drops what the last pool shared, and gives the worker's size.
_RESET = "shared.cache_clear() or __import__('psutil').Process().memory_info().rss / 2**20"
_warm_workers = {}  # By the settings that they were started with.


@contextmanager
def warm_workers():
    """Pass idle workers on from command to command, since starting them took a third of the time.

    Commands that run as real processes, and the tests of the Python API, still start their own.
    """

    def keep_idle(own):
        while own._idle:
            worker = own._idle.pop()
            with suppress(WorkerDied):
                if worker.call(eval, _RESET, memory_mb=10_000) < _MOST_WARM_MB:
                    workers._spare.append(worker)

    variables = [each for each in os.environ.items() if not each[0].startswith("PYTEST")]
    settings = repr((variables, sys.path))
    spare = _warm_workers.pop(settings, [])
    _warm_workers.clear()
    for worker in spare:
        worker.call(os.chdir, os.getcwd(), memory_mb=10_000)
    with (
        patch.object(workers, "_spare", spare),
        patch.object(workers.WorkerPool, "close", keep_idle),
    ):
        yield
    _warm_workers[settings] = spare


def run(*words, stdin="", status=0):
    """A command, in this process: starting Python anew each time is most of a test's cost.

    The README's examples, and the tests that send a signal or talk through a pipe, start real ones.
    `status` is the exit status to expect, or a tuple of those that are allowed.
    """
    given = stdin.encode() if isinstance(stdin, str) else stdin
    streams = {
        name: io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", write_through=True)
        for name, data in (("stdin", given), ("stdout", b""), ("stderr", b""))
    }
    with (
        warm_workers(),
        patch.multiple(sys, argv=["expert", *map(str, words)], **streams),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    printed = Printed(*(streams[name].buffer.getvalue().decode() for name in Printed._fields))
    allowed = status if isinstance(status, tuple) else (status,)
    assert ended.value.code in allowed, "".join(printed)
    return printed


def run_json(*words, status=0):
    return json.loads(run(*words, "--json", status=status).stdout)


@contextmanager
def room_for(size):
    """Make writes past this size fail part of the way, as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def table(name):
    return [line.split("\t") for line in (DATA / name).read_text().splitlines()[1:]]


def is_won(board):
    return any(board[a] != "." and board[a] == board[b] == board[c] for a, b, c in LINES)


def children(board):
    mark = "xo"[board.count("x") - board.count("o")]
    free = [] if is_won(board) else [n for n in range(9) if board[n] == "."]
    return {f"{n // 3},{n % 3}": board[:n] + mark + board[n + 1 :] for n in free}


@cache
def value(board):
    return max((-value(child) for child in children(board).values()), default=-is_won(board))


def optimal(board):
    return [move for move, child in children(board).items() if -value(child) == value(board)]


@cache
def open_boards():
    boards, seen = ["." * 9], set()
    for board in boards:
        new = [child for child in children(board).values() if child not in seen and children(child)]
        seen.update(new)
        boards += new
    return boards


def random_states(game, count, moves, seed=0):
    """Unfinished states after so many random moves."""
    rng, found = Random(seed), []
    while len(found) < count:
        state = game.start()
        for _ in range(moves):
            if game.moves(state):
                state = game.play(state, rng.choice(game.moves(state)))
        if game.moves(state):
            found.append(state)
    return found


def match(a, b, games):
    """The wins and the losses of `a`, with seats alternating."""
    game, results = a.game, []
    for number in range(games):
        state, seats = game.start(), [a, b] if number % 2 == 0 else [b, a]
        while game.moves(state):
            state = game.play(state, seats[game.to_move(state)].pick(state, number))
        results.append(game.value(state, number % 2))
    return results.count(1), results.count(-1)
