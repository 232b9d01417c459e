"""Check rule files, and the agent, game and cases files that name them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from expert.engine.checking import check, load
from expert.games.game import Game
from expert.games.load_game import load_game, shipped_games
from expert.games.python_games import sample_states
from expert.language.batch import has_loads
from expert.language.host import Host
from expert.language.options import DISK, LoadOptions
from expert.language.program import Program
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import BATCH_SUFFIXES, Source
from expert.log.replay import with_edit
from expert.play.agent import Agent
from expert.play.agent_spec import read_agent_file
from expert.play.load_agent import plan_agent
from expert.play.rule_stage import host_of
from expert.process.workers import WorkerPool
from expert.support.diagnostics import Diagnostic
from expert.support.errors import CheckError, ConversionError, ExpertError, FileError
from expert.support.files import exists, is_folder, is_yaml, rule_files_in, shown
from expert.support.yamlfile import YamlFile
from expert.tools.bridge_hosts import FoundHost
from expert.tools.cases.files import CASES_FILE_VERSION
from expert.tools.cases.host_lookup import HostLookup
from expert.tools.cases.suite import load_suite

_GAME_KEYS = {"kind", "rows", "columns", "k", "gravity", "libraries"}


def check_files(
    targets: Sequence[Path],
    game: str | None,
    together: bool,
    options: LoadOptions,
    bridge: FoundHost,
) -> tuple[int, list[Diagnostic]]:
    """Return the number of files checked, and their diagnostics."""
    loaded = load_game(game) if game else None
    host = _sampled_host(loaded) if loaded else bridge.host
    paths = [
        path for place in targets for path in (_programs_in(place) if is_folder(place) else [place])
    ]
    nearby = HostLookup(Path.cwd(), options.trust)
    sources, faults = [], []
    with WorkerPool() as pool:
        for path in paths:
            try:
                source = options.read(path)
            except FileError as error:
                if len(paths) == 1 or not exists(path):
                    raise
                faults.append(Diagnostic(str(path), 1, 1, "unreadable", "error", error.message))
                continue
            if is_yaml(path.name):
                faults += _check_yaml(path, loaded, options, pool)
            else:
                sources.append(source)
        followed: set[Path] = set()  # A batch file has had these checked with the others.
        alone = [[each] for each in sorted(sources, key=lambda each: not each.is_batch)]
        for group in [sources] if together and sources else alone:
            if group[0].path and group[0].path.resolve() in followed:
                continue
            user_sources = (
                with_edit(bridge.user_sources, group[0])
                if bridge.user_sources and len(group) == 1
                else group
            )
            program, found = check(user_sources, host, options, pool)
            if any(map(program.needs_game, program.constructs)) and (
                tested := _tested_host(user_sources[-1], nearby)
            ):
                found = check(user_sources, tested, options, pool)[1]
            faults += found
            followed |= {each.path.resolve() for each in program.loaded.values() if each.path}
    return len(paths), list(dict.fromkeys(faults))


def _programs_in(folder: Path) -> list[Path]:
    """A script of Windows has the suffix of a batch file too, but loads nothing."""
    named = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() in BATCH_SUFFIXES)
    batches = []
    for path in named:
        with suppress(FileError):
            batches += [path] if has_loads(parse(DISK.read(path))[0]) else []
    return [*rule_files_in(folder, "**/*"), *batches]


def _sampled_host(game: Game[Any]) -> Host:
    """A game need not declare its facts, so a few random games show what they are called."""
    host = host_of(game)
    if game.declares_every_fact:
        return host
    encode = game.for_rules.fact_encoder(load([Source("<nothing>", "")], host), None)
    states = (s for s in sample_states(game) if game.moves(s) and not game.chance_outcomes(s))
    try:
        return host.replace(seen={fact.relation for state in states for fact in encode(state)})
    except ConversionError:  # Its facts need templates that only the rules declare.
        return host


def _tested_host(source: Source, nearby: HostLookup) -> Host | None:
    """The host that the file's cases name, unless that is Python which we may not run."""
    with suppress(ExpertError):
        context = source.path and nearby.tested(source.path.absolute())
        if context and not context.needs_trust:
            return context.host
    return None


def _check_yaml(
    path: Path, game: Game[Any] | None, options: LoadOptions, pool: WorkerPool
) -> list[Diagnostic]:
    """The keys say which kind of file it is."""
    try:
        keys = YamlFile(path, dict[str, Any], CASES_FILE_VERSION, options.limits).content.keys()
        if "cases" in keys or ".cases." in path.name:
            return _check_programs(load_suite(path, options).programs, options, pool)
        if keys & _GAME_KEYS or path.name.startswith("game."):
            defined_game = load_game(path)
            return (
                _check_rules(plan_agent(defined_game, None, options), options, pool)
                if defined_game.default_agent
                else []
            )
        games = [game] if game else _likely_games(path, options)
    except ExpertError as error:
        return _diagnostics(error, path)
    findings = []
    for each in games:
        try:
            findings.append(_check_rules(plan_agent(each, path, options), options, pool))
        except ExpertError as error:
            findings.append(_diagnostics(error, path))
    return min(findings, key=lambda found: (sum(f.severity == "error" for f in found), len(found)))


def _likely_games(path: Path, options: LoadOptions) -> list[Game[Any]]:
    """An agent file names no game. If none is beside it, try the shipped games."""
    if exists(path.with_name("game.yaml")):
        return [load_game(path.with_name("game.yaml"))]
    mapping = read_agent_file(path, options.limits).content.mapping
    if mapping:
        return [load_game("tictactoe" if "?row" in mapping.move else "connect4")]
    return [load_game(name) for name in reversed(shipped_games())]


def _check_rules(agent: Agent, options: LoadOptions, pool: WorkerPool) -> list[Diagnostic]:
    return _check_programs([stage.program for stage in agent.rule_stages], options, pool)


def _check_programs(
    programs: Sequence[Program], options: LoadOptions, pool: WorkerPool
) -> list[Diagnostic]:
    return [f for p in programs for f in check(p.user_sources, p.host, options, pool)[1]]


def _diagnostics(error: ExpertError, path: Path) -> list[Diagnostic]:
    if isinstance(error, CheckError):
        return list(error.diagnostics)
    message, _, hint = error.message.partition("\n")
    file = error.file or shown(path)
    return [
        Diagnostic(
            file=file,
            line=error.line or 1,
            column=1,
            code="bad-file",
            severity="error",
            message=message,
            hint=hint.strip(),
        )
    ]
