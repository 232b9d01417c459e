"""An exported file in plain clipspy, against the bridge."""

from dataclasses import astuple, is_dataclass
from itertools import product
from pathlib import Path
from random import Random

import clips
import pytest
from generated import MOVES, Card, Generator, NamingGenerator, fact_text, move_text, random_facts
from support import open_boards, random_states, run

import expert
from expert import Bridge, ExpertError
from expert.bridge.bridge import parts_of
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

    def decide(self, facts, moves=(), *options):
        self.clips.reset()
        self.clips.eval("(set-fact-duplication TRUE)")
        for fact in [*facts, *(f"(candidate (move {move}))" for move in moves)]:
            self.clips.eval(f"(progn (assert {fact}) nil)")
        self.clips.eval("(set-fact-duplication FALSE)")
        best = self.clips.call("expert-decide", *map(clips.Symbol, options))
        assert isinstance(best, tuple), self.errors
        return best

    def best(self, facts, moves=(), *options):
        return sorted(map(str, self.decide(facts, moves, *options)))

    def returned(self, move):
        """What `expert-decide` returns for one of a bridge's moves."""
        fields = f"(create$ {move_text(move)})"
        values = self.clips.eval(fields)
        return values[0] if len(values) == 1 else self.clips.eval(f"(implode$ {fields})")


def plain_like(bridge):
    Path("plain.clp").write_text(exported(for_bridge(parts_of(bridge)[0])), "utf-8")
    return Plain("plain.clp")


def as_the_rules_wrote_it(move):
    """Among other words, a fact comes back as its fields alone."""
    if not isinstance(move, tuple):
        return move
    return tuple(astuple(part) if is_dataclass(part) else part for part in move)


def assert_agree(bridge, plain, facts, moves, each=False):
    """Both have the same best moves, of the same types and in the same order. Return them."""
    best = bridge.decide(facts, moves, each=each).best
    offered = dict.fromkeys(map(move_text, moves or ()))
    texts = list(map(fact_text, facts))
    copies = [text for index, text in enumerate(texts) if text in texts[:index]]
    found = plain.decide([*dict.fromkeys(texts), *copies], offered, *["each"] * each)
    expected = map(plain.returned, best if moves else map(as_the_rules_wrote_it, best))
    order = list if moves else sorted
    assert order(map(repr, found)) == order(map(repr, expected)), f"{facts} {moves} {each}"
    assert not plain.errors
    return best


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


@pytest.mark.parametrize("seeds", [range(25), pytest.param(range(25, 150), marks=pytest.mark.slow)])
def test_generated_modules_objects_and_moves_that_look_alike(write, seeds):
    decided = 0
    for seed in seeds:
        generator = NamingGenerator(seed)
        with Bridge(generator.text, templates=generator.CLASSES) as bridge:
            plain = plain_like(bridge)
            for number in range(12):
                facts, moves = generator.turn()
                best = assert_agree(bridge, plain, facts, moves, each=number % 4 == 0)
                decided += len(best) < len(set(map(move_text, moves or ())))
    assert decided > 3 * len(seeds)


HAND = [Card("a", 3), Card("b", 9)]
BY_RANK = "(defrule high ?c <- (card (rank ?r)) => (prefer ?c ?r))"
FIRST = "(defrule r (candidate (move ?m)) (not (done)) => (assert (done)) (choose ?m))"
OWN_CANDIDATE = "(deftemplate candidate (multislot move) (slot chosen))"


@pytest.mark.parametrize(
    ("rules", "facts", "moves", "best"),
    [
        (BY_RANK + "(defrule no (card (id ?i) (rank 9)) => (avoid ?i))", HAND, HAND, HAND[:1]),
        (BY_RANK, [Card("a", 5), *HAND[1:], Card("a", 5)], [Card("a", 5), HAND[1]], HAND[1:]),
        (BY_RANK, HAND, ["a", "b"], ["b"]),
        ("(defrule r => (choose b))", [], HAND, HAND[1:]),
        ("(defrule r => (choose 2))", [], ["1", "2"], ["1", "2"]),
        ("(defrule r => (choose 2))", [], ["2", 2], [2]),
        ("(defrule r => (choose a b))", [], ["a b", "c"], ["a b", "c"]),
        ("(defrule r => (choose [a]))", [], ["a", "b"], ["a"]),
        (FIRST, [], [(1, 2), "pass"], ["pass"]),
        (
            OWN_CANDIDATE + "(defrule r (candidate (move 2) (chosen 0)) => (choose 2))",
            [],
            [1, 2],
            [2],
        ),
        (
            "(deftemplate card (slot rank) (slot seen) (slot id))"
            "(defrule r ?c <- (card (rank 9) (seen nil)) => (choose (modify ?c (seen yes))))",
            HAND,
            ["a", "b"],
            ["b"],
        ),
    ],
)
def test_a_vote_reaches_the_same_move_however_it_is_named(write, rules, facts, moves, best):
    with Bridge(rules, templates=[Card]) as bridge:
        assert list(assert_agree(bridge, plain_like(bridge), facts, moves)) == best


FLEE = "(defrule flee (health ?h&:(< ?h 20)) => (choose flee))"
GO = "(defrule go => (focus B))"


@pytest.mark.parametrize(
    "rules",
    [
        f"{GO} (defmodule B (import MAIN ?ALL)) {FLEE}",
        f"{GO} (defmodule B) {FLEE}",
        f"(defrule go (health ?) => (focus B)) (defmodule B) {FLEE}",
        f"(defmodule B) {FLEE} (defmodule MAIN (export ?ALL)) {GO}",
        f"(defmodule B (export ?ALL)) {FLEE} (defmodule MAIN (import B ?ALL)) {GO}",
        """(defmodule B (export ?ALL)) (deftemplate danger (slot level)) (deffacts f (danger))
           (defmodule MAIN (import B ?ALL)) (defrule flee (danger) => (choose flee))""",
        """(defrule go => (prefer fight 1) (focus C B)) (defmodule B (export deftemplate health))
           (deftemplate B::health (slot points))
           (defrule see => (prefer flee (length$ (deftemplate-slot-names B::health))))
           (defmodule C (import B deftemplate health))
           (defrule r (health (points 12)) => (prefer flee 1))""",
        "(defrule r => (choose (if (eq (gensym) gen1) then flee else fight)))",
    ],
)
def test_modules_and_new_symbols_work_in_every_decision(write, rules):
    plain = plain_for(rules)
    fact = "(health (points 12))" if "points" in rules else "(health 12)"
    with Bridge(rules) as bridge:
        for _ in range(2):
            assert bridge.decide({"health": 12}, ["fight", "flee"]).best == ("flee",)
            assert plain.best([fact], ["fight", "flee"]) == ["flee"]
    assert not plain.errors


def test_symbols_that_loading_made_are_not_made_again(write):
    rules = """(deftemplate t (slot id (default (gensym)))) (defglobal ?*name* = (gensym))
        (defrule r => (choose (gensym) ?*name*))"""
    with Bridge(rules) as bridge:
        plain = plain_like(bridge)
        assert assert_agree(bridge, plain, [], None) == assert_agree(bridge, plain, [], None)


def test_a_host_finds_what_it_needs_through_main(write):
    plain = plain_for(f"{GO} (defmodule B) {FLEE}")
    plain.clips.reset()
    plain.clips.assert_string("(health 12)")
    for name, move in [("candidate", "fight"), ("MAIN::candidate", "flee")]:
        plain.clips.find_template(name).assert_fact(move=[clips.Symbol(move)])
    assert plain.clips.eval("(MAIN::expert-decide)") == ("flee",)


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
        ("(deffacts f (candidate (move 1)))", "a candidate in deffacts cannot be exported"),
        ("(defrule q =>) (defrule r => (undefrule q))", "undefrule cannot be exported"),
        ("(defrule r (a) => (reset))", "reset cannot be exported"),
        (
            f"(defrule go ?h <- (health ?) => (retract ?h) (focus B)) (defmodule B) {FLEE}",
            "MAIN and B each have their own, and one is changed here",
        ),
        (
            f"(deftemplate health (slot n)) {GO} (defmodule B) {FLEE}",
            "MAIN and B each have their own, with different slots",
        ),
        (
            f"""{GO} (defmodule B) (defglobal ?*n* = 1) (deftemplate t (slot n (default ?*n*)))
                (defrule r (t) => (choose 1))""",
            "the host's t facts cannot be exported: its template uses a global",
        ),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(write, rules, said):
    write("r.clp", rules)
    assert said in run("export", "r.clp", "--out", "p.clp", status=2).stderr
    assert not Path("p.clp").exists()


@pytest.mark.parametrize("each", [False, True])
def test_a_margin_keeps_the_same_moves(write, each):
    rules = """; margin: 0.3
    (defrule weigh (worth ?u ?a ?n) => (prefer ?u ?a ?n))
    (defrule ban (worth ?u ?a 0.0) => (avoid ?u ?a))
    (defrule want (worth ?u ?a ?) (wanted ?a) => (choose ?u ?a))"""
    bridge = Bridge(rules)
    plain = plain_like(bridge)
    rng = Random(0)
    moves = list(product((1, 2), "abcd"))
    amounts = [n / 10 for n in range(8)] * 3 + [2**62, -(2**62)]
    sizes = set()
    for _ in range(100):
        facts = [("worth", *move, rng.choice(amounts)) for move in moves]
        facts += (("wanted", action) for action in rng.sample("abcd", rng.choice([0, 2])))
        sizes.add(len(assert_agree(bridge, plain, facts, rng.choice([moves, None]), each)))
    assert len(sizes) > 3


def test_a_temperature_draws_with_the_same_chances(write):
    bridge = Bridge("; temperature: 2\n(defrule a => (prefer a 3) (prefer b 1) (avoid d))")
    plain = plain_like(bridge)
    plain.clips.eval("(seed 1)")
    drawn = [move for _ in range(1500) for move in plain.best([], "abcd")]
    chances = bridge.explain([], list("abcd")).chances
    assert len(drawn) == 1500 and set(drawn) == set(chances)
    for move, chance in chances.items():
        assert drawn.count(move) / 1500 == pytest.approx(chance, abs=0.05)
