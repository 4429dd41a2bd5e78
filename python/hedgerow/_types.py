"""Type aliases shared across the package."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ids: TypeAlias = NDArray[np.int64]
Interval: TypeAlias = tuple[float, float]
Arrays: TypeAlias = dict[str, NDArray[Any]]
Settings: TypeAlias = dict[str, Any]
PathLike: TypeAlias = str | os.PathLike[str]
Seed: TypeAlias = "np.random.Generator | int | None"  # Quoted: numpy.random is slow to import.
