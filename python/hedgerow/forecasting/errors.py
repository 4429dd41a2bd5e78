"""Errors that the command line puts into its own words."""

from collections.abc import Callable, Sequence
from typing import Any

from hedgerow.forecasting.frames import listing


class RowOrderError(ValueError):
    """Its argument is a row that is dated before one above it in its series."""

    def __str__(self) -> str:
        return (
            f"row {self.args[0]} is dated before a row above it, whose outcome it would see: sort "
            "the table from oldest to newest, and tell several series apart with by="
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
    error: ValueError, names: Sequence[Any], table_row: Callable[[int], int] | None
) -> ValueError:
    """The core's complaint about one value, in terms of the user's names and, if many, rows."""
    if not hasattr(error, "complaint"):
        return error
    details = vars(error)
    noun = str(error).partition("the ")[2].partition(" of expert")[0]
    name = None if noun == "outcome" else names[details["expert"]]
    row = table_row(details["row"]) if table_row else None
    subject = "the outcome" if name is None else f"the {noun} of {name!r}"
    complaint = details["complaint"]
    if noun == "loss":
        complaint += (
            "; give the learner a wider loss_range or scales "
            "(with gradient=True, losses have both signs)"
        )
    renamed = ValueError(f"{'' if row is None else f'row {row}: '}{subject} {complaint}")
    vars(renamed).update(expert=name, row=row, complaint=complaint)
    return renamed
