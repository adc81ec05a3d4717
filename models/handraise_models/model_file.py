"""Model files: a line of JSON, then named arrays, then a checksum. Reading one never runs code."""

import math
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from handraise_models.errors import HandraiseError

MAX_MODEL_BYTES = 1 << 30
_SIGNATURE = b"handraise model\n"
_CHECKSUM_BYTES = 4
_NUMBER_KINDS = "biuf"


class ModelFile(NamedTuple):
    details: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    """Read-only."""


class _Header(msgspec.Struct):
    kind: str
    version: int
    details: dict[str, Any]
    arrays: dict[str, tuple[str, list[int]]]


def pack_model(kind: str, version: int, details: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """The same details and arrays always give the same bytes. Words and names belong in `details`."""
    stored = {name: array.astype(array.dtype.newbyteorder("<")) for name, array in sorted(arrays.items())}
    if any(array.dtype.kind not in _NUMBER_KINDS for array in stored.values()):
        raise TypeError("a model's arrays must hold numbers")
    shapes = {name: (array.dtype.str, list(array.shape)) for name, array in stored.items()}
    header = msgspec.json.encode(_Header(kind, version, dict(details), shapes), order="deterministic")
    body = b"".join([_SIGNATURE, header, b"\n", *(array.tobytes() for array in stored.values())])
    return body + _checksum(body)


def unpack_model(data: bytes, kind: str, version: int, *, source: str = "The model file") -> ModelFile:
    """`kind` and `version` are what the caller can read; `source` names the data in error messages."""
    if not data.startswith(_SIGNATURE):
        raise HandraiseError(f"{source} is not a handraise model file.")
    body = memoryview(data)[:-_CHECKSUM_BYTES]
    if _checksum(body) != data[-_CHECKSUM_BYTES:]:
        raise damaged(source)
    try:
        header_end = data.index(b"\n", len(_SIGNATURE))
        header = msgspec.json.decode(body[len(_SIGNATURE) : header_end], type=_Header)
        _check_kind(header, kind, version, source)
        return ModelFile(header.details, _read_arrays(header, body[header_end + 1 :]))
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise damaged(source) from error


def save_model(
    path: Path, kind: str, version: int, details: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    write_model_bytes(path, pack_model(kind, version, details, arrays))


def load_model(path: Path, kind: str, version: int) -> ModelFile:
    return unpack_model(read_model_bytes(path), kind, version, source=str(path))


def write_model_bytes(path: Path, data: bytes) -> None:
    """An interrupted write leaves the file that was there."""
    if path.exists() and not path.is_file():
        raise HandraiseError(f"Cannot write {path}: it is not an ordinary file.")
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise HandraiseError(f"Cannot write {path}: {error.strerror}.") from error


def read_model_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise HandraiseError(f"{path} is larger than 1 GB, the limit for a model file.")
        return path.read_bytes()
    except OSError as error:
        raise HandraiseError(f"Cannot read the model file {path}: {error.strerror}.") from error


def damaged(source: str) -> HandraiseError:
    return HandraiseError(f"{source} is damaged or incomplete. Copy it again, or train the model again.")


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")


def _check_kind(header: _Header, kind: str, version: int, source: str) -> None:
    if header.kind != kind:
        raise HandraiseError(f"{source} holds a model of kind {header.kind[:40]!r}, where {kind!r} is needed.")
    if header.version != version:
        cure = "Upgrade handraise" if header.version > version else "Train the model again"
        raise HandraiseError(
            f"{source} has format version {header.version}, and this handraise reads {version}. {cure}."
        )


def _read_arrays(header: _Header, payload: memoryview) -> dict[str, NDArray[Any]]:
    arrays, start = {}, 0
    for name, (type_code, shape) in header.arrays.items():
        dtype = np.dtype(type_code)
        if dtype.kind not in _NUMBER_KINDS:
            raise ValueError(f"{name} does not hold numbers")
        end = start + math.prod(shape) * dtype.itemsize
        # The copy aligns the numbers, which the header's length would leave to chance.
        arrays[name] = np.frombuffer(bytes(payload[start:end]), dtype).reshape(shape)
        start = end
    return arrays
