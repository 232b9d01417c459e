"""Judge what `expert` says of any CLIPS program, and print each sentence that is false.

    python tests/judge_program.py rules.clp more.clp --input yes no

The program is run with a log. The log is explained, and asked about each fact that a rule asserts.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from judge import Judge
from watched import Watched, write

MOST_QUESTIONS = 12


def expert(*words, typed=""):
    command = [sys.executable, "-m", "expert", *map(str, words)]
    done = subprocess.run(command, input=typed, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def asserted_in(form):
    for item in (each for each in form if isinstance(each, list)):
        yield from item[1:] if item[:1] == ["assert"] else asserted_in(item)


def as_question(fact, is_template):
    """The constants of an asserted fact, up to the first field that is computed."""

    def is_constant(word):
        return isinstance(word, str) and not word.lstrip("$").startswith("?") and word != "="

    if is_template:
        return write([fact[0], *(slot for slot in fact[1:] if all(map(is_constant, slot)))])
    known = next((n for n, word in enumerate(fact) if not is_constant(word)), None)
    return write(fact if known is None else [*fact[:known], "$?"])


def questions_about(watched):
    """They are spread evenly over the program."""
    facts = [fact for rule in watched.rules for fact in asserted_in(rule.form)]
    is_template = {fact[0]: len(watched.open_pattern(fact[0])) == 1 for fact in facts}
    every = list(dict.fromkeys(as_question(fact, is_template[fact[0]]) for fact in facts))
    return every[:: -(-len(every) // MOST_QUESTIONS) or 1]


def judged(files, lines, flags):
    text = "\n".join(Path(each).read_text(errors="replace") for each in files)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "run.jsonl")
        expert("run", *files, "--log", log, *flags, typed="".join(f"{line}\n" for line in lines))
        whole = json.loads(expert("explain", log, "--number", 1, *flags, "--json"))
        calls = json.loads(log.read_text().splitlines()[-1]).get("calls") or ()
        draws = [each["result"] for each in calls if each["function"] == "random"]
        judge = Judge(Watched(text, [((), len(whole["fired"]))], lines, draws))
        judge.explanation(whole)
        for question in questions_about(judge.watched):
            asked = expert("explain", log, "--number", 1, *flags, "--json", "--why-not", question)
            judge.explanation(json.loads(asked) | {"not_fired": [], "too_early": []})
    return judge


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--input", nargs="*", default=[], help="the lines that a user types")
    parser.add_argument("--trust", action="store_true")
    arguments = parser.parse_args()
    result = judged(arguments.files, arguments.input, ["--trust"] * arguments.trust)
    for said, error in result.false:
        print(f"False ({error}): {said}")
    print(f"{result.checked.total()} checked, {len(result.false)} false: {dict(result.checked)}")
    sys.exit(bool(result.false))
