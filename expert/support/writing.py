"""Write files whole or not at all, and decide what may be replaced. Every output comes here."""

import itertools
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import FileIO
from itertools import combinations
from pathlib import Path

from expert.support.errors import FileError
from expert.support.file_changes import files_read
from expert.support.files import (
    exists,
    failing_as,
    is_folder,
    is_rule_file,
    is_yaml,
    same_file,
)

Content = str | bytes  # Text is written as UTF-8, and its line ends are not translated.
Write = Callable[[Content], None]


def check_outputs(*paths: Path | None) -> None:
    """Check that these results would replace only earlier results, and not each other.

    In `--csv a.clp b.clp`, where the table's name was forgotten, a.clp would be lost.
    """
    files = [path for path in paths if path and not is_stream(path)]
    for path in files:
        target = Path(os.path.realpath(path))
        check_writable(path)
        if _is_source(path):
            check_new(path)
        elif _is_source(target) and exists(target):
            raise FileError(f"is a link to {target}, which is left as it is", file=str(path))
        elif exists(path) and any(same_file(path, each) for each in files_read()):
            raise FileError("is an input of this command, and is left as it is", file=str(path))
    for path, other in combinations(files, 2):
        if same_file(path, other):
            raise FileError("two results cannot go to one file", file=str(other))


def check_new(path: Path) -> None:
    if os.path.lexists(path) and not is_folder(path):
        raise FileError("already exists, and is left as it is; choose another name", file=str(path))
    check_writable(path)


def check_writable(path: Path) -> None:
    if is_folder(path):
        raise FileError("this is a folder, not a file", file=str(path))
    if is_stream(path):
        return
    folder = Path(os.path.realpath(path)).parent if os.path.islink(path) else path.parent
    if not is_folder(folder):
        raise FileError(f"cannot be written: there is no folder {folder}", file=str(path))
    if not os.access(folder, os.W_OK):
        raise FileError(f"cannot be written: the folder {folder} is read-only", file=str(path))
    with failing_as(path, "written"):
        try:
            mode = path.stat().st_mode
        except FileNotFoundError:
            return
    # Renaming over a file ignores its permissions, and `access` allows root everything.
    if not (mode & 0o222 and os.access(path, os.W_OK)):
        raise FileError("is read-only, and is left as it is", file=str(path))
    if not os.path.isfile(path):
        raise FileError("this is a disk or a socket, not a file", file=str(path))


def is_stream(path: Path) -> bool:
    """Return whether this is a pipe or a device, which is written to and never replaced."""
    # These may lead to a file that the shell has open, as after `>> log`.
    is_descriptor = path.as_posix().startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return exists(path) and (is_descriptor or path.is_fifo() or path.is_char_device())


def _is_source(path: Path) -> bool:
    return is_rule_file(path) or is_yaml(path.name) or path.suffix.lower() == ".py"


def write_result(path: Path, content: Content) -> None:
    """Write a table, a plot, a model or the like. It may replace only an earlier result."""
    check_outputs(path)
    rewrite(path, content)


def rewrite(path: Path, content: Content) -> None:
    """Write a file that the user means to change, which may be a rule file."""
    check_writable(path)
    if is_stream(path):
        with open_to_append(path) as file:
            write_whole(path, file, content)
    else:
        with _draft(path) as file:
            write_whole(path, file, content)


def write_new(files: Mapping[Path, Content]) -> None:
    """Write all of the files or none. None of them may exist yet."""
    for path in files:
        check_new(path)
    with ExitStack() as undo:
        for path, content in files.items():
            with failing_as(path, "written"):
                path.touch(exist_ok=False)  # This claims the name, should another process want it.
            undo.callback(_remove, path)
            rewrite(path, content)
        undo.pop_all()


@contextmanager
def writing_records(path: Path) -> Iterator[Write]:
    """Yield a function that writes a result one record at a time.

    A new file grows as the records come, so a crash keeps them. An earlier file is replaced only
    if the block ends without an error, having written something.
    """
    check_outputs(path)
    is_new = not exists(path)
    if not is_new and not is_stream(path):
        with _draft(path, keep_empty=False) as file:
            yield partial(write_whole, path, file)
        return
    try:
        with open_to_append(path) as file:
            yield partial(write_whole, path, file)
    finally:
        if is_new and exists(path) and not os.path.getsize(path):
            _remove(Path(os.path.realpath(path)))


def back_up(path: Path) -> Path | None:
    """Copy the file, if it has any content, to the first of NAME.1.bak and so on that is free."""
    with failing_as(path, "read"):
        content = path.read_bytes() if path.is_file() else b""
    if not content:
        return None
    copies = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    copy = next(each for each in copies if not os.path.lexists(each))
    write_new({copy: content})
    return copy


@contextmanager
def _draft(path: Path, keep_empty: bool = True) -> Iterator[FileIO]:
    """Yield a temporary file, which takes the place of `path` in one step when the block ends."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".expert-{os.urandom(6).hex()}.tmp")
    with failing_as(path, "written"):
        file = FileIO(draft, "x")
    try:
        with suppress(OSError):  # The target may be new, or on a disk that has no permissions.
            shutil.copymode(target, draft)
        yield file
        if keep_empty or file.tell():
            with failing_as(path, "written"):
                os.fsync(file.fileno())  # Otherwise a power cut can leave the new name empty.
                file.close()
                draft.replace(target)
    finally:
        with suppress(OSError):
            file.close()
        _remove(draft)


def open_to_append(path: Path) -> FileIO:
    """Open a file to which `write_whole` adds records."""
    check_writable(path)
    with failing_as(path, "written"):
        if not (exists(path) and path.is_fifo() and os.name == "posix"):
            return FileIO(path, "a")
        # A plain open would wait for ever if nothing reads the pipe.
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            message = f"cannot be written: nothing reads this pipe ({error.strerror})"
            raise FileError(message, file=str(path)) from None
        os.set_blocking(descriptor, True)
        return FileIO(descriptor, "w")


def write_whole(path: Path, file: FileIO, content: Content) -> None:
    """Write all of the content, or take back the part that was written."""
    data, written = memoryview(_encoded(path, content)), 0
    with failing_as(path, "written"):
        try:
            while written < len(data):
                written += file.write(data[written:])
        except BaseException:
            if written:
                take_back(file, written)
            raise


def take_back(file: FileIO, count: int) -> None:
    """Remove the last bytes that were written, unless the file's end has moved since."""
    with suppress(OSError):  # A pipe cannot take anything back.
        if os.fstat(file.fileno()).st_size == file.tell():
            file.truncate(file.seek(-count, os.SEEK_CUR))


def _encoded(path: Path, content: Content) -> bytes:
    try:
        return content.encode() if isinstance(content, str) else content
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        message = f"cannot be written: {near!r} holds a name that is not UTF-8; rename that file"
        raise FileError(message, file=str(path)) from None


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
