"""Random rule bases, and a plain clipspy host for them that uses none of our code."""

import re
from dataclasses import astuple, dataclass, fields, is_dataclass
from itertools import product
from random import Random

import clips

RELATIONS = ["a", "b", "c"]
STRATEGIES = ["depth", "breadth", "lex", "mea", "simplicity", "complexity"]
MOVES = [0, 1, 2, 3]


class Generator:
    """Values stay in a small range, so most runs end soon. Some loop, which is tested too."""

    def __init__(self, seed, like_plain_clips):
        self.rng = rng = Random(seed)
        self.like_plain_clips = like_plain_clips
        self.modules = ["MAIN", *rng.sample(["LEFT", "RIGHT"], rng.choice([0, 0, 1, 2]))]
        self.objects, self.random, self.globals = (rng.random() < 0.4 for _ in range(3))

    def text(self):
        rng = self.rng
        parts = ["(defmodule MAIN (export ?ALL))", "(deftemplate t (slot k) (multislot v))"]
        parts += ["(deffunction twice (?x) (mod (* 2 ?x) 4))"]
        if self.globals:
            parts += ["(defglobal ?*g* = 1)", "(deffacts start (a 1) (t (k 2) (v 1 2)))"]
        if self.random and self.like_plain_clips:
            parts += ["(defglobal ?*seeded* = (seed 7))"]
        if self.objects:
            parts += ["(defclass BOX (is-a USER) (slot n))", "(definstances i (of BOX (n 1)))"]
        parts += ["(deffunction known () (assert (a) (b) (c)))"]
        for module in self.modules:
            if module != "MAIN":
                parts += [f"(defmodule {module} (import MAIN ?ALL))"]
            parts += [self.rule(f"{module.lower()}-{n}") for n in range(rng.randint(2, 5))]
        return "\n".join(parts)

    def rule(self, name):
        rng = self.rng
        first, action = rng.choice(self.first_conditions())
        others = [self.condition() for _ in range(rng.choice([0, 1, 1, 2, 3]))]
        focus = "(auto-focus TRUE)" * (len(self.modules) > 1 and rng.random() < 0.3)
        actions = [self.action() for _ in range(rng.randint(1, 2))]
        return (
            f"(defrule {name} (declare (salience {rng.choice([0, 0, 0, 5, -5])}) {focus})"
            f" {first} {' '.join(others)}"
            f' => (println "{name} " ?x) {" ".join(actions)} {action * rng.randint(0, 1)})'
        )

    def first_conditions(self):
        one, other = self.rng.sample(RELATIONS, 2)
        options = [
            (f"({one} ?x)", ""),
            (f"(logical ({one} ?x))", f"(assert ({other} ?x))"),
            (f"(logical ({one} ?x) (not (d ?x)))", f"(assert ({other} ?x))"),
            (f"?f <- ({one} ?x)", "(retract ?f)"),
            (f"(or ({one} ?x) (and ({other} ?x) (t (k ?x))))", ""),
            ("?f <- (t (k ?x&:(< ?x 3)) (v $?v))", "(modify ?f (k (+ ?x 1)) (v (rest$ ?v)))"),
            ("(t (v $? ?x $?rest))", ""),
        ]
        if not self.like_plain_clips:
            options += [("?c <- (candidate (move ?x) (chosen 0))", "(modify ?c (chosen 4))")]
            options += [("?c <- (candidate (move ?x) (chosen 4))", "(retract ?c)")]
        if self.objects:
            options += [("?o <- (object (is-a BOX) (n ?x&:(< ?x 3)))", "(send ?o put-n (+ ?x 1))")]
        return options

    def condition(self):
        rng, relation = self.rng, self.rng.choice(RELATIONS)
        options = [
            f"({relation} ?x)",
            f"({relation} =(twice ?x))",
            f"(not ({relation} ?x))",
            f"(exists ({relation} ?y&~?x))",
            f"(forall ({relation} ?z) (t (k ?z)))",
            f"(not (and ({relation} ?w) (not (t (k ?w)))))",
            f"(or ({relation} ?x) (test (> ?x 1)))",
            f"(test (neq ?x {rng.choice(MOVES)}))",
        ]
        options += [
            "(test (< (random 0 9) 6))",
            f"({relation} ?r&:(> (random 0 3) 0))",
        ] * self.random
        options += ["(test (<= ?x ?*g*))"] * self.globals
        return rng.choice(options)

    def action(self):
        rng, relation = self.rng, self.rng.choice(RELATIONS)
        options = [
            f"(prefer ?x {rng.randint(1, 9)})",
            f"(assert ({relation} (twice ?x)))",
            "(assert (d ?x))",
            "(assert (t (k 3) (v ?x)))",
            f"(do-for-fact ((?q {relation})) (eq ?q:implied (create$ 3)) (retract ?q))",
            "(try (div 1 ?x) catch (prefer 0 1))",
            f"(set-strategy {rng.choice(STRATEGIES)})",
            "(if (= ?x 3) then (halt))",
            *(f"(focus {module})" for module in self.modules[1:]),
        ]
        options += ["(prefer ?x (random 1 9))"] * self.random
        options += ["(bind ?*g* (mod (+ ?*g* 1) 4))"] * self.globals
        if self.objects:
            options += ["(println (instance-name (make-instance of BOX (n 3))))"]
        if not self.like_plain_clips:
            options += ["(choose ?x)", "(avoid ?x)", "(set-strategy random)", "(println (gensym*))"]
        return rng.choice(options)


def random_facts(rng):
    """Facts for `Bridge.decide`, and the same facts as CLIPS text."""
    ordered = [(name, n) for name in RELATIONS for n in MOVES if rng.random() < 0.4]
    slots = [
        {"k": n, "v": rng.sample(MOVES, rng.randint(0, 2))} for n in MOVES if rng.random() < 0.4
    ]
    facts = {name: [(n,) for own, n in ordered if own == name] for name, _ in ordered}
    text = [f"({name} {n})" for name, n in ordered]
    text += [f"(t (k {each['k']}) (v {' '.join(map(str, each['v']))}))" for each in slots]
    return facts | ({"t": slots} if slots else {}), text


@dataclass(frozen=True)
class Card:
    id: object
    rank: int


@dataclass(frozen=True)
class Token:
    """It can hold the same values as a card."""

    id: object
    rank: int


@dataclass(frozen=True)
class Cell:
    row: int
    column: int
    content: int


@dataclass(frozen=True)
class Square:
    content: int
    coord_x: int
    coord_y: int


class NamingGenerator:
    """Rules, in several layouts of modules, that name moves in every way, and turns for them."""

    CLASSES = (Card, Token, Cell, Square)
    IDS = (1, 2, "1", "a", "b", "a b")
    ALIKE = (1, 1.0, "1", 2, "2", 0.3, 0.1 + 0.2, "a", "a b", ("a", "b"), (1, 2), ("1", 2), "1,2")
    WORDS = ("1", "1.0", '"1"', "2", "0.3", "(+ 0.1 0.2)", "a", '"a"', "a b", '"a b"', "1 2")
    WORDS += ('"1 2"', '"1" 2', "1,2", "card a 1", '"card a 1"', "a 1", "a hit", "1 hit")
    # Each module, and whether its rules see the host's templates.
    LAYOUTS = (
        [("MAIN", "(export ?ALL)", True)],
        [("MAIN", "(export ?ALL)", True), ("LEFT", "(import MAIN ?ALL)", True)],
        [("MAIN", "", True), ("LEFT", "", False), ("RIGHT", "(import MAIN ?ALL)", True)],
        [("DATA", "(export ?ALL)", False), ("MAIN", "(import DATA ?ALL)", True)],
        [("DATA", "(export deffunction ?ALL)", False), ("MAIN", "(import DATA ?ALL)", True)],
    )

    def __init__(self, seed):
        self.rng = rng = Random(seed)
        self.layout = rng.choice(self.LAYOUTS)
        self.move = rng.choice(["?m", "$?m"])
        self.text = self.modules()

    def modules(self):
        parts = []
        for module, ports, sees_host in self.layout:
            parts += [f"(defmodule {module} {ports})"]
            own = module.lower()
            parts += [self.rule(own, n, sees_host) for n in range(self.rng.randint(2, 5))]
        if others := " ".join(module for module, *_ in self.layout if module != "MAIN"):
            parts += [f"(defrule MAIN::visit (declare (salience 9)) => (focus {others}))"]
        return "\n".join(parts)

    def rule(self, module, number, sees_host):
        rng = self.rng
        kind = rng.choice(["card", "card", "token"])
        board = rng.choice(["cell", "square"])
        thing = f"?f <- ({kind} (id ?i) (rank ?n) (chosen 0))"
        place = f"?f <- ({board} (content {rng.randrange(3)}) (chosen 0))"
        options = [(f"({module}-sign ?n)", words) for words in ("?n", *rng.sample(self.WORDS, 3))]
        if sees_host:
            options += [(thing, words) for words in ("?f", "?f", "?i", "?i ?n", f"{kind} ?i ?n")]
            options += [(thing, "?f hit"), (thing, "?i hit"), (place, "?f"), (place, "?f")]
            options += [(f"{thing} ?g <- (token)", "?f ?g")]
            options += [(f"(candidate (move {self.move}))", "?m")]
            options += [("?f <- (candidate (chosen 0))", "?f")] * (self.move == "$?m")
        conditions, words = rng.choice(options)
        amount = rng.randint(1, 9)
        actions = [f"(choose {words})", f"(avoid {words})", *[f"(prefer {words} {amount})"] * 3]
        actions += [f"(modify ?f (chosen {amount}))"] * (words == "?f")
        action = rng.choice(actions)
        if rng.random() < 0.3:  # Only the first match votes, so the order of the facts shows.
            conditions += f" (not ({module}-done {number}))"
            action += f" (assert ({module}-done {number}))"
        focus = "(auto-focus TRUE)" * (module != "MAIN" and rng.random() < 0.2)
        declaration = f"(declare (salience {rng.choice([0, 0, 5])}) {focus})"
        return f"(defrule {module}-{number} {declaration} {conditions} => {action})"

    def turn(self):
        """The facts and the moves. Where there are no moves, the rules may name any."""
        rng = self.rng
        cards = [Card(rng.choice(self.IDS), rng.randint(1, 2)) for _ in range(4)]
        tokens = [Token(rng.choice(self.IDS), rng.randint(1, 2)) for _ in range(2)]
        places = list(product(range(2), range(3)))
        facts = [*cards, *tokens]
        facts += [Cell(*place, rng.randrange(3)) for place in places]
        facts += [Square(rng.randrange(3), *place) for place in places]
        facts += product(sorted(set(re.findall(r"\w+-sign", self.text))), (1, 2))
        kinds = [
            self.ALIKE,
            self.ALIKE,
            [*cards, *tokens],
            [*cards, "a", 1, (1, 2)],
            list(product(cards, ["hit", *tokens])),
            places,
            [0, 1, 2],
        ]
        moves = rng.choice(kinds)
        if "<- (candidate" in self.text:  # A bridge can take the candidate 1.0 for a copy of 1.
            moves = [move for move in moves if repr(move) != "1.0"]
        return facts, rng.sample(moves, min(len(moves), 6)) if rng.random() < 0.9 else None


def move_text(move):
    """A move as a plain host writes it."""
    if is_dataclass(move):
        return move_text((type(move).__name__.lower(), *astuple(move)))
    if isinstance(move, tuple):
        return " ".join(map(move_text, move))
    return f'"{move}"' if isinstance(move, str) and re.search(r"^\d+$| ", move) else str(move)


def fact_text(fact):
    if not is_dataclass(fact):
        return f"({move_text(fact)})"
    slots = (f"({each.name} {move_text(getattr(fact, each.name))})" for each in fields(fact))
    return f"({type(fact).__name__.lower()} {' '.join(slots)})"


class _Output(clips.Router):
    def __init__(self):
        super().__init__("test", 50)
        self.text = ""

    def query(self, name):
        return name in ("stdout", "stderr", "stdwrn")

    def write(self, name, message):
        self.text += message


def plain_clips(rules, facts, path, most):
    """The output, priorities and final facts. None if more than `most` rules fire."""
    environment, output, rng = clips.Environment(), _Output(), Random()
    chosen = dict.fromkeys(MOVES, 0)
    environment.add_router(output)
    environment.define_function(lambda move, by: chosen.update({move: chosen[move] + by}), "prefer")
    environment.define_function(rng.randint, "our-random")
    environment.define_function(lambda seed: rng.seed(str(seed)) or 0, "our-seed")
    path.write_text(re.sub(r"\((random|seed) ", r"(our-\1 ", rules))
    environment.load(str(path))
    output.text = ""
    environment.reset()
    for fact in facts:
        environment.eval("(progn (set-current-module MAIN) nil)")
        environment.eval(f"(progn (assert {fact}) nil)")
    if environment.run(most) == most:
        return None
    printed, output.text = output.text, ""
    environment.eval("(facts *)")
    return printed, chosen, re.findall(r"f-[0-9]+ +(.*)", output.text)


class ReasoningGenerator:
    """Programs that fail in many ways, with the facts to give them and the facts to ask about."""

    VALUES = ("0", "1", "1", "2", "2", "3", "x", "y", '"x"', "1.0")

    def __init__(self, seed):
        self.rng = rng = Random(seed)
        self.modules = ["MAIN", *rng.sample(["LEFT", "RIGHT"], rng.choice([0, 0, 0, 1, 2]))]
        self.objects, self.globals, self.chooses = (rng.random() < 0.35 for _ in range(3))
        self.text = self.program()

    def program(self):
        rng = self.rng
        parts = ["(defmodule MAIN (export ?ALL))"]
        parts += ["(deftemplate t (slot k) (slot n (default 0)) (multislot v))"]
        parts += ["(deffunction twice (?x) (if (numberp ?x) then (mod (* 2 ?x) 4) else ?x))"]
        parts += ["(deffunction over (?x ?y) (and (numberp ?x) (numberp ?y) (> ?x ?y)))"]
        parts += ["(deffunction note (?x) (assert (c ?x)))"]
        parts += ["(deffunction known () (assert (a) (b) (c) (p) (done)))"]
        parts += ["(defglobal ?*g* = 1)"]
        if self.objects:
            parts += ["(defclass BOX (is-a USER) (slot n) (slot lit (default no)))"]
            parts += ["(defclass BIN (is-a BOX))"]
            parts += ["(definstances i (one of BOX (n 1)) (two of BIN (n 2)))"]
        for module in self.modules:
            if module != "MAIN":
                parts += [f"(defmodule {module} (import MAIN ?ALL))"]
            parts += [self.rule(f"{module.lower()}-{n}") for n in range(rng.randint(3, 7))]
        if self.modules[1:] and rng.random() < 0.7:
            parts += [f"(defrule MAIN::visit => (focus {' '.join(self.modules[1:])}))"]
        return "\n".join(parts)

    def rule(self, name):
        rng = self.rng
        first, own = rng.choice(self.first_conditions())
        before = [rng.choice(["(not (done))", "(exists (b ?))"])] * (rng.random() < 0.15)
        others = [self.condition() for _ in range(rng.choice([0, 1, 1, 2, 3]))]
        conditions = [first, *others] if "logical" in first else [*before, first, *others]
        actions = [self.action() for _ in range(rng.randint(0, 2))]
        actions.insert(rng.randint(0, len(actions)), own if rng.random() < 0.8 else "")
        focus = "(auto-focus TRUE)" * (len(self.modules) > 1 and rng.random() < 0.15)
        salience = rng.choice([0, 0, 0, 0, 0, 5, -5, 10000])
        return (
            f"(defrule {name} (declare (salience {salience}) {focus}) {' '.join(conditions)}"
            f" => {' '.join(actions)})"
        )

    def first_conditions(self):
        one, other = self.rng.sample(RELATIONS, 2)
        value = self.rng.choice(self.VALUES)
        options = [
            (f"({one} ?x)", f"(assert ({other} ?x))"),
            (f"({one} ?x&~{value})", "(assert (done))"),
            (f"(logical ({one} ?x) (not (p ?x ?)))", f"(assert ({other} ?x))"),
            (f"?f <- ({one} ?x)", "(retract ?f)"),
            (f"({one} ?x) ?f <- ({other} ?)", "(retract ?f)"),
            (f"(or ({one} ?x) (and ({other} ?x) (t (k ?x))))", "(assert (p ?x ?x))"),
            ("(p ?x ?x)", f"(assert ({one} ?x))"),
            (f"?f <- (p ?x {value})", f"(retract ?f) (assert ({one} ?x))"),
            ("?f <- (t (k ?x) (n ?n&:(< ?n 3)))", "(modify ?f (n (+ ?n 1)))"),
            (f"({one} ?x) ?f <- (t (n 0))", "(modify ?f (n 2) (v ?x))"),
            ("(t (v $? ?x $?rest))", "(assert (p ?rest ?x))"),
        ]
        if self.objects:
            options += [
                ("?o <- (object (is-a BOX) (n ?x&:(< ?x 3)))", "(send ?o put-n (+ ?x 1))"),
                ("?o <- (object (is-a BIN) (n ?x) (lit no))", "(modify-instance ?o (lit yes))"),
                (f"({one} ?x) ?o <- (object (is-a BOX) (lit yes))", "(unmake-instance ?o)"),
            ]
        return options

    def condition(self):
        rng, relation = self.rng, self.rng.choice(RELATIONS)
        value = rng.choice(self.VALUES)
        options = [
            f"({relation} ?x)",
            f"({relation} {value})",
            f"({relation} =(twice ?x))",
            f"({relation} ?u&:(over ?u ?x))",
            "(p ?x ~?x)",
            "(p ?s ?s)",
            f"(t (k ?x) (n {rng.randrange(5)}))",
            "(t (k ?q) (v $? ?q $?))",
            "(done)",
            "(not (done))",
            f"(not ({relation} ?x))",
            "(not (p ?r ?r))",
            f"(not ({relation} ?m&:(over ?m ?x)))",
            f"(not (or ({relation} ?x) (p ?x ?)))",
            f"(exists ({relation} ?y&~?x))",
            f"(forall ({relation} ?z) (t (k ?z)))",
            f"(not (and ({relation} ?w) (not (p ?w ?x))))",
            f"(or ({relation} ?x) (test (over ?x 1)))",
            f"(test (eq ?x {value}))",
            "(test (and (numberp ?x) (> (twice ?x) 1)))",
            f"(test (> (length$ (find-all-facts ((?e {relation})) TRUE)) 2))",
        ]
        options += ["(test (over ?*g* ?x))", f"({relation} ?h&:(over ?*g* ?h))"] * 2 * self.globals
        options += ["(object (is-a BOX) (n ?x))", "(not (object (lit yes)))"] * self.objects
        return rng.choice(options)

    def action(self):
        rng, relation = self.rng, self.rng.choice(RELATIONS)
        value = rng.choice(self.VALUES)
        options = [
            "(prefer ?x 1)",
            f"(assert ({relation} (twice ?x)))",
            f"(assert ({relation} {value}))",
            f"(assert (p ?x {value}))",
            f"(assert (t (k {value}) (v ?x)))",
            "(assert (done))",
            "(note ?x)",
            "(if (eq ?x 2) then (assert (p 2 2)))",
            f"(do-for-fact ((?d {relation})) TRUE (retract ?d))",
            "(if (eq ?x 3) then (halt))",
            *(f"(focus {module})" for module in self.modules[1:]),
        ]
        options += ["(bind ?*g* (mod (+ ?*g* 1) 4))"] * 2 * self.globals
        options += ["(choose ?x)"] * self.chooses
        options += ["(make-instance three of BIN (n 3) (lit ?x))"] * self.objects
        return rng.choice(options)

    def facts(self):
        """As CLIPS text."""
        rng = self.rng
        facts = [f"({rng.choice(RELATIONS)} {rng.choice(self.VALUES)})" for _ in range(5)]
        facts += [f"(p {rng.choice(self.VALUES)} {rng.choice(self.VALUES)})" for _ in range(2)]
        facts += [f"(t (k {rng.randrange(3)}) (v {rng.choice(self.VALUES)}))" for _ in range(2)]
        return [each for each in dict.fromkeys(facts) if rng.random() < 0.75]

    def questions(self):
        rng = self.rng
        value, other = (rng.choice(self.VALUES) for _ in range(2))
        questions = [f"({relation} {rng.choice(self.VALUES)})" for relation in RELATIONS]
        questions += ["(done)", "(p ?s ?s)", f"(p {value} {other})", "(t (n 4))"]
        questions += [f"(t (k {rng.randrange(3)}) (n 2))"]
        if self.objects:
            questions += ["(object (is-a BOX) (lit yes))", "(object (name [one]) (n 4))"]
        return questions
