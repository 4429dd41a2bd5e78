"""Options and output that the commands share."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np
import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
HeaderOption = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether a table's first row holds names."),
]
DecimalOption = Annotated[
    str | None, typer.Option(metavar="MARK", help="A table's decimal mark, '.' or ','.")
]


def print_json(result: Any) -> None:
    """Print strict JSON, in which a number that is not finite is null."""
    print(json.dumps(_plain(result), indent=2))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns: text to the left, numbers to the right. No cell is ever cut short."""
    rows = list(rows)
    lines = [list(headings), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    is_text = [any(isinstance(row[i], str) for row in rows) for i in range(len(headings))]
    for line in lines:
        cells = zip(line, widths, is_text, strict=True)
        print("  ".join(c.ljust(w) if text else c.rjust(w) for c, w, text in cells).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    # A name from a file must not be able to steer the terminal.
    return "".join(c if c.isprintable() else " " for c in str(value))
