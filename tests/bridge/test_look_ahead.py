import inspect
import re
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import pytest
from support import DATA, NIM, random_states, run, run_json

import expert
from expert.errors import RuleError, UsageError

EVERY_WIN = "; include: stacks\n(defrule see (after-win (move ?m) (side ?side) (square ?s)) =>)"


def plain(value):
    return tuple(value) if isinstance(value, list) else value


def seen(agent, state, rule, *variables):
    fired = agent.explain_state(state).fired
    return {tuple(plain(f.bindings[name]) for name in variables) for f in fired if f.rule == rule}


def completes_four(cells, mark, row, column):
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        marks = "".join(
            mark if not n else cells[r * 7 + c] if 0 <= r < 6 and 0 <= c < 7 else " "
            for n in range(-3, 4)
            for r, c in [(row + n * down, column + n * across)]
        )
        if mark * 4 in marks:
            return True
    return False


def test_facts_after_a_move_agree_with_brute_force(rules):
    agent = rules(EVERY_WIN, "connect4")
    game, compared = agent.game, 0
    for state in [*random_states(game, 8, 14), *random_states(game, 8, 21)]:
        marks = {"me": "xo"[state.turn], "them": "ox"[state.turn]}
        expected = {
            (int(move), side, f"{row},{column}")
            for move in game.moves(state)
            for cells in [game.play(state, move).cells]
            for side, row, column in product(marks, range(6), range(7))
            if cells[row * 7 + column] == "." and completes_four(cells, marks[side], row, column)
        }
        assert seen(agent, state, "see", "?m", "?side", "?s") == expected
        compared += len(expected)
    assert compared > 100


def test_a_library_still_knows_who_began(rules):
    pattern = "(after-lasting-threat (move ?m) (side ?side) (reply ?reply) (row ?row))"
    agent = rules(f"; include: stacks\n(defrule see {pattern} =>)", "connect4")
    for state in [*random_states(agent.game, 4, 10), *random_states(agent.game, 4, 11)]:
        found = seen(agent, state, "see", "?side", "?reply", "?row")
        assert found
        for side, reply, row in found:
            began = (side == "me") == (state.turn == 0)
            assert (row == "good") == (began == bool((6 - int(reply[0])) % 2))


def test_a_quarto_player_moves_twice_running(rules):
    agent = rules(
        """; include: dangers
           ; include: turns
           (defrule turn (after-side-to-move (move ?m) (side ?side)) =>)
           (defrule deadly (after-deadly (move ?m) (piece ?piece)) =>)""",
        "quarto",
    )
    game = agent.game
    for state in random_states(game, 5, 14):
        assert {side for (side,) in seen(agent, state, "turn", "?side")} == {"them"}
    for state in random_states(game, 5, 15):
        assert {side for (side,) in seen(agent, state, "turn", "?side")} == {"me"}
        expected = {
            (square, int(piece, 16))
            for square in game.moves(state)
            for placed in [game.play(state, square)]
            for piece in game.moves(placed)
            for given in [game.play(placed, piece)]
            if any(game.winner(game.play(given, each)) is not None for each in game.moves(given))
        }
        found = seen(agent, state, "deadly", "?m", "?piece")
        assert {each for each in found if game.moves(game.play(state, each[0]))} == expected


def test_the_authors_own_facts_in_a_game_of_their_own(write):
    write(
        "nim.clp",
        """; include: sums
           (defrule note (balances (move ?reply)) => (assert (good-reply ?reply)))
           (defrule leave-none (candidate (move ?m)) (not (after-good-reply ?m ?)) => (choose ?m))
           (defrule see (after-balances (move ?m) (next-move ?reply)) =>)""",
    )
    assert run_json("verify", NIM, "--agent", "nim.clp")["perfect"]


class Race(expert.Game):
    """Its facts say me and them, and it does not define `seen_by`."""

    def start(self):
        return 0, 0, 0

    def to_move(self, state):
        return state[2]

    def moves(self, state):
        return [] if max(state[:2]) >= 5 else ["1", "2"]

    def play(self, state, move):
        *places, turn = state
        places[turn] += int(move)
        return *places, 1 - turn

    def winner(self, state):
        return next((n for n in (0, 1) if state[n] >= 5), None)

    def parse(self, text):
        return tuple(map(int, text))

    def format(self, state):
        return "".join(map(str, state))

    def facts(self, state):
        return [("at", "me", state[state[2]]), ("at", "them", state[1 - state[2]])]


def test_me_is_still_the_side_that_moves_now(rules):
    text = """; include: turns
        (defrule see (after-at ?m ?side ?place) =>)
        (defrule end (after-game-over (move ?m) (winner ?who)) =>)"""
    agent, state = rules(text, Race()), (1, 3, 1)
    assert seen(agent, state, "see", "?m", "?side", "?place") == {
        *((1, "me", 4), (2, "me", 5), (1, "them", 1), (2, "them", 1))
    }
    assert seen(agent, state, "end", "?m", "?who") == {(2, "me")}


def race_with(facts, base=Race, **members):
    return type("Variant", (base,), {"facts": lambda self, state: facts(state), **members})()


class OwnMoves(Race):
    """Neither player can make the other's moves."""

    def moves(self, state):
        return ["ab"[state[2]] + move for move in super().moves(state)]

    def play(self, state, move):
        return super().play(state, move[1:])


class Marks(expert.Game):
    """Its text does not say whose turn it is."""

    def start(self):
        return "." * 7

    def to_move(self, state):
        return 1 - state.count(".") % 2

    def moves(self, state):
        return [str(n) for n, cell in enumerate(state) if cell == "."]

    def play(self, state, move):
        return state[: int(move)] + str(self.to_move(state)) + state[int(move) + 1 :]

    def winner(self, state):
        return None

    def parse(self, text):
        return text

    def format(self, state):
        return state


SPACED = {
    "format": lambda self, state: " ".join(map(str, state)),
    "parse": lambda self, text: tuple(map(int, text.split())),
}
WITH_SIDES = {
    "a count of mine": race_with(lambda s: {"x": s[s[2]]}),
    "a lead": race_with(lambda s: {"x": s[s[2]] - s[1 - s[2]]}),
    "a seat": race_with(lambda s: {"x": s[2]}),
    "moves of one's own": race_with(lambda s: {"x": s[s[2]]}, OwnMoves, **SPACED),
    "nothing to go by": race_with(lambda s: {"x": s[s[2]]}, OwnMoves),
    "numbered marks": race_with(
        lambda s: [("x", n) for n, cell in enumerate(s) if cell == str(1 - s.count(".") % 2)], Marks
    ),
}
WITHOUT_SIDES = {
    "a total": race_with(lambda s: {"x": s[0] + s[1]}),
    "a total of one's own moves": race_with(lambda s: {"x": s[0] + s[1]}, OwnMoves, **SPACED),
    "free squares": race_with(lambda s: [("x", n) for n, c in enumerate(s) if c == "."], Marks),
    "a side that no rule reads": race_with(lambda s: {"x": s[0] + s[1], "lead": s[0] - s[1]}),
    "seen_by": race_with(lambda s: {"x": s[s[2]]}, seen_by=lambda _, s, seat: (*s[:2], seat)),
}
WEIGH_X = "(defrule weigh (after-x ?m ?x) => (prefer ?m ?x))"


@pytest.mark.parametrize("name", WITH_SIDES)
def test_facts_that_have_a_side_need_seen_by(rules, name):
    with pytest.raises(
        expert.errors.CheckError, match=r"(?s)r.clp:1.*so x could be seen.*add seen_by"
    ):
        rules(WEIGH_X, WITH_SIDES[name])


@pytest.mark.parametrize("name", WITHOUT_SIDES)
def test_facts_that_have_no_side_need_nothing(rules, name):
    chosen = rules(WEIGH_X, WITHOUT_SIDES[name]).decide("start").chosen
    assert list(chosen.values())[:2] == ([21, 20] if name == "free squares" else [1, 2])


def test_check_and_check_game_name_the_missing_method(write, caplog):
    code = inspect.getsource(Race).replace('"me"', '"first"').replace('"them"', '"second"')
    game = write("race.py", f"import expert\n{code}") + ":Race"
    printed = run(
        "check", write("r.clp", "(defrule r (after-at ?m ? ?) =>)"), "--game", game, status=1
    )
    assert "seen_by" in printed.stdout
    expert.check_game(game)
    assert "cannot look ahead at at until the game defines seen_by" in caplog.text


def test_nothing_that_is_hidden_shows_after_a_move(rules):
    agent = rules("(defrule see (after-sees ?m ? $?words) =>)", "openspiel:kuhn_poker")
    views = [
        seen(agent, agent.game.read(position), "see", "?m", "?words")
        for position in ("1,0,1", "2,0,1", "1,2,1")
    ]
    assert views[0] == views[1] != views[2]
    blind = rules("(defrule r (after-coin ?m H) =>)", f"{DATA / 'chance' / 'guess.py'}:Guess")
    with pytest.raises(UsageError, match="needs seen_by"):
        blind.decide("HHH")


def test_verbs_do_nothing_after_a_move(rules):
    agent = rules(
        """; include: threats
           (defrule pick (declare (salience 5)) (board (mine ?s))
              => (assert (mark ?s)) (choose 0,0))
           (defrule relay (mark ?s) => (assert (marked ?s)))
           (defrule see (after-marked ?m 1,1) => (choose ?m))"""
    )
    assert agent.decide("start").best == ("1,1",)


def test_a_files_own_names_win_and_then_no_move_is_tried(rules, monkeypatch):
    agent = rules(
        """; include: threats
           (deftemplate after-win (slot square))
           (defrule own => (assert (after-win (square 0,2)) (after-line 2,2)))
           (defrule use (after-win (square ?a)) (after-line ?b) => (choose ?a) (choose ?b))"""
    )
    monkeypatch.setattr(agent.game, "play", None)
    assert agent.decide("start").best == ("0,2", "2,2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(defrule r (after-wn (move ?m)) =>)", "did you mean after-win?"),
        ("(defrule r (after-win (move ?m) (sid me)) =>)", "did you mean side?"),
        ("(defrule r (after-win (side you)) =>)", "you"),
        ("(defrule r (after-fork (move ?m)) =>)", "include: forks"),
        ("(defrule r (after-after-win (move ?m)) =>)", "one move deep"),
        ("(deftemplate t (slot a)) (defrule r (after-t (a 1)) =>)", "nothing asserts t"),
        (
            "(defrule a (after-win (move ?m)) => (assert (good ?m)))"
            "(defrule b (after-good ? ?) =>)",
            "one move deep, but a is needed",
        ),
    ],
)
def test_check_knows_the_facts(write, text, message):
    write("r.clp", f"; include: threats\n{text}")
    output = run("check", "r.clp", "--game", "tictactoe", status=1).stdout
    assert "r.clp:2:" in output and message in output


def test_explain_shows_the_derivation_and_what_was_missing(write):
    write(
        "r.clp",
        """; include: forks
           (defrule attack (after-fork (move ?m) (side me)) => (prefer ?m 1))
           (defrule calm (candidate (move ?m)) (not (after-win (move ?m))) => (prefer ?m 5))""",
    )
    words = ["explain", "tictactoe", "x...o...x", "--agent", "r.clp"]
    miss = run_json(*words, "--why-not", "0,1")["why_not"]["would_choose"][-1]
    (derivation, *_) = miss["derivations"]
    assert (derivation["move"], derivation["fact"]) == ("0,1", "(win (side me) (square 2,1))")
    assert [f["rule"] for f in derivation["fired"]] == ["find-win", "my-open-line", "count-line"]
    text = run(*words, "--why-not", "0,2").stdout
    assert re.search(r"after 0,2: find-fork: nothing matches \(threat", text), text
    assert "(fork (side me) (square" in run("explain", "tictactoe", "x.o......", *words[3:]).stdout


def test_an_error_in_the_later_position_names_the_move(rules):
    agent = rules(
        """(defrule bad (board (mine 0,1)) => (assert (x (div 1 0))))
           (defrule see (after-x ?m ?) =>)"""
    )
    with pytest.raises(RuleError, match=r"(?s)r.clp:1.*looking ahead at the move 0,1"):
        agent.decide("start")


@dataclass
class Unit:
    name: str
    x: int


FLEE = """(defrule danger (unit (name hero) (x ?x)) (unit (name orc) (x ?y))
              (test (< (distance ?x ?y) 2)) => (assert (danger)))
          (defrule safe (candidate (move ?m)) (not (after-danger ?m)) => (choose ?m))"""


@pytest.mark.parametrize("isolated", [False, True])
def test_a_bridge_looks_ahead_and_its_log_needs_no_python(write, isolated):
    hero, calls = Unit("hero", 3), []

    def distance(a, b):
        calls.append((a, b))
        return abs(a - b)

    with expert.Bridge(
        write("r.clp", FLEE),
        templates=[expert.Template(Unit, key="name")],
        functions={"distance": distance},
        after=lambda move: [replace(hero, x=hero.x + move[1])],
        log="log.jsonl",
        isolated=isolated,
    ) as bridge:
        bridge.update(hero, Unit("orc", 4))
        result = bridge.decide([], [("go", 1), ("go", 0), ("go", -1)])
        assert result.best == (("go", -1),) and len(calls) == 4
        assert result.explain(("go", 1)).why_not.would_choose[0].derivations
        assert len(calls) == 4
    text = run("explain", "log.jsonl", "--number", 1, "--why-not", "go 0").stdout
    assert "after go 0: (danger) from danger" in text
    run("case", "log.jsonl", "--number", 1, "--out", "t.cases.yaml")
    assert run_json("test", "t.cases.yaml")["never_fired"] == {"t.cases.yaml": []}
    write("r.clp", Path("r.clp").read_text().replace("2))", "1))"))
    assert run_json("test", "t.cases.yaml", status=1)["failed"] == 1


def test_a_bridge_that_does_not_look_ahead_pays_nothing():
    assert expert.Bridge("(defrule r => (choose 1))", after=lambda move: 1 / 0).decide([], [1]).move
    plain = expert.Bridge("(defrule r (after-school ?m) => (choose ?m))")
    assert plain.decide([("after-school", 2)], [1, 2]).move == 2
    with pytest.raises(UsageError, match="give the legal moves"):
        expert.Bridge("(defrule r (after-x ?m) => (choose ?m))", after=list).decide([])


COINS = """
(deftemplate coin (slot name) (slot worth (type INTEGER)) (multislot marks (cardinality 1 3)))
(defrule mint (take ?count) => (loop-for-count (?n ?count)
   (assert (coin (name ?n) (worth 5) (marks a ?n)))))
"""


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("(after-coin (move ?m) (worth ?w)) => (prefer ?m ?w)", [5, 15]),
        ("(after-coin (move ?m)) => (prefer ?m 1)", [1, 3]),
        ("(after-coin (move ?m) (marks a ?n)) => (prefer ?m ?n)", [1, 6]),
        ("?c <- (after-coin (move ?m)) => (prefer ?m (fact-slot-value ?c name))", [1, 6]),
        (
            "(declare (salience -1)) =>"
            " (do-for-all-facts ((?c after-coin)) TRUE (prefer ?c:move (* ?c:name ?c:worth)))",
            [5, 30],
        ),
    ],
)
def test_slots_that_no_pattern_matches_still_tell_facts_apart_and_can_be_read(rule, expected):
    bot = expert.Bridge(f"{COINS}(defrule weigh {rule})", after=lambda move: {"take": move})
    for _ in range(2):
        result = bot.decide({}, [1, 3])
        assert list(result.chosen.values()) == expected
    assert result.explain().chosen == result.chosen


def test_an_explanation_shows_the_slots_that_a_decision_leaves_out():
    rule = "(defrule weigh (after-coin (move ?m) (worth ?w)) => (prefer ?m ?w))"
    bot = expert.Bridge(COINS + rule, after=lambda move: {"take": move})
    (firing,) = (each for each in bot.decide({}, [1]).explain().fired if each.rule == "weigh")
    assert "(name 1) (worth 5) (marks a 1)" in str(firing.facts)
