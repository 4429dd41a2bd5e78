"""Imports of optional dependencies."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which of hedgerow's extras provides it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, which comes with hedgerow's extra {extra!r}: "
            f'run pip install ".[{extra}]" in its source folder',
            name=error.name,
        ) from error
