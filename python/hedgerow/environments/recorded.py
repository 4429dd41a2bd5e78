"""Losses that were recorded beforehand."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arrays import without_tensor
from hedgerow.environments.protocol import Environment, Round, WeightReader


class Recorded(Environment):
    """The rows of a (rounds, experts) matrix, in order. A memory map is read as the run goes.

    Examples
    --------
    >>> Recorded([[0.0, 1.0], [0.5, 0.5], [1.0, 0.0]])
    Recorded(n_experts=2, rounds=3, seed=0)
    """

    def __init__(self, matrix: ArrayLike) -> None:
        wanted = "Recorded: matrix needs numbers in a (rounds, experts) table"
        if isinstance(matrix, np.ma.MaskedArray) and np.any(matrix.mask):
            raise ValueError(f"{wanted}, received one with masked entries")
        try:
            self.matrix = np.asarray(without_tensor(matrix)).view()
        except ValueError as error:
            raise ValueError(f"{wanted}, received rows of different lengths") from error
        if self.matrix.ndim != 2 or self.matrix.dtype.kind not in "biuf" or not self.matrix.size:
            raise ValueError(f"{wanted}, received {self.matrix.dtype} of shape {self.matrix.shape}")
        self.matrix.flags.writeable = False  # Its rows are handed out.
        super().__init__(self.matrix.shape[1], self.matrix.shape[0])

    def play(self, rng: np.random.Generator, weights: WeightReader) -> Iterator[Round]:
        return map(Round, self.matrix)
