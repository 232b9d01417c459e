"""A rule file means the same to every host. What a host cannot do, it refuses in words."""

import json
import pickle
import re
from itertools import product
from random import Random

import clips
import pytest
from support import run, run_json

import expert
from expert.errors import UsageError
from expert.process import workers

MOVES = [1, 2, 3]
TURNS = 9
GAME = '''import expert
from rules_of_sticks import bonus

class Sticks(expert.Game):
    """The text lists the moves, so that a position brings its memory."""
    functions = {"bonus": lambda left, move: bonus(left, move)}
    def start(self): return ()
    def to_move(self, state): return len(state) % 2
    def moves(self, state): return ["1", "2", "3"] if sum(state) < 60 else []
    def play(self, state, move): return (*state, int(move))
    def winner(self, state): return None
    def format(self, state): return "-" + "".join(map(str, state))
    def parse(self, text): return tuple(map(int, text[1:]))
    def moves_so_far(self, state): return [(state[:n], str(m)) for n, m in enumerate(state)]
    def facts(self, state): return {"left": 60 - sum(state)}
    def seen_by(self, state, player): return state

def bridge():
    return expert.Bridge("", functions={"bonus": bonus})
'''
FEATURES = ["memory", "functions", "values", "look-ahead"]


def bonus(left, move):
    return (left * move) % 5


def generated(rng, features):
    """Every rule has a say in the move, and `ties: first` leaves no room for chance."""
    a, b, c = (rng.randint(2, 7) for _ in range(3))
    each = "(left ?n) (candidate (move ?m))"
    parts = [
        "; ties: first\n; tune: greed 0 9\n(defglobal ?*greed* = 0)",
        f"(defrule weigh {each} => (prefer ?m (mod (* ?n ?m) {a})))",
        f"(defrule greedy {each} => (prefer ?m (mod (* ?*greed* (+ ?n ?m)) 5)))",
        f"(defrule shun {each} (test (= (mod (+ ?n ?m) {b + 3}) 0)) => (avoid ?m))",
        f"(defrule seize (declare (salience 1)) (left {rng.randint(35, 55)}) => (choose 2))",
    ]
    if "memory" in features:
        parts += [
            "; memory: turns\n(deffacts first (turns 1))",
            """(defrule count (declare (salience 9)) ?t <- (turns ?t0) (not (counted))
               => (retract ?t) (assert (counted) (turns (+ ?t0 1))))""",
            f"(defrule recall (turns ?t) {each} => (prefer ?m (* 2 (mod (+ ?t ?m {c}) 3))))",
        ]
    if "functions" in features:
        parts += [f"(defrule ask {each} => (prefer ?m (* 2 (bonus ?n ?m))))"]
    if "look-ahead" in features:
        parts += [
            f"(defrule rest (declare (salience 5)) (left ?n) => (assert (rest (mod ?n {c}))))",
            "(defrule foresee (after-rest ?m ?r) => (prefer ?m (* 2 ?r)))",
        ]
    return "\n".join(parts)


class Table:
    """One generated rule base, and the first player's turns in one game of it."""

    def __init__(self, write, features):
        rng = Random(str(features))
        write("rules_of_sticks.py", "def bonus(left, move): return (left * move) % 5")
        write("sticks.py", GAME)
        write("r.clp", generated(rng, features))
        self.values = {"greed": rng.randint(1, 4)} if "values" in features else {}
        self.words = "r.clp" + "".join(f":{name}={n}" for name, n in self.values.items())
        agent = expert.load_agent("sticks.py:Sticks", self.words)
        self.states, self.moves, state = [], [], ()
        while len(self.states) < TURNS:
            self.states.append(state)
            self.moves.append(int(agent.decide_state(state).move))
            state += self.moves[-1], rng.choice(MOVES)
        self.lefts = [60 - sum(state) for state in self.states]

    def in_a_worker(self):
        lines = "".join(f"-{''.join(map(str, state))}\n" for state in self.states)
        printed = run("move", "sticks.py:Sticks", "--agent", self.words, stdin=lines).stdout
        return [int(json.loads(line)["move"]) for line in printed.splitlines()]

    def by_a_bridge(self, **options):
        def after(move):
            return {"left": self.lefts[len(moves)] - move}

        moves = []
        options |= {"functions": {"bonus": bonus}, "values": self.values, "after": after}
        with expert.Bridge("r.clp", **options) as bridge:
            for left in self.lefts:
                moves.append(bridge.decide({"left": left}, MOVES).move)
        return moves

    def from_the_log(self):
        assert run_json("explain", "l.jsonl", "--agent", "r.clp")["changes"] == []
        return [
            int(run_json("explain", "l.jsonl", "--number", n)["move"]) for n in range(1, TURNS + 1)
        ]

    def passing_cases(self):
        for number, move in enumerate(self.moves, 1):
            run("case", "l.jsonl", "--number", number, "--play", move)
        return run_json("test", "l.cases.yaml")["passed"]

    def served(self):
        lines = (json.dumps({"facts": {"left": left}, "moves": MOVES}) for left in self.lefts)
        printed = run("serve", self.words, stdin="\n".join(lines)).stdout
        return [json.loads(line)["move"] for line in printed.splitlines()]

    def exported(self):
        run("export", self.words, "--out", "out.clp")
        plain = clips.Environment()
        plain.define_function(bonus)
        plain.load("out.clp")
        moves = []
        for left in self.lefts:
            plain.reset()
            candidates = " ".join(f"(candidate (move {move}))" for move in MOVES)
            plain.eval(f"(progn (assert (left {left}) {candidates}) nil)")
            moves.append(plain.eval("(expert-decide)")[0])
        return moves


COMBINATIONS = [
    tuple(name for name, is_on in zip(FEATURES, flags) if is_on)
    for flags in product([False, True], repeat=len(FEATURES))
]


@pytest.mark.parametrize("features", COMBINATIONS, ids="+".join)
def test_every_host_gives_the_same_moves(write, features):
    table = Table(write, features)
    assert table.in_a_worker() == table.moves
    assert table.by_a_bridge(log="l.jsonl") == table.moves
    assert table.by_a_bridge(isolated=True) == table.moves
    assert table.from_the_log() == table.moves
    assert table.passing_cases() == len(table.moves)
    if "functions" in features:
        assert "bonus" in run("serve", table.words, status=2).stderr
    elif "look-ahead" in features:
        assert "look ahead" in run("serve", table.words, status=2).stderr
    else:
        assert table.served() == table.moves
    if refused := {"memory", "look-ahead"}.intersection(features):
        message = run("export", table.words, "--out", "out.clp", status=2).stderr
        assert re.search(f"({'|'.join(refused)}) cannot be exported", message)
    else:
        assert table.exported() == table.moves


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_changes_the_moves(write, feature):
    """Or else the hosts could agree by ignoring it."""
    table = Table(write, FEATURES)
    rule = {"memory": "recall", "functions": "ask", "values": "greedy", "look-ahead": "foresee"}
    assert table.by_a_bridge(leave_out=[rule[feature]]) != table.moves


def test_a_games_functions_work_in_the_arena(write):
    Table(write, ["functions"])
    words = "sticks.py:Sticks", "r.clp", "random", "--games", 4, "--workers", 2
    assert [each["forfeits"] for each in run_json("arena", *words)["agents"]] == [0, 0]


def test_rules_that_look_ahead_are_refused_by_a_bridge_that_cannot(write):
    with pytest.raises(expert.ExpertError, match=r"(?s)look ahead.*after="):
        expert.Bridge(generated(Random(0), ["look-ahead"]))


def test_a_value_must_be_marked():
    with pytest.raises(UsageError, match="to set greed, mark it"):
        expert.Bridge("(defglobal ?*greed* = 1)", values={"greed": 7})


ADVISOR = """import expert
from rules_of_sticks import bonus

class Last:
    def __init__(self, game, count: int = 1):
        self.count = count
    def advise(self, state, moves, seed):
        return expert.Advice(moves[-self.count - bonus(0, 0):])
"""


@pytest.mark.parametrize("place", ["lib/{}.py", "{}"])
def test_a_game_a_bridge_and_an_advisor_import_the_modules_beside_them(write, place):
    folder = "lib/" if "/" in place else ""
    write(f"{folder}rules_of_sticks.py", "def bonus(left, move): return 0")
    write(f"{folder}sticks_here.py", GAME)
    write(f"{folder}last_here.py", ADVISOR)
    game, advisor = place.format("sticks_here"), place.format("last_here") + ":Last"
    assert run_json("move", f"{game}:Sticks", "start", "--agent", f"{advisor}:count=2")["best"] == [
        "2",
        "3",
    ]
    agents = run_json("arena", f"{game}:Sticks", advisor, "random", "--games", 2)["agents"]
    assert [each["forfeits"] for each in agents] == [0, 0]
    rules = write("r.clp", "(defrule r => (prefer 1 (bonus 1 1)))")
    assert "No faults" in run("check", rules, "--bridge", f"{game}:bridge").stdout


def test_an_edit_of_a_module_beside_the_game_is_seen_and_its_error_names_it(write):
    write("sticks.py", GAME)
    for body in ("return 1", "return 22"):
        write("rules_of_sticks.py", f"def bonus(left, move): {body}")
        assert expert.load_game("sticks.py:Sticks").functions["bonus"](0, 0) == int(body[7:])
    write("rules_of_sticks.py", "\n1 / 0")
    with pytest.raises(expert.ExpertError, match=r"rules_of_sticks.py:2: ZeroDivision"):
        expert.load_game("sticks.py:Sticks")


def test_a_file_may_name_an_advisor_in_python_only_with_trust(write):
    write("rules_of_sticks.py", "def bonus(left, move): return 0")
    write("last.py", ADVISOR)
    agent = write("a.yaml", "advisors: [last.py:Last]")
    cases = write(
        "a.cases.yaml",
        "game: tictactoe\nagent: last.py:Last\ncases: [{position: start, play: '2,2'}]",
    )
    for words in (["move", "tictactoe", "start", "--agent", agent], ["test", cases]):
        assert "pass --trust" in run(*words, status=2).stderr
        run(*words, "--trust")


def test_no_request_ends_serve_and_every_answer_has_its_id(write):
    text = """(defrule square (x ?x) => (assert (out (exp ?x))) (prefer a 1))
        (defrule twice (w ?w) => (prefer a ?w) (prefer a ?w))"""
    requests = [
        {"facts": {"w": 1e308}, "moves": ["a"]},
        {"facts": {"x": 1000}, "moves": ["a"]},
        {"moves": "a"},
        {"facts": None},
        {"mvoes": []},
        {"facts": {"x": 0}, "moves": ["a"]},
    ]
    lines = "\n".join(json.dumps({"id": n, **each}) for n, each in enumerate(requests))
    printed = run("serve", write("r.clp", text), "--results", "out", stdin=lines).stdout
    answers = [json.loads(line, parse_constant=pytest.fail) for line in printed.splitlines()]
    assert [each["id"] for each in answers] == list(range(6))
    assert ["error" in each for each in answers] == [True, False, True, True, True, False]
    assert [answers[n]["facts"]["out"] for n in (1, 5)] == [[[None]], [[1.0]]]


def test_no_seed_means_a_fresh_one_which_the_log_keeps(write):
    text = "(defrule whim (candidate (move ?m)) => (prefer ?m (random 0 1000)))"
    bridge = expert.Bridge(text, seed=None, log="l.jsonl")
    moves = [bridge.decide([], MOVES).move for _ in range(40)]
    assert set(moves) == set(MOVES)
    assert run_json("explain", "l.jsonl", "--agent", write("r.clp", text))["changes"] == []
    agent = expert.load_agent("tictactoe", "random", seed=None)
    assert len({agent.decide("start").move for _ in range(40)}) > 1


def test_a_run_of_a_session_sends_no_earlier_run_to_its_worker(monkeypatch):

    sizes = []

    def send(stream, kind, payload):
        sizes.append(len(pickle.dumps(payload)))
        real(stream, kind, payload)

    real = workers._send
    monkeypatch.setattr(workers, "_send", send)
    text = """(defglobal ?*n* = 0)
        (defrule r (card ?v) => (bind ?*n* (+ ?*n* 1)) (choose (div ?*n* ?v)))"""
    with expert.Bridge(text, isolated=True) as bridge, bridge.session() as session:
        for number in range(1, 50):
            assert session.run([("card", number)]).move == 1
        assert sizes[-1] <= sizes[-40] + 8
        with pytest.raises(expert.ExpertError, match=r"with \?v = 0"):
            session.run([("card", 0)])
        result = session.run([("card", 50)])
        assert result.move == result.explain().move == 1


GREEDY = """; tune: greed 0 9
(defglobal ?*greed* = 0)
(defrule take => (prefer fight ?*greed*) (prefer flee 1))"""


def test_a_value_reaches_a_file_that_a_batch_file_loads(write):
    write("r.clp", GREEDY)
    batch = write("go.bat", "(load r.clp)\n(reset)\n(run)")
    with expert.Bridge(batch, values={"greed": 5}, log="l.jsonl") as bridge:
        assert bridge.decide([]).move == "fight"
    assert run_json("explain", "l.jsonl")["move"] == "fight"


def test_a_log_is_replayed_with_other_values(write):
    with expert.Bridge(write("r.clp", GREEDY), values={"greed": 5}, log="l.jsonl") as bridge:
        bridge.decide([])
    assert "values for greed still apply" in run("explain", "l.jsonl", "--agent", "r.clp").stderr
    assert (
        run_json("explain", "l.jsonl", "--agent", "r.clp:greed=0", "--number", 1)["move"] == "flee"
    )


@pytest.mark.parametrize("method", ["advise", "open"])
def test_an_advisor_from_a_file_forfeits_if_it_raises(write, method):
    text = "class C:\n def __init__(self, game): pass\n def advise(self, *given): 1 / 0\n"
    write("bad.py", text + f" {method} = advise")
    agents = run_json("arena", "tictactoe", "bad.py:C", "random", "--games", 2)["agents"]
    assert sorted(each["forfeits"] for each in agents) == [0, 2]


def test_the_twin_that_macos_makes_of_a_file_is_no_submission(write):
    write("class/ann.clp", "(defrule r => (choose 1,1))")
    write("class/._ann.clp", "\x05\x16")
    assert len(run_json("verify", "tictactoe", "--agent", "class", status=1)["agents"]) == 1
