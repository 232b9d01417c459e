import json
import os
import resource
import subprocess
from functools import partial
from pathlib import Path

import pytest
from support import COMMAND, room_for, run, run_json

from expert.errors import FileError
from expert.support.writing import open_to_append, rewrite, write_new, write_whole

ARENA = ["arena", "tictactoe", "classic", "random", "--games", "2"]
LATIN_1 = os.fsdecode(b"Mu\xf1oz.clp")


def command(*words, room=resource.RLIM_INFINITY, stdout=subprocess.PIPE):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": limit}
    return subprocess.run([*COMMAND, *words], stdout=stdout, **options)


def files():
    return {path.name: path.read_text() for path in Path().iterdir()}


def test_a_failed_write_leaves_the_earlier_file_and_no_other(write):
    path = Path(write("a.csv", "earlier"))
    with pytest.raises(FileError, match=r"a\.csv: cannot be written"), room_for(10):
        rewrite(path, "x" * 20)
    with pytest.raises(FileError, match=r"b\.csv: cannot be written"), room_for(10):
        write_new(Path("b.csv"), "x" * 20)
    assert files() == {"a.csv": "earlier"}


def test_a_log_never_ends_in_half_a_record(write):
    with open_to_append(path := Path(write("log", "one\n"))) as file:
        add = partial(write_whole, path, file)
        add("two\n")
        with pytest.raises(FileError), room_for(10):
            add("three\n")
        add("four\n")
    assert files() == {"log": "one\ntwo\nfour\n"}


def test_rewriting_keeps_the_link_and_the_permissions(write):
    target = Path(write("a" * 250 + ".clp", "old"))
    target.chmod(0o600)
    Path("link.clp").symlink_to(target)
    rewrite(Path("link.clp"), "new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_full_disk_keeps_the_earlier_games_or_the_whole_new_ones(write):
    run(*ARENA, "--save", "old.jsonl")
    earlier = files()
    for name in ("old.jsonl", "new.jsonl"):
        done = command(*ARENA, "--games", "1000", "--save", name, room=100_000)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1) and name in done.stderr
    left = files()
    assert len(list(map(json.loads, left.pop("new.jsonl").splitlines()))) > 100
    assert left == earlier


def test_a_file_name_that_is_not_utf_8_is_saved_and_found_again(write):
    write(LATIN_1, "; include: classic")
    outputs = ["--save", "g.jsonl", "--csv", "t.csv"]
    run("arena", "tictactoe", LATIN_1, "random", "--games", 2, *outputs)
    walk = run_json("explain", "tictactoe", "g.jsonl")["moves"]
    assert walk[0]["player"] == LATIN_1 and walk[0]["move"] == walk[0]["played"]
    said = run("verify", "tictactoe", "-a", LATIN_1, "--save-cases", "m.cases.yaml", status=2)
    assert "not UTF-8" in said.stderr and not Path("m.cases.yaml").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("dataset tictactoe --out link.csv", "already exists"),
        ("arena tictactoe classic random --save link.csv", "already exists"),
        ("dataset tictactoe --out locked.csv", "read-only"),
        ("arena tictactoe classic random --save locked.csv", "read-only"),
        ("arena tictactoe rules.txt random --csv rules.txt", "already exists"),
        ("verify tictactoe --agent rules.txt --csv rules.txt", "already exists"),
        ("arena tictactoe classic random --csv x.out --save ../{here}/x.out", "two results"),
        ("arena tictactoe classic random --csv x.png --plot x.png", "two results"),
        ("train tictactoe menace --out x.png --plot x.png", "two results"),
    ],
)
def test_nothing_precious_is_overwritten(write, words, said):
    Path("link.csv").symlink_to(write("mine.clp", "; include: classic"))
    Path(write("locked.csv", "marks")).chmod(0o444)
    write("rules.txt", "; include: classic")
    before = files()
    assert said in run(*words.format(here=Path.cwd().name).split(), status=2).stderr
    assert files() == before


def test_a_pipe_is_written_to_and_not_replaced(write):
    os.mkfifo("pipe")
    assert "nothing reads" in run(*ARENA, "--csv", "pipe", status=2).stderr
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        run(*ARENA, "--csv", "pipe")
        assert reader.read().startswith("name,games")
    assert Path("pipe").is_fifo()


def test_a_file_behind_standard_output_is_not_replaced(write):
    with open(write("log", "earlier\n"), "a") as log:
        assert command(*ARENA, "--save", "/dev/stdout", stdout=log).returncode == 0
    assert files()["log"].startswith('earlier\n{"version"')


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("words", ["dataset tictactoe", "list", "list --json", "--help"])
def test_a_full_standard_output_is_one_line_of_error(words):
    with open("/dev/full", "w") as full:
        done = command(*words.split(), stdout=full)
    assert done.returncode == 2
    assert done.stderr == "error: standard output: cannot be written: No space left on device\n"


def test_a_closed_pipe_ends_quietly_and_keeps_the_files(write):
    reader, writer = os.pipe()
    os.close(reader)
    done = command(*ARENA, "--csv", "t.csv", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "") and "classic" in files()["t.csv"]


def test_no_room_for_a_worker_is_one_line_of_error():
    done = command("move", "tictactoe", "start", room=1000)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "temporary file" in done.stderr


def test_a_killed_command_leaves_no_temporary_file(tmp_path):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*COMMAND, "move", "tictactoe"], env=environment, **options) as process:
        process.stdin.write(b"start\n")
        assert b"move" in process.stdout.readline()
        process.kill()
    assert os.listdir(tmp_path) == []
