"""`solve_game`: checks its arguments, calls the core, and names the result."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arrays import without_tensor
from hedgerow._checks import check_count, check_flag, check_positive, refuse
from hedgerow._core import games as core
from hedgerow._progress import progress_bar
from hedgerow._types import Floats
from hedgerow.games.payoffs import Labels, Payoffs, read_payoffs
from hedgerow.games.solution import GameSolution, SolveInterrupted, UnfinishedWarning

_OWNER = "solve_game"
_UNLIMITED = 2**63
_DEFAULT_ROUNDS = 1_000_000  # Of self-play, which can be too slow to wait for.

_Report = Callable[[int, float, float], object]


def solve_game(
    matrix: Any,
    tol: float | None = None,
    method: Literal["auto", "muscada"] = "auto",
    *,
    maximize: bool = False,
    time_limit: float | None = None,
    max_iterations: int | None = None,
    start: GameSolution | tuple[ArrayLike, ArrayLike] | None = None,
    progress: bool | Callable[[int, float], object] = False,
    hints: bool = True,
    scales: Literal["own", "common"] = "own",
) -> GameSolution:
    """Find an equilibrium of a zero-sum game, with a certified gap.

    The row player pays M[i, j] to the column player: rows minimise p'Mq and columns maximise it.
    The gap, max_j (p'M)_j - min_i (Mq)_i, bounds what either could gain by changing strategy.

    Parameters
    ----------
    matrix : array-like, SciPy sparse matrix or dataframe
        M. Arrays of float32 and float64 are read in place. A dataframe's labels are kept.
    tol : float, optional
        The gap to reach, in the payoffs' unit. The default is a millionth of the size of the
        payoffs that the answer meets, p'|M - value|q. So it follows their unit, and ignores a
        common offset and entries that are never played. For "muscada" it is a ten-thousandth.
    method : "auto" or "muscada"
        "auto" shares the work between a simplex method and a gradient method. "muscada" is
        self-play by two `Muscada` learners, from Koolen's talk "Luckiness in Multi-Scale Online
        Learning". It is there to be studied: its gap falls as 1/T at best.
    maximize : bool
        If true, M is what the row player wins.
    time_limit, max_iterations : optional
        Stop after this many seconds or iterations, and return the best pair found. Given
        neither, "muscada" stops after a million rounds.
    start : GameSolution or (row, column), optional
        Strategies to start from, such as the solution of a similar game.
    progress : bool or callable
        Show a bar on a terminal, or call `progress(iterations, gap)` ten times a second.
    hints : bool
        For "muscada": whether each learner takes its last loss as a hint of the next.
    scales : "own" or "common"
        For "muscada": whether a strategy's scale is its own largest absolute payoff, or the
        whole matrix's.

    Returns
    -------
    GameSolution
        Its `converged` says whether the gap reached `tol`. On Ctrl-C the solution is in the
        `SolveInterrupted` that is raised.

    Examples
    --------
    >>> s = solve_game([[3, -1], [-2, 1]])
    >>> s.row.round(3).tolist(), s.column.round(3).tolist(), round(s.value, 3)
    ([0.429, 0.571], [0.286, 0.714], 0.143)
    >>> s.converged, s.gap < 1e-12
    (True, True)
    """
    hints = _check_method(method, hints, scales)
    sign = -1.0 if check_flag(_OWNER, "maximize", maximize) else 1.0
    seconds = math.inf if time_limit is None else check_positive(_OWNER, "time_limit", time_limit)
    if max_iterations is not None:
        iterations = check_count(_OWNER, "max_iterations", max_iterations, 1, _UNLIMITED)
    else:
        iterations = _DEFAULT_ROUNDS if method == "muscada" and time_limit is None else _UNLIMITED
    tol = _check_tolerance(tol)

    payoffs = read_payoffs(matrix)
    pair = None if start is None else _read_start(start, payoffs)
    transposed = payoffs.transposed
    if transposed:  # The game -M' is the same one with the players' seats exchanged.
        sign, pair = -sign, pair and (pair[1], pair[0])
    game, options = payoffs.game(sign), core.Options(tol, seconds, iterations, pair)
    with nullcontext() if progress is False else _reporter(progress) as report:
        if method == "auto":
            result = core.solve(game, options, report)
        else:
            result = core.self_play(game, options, report, hints, scales == "common")

    status, row, column, value, gap, tol, done, history = result
    if status == "invalid":
        payoffs.refuse_bad_entry()
    if transposed:
        row, column = column, row
    labels = payoffs.row_labels, payoffs.column_labels
    value = sign * value + 0.0  # Adding 0 turns -0.0 into 0.0.
    solution = GameSolution(row, column, value, gap, tol, status, done, history, *labels)
    if status == "interrupted":
        raise SolveInterrupted(solution)
    if status == "stalled" or (status == "max_iterations" and max_iterations is None):
        message = (
            f"{_OWNER}: stopped ({status}) after {done:,} iterations at a gap of {gap:.3g}, above "
            f"the tolerance {tol:.3g}; the result is the best pair found"
        )
        warnings.warn(message, UnfinishedWarning, stacklevel=2)
    return solution


def _check_method(method: str, hints: object, scales: str) -> bool:
    if method not in ("auto", "muscada"):
        refuse(_OWNER, "method", "'auto' or 'muscada'", method)
    if scales not in ("own", "common"):
        refuse(_OWNER, "scales", "'own' or 'common'", scales)
    hints = check_flag(_OWNER, "hints", hints)
    if method == "auto" and (not hints or scales != "own"):
        refuse(_OWNER, "a choice of hints or scales", "method='muscada'", method)
    return hints


def _check_tolerance(tol: object) -> float | None:
    if tol is None:
        return None
    if not isinstance(tol, Real) or isinstance(tol, bool) or not 0 <= float(tol) < math.inf:
        refuse(_OWNER, "tol", "a finite value of 0 or more", tol)
    return float(tol)


def _read_start(start: Any, payoffs: Payoffs) -> tuple[Floats, Floats]:
    if isinstance(start, GameSolution):
        start = (
            _by_label(start.row, start.row_labels, payoffs.row_labels),
            _by_label(start.column, start.column_labels, payoffs.column_labels),
        )
    try:
        row, column = (np.asarray(without_tensor(mix), dtype=np.float64) for mix in start)
    except (TypeError, ValueError):
        refuse(_OWNER, "start", "a GameSolution or a pair (row, column) of arrays", start)
    height, width = payoffs.matrix.shape
    return _check_mix("row", row, height), _check_mix("column", column, width)


def _by_label(weights: Floats, labels: Labels, new_labels: Labels) -> Floats:
    """Carry weights over to a game whose strategies were added, removed or reordered."""
    if labels is None or new_labels is None or labels == new_labels:
        return weights
    known = dict(zip(labels, weights, strict=True))
    moved = np.array([known.get(label, 0.0) for label in new_labels])
    return moved if moved.any() else np.ones(len(moved))


def _check_mix(player: str, mix: Floats, count: int) -> Floats:
    if mix.shape != (count,):
        refuse(_OWNER, f"the {player} player's start", f"the shape {(count,)}", mix.shape)
    bad = ~((mix >= 0) & (mix < math.inf))
    if bad.any():
        where = int(bad.argmax())
        name = f"the start's weight on {player} {where}"
        refuse(_OWNER, name, "a finite value of 0 or more", float(mix[where]))
    if not mix.any():
        refuse(_OWNER, f"the {player} player's start", "a weight above 0", "only zeros")
    scaled: Floats = mix / mix.max()
    return scaled


@contextmanager
def _reporter(progress: Any) -> Iterator[_Report]:
    if callable(progress):
        yield lambda iterations, gap, tol: progress(iterations, gap)
        return
    first_gap = 0.0
    with progress_bar("Closing the gap", 1, check_flag(_OWNER, "progress", progress)) as show:

        def report(iterations: int, gap: float, tol: float) -> None:
            # The share of the decades between the first gap and the tolerance.
            nonlocal first_gap
            first_gap = first_gap or gap
            goal = tol or 1e-15 * first_gap
            if 0 < goal < gap < math.inf:
                show(math.log(first_gap / gap) / math.log(first_gap / goal))

        yield report
