"""A caller's numbers as a NumPy array, read as the core reads them."""

from typing import Any

from numpy.typing import NDArray

from hedgerow import _core

_BY_POSITION, _FIRST_AXIS, _LAST_AXIS, _BOTH_AXES = range(4)  # The core's Labels.


def as_array(values: Any, name: str) -> NDArray[Any]:
    """Real numbers, in place where possible. Tensors work, and a masked entry becomes NaN."""
    return _core.as_array(values, name, _BY_POSITION)


def without_tensor(values: Any) -> Any:
    """A PyTorch tensor as an array, which NumPy cannot always make. Anything else as it is."""
    return as_array(values, "a tensor") if hasattr(type(values), "detach") else values


def per_expert(values: Any, name: str) -> NDArray[Any]:
    """The same, with pandas' rows put in order if their labels are the experts' ids."""
    return _core.as_array(values, name, _FIRST_AXIS)


def per_pair(values: Any, name: str) -> NDArray[Any]:
    """The same for a table of representations x predictors, where both axes may be labelled."""
    return _core.as_array(values, name, _BOTH_AXES)


def per_round(values: Any, name: str) -> NDArray[Any]:
    """The same for rounds x experts, where it is the columns that may be labelled with ids."""
    return _core.as_array(values, name, _LAST_AXIS)
