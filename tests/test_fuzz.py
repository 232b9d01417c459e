"""Damaged input is either read or refused with an ExpertError.

`EXPERT_FUZZ_ROUNDS` makes a run longer. `benchmarks/parsers.py` looks for input that is slow.
"""

import io
import json
import os
import re
from pathlib import Path
from random import Random

import numpy as np
import pytest
from support import DATA, EXAMPLES

import expert
from expert.language.options import DEFAULT_OPTIONS
from expert.support.files import decode_lines
from expert.tools.cases.suite import load_suite
from expert.tools.entrants import load_entrants
from expert.tools.saved_games import read_record

ROUNDS = int(os.environ.get("EXPERT_FUZZ_ROUNDS", 100))
SAMPLES = DATA / "formats" / "v1"
GAME = expert.load_game("tictactoe")
PIECES = [
    *"\0\t\n\r \"'#&*+,-./0:=?[\\]{|}~\x1a\x85\u00a0\u00b2\u0130\u2028\udcf1",
    *"null true -1 1e999 nan .clp .yaml .py: .. --- &a *a !! <<: [] {} \\ud800 \\0".split(),
    "9" * 5000,
    "[" * 2000,
]
VALUES = [None, True, -1, 0, 10**30, 0.5, "", "x", "\0", [], [[]], [0], {}, {"a": 1}]


def damaged(rng, text):
    tokens = re.findall(r"\w+|.", text, re.DOTALL)
    for _ in range(rng.choice((0, 1, 1, 1, 2, 4))):
        at = rng.randrange(len(tokens) + 1)
        new = rng.choice([[], [rng.choice(PIECES)], [rng.choice(PIECES)], tokens[at // 2 : at]])
        tokens[at : at + rng.randrange(2)] = new
    return "".join(tokens)


def damaged_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice((0, 1, 1, 3))):
        at = rng.choice([rng.randrange(len(data)), rng.randrange(-200, 100)]) % len(data)
        data[at : at + rng.choice((1, 1, 1, 50))] = rng.randbytes(1)
    return bytes(data)


def damaged_value(rng, value):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice([value, *VALUES])
    copy, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else [0, -1])
    copy[key] = damaged_value(rng, copy[key])
    return copy


def fuzz(make, read):
    rng, outcomes = Random(0), set()
    for _ in range(ROUNDS):
        given = make(rng)
        try:
            read(given)
            outcomes.add("read")
        except expert.ExpertError:
            outcomes.add("refused")
        except Exception as error:
            error.add_note(f"The input was {given!r:.500}")
            raise
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    ("name", "position", "move"),
    [
        ("tictactoe", "x|o| \n-+-+-\nx| | \n-+-+-\n | | ", "2,2"),
        ("tictactoe", "x,o,.,x,.,.,.,.,.", "(2 2)"),
        ("quarto", "..../.5.6/9.../1... : 3", "0,0"),
        ("connect4", "4 4 5 3", "4"),
        ("openspiel:tic_tac_toe", "4,0,8", "1"),
    ],
)
def test_positions_and_moves(name, position, move):
    game = expert.load_game(name)

    def read(text):
        written = game.format(game.read(text))
        assert game.format(game.read(written)) == written

    fuzz(lambda rng: damaged(rng, position), read)
    fuzz(lambda rng: damaged(rng, move), lambda text: game.read_move(game.read(position), text))


def test_lists_of_positions():
    def make(rng):
        return damaged_bytes(rng, ("start\r\n" * 3).encode(rng.choice(["utf-8", "utf-16"])))

    fuzz(make, lambda data: list(map(GAME.read, decode_lines(io.BytesIO(data)))))


@pytest.mark.parametrize(
    "words", ["a.clp+alphabeta:depth=2", "a.yaml:rules=a.clp", "menace:model=m.npz,blank=false"]
)
def test_agent_words(write, words):
    write("a.clp", "(defrule r => (choose 1,1))")
    write("a.yaml", "ties: first")
    write("m.npz", (SAMPLES / "menace.npz").read_bytes())
    fuzz(
        lambda rng: damaged(rng, words),
        lambda text: load_entrants(GAME, [text], DEFAULT_OPTIONS, keep_broken=False),
    )


def test_an_endless_chain_of_stages_is_refused():
    with pytest.raises(expert.ExpertError, match="the most is 64 stages"):
        expert.load_agent(GAME, "random+" * 1000 + "random")


@pytest.mark.parametrize(
    "words", ["tictactoe", str(SAMPLES / "game.yaml"), f"{EXAMPLES}/nim/nim.py:Nim"], ids=range(3)
)
def test_game_words(write, words):
    fuzz(lambda rng: damaged(rng, words), expert.load_game)


@pytest.mark.parametrize(
    ("sample", "read"),
    [
        (SAMPLES / "game.yaml", expert.load_game),
        (SAMPLES / "agent.yaml", lambda path: expert.load_agent("connect4", path)),
        (EXAMPLES / "course" / "course.yaml", lambda path: expert.load_agent("connect4", path)),
        (SAMPLES / "rules.cases.yaml", lambda path: load_suite(path, DEFAULT_OPTIONS)),
        (SAMPLES / "games.jsonl", lambda path: read_record(path, 1, GAME)),
    ],
    ids=["game", "agent", "mapping", "cases", "saved games"],
)
def test_text_files(write, sample, read):
    for each in filter(Path.is_file, sample.parent.iterdir()):
        write(each.name, each.read_bytes())
    fuzz(
        lambda rng: damaged(rng, sample.read_text()).encode(errors="surrogateescape"),
        lambda data: read(Path(write(sample.name, data))),
    )


@pytest.mark.parametrize("name", ["v1/menace", "v1/qlearning", "v1/network", "v2/network"])
def test_models(write, name):
    sample = SAMPLES.parent / f"{name}.npz"
    learner = sample.stem

    def with_a_damaged_part(rng):
        arrays, packed = dict(np.load(sample)), io.BytesIO()
        name = rng.choice(sorted(arrays))
        array = arrays[name]
        if array.dtype == np.uint8:
            text = json.dumps(damaged_value(rng, json.loads(array.tobytes())))
            arrays[name] = np.frombuffer(text.encode(), np.uint8)
        else:
            changed = [
                array[:1],
                array.T,
                array[..., None],
                array.astype(str),
                array * np.nan,
                1,
                -array,
            ]
            arrays[name] = rng.choice(changed)
        np.savez(packed, **arrays)
        return packed.getvalue()

    def read(data):
        agent = expert.load_agent(GAME, f"{learner}:model={write('m.npz', data)}")
        try:
            agent.decide("start")
        except expert.ExpertError as error:
            pytest.fail(f"a model that loads must play: {error}")

    fuzz(lambda rng: damaged_bytes(rng, sample.read_bytes()), read)
    fuzz(with_a_damaged_part, read)


def test_a_model_that_claims_to_be_encrypted_is_refused(write):
    data = bytearray((SAMPLES / "menace.npz").read_bytes())
    data[data.index(b"PK\1\2") + 8] |= 1
    with pytest.raises(expert.ExpertError, match=r"m\.npz: .*damaged"):
        expert.load_agent(GAME, f"menace:model={write('m.npz', bytes(data))}")
