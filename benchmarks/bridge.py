"""The bridge against the fastest host that plain clipspy allows, on the same rules."""

import compileall
import subprocess
import sys
from functools import partial
from pathlib import Path
from random import Random

import clips
import psutil
from measure import command, medians, run_parts, scratch_file, show

import expert
from expert.engine.checking import check
from expert.language.load_program import check as lint
from expert.language.syntax.tree import Source
from expert.play.rule_stage import host_of
from expert.support.files import KNOWLEDGE
from expert.tools.fit.positions import all_positions

GAME = expert.load_game("tictactoe")
POSITIONS = sorted(map(GAME.format, all_positions(GAME)))
PARAMETERS = " ".join(f"?t{n}" for n in range(9))

# With no bridge beneath them, the verbs and the board have to be written in CLIPS.
PLAIN_CLASSIC = """
(defglobal ?*chosen* = (create$ 0 0 0 0 0 0 0 0 0) ?*names* = (create$ {names}))
(deffunction prefer (?square ?by)
   (bind ?n (member$ ?square ?*names*))
   (bind ?*chosen* (replace$ ?*chosen* ?n ?n (+ ?by (nth$ ?n ?*chosen*)))))
(deffunction choose (?square) (prefer ?square 100) (halt))
{rules}
(deffacts geometry {tracks})
(deffunction decide (?mine ?theirs ?free)
   (reset)
   (assert (board (mine ?mine) (theirs ?theirs) (free ?free) (playable ?free)))
   (run)
   ?*chosen*)
"""
OWN_SQUARE = (
    "(deftemplate square (slot coord_x) (slot coord_y) (slot type) (slot chosen (default 0)))"
)
PLAIN_SQUARES = """
{rules}
(deffunction decide ({parameters})
   (reset)
   (bind ?squares (create$ {asserts}))
   (run)
   (bind ?chosen (create$))
   (foreach ?s ?squares (bind ?chosen ?chosen (fact-slot-value ?s chosen)))
   ?chosen)
"""


def read(*names):
    return "\n".join((KNOWLEDGE / name).read_text() for name in names)


def saved(text):
    path = scratch_file("rules.clp")
    path.write_text(text)
    return path


def environment(text):
    made = clips.Environment()
    made.load(str(saved(text)))
    return made


def kinds(position):
    mine = "x" if position.count("x") == position.count("o") else "o"
    return [0 if cell == "." else 2 if cell == mine else 1 for cell in position]


def square_rules():
    """Fifteen rules in the usual style: each matches `square` facts and modifies `chosen`."""
    rules = []
    for tier, (one, other) in enumerate([(2, 2), (1, 1), (2, 0), (1, 0), (0, 0)]):
        for name, place in [
            ("row", "(coord_x ?line) (coord_y {})"),
            ("column", "(coord_x {}) (coord_y ?line)"),
            ("diagonal", "(coord_x {0}) (coord_y {1})"),
        ]:
            at = [
                place.format(*each)
                for each in (("?a", "?a"), ("?b&~?a", "?b"), ("?c&~?a&~?b", "?c"))
            ]
            rules.append(
                f"(defrule {name}-{tier} (declare (salience {50 - tier})) (not (stop))"
                f" (square {at[0]} (type {one})) (square {at[1]} (type {other}))"
                f" ?s <- (square {at[2]} (type 0) (chosen 0))"
                " => (modify ?s (chosen 1)) (assert (stop)))"
            )
    return "\n".join(rules)


def flag_rules():
    """The original style, in which a flag cuts most joins short."""
    first = (
        "(defrule any (declare (salience 60)) (not (stop)) ?s <- (square (type 0) (chosen 0))"
        " => (assert (stop)) (modify ?s (chosen 1)))"
    )
    joins = square_rules().replace("(not (stop))", "(go)").split("\n")[:14]
    return "\n".join([first, *joins, "(deffunction later () (assert (go)))"])


def compare(title, agent, plain, arguments):
    """The clipspy call is handed its arguments ready made; `decide` starts from the text."""
    ours = theirs = 0.0
    for first in range(0, len(POSITIONS), 113):  # in short turns, as the machine's speed drifts
        some, calls = POSITIONS[first : first + 113], arguments[first : first + 113]
        times = medians(
            lambda some=some: [agent.decide(position) for position in some],
            lambda calls=calls: [plain.call("decide", *each) for each in calls],
        )
        ours, theirs = ours + times[0], theirs + times[1]
    each = f"{ours / len(POSITIONS) * 1e6:.0f} / {theirs / len(POSITIONS) * 1e6:.0f} us"
    show(f"decide / one clipspy call, {title}", f"{each} = {ours / theirs:.2f}", "at most 1.5")


def speed():
    tracks = " ".join(str(each) for each in GAME.fixed_facts() if each.relation == "track")
    rules = read("squares.clp", "k-in-a-row.clp", "lines.clp", "tictactoe/classic.clp")
    text = PLAIN_CLASSIC.format(names=" ".join(GAME.squares), rules=rules, tracks=tracks)
    boards = [
        [
            [clips.Symbol(name) for name, k in zip(GAME.squares, kinds(p)) if k == kind]
            for kind in (2, 1, 0)
        ]
        for p in POSITIONS
    ]
    compare("classic", expert.load_agent(GAME, "classic"), environment(text), boards)

    asserts = " ".join(
        f"(assert (square (coord_x {n // 3}) (coord_y {n % 3}) (type ?t{n})))" for n in range(9)
    )
    for title, text in (("15 joins", square_rules()), ("15 joins cut short", flag_rules())):
        rules = OWN_SQUARE + text
        plain = environment(
            PLAIN_SQUARES.format(rules=rules, parameters=PARAMETERS, asserts=asserts)
        )
        agent = expert.load_agent(GAME, saved(rules))
        compare(f"{title}, original style", agent, plain, [kinds(p) for p in POSITIONS])


def memory():
    agent, process = expert.load_agent(GAME, "classic"), psutil.Process()
    agent.decide("start")
    before = process.memory_info().rss
    for number in range(500_000):
        agent.decide(POSITIONS[number % len(POSITIONS)])
    grown = (process.memory_info().rss - before) / 2**20
    show("memory growth over 500,000 decisions", f"{grown:.1f} MB", "under 5 MB")


def cold_start():
    for package in (Path(expert.__file__).parent, KNOWLEDGE):
        compileall.compile_dir(package, quiet=1)  # as pip does on install
    ours, theirs = medians(
        lambda: command("explain", "tictactoe", "x...o...x"),
        lambda: subprocess.run([sys.executable, "-c", "import clips, lark, yaml"], check=True),
        rounds=15,
    )
    figure = f"{ours * 1e3:.0f} / {theirs * 1e3:.0f} ms = {ours / theirs:.2f}"
    show("cold expert explain / importing clips, lark and yaml", figure, "at most 4")


def worst_growth():
    """Each text repeats a few random pieces, which is how quadratic scanning shows."""
    pieces = ["(", ")", '"', "\\", '\\"', ";", "\n", " ", "?x", "a", "\n(defrule r ", "=>", "(a)"]
    rng, worst = Random(0), 0
    for _ in range(300):
        start, unit, end = ("".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(3))
        short, long = medians(
            *(partial(lint, [Source("r", start + unit * n + end)]) for n in (500, 4000)), rounds=3
        )
        worst = max(worst, long / max(short, 0.001))
    return worst


def checking():
    rule = "(defrule r{0} (square (coord_x ?x) (type 0)) (seen {0}) => (assert (seen ?x)))\n"
    small, large = (Source("r", "".join(map(rule.format, range(n)))) for n in (300, 3000))
    host = host_of(GAME)
    short, long = medians(lambda: check([small], host), lambda: check([large], host), rounds=3)
    show("check: 3,000 rules / 300 rules", f"{long / short:.1f}", "about 10")
    show(
        "check: the worst of 300 seeded hostile texts, 8 times the size",
        f"{worst_growth():.1f}",
        "about 8",
    )
    (taken,) = medians(lambda: command("verify", "tictactoe"), rounds=3)
    show("expert verify tictactoe", f"{taken:.1f} s", "at most 3 s")


if __name__ == "__main__":
    run_parts(checking, cold_start, speed, memory)
