import io
import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, DATA, run, run_json

from expert.support.files import decode_lines

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
LINE_ENDS = ["\n", "\r\n", "\r"]


def answered(*words, stdin):
    return [json.loads(line)["position"] for line in run(*words, stdin=stdin).stdout.splitlines()]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("end", LINE_ENDS)
def test_positions_and_saved_games_are_decoded_as_any_file_is(write, encoding, end):
    text = "xx.oo....\n\n \nx...o...x\n".replace("\n", end)
    assert answered("solve", "tictactoe", stdin=text.encode(encoding)) == ["xx.oo....", "x...o...x"]
    game = (DATA / "formats" / "v1" / "games.jsonl").read_text().strip()
    write("g.jsonl", f"{game}{end}{end}{game}{end}".encode(encoding))
    assert len(run_json("explain", "tictactoe", "g.jsonl", "--number", 2)["moves"]) == 5


ASK = '(defrule ask => (printout t (readline) "|" (readline) "|" (read) crlf))'


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("end", LINE_ENDS)
def test_answers_are_decoded_as_any_file_is(write, encoding, end):
    answers = end.join([" Jos\u00e9 Mar\u00eda ", "", "yes", ""]).encode(encoding)
    assert run("run", write("a.clp", ASK), stdin=answers).stdout == " Jos\u00e9 Mar\u00eda ||yes\n"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("answer", ["37\u00b0C", "\u20ac", "\u00bd", "\u00a35"])
def test_a_short_answer_keeps_its_signs(write, encoding, answer):
    program = write("a.clp", "(defrule ask => (println (readline)))")
    assert run("run", program, stdin=f"{answer}\n".encode(encoding)).stdout == f"{answer}\n"


def test_answers_at_a_terminal_are_read_at_once_in_its_own_encoding(write):
    keyboard, terminal = pty.openpty()
    command = [*COMMAND, "run", write("a.clp", ASK)]
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    os.write(keyboard, "\u20ac\n37\u00b0C\nyes\n".encode())
    printed = subprocess.check_output(command, stdin=terminal, env=environment)
    os.close(keyboard)
    os.close(terminal)
    assert printed.decode() == "\u20ac|37\u00b0C|yes\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("end", LINE_ENDS)
def test_requests_to_serve_may_have_any_line_end_and_any_unicode(write, encoding, end):
    write("r.clp", "(defrule r (n ?n) => (choose ?n))")
    requests = f'{{"facts":{{"n":"\u20ac"}}}}{end}{{"facts":{{"n":2}}}}{end}'.encode(encoding)
    answers = run("serve", "r.clp", stdin=requests).stdout.splitlines()
    assert [json.loads(each)["move"] for each in answers] == ["\u20ac", 2]


def test_a_blank_line_is_not_the_start_of_connect_four():
    assert answered("move", "connect4", stdin="4453\n\n") == ["4453"]


def test_play_reads_its_moves_in_the_same_way():
    entries = "0,2\r\n".encode("utf-16")
    assert "x has won" in run("play", "tictactoe", "xx.oo....", stdin=entries).stdout


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("end", LINE_ENDS)
def test_a_line_may_be_cut_anywhere_between_two_reads(encoding, end):
    lines = ["caf\u00e9 au lait", "", "caf\u00e9 1", "last"]
    data = end.join(lines).encode(encoding)

    class Trickle(io.BytesIO):
        def read1(self, size):
            return self.read(1 if self.tell() else 12)

    assert list(decode_lines(Trickle(data))) == lines


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\r"), ("cp1252", "\r\n")])
def test_each_line_is_answered_before_the_next_is_sent(encoding, end):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*COMMAND, "move", "tictactoe"], **pipes) as process:
        for position in ("xx.oo....", "x...o...x"):
            process.stdin.write(f"{position}{end}".encode(encoding))
            assert json.loads(process.stdout.readline())["position"] == position
    assert process.returncode == 0


def test_a_saved_game_with_an_impossible_winner_names_its_line(write):
    game = json.loads(Path(DATA, "formats", "v1", "games.jsonl").read_text())
    write("g.jsonl", "\n" + json.dumps(game | {"winner": 2}))
    assert "g.jsonl:2: not a saved game" in run("explain", "tictactoe", "g.jsonl", status=2).stderr
