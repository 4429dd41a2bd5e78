"""Mapping an array, and writing a file so that a failure leaves the old one whole."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hedgerow._types import PathLike


def read_array(path: PathLike) -> NDArray[Any]:
    """A .npy file, memory-mapped."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, SyntaxError) as error:
        raise ValueError(f"{path} is not a whole .npy file of numbers: {error}") from None


def check_writable(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    target = Path(path).resolve()
    if target.is_dir() or not os.access(target.parent, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write {path}: it must be a file in a folder that can be written")
    if any(source is not None and Path(source).resolve() == target for source in inputs):
        raise ValueError(f"cannot write {path}: that would replace an input")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is completely on disk."""
    target = Path(path).resolve()  # Through a link, which a rename would otherwise replace.
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it exists and is not a regular file")
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.partial")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
