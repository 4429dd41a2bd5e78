"""The bytes of a saved file. docs/saving.md describes them."""

import json
import math
import os
import struct
import zlib
from typing import Any, BinaryIO

import numpy as np

from hedgerow._core import numerics
from hedgerow._types import Arrays

VERSION = 2

_MAGIC = b"\x89hedgerow\r\n\x1a"
_PREAMBLE = struct.Struct("<12sIQ")  # Magic, version, length of the header.
_CHECKSUM = struct.Struct("<I")
_MAX_HEADER_BYTES = 1 << 28
_DTYPES = frozenset({"<f8", "<f4", "<i8", "<i4", "|u1", "|b1"})


def check_version(version: int) -> None:
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, and this hedgerow reads up to {VERSION}: upgrade it"
        )
    if version < 1:
        raise ValueError(f"it is damaged: there is no format version {version}")


def migrated(version: int, arrays: Arrays) -> Arrays:
    """The arrays of a state of any released version, as the current version has them."""
    check_version(version)
    if version == VERSION:
        return arrays
    added: Arrays = {}
    try:
        # A learner's fields may sit under a prefix, inside its holder's.
        for at in (key.removesuffix("later_parents") for key in arrays if "later_parents" in key):
            steps, gap = arrays[f"{at}branching_steps"], arrays[f"{at}last_branching_gap"]
            branched = (steps > 0) & (gap == arrays[f"{at}rounds"])
            added[f"{at}branched_since_round"] = branched.astype(np.int64)
            added[f"{at}priors"] = added[f"{at}final_regrets"] = np.empty(0)
            added[f"{at}retired_cost"] = np.zeros(1)
    except KeyError as error:
        raise ValueError(f"it is damaged: {error} is missing") from None
    return arrays | added


def write(file: BinaryIO, header: dict[str, Any], arrays: Arrays) -> None:
    arrays = {
        name: np.asarray(array, array.dtype.newbyteorder("<"), order="C")
        for name, array in arrays.items()
    }
    layout = [[name, array.dtype.str, array.shape] for name, array in arrays.items()]
    text = json.dumps({**header, "arrays": layout}).encode()
    if len(text) > _MAX_HEADER_BYTES or any(dtype not in _DTYPES for _, dtype, _ in layout):
        raise ValueError("this state could not be loaded again, so it was not saved")

    def write_section(*parts: Any) -> None:
        checksum = 0
        for part in parts:
            file.write(part)
            checksum = zlib.crc32(part, checksum)
        file.write(_CHECKSUM.pack(checksum))

    write_section(_PREAMBLE.pack(_MAGIC, VERSION, len(text)))
    write_section(text)
    write_section(*(array.reshape(-1).view(np.uint8) for array in arrays.values()))


def read(file: BinaryIO) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays. No length is trusted until its checksum and the file agree."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)

    def verify(*parts: Any) -> None:
        checksum = 0
        for part in parts:
            checksum = zlib.crc32(part, checksum)
        if file.read(_CHECKSUM.size) != _CHECKSUM.pack(checksum):
            raise ValueError("it is damaged: a checksum does not match")

    preamble = file.read(_PREAMBLE.size)
    if not preamble.startswith(_MAGIC):
        raise ValueError("it is not a file saved by hedgerow")
    if size < _PREAMBLE.size + _CHECKSUM.size:
        raise ValueError("it is damaged: it ends early")
    verify(preamble)
    _, version, header_bytes = _PREAMBLE.unpack(preamble)
    check_version(version)
    if header_bytes > min(size - file.tell(), _MAX_HEADER_BYTES):
        raise ValueError("it is damaged: it ends early, or its header is too large")
    text = file.read(header_bytes)
    verify(text)

    header, layout = _parse_header(text)
    data_bytes = sum(math.prod(shape) * dtype.itemsize for _, dtype, shape in layout)
    expected = file.tell() + data_bytes + _CHECKSUM.size
    if size != expected:
        raise ValueError(f"it is damaged: it has {size} bytes, and should have {expected}")
    if data_bytes > numerics.memory_limit():
        raise MemoryError(f"its {data_bytes / 1e9:.3g} GB are more than this machine has")
    arrays = {name: np.empty(shape, dtype) for name, dtype, shape in layout}
    contents = [array.reshape(-1).view(np.uint8) for array in arrays.values()]
    for content in contents:
        file.readinto(content)  # type: ignore[attr-defined]
    verify(*contents)
    return header, migrated(version, arrays)


def _parse_header(text: bytes) -> tuple[dict[str, Any], list[tuple[str, np.dtype[Any], list[int]]]]:
    try:
        header = json.loads(text)
        layout = header.pop("arrays")
        if all(
            isinstance(name, str)
            and dtype in _DTYPES
            and len(shape) <= 8
            and all(type(length) is int and 0 <= length < 2**62 for length in shape)
            for name, dtype, shape in layout
        ):
            return header, [(name, np.dtype(dtype), shape) for name, dtype, shape in layout]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        pass
    raise ValueError("it is damaged: its header makes no sense")
