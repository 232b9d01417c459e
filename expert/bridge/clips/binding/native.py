"""One CLIPS environment, used through plain Python values.

This uses clipspy's C interface and not its classes, whose fact wrappers leak and whose
conversions cost more than a whole decision. CLIPS reports errors only as text, so the caller
looks at `errors` and `failure` after each call.
"""

import weakref
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from clips._clips import ffi, lib

from expert.bridge.clips.binding.convert import (
    FACT,
    MULTIFIELD,
    Pointer,
    Reader,
    Writer,
    address_of,
    addresses_in,
    cell_of,
    text_of,
)
from expert.bridge.clips.binding.entry_points import receivers
from expert.language.syntax.values import Fact, Instance, Value

Callback = Callable[..., object]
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
    def __init__(self) -> None:
        self.env = env = lib.CreateEnvironment()
        self.output = bytearray()  # All that was printed, errors included.
        self.errors: deque[bytes] = deque(maxlen=_MOST_ERROR_PIECES)
        self.failure: BaseException | None = None  # What a Python function raised.
        self.swallows_files = False  # Whether to discard what is printed to other streams.
        self.swallowed: Collection[bytes] = ()  # The same for just these streams.
        self.files: set[bytes] = set()  # Open files, which are flushed after each write.
        self.on_output: Callable[[bytes], object] | None = None  # It hears the standard output.
        self._context = ffi.NULL  # Of the Python function that is running. It is on the C stack.
        self._functions: dict[Pointer, tuple[Callback, bool]] = {}  # by the address of its name
        self._builders: list[Pointer] = []
        self._result, self._result_address = cell_of()
        self._argument, self._argument_address = cell_of("UDFValue")
        self._false = lib.FalseSymbol(env)
        multifield = lib.CreateMultifieldBuilder(env, 16)
        keeper, self._scratch, self._none = (self._builder() for _ in range(3))
        self.reader, self._writer = Reader(keeper), Writer(env, keeper, multifield)
        self._finalizer = weakref.finalize(self, _destroy, env, self._builders, multifield)
        self._finalizer.atexit = False
        receivers[env] = weakref.ref(self)
        lib.AddRouter(env, b"expert", 50, lib.query_function, lib.write_function, *[ffi.NULL] * 4)

    def close(self) -> None:
        self._finalizer()

    def build(self, construct: str) -> bool:
        return bool(lib.Build(self.env, construct.encode()) == lib.BE_NO_ERROR)

    def run_command(self, text: str) -> None:
        lib.Eval(self.env, text.encode(), ffi.NULL)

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
        found, read = result.multifieldValue, self.reader.fact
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
                    result.begin, result.range = 0, len(value)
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
        argument, address, reader = self._argument, self._argument_address, self.reader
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

    def on_write(self, stream: Pointer, text: Pointer) -> None:
        name, data = ffi.string(stream), ffi.string(text, MOST_OUTPUT)
        if name in _STREAMS:
            self.output += data[: MOST_OUTPUT - len(self.output)]
            if name != b"stdout":
                self.errors.append(data[:1000])
            elif self.on_output:
                self.on_output(data)
        elif name in self.files:  # The process may be killed at any moment.
            lib.DeactivateRouter(self.env, b"expert")
            lib.WriteString(self.env, stream, text)
            lib.ActivateRouter(self.env, b"expert")
            self.call(b"flush")

    # Facts and instances

    def template(self, name: str) -> Pointer:
        """The name includes the module. The result is false if there is no such template."""
        return lib.FindDeftemplate(self.env, name.encode())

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
        top, activation = self.next_salience(), ffi.NULL
        while activation := lib.GetNextActivation(self.env, activation):
            if lib.ActivationGetSalience(activation) != top:
                return
            yield activation

    def promote(self, activation: Pointer) -> None:
        """Make this activation, which has the highest salience, the next to fire."""
        lib.ActivationSetSalience(activation, lib.ActivationGetSalience(activation) + 1)
        lib.ReorderAgenda(lib.GetCurrentModule(self.env))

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

    def run_again(self, module: str, rules: Iterable[str]) -> None:
        """Fire these rules, and no others, on all that matches them now."""
        lib.ClearFocusStack(self.env)  # This changes the current module, so it comes first.
        self.enter(module)
        lib.DeleteAllActivations(lib.GetCurrentModule(self.env))
        for rule in rules:
            lib.Refresh(lib.FindDefrule(self.env, rule.encode()))
        lib.Focus(lib.GetCurrentModule(self.env))
        lib.Run(self.env, -1)


def _destroy(env: Pointer, builders: list[Pointer], multifield: Pointer) -> None:
    for builder in builders:
        lib.FCBDispose(builder)
    lib.MBDispose(multifield)
    # This collects garbage. CLIPS would leak retracted facts, and print that it did.
    lib.Eval(env, b"(gensym)", ffi.NULL)
    # Another thread may get this address for a new environment as soon as it is freed.
    lib.DeleteRouter(env, b"expert")
    del receivers[env]
    lib.DestroyEnvironment(env)
