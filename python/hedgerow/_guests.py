"""Learners that a user wrote, which need only `weights` and `update`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from hedgerow._types import Floats

# Loose enough for weights in float32.
_WEIGHT_TOLERANCE = 1e-5


def is_ours(learner: object) -> bool:
    """Whether hedgerow's code both plays and learns. If a subclass replaces either, the inherited
    totals, queries and bounds describe some other learner."""

    def home(name: str) -> str:
        return next((c.__module__ for c in type(learner).__mro__ if name in vars(c)), "")

    replaced = "update" in getattr(learner, "__dict__", ())
    return not replaced and all(home(n).startswith("hedgerow.") for n in ("update", "weights"))


def looks_like_a_learner(learner: object) -> bool:
    """Looks without reading `weights`, which would be slow and could hide the user's own error."""
    names = dir(learner)
    return all(name in names or hasattr(learner, name) for name in ("update", "weights"))


def checked_weights(learner: Any, shape: tuple[int, ...]) -> Floats:
    """The learner's weights, with their rounding taken out: over many rounds it would add up."""
    weights = np.asarray(learner.weights, dtype=np.float64)
    if weights.shape != shape:
        raise ValueError(
            f"the weights need shape {shape}, one for each expert born so far, but have shape "
            f"{weights.shape}"
        )
    least, total = weights.min(), weights.sum()
    if not (least >= 0 and abs(total - 1) <= _WEIGHT_TOLERANCE):
        raise ValueError(
            f"the weights need to be at least 0 and to sum to 1, but the least is {least:g} and "
            f"the sum {total:g}"
        )
    return np.asarray(weights / total)


class Updater:
    """Calls a learner's `update` in the way that it was written. `births` names the arguments that
    follow the losses; they are left out of a round without births, unless it insists on them."""

    def __init__(self, learner: Any, *births: str) -> None:
        self._learner, self._births = learner, births
        self._takes_losses_alone = _takes(learner.update, None)
        self._takes_names = _takes(learner.update, None, **dict.fromkeys(births))
        self._takes_positions = _takes(learner.update, None, *births)

    def __call__(self, losses: Floats, *births: Any) -> None:
        """`losses` becomes the learner's, to keep or to change."""
        if self._takes_losses_alone and not any(map(len, births)):
            self._learner.update(losses)
        elif self._takes_names:
            self._learner.update(losses, **dict(zip(self._births, births, strict=True)))
        elif self._takes_positions:
            self._learner.update(losses, *births)
        else:
            reason = "experts are born in this round, so " if self._takes_losses_alone else ""
            wanted = ", ".join(f"{name}=None" for name in self._births)
            raise ValueError(f"{reason}the learner needs update(losses, {wanted})")


def _takes(function: Callable[..., object], *arguments: object, **keywords: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    except ValueError:  # Compiled, with no signature to read: the call will tell.
        return True
    return True
