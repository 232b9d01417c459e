"""Games on a grid: the facts, the library and the drawing, against plain counts and OpenSpiel."""

import pickle
import re
from itertools import product
from random import Random

import numpy as np
import pyspiel
import pytest
from support import DATA, EXAMPLES, OTHELLO, PAWNS, random_states, run, run_json

import expert

MASTER = EXAMPLES / "othello" / "master.clp"


def random_game(game, seed, most=200):
    rng, state = Random(seed), game.start()
    for _ in range(most):
        if not (moves := game.moves(state)):
            return
        yield state, (move := rng.choice(moves))
        state = game.play(state, move)


def test_the_example_is_short_and_plays_as_openspiel_does():
    assert len((EXAMPLES / "othello" / "othello.py").read_text().splitlines()) <= 80
    game, passes = expert.load_game(OTHELLO), 0
    for seed in range(40):
        theirs = pyspiel.load_game("othello").new_initial_state()
        for state, move in random_game(game, seed):
            actions = {theirs.action_to_string(each): each for each in theirs.legal_actions()}
            assert (list(actions), theirs.current_player()) == (game.moves(state), state[1])
            theirs.apply_action(actions[move])
            passes += move == "pass"
        assert theirs.is_terminal()
        assert game.value(game.play(state, move), 0) == theirs.returns()[0]
    assert passes


# For seat 0's observation: the plane of each piece, and whether its rows are upside down.
PLANES = {
    "othello": ({1: (0, "disc"), 2: (1, "disc")}, False),
    "breakthrough": ({0: (0, "pawn"), 1: (1, "pawn")}, False),
    "clobber": ({0: (0, "stone"), 1: (1, "stone")}, False),
    "checkers": ({0: (0, "man"), 1: (0, "king"), 2: (1, "man"), 3: (1, "king")}, False),
    "gomoku(size=7)": ({0: (0, "stone"), 1: (1, "stone")}, False),
    "lines_of_action": ({0: (0, "checker"), 1: (1, "checker")}, True),
    "amazons": ({1: (1, "amazon"), 2: (0, "amazon"), 3: (None, "arrow")}, False),
    "go(board_size=9)": ({0: (0, "stone"), 1: (1, "stone")}, True),
    "chess": (
        dict(
            enumerate((s, k) for k in "king queen rook bishop knight pawn".split() for s in (1, 0))
        ),
        True,
    ),
}


@pytest.mark.parametrize("name", PLANES)
def test_openspiels_boards_agree_with_its_planes(name):
    game, (pieces, upside_down) = expert.load_game(f"openspiel:{name}"), PLANES[name]
    grid = game.grid_reader
    for state, move in (each for seed in range(3) for each in random_game(game, seed, 120)):
        planes = np.reshape(state.observation_tensor(0), (-1, grid.rows, grid.columns))
        planes = planes[:, ::-1] if upside_down else planes
        expected = [
            next((piece for n, piece in pieces.items() if planes[n][place]), None)
            for place in grid.places
        ]
        before, after = grid.cells(state), grid.cells(game.play(state, move))
        assert before == expected
        source, target = grid.ends(state, move)
        assert source is None or (before[source][0], after[source]) == (game.to_move(state), None)
        assert target is None or before[target] != after[target]
        assert game.read_move(state, game.displayed_move_name(state, move)) == move


def counts(grid, cells, seat):
    """What the library should find for one side, square by square."""
    rows, columns = grid.rows, grid.columns
    at = dict(zip(grid.places, cells))
    own = [place for place, cell in at.items() if cell and cell[0] == seat]
    corners = list(product((0, rows - 1), (0, columns - 1)))
    free = [corner for corner in corners if not at[corner]]

    def around(place, steps):
        places = ((place[0] + down, place[1] + right) for down, right in steps)
        return [each for each in places if each in at]

    def enemy(place):
        return at[place] and at[place][0] == 1 - seat

    beside, diagonal = [(0, 1), (0, -1), (1, 0), (-1, 0)], list(product((1, -1), repeat=2))
    forward = [row if grid.headings[seat] == "down" else rows - 1 - row for row, _ in own]
    on_border = [p for p in own if p[0] in (0, rows - 1) or p[1] in (0, columns - 1)]
    return {
        "material": len(own),
        "corners": sum(p in corners for p in own),
        "edges": sum(p not in corners for p in on_border),
        "beside-free-corner": sum(any(p in around(c, beside) for c in free) for p in own),
        "diagonal-to-free-corner": sum(any(p in around(c, diagonal) for c in free) for p in own),
        "frontier": sum(any(not at[n] for n in around(p, beside + diagonal)) for p in own),
        "back-row": forward.count(0),
        "advance": sum(forward),
        "furthest": max(forward, default=0),
        "friends-beside": sum(n in own for p in own for n in around(p, beside)),
        "friends-diagonal": sum(n in own for p in own for n in around(p, diagonal)),
        "enemies-beside": sum(any(map(enemy, around(p, beside))) for p in own),
        "enemies-diagonal": sum(any(map(enemy, around(p, diagonal))) for p in own),
    }


@pytest.mark.parametrize("name", [OTHELLO, "openspiel:breakthrough", "openspiel:checkers"])
def test_the_library_counts_what_a_plain_loop_counts(name, rules):
    game = expert.load_game(name)
    grid = game.grid_reader
    ideas = [*counts(grid, grid.cells(game.start()), 0), "mobility", "prey"]
    weigh = "(defrule {0} (after-{0} (move ?m) (lead ?n)) => (prefer ?m (+ ?n 1000)))"
    agent = rules("; include: grid\n" + "\n".join(map(weigh.format, ideas)), game)
    for state, _ in list(random_game(game, 1, 60))[::6]:
        found, me = agent.explain(game.format(state)).scorecard, game.to_move(state)
        for move in game.moves(state):
            after = game.play(state, move)
            cells, replies = grid.cells(after), game.moves(after)
            mine, theirs = counts(grid, cells, me), counts(grid, cells, 1 - me)
            expected = {idea: mine[idea] - theirs[idea] for idea in mine}
            sign, victim = (1, 1 - me) if game.to_move(after) == me else (-1, me)
            prey = {
                n
                for reply in replies
                for n, (old, new) in enumerate(zip(cells, grid.cells(game.play(after, reply))))
                if old and old[0] == victim and old != new
            }
            expected |= {"mobility": sign * len(set(replies) - {"pass"}), "prey": sign * len(prey)}
            assert {idea: found.get(idea, {}).get(move, 1000) - 1000 for idea in ideas} == expected


def test_only_the_ideas_in_use_are_worked_out(rules):
    text = "; include: grid\n(defrule c (after-corners (move ?m) (lead 0)) => (prefer ?m 1))"
    agent = rules(text, OTHELLO, limits=expert.Limits(firings=10))  # The library has 20 rules.
    assert agent.decide("start").chosen == dict.fromkeys(["d3", "c4", "f5", "e6"], 1)


def test_the_facts_of_a_move_and_of_the_replies(rules):
    agent = rules(
        """(defrule takes (motion (move ?m) (from b2) (to c3)) (capture (move ?m) (square c3)
             (kind pawn) (how taken)) (cell (square b2) (side me) (forward 1)) => (prefer ?m 1))
           (defrule wins (ending (move ?m) (winner me)) => (prefer ?m 10))
           (defrule hangs (exists (after-capture (move c1c2) (side them) (square c2)))
             => (prefer c1c2 -1))""",
        PAWNS,
    )
    chosen = agent.decide(".bbb.w..w.ww:0").chosen
    assert chosen == {"b2c3Q": 11, "b2c3K": 11, "a1a2": 0, "c1c2": -1, "d1d2": 0}


def test_the_master_decides_alike_in_both_othellos():
    ours, theirs = (expert.load_agent(game, MASTER) for game in (OTHELLO, "openspiel:othello"))
    other = theirs.game.start()
    for state, move in random_game(ours.game, 3):
        chosen = theirs.decide_state(other).chosen
        named = {
            theirs.game.displayed_move_name(other, each): value for each, value in chosen.items()
        }
        assert named == ours.decide_state(state).chosen
        other = theirs.game.play(other, theirs.game.read_move(other, move))


def test_people_read_and_type_names_while_json_keeps_the_numbers():
    words = "explain", "openspiel:othello", "d3,c3", "--agent", MASTER, "--why-not", "b3"
    shown, document = run(*words).stdout, run_json(*words)
    assert re.search(r"Plays [a-h][1-8]\b", shown) and "first to move, after c3" in shown
    assert document["position"] == "19,18" and document["move"].isdecimal()


def test_a_drawing_has_coordinates_a_legend_and_the_side_to_move(rules):
    explanation = rules("(defrule go => (prefer a1a2 7))", PAWNS).explain("start")
    terminal = run("explain", PAWNS, "start", "--agent", "r.clp").stdout
    assert re.search(r"a +b +c +d\n *3 +o +o +o +o", terminal)
    for text in (terminal, explanation._repr_html_()):
        assert "white to move" in text and "s pawn" in text and "a1a2" in text


BROKEN = {
    "[[None, None], [None]]": "row 1 of grid has 1 square, but the first has 2",
    "[[(2, 'disc')]]": r"\(2, 'disc'\) in row 0, column 0; the seats are 0 and 1",
    "[['x']]": r"a square is None or \(seat, kind\)",
    "[[(0, 'big disc')]]": "a kind is one word",
    "'x.o'": "grid must give a list of 1 to 26 rows",
}


@pytest.mark.parametrize("grid", BROKEN)
def test_a_wrong_grid_is_named(grid, write):
    text = (DATA / "grid" / "pawns.py").read_text()
    write("g.py", re.sub(r"return \[\[PIECES.*", f"return {grid}", text))
    printed = run("explain", "g.py:Pawns", "start", status=2).stderr
    assert re.search(BROKEN[grid], " ".join(printed.split())) and "Traceback" not in printed


def test_a_plain_game_may_have_a_grid_or_a_board_of_its_own(write):
    text = (DATA / "grid" / "pawns.py").read_text().replace("GridGame", "Game")
    write("g.py", text.replace("    players =", "    board = 3\n    players ="))
    write("r.clp", "(defrule go => (choose a1a2))")
    assert "Plays a1a2" in run("explain", "g.py:Pawns", "start", "--agent", "r.clp").stdout


@pytest.mark.parametrize("name", [OTHELLO, "openspiel:othello"])
def test_the_starter_tells_moves_apart_and_the_agent_pickles(name, write):
    run("new", name, "s.clp")
    assert "; include: grid" in open("s.clp").read()  # noqa: SIM115
    agent = pickle.loads(pickle.dumps(expert.load_agent(name, "s.clp")))
    states = random_states(agent.game, 5, 20)
    assert all(len(set(agent.decide_state(state).chosen.values())) > 1 for state in states)


STUDENT = """(defrule corner (declare (salience 9)) (legal ?r&1|8 ?c&1|8) => (assert (put ?r ?c)))
(defrule any (legal ?r ?c) (disc ?r ?c 0) => (assert (put ?r ?c)))"""


@pytest.mark.parametrize("name", [OTHELLO, "openspiel:othello"])
def test_a_students_othello_enters_the_arena(name, write):
    write("student.clp", STUDENT)
    shapes = "square: (disc ?row ?column ?mark), playable: (legal ?row ?column)"
    lines = "\n  ".join([*shapes.split(", "), "move: (put ?row ?column)"])
    agent = expert.load_agent(
        name, write("a.yaml", f"version: 2\nrules: student.clp\nmapping:\n  {lines}")
    )
    game, corners = agent.game, {"a1", "a8", "h1", "h8"}
    taken = []
    for state, _ in random_game(game, 0):
        if corners & {game.displayed_move_name(state, move) for move in game.moves(state)}:
            taken.append(game.displayed_move_name(state, agent.decide_state(state).move))
    assert taken and set(taken) <= corners
    report = run_json("arena", name, "a.yaml", "random", "--games", 4, "--workers", 1)
    assert [each["forfeits"] for each in report["agents"]] == [0, 0]


def test_a_mapping_needs_moves_that_name_a_square(write):
    write("student.clp", STUDENT)
    write("a.yaml", "version: 2\nrules: student.clp\nmapping:\n  move: (put ?row ?column)\n")
    with pytest.raises(expert.ExpertError, match="in which a move names a square"):
        expert.load_agent("openspiel:breakthrough", "a.yaml")


def test_alphabeta_says_that_it_has_no_heuristic():
    words = "every unfinished position scores 0"
    assert words in " ".join(
        run("explain", OTHELLO, "start", "--agent", "alphabeta").stdout.split()
    )
    arena = run_json("arena", PAWNS, "alphabeta", "random", "--games", 4, "--workers", 1)
    assert [words in each and "mcts" in each for each in arena["warnings"]] == [True]
    assert words not in run("explain", "connect4", "start", "--agent", "alphabeta").stdout


class Jump(expert.GridGame):
    """The one move lands on the second opposing disc, and turns over the first."""

    def start(self):
        return "xoo"

    def to_move(self, state):
        return int(state != "xoo")

    def moves(self, state):
        return ["jump"] if state == "xoo" else []

    def play(self, state, move):
        return ".xx"

    def winner(self, state):
        return None if state == "xoo" else 0

    def format(self, state):
        return state

    def parse(self, text):
        return text

    def grid(self, state):
        return [[{"x": (0, "disc"), "o": (1, "disc")}.get(each) for each in state], [None] * 3]

    def move_squares(self, state, move):
        return (0, 0), (0, 2)


def test_the_piece_on_the_landing_square_is_taken(write):
    show = write("show.clp", '(defrule r (capture (square ?s) (how ?h)) => (println ?s " " ?h))')
    output = expert.load_agent(Jump(), show).decide("start").output
    assert sorted(output.splitlines()) == ["b1 turned", "c1 taken"]
