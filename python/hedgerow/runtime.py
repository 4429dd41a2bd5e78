"""Threads, and facts about the build."""

from typing import Any

from hedgerow import __version__, _dispatch
from hedgerow._checks import check_count
from hedgerow._core import numerics


def set_threads(count: int | None) -> None:
    """Use `count` threads in every call from now on. Results do not depend on it.

    None restores the default: the CPUs that the process may run on, capped by OMP_NUM_THREADS.
    """
    if count is not None:
        count = check_count("set_threads", "count", count, 1, numerics.MAX_THREADS)
    numerics.set_thread_count(count or 0)


def build_info() -> dict[str, Any]:
    """The version, the compiler, the instruction set in use, those on offer, and the threads.

    Set HEDGEROW_SIMD to one of `available_simd` before importing hedgerow to use that one.
    """
    return {
        "version": __version__,
        "compiler": numerics.COMPILER,
        "simd": _dispatch.CHOSEN,
        "available_simd": list(_dispatch.AVAILABLE),
        "threads": numerics.thread_count(),
    }
