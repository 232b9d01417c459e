"""One CLIPS environment, spoken to in plain values.

This uses clipspy's C interface and not its classes, whose fact wrappers leak and whose
conversions cost more than a whole decision. CLIPS reports errors only as text, so the caller
reads `printed` and `failure` after each call.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from clips._clips import ffi, lib

from expert.language.values import Fact, Text, Value, fields

Pointer = Any
_FLOAT, _INTEGER, _SYMBOL, _STRING, _MULTIFIELD, _FACT, _INSTANCE, _INSTANCE_NAME = (
    *range(5),
    *range(6, 9),
)
_STREAMS = (b"stdout", b"stderr", b"stdwrn")
_ANY_TYPE = 0xFFFF
_MOST_PRINTED = 20_000  # pieces
_MOST_WORDS_KEPT = 2000


class Clips:
    def __init__(self) -> None:
        self.env = lib.CreateEnvironment()
        self.printed: list[tuple[bytes, bytes]] = []  # stream and text
        self.failure: BaseException | None = None  # what a Python function raised
        self.context = ffi.NULL  # of the Python function now running; it lies on the C stack
        self._callbacks: list[Pointer] = []
        self._builders: list[Pointer] = []
        self._shapes: dict[Pointer, tuple[str, tuple[str, ...] | None, list[bytes]]] = {}
        self._in, self._out = ffi.new("CLIPSValue *"), ffi.new("CLIPSValue *")
        self._slot, self._argument = ffi.new("CLIPSValue *"), ffi.new("UDFValue *")
        self._multifield = lib.CreateMultifieldBuilder(self.env, 16)
        self._known: dict[Value, Pointer] = {}  # integers and symbols, converted once
        self._keeper = self.arguments(())  # holds those, so that CLIPS does not free them
        self._scratch = self.arguments(())
        self._none = self.arguments(())
        self._finalizer = weakref.finalize(
            self, _destroy, self.env, self._builders, self._multifield
        )
        self._finalizer.atexit = False
        self._capture_output()

    def close(self) -> None:
        self._finalizer()

    def build(self, construct: str) -> bool:
        return bool(lib.Build(self.env, construct.encode()) == lib.BE_NO_ERROR)

    def arguments(self, values: Iterable[Value]) -> Pointer:
        """Values converted once, for any number of `call_with`."""
        builder = lib.CreateFunctionCallBuilder(self.env, 4)
        self._builders.append(builder)
        self._fill(lib.FCBAppend, builder, values)
        return builder

    def call_with(self, function: bytes, arguments: Pointer) -> None:
        lib.FCBCall(arguments, function, self._out)

    def call(self, function: bytes, values: Iterable[Value] = ()) -> None:
        builder = self._none
        if values:
            builder = self._scratch
            lib.FCBReset(builder)
            self._fill(lib.FCBAppend, builder, values)
        lib.FCBCall(builder, function, self._out)

    def found_facts(self, query: bytes) -> list[Pointer]:
        """The facts that a function without arguments returns."""
        if lib.FCBCall(self._none, query, self._out) != lib.FCBE_NO_ERROR:
            return []
        found = self._out.multifieldValue
        return [item.factValue for item in _contents(found)[0 : found.length]]

    def define(self, name: str, function: Callable[..., Value | None]) -> None:
        """Let rules call `function`. What it raises stops the run, and is kept in `failure`."""
        argument, read, false = self._argument, self._argument_value, lib.FalseSymbol(self.env)

        def callback(env: Pointer, context: Pointer, result: Pointer) -> None:
            try:
                result.lexemeValue = false
                self.context, values = context, []
                for _ in range(lib.UDFArgumentCount(context)):
                    if not lib.UDFNextArgument(context, _ANY_TYPE, argument):
                        return
                    values.append(read())
                if self.failure is None and (value := function(*values)) is not None:
                    result.value = self._to_clips(value).value
                    if type(value) is tuple:
                        result.begin, result.range = 0, len(value)
            except BaseException as error:
                self.failure = error
            if self.failure is not None:
                lib.UDFThrowError(context)

        pointer = self._callback("void(Environment *, UDFContext *, UDFValue *)", callback)
        label = ffi.new("char[]", name.encode())
        self._callbacks.append(label)
        lib.AddUDF(self.env, label, b"*", 0, 0xFFFF, ffi.NULL, pointer, label, ffi.NULL)

    def stack_address(self) -> int:
        return int(ffi.cast("uintptr_t", self.context))

    def reset(self) -> None:
        lib.Reset(self.env)

    def run(self, most: int) -> int:
        return lib.Run(self.env, most)  # type: ignore[no-any-return]

    def next_salience(self) -> int | None:
        activation = lib.GetNextActivation(self.env, ffi.NULL)
        return lib.ActivationGetSalience(activation) if activation else None

    def agenda(self) -> Iterator[str]:
        """The rules waiting to fire in the current module."""
        activation = ffi.NULL
        while activation := lib.GetNextActivation(self.env, activation):
            yield _text(lib.ActivationRuleName(activation))

    def enter(self, module: str) -> None:
        lib.SetCurrentModule(self.env, lib.FindDefmodule(self.env, module.encode()))

    def run_again(self, module: str, rules: Iterable[str]) -> None:
        """Fire these rules, and no others, on all that matches them now."""
        self.enter(module)
        lib.ClearFocusStack(self.env)
        lib.DeleteAllActivations(lib.GetCurrentModule(self.env))
        for rule in rules:
            lib.Refresh(lib.FindDefrule(self.env, rule.encode()))
        lib.Focus(lib.GetCurrentModule(self.env))
        lib.Run(self.env, -1)

    def facts(self, after: Pointer = ffi.NULL) -> Iterator[Pointer]:
        while after := lib.GetNextFact(self.env, after):
            yield after

    hold = staticmethod(lib.RetainFact)
    release = staticmethod(lib.ReleaseFact)
    exists = staticmethod(lib.FactExistp)

    def read_fact(self, pointer: Pointer) -> Fact:
        template = lib.FactDeftemplate(pointer)
        if template not in self._shapes:
            self._shapes[template] = self._shape(template)
        relation, slots, names = self._shapes[template]
        cell, values = self._slot, []
        for name in names:
            lib.GetFactSlot(pointer, name, cell)
            is_integer = cell.header.type == _INTEGER
            values.append(
                cell.integerValue.contents if is_integer else self._to_python(cell, False)
            )
        return Fact(relation, slots, values[0] if slots is None else tuple(values))  # type: ignore[arg-type]

    def _shape(self, template: Pointer) -> tuple[str, tuple[str, ...] | None, list[bytes]]:
        relation = _text(lib.DeftemplateName(template))
        if lib.ImpliedDeftemplate(template):
            return relation, None, [b"implied"]
        lib.DeftemplateSlotNames(template, self._slot)
        names = self._slot.multifieldValue
        slots = tuple(
            _text(each.lexemeValue.contents) for each in _contents(names)[0 : names.length]
        )
        return relation, slots, [slot.encode() for slot in slots]

    def _fill(self, append: Any, builder: Pointer, values: Iterable[Value]) -> None:
        known, last, cell = self._known.get, None, None
        for value in values:
            if value is not last:
                kind, last = type(value), value
                cell = ((kind is int or kind is str) and known(value)) or self._to_clips(value)
            append(builder, cell)

    def _to_clips(self, value: Value) -> Pointer:
        if type(value) is tuple:
            self._fill(lib.MBAppend, self._multifield, fields(value))
            self._in.multifieldValue = lib.MBCreate(self._multifield)
            return self._in
        is_word = type(value) is int or type(value) is str
        keep = is_word and len(self._known) < _MOST_WORDS_KEPT and value not in self._known
        cell = ffi.new("CLIPSValue *") if keep else self._in
        if type(value) is int:
            cell.integerValue = lib.CreateInteger(self.env, value)
        elif isinstance(value, str):
            create = lib.CreateString if type(value) is Text else lib.CreateSymbol
            cell.lexemeValue = create(self.env, value.encode())
        else:
            cell.floatValue = lib.CreateFloat(self.env, value)
        if keep:
            lib.FCBAppend(self._keeper, cell)
            self._known[value] = cell
        return cell

    def _argument_value(self) -> Value:
        cell = self._argument
        kind = cell.header.type
        if kind == _SYMBOL:
            return _text(cell.lexemeValue.contents)
        if kind != _MULTIFIELD:
            return self._to_python(cell, True)
        if not cell.range:
            return ()
        items = _contents(cell.multifieldValue)[cell.begin : cell.begin + cell.range]
        return tuple([self._to_python(item, True) for item in items])

    def _to_python(self, cell: Pointer, follow: bool) -> Value:
        """`follow` reads the fact behind an address. Facts may point at each other in a ring."""
        kind = cell.header.type
        if kind == _INTEGER:
            return cell.integerValue.contents  # type: ignore[no-any-return]
        if kind == _SYMBOL:
            return _text(cell.lexemeValue.contents)
        if kind == _MULTIFIELD:
            items = _contents(cell.multifieldValue)[0 : cell.multifieldValue.length]
            return tuple([self._to_python(item, follow) for item in items])
        if kind == _STRING:
            return Text(_text(cell.lexemeValue.contents))
        if kind == _FLOAT:
            return cell.floatValue.contents  # type: ignore[no-any-return]
        if kind == _FACT:
            readable = follow and lib.FactExistp(cell.factValue)
            return self.read_fact(cell.factValue) if readable else "<Fact>"
        if kind == _INSTANCE_NAME:
            return _text(cell.lexemeValue.contents)
        return "<Instance>" if kind == _INSTANCE else "nil"

    def _callback(self, signature: str, function: Callable[..., object]) -> Pointer:
        def interrupted(kind: object, error: BaseException, traceback: object) -> None:
            self.failure = error

        self._callbacks.append(ffi.callback(signature, function, onerror=interrupted))
        return self._callbacks[-1]

    def _capture_output(self) -> None:
        printed = self.printed

        def wants(env: Pointer, stream: Pointer, context: Pointer) -> bool:
            return ffi.string(stream) in _STREAMS

        def write(env: Pointer, stream: Pointer, text: Pointer, context: Pointer) -> None:
            name = ffi.string(stream)
            if len(printed) < _MOST_PRINTED * (1 if name == b"stdout" else 2):
                printed.append((name, ffi.string(text, 1000)))

        query = self._callback("bool(Environment *, const char *, void *)", wants)
        writer = self._callback("void(Environment *, const char *, const char *, void *)", write)
        lib.AddRouter(self.env, b"expert", 50, query, writer, *[ffi.NULL] * 4)


def _text(characters: Pointer) -> str:
    return ffi.string(characters).decode(errors="replace")  # type: ignore[no-any-return]


def _contents(multifield: Pointer) -> Pointer:
    """The header declares an array of one, which cffi would hold us to."""
    return multifield.contents + 0


def _destroy(env: Pointer, builders: list[Pointer], multifield: Pointer) -> None:
    for builder in builders:
        lib.FCBDispose(builder)
    lib.MBDispose(multifield)
    lib.DestroyEnvironment(env)
