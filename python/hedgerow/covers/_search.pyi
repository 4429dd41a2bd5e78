from typing import Any, final

import numpy as np
from numpy.typing import NDArray

def find_leavers(
    losses: NDArray[Any],
    cells: NDArray[np.int32],
    centres: NDArray[np.float64],
    epsilon: float,
    leavers: NDArray[np.int32],
) -> int: ...
def request_pages(memory: NDArray[np.uint8]) -> None: ...
def gather(
    block: NDArray[Any],
    candidates: NDArray[np.int32],
    profiles: NDArray[np.float64],
    first_coordinate: int,
) -> None: ...

@final
class ActiveIndex:
    def assign(
        self,
        profiles: NDArray[np.float64],
        table: NDArray[np.float64],
        n_active: int,
        epsilons: NDArray[np.float64],
        cells: NDArray[np.int32],
        activated: NDArray[np.int32],
    ) -> tuple[int, int]: ...
