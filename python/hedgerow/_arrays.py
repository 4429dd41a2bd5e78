"""A caller's numbers as a NumPy array, read as the core reads them."""

from typing import Any

from numpy.typing import NDArray

from hedgerow import _core

_BY_POSITION, _FIRST_AXIS, _LAST_AXIS = range(3)  # The core's Labels.


def as_array(values: Any, name: str) -> NDArray[Any]:
    """Real numbers, in place where possible. Tensors work, and a masked entry becomes NaN."""
    return _core.as_array(values, name, _BY_POSITION)


def per_expert(values: Any, name: str) -> NDArray[Any]:
    """The same, with pandas' rows put in order if their labels are the experts' ids."""
    return _core.as_array(values, name, _FIRST_AXIS)


def per_round(values: Any, name: str) -> NDArray[Any]:
    """The same for rounds x experts, where it is the columns that may be labelled with ids."""
    return _core.as_array(values, name, _LAST_AXIS)
