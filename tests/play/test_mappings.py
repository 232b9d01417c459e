from random import Random

import clips
import pytest
from support import DATA, run, run_json

import expert

REVIEW = DATA / "review"


class Person(clips.Router):
    """Sits at the keyboard of a program in plain clipspy, and plays at random."""

    def __init__(self, game, first_line, written, read, rng):
        super().__init__("person", 50)
        self.game, self.written, self.read_move, self.rng = game, written, read, rng
        self.typed, self.screen, self.moves = list(f"{first_line}\n"), "", []
        self.state = game.start()

    def query(self, name):
        return name in ("stdin", "stdout")

    def write(self, name, text):
        self.screen += text
        if self.screen.endswith("\n"):
            who, _, words = self.screen.rpartition("? ")[2].strip().partition(" plays ")
            self.screen = ""
            if self.game.moves(self.state):
                self.moves.append((who, self.state, self.read_move(words)))
                self.state = self.game.play(self.state, self.moves[-1][2])

    def read(self, name):
        if not self.typed and (moves := self.game.moves(self.state)):
            self.typed = list(f"{self.written(self.rng.choice(moves))}\n")
        return ord(self.typed.pop(0)) if self.typed else -1

    def unread(self, name, character):
        self.typed.insert(0, chr(character))
        return 1


def real_game(game, file, first_line, written, read, seed):
    environment, person = clips.Environment(), Person(game, first_line, written, read, Random(seed))
    environment.add_router(person)
    environment.load(str(REVIEW / file))
    environment.reset()
    while game.moves(person.state):
        assert environment.run(1)
    return [(state, move) for who, state, move in person.moves if who == "machine"]


def test_a_program_with_its_own_loop_plays_as_it_does_in_plain_clips():
    agent, compared = expert.load_agent("connect4", str(REVIEW / "own-loop.yaml")), 0
    for seed in range(12):
        first = ("machine", "human")[seed % 2]
        for state, move in real_game(agent.game, "own-loop.clp", first, str, str, seed):
            assert agent.decide(agent.game.format(state)).move == move
            compared += 1
    assert compared > 80


def test_without_gravity_the_order_of_the_game_is_kept_too():
    agent, compared = expert.load_agent("tictactoe", str(REVIEW / "lettered-loop.yaml")), 0

    def written(move):
        return f"{'abc'[int(move[2])]} {int(move[0]) + 1}"

    def read(words):
        return f"{int(words[2]) - 1},{'abc'.index(words[0])}"

    for seed in range(30):
        first = ("no", "yes")[seed % 2]
        for state, move in real_game(agent.game, "lettered-loop.clp", first, written, read, seed):
            assert agent.decide(" ".join(state.order) or "start").move == move
            assert state == agent.game.read(state.cells)
            compared += 1
    assert compared > 80
    assert agent.decide("....x....").move == agent.decide("1,1").move


def test_a_move_of_a_whole_game_is_explained_without_the_earlier_ones():
    words = ["explain", "connect4", "15263", "--agent", REVIEW / "own-loop.yaml"]
    text = run(*words).stdout
    assert "Plays 2: echo chose it" in text and "expert-" not in text and "halt" not in text
    assert "it fired for this match at an earlier move" in text
    fired = run_json(*words)["fired"]
    assert [each["rule"] for each in fired if not each["earlier"]] == ["land", "echo"]


def test_a_program_that_asks_more_than_the_mapping_answers_gets_an_error(write):
    write("asks.clp", "(defrule ask => (read) (read) (assert (drop machine 1)))")
    agent = f"{REVIEW / 'own-loop.yaml'}:rules=asks.clp"
    error = run("move", "connect4", "start", "--agent", agent, status=2).stderr
    assert "asks.clp:1" in error and "more than whole_game gives" in error


def test_several_files_a_board_in_one_fact_and_playable_squares(write):
    write("shared.clp", "(deffunction theirs (?mark) (eq ?mark O))")
    write(
        "player.clp",
        """(defrule after-theirs (board $?before ?mark&:(theirs ?mark) - $?)
              (open ?n&:(= ?n (+ (length$ ?before) 1))) => (assert (take ?n)))""",
    )
    write(
        "a.yaml",
        """version: 2
rules: [shared.clp, player.clp]
mapping:
  board: (board $?marks)
  playable: (open ?square)
  move: (take ?square)
  first_square: 0
  marks: {empty: "-", mine: X, theirs: O}
""",
    )
    agent = expert.load_agent("tictactoe", "a.yaml")
    assert agent.decide("x..o.....").move == "1,1"
    assert agent.decide("o.....x.x").move == "2,1"


def test_the_second_version_of_an_agent_file_opens():
    agent = expert.load_agent("connect4", str(DATA / "formats" / "v2" / "agent.yaml"))
    assert agent.decide("15263").move == "2"


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ("{move: (go ?column)}", "needs square, board or whole_game"),
        ("{move: (go ?column), board: (b ?x)}", "$?marks"),
        ("{move: (go ?column), board: (b $?marks), first_column: x}", "first of 7 letters"),
        ("{move: (go ?column), board: (b $?marks), whole_game: {}}", "keeps its own board"),
        ("{move: (go ?column), whole_game: {opponent: pass}}", "needs ?column or ?square"),
    ],
)
def test_a_wrong_mapping_names_its_line(write, mapping, message):
    write("p.clp", "(defrule r => (assert (go 1)))")
    write("a.yaml", f"version: 2\nrules: p.clp\nmapping: {mapping}")
    error = run("move", "connect4", "start", "--agent", "a.yaml", status=2).stderr
    assert "a.yaml:3" in error and message in error


def test_an_included_strategy_is_not_folded_away():
    agent = REVIEW / "included-player" / "agent.yaml"
    text = run("explain", "connect4", "start", "--agent", agent).stdout
    why, _, silent = text.partition("Did not fire")
    assert "open-left  " in why and "stack-up" in silent


def test_the_arena_warns_of_a_fallback_that_makes_every_move(write):
    write(
        "p.clp",
        """(defrule smart (three-in-a-row ?c) => (assert (go ?c)))
           (defrule any (declare (salience -9)) (open ?c) => (assert (go ?c)))""",
    )
    mapping = "{move: (go ?column), playable: (open ?column), board: (b $?marks)}"
    write("a.yaml", f"version: 2\nrules: p.clp\nmapping: {mapping}")
    (warning,) = run_json("arena", "connect4", "a.yaml", "random", "--games", 8)["warnings"]
    assert "the fallback rule any made" in warning and "whole_game" in warning
