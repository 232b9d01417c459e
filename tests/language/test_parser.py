from random import Random

import clips
import pytest

import expert
from expert.language.builtins import DROPPED, REFUSED, builtins
from expert.language.load_program import check
from expert.language.syntax.constructs import CONSTRUCTS
from expert.language.syntax.reader import loose_forms, parse
from expert.language.syntax.tree import Source
from expert.language.syntax.values import constant
from expert.language.usage import Modules, analyse
from expert.support.files import KNOWLEDGE

EVERY_CONSTRUCT = r"""
(defmodule MAIN (export ?ALL))
(deftemplate point "a \"point\"" (slot x (type INTEGER) (default 0)) (multislot tags))
(deffacts start (point (x 1) (tags a b)) (ordered 1.5e3 "two
lines" [name] => <-))
(defglobal ?*one* = 1 ?*two* = (+ ?*one* 1))
(deffunction add (?a $?rest) (+ ?a (expand$ ?rest)))
(defgeneric mix)
(defmethod mix 3 ((?a INTEGER (> ?a 0)) ($?b SYMBOL)) ?a)
(defclass THING (is-a USER) (role concrete) (slot size (create-accessor read-write)))
(definstances things active (one of THING (size 1)))
(defmessage-handler THING grow after (?by) (bind ?self:size (+ ?self:size ?by)))
(defrule everything "comment" ; (not a form
   (declare (salience -5) (auto-focus TRUE))
   (logical ?p <- (point (x ?x&~0&:(> ?x 0)|=(+ 1 1)) (tags $? a $?rest)))
   (or (ordered ? $?) (and (not (gone)) (exists (point))))
   (forall (point (x ?y)) (test (< ?y 9)))
   (object (is-a THING) (size ?size))
   =>
   (loop-for-count (?i 1 2) do (switch ?i (case 1 then (modify ?p (x 2))) (default (break)))))
(defmodule OTHER (import MAIN deftemplate point))
"""


def test_every_construct_parses_and_clips_agrees():
    forms, faults = parse(Source("all.clp", EVERY_CONSTRUCT))
    assert not faults
    assert {form.kind for form in forms} == set(CONSTRUCTS)
    environment = clips.Environment()
    for form in forms:
        environment.build(str(form))
    assert not [f for f in check([Source("all.clp", EVERY_CONSTRUCT)])[1] if f.severity == "error"]


def test_nodes_know_their_line_and_column():
    (rule,), _ = parse(Source("r", "; note\n(defrule r\n   (a  ?x) =>)"))
    variable = rule.items[2].items[1]
    assert (variable.kind, variable.line, variable.column) == ("variable", 3, 8)


def test_words_are_split_and_typed_as_clips_does():
    rng, environment = Random(0), clips.Environment()
    for _ in range(500):
        text = "".join(rng.choices("019+-.eE,a<> \u00e9", k=rng.randint(1, 6)))
        (form,), _ = parse(Source("", f"(create$ {text})"))
        theirs = environment.eval(f"(create$ {text})")
        ours = [constant(item) for item in form.arguments]
        assert [(isinstance(v, str), v) for v in ours] == [(isinstance(v, str), v) for v in theirs]


@pytest.mark.slow
def test_any_text_gives_a_result_or_an_expert_error(rules):
    rng, original = Random(1), (KNOWLEDGE / "tictactoe" / "perfect.clp").read_text()
    pieces = [*'()";?&|~ \0\x1b', "$?", "=>", "<-", "()", "(not"]
    outcomes = set()
    for number in range(300):
        text = original if number % 4 == 0 else EVERY_CONSTRUCT
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 8) :]
        check([Source("fuzz.clp", text)])
        try:
            outcomes.add(type(rules(text).decide("start")) if number % 4 == 0 else None)
        except expert.ExpertError:
            outcomes.add(expert.ExpertError)
    assert {expert.Decision, expert.ExpertError} <= outcomes


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (
            '(defrule a\n =>\n (printout t "oops crlf))\n(defrule b "fine" =>)',
            3,
            "string is never closed",
        ),
        ("(defrule a\n (x)\n (y\n => (z)))", 3, "not closed before =>"),
        ("(defrule a (x) (y))", 1, "no =>"),
        ("(defrule a =>)\n)", 2, "closes nothing"),
        ("(defrule a \u201cnice rule\u201d =>)", 1, "typographic quote"),
        ("(defrule a =>" + "(" * 30_000, 1, "nesting=100"),
    ],
)
def test_a_syntax_error_is_reported_where_it_begins(text, line, words):
    (fault,) = parse(Source("r", text))[1]
    assert (fault.line, words in fault.message) == (line, True)


def test_a_string_may_hold_a_line_that_looks_like_a_construct():
    text = '(defrule a => (printout t "\n(defrule b =>)"))\n(defrule c =>)'
    forms, faults = parse(Source("r", text))
    assert ([form.items[1].text for form in forms], faults) == (["a", "c"], [])


def test_what_a_broken_construct_defines_is_not_missed_as_well():
    text = '(deftemplate a "oops)\n(deffunction f () "oops)\n"\n(defrule r (a (s 1)) => (f))'
    assert {fault.code for fault in check([Source("r", text)])[1]} <= {"never-closed", "syntax"}


def test_the_loose_reader_finds_the_calls_and_facts_that_the_grammar_does():
    def found(forms):
        return [
            (
                each.kind,
                [*map(str, each.calls)],
                [str(u.node) for u in each.asserts + each.patterns],
            )
            for each in analyse(forms, Modules(forms))
        ]

    source = Source("all.clp", EVERY_CONSTRUCT)
    assert found(loose_forms(source)) == found(parse(source)[0])


def test_the_table_of_builtins_is_that_of_the_installed_clips():
    environment = clips.Environment()
    names = {n for n in environment.eval("(get-function-list)") if n[0] != "("} - {
        "python-function"
    }
    assert names == builtins().keys()
    for name, signature in builtins().items():
        least, _, *types = environment.call("get-function-restrictions", clips.Symbol(name)).split(
            ";"
        )
        assert (int(least), tuple(types)) == (signature.least, signature.types)
    assert REFUSED.keys() <= names and not DROPPED.keys() & names


PIECES = ["(", ")", '"', "\\", '\\"', ";", "\n", " ", "?x", "$?", "&", "=>", "<-", "a", "1", ":"]
PIECES += ["\n(defrule r ", "\n(deftemplate t ", "(slot s)", "(not ", "(test ", "(if ", "(assert "]


def test_any_text_gets_diagnostics_and_no_exception():
    rng, codes = Random(0), set()
    for _ in range(3000):
        text = "".join(rng.choices(PIECES, k=rng.randint(1, 14)))
        text += ")" * max(0, text.count("(") - text.count(")")) * rng.randint(0, 1)
        for fault in check([Source("r.clp", text)])[1]:
            assert 1 <= fault.line <= text.count("\n") + 1
            codes.add(fault.code)
    assert codes >= {"syntax", "never-closed"}


def test_a_variable_that_is_bound_to_one_value_counts_as_one_field():
    text = "(defrule a => (bind ?n (random)) (assert (roll ?n)))\n(defrule b (roll ? ?) =>)"
    assert [fault.code for fault in check([Source("r", text)])[1]] == ["field-count"]
