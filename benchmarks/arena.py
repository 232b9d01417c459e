"""The rule bases' strength, and the arena's speed, scaling and memory.

For the pairings below, in their order, srrmtt/CI-Exam-quarto publishes wins of 96, 99, 99, 98, 63,
59, 64, 51, 47 and 47%. It used fixed seats and its own code.
"""

import subprocess
import sys
import time

import psutil
from measure import report, show, show_match

EXPECTED = {
    ("naive", "random"): 97.7,
    ("risky", "random"): 99.2,
    ("block", "random"): 97.5,
    ("block-risky", "random"): 98.6,
    ("risky", "naive"): 68.2,
    ("block", "naive"): 60.5,
    ("block-risky", "naive"): 62.0,
    ("risky", "block"): 59.0,
    ("block-risky", "block"): 52.5,
    ("block-risky", "risky"): 34.1,
}


def speed(games=4000):
    words = ("arena", "quarto", "risky", "block", "--games", games, "--workers")
    one, two = (games / report(*words, workers)["seconds"] for workers in (1, 2))
    show("risky v block on one core", f"{one:.0f} games/s", "at least 100")
    show("two cores / one", f"{two / one:.2f}", "at least 1.7")


def peak_memory(games):
    words = ["arena", "tictactoe", "one-step", "random", "--games", str(games)]
    arena = subprocess.Popen([sys.executable, "-m", "expert", *words], stdout=subprocess.DEVNULL)
    process, peak = psutil.Process(arena.pid), 0
    while arena.poll() is None:
        try:
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
        except psutil.Error:
            break
        time.sleep(0.05)
    arena.wait()
    return peak / 2**20


def strength():
    for (a, b), expected in EXPECTED.items():
        show_match("quarto", a, b, 1000, f"{expected} % won")
    show_match("connect4", "tactics", "random", 1000, "97 % won, 10 ms")


if __name__ == "__main__":
    speed()
    show(
        "memory at 3,000 and 30,000 games", f"{peak_memory(3000):.0f}, {peak_memory(30_000):.0f} MB"
    )
    strength()
