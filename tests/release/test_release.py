"""What the user docs of the last release showed still works, and what any release stored opens.

`api.json` lists the documented names, the commands' options, the facts and some seeded games of
83a951e. Later code may add to it, but may not remove or change anything.
"""

import inspect
import json
import pkgutil
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import typer
from support import DATA, EXAMPLES, OTHELLO, PIG, run, run_json

import expert
from expert.cli.app import app

SAMPLES = DATA / "formats" / "v1"
STORED = DATA / "formats" / "v2" / "released"
PINNED = json.loads(Path(__file__).with_name("api.json").read_text())
# CHANGELOG.md has the upgrade step for each.
CHANGED = {
    "signatures": ["/expert:Bridge/seed/default was 0, and is 'auto'"],
    "flags": ["/verify/--against is gone", "/serve/--seed/default was '0', and is 'None'"],
}
# Each command line, and its exit status.
JSON_COMMANDS = {
    "check faulty.clp --game tictactoe": 1,
    "move tictactoe x...o.... --agent one-step+alphabeta": 0,
    "explain tictactoe x...o...x --why-not 0,2": 0,
    "explain tictactoe xx..o.... --why-not 0,2": 0,
    "explain tictactoe games.jsonl": 0,
    "explain tictactoe games.jsonl --move 3": 0,
    "test failing.cases.yaml": 1,
    "verify tictactoe --agent classic --compare one-step": 1,
    "verify tictactoe --agent folder": 1,
    "suggest nim.py:Nim --agent sums.clp --out s.clp --against random --games 2": 0,
    "arena tictactoe classic random --games 4 --sprt": 0,
    "solve tictactoe x...o...x": 0,
    "train tictactoe menace --out m.npz --games 2": 0,
    "train tictactoe network:epochs=1 --out n.npz": 0,
    "dataset tictactoe": 0,
    "dataset tictactoe --out d.csv": 0,
    "list": 0,
    "explain tictactoe xx..o.... --facts": 0,
    "explain bot.jsonl --number 2": 0,
    "explain bot.jsonl --agent other.clp": 0,
    "explain bot.jsonl --find card": 0,
    "arena pig.py:Pig:20 random mcts:simulations=5 --games 4": 0,
    "review tictactoe --agent classic --against solver --games 10 --worth": 0,
    "review tictactoe --agent folder --against random --games 2": 0,
    "review pig.py:Pig:20 --agent other.clp --games 4": 0,
    "review bot.jsonl": 0,
    "tune tictactoe --agent guess.clp --out t.clp --games 4 --samples 20 --seconds 15": 0,
}
FILES = {
    "faulty.clp": "(defrule r (square (tpye 0)) =>)",
    "failing.cases.yaml": "game: tictactoe\ncases: [{position: start, never: '1,1'}]",
    "folder/a.clp": "; include: classic",
    "games.jsonl": (SAMPLES / "games.jsonl").read_text(),
    **{name: (EXAMPLES / "nim" / name).read_text() for name in ("nim.py", "sums.clp")},
    "pig.py": (EXAMPLES / "pig" / "pig.py").read_text(),
    "other.clp": "(defrule any (candidate (move ?move)) => (prefer ?move 1))",
    "guess.clp": """; tune: lines -9 9\n(defglobal ?*lines* = -3)
        (defrule r (candidate (move ?m)) (place (square ?m) (tracks ?n))
           => (prefer ?m (* ?n ?*lines*)))""",
}
LIBRARIES = {"tictactoe": "forks", "connect4": "prospects landings", "quarto": "squeezes"}
# A shipped strategy may get stronger. Its released text must still play the same games.
RELEASED_RULES = {"master": SAMPLES / "released" / "quarto-master.clp"}
RELEASED_RULES |= {name: STORED / f"{name}.clp" for name in ("connect4-master", "quarto-master")}
SEEDED = [
    ("tictactoe", "perfect"),
    ("tictactoe", "classic"),
    ("tictactoe", "random"),
    ("tictactoe", "one-step+mcts:simulations=20"),
    ("quarto", "master"),
    ("quarto", "block-risky"),
    ("connect4", "tactics"),
    ("connect4", "connect4-master"),
    ("quarto", "quarto-master"),
]


def parameters(function):
    """The place of each that has one, and its default."""
    found = {}
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        default = "required" if each.default is each.empty else each.default
        is_plain = isinstance(default, str | int | float | None)
        found[each.name] = {"default": default if is_plain else "given"}
        if each.kind is not each.KEYWORD_ONLY:
            found[each.name]["place"] = place
    return found


def signatures():
    return {name: parameters(pkgutil.resolve_name(name)) for name in PINNED["signatures"]}


def advisors():
    from importlib.metadata import entry_points

    return {
        point.name: {
            name: {"default": details["default"]}
            for name, details in parameters(point.load()).items()
        }
        for point in entry_points(group="expert.advisors")
    }


def errors():
    classes = {name: pkgutil.resolve_name(f"expert.errors:{name}") for name in PINNED["errors"]}
    return {
        name: {other: issubclass(kind, base) for other, base in classes.items()}
        for name, kind in classes.items()
    }


def flags():
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        found[name] = {}
        for place, each in enumerate(command.params):
            details = {"default": str(each.default), "required": each.required}
            if each.param_type_name == "argument":
                found[name][str(place)] = details
            else:
                found[name] |= dict.fromkeys([*each.opts, *each.secondary_opts], details)
    return found


def shape(value):
    """The fields of a JSON value or of one of our structs, with the type of each."""
    if hasattr(value, "__struct_fields__"):
        value = {name: getattr(value, name) for name in value.__struct_fields__}
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items() if str(key).isidentifier()}
    if isinstance(value, list | tuple):
        return {"[]": shape(value[0])} if value else {}
    if type(value) in (int, float):
        return "number"
    return {} if value is None else type(value).__name__ if isinstance(value, str | bool) else {}


def json_fields(command):
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    shutil.copy(STORED / "bot.jsonl", ".")
    return shape(run_json(*command.split(), status=JSON_COMMANDS[command]))


@dataclass
class Card:
    rank: int


def results():
    rules = """(defrule high (led) ?c <- (card (rank ?r&9)) => (prefer ?c ?r) (assert (seen ?r)))
               (defrule low ?c <- (card (rank 3)) (led hearts) => (choose ?c))"""
    bridge, hand = expert.Bridge(rules, templates=[Card], results=["seen"]), [Card(3), Card(9)]
    agent = expert.load_agent("tictactoe")
    values = {
        "Result": bridge.decide([("led",)], hand),
        "ExplainedResult": bridge.explain([("led",)], hand, why_not=hand[0]),
        "Decision": agent.decide("xx..o...."),
        "Explanation": agent.explain("x...o...x", why_not="0,2"),
        "Advice": expert.Advice(["a"]),
        "Limits": expert.Limits(),
    }
    assert all(type(value) is getattr(expert, name) for name, value in values.items())
    return {name: shape(value) for name, value in values.items()}


def facts():
    """The slots of every template that a game or its libraries give to rules."""
    show = """(defrule show (declare (salience 10000)) =>
       (foreach ?name (get-deftemplate-list)
          (println ?name " " (implode$ (deftemplate-slot-names ?name)))))"""
    found = {}
    for game, library in LIBRARIES.items():
        includes = "".join(f"; include: {name}\n" for name in library.split())
        Path("show.clp").write_text(includes + show)
        lines = expert.load_agent(game, "show.clp").decide("start").output.splitlines()
        found[game] = {name: dict.fromkeys(slots, True) for name, *slots in map(str.split, lines)}
    return found


def seeded_games():
    """Saved games are explained by deciding again, so a seed must keep its meaning."""
    found = {}
    for name, words in SEEDED:
        for seed in range(3):
            agent = expert.load_agent(name, RELEASED_RULES.get(words, words), seed)
            game, moves = agent.game, []
            state = game.start()
            while game.moves(state):
                moves.append(agent.decide(game.format(state)).move)
                state = game.play(state, moves[-1])
            found[f"{name} {words} {seed}"] = " ".join(moves)
    return found


PARTS = [signatures, advisors, errors, flags, results, facts, seeded_games]


def differences(pinned, now, path=""):
    if pinned == {"default": "None", "required": True}:
        return []  # A required argument may become optional.
    if not isinstance(pinned, dict):
        return [] if pinned == now else [f"{path} was {pinned!r}, and is {now!r}"]
    return [
        difference
        for key, value in pinned.items()
        for difference in (
            differences(value, now[key], f"{path}/{key}")
            if isinstance(now, dict) and key in now
            else [f"{path}/{key} is gone"]
        )
    ]


@pytest.mark.parametrize("part", PARTS)
def test_what_was_public_is_unchanged(write, part):
    assert differences(PINNED[part.__name__], part()) == CHANGED.get(part.__name__, [])


@pytest.mark.parametrize("command", JSON_COMMANDS)
def test_the_json_keeps_its_fields(write, command):
    assert PINNED["json"][command]
    assert differences(PINNED["json"][command], json_fields(command)) == []


def test_nothing_new_is_required():
    for part, is_required in [
        (signatures, lambda details: details["default"] == "required"),
        (flags, lambda details: details["required"]),
    ]:
        now = part()
        for name, before in PINNED[part.__name__].items():
            assert {key for key in now[name] if is_required(now[name][key])} <= before.keys()
    assert expert.Game.__abstractmethods__ == set(PINNED["abstract"])
    assert set(PINNED["names"]) <= set(expert.__all__)


def test_every_stored_format_of_version_1_opens():
    agent = expert.load_agent(SAMPLES / "game.yaml", SAMPLES / "agent.yaml")
    assert agent.decide("11223").move == "4"
    assert run_json("test", SAMPLES / "rules.cases.yaml")["passed"] == 1
    assert "Now it differs" not in run("explain", "tictactoe", SAMPLES / "games.jsonl").stdout
    assert len(run_json("explain", "tictactoe", SAMPLES / "games.jsonl")["moves"]) == 5
    for learner in ("menace", "qlearning", "network"):
        agent = expert.load_agent("tictactoe", f"{learner}:model={SAMPLES / learner}.npz")
        assert any(agent.decide("start").chosen.values())


def test_what_ddc7f82_stored_opens(write):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    assert run_json("explain", "bot.jsonl", "--number", 2)["move"] == "card 9"
    assert run_json("explain", "bot.jsonl", "--agent", "bot.clp") == {"decisions": 2, "changes": []}
    assert run_json("test", "bot.cases.yaml")["passed"] == 1
    bridge = expert.Bridge("bot.clp", templates=[Card], memory=["seen"], functions={"bonus": abs})
    bridge.load_memory(Path("memory.json").read_text())
    assert bridge.memory == {"seen": [(3,), (9,)]}
    walked = run("explain", f"{PIG}:20", "pig.jsonl").stdout
    assert "hold-at-20" in walked and "Now it differs" not in walked
    assert run_json("verify", "tictactoe", "--agent", "suggested.clp")["perfect"]


def test_what_83a951e_stored_decides_as_it_did(write):
    """Two equal dice were one fact then, and the deffacts came beside the memory."""
    shutil.copytree(DATA / "formats" / "v3" / "released", ".", dirs_exist_ok=True)
    decisions = [run_json("explain", "dice.jsonl", "--number", n) for n in (1, 2, 3)]
    assert [each["chosen"] for each in decisions[:2]] == [{"keep": 0, "roll": n} for n in (2, 4)]
    assert decisions[2]["move"] == "roll"
    assert run_json("test", "dice.cases.yaml")["passed"] == 1


def test_the_logs_games_and_models_of_83a951e_open(write):
    shutil.copytree(DATA / "formats" / "v3" / "released", ".", dirs_exist_ok=True)
    for log, rules, decisions in ("army.jsonl", "army.clp", 2), ("ahead.jsonl", "ahead.clp", 1):
        assert run_json("explain", log, "--agent", rules) == {"decisions": decisions, "changes": []}
    assert "rest" in run("explain", "army.jsonl", "--number", 2).stdout
    assert "Take an umbrella." in run("explain", "weather.jsonl", "--number", 1).stdout
    assert run_json("test", "weather.cases.yaml", "army.cases.yaml")["passed"] == 2
    walked = run("explain", OTHELLO, "othello.jsonl").stdout
    assert "take-corners" in walked and "Now it differs" not in walked
    assert expert.load_agent("tictactoe", "menace:model=menace.npz").decide("start").chosen
    bridge = expert.Bridge("(defrule note (die ?n) => (assert (rolled ?n)))", memory=["rolled"])
    bridge.load_memory(Path("memory.json").read_text())
    assert bridge.memory == {"rolled": [(3,)]}


def test_a_draft_of_ddc7f82_comes_back(write, monkeypatch):
    from expert.studio.model import drafts

    monkeypatch.setattr(drafts, "user_state_path", lambda *_, **__: Path("state"))
    kept = drafts.Drafts(Path.cwd())
    write(kept.folder / "one.json", (STORED / "draft.json").read_text())
    (draft,) = kept.left_behind()
    assert (draft.path, draft.base, draft.text) == (Path("mine.clp"), "; saved", "; edited")
