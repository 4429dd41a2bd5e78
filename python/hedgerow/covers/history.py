"""Where a cover finds its candidates' past losses: in memory, or by asking the user.

The cover counts the rounds, so whatever a failed round recorded is overwritten by the next.
"""

import contextlib
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._arrays import without_tensor
from hedgerow._core import numerics
from hedgerow._types import Arrays
from hedgerow.covers._search import gather, request_pages
from hedgerow.covers.inputs import STORED_TYPES

HistoryFunction = Callable[[NDArray[np.intp], NDArray[np.intp]], ArrayLike]

_LARGEST_BLOCK_BYTES = 1 << 26
_ROOM_FOR_A_SPARE = 4  # In blocks: the spare must not take what the search will need.
# Recomputing may round differently, for instance in another batch size or in float32.
_RECOMPUTED_TOLERANCE = 1e-4


class StoredHistory:
    """Keeps every loss exactly, in the narrowest of uint8, float32 and float64 that has served."""

    batch_losses = 1 << 16  # A search fetches this many at once, which stay in cache.

    def __init__(self) -> None:
        # Each block, with the round it starts at. Blocks are never copied to grow.
        self.blocks: list[tuple[int, NDArray[Any]]] = []
        self._spare: NDArray[Any] | None = None
        self._block_bytes = 0

    @property
    def nbytes(self) -> int:
        """Bytes held."""
        return self._block_bytes + (0 if self._spare is None else self._spare.nbytes)

    def record(self, rounds: int, losses: NDArray[Any], claim: Callable[[int], None]) -> None:
        """Keep the (pool, width) losses that follow `rounds` rounds; `claim` approves memory."""
        while self.blocks and self.blocks[-1][0] >= rounds:
            self._block_bytes -= self.blocks.pop()[1].nbytes  # Begun by a round that was undone.
        start, block = self.blocks[-1] if self.blocks else (0, np.empty(0, np.uint8))
        losses = _narrowed(losses, block.dtype)
        if rounds - start == len(block) or losses.itemsize > block.itemsize:
            dtype = np.promote_types(losses.dtype, block.dtype)
            round_bytes = losses.size * dtype.itemsize
            longest = max(1, _LARGEST_BLOCK_BYTES // round_bytes)
            length = max(1, min(rounds // 2, longest))
            start, block = rounds, self._new_block((length, *losses.shape), dtype, claim)
            self.blocks.append((start, block))
            self._block_bytes += block.nbytes
            if length == longest and numerics.thread_count() > 1:
                self._prepare_spare(block, claim)
        block[rounds - start] = losses

    def _new_block(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], claim: Callable[[int], None]
    ) -> NDArray[Any]:
        spare, self._spare = self._spare, None
        if spare is not None and (spare.shape, spare.dtype) == (shape, dtype):
            return spare
        claim(math.prod(shape) * dtype.itemsize)
        return np.zeros(shape, dtype)

    def _prepare_spare(self, block: NDArray[Any], claim: Callable[[int], None]) -> None:
        """The system can take ten times longer to supply a page than we take to fill it, so a
        thread asks for the next block's pages early. Near the memory limit we do without."""
        with contextlib.suppress(MemoryError, RuntimeError):
            claim(_ROOM_FOR_A_SPARE * block.nbytes)
            self._spare = np.zeros(block.shape, block.dtype)
            pages = self._spare.reshape(-1).view(np.uint8)
            threading.Thread(target=request_pages, args=(pages,)).start()

    def fill(self, rounds: int, candidates: NDArray[np.int32], out: NDArray[np.float64]) -> None:
        """Write the candidates' first `rounds` rounds to the leading columns of `out`."""
        for start, block in reversed(self.blocks):
            if start < rounds:
                gather(block[: rounds - start], candidates, out, start * block.shape[2])
                rounds = start

    def arrays(self, rounds: int) -> Arrays:
        """The first `rounds` rounds, for saving. Rounds that are done are never rewritten."""
        arrays = {}
        for start, block in reversed(self.blocks):
            if start < rounds:
                arrays[f"history.{start}"], rounds = block[: rounds - start], start
        return arrays

    def restore(self, arrays: Arrays, rounds: int, shape: tuple[int, int]) -> None:
        """The inverse of `arrays`."""
        start = 0
        while start < rounds:
            block = np.array(arrays[f"history.{start}"], order="C")
            if block.dtype not in STORED_TYPES or block.shape[1:] != shape or not len(block):
                raise ValueError("the past losses have the wrong shape or type")
            self.blocks.append((start, block))
            self._block_bytes += block.nbytes
            start += len(block)


def _narrowed(losses: NDArray[Any], at_least: np.dtype[Any]) -> NDArray[Any]:
    for dtype in STORED_TYPES:
        if at_least.itemsize <= dtype.itemsize < losses.itemsize:
            with np.errstate(invalid="ignore", over="ignore", under="ignore"):
                narrow = losses.astype(dtype)
            if np.array_equal(narrow, losses):
                return narrow
    return losses


class RecomputedHistory:
    """Asks the user's function, and checks that it repeats what candidate 0 was seen to lose."""

    batch_losses = 1 << 20  # Calls of the function are dear.

    def __init__(self, function: HistoryFunction, owner: str) -> None:
        self.function = function
        self._owner = owner
        self.first_candidate = np.empty((0, 1))

    @property
    def nbytes(self) -> int:
        """Bytes held."""
        return self.first_candidate.nbytes

    def record(self, rounds: int, losses: NDArray[Any], claim: Callable[[int], None]) -> None:
        """Keep candidate 0's losses only."""
        if rounds == 0 or rounds == len(self.first_candidate):
            shape = (2 * rounds + 1, losses.shape[1])
            claim(8 * shape[0] * shape[1])
            self.first_candidate = np.resize(self.first_candidate, shape)
        self.first_candidate[rounds] = losses[0]

    def fill(self, rounds: int, candidates: NDArray[np.int32], out: NDArray[np.float64]) -> None:
        """Write the candidates' first `rounds` rounds to the leading columns of `out`."""
        if rounds == 0:
            return
        asked = np.concatenate([[0], candidates]).astype(np.intp)
        past = np.asarray(without_tensor(self.function(np.arange(rounds), asked)), np.float64)
        width = self.first_candidate.shape[1]
        wanted = (rounds, len(asked), width)
        if past.shape != wanted and (*past.shape, 1) != wanted:
            raise ValueError(
                f"{self._owner}: history(rounds, candidates) needs to return shape "
                f"{wanted if width > 1 else wanted[:2]}, a row per round, received {past.shape}"
            )
        past = past.reshape(wanted)
        self._check(past, asked)
        gather(np.ascontiguousarray(past), np.arange(1, len(asked), dtype=np.int32), out, 0)

    def arrays(self, rounds: int) -> Arrays:
        """The first `rounds` rounds, for pickling."""
        return {"history": self.first_candidate[:rounds].copy()}

    def restore(self, arrays: Arrays, rounds: int, shape: tuple[int, int]) -> None:
        """The inverse of `arrays`."""
        self.first_candidate = np.array(arrays["history"], np.float64).reshape(rounds, shape[1])

    def _check(self, past: NDArray[np.float64], asked: NDArray[np.intp]) -> None:
        if not np.isfinite(past).all():
            t, i, k = np.argwhere(~np.isfinite(past))[0]
            raise ValueError(
                f"{self._owner}: history needs to return finite losses, received "
                f"{past[t, i, k]} for candidate {asked[i]} at round index {t}"
            )
        seen = self.first_candidate[: len(past)]
        scale = max(np.abs(seen).max(), np.abs(past[:, 1]).max())
        differs = np.abs(past[:, 0] - seen) > _RECOMPUTED_TOLERANCE * scale
        if differs.any():
            t, k = np.argwhere(differs)[0]
            raise ValueError(
                f"{self._owner}: history needs to repeat the losses observed, received "
                f"{past[t, 0, k]} for candidate 0 at round index {t}, which lost {seen[t, k]} "
                "(round indices start at 0)"
            )
