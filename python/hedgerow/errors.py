"""The error that names one bad value."""

import functools
from typing import Any, Self


class BadValue(ValueError):
    """One value is wrong, such as a loss that is NaN or out of range. Nothing has been changed.

    `expert` is an id, a (representation, predictor) pair, a forecaster's name, or None if the value
    is nobody's. `row` counts from 0, and is None outside a table of rounds. `value` is what was
    received, `noun` says what it was meant to be, and `wanted` what it must be.

    >>> from hedgerow import Hedge
    >>> try:
    ...     Hedge(2).replay([[0, 1], [0, 7]])
    ... except BadValue as bad:
    ...     print(bad.row, bad.expert, bad.value, bad, sep="; ")
    1; 1; 7.0; row 1: the loss of expert 1 is 7, but it must be in [0, 1]
    """

    def __init__(
        self,
        noun: str,
        expert: Any,
        value: float,
        wanted: str,
        row: int | None = None,
        *,
        owner: str | None = None,
        place: str | None = None,
        advice: str = "",
    ) -> None:
        """`owner` and `place` replace the usual words for the expert and the row."""
        self.noun, self.expert, self.value, self.wanted, self.row = noun, expert, value, wanted, row
        self._words: dict[str, Any] = {"owner": owner, "place": place, "advice": advice}
        if owner is None and expert is not None:
            pair = isinstance(expert, tuple)
            owner = (
                "representation {}, predictor {}".format(*expert) if pair else f"expert {expert}"
            )
        if place is None and row is not None:
            place = f"row {row}"
        subject = f"the {noun} of {owner}" if owner else f"the {noun}"
        shown = repr(float(value)).removesuffix(".0")
        message = f"{subject} is {shown}, but it must be {wanted}{advice}"
        super().__init__(f"{place}: {message}" if place else message)

    def replace(self, **changes: Any) -> Self:
        """The same error, with some arguments changed."""
        return type(self)(**self._arguments() | changes)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._arguments()), (), vars(self)

    def _arguments(self) -> dict[str, Any]:
        fields = ("noun", "expert", "value", "wanted", "row")
        return {name: getattr(self, name) for name in fields} | self._words


def placed(error: ValueError, place: str, row: int | None = None) -> ValueError:
    """`error`, said to have happened at `place`, which is in `row` if that is given."""
    if not isinstance(error, BadValue):
        return ValueError(f"{place}: {error}")
    inner = error._words["place"] or (None if error.row is None else f"row {error.row}")
    return error.replace(
        place=f"{place}: {inner}" if inner else place, row=error.row if row is None else row
    )
