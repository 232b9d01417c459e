import json
import re
import shutil
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest
from support import DATA, EXPLODING, PIG, children, optimal, run, run_json, value

import expert
from expert.errors import UsageError
from expert.tools import classroom
from expert.tools.entrants import Entrant
from expert.tools.match import MatchSettings
from expert.tools.review import run as run_review

RELAY, ONLY_AVOID = (DATA / "review" / name for name in ("relay.clp", "only-avoid.clp"))


def review(agent, *more, against="solver", games=12):
    words = ["--agent", agent, "--against", against, "--games", games, "--opening", 0]
    return run_json("review", "tictactoe", *words, *more)


def by_name(report):
    return {each["rule"]: each for each in report["rules"]}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.ids, self.links, self.text = set(), set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids |= {value for name, value in attributes if name == "id"}
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_turning_points_and_counts_agree_with_the_games_and_a_brute_force_search(write):
    run("arena", "tictactoe", "one-step", "random", "--games", 60, "--save", "g.jsonl")
    report, expected, fired = run_json("review", "g.jsonl"), {}, Counter()
    agent = expert.load_agent("tictactoe", "one-step")
    for number, line in enumerate(Path("g.jsonl").read_text().splitlines(), 1):
        game, board = json.loads(line), "." * 9
        seat = game["players"].index("one-step")
        result = 0 if game["winner"] is None else 1 if game["winner"] == seat else -1
        for ply, move in enumerate(game["moves"]):
            if ply % 2 == seat:
                fired.update(each.rule for each in agent.explain(board).fired)
                if value(board) > result:
                    expected[number] = board, move, optimal(board), True
            board = children(board)[move]
    found = {
        each["game"]: (each["position"], each["move"], each["best"], each["proved"])
        for each in report["turning_points"]
    }
    assert found == expected and len(found) > 5
    assert {name: each["fired"] for name, each in by_name(report).items() if each["fired"]} == fired


def test_the_printed_command_explains_the_very_move(write):
    point = review("one-step")["turning_points"][0]
    assert run_json(*point["command"].split()[1:])["move"] == point["move"]


def test_moves_picked_at_random_blame_no_rule():
    report = review("one-step")
    assert report["undecided"] > 10 and all(each["tied"] for each in report["turning_points"][:1])
    words = ["review", "tictactoe", "--agent", "one-step", "--against", "solver", "--games", 12]
    assert "no rule (picked at random)" in run(*words).stdout


def test_blame_goes_back_to_the_rule_where_the_idea_began():
    rules = by_name(review(RELAY))
    assert rules["hug-the-wall"]["blamed"] == rules["carry-out"]["blamed"] > 0
    mistakes = run_json("verify", "tictactoe", "--agent", RELAY, status=1)["mistakes"]
    relayed = [each["rules"] for each in mistakes if each["rules"]]
    assert relayed and all(each == ["carry-out", "hug-the-wall"] for each in relayed)


def test_a_mistake_caused_by_avoid_names_the_rule():
    assert by_name(review(ONLY_AVOID))["shun-centre"]["blamed"] > 0
    text = run("verify", "tictactoe", "--agent", ONLY_AVOID, status=1).stdout
    causes = [line.split("  ")[0] for line in text.splitlines() if "up to symmetry" in line]
    assert sorted(causes) == ["no rule voted", "shun-centre"]


def test_a_slow_rule_has_the_highest_cost_though_it_never_fires(write):
    squares = " ".join(f"(square (coord_x ?x{n}) (coord_y ?y{n}))" for n in range(3))
    write(
        "r.clp", f"; include: one-step\n(defrule slow {squares} (test (> ?x2 9)) => (choose 1,1))"
    )
    report = review("r.clp", games=2)
    assert max(report["rules"], key=lambda each: each["cost"])["rule"] == "slow"
    assert "slow" in report["never_fired"]


def test_worth_is_the_score_that_is_lost_without_a_rule(write):
    win = "(defrule win (declare (salience 9)) (win (side me) (square ?s)) => (choose ?s))"
    block = "(defrule block (win (side them) (square ?s)) => (choose ?s))"
    write("both.clp", f"; include: threats\n{win}\n{block}")
    write("win.clp", f"; include: threats\n{win}")
    scores = [
        run_json("arena", "tictactoe", name, "one-step", "--games", 100)["agents"][0]["score"]
        for name in ("both.clp", "win.clp")
    ]
    worth = by_name(review("both.clp", "--worth", against="one-step", games=100))["block"]["worth"]
    assert worth["gain"] == pytest.approx(scores[0] - scores[1])
    assert 0 < worth["low"] < worth["gain"] < worth["high"]


def test_saved_cases_fail_for_the_agent_and_pass_for_a_perfect_one(write):
    review(RELAY, "--save-cases", "t.cases.yaml")
    assert run_json("test", "t.cases.yaml", status=1)["passed"] == 0
    text = Path("t.cases.yaml").read_text().splitlines()
    write("t.cases.yaml", "\n".join("agent: perfect" if "agent:" in x else x for x in text))
    assert run_json("test", "t.cases.yaml")["passed"] > 0


def test_the_page_stands_alone_and_keeps_text_as_text(write):
    write(
        "r.clp", '(defrule <img "<script>alert(1)</script>" (candidate (move 0,1)) => (choose 0,1))'
    )
    review("r.clp", "--html", "r.html")
    page = Page("r.html")
    assert not page.tags & {"script", "img", "link"} and "<script>alert(1)</script>" in page.text
    assert page.links and all(link[1:] in page.ids for link in page.links)
    assert "figure" in page.tags
    text = Path("r.html").read_text()
    played = re.findall(r'<td style="[^"]*#cc1111[^"]*" title="(.*?)"><small>\?\?', text)
    assert played and played == re.findall(r"move \d+: (\S+) turns", text)


@pytest.mark.slow
def test_estimates_are_marked_where_the_solver_does_not_reach(write):
    write("game.yaml", "name: wide\nrows: 8\ncolumns: 8\nk: 5")
    report = run_json("review", "game.yaml", "--agent", "random", "--games", 1)
    (point,) = report["turning_points"]
    assert not point["proved"] and point["value"] is None and point["move"] not in point["best"]


def test_a_log_gets_everything_that_needs_no_judge(write):
    text = """(defrule high (candidate (move ?m&:(> ?m 5))) => (prefer ?m ?m))
              (defrule never (candidate (move 99)) => (choose 99))"""
    with expert.Bridge(write("r.clp", text), log="log.jsonl") as bridge:
        for moves in ([1, 2], [6, 7], [3, 9]):
            bridge.decide([], moves)
    report = run_json("review", "log.jsonl", "--html", "r.html")
    high = by_name(report)["high"]
    assert (high["fired"], high["decided"], report["undecided"]) == (3, 2, 1)
    assert report["never_fired"] == ["never"] and report["turning_points"] == []


def test_one_broken_or_endless_submission_spoils_no_other(write):
    files = {
        "good": "; include: perfect",
        "broken": "(defrule",
        "explodes": EXPLODING,
        "endless": "(defrule h => (while TRUE))",
        "typo": "(defrule t (candidate (move ?m)) (centr ?m) => (choose ?m))",
    }
    for name, text in files.items():
        write(f"class/{name}.clp", text)
    shutil.copy(RELAY, "class")
    limits = ["--limit", "seconds=1", "--limit", "memory_mb=300"]
    report = review("class", "--html", "out", *limits, games=4)
    names = [Path(each["agent"]).stem for each in report["submissions"]]
    assert names[0] == "good" and set(names[3:]) == {"broken", "explodes", "endless"}
    pages = {name: Page(f"out/{each['page']}") for name, each in zip(names, report["submissions"])}
    assert sorted(Page("out/index.html").links) == sorted(e["page"] for e in report["submissions"])
    assert "never closed" in pages["broken"].text and "seconds=1" in pages["endless"].text
    assert "centr" in pages["typo"].text and "Never fired" in pages["typo"].text
    assert "Turning points" in pages["relay"].text


# Once there is a ranking, it hangs in a position that it sees for the second time.
SLOW_AT_ITS_TURNING_POINT = """
(defrule slow-on-second-look (board (free $?free))
   => (bind ?name (str-cat "seen-" (implode$ ?free)))
      (if (open "review/index.html" page "r") then (close page)
         (if (open ?name mark "r") then (close mark) (while TRUE do)
          else (open ?name mark "w") (close mark))))
(defrule top-rows (square (coord_x ?x) (coord_y ?y) (type 0)) => (prefer ?x ?y (- 0 ?x)))"""


def pages_of(report):
    return {Path(e["agent"]).stem: Page(f"review/{e['page']}") for e in report["submissions"]}


def test_a_submission_that_passes_the_time_limit_at_its_turning_point_stops_no_other(write):
    write("class/busy.clp", SLOW_AT_ITS_TURNING_POINT)
    write("class/plain.clp", "; include: one-step")
    options = "--workers", 1, "--limit", "seconds=1", "--trust"
    pages = pages_of(review("class", *options, against="perfect", games=2))
    assert "could not be reviewed" in pages["busy"].text and "seconds=1" in pages["busy"].text
    assert "Decided" in pages["plain"].text


@pytest.mark.parametrize(
    "step", ["plan_agent", "play_match", "check", "review_games", "review_page"]
)
def test_whatever_fails_for_one_submission_the_others_get_their_pages(write, monkeypatch, step):
    owner = expert.tools.entrants if step == "plan_agent" else classroom
    original = getattr(owner, step)
    failures = [RecursionError("too deep")]

    def fail_once(*arguments, **keywords):
        if failures and "random" not in arguments:
            raise failures.pop()
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, step, fail_once)
    for name in "ab":
        write(f"class/{name}.clp", "; include: one-step")
    report = review("class", "--workers", 1, against="random", games=2)
    pages = pages_of(report)
    assert "too deep" in pages["a"].text and "Decided" in pages["b"].text
    is_ranked = step not in ("plan_agent", "play_match")
    assert sum(bool(each["review"]) for each in report["submissions"]) == 1 + is_ranked


def test_a_submission_that_cannot_be_read_gets_a_page(write):
    write("class/good.clp", "; include: one-step")
    write("class/huge.clp", ";" * 300_000)
    pages = pages_of(review("class", "--limit", "file_kb=200", against="random", games=2))
    assert "file_kb" in pages["huge"].text and "Decided" in pages["good"].text


def test_a_submission_with_the_longest_name_gets_a_page(write):
    name = "a" * 251
    write(f"class/{name}.clp", "; include: one-step")
    assert "Decided" in pages_of(review("class", against="random", games=2))[name].text


def test_a_misspelt_stage_after_a_folder_is_no_fault_of_the_submissions(write):
    write("class/a.clp", "; include: one-step")
    assert "alphabeta" in run("review", "tictactoe", "--agent", "class+alphabta", status=2).stderr


@pytest.mark.parametrize("cancel_at", [0, 3], ids=["playing", "reviewing"])
def test_progress_cancels_a_review(cancel_at):
    def progress(done, total):
        assert total == 4
        if done >= cancel_at:
            raise UsageError("Cancelled.")

    entrant = Entrant("random", "random", expert.load_agent("tictactoe", "random"))
    with pytest.raises(UsageError, match="Cancelled"):
        run_review(entrant, MatchSettings(2, workers=1), opponents=[entrant], progress=progress)


@pytest.mark.slow
def test_a_cluster_gives_the_same_review():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        there = review(RELAY, "--scheduler", cluster.scheduler_address)
    assert there["turning_points"] == review(RELAY)["turning_points"] != []


def test_a_class_is_ranked_before_any_page_and_ctrl_c_keeps_that(write, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("expert.tools.classroom.review_games", interrupted)
    for name in ("perfect", "one-step"):
        write(f"class/{name}-copy.clp", f"; include: {name}")
    words = "review", "tictactoe", "--agent", "class", "--games", 6, "--save", "g.jsonl"
    report = run_json(*words, status=130)
    assert [(e["page"], e["review"]["games"]) for e in report["submissions"]] == [(None, 6)] * 2
    index = Page("review/index.html")
    assert index.links == [] and "perfect-copy" in index.text
    assert len(Path("g.jsonl").read_text().splitlines()) == 12


def test_a_students_page_leaves_out_the_cost_and_puts_rules_before_chance(write):
    write("class/a.clp", "(defrule edge (square (coord_x 0) (coord_y 1) (type 0)) => (choose 0,1))")
    report = run_json(
        "review", "tictactoe", "--agent", "class", "--games", 40, "--against", "solver"
    )
    text = Page(f"review/{report['submissions'][0]['page']}").text
    assert "Cost a move" not in text and "Decided" in text
    assert 0 < text.index("Turning points") < text.rindex("no rule (picked at random)")
    printed = run("review", "tictactoe", "--agent", "class/a.clp", "--against", "solver").stdout
    assert printed.index("\nedge: ") < printed.index("\nno rule (picked at random)")


def test_saved_games_with_a_cut_last_line_are_read(write):
    run("arena", "tictactoe", "classic", "random", "--games", 4, "--save", "g.jsonl")
    write("g.jsonl", Path("g.jsonl").read_text()[:-30])
    printed = run("review", "g.jsonl", "--json")
    assert '"games": 3' in printed.stdout and "g.jsonl:4: this line is cut short" in printed.stderr


def test_the_worst_games_hold_no_win(write):
    words = "--agent", "hold-at-20", "--against", "random", "--games", 6
    report = run_json("review", PIG, *words)
    assert report["wins"] and len(report["worst_games"]) == report["games"] - report["wins"]
