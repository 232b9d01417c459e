"""`check` names the mistake that was made, once, and its hint gives a file that loads."""

import clips
import pytest
from support import DATA, EXAMPLES, run, run_json

import expert
from expert.engine.checking import check
from expert.language.syntax.tree import Source
from expert.play.rule_stage import host_of
from expert.process.workers import WorkerPool

HOST = host_of(expert.load_game("tictactoe"))
CAR = "(deftemplate car (slot speed) (multislot seats)) (deffacts d (car (speed 1)) (n 1))\n"


@pytest.fixture(scope="module")
def faults():
    with WorkerPool() as pool:
        yield lambda text, host=None: check([Source("r.clp", text)], host, pool=pool)[1]


def load_in_plain_clips(text, folder):
    (folder / "fixed.clp").write_text(text)
    clips.Environment().load(str(folder / "fixed.clp"))


SAMPLES = {
    "arrow-in-actions": ("error syntax", "<- belongs before =>"),
    "binding-in-parentheses": ("error syntax", "no parentheses"),
    "compare-as-pattern-hint": ("warning call-as-pattern", "(parcel (weight ?weight))"),
    "dot-slot": ("error syntax", "fact-slot-value"),
    "duplicate-after-clear": ("warning command", "(clear)"),
    "forall-one-condition": ("error syntax", "two conditions or more"),
    "import-initial-fact": ("error dropped", "initial-fact"),
    "loop-without-parentheses": ("error syntax", "(?n 3)"),
    "misspelt-forall": ("error syntax", "did you mean forall?"),
    "modify-loop-shrinking-multislot": None,
    "never-asserted-in-not": ("warning never-asserted", "always true"),
    "no-such-move": ("warning no-such-move", "3,3"),
    "pattern-inside-test": ("error syntax", "cannot stand inside a call"),
    "predicate-without-ampersand": ("warning syntax", "another field"),
    "predicate-without-colon": ("error syntax", "?s&:(> ?s 50)"),
    "read-without-game": None,
    "repeated-unknown-template": ("error unknown-template", "2 more uses"),
    "slot-attribute-misspelt": ("error syntax", "did you mean default?"),
    "slot-named-length": ("error unknown-template", "rope"),
    "template-after-use": ("error late-template", "ordered fact"),
    "wrong-field-count": ("warning field-count", "3 fields"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_gets_its_one_finding(faults, name):
    text = (DATA / "check" / f"{name}.clp").read_text()
    found = faults(text, HOST if "--game tictactoe" in text else None)
    kind, words = SAMPLES[name] or (None, "")
    assert [f"{fault.severity} {fault.code}" for fault in found] == [kind] * bool(kind)
    assert all(words in fault.message + fault.hint for fault in found)


@pytest.mark.parametrize(
    ("text", "fixed"),
    [
        ("(defrule r (car (speed ?s (> ?s 5))) =>)", "(speed ?s&:(> ?s 5))"),
        ("(defrule r (car (speed ?s&(> ?s 5))) =>)", "(speed ?s&:(> ?s 5))"),
        ("(defrule r (car (speed ?s:(> ?s 5))) =>)", "(speed ?s&:(> ?s 5))"),
        ("(defrule r (car (speed ?s :(> ?s 5))) =>)", "(speed ?s&:(> ?s 5))"),
        ("(defrule r (car (speed > 5)) =>)", "(speed ?speed&:(> ?speed 5))"),
        ("(defrule r (car (speed (> 5))) =>)", "(speed ?value&:(> ?value 5))"),
        ("(defrule r (n ?n) (car (speed (+ ?n 1))) =>)", "(speed =(+ ?n 1))"),
        ("(defrule r (n ?n) (n (+ ?n 1)) =>)", "(n =(+ ?n 1))"),
        ("(defrule r (n ?n) (?n > 1) =>)", "(test (> ?n 1))"),
        ("(defrule r (> speed 1) =>)", "(car (speed ?speed)) (test (> ?speed 1))"),
        ("(defrule r (car (speed $?)) =>)", "(speed ?)"),
        ("(defrule r (exist (car)) =>)", "(exists (car))"),
        ("(defrule r (nott (n 2)) =>)", "(not (n 2))"),
        ("(defrule r (n ?n) (tets (> ?n 2)) =>)", "(test (> ?n 2))"),
        ("(defrule r (delcare (salience 2)) =>)", "(declare (salience 2))"),
        ("(defrule r (?c <- (car)) => (retract ?c))", "r ?c <- (car) =>"),
        ("(defrule r ?c <- (car) => (println ?c:speed))", "(fact-slot-value ?c speed)"),
        ("(defrule r => ?x = 3 (println ?x))", "(bind ?x 3)"),
        ("(defrule r => (car (speed 2)))", "(assert (car (speed 2)))"),
        ("(defrule r => (n 2))", "(assert (n 2))"),
        ("(defrule r => (loop-for-count ?i 1 3 (println ?i)))", "(?i 1 3)"),
        ("(defrule r => (progn$ ?x (create$ a) (println ?x)))", "(?x (create$ a))"),
        ("(defrule r => (foreach (?x (create$ a)) (println ?x)))", "foreach ?x (create$ a)"),
        ("(defrule r => (do-for-fact (?c car) TRUE))", "((?c car))"),
        ("(defrule r => (if TRUE then 1 (else 2)))", "1 else 2"),
        ("(defrule r => (prinout t a))", "(printout t a)"),
        ("(deftemplate t (slot s (type integer)))", "(type INTEGER)"),
        ("(defclass C (is-a USER) (slot s (visiblity public)))", "(visibility public)"),
    ],
)
def test_following_the_hint_gives_a_file_that_loads(faults, tmp_path, text, fixed):
    text = CAR + text
    (fault,) = faults(text)
    text = text[: fault.fix.start] + fault.fix.text + text[fault.fix.end :]
    assert fixed in text and faults(text) == []
    load_in_plain_clips(text, tmp_path)


@pytest.mark.parametrize(
    ("text", "marked", "words"),
    [
        ("(defrule r (not (n 1) (n 2)) =>)", "not", "exactly one condition"),
        ("(defrule r (n ?n) (test (> ?n 1) (< ?n 5)) =>)", "test", "exactly one call"),
        ("(defrule r ?c (car) =>)", "(", "<- is missing"),
        ("(defrule r => (if TRUE (println a)))", "if", "then must follow"),
        ("(deftemplate t (colour))", "colour", "(slot colour"),
        ("(defmodule A (import B ?ALL))", "B", "no module B"),
        ("(defmodule A) (defmodule B (import A ?ALL))", "A", "does not export"),
        ("(defclass C (is-a NOTHING))", "NOTHING", "superclass"),
        ("(defclass C (is-a USER)) (defmessage-handler D m ())", "m", "class must be defined"),
        ("(deftemplate t (slot s (range 5 1)))", "1", "Minimum"),
        ("(defrule r (car (seats ?x)) (n $?x) =>)", "?x", "single and multifield"),
    ],
)
def test_what_else_clips_refuses_is_marked_where_it_is(faults, text, marked, words):
    (fault,) = faults(CAR + text)
    assert fault.severity == "error" and words in fault.message + fault.hint
    assert (fault.line, fault.excerpt[fault.column - 1 :][: fault.width]) == (2, marked)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("module-never-focused", "never-focused"),
        ("module-not-imported", "not-imported"),
        ("stale-function-fires", "stale-test"),
        ("stale-global", "stale-test"),
    ],
)
def test_warnings_about_what_will_not_happen(faults, name, code):
    assert [f.code for f in faults((DATA / "explain" / f"{name}.clp").read_text())] == [code]


@pytest.mark.parametrize(
    ("actions", "others", "loops"),
    [
        ("(modify ?c (speed (+ ?s 1)))", "", True),
        ("(modify ?c (seats ?all x))", "", True),
        ("(modify ?c (speed (+ ?s 0)))", "", False),
        ("(modify ?c (speed (div ?s 2)))", "", False),
        ("(modify ?c (seats (rest$ ?all)))", "", False),
        ("(modify ?c (speed (+ ?s 1))) (if (> ?s 9) then (halt))", "", False),
        ("(modify ?c (speed (+ ?s 1)))", "(defrule stop (car (speed 9)) => (halt))", False),
    ],
)
def test_modify_loop_is_reported_only_for_a_rule_that_really_loops(faults, actions, others, loops):
    text = f"{CAR}{others} (defrule r ?c <- (car (speed ?s) (seats $?all)) => {actions})"
    assert [fault.code for fault in faults(text)] == ["modify-loop"] * loops
    environment = clips.Environment()
    for construct in text.replace("(def", "\0(def").split("\0")[1:]:
        environment.build(construct)
    environment.reset()
    assert (environment.run(101) == 101) == loops


def test_a_syntax_error_switches_off_no_check_elsewhere(faults):
    text = """(deftemplate broken (slot a)
(defrule one (broken (a 1)) => (assert (seen))
(defrule two (seen) (unseen) (gone (a 1)) => (nothing))"""
    assert [fault.code for fault in faults(text)] == [
        *("never-closed", "never-closed"),
        *("never-asserted", "unknown-template", "unknown-function"),
    ]


@pytest.mark.parametrize(
    "call",
    [
        '(system "touch ran")',
        '(open "ran" f "w")',
        '(funcall (sym-cat sys tem) "touch ran")',
        '(eval "(open ran f \\"w\\")")',
        '(with-open-file ("ran" f "w") 1)',
        "(save ran)",
    ],
)
def test_checking_does_nothing_outside_its_process(write, tmp_path, call):
    write("r.clp", f"(defglobal ?*g* = {call}) (deftemplate t (slot s (default {call})))")
    assert run_json("check", "r.clp", "--trust")["diagnostics"] == []
    assert not (tmp_path / "ran").exists()


def test_a_file_that_never_finishes_loading_is_an_error(write):
    write("r.clp", "(defrule a =>)\n(defglobal ?*g* = (while TRUE))")
    (fault,) = run_json("check", "r.clp", "--limit", "seconds=0.3", status=1)["diagnostics"]
    assert (fault["line"], fault["code"]) == (2, "refused")


def test_agent_game_and_cases_files_are_checked_as_what_they_are(write):
    run("check", EXAMPLES / "course" / "course.yaml")
    write("mine.clp", "(defrule r (square (tpye 0)) => (choose 0,0))")
    write("agent.yaml", "rules: mine.clp")
    write("a.cases.yaml", "game: tictactoe\ncases:\n  - {position: xx, play: '0,2'}")
    write("big/game.yaml", "rows: 4\ncolumns: 4\nk: 9")
    found = run_json("check", "agent.yaml", "a.cases.yaml", "big/game.yaml", status=1)
    assert [(f["file"], f["line"], f["code"]) for f in found["diagnostics"]] == [
        ("mine.clp", 1, "unknown-slot"),
        ("a.cases.yaml", 3, "bad-file"),
        ("big/game.yaml", 3, "bad-file"),
    ]
