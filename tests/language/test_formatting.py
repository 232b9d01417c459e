import re
import subprocess
from pathlib import Path
from random import Random

import clips
import pytest
import yaml
from generated import Generator
from support import ENVIRONMENT, ROOT, run

from expert.language.editor.formatting import formatted
from expert.language.syntax.tree import Source

# A reading of CLIPS's tokens that owes nothing to the code under test.
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|;[^\n]*|[()&|~]|<?[^ \t\f\n()&|~<";]+|<', re.DOTALL)
GAPS = [" "] * 12 + ["\t", "   ", "\n", "\n\n\n\f", ' ; a "(\n', "\n;; b \n", " ; noqa: x\n"]
MESSY = """

;;; Café
(deftemplate car "A car."(slot name (type SYMBOL)) ; first
(multislot wheels(type INTEGER))     ; second
)
(deffacts one (a))
(deffacts two (b))
; About the rule.
(defrule fast "Two
  lines." ?c<-( car (name ?n & ~ none
& : (known ?n)))(not(slow ?n)) => (if(> 1 2) then
(println "a;b")
else
(retract ?c)
) (assert (seen ?n)
(done))


\t; The end.
)
(defglobal ?*a* = 1 ?*b* =(+ 1 2))"""
TIDY = """\
;;; Café
(deftemplate car "A car."
   (slot name        (type SYMBOL))    ; first
   (multislot wheels (type INTEGER))   ; second
)

(deffacts one (a))
(deffacts two (b))

; About the rule.
(defrule fast "Two
  lines."
   ?c <- (car (name ?n&~none
                      &:(known ?n)))
   (not (slow ?n))
   =>
   (if (> 1 2) then
      (println "a;b")
    else
      (retract ?c))
   (assert (seen ?n)
           (done))

   ; The end.
)

(defglobal
   ?*a* = 1
   ?*b* = (+ 1 2))
"""


def tidy(text):
    return formatted(Source("r.clp", text))


def tokens(text):
    return [token.rstrip() for token in TOKEN.findall(text)]


def as_clips_reads(text):
    Path("read.clp").write_text(text)
    environment = clips.Environment()
    for verb in ("prefer", "choose", "avoid"):
        environment.build(f"(deffunction {verb} ($?all))")
    environment.load("read.clp")
    kinds = environment.rules, environment.templates, environment.functions
    return [str(construct) for kind in kinds for construct in kind()]


def test_the_style():
    assert tidy(MESSY) == TIDY


@pytest.mark.parametrize("seed", range(40))
def test_only_white_space_changes_and_only_once(seed, write):
    rng = Random(seed)
    text = "".join(each + rng.choice(GAPS) for each in tokens(Generator(seed, True).text()))
    once = tidy(text)
    assert tokens(once) == tokens(text)
    assert tidy(once) == once != text
    assert as_clips_reads(once) == as_clips_reads(text) != []


@pytest.mark.parametrize("text", ["(deftemplate a (slotx))", "(defrule a (b) =>c)", "", "; a"])
def test_no_word_is_split(text):
    assert tokens(tidy(text)) == tokens(text)


@pytest.mark.parametrize("text", ["{} ; noqa: never-asserted", "; noqa: never-asserted\n{}"])
def test_a_silenced_warning_stays_silent(text, write):
    write("r.clp", text.format("(defrule a  (ghost) => (halt)) (defrule b (ghost) =>)"))
    run("fmt", "r.clp")
    run("check", "r.clp")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_and_the_line_ends_stay(encoding, end, write):
    write("r.clp", MESSY.replace("\n", end).encode(encoding))
    run("fmt", "r.clp")
    assert Path("r.clp").read_bytes() == TIDY.replace("\n", end).encode(encoding)


def test_check_writes_nothing_and_a_broken_file_is_left_alone(write):
    files = {"a.clp": MESSY + "\n(defrule a (b)", "b/c.clp": MESSY, ".venv/d.clp": MESSY}
    for name, text in files.items():
        write(name, text)
    assert "Would format b/c.clp" in run("fmt", "b", "--check", status=1).stdout
    assert Path("b/c.clp").read_text() == MESSY
    assert "a.clp:23:1: error[never-closed]" in run("fmt", ".", status=2).stderr
    assert {name: Path(name).read_text() for name in files} == files | {"b/c.clp": TIDY}
    assert "0 of 1 file would change" in run("fmt", "b/c.clp", "--check").stdout


def test_a_long_line_does_not_push_later_lines_out_of_sight():
    text = "(deffacts a (b" + " c" * 1000 + " (+ 1" + "\n2" * 1000 + ")))"
    assert len(tidy(text)) < 3 * len(text)


def test_a_large_file_keeps_mixed_line_ends(write):
    rules = "".join(f"(defrule a{n}\r\n@(b {n})\n   =>)\r\n\r\n" for n in range(600)) + "; end\n"
    write("r.clp", rules.replace("@", " "))
    run("fmt", "r.clp")
    assert Path("r.clp").read_bytes() == rules.replace("@", "   ").encode()


def test_the_pre_commit_hooks_pass_only_good_files(write):
    good, bad = write("good.clp", "(deffacts a (b))\n"), write("bad.clp", "(deffacts a (b)")
    for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()):
        assert re.search(hook["files"], good)
        statuses = [
            subprocess.run([*hook["entry"].split(), name], env=ENVIRONMENT).returncode
            for name in (good, bad)
        ]
        assert list(map(bool, statuses)) == [False, True]
