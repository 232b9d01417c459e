import re
from pathlib import Path

import pytest

import expert
from expert.play.agent_spec import read_agent_file
from expert.support.files import decode

RULE = '; ties: first\n(defrule caf\u00e9 "D\u00e9j\u00e0 vu"\n\t=>\n\t(choose 2,1))\n'


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(write, encoding, line_end):
    name = write("mis reglas/a\u00f1o+1.clp.txt", RULE.replace("\n", line_end).encode(encoding))
    (firing,) = expert.load_agent("tictactoe", name).explain("start").fired
    assert (firing.rule, firing.comment, firing.line) == ("caf\u00e9", "D\u00e9j\u00e0 vu", 2)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"(defrule a =>)\n" * 400 + "; caf\u00e9".encode(), "; caf\u00e9"),
        (b"(defrule a =>)\n; 5 \x80\n", "; 5 \u20ac\n"),
        (b"\xef\xbb\xbf; caf\xe9", "; caf\u00e9"),
        (b"; \x81 caf\xe9 ", "caf\u00e9 "),
        (b"(defrule a =>)\n" * 20 + b"\x1a\0\0\0", "(defrule a =>)\n"),
        ("; \u65e5\u672c\n".encode("utf-16-be"), "; \u65e5\u672c\n"),
    ],
    ids=range(6),
)
def test_text_that_is_hard_to_tell_is_decoded_rightly(data, text):
    assert decode(data).endswith(text) and "\u00bb" not in decode(data)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_an_empty_file_with_a_byte_order_mark_is_empty(encoding):
    assert decode("".encode(encoding)) == ""


def test_an_include_is_loaded_once_and_passes_on_no_ties(write):
    write("lib/a.clp", "; ties: first\n(defrule a => (prefer 0,0 1))")
    write("lib/b.clp", "; include: a")
    agent = expert.load_agent("tictactoe", write("m.clp", "; include: lib/a\n; include: lib/b"))
    assert (agent.decide("start").chosen["0,0"], agent.ties, agent.warnings) == (1, "random", [])


def test_includes_cannot_circle_or_leave_the_folder(write):
    write("b.clp", "; include: a")
    with pytest.raises(expert.ExpertError, match="circle"):
        expert.load_agent("tictactoe", write("a.clp", "; include: b"))
    with pytest.raises(expert.ExpertError, match="outside"):
        expert.load_agent("tictactoe", write("in/c.clp", "; include: ../b"))


def test_a_file_past_the_size_limit_is_refused(rules):
    with pytest.raises(expert.ExpertError, match="file_kb=1"):
        rules(";" * 2000, limits=expert.Limits(file_kb=1))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("rows: 3\ncolums: 3\nk: 3", r"game.yaml:2: .*did you mean columns"),
        ("rows: 3\ncolumns: many\nk: 3", r"game.yaml:2: .*whole number"),
        ("rows: 3\ncolumns: 3\nk: 4", r"game.yaml:3: no line of 4"),
        ("rows: 3\nrows: 3", r"game.yaml:2: .*twice"),
        ("rows: 3\ncolumns: 3\nk: 3\nlibraries: [frks]", "game.yaml:4: .*did you mean forks"),
        ("version: 2", "version 2 of the format"),
        ("rows: !!python/object/apply:os.getpid []", "tag"),
        ("rows: [3", "not valid YAML"),
        ("name: \u201cmine\u201d", "typographic"),
        ("rows: " + "[" * 5000, "nesting"),
        (BOMB, "aliases expand"),
        ("rows: &self [*self]", "nesting"),
        ("rows: 3\n---\nrows: 4", "one document"),
    ],
    ids=range(13),
)
def test_yaml_mistakes(write, text, said):
    with pytest.raises(expert.ExpertError, match=said):
        expert.load_game(write("game.yaml", text))


def test_a_choice_takes_any_case_and_a_wrong_one_lists_the_choices(write):
    text = "rules: a.clp\nties: FIRST\nmapping:\n  move: (go)\n  rows_from: Bottom\n"
    settings = read_agent_file(Path(write("a.yaml", text))).content
    assert (settings.ties, settings.mapping.rows_from) == ("first", "bottom")
    assert (
        expert.load_game(write("game.yaml", "kind: Quarto")).model_identity()
        == expert.load_game("quarto").model_identity()
    )
    game = expert.load_game(write("game.yaml", "rows: 2\ncolumns: 3\nk: 2\ngravity: TRUE"))
    assert len(game.moves(game.start())) == 3
    with pytest.raises(expert.ExpertError, match=r"a.yaml:5: .*'left'. Choose from top, bottom"):
        read_agent_file(Path(write("a.yaml", text.replace("Bottom", "left"))))


AGENT = """# An agent
rules: a.clp
ties: first # Not random
advisors: [solver, "random"]
leave_out:
  - a
  - b

mapping:
  move: "(go)"
  first_square: 0
"""


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u200b", "\u3000"], ids=ascii)
def test_an_invisible_space_changes_nothing_or_is_named_with_its_line(write, space, mark):
    clean = read_agent_file(Path(write("a.yaml", AGENT))).content
    edges = [
        found.start() for found in re.finditer(r"(?<![\w.])(?<![\"(])|(?<=\w)(?=[:,\s])", AGENT)
    ]
    edges = [at for at in edges if AGENT[at - 1 : at] != ")"]  # That is inside the quotes.
    texts = [(at, AGENT[:at] + space + AGENT[at:]) for at in edges]
    texts += [(at, AGENT[:at] + space + AGENT[at + 1 :]) for at in edges if AGENT[at:][:1] == " "]
    texts.append((AGENT.index("ties"), AGENT.replace("ties", f"ti{space}es")))
    for at, text in texts:
        try:
            assert read_agent_file(Path(write("a.yaml", mark + text))).content == clean, text
        except expert.ExpertError as error:
            assert f"U+{ord(space):04X}" in error.message, text
            assert error.line == AGENT.count("\n", 0, at) + 1, text


def test_a_no_break_space_inside_a_value_or_in_quotes_is_kept(write):
    text = 'rules: [my\u00a0bot.clp, "\u00a0b.clp"]  # Two\u00a0files'
    assert read_agent_file(Path(write("a.yaml", text))).content.rules == [
        "my\u00a0bot.clp",
        "\u00a0b.clp",
    ]
    with pytest.raises(expert.ExpertError, match=r"a.yaml:\d: not valid YAML"):
        read_agent_file(Path(write("a.yaml", text + "\nties: [first")))
