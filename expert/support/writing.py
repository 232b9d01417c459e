"""Write files whole or not at all, and decide what may be replaced. Every output comes here.

An output may replace only an earlier output of the same kind that nobody has edited. To tell
which files those are, the user's state folder has a note of the kind and the digest of each.
"""

import hashlib
import itertools
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import FileIO
from pathlib import Path

from expert.support.errors import FileError
from expert.support.file_changes import files_read
from expert.support.files import exists, failing_as, is_folder, same_file

Content = str | bytes  # Text is written as UTF-8, and its line ends are not translated.
_MOST_NOTES = 2000


def _raise(error: FileError) -> None:
    raise error


class Output:
    """A file for a result. Make it before the work starts, so that a refusal costs nothing.

    If the file changes during the work, it is left alone: the result is written beside it, `path`
    follows the result, and `on_conflict` is called. With `is_edit`, the user has asked for this
    very file to be changed, so it need not be an earlier output.
    """

    def __init__(
        self,
        path: Path,
        kind: str,
        *,
        is_edit: bool = False,
        on_conflict: Callable[[FileError], None] = _raise,
    ) -> None:
        check_writable(path)
        self.path = path
        self._kind = kind
        self._on_conflict = on_conflict
        self._digest = _digest_of_file(path)  # Of the content that may be replaced.
        refusal = self._refusal()
        if refusal and not is_edit:
            message = f"{refusal}, and is left as it is; choose another name, or delete it"
            raise FileError(message, file=str(path))
        is_input = path.is_file() and any(same_file(path, each) for each in files_read())
        if is_input and not is_edit:
            raise FileError("is an input of this command, and is left as it is", file=str(path))
        self._is_noted = not refusal  # An edit does not make the user's own file replaceable.

    @property
    def is_empty(self) -> bool:
        """Whether writing would replace nothing."""
        return not _digest_of_file(self.path)

    def write(self, content: Content) -> None:
        data = _encoded(self.path, content)
        if _digest_of_file(self.path) in ("", self._digest):
            rewrite(self.path, data)
            self._note(data)
            return
        changed = self.path
        stem, dot, suffixes = changed.name.partition(".")
        self.path = _unused(lambda number: changed.with_name(f"{stem}-{number + 1}{dot}{suffixes}"))
        write_new(self.path, data)
        self._note(data)
        message = f"was changed in the meantime, and is left as it is; the result is in {self.path}"
        self._on_conflict(FileError(message, file=str(changed)))

    @contextmanager
    def records(self) -> Iterator[Callable[[Content], None]]:
        """Yield a function that writes the result one record at a time.

        The records reach the disk as they come, so a crash keeps them. An earlier file is replaced
        only if the block ends without an error, having written something.
        """
        if is_stream(self.path):
            with open_to_append(self.path) as file:
                yield partial(write_whole, self.path, file)
            return
        is_new = not exists(self.path)
        growing = Path(os.path.realpath(self.path)) if is_new else _draft_for(self.path)
        written = bytearray()  # An editor may put another file in the place of the growing one.

        def add(content: Content) -> None:
            data = _encoded(self.path, content)
            write_whole(self.path, file, data)
            written.extend(data)

        with failing_as(self.path, "written"):
            file = FileIO(growing, "a")
        try:
            with file:
                yield add
        finally:
            if is_new and written:
                self._note(bytes(written))
            elif not is_new or self.is_empty:
                _remove(growing)
        is_in_place = is_new and _digest_of_file(self.path) == self._digest
        if written and not is_in_place:
            self.write(bytes(written))

    def back_up(self) -> Path | None:
        """Copy the file, if it has any content, to the first free name such as NAME.1.bak."""
        if self.is_empty:
            return None
        with failing_as(self.path, "read"):
            content = self.path.read_bytes()
        copy = _unused(lambda number: self.path.with_name(f"{self.path.name}.{number}.bak"))
        write_new(copy, content)
        return copy

    def _refusal(self) -> str:
        """Say why the file's content may not be replaced, or nothing if it may."""
        if not self._digest:
            return ""
        try:
            digest, _, kind = _note_for(self.path).read_text("utf-8").partition(" ")
        except (OSError, ValueError):
            return f"already exists, is not known as an earlier {self._kind}"
        if digest != self._digest:
            return "has been changed since expert wrote it"
        if kind != self._kind:
            return f"holds an earlier {kind}, which is no {self._kind}"
        return ""

    def _note(self, data: bytes) -> None:
        self._digest = hashlib.sha256(data).hexdigest()
        if not self._is_noted or is_stream(self.path):
            return
        with suppress(OSError):  # Without its note, the file is only refused the next time.
            note = _note_for(self.path)
            note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            note.write_text(f"{self._digest} {self._kind}", "utf-8")
            _drop_old_notes(note.parent)


def _note_for(path: Path) -> Path:
    """Each output has a note of its own, so commands that run together need no lock."""
    from platformdirs import user_state_path

    name = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(path)))).hexdigest()
    return user_state_path("expert", appauthor=False) / "outputs" / name


def _drop_old_notes(folder: Path) -> None:
    names = os.listdir(folder)
    if len(names) > _MOST_NOTES:
        oldest_first = sorted((folder / name for name in names), key=os.path.getmtime)
        for note in oldest_first[:-_MOST_NOTES]:
            _remove(note)


def _digest_of_file(path: Path) -> str:
    """A file that is missing or empty has none, nor has a pipe."""
    if is_stream(path) or not path.is_file():
        return ""
    with failing_as(path, "read"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() if file.peek(1) else ""


def _unused(numbered: Callable[[int], Path]) -> Path:
    return next(path for path in map(numbered, itertools.count(1)) if not os.path.lexists(path))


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


def rewrite(path: Path, content: Content) -> None:
    """Replace a file in one step, whatever it holds. A command's results go through `Output`."""
    check_writable(path)
    if is_stream(path):
        with open_to_append(path) as file:
            write_whole(path, file, content)
        return
    target = os.path.realpath(path)
    draft = _draft_for(path)
    with failing_as(path, "written"), ExitStack() as cleanup:
        with FileIO(draft, "x") as file:
            cleanup.callback(_remove, draft)
            with suppress(OSError):  # The target may be new, or on a disk that has no permissions.
                shutil.copymode(target, draft)
            write_whole(path, file, content)
            os.fsync(file.fileno())  # Otherwise a power cut can leave the new name empty.
        draft.replace(target)


def write_new(path: Path, content: Content) -> None:
    """Write a file that must not exist yet."""
    check_writable(path)
    with failing_as(path, "written"):
        path.touch(exist_ok=False)  # This claims the name, should another process want it.
    try:
        rewrite(path, content)
    except BaseException:
        _remove(path)
        raise


def _draft_for(path: Path) -> Path:
    return Path(os.path.realpath(path)).with_name(f".expert-{os.urandom(6).hex()}.tmp")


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
    data = memoryview(_encoded(path, content))
    written = 0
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
