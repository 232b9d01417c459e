"""A log that is emptied, or that cannot be written, harms neither the game nor later entries."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import room_for, run, run_json

from expert import Bridge
from expert.errors import FileError
from expert.log import writer as log

RULES = "(defrule far (unit (id ?i) (x ?x)) => (prefer ?i ?x))"
COUNTER = """(defglobal ?*sum* = 0)
(defrule add ?f <- (add ?n) => (retract ?f) (bind ?*sum* (+ ?*sum* ?n)) (choose ?*sum*))"""
LOG = Path("l.jsonl")


@dataclass
class Unit:
    id: int
    x: int


def units(**options):
    bridge = Bridge(RULES, templates=[Unit], log=LOG, **options)
    bridge.update(Unit(1, 9), Unit(2, 5))
    return bridge


def replayed():
    """The moves that the log's decisions give when they are run again."""
    assert run("explain", LOG).stderr == ""
    numbers = range(1, LOG.read_text().count('"time"') + 1)
    return [run_json("explain", LOG, "--number", n)["move"] for n in numbers]


def full_disk():
    return room_for((LOG.stat().st_size if LOG.exists() else 0) + 20)


def before_the_next_write(monkeypatch, action):
    def write(*arguments, write_whole=log.write_whole):
        monkeypatch.setattr(log, "write_whole", write_whole)
        action()
        write_whole(*arguments)

    monkeypatch.setattr(log, "write_whole", write)


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_full_disk_costs_the_game_one_warning_and_the_log_only_those_decisions(write, is_moved):
    bridge = units(on_error="fallback")
    bridge.decide([], [1, 2])
    if is_moved:
        LOG.rename("old.jsonl")
    bridge.update(Unit(2, 10))
    with full_disk():
        first, second = (bridge.decide([], [1, 2], fallback=1) for _ in range(2))
    assert (first.move, first.error, second.move, second.warnings) == (2, None, 2, ())
    assert "l.jsonl: cannot be written" in first.warnings[0]
    bridge.update(Unit(1, 8))
    assert bridge.decide([], [1, 2]).move == 2
    assert replayed() == (["2"] if is_moved else ["1", "2"])


def test_another_file_in_the_place_of_the_log_is_another_warning(write):
    bridge = units(on_error="fallback")
    with full_disk():
        bridge.decide([], [1, 2])
    LOG.write_text("notes")
    assert "not a decision log" in bridge.decide([], [1, 2]).warnings[0]
    assert LOG.read_text() == "notes"
    LOG.unlink()
    bridge.decide([], [1, 2])
    assert replayed() == ["1"]


def test_a_decision_that_cannot_be_logged_raises_and_leaves_the_memory(write):
    bridge = Bridge("(defrule see (n ?n) => (assert (seen ?n)))", memory=["seen"], log=LOG)
    bridge.decide({"n": 1})
    with full_disk(), pytest.raises(FileError):
        bridge.decide({"n": 2})
    bridge.decide({"n": 3})
    assert sorted(bridge.memory["seen"]) == [(1,), (3,)]


@pytest.mark.parametrize("isolated", [False, True])
@pytest.mark.parametrize("runs_before", [0, 1])
def test_a_run_that_cannot_be_logged_raises_and_leaves_the_session(write, isolated, runs_before):
    session = Bridge(COUNTER, log=LOG, isolated=isolated).session()
    for _ in range(runs_before):
        session.run({"add": 1})
    LOG.write_text("notes")
    with pytest.raises(FileError):
        session.run({"add": 10})
    LOG.unlink()
    assert session.run({"add": 100}).move == 100 + runs_before
    assert replayed() == [str(100 + runs_before)]


def test_a_session_that_went_on_without_its_log_is_whole_afterwards(write):
    session = Bridge(COUNTER, log=LOG, on_error="fallback").session()
    session.run({"add": 1})
    with full_disk():
        assert session.run({"add": 10}).move == 11
    session.run({"add": 100})
    assert replayed() == ["1", "111"]


@pytest.mark.parametrize("others", [0, 20])
def test_a_log_that_is_emptied_just_before_a_write_gets_a_whole_decision(
    write, monkeypatch, others
):
    bridge = units()
    other = units()
    bridge.decide([], [1, 2])

    def empty_and_refill():
        os.truncate(LOG, 0)
        for _ in range(others):
            other.decide([], [1, 2])

    before_the_next_write(monkeypatch, empty_and_refill)
    bridge.update(Unit(2, 6))
    bridge.decide([], [1, 2])
    assert replayed() == ["1"] * (others + 1)


def test_rules_that_were_found_in_a_log_are_written_if_it_is_then_emptied(write, monkeypatch):
    units().decide([], [1, 2])
    before_the_next_write(monkeypatch, lambda: os.truncate(LOG, 0))
    units().decide([], [1, 2])
    assert replayed() == ["1"]


def test_new_writers_repeat_the_rules_only_when_those_are_far_back(write, monkeypatch):
    monkeypatch.setattr(log, "_RECENT_BYTES", 1000)
    for _ in range(9):
        units().decide([], [1, 2])
    assert LOG.read_text().count('"interface"') == 2
    assert replayed() == ["1"] * 9
