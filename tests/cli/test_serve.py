import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, EXAMPLES, run

RULES = "(defrule run (health ?h&:(< ?h 20)) => (choose flee))"
HURT = {"facts": {"health": 12}, "moves": ["fight", "flee"]}


def served(*lines, words=()):
    data = b"".join(
        (line if isinstance(line, bytes) else json.dumps(line, ensure_ascii=False).encode())
        + b"\r\n"
        for line in lines
    )
    done = subprocess.run([*COMMAND, "serve", "r.clp", *words], input=data, capture_output=True)
    assert b"Traceback" not in done.stderr
    return list(map(json.loads, done.stdout.splitlines()))


def test_each_line_is_answered_at_once_and_a_saved_file_is_used(write):
    write("r.clp", RULES)
    command = [*COMMAND, "serve", "r.clp", "--log", "l.jsonl"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as server:

        def ask():
            print(json.dumps(HURT), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        first = ask()
        assert (first["move"], first["best"]) == ("flee", ["flee"])
        assert first["chosen"]["flee"] > first["chosen"]["fight"]
        write("r.clp", RULES.replace("flee", "fight"))
        assert ask()["move"] == "fight"
        write("r.clp", "(defrule")
        assert "failed to load" in ask()["warnings"][0]
    assert "run chose it" in run("explain", "l.jsonl", "--number", 1).stdout


def test_a_bad_line_gets_an_error_and_the_next_is_served(write):
    write("r.clp", RULES + "(defrule bad (zero ?z) => (prefer flee (/ 1 ?z)))")
    bad = [b"{", b"[]", b'{"facts": "\xff"}', b"[" * 50_000, {"fact": []}, {"moves": "flee"}]
    bad += [{"facts": facts} for facts in ([3], [[]], {"a": {"b": 1}}, {"zero": 0}, {"": 1})]
    bad += [{"facts": {"n": 2**70}}, {"facts": {"n": [[1], 2, {"a": 1}]}}, {"seconds": "soon"}]
    answers = served(*(line for each in bad for line in (each, HURT)))
    assert [list(each) for each in answers[::2]] == [["error"]] * len(bad)
    assert [each["move"] for each in answers[1::2]] == ["flee"] * len(bad)


def test_moves_results_memory_and_ids_come_back_as_json(write):
    write(
        "r.clp",
        """; memory: seen
        (defrule note (enemy ?e) => (assert (seen ?e)))
        (defrule hunt (seen ?e) => (choose hit ?e))""",
    )
    name = "Zü\ufeffrich"
    asked = {"moves": [["hit", name], {"wait": 1}], "fallback": "rest"}
    first, second, third = served(
        b"\xef\xbb\xbf" + json.dumps(asked | {"facts": [["enemy", name]], "id": 7}).encode(),
        asked,
        asked | {"forget": True},
        words=["--results", "seen"],
    )
    assert first["id"] == 7 and first["facts"] == {"seen": [[name]]}
    assert [each["move"] for each in (first, second, third)] == [["hit", name]] * 2 + ["rest"]
    assert list(map(json.loads, first["chosen"])) == asked["moves"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_javascript_example_plays_a_game_that_can_be_explained(write):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    game = ["node", EXAMPLES / "javascript" / "duel.js"]
    printed = subprocess.check_output(game, env=os.environ | {"PATH": path}, text=True)
    assert "drink: the hero has 16" in printed and printed.endswith("The hero wins.\n")
    assert "Plays drink: heal" in run("explain", "duel.jsonl", "--number", 3).stdout
