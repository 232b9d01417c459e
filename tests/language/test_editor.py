"""Completion, hover and navigation. In each text, ^ marks the cursor."""

from pathlib import Path
from random import Random

import pytest
from generated import Generator

import expert
from expert.language.editor.assistance import complete, hover, outline
from expert.language.editor.index import Index, OpenFile
from expert.language.host import Host
from expert.language.load_program import check
from expert.language.options import DEFAULT_OPTIONS
from expert.language.syntax.tree import Source
from expert.play.rule_stage import host_of
from expert.support.files import KNOWLEDGE

GAME = host_of(expert.load_game("tictactoe"))
TOP = """; include: threats
(defglobal ?*weight* = 3)   ; How much.
(deftemplate car "A car."
   (slot colour (allowed-symbols red blue))   ; The paint.
   (multislot wheels))
(deffacts start (phase opening))
(deffunction twice "Double it." (?n) (* 2 ?n))
"""


def at_cursor(text, host=GAME):
    source = Source("r.clp", text.replace("^", ""), Path("r.clp").absolute())
    return OpenFile(source, host, DEFAULT_OPTIONS), text.index("^")


def labels(text, host=GAME):
    return [option.label for option in complete(*at_cursor(text, host)).options]


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        ("(^", "defrule deftemplate", "car choose"),
        ("(defrule a (^", "car win board candidate phase not declare", "choose fork twice"),
        ("(defrule a (not (and (c^", "car test", "declare"),
        ("(defrule a (win (side me) (^", "square", "side colour win"),
        ("(defrule a (win (side ~^\n => (halt))", "me them", "red"),
        ("(defrule a (car (colour r^ed)) =>)", "red blue", "me"),
        ("(defrule a (aft^", "after-win after-car", "after-after-win"),
        ("(defrule a (after-win (^", "move side square", "colour"),
        ("(defrule a (after-candidate (^", "move next-move", "side"),
        ("(defrule a (after-win (side ^", "me them", "red"),
        ("(defrule a (phase ^", "opening", "red"),
        ("(defrule a (car (wheels ?w&:(^", "twice length$", "colour car"),
        ("(defrule a (car (colour => (^", "choose prefer avoid twice assert", "car system"),
        ("(defrule a => (assert (^", "car phase", "not twice after-car"),
        ("(defrule a => (assert (car (^", "colour wheels", "twice"),
        ("(defrule a => (assert (phase (^", "twice", "colour"),
        ("(defrule a ?c <- (car) => (modify ?c (^", "colour", "twice side"),
        ("(defrule a => (do-for-fact ((?c ^", "car", "twice"),
        ("(defrule a => (do-for-fact ((?c car)) (eq ?c:^", "colour", "side"),
        (
            "(defrule a ?c<-(car (wheels $?w)) (not (phase ?p)) => (bind ?b 1) (f ?^ ?z))",
            "?c ?w ?b ?*weight*",
            "?p ?z ?n",
        ),
        ("(defrule a (not (phase ?p&:(f ^", "?p", "?n"),
        ("(deffunction f (?a $?b) (foreach ?i ?b (bind ?s ?i)) (g $?^", "$?a $?b $?s", "$?i"),
        ('(defrule broken "never closed\n(defrule a (car (^', "colour", "car"),
        ("(deftemplate t (slot s (type ^", "INTEGER", "?*weight*"),
        ("; include: f^", "forks lines classic", "prelude r"),
        ("; ties: ^", "first random", "forks"),
    ],
)
def test_completion(text, offered, withheld, write):
    found = set(labels(TOP + text))
    assert set(offered.split()) <= found
    assert not set(withheld.split()) & found


@pytest.mark.parametrize("text", ["; a (^", '(defrule a "b (^ c"', "(defrule ^", "(a) ^"])
def test_nothing_is_offered_in_prose_or_for_a_new_name(text, write):
    assert labels(TOP + text) == []


def test_completion_follows_the_host(write):
    host = Host(
        templates="(deftemplate unit (slot job))",
        functions=["roll"],
        symbols={"unit": {"job": ["cook"]}},
    )
    assert labels("(defrule a (unit (job ^", host) == ["cook"]
    assert "roll" in labels("(defrule a => (^", host)
    plain = labels("(defrule a => (^", None)
    assert "system" in plain and "choose" not in plain


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "(defrule a (c^ar",
            '"A car."\n   (slot colour (allowed-symbols red blue))   ; The paint.',
        ),
        ("(defrule a (car (colour^", "(slot colour (allowed-symbols red blue))   ; The paint."),
        ("(defrule a (^after-win", '(deftemplate win "This side'),
        ("(defrule a (^win", "; Asserted by find-win."),
        ("(defrule a => (twi^ce", '(deffunction twice "Double it." (?n) ...)'),
        ("(defrule a => (cho^ose", "Keep a move."),
        ("(defrule a => (f ?*we^ight*", "?*weight* = 3   ; How much."),
        ("(defrule a => (mo^d", "It takes 2 arguments."),
    ],
)
def test_hover(text, shown, write):
    scope, offset = at_cursor(TOP + text)
    index = Index(scope)
    assert shown in hover(index, index.word_at(offset))


def test_each_module_has_its_own_names(write):
    scope, offset = at_cursor(
        """(defmodule A (export ?ALL)) (deftemplate t (slot a))
        (defmodule B) (deftemplate t (slot b)) (defrule b (t) =>)
        (defmodule C (import A ?ALL)) (defrule c (t^) =>)""",
        None,
    )
    index = Index(scope)
    assert [w.node.line for w in index.references(index.symbol(index.word_at(offset)))] == [1, 3]


@pytest.mark.parametrize("name", ["quarto/master", "connect4/tactics"])
def test_whole_programs_are_read_as_the_parser_reads_them(name):
    source = DEFAULT_OPTIONS.read(KNOWLEDGE / f"{name}.clp")
    host = host_of(expert.load_game(name.partition("/")[0]))
    constructs = check([source], host)[0].constructs
    words = Index(OpenFile(source, host, DEFAULT_OPTIONS)).words

    def places(nodes):
        return sorted((node.source.name, node.start) for node in nodes)

    def forms(kind, use):
        found = (w for w in words if (w.kind, w.use) == (kind, use) and w.place.role != "member")
        return places(word.place.form for word in found)

    assert forms("relation", "match") == places(u.node for c in constructs for u in c.patterns)
    assert forms("relation", "assert") == places(u.node for c in constructs for u in c.asserts)
    assert forms("function", "use") == places(call for c in constructs for call in c.calls)


def test_no_damage_to_a_file_breaks_an_answer(write):
    rng = Random(0)
    for seed in range(150):
        text = TOP + Generator(seed, True).text()
        for _ in range(rng.randint(1, 20)):
            at = rng.randrange(len(text))
            piece = rng.choice([*'()";?:$=&\n', "", "=>", "<-", "(" * 150, "(deftemplate "])
            text = text[:at] + piece + text[at + rng.randrange(12) :]
        scope, offset = OpenFile(Source("r", text), None, DEFAULT_OPTIONS), rng.randrange(len(text))
        assert complete(scope, offset).start <= offset
        assert all(e.form.start <= e.name.start < e.form.end for e in outline(scope.source))
        index = Index(scope)
        for word in rng.sample(index.words, min(20, len(index.words))):
            assert word.node.source.text[word.node.start : word.node.end] == word.node.text
            hover(index, word)
