"""Learners that a user wrote, which need only `weights` and `update`."""

import copy
import inspect
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from hedgerow._arrays import per_expert
from hedgerow._copies import copy_learner
from hedgerow._types import Floats, Ids, Interval, Settings

# Loose enough for weights in float32.
_WEIGHT_TOLERANCE = 1e-5


def looks_like_a_learner(learner: object) -> bool:
    """Looks without reading `weights`, which would be slow and could hide the user's own error."""
    names = dir(learner)
    return all(name in names or hasattr(learner, name) for name in ("update", "weights"))


def stated_range(learner: object) -> Interval | None:
    """Its `loss_range`, if it has one that is a pair of numbers."""
    match getattr(learner, "loss_range", None):
        case (Real() as low, Real() as high) if float(low) < float(high):
            return float(low), float(high)
    return None


def clipping_range(learner: object) -> Interval | None:
    """What it says that it clamps all its experts' losses to, if anything."""
    clips = getattr(learner, "clip", False) is True
    return stated_range(learner) if clips and np.ptp(getattr(learner, "scales", 0)) == 0 else None


def stated_settings(learner: object) -> Settings:
    """Its `settings`, and its public attributes that are numbers or text."""
    stated = getattr(learner, "settings", None)
    return (stated if isinstance(stated, dict) else {}) | plain_attributes(learner)


def plain_attributes(learner: object) -> Settings:
    return {
        name: value
        for name, value in getattr(learner, "__dict__", {}).items()
        if isinstance(value, str | int | float | np.number | None) and not name.startswith("_")
    }


def checked_weights(learner: Any, shape: tuple[int, ...]) -> Floats:
    """The learner's weights, with their rounding taken out: over many rounds it would add up."""
    weights = per_expert(learner.weights, "weights").astype(np.float64)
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

    def __call__(self, losses: Floats, *births: Any) -> Any:
        """`losses` becomes the learner's, to keep or to change."""
        if self._takes_losses_alone and not any(map(len, births)):
            return self._learner.update(losses)
        if self._takes_names:
            return self._learner.update(losses, **dict(zip(self._births, births, strict=True)))
        self.check_takes_births()
        return self._learner.update(losses, *births)

    def check_takes_births(self) -> None:
        if not (self._takes_names or self._takes_positions):
            reason = "experts are born, so " if self._takes_losses_alone else ""
            wanted = ", ".join(f"{name}=None" for name in self._births)
            raise ValueError(f"{reason}the learner needs update(losses, {wanted})")


class Host:
    """What the core calls, to play a user's learner as one of its own.

    A learner without `branch` hears of children born between rounds in its next `update`. Until
    then each has its parent's weight. If `trusted`, a number that `update` returns is what it paid.
    """

    def __init__(self, learner: Any, *, trusted: bool = False) -> None:
        self.learner = learner
        self._trusted = trusted
        self._update: Updater | None = None  # Questions alone never need it.
        self._unborn: Ids = np.empty(0, np.int64)

    def copy(self) -> "Host":
        return copy.deepcopy(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Host":
        copied = copy.copy(self)
        copied.learner, copied._update = copy_learner(self.learner, memo), None
        return copied

    @property
    def size(self) -> int:
        return len(per_expert(self.learner.weights, "weights").reshape(-1))

    def weights(self, size: int) -> Floats:
        weights = checked_weights(self.learner, (size - len(self._unborn),))
        return np.concatenate([weights, weights[self._unborn]])

    def update(self, losses: Floats, parents: Ids) -> float | None:
        paid = self._updater()(losses, self._with_unborn(parents, len(losses) - len(parents)))
        self._unborn = self._unborn[:0]
        return float(paid) if self._trusted and isinstance(paid, Real) else None

    def branch(self, parents: Ids, size: int) -> None:
        if hasattr(self.learner, "branch"):
            self.learner.branch(parents)
        elif len(parents):
            self._updater().check_takes_births()
            self._unborn = self._with_unborn(parents, size)

    def _updater(self) -> Updater:
        self._update = self._update or Updater(self.learner, "parents")
        return self._update

    def _with_unborn(self, parents: Ids, size: int) -> Ids:
        """All the children that the learner has yet to hear of, by parents that it knows."""
        if not len(self._unborn):
            return parents
        ancestors = np.concatenate([np.arange(size - len(self._unborn)), self._unborn])
        return np.concatenate([self._unborn, ancestors[parents]])


def _takes(function: Callable[..., object], *arguments: object, **keywords: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    except ValueError:  # Compiled, with no signature to read: the call will tell.
        return True
    return True
