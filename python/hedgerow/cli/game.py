"""`hedgerow game`."""

import dataclasses
import itertools
import sys
import warnings
import zipfile
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from hedgerow.cli.common import DecimalOption, HeaderOption, JsonOption, print_json, print_table
from hedgerow.games import GameSolution, SolveInterrupted, UnfinishedWarning, solve_game
from hedgerow.games.payoffs import Labels

if TYPE_CHECKING:
    from hedgerow.tables import Table

UNFINISHED = 3  # The exit status of a solve that stopped above its tolerance.


class Method(StrEnum):
    AUTO = "auto"
    MUSCADA = "muscada"


def game(
    matrix: Annotated[
        Path, typer.Argument(help="The payoffs: a table, a .npy file or a SciPy sparse .npz.")
    ],
    maximize: Annotated[
        bool, typer.Option("--maximize", help="The entries are what rows win, not what they pay.")
    ] = False,
    tol: Annotated[
        float | None,
        typer.Option(help="The gap to reach. By default, a millionth of the payoffs played."),
    ] = None,
    method: Annotated[Method, typer.Option(help="The fastest, or self-play.")] = Method.AUTO,
    time_limit: Annotated[float | None, typer.Option(help="Stop after these seconds.")] = None,
    max_iterations: Annotated[int | None, typer.Option(help="Stop after this many.")] = None,
    top: Annotated[
        int, typer.Option(min=0, help="Strategies to list for each player; 0 for all.")
    ] = 20,
    row_labels: Annotated[
        bool | None,
        typer.Option("--row-labels/--no-row-labels", help="Whether the first column holds names."),
    ] = None,
    header: HeaderOption = None,
    decimal: DecimalOption = None,
    json: JsonOption = False,
) -> None:
    """Solve a zero-sum game, and print the supports, the value and the gap.

    Each entry is what the row player pays the column player. The exit status is 3 if the gap is
    still above the tolerance.

    Example: hedgerow game penalties.csv --maximize
    """
    payoffs, row_names, column_names = _read(matrix, header, row_labels, decimal)
    try:
        with warnings.catch_warnings(action="ignore", category=UnfinishedWarning):
            solution = solve_game(
                payoffs,
                tol,
                method.value,
                maximize=maximize,
                time_limit=time_limit,
                max_iterations=max_iterations,
                progress=True,
            )
    except SolveInterrupted as interruption:
        solution = interruption.solution
    solution = dataclasses.replace(solution, row_labels=row_names, column_labels=column_names)
    if json:
        fields = ["value", "gap", "tol", "converged", "status", "iterations", "row", "column"]
        fields += ["row_labels", "column_labels"]
        print_json({"maximize": maximize} | {name: getattr(solution, name) for name in fields})
    else:
        _print(solution, maximize, top)
    if not solution.converged:
        print(
            f"hedgerow: not converged ({solution.status}): this is the best pair found",
            file=sys.stderr,
        )
        raise typer.Exit(130 if solution.status == "interrupted" else UNFINISHED)


def _read(
    path: Path, header: bool | None, row_labels: bool | None, decimal: str | None
) -> tuple[Any, Labels, Labels]:
    """The payoffs, the rows' names and the columns'."""
    from hedgerow.tables import read_array, read_table

    if path.suffix.lower() == ".npy":
        return read_array(path), None, None
    if path.suffix.lower() == ".npz":
        from scipy.sparse import load_npz

        try:
            return load_npz(path), None, None
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise ValueError(f"{path} is not a file from scipy.sparse.save_npz") from None

    table = read_table(path, header=header, decimal=decimal)
    if header is None and not table.has_header and table.text(0)[0] == "":
        # An empty corner beside numbers: they are names only if the rows have names too.
        if 0 not in table.label_columns():
            raise ValueError(
                f"{table.place(0, 0)}: the cell is empty; if its row and column hold names, "
                "pass --header"
            )
        table = read_table(path, header=True, decimal=decimal)
    if row_labels is None:
        row_labels = table.names[0] == "" or _starts_with_labels(table)
    columns = range(int(row_labels), len(table.names))
    if not columns:
        raise ValueError(f"{path} has names but no payoffs")
    payoffs = table.numbers(columns)
    if np.isinf(payoffs).any():
        row, position = np.argwhere(np.isinf(payoffs))[0]
        raise ValueError(f"{table.place(row, columns[position])}: payoffs must be finite")
    row_names = table.text(0) if row_labels else None
    return payoffs, row_names, table.names[columns[0] :] if table.has_header else None


def _starts_with_labels(table: "Table") -> bool:
    try:
        first = table.numbers([0])[:, 0]
    except ValueError:
        return 0 in table.label_columns()
    # Rows may be numbered, or named by their bids. A 2 x 2 game often starts 0, 1 by chance.
    steps = np.diff(first[np.isfinite(first)])
    even = len(steps) > 1 and steps[0] > 0 and np.allclose(steps, steps[0], atol=0)
    numbered = first.tolist() in ([0, 1], [1, 2]) and len(table.names) > 2
    if table.has_header and (even or numbered):
        raise ValueError(
            f"{table.path}: cannot tell whether column {table.names[0]!r} holds payoffs or numbers "
            "the rows; pass --row-labels or --no-row-labels"
        )
    return False


def _print(solution: GameSolution, maximize: bool, top: int) -> None:
    players = [
        ("row", maximize, len(solution.row), solution.row_support),
        ("column", not maximize, len(solution.column), solution.column_support),
    ]
    for player, maximises, count, support in players:
        aim = "maximises" if maximises else "minimises"
        print(f"The {player} player {aim}, and plays {len(support):,} of {count:,}:")
        shown = list(itertools.islice(support.items(), top or None))
        print_table([player, "probability"], [(str(name), weight) for name, weight in shown])
        if len(shown) < len(support):
            print(f"and {len(support) - len(shown):,} more; --top 0 lists them all")
        print()
    # Digits below the gap are noise.
    size = max(solution.gap, 1e-6 * solution.tol)
    value = round(solution.value, -int(np.floor(np.log10(size)))) if size else solution.value
    print(f"value  {value + 0.0:.15g}")
    print(f"gap    {solution.gap:.3g} (tolerance {solution.tol:.3g})")
