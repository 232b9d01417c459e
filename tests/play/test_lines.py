"""The reason for a line. Each claim is checked against the game, without the search."""

import json
import math
import pickle
import re
from collections import Counter
from functools import reduce
from pathlib import Path

import pytest
from mazes import every_door, maze_agent, result, unpruned
from support import EXAMPLES, OTHELLO, optimal, random_states, run, run_json

import expert
from expert.explain.blame import blame, blamed_firings
from expert.explain.sections import EVERYTHING, ONE_SCREEN

GREEDY = """; search: 3
(defrule centre "The centre is best." (candidate (move 1,1)) => (prefer 1,1 5))
(defrule lure "They have a corner beside my centre." (board (mine $? 1,1 $?) (theirs $? 0,0 $?))
   (candidate (move ?m)) => (prefer ?m -50))"""


def maze_cases(**kind):
    for seed in range(100):
        agent = maze_agent(seed, [3, 5, 9, 100][seed % 4], has_signs=seed % 3 > 0, **kind)
        for room in range(4):
            yield agent.game, room, agent.record(room)


def column_at_the_end(game, room, line):
    """What the maze's rules give the last move of a line, whose player must also have begun it."""
    before = reduce(game.play, line[:-1], room)
    door = game.doors[before][line[-1]]
    assert game.to_move(before) == game.to_move(room)
    return {"gold": door.gold, "toll": -door.toll}


@pytest.mark.parametrize("has_cycles", [False, True])
def test_a_column_has_the_votes_at_the_end_of_its_line_and_sums_to_the_priority(has_cycles):
    deep = 0
    for game, room, record in maze_cases(has_cycles=has_cycles):
        found = record.explain()
        if any(door.sign == "take" for door in unpruned(game, room)):
            continue
        assert found.line[0] == found.move
        assert found.chosen[found.move] == max(found.chosen.values())
        lines = {rival.move: rival.line for rival in found.rivals if rival.line}
        for move, line in (lines | {found.move: found.line}).items():
            column = {rule: row.get(move, 0) for rule, row in found.scorecard.items()}
            end = reduce(game.play, line, room)
            if game.moves(end):
                expected = column_at_the_end(game, room, line)
                assert {rule: column[rule] for rule in expected} == expected
                assert sum(column.values()) == found.chosen[move]
                deep += len(line) > 1
            elif found.lines:
                assert not any(column.values())
                ending = game.value(end, game.to_move(room))
                assert (found.chosen[move] > 0) - (found.chosen[move] < 0) == ending
    assert deep > 40


def test_every_claim_of_a_win_or_a_loss_is_true_and_names_what_it_assumes():
    claims = Counter()
    for game, room, record in maze_cases():
        player = game.to_move(room)
        for move, line in record.lines.items():
            if not line.result:
                continue
            after = game.play(room, move)
            assert result(game, after, player) == line.result
            found = record.explain(move)
            text = str(found.headline[0]) if move in found.best else found.why_not.verdict
            if not line.assumes:
                assert result(game, after, player, every_door) == line.result
            if re.search("it wins|it loses|opponent wins", text) and move not in found.best[1:]:
                is_about_it = move == found.move or move not in found.best
                assert not is_about_it or bool(line.assumes) == ("unless" in text)
            assert set(line.assumes) <= {"take", "shun"}
            is_true = result(game, after, player, every_door) == line.result
            claims[bool(line.assumes), is_true] += 1
    assert min(claims[False, True], claims[True, True], claims[True, False]) > 3


_REASON = re.compile(
    r"Not (?P<move>\w)(?P<first>, which looks better at first)?(, the closest)? "
    r"\((?P<own>\S+) against (?P<played>\S+)\): "
    r"(the opponent would answer (?P<answer>\w), and (then )?)?(after (?P<rest>[\w ]+), )?"
    r"(?P<rule>gold|toll) (?P<effect>counts (more )?against it|gives it less)"
    r" \((?P<cell>\S+) against (?P<other>\S+)\)$"
)


def test_every_sentence_that_names_a_rule_is_true():
    seen = Counter()
    for game, room, record in maze_cases():
        found = record.explain()
        doors = {door.move: door for door in unpruned(game, room)}
        if len(doors) == 1 or any(door.sign == "take" for door in doors.values()):
            continue
        at_first = {move: door.gold - door.toll for move, door in doors.items()}
        favourite = max(at_first, key=at_first.get)
        is_overruled = favourite not in found.best
        assert ("looks better at first" in record.brief()) == is_overruled
        assert not is_overruled or found.headline[1].text.startswith(f"Not {favourite}, which")
        expecting = re.search(r"expecting ([\w ]+)", found.headline[0].text)
        assert [found.move, *(expecting[1].split() if expecting else ())] == list(found.line)
        ends = game.moves(reduce(game.play, found.line, room))
        played = column_at_the_end(game, room, found.line) if ends else {"gold": 0, "toll": 0}
        for statement in found.headline[1:]:
            if not re.search("gold|toll", statement.text):
                continue
            said = _REASON.match(statement.text)
            line = [said["move"], *(said["answer"] or ""), *(said["rest"] or "").split()]
            assert tuple(line) == found.lines[said["move"]].moves
            column = column_at_the_end(game, room, line)
            rule = said["rule"]
            assert (int(said["cell"]), int(said["other"])) == (column[rule], played[rule])
            assert played[rule] - column[rule] == max(played[r] - column[r] for r in column) > 0
            assert ("counts" in said["effect"]) == (column[rule] < 0)
            totals = (sum(column.values()), sum(played.values()))
            totals = (at_first[line[0]], at_first[found.move]) if said["first"] else totals
            assert (int(said["own"]), int(said["played"])) == totals
            players = [game.to_move(reduce(game.play, line[:n], room)) for n in range(len(line))]
            assert bool(said["answer"]) == (len(line) > 1 and players[1] != players[0])
            assert statement.comment == {"gold": "Gold lies behind it."}.get(
                rule, "It costs a toll."
            )
            seen[bool(said["first"]), bool(said["answer"])] += 1
    assert len(seen) == 4


def test_every_question_can_be_shown_and_no_host_function_is_called_again():
    for number, (game, room, record) in enumerate(maze_cases(has_cycles=True)):
        calls = len(game.visits)
        for move in game.moves(room)[: 4 if number % 3 == 0 else 0]:
            found = record.explain(move)
            titles = [section.title for section in found.sections(ONE_SCREEN)]
            assert ("Expected lines" in titles) == (move in found.lines)
            assert found.sections(EVERYTHING)
            assert str(pickle.loads(pickle.dumps(found))) == str(found)
        assert len(game.visits) == calls


def test_a_move_does_not_win_only_because_it_was_not_searched(rules):
    text = """; search: 7
        (defrule lines (board (mine)) (place (square ?m) (tracks ?n)) => (prefer ?m ?n))
        (defrule gloom (board (mine ? $?)) (place (square ?m) (tracks ?n))
           => (prefer ?m (- ?n 50)))"""
    found = rules(text).explain("start", why_not="0,1")
    assert "1,1" in found.best and "0,1" not in found.best
    fall = found.scorecard["(not searched)"]["0,1"]
    assert found.chosen["0,1"] == 2 + fall < -40
    said = f"no positions left for it, and the best searched move fell by {-fall}"
    assert said in found.why_not.verdict
    document = run_json("explain", "tictactoe", "start", "--agent", "r.clp")
    assert document["scorecard"]["(not searched)"]["0,1"] == fall
    # One bad line may be the fault of that move alone.
    assert rules(text.replace("search: 7", "search: 3")).decide("start").move != "1,1"


def test_the_overruled_move_is_the_headline_in_every_form(rules):
    overruled = (
        "Not 1,1, which looks better at first (5 against 0): the opponent would answer 0,0, and "
        "after 0,1, lure counts against it (-50 against 0). They have a corner beside my centre."
    )
    found = rules(GREEDY).explain("start")
    assert str(found.headline[1]) == overruled
    assert "Why, at the end of 1,1 0,0 0,1" in str(found)
    assert [firing.rule for firing in found.chain_at_the_end.firings] == ["lure"]
    assert "1,1 0,0" in found._repr_html_()
    printed = run("explain", "tictactoe", "start", "--agent", "r.clp").stdout
    assert overruled in " ".join(printed.split())
    assert len(printed.splitlines()) <= 30
    document = run_json("explain", "tictactoe", "start", "--agent", "r.clp")
    assert document["line"] == [document["move"]]
    assert {each["move"]: each["line"] for each in document["rivals"]}["1,1"] == [
        "1,1",
        "0,0",
        "0,1",
    ]
    assert document["scorecard"]["lure"] == {"1,1": -50}
    assert "centre" not in document["scorecard"]


@pytest.mark.parametrize(
    ("game", "words", "moves"),
    [
        (OTHELLO, "master", 30),
        ("openspiel:othello", EXAMPLES / "othello" / "master.clp", 20),
        ("connect4", "master", 6),
        ("quarto", "master", 7),
    ],
)
def test_the_end_of_a_line_is_what_an_ordinary_decision_gives_there(game, words, moves):
    plain = expert.load_agent(game, words)
    game = plain.game
    searching = expert.load_agent(game, f"{words}:search=12")
    compared = 0
    for state in random_states(game, 3, moves):
        found = searching.explain_state(state)
        for move, line in list(found.lines.items())[:3]:
            before = reduce(game.play, line.moves[:-1], state)
            assert line.names[-1] == game.displayed_move_name(before, line.moves[-1])
            if line.result is None:
                assert game.to_move(before) == game.to_move(state)
                there = plain.record(before).at_a_glance.scorecard
                expected = {r: row.get(line.moves[-1], 0) for r, row in there.items()}
                column = {rule: row.get(move, 0) for rule, row in found.scorecard.items()}
                assert column.pop("(not searched)", 0) == line.discount
                assert +Counter(column) == +Counter(expected)
                assert -Counter(column) == -Counter(expected)
                compared += len(line.moves) > 1
    assert compared


def test_rules_that_set_the_slot_or_share_a_name_get_their_own_rows(rules):
    setting = """; search: 3
        (defrule first ?c <- (candidate (move 1,1) (chosen 0)) => (modify ?c (chosen 5)))
        (defrule later (board (mine 1,1)) ?c <- (candidate (move 2,2) (chosen 0))
           => (modify ?c (chosen 50)))"""
    assert rules(setting).explain("start").scorecard == {"later": {"1,1": 50}}
    modules = """; search: 3
        (defrule MAIN::go => (focus B))
        (defrule MAIN::same (candidate (move 0,0)) => (prefer 0,0 2) (prefer 2,2 -3))
        (defmodule B (import MAIN ?ALL))
        (defrule B::same (candidate (move ?m&0,1|1,1)) => (prefer ?m 1))"""
    scorecard = rules(modules).explain("start").scorecard
    assert scorecard == {"B::same": {"0,0": 1, "0,1": 1, "1,1": 1}, "MAIN::same": {"2,2": -3}}


def test_margin_and_temperature_work_on_the_searched_values():
    for seed in range(40):
        values = maze_agent(seed, 6).record(0)
        lines = values.lines
        if not lines:
            continue
        top = max(line.rank for line in lines.values())
        alike = [m for m, line in lines.items() if line.rank == top or not (line.result or top[0])]
        near = [move for move in alike if top[1] - lines[move].rank[1] <= 200]
        found = maze_agent(seed, "6,margin=200").explain_state(0)
        assert set(found.best) == set(near)
        found = maze_agent(seed, "6,temperature=300").explain_state(0)
        weights = {move: math.exp(lines[move].rank[1] / 300) for move in alike}
        chances = {move: weight / sum(weights.values()) for move, weight in weights.items()}
        assert found.chances == pytest.approx(chances)
        assert found.line == lines[found.move].moves
        assert str(found)


def test_an_advisor_may_pick_among_the_moves_that_a_search_leaves():
    last = f"{EXAMPLES / 'last_move.py'}:LastMoves"
    found = expert.load_agent("tictactoe", f"one-step:search=300+{last}").explain("x...o...x")
    assert found.line[0] == found.move == "2,1"
    assert "board order, and that ends in a draw" in found.summary


def test_blame_goes_to_the_rules_at_the_ends_of_the_lines_or_to_those_that_pruned():
    kinds = Counter()
    for game, room, record in maze_cases():
        played = record.decision.move
        for rival in record.rivals:
            shares = blame(record, played, [rival.move]).by_name
            lines = [record.lines.get(move) for move in (played, rival.move)]
            if rival.reason == "proved":
                assert shares.keys() == {*lines[0].assumes, *lines[1].assumes}
            elif rival.reason == "priority" and lines[0] and "take" not in record.summary:
                own, other = (
                    Counter(
                        column_at_the_end(game, room, line.moves) if line.result is None else {}
                    )
                    for line in lines
                )
                gains = {r: own[r] - other[r] for r in ("gold", "toll") if own[r] > other[r]}
                whole = sum(gains.values())
                assert shares == {rule: round(gain / whole, 3) for rule, gain in gains.items()}
                rule = max(shares, key=shares.get)
                fired = blamed_firings(record, rule, played, [rival.move])
                amounts = {abs(vote.amount) for firing in fired for vote in firing.votes}
                assert amounts | {0} == {abs(own[rule]), abs(other[rule]), 0}
            kinds[rival.reason, bool(shares)] += 1
    assert min(kinds["proved", True], kinds["priority", True]) > 10


def test_the_tools_work_with_a_search(write):
    write("r.clp", GREEDY)
    mistakes = run_json("verify", "tictactoe", "--agent", "r.clp", status=1)["mistakes"]
    assert all(each["move"] not in optimal(each["position"]) for each in mistakes)
    # Here lure does not fire at all, but it does after the centre is taken.
    (opening,) = (each for each in mistakes if each["position"] == "........x")
    assert list(opening["rules"]) == ["lure"]

    run("arena", "tictactoe", "r.clp", "solver", "--games", 6, "--workers", 1, "--save", "g.jsonl")
    walked = run("explain", "tictactoe", "g.jsonl").stdout
    assert "looks better at first" in walked
    assert "differs" not in walked
    moves = json.loads(Path("g.jsonl").read_text().splitlines()[0])["moves"]
    assert run_json("explain", "tictactoe", "g.jsonl", "--move", 1)["line"][0] == moves[0]
    review = run_json("review", "tictactoe", "--agent", "r.clp", "--games", 10, "--worth")
    assert not review["warnings"]
    assert {each["rule"]: each for each in review["rules"]}["lure"]["decided"]

    write("r.cases.yaml", "game: tictactoe\nagent: r.clp\ncases: [{position: start, play: '1,1'}]")
    assert "looks better at first" in run("test", "r.cases.yaml", status=1).stdout
    write("r.clp", GREEDY.replace("search: 3", "search: 1"))
    run("test", "r.cases.yaml")


def test_a_line_that_repeats_a_name_marks_the_opponents_moves(rules):
    centre = "; search: 3\n(defrule centre (candidate (move 4)) => (prefer 4 1))"
    printed = str(rules(centre, "connect4").explain("start"))
    assert "4 [4] 4" in printed and "The opponent's moves are in brackets." in printed
    assert "brackets" not in str(rules(GREEDY).explain("start"))
