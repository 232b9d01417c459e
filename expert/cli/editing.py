"""`expert new`, `expert check` and `expert test`."""

from pathlib import Path
from typing import Annotated

import typer

from expert.cli import options, watching
from expert.cli.options import AgentWords, Game, Json, Limit, Seed, Trust, Watch
from expert.cli.output import say, say_json, warn
from expert.wording import count


def new(
    game: Game,
    file: Annotated[Path, typer.Argument(help="The rule file to write.")] = Path("mine.clp"),
    model: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Copy this shipped rule base.")
    ] = None,
) -> None:
    """Start a rule base, with a cases file beside it. Never overwrites.

    Examples:
      expert new quarto mine.clp
      expert new tictactoe mine.clp --from classic
    """
    from shlex import join

    from expert.lab.starting import start_rule_base

    rules, cases = start_rule_base(game, file, model)
    say(f"Wrote {rules} and {cases}. Next:")
    say("  ", join(["expert", "explain", game, "start", "--agent", str(rules), "--watch"]))
    say("  ", join(["expert", "test", str(cases)]))


def check(
    files: Annotated[list[Path], typer.Argument(help="Rule files, or folders of them.")],
    game: Annotated[
        str | None, typer.Option(help="Know this game's facts, and judge as expert loads.")
    ] = None,
    together: Annotated[
        bool, typer.Option("--together", help="The files are one program, in this order.")
    ] = False,
    json: Json = False,
    watch: Watch = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Find the mistakes in CLIPS files, without running anything in them.

    A comment such as `; noqa: never-asserted` silences a warning on its line.

    Examples:
      expert check mine.clp --game tictactoe
      expert check templates.clp rules.clp --together
    """
    from expert.lab.checking import check_files

    def job() -> bool:
        checked, faults = check_files(files, game, together, options.loading(limit, trust))
        if json:
            say_json({"diagnostics": faults})
            return not faults
        for fault in faults:
            heading, _, rest = str(fault).partition("\n")
            say(
                (heading, "bold red" if fault.severity == "error" else "bold yellow"), f"\n{rest}\n"
            )
        errors = sum(fault.severity == "error" for fault in faults)
        found = f"{count(errors, 'error')} and {count(len(faults) - errors, 'warning')}"
        say(f"{found if faults else 'No faults'} in {count(checked, 'file')}.")
        return not faults

    watching.run(job, watch)


def test(
    places: Annotated[
        list[str] | None,
        typer.Argument(help="Cases files, rule files, folders or shipped games.  [default: .]"),
    ] = None,
    agent: AgentWords = None,
    seed: Seed = 0,
    json: Json = False,
    watch: Watch = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Run the cases in *.cases.yaml files, and list the rules that never fired.

    Examples:
      expert test
      expert test mine.cases.yaml --watch
      expert test mistakes.cases.yaml --agent perfect
    """
    from expert.cli.explanations import say_explanation
    from expert.lab.cases import Suite, find_cases

    def job() -> bool:
        results, never_fired = [], {}
        for path in find_cases(places or ["."]):
            suite = Suite(path, options.loading(limit, trust), agent, seed)
            for warning in suite.agent.warnings:
                warn(str(warning), label=False)
            with suite.agent.open():
                ran = [suite.run(index) for index in range(len(suite.cases))]
            results += ran
            never_fired[suite.file.name] = suite.never_fired
            for result, state in zip(() if json else ran, suite.states):
                if result.failures:
                    say((f"FAILED {result.file}:{result.line}  {result.name}", "bold red"))
                    say(*(f"  {failure}\n" for failure in result.failures))
                if result.explanation:
                    say_explanation(suite.game, state, result.explanation)
                    say()
        failed = sum(bool(result.failures) for result in results)
        passed = len(results) - failed
        if json:
            say_json(
                {"passed": passed, "failed": failed, "cases": results, "never_fired": never_fired}
            )
            return not failed
        for file, rules in never_fired.items():
            if rules:
                say((f"Never fired in {file}: ", "yellow"), ", ".join(rules))
        say((f"{passed} passed, {failed} failed.", "bold red" if failed else "bold green"))
        return not failed

    watching.run(job, watch)
