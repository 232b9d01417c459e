"""Read and write model files: .npz archives with a JSON header, which are never unpickled."""

import io
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from expert import Game
from expert.play.stage import CurvePoint
from expert.support.errors import FileError, UsageError
from expert.support.files import failing_as
from expert.support.text import other_version
from expert.support.writing import rewrite

MODEL_FILE_VERSION = 2
SHIPPED = Path(__file__).parent.parent / "models"
Arrays = Mapping[str, NDArray[Any]]
_SettingsT = TypeVar("_SettingsT", bound=Struct)
_MAX_UNPACKED_BYTES = 2**30


class _Header(Struct):
    version: int
    learner: str = ""
    game: str = ""
    rules: str = ""  # This is `Game.model_identity()`, which is compared instead of the name.
    settings: dict[str, Any] = {}
    games: int = 0
    curve: list[CurvePoint] = []


class Trained(ABC, Generic[_SettingsT]):
    """A learner that can be saved and loaded. Explicit options override the saved settings."""

    name: ClassVar[str]
    settings: _SettingsT

    def __init__(
        self,
        game: Game[Any],
        model: Path | None,
        blank: bool,
        defaults: _SettingsT,
        **options: object,
    ) -> None:
        self.game = game
        self.model = model
        self.games = 0
        self.curve: list[CurvePoint] = []
        self._given = {name: value for name, value in options.items() if value is not None}
        self.settings = msgspec.structs.replace(defaults, **self._given)
        if not blank:
            self._load(model or self._shipped())

    def save(self, path: Path) -> None:
        settings = msgspec.to_builtins(self.settings)
        header = _Header(
            version=MODEL_FILE_VERSION,
            learner=self.name,
            game=self.game.name,
            rules=self.game.model_identity(),
            settings=settings,
            games=self.games,
            curve=self.curve,
        )
        arrays: dict[str, Any] = {"header": np.frombuffer(msgspec.json.encode(header), np.uint8)}
        arrays.update(self._to_arrays())
        packed = io.BytesIO()
        np.savez_compressed(packed, **arrays)
        rewrite(path, packed.getvalue())

    @abstractmethod
    def _to_arrays(self) -> Arrays: ...

    @abstractmethod
    def _from_arrays(self, arrays: Arrays) -> None: ...

    def _shipped(self) -> Path:
        stem = f"{self.name}-{self.game.name}"
        form = getattr(self.settings, "form", "")
        shipped = {each.stem: each for each in SHIPPED.iterdir()}
        if not (path := shipped.get(f"{stem}-{form}") or shipped.get(stem)):
            raise UsageError(
                f"no {self.name} model ships for {self.game.name}. Make one with "
                f"`expert train GAME {self.name} --out model.npz`, "
                f"and play it as {self.name}:model=model.npz"
            )
        return path

    def _load(self, path: Path) -> None:
        try:
            with failing_as(path, "read"):
                arrays = _unpacked(path)
            header = msgspec.json.decode(arrays.pop("header").tobytes(), type=_Header)
            if mismatch := self._mismatch(header):
                raise FileError(mismatch, file=str(path))
            self.settings = msgspec.convert(header.settings | self._given, type(self.settings))
            self.games = header.games
            self.curve = header.curve
            self._from_arrays(arrays)
        except _CORRUPT_FILE_ERRORS as error:
            message = f"this is not a whole model file: it is cut short or damaged ({error})"
            raise FileError(message, file=str(path)) from None

    def _mismatch(self, header: _Header) -> str:
        if not 1 <= header.version <= MODEL_FILE_VERSION:
            return other_version(header.version, MODEL_FILE_VERSION)
        if header.learner != self.name:
            return f"this is a {header.learner} model, not a {self.name} model"
        if header.rules != self.game.model_identity():
            other = header.game if header.game != self.game.name else header.rules
            return f"this model is for {other}, not for {self.game.name}"
        return ""


_CORRUPT_FILE_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    MemoryError,
    RuntimeError,  # zipfile raises it for an encrypted member, or an unknown compression.
    zipfile.BadZipFile,
    zlib.error,
    msgspec.MsgspecError,
)


def _unpacked(path: Path) -> dict[str, NDArray[Any]]:
    with zipfile.ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than 1 GB")
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def pack_texts(texts: list[str]) -> NDArray[np.uint8]:
    return np.frombuffer(msgspec.json.encode(texts), np.uint8)


def unpack_texts(packed: NDArray[Any]) -> list[str]:
    return msgspec.json.decode(packed.tobytes(), type=list[str])
