"""Walks a file, folder or archive as a series of streams. No member is ever written under its own name."""

import bz2
import gzip
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase, BufferedReader, RawIOBase
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from handraise_models.errors import HandraiseError
from handraise_models.thread_file import GZIP_MAGIC

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_FILES = 500_000
MAX_LAYERS = 4
HEAD_BYTES = 1 << 20

_MAX_TAR_HEADER_BYTES = 1 << 20
_DECOMPRESSORS: dict[bytes, Callable[[Any], BufferedIOBase]] = {
    GZIP_MAGIC: gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_TAR_MAGIC_AT = 257
_ZIP_ENCRYPTED = 0x1
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)

Stream = IO[bytes] | BufferedIOBase


@dataclass(frozen=True)
class File:
    """Good only until the next one is asked for."""

    name: str
    """As the user knows it, with the archive that holds it."""
    stream: BufferedReader
    head: bytes = b""
    """The first `HEAD_BYTES`, which the stream has yet to give."""
    is_workbook: bool = False


def files_in(path: Path, name: str) -> Iterator[File]:
    walk = _Walk(name)
    if not path.is_dir():
        yield from walk.on_disk(path, name)
        return
    for member in sorted(path.rglob("*")):
        relative = member.relative_to(path).as_posix().encode(errors="replace").decode()
        if member.is_file() and not _is_clutter(relative):
            yield from walk.on_disk(member, f"{name}/{relative}")


def weigh(path: Path, name: str) -> None:
    """Unpack everything and keep nothing, so that damage or size is refused before any slow work."""
    for file in files_in(path, name):
        _drain(file.stream)


class _Metered(RawIOBase):
    """Reports how much is read from a stream, and blames a failed read on the file that it belongs to."""

    def __init__(self, source: Stream, name: str, on_read: Callable[[int], None]) -> None:
        self.source, self.name, self.on_read = source, name, on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _blaming(self.name):
            data = self.source.read(min(len(buffer), HEAD_BYTES))
        self.on_read(len(data))
        buffer[: len(data)] = data
        return len(data)


class _Walk:
    def __init__(self, name: str) -> None:
        self.name = name
        self.files = 0
        # The same bytes pass through every layer (xz, then tar, then a member), so each has its own count.
        self.bytes_by_layer = [0] * (MAX_LAYERS + 1)

    def on_disk(self, path: Path, name: str) -> Iterator[File]:
        try:
            with path.open("rb") as source:
                self._admit(path.stat().st_size, layer=0)
                yield from self._opened(source, name, layer=0)
        except OSError as error:
            raise HandraiseError(f"{name}: {error.strerror or error}") from error

    def _opened(self, source: Stream, name: str, layer: int) -> Iterator[File]:
        if layer > MAX_LAYERS:
            raise HandraiseError(f"{name}: archives are nested deeper than the limit of {MAX_LAYERS} levels")
        metered = _Metered(source, name, lambda size: self._spend(size, layer))
        stream: BufferedReader = BufferedReader(metered, HEAD_BYTES)
        head = stream.peek()
        if decompress := next((opener for magic, opener in _DECOMPRESSORS.items() if head.startswith(magic)), None):
            yield from self._opened(decompress(stream), name, layer + 1)
        elif head.startswith(_ZIP_MAGIC):
            with _rewound(source, stream, in_place=layer == 0) as seekable:
                yield from self._zip(seekable, name, layer + 1)
        elif head.startswith((b"ustar\x0000", b"ustar  \x00"), _TAR_MAGIC_AT):
            yield from self._tar(stream, name, layer + 1)
        else:
            yield File(name, stream, head)

    def _zip(self, source: BufferedReader, name: str, layer: int) -> Iterator[File]:
        with _blaming(name, UnicodeError, NotImplementedError):
            archive = zipfile.ZipFile(source)
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        self._admit(sum(member.file_size for member in members), layer)
        for member in members:
            # zipfile unpacks the rarer methods without a bound on memory.
            if member.flag_bits & _ZIP_ENCRYPTED or member.compress_type not in (
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            ):
                raise HandraiseError(f"{name}: the archive has a password or an unusual compression. Unpack it first")
        if "xl/workbook.xml" in archive.namelist():
            yield File(name, source, is_workbook=True)
            return
        for member in members:
            if self._wants(name, member.filename, member.file_size, layer):
                with _blaming(name, UnicodeError, NotImplementedError):
                    content = archive.open(member)
                yield from self._opened(content, f"{name}/{member.filename}", layer)

    def _tar(self, source: BufferedReader, name: str, layer: int) -> Iterator[File]:
        allowance = _MAX_TAR_HEADER_BYTES

        def spend(size: int) -> None:
            # tarfile holds a header in memory whatever size it claims.
            nonlocal allowance
            allowance -= size
            if allowance < 0:
                raise HandraiseError(f"{name}: the archive is damaged: a file's header is over 1 MB")

        metered: Any = _Metered(source, name, spend)
        with _blaming(name), tarfile.open(fileobj=metered, mode="r|", errors="replace") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                allowance = member.size + _MAX_TAR_HEADER_BYTES
                wanted = self._wants(name, member.name, member.size, layer) and member.isfile()
                if wanted and (content := archive.extractfile(member)):
                    yield from self._opened(content, f"{name}/{member.name.removeprefix('./')}", layer)
            # tarfile takes a cut or a bad header for the end. The true end has a second block of zeros.
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it has no end")
        _drain(source)

    def _wants(self, archive: str, member: str, size: int, layer: int) -> bool:
        path = PureWindowsPath(member)
        if path.anchor or ".." in path.parts:
            raise HandraiseError(f"{archive}: the member {member!r} would unpack outside the archive's folder")
        self._admit(size, layer)
        return not _is_clutter(member)

    def _admit(self, size: int, layer: int) -> None:
        self.files += 1
        if self.files > MAX_FILES:
            raise HandraiseError(f"{self.name} holds more than the limit of {MAX_FILES:,} files")
        if self.bytes_by_layer[min(layer, MAX_LAYERS)] + size > MAX_UNPACKED_BYTES:
            raise self._too_large()

    def _spend(self, size: int, layer: int) -> None:
        self.bytes_by_layer[layer] += size
        if self.bytes_by_layer[layer] > MAX_UNPACKED_BYTES:
            raise self._too_large()

    def _too_large(self) -> HandraiseError:
        limit = f"{MAX_UNPACKED_BYTES / 1e9:g} GB"
        return HandraiseError(f"{self.name} is larger than the limit of {limit} unpacked. Import it in parts")


def _is_clutter(member: str) -> bool:
    """Hidden files, and what macOS and Office leave beside a person's own."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in PureWindowsPath(member).parts)


@contextmanager
def _blaming(name: str, *also: type[Exception]) -> Iterator[None]:
    try:
        yield
    except _DAMAGE + also as error:
        raise HandraiseError(f"{name}: the file is damaged or cut short ({error})") from error


@contextmanager
def _rewound(source: Any, stream: BufferedReader, *, in_place: bool) -> Iterator[Any]:
    """A zip is read from its end, so one that arrives as a stream needs a nameless temporary copy."""
    if in_place and source.seekable():
        yield source
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        yield copy


def _drain(stream: BufferedReader) -> None:
    while stream.read1(HEAD_BYTES):
        pass
