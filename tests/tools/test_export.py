"""An exported file in plain clipspy, against the bridge."""

from itertools import product
from pathlib import Path
from random import Random

import clips
import pytest
from generated import MOVES, Generator, random_facts
from support import open_boards, random_states, run

import expert
from expert import Bridge, ExpertError
from expert.engine.checking import load
from expert.facts.clips_text import as_text
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.tools.export import exported, for_bridge, likely_host


class Plain(clips.Router):
    """All that a host needs. It also notes what CLIPS complains of."""

    def __init__(self, path, **functions):
        super().__init__("plain", 50)
        self.errors, self.clips = "", clips.Environment()
        self.clips.add_router(self)
        for name, function in functions.items():
            self.clips.define_function(function, name)
        self.clips.load(str(path))

    def query(self, name):
        return name in ("stdout", "stderr", "stdwrn")

    def write(self, name, message):
        self.errors += message if name == "stderr" else ""

    def best(self, facts, moves=(), *options):
        self.clips.reset()
        for fact in [*facts, *(f"(candidate (move {move}))" for move in moves)]:
            self.clips.eval(f"(progn (set-current-module MAIN) (assert {fact}) nil)")
        best = self.clips.call("expert-decide", *map(clips.Symbol, options))
        assert isinstance(best, tuple), self.errors
        return sorted(map(str, best))


def plain_for(rules, **functions):
    own, options = [Source("r.clp", rules)], LoadOptions()
    target = for_bridge(load(own, likely_host(own, options), options))
    Path("plain.clp").write_text(exported(target), "utf-8")
    return Plain("plain.clp", **functions)


def labels(moves):
    return sorted(" ".join(map(str, m)) if isinstance(m, tuple) else str(m) for m in moves)


@pytest.mark.slow
def test_perfect_has_the_same_best_moves_in_every_position(write):
    said = run("export", "perfect", "--game", "tictactoe", "--out", "p.clp").stdout
    assert "must assert board and candidate facts" in said
    assert "; Perfect tic-tac-toe in six rules" in Path("p.clp").read_text()
    plain, agent = Plain("p.clp"), expert.load_agent("tictactoe", "perfect")
    for board in open_boards():
        me, them = "xo" if board.count("x") == board.count("o") else "ox"
        mine, theirs, free = (
            " ".join(f"{n // 3},{n % 3}" for n in range(9) if board[n] == mark)
            for mark in (me, them, ".")
        )
        fact = f"(board (mine {mine}) (theirs {theirs}) (free {free}) (playable {free}))"
        assert plain.best([fact], free.split()) == sorted(agent.decide(board).best), board
    assert not plain.errors


BY_SQUARE = """(defrule low ?s <- (square (coord_x ?r) (coord_y ?c) (type 0))
   => (prefer ?s (mod (* (+ ?r 3) (+ ?c 5)) 7)))"""


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("tictactoe", "classic"),
        ("connect4", "tactics"),
        ("connect4", "squares.clp"),
        ("quarto", "block-risky"),
        ("quarto", "squares.clp"),
    ],
)
def test_a_game_brings_its_fixed_facts_and_its_names_for_moves(write, name, rules):
    write("squares.clp", BY_SQUARE)
    run("export", rules, "--game", name, "--out", "p.clp")
    game, plain = expert.load_game(name), Plain("p.clp")
    agent = expert.load_agent(game, rules)
    encoding = agent.rule_stages[0].encoding
    for state in (s for moves in (1, 4, 7) for s in random_states(game, 10, moves)):
        turn = encoding.turn(state, game.moves(state), 0, "")
        best = agent.decide(game.format(state)).best
        values = {move: str(encoding._candidate(move).values[0]) for move in best}
        offered = [as_text(encoding._candidate(move)) for move in turn.moves]
        assert plain.best([*map(as_text, turn.facts), *offered]) == sorted(values.values()), (
            game.format(state)
        )
    assert not plain.errors


@pytest.mark.slow
def test_generated_rule_bases_have_the_same_best_moves(write):
    compared = decided = 0
    for seed in range(150):
        generator, rng = Generator(seed, like_plain_clips=False), Random(seed)
        generator.random = False
        rules = generator.text().replace("(set-strategy random)", "")
        plain = plain_for(rules)
        with Bridge(rules, limits=expert.Limits(firings=300)) as bridge:
            for _ in range(3):
                facts, text = random_facts(rng)
                try:
                    best = bridge.decide(facts, MOVES).best
                except ExpertError:
                    continue
                assert plain.best(text, MOVES) == labels(best), f"{rules} {text} {plain.errors}"
                compared, decided = compared + 1, decided + (len(best) < len(MOVES))
    assert compared > 300 and decided > 150


@pytest.mark.parametrize(("each", "lists_moves"), list(product([False, True], repeat=2)))
def test_random_votes_for_units_have_the_same_best_moves(write, each, lists_moves):
    verbs = ["choose ?u ?a", "avoid ?u ?a", *(f"prefer ?u ?a {n}" for n in (0.1, 0.2, 0.3, -2))]
    rules = "(defglobal ?*high* = 7)" + "".join(
        f"(defrule r{n} (declare (salience {salience})) (vote {n} ?u ?a) => ({verb}))\n"
        for n, (verb, salience) in enumerate(product(verbs, (0, 5, "?*high*")))
    )
    moves = list(product((1, 2, 3), ("walk", "rest")))
    offered = moves[1:] if lists_moves else None
    plain, bridge, rng = plain_for(rules), Bridge(rules), Random(0)
    for _ in range(150):
        votes = [("vote", rng.randrange(18), *rng.choice(moves)) for _ in range(rng.randint(1, 14))]
        votes = list(dict.fromkeys(votes))
        best = bridge.decide(votes, offered, each=each).best
        facts = [f"({' '.join(map(str, vote))})" for vote in votes]
        assert plain.best(facts, labels(offered or ()), *["each"] * each) == labels(best), str(
            votes
        )
    assert not plain.errors


def test_objects_long_moves_and_modules_are_named_as_under_the_bridge(write):
    cards = "(deftemplate card (slot rank) (slot suit) (slot chosen (default 0)))"
    plain = plain_for(cards + "(defrule r ?c <- (card (rank ?r)) => (prefer ?c ?r))")
    hand = ["(card (rank 3) (suit a))", "(card (rank 9) (suit b))"]
    assert plain.best(hand, ["card 3 a", "card 9 b"]) == ["card 9 b"]
    assert plain.best(hand, ["3 a", "9 b"]) == ["9 b"]
    plain = plain_for("(defrule r (candidate (move ?m)) => (prefer ?m (str-length ?m)))")
    assert plain.best([], ["go north", "go up"]) == ["go north"]
    plain = plain_for("(defrule a => (focus B)) (defmodule B) (defrule b => (choose 2))")
    assert plain.best([], [1, 2]) == ["2"] and not plain.errors


def test_the_file_keeps_comments_takes_values_and_lists_what_the_host_supplies(write):
    write("lib.clp", "; Seeing.\n(defrule see (enemy ?e) => (assert (seen ?e)))  ; at once\n")
    write(
        "bot.clp",
        """; include: lib
; tune: fear 0 99
(defglobal ?*fear* = 1)
(defrule flee "Zürich is near." (seen ?e) => (prefer flee (* ?*fear* (threat ?e))))
(defrule stay => (prefer stay 10))
""",
    )
    run("export", "bot.clp", "--out", "p.clp")
    said = run("export", "bot.clp:fear=20", "--out", "p.clp").stdout
    text = Path("p.clp").read_text("utf-8")
    header = text.partition("\n\n")[0]
    assert "(enemy ...)" in header and ";   threat" in header and "seen" not in header
    assert "define threat" in said and "include:" not in text
    assert all(each in text for each in ("; Seeing.", "; at once", "Zürich is near."))
    assert Plain("p.clp", threat=lambda e: 1).best(["(enemy x)"], ["flee", "stay"]) == ["flee"]
    assert "already exists" in run("export", "bot.clp", "--out", "lib.clp", status=2).stderr


def test_templates_come_from_a_bridge_or_its_log(write):
    write("bot.clp", "(defrule r ?u <- (unit (hp ?h)) => (prefer ?u ?h))")
    write(
        "game.py",
        "import dataclasses, expert\nUnit = dataclasses.make_dataclass('Unit', ['id', 'hp'])\n"
        "bot = expert.Bridge('bot.clp', templates=[Unit], log='l.jsonl')\nbot.decide([])",
    )
    for source in (["--bridge", "game.py:bot"], ["--log", "l.jsonl"]):
        run("export", "bot.clp", "--out", "p.clp", *source)
        units = ["(unit (id 1) (hp 5))", "(unit (id 2) (hp 8))"]
        assert Plain("p.clp").best(units, ["unit 1 5", "unit 2 8"]) == ["unit 2 8"]


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ("\n\n(defrule peek (after-hp ?m 0) => (avoid ?m))", "r.clp:3: in rule peek: look-ahead"),
        ("\n; memory: a\n(defrule r => (assert (a)))", "r.clp:2: memory cannot be exported"),
        ("(deffunction choose (?m) ?m)", "a choose of your own cannot be exported"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(write, rules, said):
    write("r.clp", rules)
    assert said in run("export", "r.clp", "--out", "p.clp", status=2).stderr
    assert not Path("p.clp").exists()
