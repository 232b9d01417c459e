"""`check` finds an error in a file if, and only if, plain clipspy refuses to load it."""

import re
from random import Random

import clips
import pytest
from generated import Generator

import expert
from expert.engine.checking import check
from expert.language.syntax.tree import Source
from expert.play.rule_stage import host_of
from expert.process.workers import WorkerPool
from expert.support.files import KNOWLEDGE

OWN_FILES = [
    ["squares", "k-in-a-row", "lines", "threats", "forks"],
    ["squares", "k-in-a-row", "lines", "threats", "stacks"],
    ["candidates", "squares", "quarto/facts", "quarto/dangers", "quarto/outlook"],
]
OBJECTS = """(defmodule PARTS (export defclass ?ALL) (export deffunction size))
(deffunction size (?x) (if (> ?x 1) then big else small))
(defclass PART "A part." (is-a USER) (role concrete) (pattern-match reactive)
   (slot weight (type INTEGER) (range 0 9) (default 1) (visibility public))
   (multislot tags (cardinality 0 3) (allowed-symbols a b)) (message-handler heavier primary))
(defmessage-handler PART heavier (?by) (bind ?self:weight (+ ?self:weight ?by)))
(definstances parts (bolt of PART (weight 2)))
(defgeneric twice) (defmethod twice ((?n NUMBER (> ?n 0)) $?rest) (* 2 ?n))
(defmodule WORK (import PARTS ?ALL)) (defglobal WORK ?*most* = 5)
(defrule weigh (declare (salience ?*most*)) ?p <- (object (is-a PART) (weight ?w&:(< ?w 3)|7))
   => (switch ?w (case 1 then (send ?p heavier 1)) (default (loop-for-count (?i 2) (size ?i)))))"""
WORD = re.compile(r'"[^"]*"|[()&|~]|[^\s()&|~"]+')
EXTRA = '( ) & | ~ : = <- => ? $? ?x $?x ?*g* 1 1.5 a "s" [i] not test slot then of ?ALL'.split()


def mutated(text, rng):
    """Drop, repeat, swap, misspell or replace one word, or drop or wrap one form."""
    words = list(WORD.finditer(text))
    word, other = rng.choice(words), rng.choice(words)[0]
    start, end = word.span()
    if word[0] == "(" and rng.random() < 0.8:
        depth = 0
        for later in words[words.index(word) :]:
            depth += (later[0] == "(") - (later[0] == ")")
            if not depth:
                end = later.end()
                break
    old = text[start:end]
    new = rng.choice(
        ["", f"{old} {old}", other, old[:-1], f"({old})", rng.choice(EXTRA), f"{old} {other}"]
    )
    return f"{text[:start]} {new} {text[end:]}"


def programs(rng):
    for names in OWN_FILES:
        text = "\n".join((KNOWLEDGE / f"{name}.clp").read_text() for name in names)
        yield re.sub(r";.*", "", text)
    yield OBJECTS
    yield OBJECTS
    yield Generator(rng.randrange(1000), like_plain_clips=True).text().replace("(prefer", "(+")


def plain_clips_loads(text, path):
    path.write_text(text)
    try:
        clips.Environment().load(str(path))
    except clips.CLIPSError:
        return False
    return True


@pytest.mark.parametrize("seed", range(4))
def test_check_agrees_with_clips_on_mutated_files(seed, tmp_path):
    rng, verdicts = Random(seed), set()
    with WorkerPool() as pool:
        for original in programs(rng):
            for text in (original, *(mutated(original, rng) for _ in range(15))):
                faults = check([Source("r.clp", text)], pool=pool)[1]
                # The prompt takes a command, which `load` does not.
                passes = not any(f.severity == "error" or f.code == "command" for f in faults)
                assert passes == plain_clips_loads(text, tmp_path / "r.clp"), (text, faults)
                verdicts.add(passes)
    assert verdicts == {True, False}


def test_with_a_game_what_passes_loads(rules):
    rng, host = Random(0), host_of(expert.load_game("tictactoe"))
    original = re.sub(r";(?! include).*", "", (KNOWLEDGE / "tictactoe/perfect.clp").read_text())
    with WorkerPool() as pool:
        for text in (mutated(each, rng) for each in [original, OBJECTS] for _ in range(12)):
            faults = check([Source("r.clp", text)], host, pool=pool)[1]
            if any(fault.severity == "error" for fault in faults):
                with pytest.raises(expert.ExpertError):
                    rules(text)
            else:
                rules(text)
