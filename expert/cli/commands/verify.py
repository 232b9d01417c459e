"""`expert verify`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from expert.cli import options
from expert.cli.options import AgentWords, Csv, Game, Json, Limit, Samples, Seed, Trust, Watch
from expert.cli.outputs import optional_output
from expert.cli.printing.output import print_json, print_line, print_table, progress, warn
from expert.cli.watch import run_or_watch
from expert.support.errors import UsageError
from expert.support.text import command_line, count

if TYPE_CHECKING:
    from expert.tools.entrants import Submission
    from expert.tools.verify import Report

_MAX_SHOWN = 3
_MAX_CHANGES_SHOWN = 15


def verify(
    game: Game,
    agent: AgentWords = None,
    compare: Annotated[
        str | None,
        options.other_agent("List the positions in which this agent plays differently."),
    ] = None,
    samples: Samples = 200,
    teacher: Annotated[
        str | None,
        options.other_agent("Let this agent judge the positions that are too hard to solve."),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            min=1, help="The time limit for sampling.  [default: 0.3 per position, and at least 20]"
        ),
    ] = None,
    exhaustive_up_to: Annotated[
        int, typer.Option(min=0, help="Check every position if the game has at most this many.")
    ] = 20_000,
    save_cases: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the mistakes as a cases file.")
    ] = None,
    csv: Csv = None,
    everything: Annotated[bool, typer.Option("--all", help="List every mistake.")] = False,
    seed: Seed = 0,
    json: Json = False,
    watch: Watch = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Compare an agent's moves with the solver's.

    In a small game, this proves that the agent never loses, or shows how to beat it. In a large
    game, it checks a sample of positions. If --agent is a folder, each rule file in it gets a row.

    Examples:
      expert verify tictactoe --agent classic
      expert verify tictactoe --agent mine.clp --compare classic --watch
      expert verify tictactoe --agent submissions/ --csv marks.csv
      expert verify quarto --agent risky --teacher alphabeta:depth=4 --seconds 30
    """
    from expert.games.load_game import load_game
    from expert.play.advisors import load_oracle
    from expert.tools.cases.files import SUFFIX, write_mistakes
    from expert.tools.entrants import load_entrants, names_a_folder
    from expert.tools.outputs import write_rows
    from expert.tools.verify import AnswerKey, run, run_folder, table_row

    load_options = options.loading(limit, trust)
    loaded_game = load_game(game)
    spec = agent or loaded_game.default_agent
    is_folder = names_a_folder(spec)
    if is_folder and (compare or save_cases):
        raise UsageError("--compare and --save-cases take one agent, not a folder")
    if watch and save_cases:
        raise UsageError("--save-cases writes its file once, so it cannot be used with --watch")
    table_out = optional_output(csv, "verify table")
    cases_out = optional_output(save_cases, "file of cases from verify")
    estimator = options.open_agent(loaded_game, teacher, load_options, seed) if teacher else None
    oracle = load_oracle(loaded_game)
    with progress("listing positions") as bar:
        key = AnswerKey(
            loaded_game,
            oracle,
            most_exhaustive=exhaustive_up_to,
            samples=samples,
            seed=seed,
            teacher=estimator,
            seconds=seconds,
            progress=bar,
        )

    def verify_agent() -> bool:
        with (
            options.checked_agent(game, spec, load_options, seed) as player,
            progress("verifying") as bar,
        ):
            other = (
                options.open_agent(player.game, compare, load_options, seed) if compare else None
            )
            report = run(player, key, earlier=other, progress=bar)
        for warning in report.warnings:
            warn(warning)
        try:
            if json:
                print_json(report.as_json())
            else:
                _print_report(report, ["expert", "explain", game], seed, everything)
        finally:  # A closed pipe must not cost the files.
            save(report)
        return report.faultless

    def save(report: "Report") -> None:
        if table_out:
            write_rows(table_out, [table_row(spec, report)])
        if cases_out and report.mistakes:
            written = write_mistakes(cases_out, game, report.agent, report.mistakes)
            print_line(f"Wrote {count(written, 'case')} to {cases_out.path}.", stderr=True)
            if not cases_out.path.name.endswith(SUFFIX):
                warn(f"in a folder, expert test finds only the files named *{SUFFIX}")
        elif save_cases:
            warn(f"there is no mistake to write to {save_cases}")

    def verify_folder() -> bool:
        entrants = load_entrants(loaded_game, [spec], load_options, keep_broken=True, seed=seed)
        marked: list[Submission[Report]] = []
        try:
            with progress("verifying") as bar:
                for submission in run_folder(entrants, key, bar):
                    marked.append(submission)  # Ctrl-C must keep those so far.
        finally:
            rows = [table_row(each.entrant.name, each.result, each.error) for each in marked]
            try:
                if json:
                    print_json({"agents": rows})
                else:
                    _print_submissions(marked)
            finally:
                if table_out and rows:  # An empty table must not replace an earlier one.
                    write_rows(table_out, rows)
        return all(each.result and not each.result.mistakes for each in marked)

    run_or_watch(verify_folder if is_folder else verify_agent, watch)


def _print_report(report: "Report", explain: list[str], seed: int, everything: bool) -> None:
    from expert.tools.mistakes import by_cause, up_to_symmetry

    for number, sentence in enumerate(report.sentences(report.agent)):
        print_line(
            (sentence, "bold green" if sentence.startswith("Proved") else "" if number else "bold")
        )
    for defeat in report.defeats:
        print_line((str(defeat), "red"))
    for blame, mistakes in by_cause(report.mistakes):
        distinct = up_to_symmetry(mistakes)
        print_line("\n", (blame, "bold cyan"), f"  {count(len(mistakes), 'mistake')}", end="")
        print_line(f", {len(distinct)} up to symmetry")
        for mistake in distinct[: None if everything else _MAX_SHOWN]:
            after = f" after {' '.join(mistake.after)}" if mistake.after else ""
            print_line(f"  {mistake.position}{after}  {mistake.harm}")
        words = [*explain, distinct[0].position, "--agent", report.agent]
        words += ["--why-not", distinct[0].best[0], *(["--seed", str(seed)] if seed else [])]
        print_line(("  " + command_line(words), "dim"))
    if report.changes is not None:
        _print_changes(report, everything)


def _print_changes(report: "Report", everything: bool) -> None:
    order = ("worse", "better", "same")
    changes = sorted(report.changes or (), key=lambda change: order.index(change.effect))
    effects: Counter[str] = Counter(change.effect for change in changes)
    summary = ", ".join(f"{effects[effect]:,} {effect}" for effect in order)
    print_line("\n", (f"The move changed in {count(len(changes), 'position')}: {summary}.", "bold"))
    shown = changes[: None if everything else _MAX_CHANGES_SHOWN]
    if shown:
        rows = [[c.position, " ".join(c.before), " ".join(c.after), c.effect] for c in shown]
        print_table(["position", "before", "after", "effect"], rows, left=(0, 1, 2, 3))
    if len(shown) < len(changes):
        print_line((f"and {len(changes) - len(shown):,} more; --all shows them", "dim"))


def _print_submissions(submissions: list["Submission[Report]"]) -> None:
    answers = {True: "yes", False: "no", None: "unknown"}
    rows = []
    for each in submissions:
        name = each.entrant.name
        if report := each.result:
            optimal = f"{report.optimal}/{report.positions}"
            if report.estimated:
                optimal += f" ({report.estimated} estimated)"
            rows.append([name, optimal, str(len(report.mistakes)), answers[report.never_loses], ""])
        else:
            rows.append([name, "", "", "", each.error or ""])
    print_table(["agent", "optimal", "mistakes", "never loses", "error"], rows, left=(0, 3, 4))
