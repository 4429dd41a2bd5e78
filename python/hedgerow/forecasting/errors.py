"""Errors that the command line puts into its own words."""

from collections.abc import Callable, Sequence
from typing import Any

from hedgerow.errors import BadValue
from hedgerow.forecasting.frames import listing

_RANGE_ADVICE = (
    "; give the learner a wider loss_range or scales (with gradient=True, losses have both signs)"
)


class RowError(ValueError):
    """A whole row is at fault. Its arguments are its position and the rest of the message."""

    def __str__(self) -> str:
        return f"row {self.args[0]}{self.args[1]}"


class RowOrderError(RowError):
    def __init__(self, row: int, *_: str) -> None:
        super().__init__(
            row,
            " is dated before a row above it, whose outcome it would see: sort the table from "
            "oldest to newest, and tell several series apart with by=",
        )


class MixedSeriesError(ValueError):
    """Its argument lists the columns that might tell the series apart."""

    def __str__(self) -> str:
        return (
            "rows share their dates, as those of several series do: pass by= with what tells them "
            f"apart, such as {listing(self.args[0])}"
        )


class UndatedError(ValueError):
    def __str__(self) -> str:
        return (
            'share=True needs to know which rows come first: give the table a "date" column or '
            'an index of dates, or pass share="in_turn" if each series ends before the next begins'
        )


def located(
    bad: BadValue, names: Sequence[Any], table_row: Callable[[int], int] | None
) -> BadValue:
    """The core's complaint about one value, in terms of the user's names and, if many, rows."""
    name = None if bad.expert is None else names[bad.expert]
    return bad.replace(
        expert=name,
        owner=None if bad.expert is None else repr(name),
        row=table_row(bad.row) if table_row and bad.row is not None else None,
        advice=_RANGE_ADVICE if bad.noun == "loss" else "",
    )
