"""A Bridge behind the line protocol, for `expert serve`."""

import json
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from expert.bridge.bridge import Bridge
from expert.cli.line_protocol import answer_lines
from expert.cli.printing.output import print_faults
from expert.language.options import LoadOptions
from expert.play.load_agent import find_rules
from expert.support.errors import UsageError, described
from expert.support.files import decode_lines

_A_REQUEST = "a line is a JSON object with facts and moves"


class _Request(msgspec.Struct, forbid_unknown_fields=True):
    facts: list[Any] | dict[str, Any] = []
    moves: list[Any] | None = None
    fallback: Any = None
    seconds: float | None = None
    seed: int | None = None
    each: bool = False
    forget: bool = False
    id: Any = None


def serve_lines(
    files: Sequence[str],
    log: Path | None,
    results: Sequence[str],
    seed: int | None,
    options: LoadOptions,
) -> None:
    paths, values = find_rules(files, None)
    bridge = Bridge(
        paths,
        values=values,
        results=list(results),
        reload=True,
        seed="auto" if seed is None else seed,
        isolated=True,
        trust=options.trust,
        limits=options.limits,
        log=log,
    )
    with bridge:
        print_faults(bridge.warnings)
        answer_lines(partial(_answer, bridge), "JSON objects", _json_lines())


def _json_lines() -> Iterator[str]:
    """JSON is Unicode, so nothing is guessed, and a bad byte in UTF-8 spoils only its own line."""
    stream: Any = sys.stdin
    if not stream:
        return
    try:
        for line in decode_lines(stream.buffer, json.detect_encoding, "surrogateescape"):
            yield line.strip()
    except UnicodeDecodeError as error:  # In UTF-16, nothing tells where the next line begins.
        raise UsageError(f"standard input is not {error.encoding}: {error.reason}") from None


def _answer(bridge: Bridge, line: str) -> dict[str, object]:
    """No request may end the server, and every answer that can have its id does."""
    try:
        given = msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{_A_REQUEST}, in UTF-8: {error}") from None
    answer = {"id": given["id"]} if "id" in given else {}
    try:
        return answer | _decided(bridge, msgspec.convert(given, _Request))
    except msgspec.ValidationError as error:
        return answer | {"error": f"{_A_REQUEST}: {error}"}
    except RecursionError:
        return answer | {"error": "the facts or the moves are nested too deeply"}
    except Exception as error:
        return answer | {"error": described(error)}


def _decided(bridge: Bridge, asked: _Request) -> dict[str, object]:
    if asked.forget:
        bridge.forget()
    result = bridge.decide(
        asked.facts,
        asked.moves,
        fallback=asked.fallback,
        seconds=asked.seconds,
        seed=asked.seed,
        each=asked.each,
    )
    fields = ("move", "best", "spoke", "facts", "output", "warnings", "timed_out")
    chosen = {_as_key(move): priority for move, priority in result.chosen.items()}
    answer = {name: getattr(result, name) for name in fields} | {"chosen": chosen}
    # JSON has no infinite number, and msgspec writes null for one.
    return msgspec.json.decode(msgspec.json.encode(answer), type=dict[str, object])


def _as_key(move: Any) -> str:
    """The keys of a JSON object are strings, so any other move is written as JSON."""
    return move if isinstance(move, str) else msgspec.json.encode(move).decode()
