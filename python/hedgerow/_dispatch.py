"""Chooses which build of the C++ core to load."""

import importlib
import importlib.util
import os
from types import ModuleType

from hedgerow import _cpu


def _is_built(name: str) -> bool:
    try:
        return importlib.util.find_spec(f"hedgerow._builds.{name}._core") is not None
    except ModuleNotFoundError:
        return False


AVAILABLE = [name for name in _cpu.supported_instruction_sets() if _is_built(name)]
if not AVAILABLE:
    raise ImportError("this installation of hedgerow has no core that this CPU can run")

CHOSEN = os.environ.get("HEDGEROW_SIMD", "").strip().lower() or AVAILABLE[-1]
if CHOSEN not in AVAILABLE:
    raise ImportError(f"HEDGEROW_SIMD is {CHOSEN!r}, but this machine can run only {AVAILABLE}")


def load_core() -> ModuleType:
    return importlib.import_module(f"hedgerow._builds.{CHOSEN}._core")
