"""Check a program with our lint, and give CLIPS the last word on whether it loads.

CLIPS builds each construct in a worker, with every unsafe function replaced by one that does
nothing. An error that it does not confirm is dropped or becomes a warning, and a refusal that the
lint missed is added.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from expert.engine.clips.failures import refusal
from expert.language import load_program
from expert.language.builtins import REFUSED
from expert.language.directives import directives
from expert.language.host import Host
from expert.language.options import DEFAULT_OPTIONS, LoadOptions
from expert.language.program import Program
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node, Source
from expert.language.usage import Construct
from expert.language.verbs import VERBS
from expert.process.workers import WorkerDied, WorkerPool
from expert.support.diagnostics import Diagnostic

# CLIPS knows nothing of these, or only through us.
_OUR_OWN = {"unsafe-call", "bad-include", "bad-directive", "look-ahead"}
# Where CLIPS takes the construct, these are still likely to fail when it runs.
_STILL_SUSPECT = {"wrong-type", "argument-count", "unknown-slot", "duplicate-slot", "syntax"}
_STILL_SUSPECT |= {"unknown-global"}
_SKIPPED = ""  # What `refusals` gives for a construct on which CLIPS has no verdict.


def check(
    user_sources: Sequence[Source],
    host: Host | None = None,
    options: LoadOptions = DEFAULT_OPTIONS,
    pool: WorkerPool | None = None,
) -> tuple[Program, list[Diagnostic]]:
    """Find all the faults. CLIPS builds the constructs in a worker of `pool`, or in a new one."""
    program, faults = load_program.read(user_sources, host, options)
    faults = _reconciled(program, faults, options, pool)
    for part in program.other_parts:
        faults += check(user_sources, host, options._replace(part=part), pool)[1]
    return program, load_program.tidy(program, faults)


def load(
    user_sources: Sequence[Source],
    host: Host,
    options: LoadOptions = DEFAULT_OPTIONS,
) -> Program:
    """Raise the errors, and keep the warnings with the program.

    CLIPS is asked only if the lint finds errors. Otherwise it has its say as the engine starts.
    A bridge would not load a batch file until it decides, so CLIPS is asked about that now.
    """
    program, faults = load_program.read(user_sources, host, options)
    is_suspect = any(fault.severity == "error" and fault.code not in _OUR_OWN for fault in faults)
    if is_suspect or (program.script and not host.is_program):
        faults = _reconciled(program, faults, options, None)
    for part in program.other_parts:
        faults += load(user_sources, host, options._replace(part=part)).warnings
    return load_program.accepted(program, faults)


def _reconciled(
    program: Program, faults: list[Diagnostic], options: LoadOptions, pool: WorkerPool | None
) -> list[Diagnostic]:
    refused, died = _refused(program, options, pool)
    by_construct = _by_construct(program, faults)
    result = [*by_construct[None], *died]
    broken = set(program.broken_names)
    for each in program.constructs:
        lint_errors = by_construct[each]
        printed = refused.get(each)
        if each.is_command:  # CLIPS has its say when the command runs.
            result += (
                fault if fault.code in _OUR_OWN else fault.as_warning() for fault in lint_errors
            )
            continue
        if printed is None:
            result += filter(None, map(_if_it_loads, lint_errors))
            continue
        result += lint_errors
        is_explained = any(f.severity == "error" and f.code not in _OUR_OWN for f in lint_errors)
        words = {each.module, *(bare(node.text) for node in each.node.walk())} - {each.name}
        if printed and not is_explained and broken.isdisjoint(words) and program.has_includes:
            if not program.needs_game(each):
                result.append(refusal(each, printed))
            elif each.node.source.shipped:
                result.append(_missing_game(program))
        if each.kind not in ("defrule", "deffacts", "definstances"):
            broken |= {each.name, *(item.text for item in each.node.items if item.kind == "global")}
    return result


def _missing_game(program: Program) -> Diagnostic:
    """The fault of a shipped library is reported in the user's file, at its first include."""
    spans = (
        (user_source, span)
        for user_source in program.user_sources
        for _, *span in directives(user_source, "include")
    )
    source, (start, end) = next(spans, (program.user_sources[0], (0, 0)))
    message = "the shipped rules need the facts of a game"
    return source.fault(start, end, "bad-include", message, "pass --game")


def _if_it_loads(fault: Diagnostic) -> Diagnostic | None:
    if fault.severity == "warning" or fault.code in _OUR_OWN:
        return fault
    return fault.as_warning() if fault.code in _STILL_SUSPECT else None


def _by_construct(
    program: Program, faults: list[Diagnostic]
) -> dict[Construct | None, list[Diagnostic]]:
    def place(node: Node, offset: int) -> tuple[str, int, int]:
        return node.source.name, *node.source.locate(offset)

    constructs = sorted(program.constructs, key=lambda each: place(each.node, each.node.start))
    starts = [place(each.node, each.node.start) for each in constructs]
    found: dict[Construct | None, list[Diagnostic]] = defaultdict(list)
    for fault in faults:
        at = fault.file, fault.line, fault.column
        index = bisect_right(starts, at) - 1
        is_inside = index >= 0 and at < place(constructs[index].node, constructs[index].node.end)
        found[constructs[index] if is_inside else None].append(fault)
    return found


def _refused(
    program: Program, options: LoadOptions, pool: WorkerPool | None
) -> tuple[dict[Construct, str], list[Diagnostic]]:
    """The constructs that CLIPS did not take, and the error if one of them killed the worker."""
    steps: list[Construct | None] = [each for each in program.constructs if not each.is_command]
    if not program.host and any(
        node.head == "clear" for node in program.commands
    ):  # Such a file is run at the CLIPS prompt, where (clear) starts afresh.
        order = {source: index for index, source in enumerate(program.sources)}
        nodes: dict[Node, Construct | None] = {each.node: each for each in program.constructs}
        nodes |= dict.fromkeys(node for node in program.commands if node.head == "clear")
        steps = [nodes[n] for n in sorted(nodes, key=lambda n: (order[n.source], n.start))]
    texts = [(each.module, _harmless(program, each)) if each else ("", "") for each in steps]
    functions = [f"expert-{verb}" for verb in VERBS] + [
        *(program.host.functions if program.host else ())
    ]
    limits = options.limits
    worker = pool or WorkerPool()
    try:
        found = worker.call(_build, texts, functions, limits.seconds, memory_mb=limits.memory_mb)
    except WorkerDied as death:
        culprit = steps[int(death.step)] if death.step else None
        if not culprit:
            raise
        cause = {
            "time": f"runs past the limit, seconds={limits.seconds:g}",
            "crash": "crashes CLIPS",
        }
        problem = cause.get(death.cause, f"grows past the limit, memory_mb={limits.memory_mb}")
        node = culprit.node.items[0]
        error = node.source.fault(node.start, node.end, "refused", f"loading this {problem}")
        return dict.fromkeys(program.constructs, _SKIPPED), [error]
    finally:
        if not pool:
            worker.close()
    return {each: text for index, text in found.items() if (each := steps[index])}, []


def _build(texts: list[tuple[str, str]], functions: list[str], seconds: float) -> dict[int, str]:
    from expert.engine.clips.refusals import refusals  # Only the worker loads CLIPS.

    return refusals(texts, functions, seconds)


def _harmless(program: Program, construct: Construct) -> str:
    """The construct's text, in which every word that names an unsafe function is renamed.

    Loading runs code, and whether a word is a call depends on what has loaded. So all are renamed
    alike, and slots and relations of such a name still agree with each other.
    """
    verbs = {c.items[0] for c in construct.calls if c.head in VERBS and program.has_our(c.head)}
    node = construct.node
    edits = list[tuple[int, int, str]]()
    kept = set[Node]()
    for each in node.walk():
        name = each.text.rpartition(":")[2] if each.kind == "symbol" or each.variable else ""
        if each.head == "create-accessor":  # Here `read` is a keyword.
            kept.update(each.arguments)
        elif each.head == "with-open-file" and each.arguments and each.items[1].is_form:
            kept.add(each.items[0])  # Its first argument is a list, and no call.
            edits.append((each.items[0].start, each.items[1].start + 1, "progn (progn "))
        elif each in verbs or (name in REFUSED and each not in kept):
            edits.append((each.end - len(name), each.end, f"expert-{name}"))
    if program.has_prelude and (construct.kind, construct.name) == ("defmodule", "MAIN"):
        edits.append((node.end - 1, node.end, " (export ?ALL))"))
    parts = list[str]()
    position = node.start
    for start, end, text in sorted(edits):
        parts += node.source.text[position:start], text
        position = end
    return "".join([*parts, node.source.text[position : node.end]])
