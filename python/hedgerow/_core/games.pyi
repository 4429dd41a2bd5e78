from collections.abc import Callable
from typing import Any, TypeAlias, overload

from numpy.typing import NDArray

from hedgerow._types import Floats

MAX_PAYOFF: float

_Progress: TypeAlias = Callable[[int, float, float], object] | None
_Result: TypeAlias = tuple[str, Floats, Floats, float, float, float, int, list[tuple[int, float]]]

class Game:
    @overload
    def __init__(self, matrix: NDArray[Any], sign: float, /) -> None: ...
    @overload
    def __init__(
        self,
        values: Floats,
        indices: NDArray[Any],
        starts: NDArray[Any],
        shape: tuple[int, int],
        sign: float,
        /,
    ) -> None: ...

class Options:
    def __init__(
        self,
        tolerance: float | None,
        seconds: float,
        iterations: int,
        start: tuple[Floats, Floats] | None,
        /,
    ) -> None: ...

def solve(game: Game, options: Options, progress: _Progress, /) -> _Result: ...
def self_play(
    game: Game, options: Options, progress: _Progress, hints: bool, common_scale: bool, /
) -> _Result: ...
