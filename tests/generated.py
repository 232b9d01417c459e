"""Random rule bases, and a plain clipspy host for them that uses none of our code."""

import re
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
