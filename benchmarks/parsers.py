"""Look for input that keeps a parser busy: a seeded piece of text, repeated inside a sample."""

import io
import sys
from contextlib import suppress
from random import Random
from time import process_time

from measure import scratch_file, show

import expert
from expert.language.options import DEFAULT_OPTIONS
from expert.support.files import decode_lines
from expert.tools.cases.suite import load_suite
from expert.tools.entrants import load_entrants
from expert.tools.saved_games import read_record

SIZES = (10_000, 40_000)  # Linear time grows 4 times between these, and quadratic time 16 times.
ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 200
PIECES = [*"xa1 \n\"'\\#&*+,-./:=?[]{}|()", "a=", "a: ", "- ", "a:a=", "random+", "? ", ", "]
GAME, QUARTO, CONNECT4 = map(expert.load_game, ("tictactoe", "quarto", "connect4"))


def saved(name, text):
    path = scratch_file(name)
    path.write_text(text, encoding="utf-8")
    return path


PARSERS = {
    "k in a row": ("x|o| \n-+-+-\nx| | \n-+-+-\n | | ", GAME.read),
    "Quarto": ("..../.5.6/9.../1...:3", QUARTO.read),
    "Connect Four": ("4453", CONNECT4.read),
    "move": ("1,1", lambda text: GAME.read_move(GAME.start(), text)),
    "position list": ("start\n", lambda text: list(decode_lines(io.BytesIO(text.encode())))),
    "agent words": (
        "random+alphabeta:depth=2",
        lambda text: load_entrants(GAME, [text], DEFAULT_OPTIONS, False),
    ),
    "game file": (
        "rows: 3\ncolumns: 3\nk: 3\nlibraries: [forks]\n",
        lambda text: expert.load_game(saved("g.yaml", text)),
    ),
    "agent file": (
        "rules: one-step\nadvisors: [random]\nleave_out: [a]\n",
        lambda text: expert.load_agent(GAME, saved("a.yaml", text)),
    ),
    "cases file": (
        "game: tictactoe\nagent: random\ncases:\n- {position: start, play: '1,1'}\n",
        lambda text: load_suite(saved("c.yaml", text), DEFAULT_OPTIONS),
    ),
    "saved games": (
        '{"version":1,"game":"tictactoe","players":["a","b"],"seed":1,"moves":[],"winner":0}',
        lambda text: read_record(saved("g.jsonl", text), 1, GAME),
    ),
}


def seconds(parse, before, piece, after, size):
    text, started = before + piece * (size // len(piece)) + after, process_time()
    with suppress(expert.ExpertError):
        parse(text)
    return process_time() - started


def slowest(sample, parse):
    rng, found = Random(0), []
    parse(sample)
    for number in range(ROUNDS):
        at = rng.randrange(len(sample) + 1)
        piece = PIECES[number % len(PIECES)] + (rng.choice(PIECES) if number >= len(PIECES) else "")
        parts = sample[:at], piece, sample[at:]
        found.append((seconds(parse, *parts, SIZES[0]), parts))
    small, parts = max(found)
    return small, seconds(parse, *parts, SIZES[1]), parts


if __name__ == "__main__":
    for name, (sample, parse) in PARSERS.items():
        small, large, parts = slowest(sample, parse)
        show(f"{name}, with 10 KB and 40 KB of {parts[1]!r}", f"{small:.3f} s, {large:.3f} s")
