"""`expert test`."""

from contextlib import closing
from typing import Annotated

import typer

from expert.cli import options
from expert.cli.options import Json, Limit, Seed, Trust, Watch
from expert.cli.printing.output import print_faults, print_json, print_line, warn
from expert.cli.watch import run_or_watch


def test(
    places: Annotated[
        list[str] | None,
        typer.Argument(help="Cases files, rule files, folders or shipped games.  [default: .]"),
    ] = None,
    agent: Annotated[
        str | None,
        options.agent_option("Test this agent.  [default: the one that each file names]"),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Explain every failure, not only the first.")
    ] = False,
    bridge: options.BridgeName = None,
    seed: Seed = 0,
    json: Json = False,
    watch: Watch = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Run the test cases in *.cases.yaml files.

    It explains the first failure, and lists the rules that never fired.

    Examples:
      expert test
      expert test mine.cases.yaml --watch
      expert test mistakes.cases.yaml --agent perfect
    """
    from expert.cli.printing.explanations import case_as_json, print_explanation
    from expert.tools.cases.files import find_cases
    from expert.tools.cases.suite import load_suite

    def job() -> bool:
        results = []
        never_fired = {}
        explained = False
        host = options.callables_of(bridge)
        for path in find_cases(places or ["."]):
            suite = load_suite(path, options.loading(limit, trust), agent, seed, host)
            print_faults(suite.warnings)
            with closing(suite):
                ran = [suite.run(index) for index in range(len(suite.cases))]
            results += ran
            never_fired[suite.file.name] = suite.never_fired
            for index, result in enumerate(() if json else ran):
                for warning in result.warnings:
                    warn(f"{result.file}:{result.line}: {warning}")
                if result.explanation:
                    print_line((f"FAILED {result.file}:{result.line}  {result.name}", "bold red"))
                    print_line("\n".join(f"  {failure}" for failure in result.failures))
                    if everything or not explained:
                        print_line()
                        print_explanation(*suite.board_of(index), result.explanation)
                        print_line()
                    explained = True
        failed = sum(bool(result.failures) for result in results)
        passed = len(results) - failed
        if json:
            cases = list(map(case_as_json, results))
            print_json(
                {"passed": passed, "failed": failed, "cases": cases, "never_fired": never_fired}
            )
            return not failed
        for file, rules in never_fired.items():
            if rules:
                print_line((f"Never fired in {file}: ", "yellow"), ", ".join(rules))
        if failed > 1 and not everything:
            print_line(("--all explains every failure.", "dim"))
        print_line((f"{passed} passed, {failed} failed.", "bold red" if failed else "bold green"))
        return not failed

    run_or_watch(job, watch)
