"""CLIPS's C interface, used through plain Python values. No other module imports `clips`.

It calls that interface through clipspy's private cffi module, because clipspy's fact wrappers leak,
and its conversions cost more than a decision. So clipspy is held to version 1.0.
"""

import math
import os
import weakref
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import repeat
from types import TracebackType
from typing import Any
from weakref import ReferenceType

from clips import functions, routers
from clips._clips import ffi, lib
from msgspec import Struct

from expert.language.syntax.values import (
    Address,
    Fact,
    Infinity,
    Instance,
    InstanceName,
    Text,
    Value,
    fields,
)

Pointer = Any
FLOAT, INTEGER, SYMBOL, STRING, MULTIFIELD = range(5)
FACT, INSTANCE, INSTANCE_NAME = range(6, 9)
_ADDRESS, _ADDRESSES = ffi.typeof("uintptr_t"), ffi.typeof("uintptr_t *")
_ADDRESS_SIZE = ffi.sizeof(_ADDRESS)
_MOST_HELD = 5000
_LONGEST_HELD = 40
_FEW_VALUES = 10
_WORDS = frozenset((int, str))
receivers: dict[Pointer, ReferenceType[Any]] = {}  # The `Clips` of each environment.


def address_of(pointer: Pointer) -> int:
    return int(ffi.cast(_ADDRESS, pointer))


def cell_of(kind: str = "CLIPSValue") -> tuple[Pointer, Pointer]:
    """A new cell, and a view of it whose element 0 is the address of the value in it."""
    cell = ffi.new(f"{kind} *")
    return cell, ffi.cast(_ADDRESSES, ffi.addressof(cell, "value"))


def addresses_in(argument: Pointer) -> list[int]:
    """The addresses of the fields of a function's multifield argument."""
    first = ffi.cast(_ADDRESSES, argument.multifieldValue.contents + argument.begin)
    return ffi.unpack(first, argument.range)  # type: ignore[no-any-return]


def text_of(characters: Pointer) -> str:
    return ffi.string(characters).decode(errors="replace")  # type: ignore[no-any-return]


@lru_cache(maxsize=1000)
def _encoded(slots: tuple[str, ...]) -> list[bytes]:
    return [slot.encode() for slot in slots]


def _may_hold(value: Value) -> bool:
    """`gensym*` skips the symbols that exist, so holding one would change later decisions."""
    is_word = isinstance(value, str) and len(value) < _LONGEST_HELD and not value.startswith("gen")
    return is_word or type(value) is int


class FactPointer(Struct):
    """A fact in CLIPS, as the result of a function."""

    pointer: Pointer


class Reader(dict[int, Value]):
    """The Python value for each address."""

    def __init__(self, keeper: Pointer) -> None:
        self._keeper = keeper
        self._cell, self._address = cell_of()
        self._shapes: dict[Pointer, tuple[str, tuple[str, ...] | None, list[bytes]]] = {}
        self._classes: dict[Pointer, tuple[tuple[Value, ...], tuple[str, ...]]] = {}
        self._multifields: dict[bytes, tuple[Value, ...]] = {}
        self._in_fact = False
        self.last_facts: deque[int] = deque(maxlen=_FEW_VALUES)  # Their addresses.

    def __missing__(self, address: int) -> Value:
        cell = self._cell
        self._address[0] = address
        kind = cell.header.type
        value: Value
        if kind == MULTIFIELD:
            multifield = cell.multifieldValue
            return self.multifield(multifield, 0, multifield.length)
        if kind == FACT:  # Facts may point at each other in a ring, so follow one address only.
            if self._in_fact or not lib.FactExistp(cell.factValue):
                return Address(lib.FactIndex(cell.factValue))
            self.last_facts.append(address)
            return self.fact(cell.factValue)
        if kind == FLOAT:
            number: float = cell.floatValue.contents
            return number if math.isfinite(number) else Infinity(number)
        if kind == INTEGER:
            value = cell.integerValue.contents
        elif kind == SYMBOL:
            value = text_of(cell.lexemeValue.contents)
        elif kind == INSTANCE_NAME:
            value = InstanceName(text_of(cell.lexemeValue.contents))
        elif kind == STRING:
            value = Text(text_of(cell.lexemeValue.contents))
        elif kind == INSTANCE:
            name = lib.InstanceName(cell.instanceValue)  # A deleted instance has none.
            return f"<Instance-{text_of(name)}>" if name else "<Instance>"
        else:
            return "nil"
        if len(self) < _MOST_HELD and _may_hold(value):
            lib.FCBAppend(self._keeper, cell)
            self[address] = value
        return value

    def multifield(self, multifield: Pointer, begin: int, count: int) -> tuple[Value, ...]:
        """A board's slots are read again and again, so we remember the values for their bytes."""
        key = ffi.buffer(multifield.contents + begin, count * _ADDRESS_SIZE)[:]
        if (values := self._multifields.get(key)) is None:
            addresses = memoryview(key).cast("P").tolist()
            values = tuple(map(self.__getitem__, addresses))
            if all(map(self.__contains__, addresses)):
                if len(self._multifields) >= _MOST_HELD:
                    self._multifields.clear()
                self._multifields[key] = values
        return values

    def fact(self, pointer: Pointer) -> Fact:
        template = lib.FactDeftemplate(pointer)
        relation, slots, names = self._shapes.get(template) or self._shape(template)
        cell = self._cell
        address = self._address
        read_slot = lib.GetFactSlot
        values = []
        self._in_fact = True
        for name in names:
            read_slot(pointer, name, cell)
            values.append(self[address[0]])
        self._in_fact = False
        return tuple.__new__(Fact, (relation, slots, values[0] if slots is None else tuple(values)))

    def facts_of(self, template: Pointer, only: tuple[str, ...] | None = None) -> list[Fact]:
        """The facts have all their slots, or `only` these."""
        if not (pointer := lib.GetNextFactInTemplate(template, ffi.NULL)):
            return []
        relation, slots, names = self._shapes.get(template) or self._shape(template)
        if only is not None:
            slots = only
            names = _encoded(only)
        cell = self._cell
        address = self._address
        facts = []
        read_slot = lib.GetFactSlot
        following = lib.GetNextFactInTemplate
        new = tuple.__new__
        self._in_fact = True
        while pointer:
            values = []
            for name in names:
                read_slot(pointer, name, cell)
                values.append(self[address[0]])
            facts.append(
                new(Fact, (relation, slots, values[0] if slots is None else tuple(values)))
            )
            pointer = following(template, pointer)
        self._in_fact = False
        return facts

    def instance(self, pointer: Pointer) -> Instance:
        kind = lib.InstanceClass(pointer)
        cell = self._cell
        address = self._address
        if kind not in self._classes:
            lib.ClassSuperclasses(kind, cell, True)
            classes = (text_of(lib.DefclassName(kind)), *fields(self[address[0]]))
            lib.ClassSlots(kind, cell, True)
            self._classes[kind] = classes, tuple(map(str, fields(self[address[0]])))
        classes, slots = self._classes[kind]
        values: list[Value] = [InstanceName(text_of(lib.InstanceName(pointer))), classes]
        for slot in slots:
            lib.DirectGetSlot(pointer, slot.encode(), cell)
            values.append(self[address[0]])
        return Instance("object", ("name", "is-a", *slots), tuple(values))

    def _shape(self, template: Pointer) -> tuple[str, tuple[str, ...] | None, list[bytes]]:
        relation = text_of(lib.DeftemplateName(template))
        if lib.ImpliedDeftemplate(template):
            self._shapes[template] = relation, None, [b"implied"]
        else:
            lib.DeftemplateSlotNames(template, self._cell)
            slots = tuple(map(str, fields(self[self._address[0]])))
            self._shapes[template] = relation, slots, _encoded(slots)
        return self._shapes[template]


class Writer(dict[Value, Pointer]):
    """A cell for each integer and symbol."""

    def __init__(self, env: Pointer, keeper: Pointer, multifield_builder: Pointer) -> None:
        self._env = env
        self._keeper = keeper
        self._multifield = multifield_builder
        self._cell = ffi.new("CLIPSValue *")
        self._strings: dict[Value, Pointer] = {}  # In Python, a string equals its symbol.

    def __missing__(self, value: Value) -> Pointer:
        return self._word(value, self)

    def fill(self, append: Callable[..., None], builder: Pointer, values: Sequence[Value]) -> None:
        if len(values) > _FEW_VALUES and _WORDS.issuperset(map(type, values)):
            deque(map(append, repeat(builder), map(self.__getitem__, values)), 0)  # It runs in C.
            return
        strings = self._strings.get
        last = None
        cell = None
        for value in values:
            if (kind := type(value)) is str or kind is int:
                cell = self[value]
            elif value is not last:
                cell = (kind is Text and strings(value)) or self.cell(value)
            append(builder, cell)
            last = value

    def cell(self, value: Any) -> Pointer:
        """A cell that holds the value. It is valid until the next conversion."""
        kind = type(value)
        cell = self._cell
        if kind in _WORDS:
            return self[value]
        if kind is tuple:
            self.fill(lib.MBAppend, self._multifield, value)
            cell.multifieldValue = lib.MBCreate(self._multifield)
        elif kind is Text:
            return self._strings.get(value) or self._word(value, self._strings)
        elif kind is InstanceName:
            cell.lexemeValue = lib.CreateInstanceName(self._env, value.encode())
        elif isinstance(value, str):
            return self["".join(value)]
        elif kind is FactPointer:
            cell.factValue = value.pointer
        elif isinstance(value, Fact):  # A fact of another run has no address in this one.
            return self.cell(Text(value))
        else:
            cell.floatValue = lib.CreateFloat(self._env, value)
        return cell

    def _word(self, value: Any, known: dict[Value, Pointer]) -> Pointer:
        hold = len(known) < _MOST_HELD and _may_hold(value)
        cell = ffi.new("CLIPSValue *") if hold else self._cell
        if type(value) is int:
            cell.integerValue = lib.CreateInteger(self._env, value)
        else:
            create = lib.CreateString if type(value) is Text else lib.CreateSymbol
            cell.lexemeValue = create(self._env, value.encode())
        if hold:
            lib.FCBAppend(self._keeper, cell)
            known[value] = cell
        return cell


def _entry_point(function: Callable[..., object]) -> None:
    ffi.def_extern(onerror=_keep_failure)(function)


def _keep_failure(kind: object, error: BaseException, traceback: TracebackType | None) -> None:
    """An exception cannot pass through C. This one is usually a Ctrl-C."""
    found = traceback and receivers.get(traceback.tb_frame.f_locals["env"])
    if not found or not (receiver := found()):
        raise error
    receiver.failure = error


@_entry_point
def python_function(env: Pointer, context: Pointer, result: Pointer) -> None:
    if (found := receivers.get(env)) is None:
        functions.python_function(env, context, result)
    elif receiver := found():
        receiver.on_call(context, result)


@_entry_point
def query_function(env: Pointer, stream: Pointer, context: Pointer) -> bool:
    if (found := receivers.get(env)) is None:
        return bool(routers.query_function(env, stream, context))
    if context:  # Only the router for the standard input has one.
        return bool(ffi.string(stream) == b"stdin")
    return bool((receiver := found()) and receiver.on_query(stream))


@_entry_point
def write_function(env: Pointer, stream: Pointer, text: Pointer, context: Pointer) -> None:
    if (found := receivers.get(env)) is None:
        routers.write_function(env, stream, text, context)
    elif receiver := found():
        receiver.on_write(stream, text)


@_entry_point
def read_function(env: Pointer, stream: Pointer, context: Pointer) -> int:
    if (found := receivers.get(env)) is None:
        return int(routers.read_function(env, stream, context))
    return receiver.on_read() if (receiver := found()) else _EOF


@_entry_point
def unread_function(env: Pointer, stream: Pointer, byte: int, context: Pointer) -> int:
    if (found := receivers.get(env)) is None:
        return int(routers.unread_function(env, stream, byte, context))
    if (receiver := found()) and byte != _EOF:
        receiver.typed.appendleft(byte % 256)
    return byte


@_entry_point
def exit_function(env: Pointer, status: int, context: Pointer) -> None:
    if (found := receivers.get(env)) is None:
        routers.exit_function(env, status, context)
    elif (receiver := found()) and receiver.on_exit:
        receiver.on_exit(status)


Callback = Callable[..., object]
_EOF = -1
_STREAMS = (b"stdout", b"stderr", b"stdwrn")
_ANY_TYPE = _ANY_NUMBER = 0xFFFF
MOST_OUTPUT = 1_000_000  # bytes
_MOST_ERROR_PIECES = 5000

# These take the pointer of a fact. While a fact is retained, no other gets its address.
retain: Callable[[Pointer], object] = lib.RetainFact
release: Callable[[Pointer], object] = lib.ReleaseFact
retract: Callable[[Pointer], object] = lib.Retract
fact_exists: Callable[[Pointer], bool] = lib.FactExistp
fact_index: Callable[[Pointer], int] = lib.FactIndex


class Clips:
    def __init__(self, priority: int = 50) -> None:
        """A router of a higher `priority` comes before ours. That of `dribble-on` has 40."""
        self.env = env = lib.CreateEnvironment()
        self.output = bytearray()  # All that was printed, errors included.
        self.errors: deque[bytes] = deque(maxlen=_MOST_ERROR_PIECES)
        self.failure: BaseException | None = None  # What a Python function raised.
        self.swallows_files = False  # Whether to discard what is printed to other streams.
        self.swallowed: Collection[bytes] = ()  # The same for just these streams.
        self.files: set[bytes] = set()  # Open files, which are flushed after each write.
        self.on_output: Callable[[bytes, bytes], object] | None = None  # A stream and its text.
        self.on_exit: Callable[[int], object] | None = None  # If it returns, the process ends.
        self._read_line: Callable[[], bytes] | None = None
        self.typed: deque[int] = deque()  # The bytes of input that CLIPS has not read yet.
        self._context = ffi.NULL  # Of the Python function that is running. It is on the C stack.
        self._functions: dict[Pointer, tuple[Callback, bool]] = {}  # by the address of its name
        self._builders: list[Pointer] = []
        self._result, self._result_address = cell_of()
        self._argument, self._argument_address = cell_of("UDFValue")
        self._false = lib.FalseSymbol(env)
        multifield = lib.CreateMultifieldBuilder(env, 16)
        keeper, self._scratch, self._none = (self._builder() for _ in range(3))
        self.reader = Reader(keeper)
        self._writer = Writer(env, keeper, multifield)
        self._finalizer = weakref.finalize(self, _destroy, env, self._builders, multifield)
        self._finalizer.atexit = False
        receivers[env] = weakref.ref(self)
        query = lib.query_function
        writing = lib.write_function, ffi.NULL, ffi.NULL, lib.exit_function
        lib.AddRouter(env, b"expert", priority, query, *writing, ffi.NULL)
        self._priority = priority

    def read_lines_with(self, read_line: Callable[[], bytes]) -> None:
        """Give CLIPS its standard input. At the end of the input, `read_line` gives no bytes.

        It takes a second router, because the first also takes streams that are only written.
        """
        if not self._read_line:
            reading = ffi.NULL, lib.read_function, lib.unread_function, ffi.NULL
            query = lib.query_function
            lib.AddRouter(self.env, b"expert-input", self._priority, query, *reading, self.env)
        self._read_line = read_line

    def close(self) -> None:
        self._finalizer()

    def build(self, construct: str) -> bool:
        return bool(lib.Build(self.env, construct.encode()) == lib.BE_NO_ERROR)

    def run_command(self, text: str) -> None:
        lib.Eval(self.env, text.encode(), ffi.NULL)

    def run_batch(self, path: str) -> None:
        lib.BatchStar(self.env, os.fsencode(path))

    def interrupt(self) -> None:
        """From any thread: stop the command that is running, as Ctrl-C does at CLIPS's prompt."""
        lib.UDFThrowError(ffi.new("UDFContext *", {"environment": self.env}))

    def take_errors(self) -> str:
        """The text of errors and warnings since the last call."""
        text = b"".join(self.errors).decode(errors="replace")
        self.errors.clear()
        return text

    def discard_messages(self) -> None:
        self.output.clear()
        self.errors.clear()

    # Python calls CLIPS

    def prepare(self, function: bytes, values: Sequence[Value]) -> Callable[[], object]:
        """Convert the arguments of a call once, to make it any number of times."""
        builder = self._builder()
        self._writer.fill(lib.FCBAppend, builder, values)
        return partial(lib.FCBCall, builder, function, ffi.NULL)

    def call(self, function: bytes, values: Sequence[Value] = ()) -> None:
        builder = self._none
        if values:
            builder = self._scratch
            lib.FCBReset(builder)
            self._writer.fill(lib.FCBAppend, builder, values)
        lib.FCBCall(builder, function, self._result)

    def evaluate(self, function: bytes, values: Sequence[Value] = ()) -> Value:
        """Call a function and return its value. Facts in a multifield are read."""
        self._result.lexemeValue = self._false
        self.call(function, values)
        return self.reader[self._result_address[0]]

    def found_by(self, query: bytes) -> list[Fact]:
        """Call a function that returns a multifield of facts, and read them."""
        lib.FCBCall(self._none, query, result := self._result)
        if result.header.type != MULTIFIELD:
            return []
        found = result.multifieldValue
        read = self.reader.fact
        return [read((found.contents + n).factValue) for n in range(found.length)]

    def last_fact(self) -> Pointer:
        """The fact that the last call returned, or None if it returned something else."""
        return self._result.factValue if self._result.header.type == FACT else None

    def _builder(self) -> Pointer:
        self._builders.append(lib.CreateFunctionCallBuilder(self.env, 4))
        return self._builders[-1]

    # CLIPS calls Python

    def define(
        self,
        name: str,
        function: Callback,
        raw: bool = False,
        least: int = 0,
        most: int | None = None,
    ) -> None:
        """Let rules call `function`. What it raises stops the run, and is kept in `failure`.

        A `raw` function gets no arguments unless it asks, and is called even after a failure.
        """
        label = ffi.new("char[]", name.encode())
        self._functions[label] = function, raw
        most = _ANY_NUMBER if most is None else most
        lib.AddUDF(self.env, label, b"*", least, most, ffi.NULL, lib.python_function, label, label)

    def on_call(self, context: Pointer, result: Pointer) -> None:
        try:
            result.lexemeValue = self._false
            self._context = context
            function, raw = self._functions[context.context]
            if raw:
                function()
            elif (
                (values := self._arguments(context)) is not None
                and self.failure is None
                and (value := function(*values)) is not None
            ):
                result.value = self._writer.cell(value).value
                if type(value) is tuple:
                    result.begin = 0
                    result.range = len(value)
        except BaseException as error:
            self.failure = error
        if self.failure is not None:
            lib.UDFThrowError(context)

    def next_addresses(self) -> list[int]:
        """For a raw function: the addresses of the fields of its next argument, a multifield."""
        found = lib.UDFNextArgument(self._context, _ANY_TYPE, self._argument)
        return addresses_in(self._argument) if found else []

    def next_value(self) -> Value:
        """For a raw function: its next argument, which must be a variable."""
        lib.UDFNextArgument(self._context, _ANY_TYPE, argument := self._argument)
        if argument.header.type == MULTIFIELD:
            return self.reader.multifield(argument.multifieldValue, argument.begin, argument.range)
        return self.reader[self._argument_address[0]]

    def stack_address(self) -> int:
        return address_of(self._context)

    def _arguments(self, context: Pointer) -> list[Value] | None:
        """None if evaluating an argument failed."""
        argument = self._argument
        address = self._argument_address
        reader = self.reader
        values = []
        for _ in range(lib.UDFArgumentCount(context)):
            if not lib.UDFNextArgument(context, _ANY_TYPE, argument):
                return None
            value = reader.get(address[0])
            if value is None and argument.header.type == MULTIFIELD:
                value = reader.multifield(argument.multifieldValue, argument.begin, argument.range)
            values.append(reader[address[0]] if value is None else value)
        self._context = context
        return values

    def on_query(self, stream: Pointer) -> bool:
        return (
            (name := ffi.string(stream)) in _STREAMS
            or self.swallows_files
            or name in self.swallowed
            or name in self.files
        )

    def on_read(self) -> int:
        try:
            if not self.typed and self._read_line and self.failure is None:
                self.typed.extend(self._read_line())
        except BaseException as error:
            self.failure = error
        if self.failure is not None:
            self.interrupt()
            return _EOF
        return self.typed.popleft() if self.typed else _EOF

    def on_write(self, stream: Pointer, text: Pointer) -> None:
        name = ffi.string(stream)
        data = ffi.string(text, MOST_OUTPUT)
        if name in _STREAMS:
            self.output += data[: MOST_OUTPUT - len(self.output)]
            if name != b"stdout":
                self.errors.append(data[:1000])
            if self.on_output:
                self.on_output(name, ffi.string(text))
        elif name in self.files:  # The process may be killed at any moment.
            lib.DeactivateRouter(self.env, b"expert")
            lib.WriteString(self.env, stream, text)
            lib.ActivateRouter(self.env, b"expert")
            self.call(b"flush")

    # Facts and instances

    def template(self, name: str) -> Pointer:
        """The name includes the module. The result is false if there is no such template."""
        return lib.FindDeftemplate(self.env, name.encode())

    def global_value(self, variable: str) -> Value | None:
        """None if the current module cannot see it. `variable` is written as `?*name*`."""
        if not (found := lib.FindDefglobal(self.env, variable[2:-1].encode())):
            return None
        lib.DefglobalGetValue(found, self._result)
        return self.reader[self._result_address[0]]

    def facts_after(self, last: Pointer | None) -> Iterator[Pointer]:
        """The facts that follow this one in CLIPS's list, or all of them."""
        pointer = last or ffi.NULL
        while pointer := lib.GetNextFact(self.env, pointer):
            yield pointer

    def module_of(self, fact: Pointer) -> str:
        return text_of(lib.DeftemplateModule(lib.FactDeftemplate(fact)))

    def have_instances_changed(self) -> bool:
        return bool(lib.GetInstancesChanged(self.env))

    def forget_instance_changes(self) -> None:
        lib.SetInstancesChanged(self.env, False)

    def instances(self) -> Iterator[Instance]:
        pointer = ffi.NULL
        while pointer := lib.GetNextInstance(self.env, pointer):
            yield self.reader.instance(pointer)

    @contextmanager
    def allowing_duplicates(self) -> Iterator[None]:
        before = lib.SetFactDuplication(self.env, True)
        try:
            yield
        finally:
            lib.SetFactDuplication(self.env, before)

    def retract_all(self) -> None:
        while lib.RetractAllFacts(self.env) and lib.GetNextFact(self.env, ffi.NULL):
            pass  # An error in a condition stopped it, after it had removed one fact at least.

    # The agenda

    def run(self, most: int) -> int:
        return lib.Run(self.env, most)  # type: ignore[no-any-return]

    def has_focus(self) -> bool:
        """False once a run has emptied the agenda of every module on the focus stack."""
        return bool(lib.GetFocus(self.env))

    def focus(self) -> str:
        """The module that has it, if any does."""
        module = lib.GetFocus(self.env)
        return text_of(lib.DefmoduleName(module)) if module else ""

    def next_salience(self) -> int | None:
        activation = lib.GetNextActivation(self.env, ffi.NULL)
        return lib.ActivationGetSalience(activation) if activation else None

    def skip_finished_modules(self) -> None:
        """Take the focus from each module that has nothing to fire, as a run would."""
        while focus := lib.GetFocus(self.env):
            lib.SetCurrentModule(self.env, focus)
            if lib.GetNextActivation(self.env, ffi.NULL):
                return
            self.call(b"pop-focus")

    def next_rule(self) -> tuple[str, str]:
        """The module and the name of the rule that fires next. The name is empty if none does."""
        activation = lib.GetNextActivation(self.env, ffi.NULL)
        return self.current_module(), text_of(
            lib.ActivationRuleName(activation)
        ) if activation else ""

    def top_activations(self) -> Iterator[Pointer]:
        """The activations of the highest salience in the module that has the focus."""
        if focus := lib.GetFocus(self.env):
            lib.SetCurrentModule(self.env, focus)
        top = self.next_salience()
        activation = ffi.NULL
        while activation := lib.GetNextActivation(self.env, activation):
            if lib.ActivationGetSalience(activation) != top:
                return
            yield activation

    def activations_at(self, salience: int) -> list[tuple[bytes, Pointer]]:
        """Those that lead the current module's agenda with this salience, by their rules' names."""
        found = []
        activation = lib.GetNextActivation(self.env, ffi.NULL)
        while activation and lib.ActivationGetSalience(activation) == salience:
            found.append((ffi.string(lib.ActivationRuleName(activation)), activation))
            activation = lib.GetNextActivation(self.env, activation)
        return found

    def activations_of(self, rule: str) -> list[set[str]]:
        """The facts of each activation of a rule in the current module, as `f-1` or `[name]`."""
        name = rule.encode()
        found = []
        text = lib.CreateStringBuilder(self.env, 0)
        lib.DeactivateRouter(self.env, b"expert")
        activation = ffi.NULL
        while activation := lib.GetNextActivation(self.env, activation):
            if ffi.string(lib.ActivationRuleName(activation)) == name:
                lib.SBReset(text)
                lib.ActivationPPForm(activation, text)
                found.append(set(text_of(text.contents).rpartition(": ")[2].split(",")))
        lib.ActivateRouter(self.env, b"expert")
        lib.SBDispose(text)
        return found

    def delete_activations(self, activations: Iterable[Pointer]) -> None:
        deque(map(lib.DeleteActivation, activations), 0)

    def fire(self, count: int, before: Sequence[Pointer] = ()) -> None:
        """Fire the current module's first activations, but not those that they are to go `before`.

        No salience can be raised above the highest, so those others are lowered for the while.
        """
        module = lib.GetCurrentModule(self.env)
        has_focus = lib.GetFocus(self.env) == module
        _shift(module, before, -1)
        lib.Focus(module)
        lib.Run(self.env, count)
        _shift(module, before, 1)
        if not has_focus and lib.GetFocus(self.env) == module:
            lib.PopFocus(self.env)

    def promote(self, activation: Pointer) -> None:
        """Make this activation, which has the highest salience, the next to fire."""
        _shift(lib.GetCurrentModule(self.env), [activation], 1)

    def current_module(self) -> str:
        return text_of(lib.DefmoduleName(lib.GetCurrentModule(self.env)))

    def enter(self, module: str) -> None:
        if found := lib.FindDefmodule(self.env, module.encode()):
            lib.SetCurrentModule(self.env, found)

    def remove_rule(self, rule: str) -> None:
        """The name includes its module."""
        if found := lib.FindDefrule(self.env, rule.encode()):
            lib.Undefrule(found, self.env)

    def refresh(self, rule: str) -> None:
        """Put a rule's matches on the agenda again. The name includes its module."""
        if found := lib.FindDefrule(self.env, rule.encode()):
            lib.Refresh(found)

    def prepare_refresh(self, rule: str) -> Callable[[], object] | None:
        """Look a rule up once, to refresh it any number of times. It may have been removed."""
        found = lib.FindDefrule(self.env, rule.encode())
        return partial(lib.Refresh, found) if found else None


def _shift(module: Pointer, activations: Sequence[Pointer], by: int) -> None:
    for activation in activations:
        lib.ActivationSetSalience(activation, lib.ActivationGetSalience(activation) + by)
    if activations:
        lib.ReorderAgenda(module)


def _destroy(env: Pointer, builders: list[Pointer], multifield: Pointer) -> None:
    for builder in builders:
        lib.FCBDispose(builder)
    lib.MBDispose(multifield)
    _collect_garbage(env)
    # Another thread may get this address for a new environment as soon as it is freed.
    lib.DeleteRouter(env, b"expert")
    lib.DeleteRouter(env, b"expert-input")
    del receivers[env]
    lib.DestroyEnvironment(env)


def _collect_garbage(env: Pointer) -> None:
    """CLIPS would leak retracted facts, and print that it did.

    Each evaluation frees some, and thereby lets go of those whose addresses they held.
    """
    used = ffi.new("CLIPSValue *")
    before = math.inf
    while lib.Eval(env, b"(progn (release-mem) (mem-used))", used) == lib.EE_NO_ERROR:
        if used.integerValue.contents >= before:
            break
        before = used.integerValue.contents
