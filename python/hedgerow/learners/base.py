"""What every learner offers, given only its `weights` and its `update`."""

from collections.abc import Callable
from operator import length_hint
from typing import Any, Generic, NoReturn, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from hedgerow import _core
from hedgerow._checks import check_count, check_within
from hedgerow._guests import Host, clipping_range, plain_attributes
from hedgerow._progress import Progress, progress_bar
from hedgerow._types import Floats, Ids, Interval, PathLike, Seed, Settings
from hedgerow._undo import atomically, checkpoint, undone_on_error
from hedgerow.errors import BadValue
from hedgerow.learners.losses import Loss, LossFunction, built_in, worst_loss

_MAX_DRAWS = _core.numerics.memory_limit() // 24  # A draw, its id, and its place in the order.

Value = TypeVar("Value")


class derived(Generic[Value]):
    """A property that gives way to an attribute of the same name, which a subclass may well set."""

    def __init__(self, read: Callable[[Any], Value]) -> None:
        self._read, self.__doc__ = read, read.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        return self if instance is None else self._read(instance)  # type: ignore[return-value]


class Learner:
    """Plays weights over experts, sees their losses, and pays the weighted mean.

    To write your own, subclass this and define `weights` and `update`. The other members follow
    from those two, and the learner can go wherever one of hedgerow's can.

    `awake` has True or False for each expert, or a level in [0, 1] that multiplies its weight and
    its regret. A sleeper's loss or forecast is not read, and may be NaN.

    Bad input raises ValueError and leaves the learner exactly as it was. Inputs are never changed,
    and arrays handed out are never changed by later calls.

    >>> class Uniform(Learner):
    ...     weights = [0.25] * 4
    ...     def update(self, losses, parents=None):
    ...         pass
    >>> Uniform().mix([1, 2, 3, 6])
    3.0
    """

    @classmethod
    def for_range(cls, n_experts: int, loss_range: Interval | None, /, **settings: Any) -> Self:
        """A learner for losses in this range, or for any if it is None. `Lifelong` calls it."""
        return cls(n_experts, **settings)  # type: ignore[call-arg]

    @derived
    def weights(self) -> Floats:
        """The probability of each expert in the coming round."""
        self._refuse_missing("weights")

    def update(self, losses: ArrayLike, parents: ArrayLike | None = None) -> float:
        """Play one round, and return the expected loss under the weights played.

        Each entry of `parents` bears a child, which takes the next free id and is first played in
        the next round. `losses` has an entry for every expert, then one for each child.
        """
        self._refuse_missing("update(losses, parents=None)")

    def learn(
        self,
        forecasts: ArrayLike,
        outcome: float,
        loss: str | LossFunction = "square",
        *,
        quantile: float | None = None,
        parents: ArrayLike | None = None,
        awake: ArrayLike | None = None,
    ) -> float:
        """`update` with each forecast's loss, which is worked out in the same pass.

        `loss` and `quantile` are as in `aggregate`. With `clip=True`, a forecast that is NaN or
        infinite has the worst loss.
        """
        core, worst = self._direct(), worst_loss(self)
        if core and type(loss) is str and quantile is None and isinstance(outcome, float):
            return core.learn(forecasts, built_in(loss), outcome, worst, parents, awake)
        scoring = Loss.for_learning(loss, quantile)
        if core:
            return scoring.teach(core, forecasts, outcome, worst, parents, awake)
        arguments = self._hosted(), forecasts, outcome, worst, parents, awake
        return float(atomically(self, scoring.teach, *arguments))

    def replay(
        self, losses: ArrayLike, *, awake: ArrayLike | None = None, progress: Progress = False
    ) -> Floats:
        """Play each row of a rounds x experts matrix, and return what each round paid.

        A memory map is read in place. One bad value anywhere leaves all rows unplayed; Ctrl-C
        keeps the whole rounds done. `progress` is True for a bar on a terminal, or a function that
        gets the rows done about ten times a second.
        """
        if (core := self._direct()) and not progress:
            return core.replay(losses, awake, None)
        with progress_bar("Playing", length_hint(losses) or None, progress) as advance:
            if core:
                return core.replay(losses, awake, advance)
            with undone_on_error(lambda: checkpoint(self)) as keep:
                hosted = self._hosted()
                try:
                    return hosted.replay(losses, awake, lambda done: (keep(), advance(done)))
                except BadValue as bad:  # One from the learner's own `update` knows of no rows.
                    raise bad if bad.row is not None else bad.replace(row=hosted.rounds()) from None

    def weights_of(self, ids: ArrayLike | None, *, awake: ArrayLike | None = None) -> Floats:
        """The weights of some experts, without forming the rest. None asks for all."""
        return self._view.weights_of(ids, awake)

    @overload
    def sample(self, size: None = None, rng: Seed = None, *, awake: Any = None) -> int: ...
    @overload
    def sample(self, size: int, rng: Seed = None, *, awake: Any = None) -> Ids: ...
    def sample(
        self, size: int | None = None, rng: Seed = None, *, awake: ArrayLike | None = None
    ) -> int | Ids:
        """Draw one id from the weights, or `size` ids with replacement."""
        generator = rng if isinstance(rng, np.random.Generator) else np.random.default_rng(rng)
        if size is None:
            return self._view.sample(generator.random(1), awake).item()
        size = check_count("sample", "size", size, 0, _MAX_DRAWS)
        return self._view.sample(generator.random(size), awake)

    def top(self, count: int = 10, *, awake: ArrayLike | None = None) -> tuple[Ids, Floats]:
        """Ids and weights of up to `count` experts, heaviest first. Ties go to the lower id."""
        return self._view.top(check_count("top", "count", count, 0, _core.MAX_EXPERTS), awake)

    def mix(
        self,
        forecasts: ArrayLike,
        *,
        within: Interval | None = None,
        awake: ArrayLike | None = None,
    ) -> Any:
        """The weighted mean of a finite forecast from each expert, or of the rows of a matrix.

        `within=(low, high)` clamps each forecast first, and takes NaN for `high`.
        """
        return self._view.mix(forecasts, None if within is None else check_within(within), awake)

    @derived
    def n_experts(self) -> int:
        """The number of experts, children included."""
        return len(self.weights)

    @derived
    def settings(self) -> Settings:
        """The arguments that it was made with, other than arrays and the number of experts.

        By default, a learner of your own gives its public attributes that are numbers or text.
        """
        return plain_attributes(self)

    @derived
    def loss_range(self) -> Interval | None:
        """The losses that every expert may have, or None for any."""
        return None

    @derived
    def clip(self) -> bool:
        """Whether a finite loss outside `loss_range` is clamped rather than refused."""
        return False

    def save(self, path: PathLike) -> None:
        """Write the whole state, for `hedgerow.load`. A learner of your own needs pickle."""
        raise TypeError(f"a file cannot hold the code of a {type(self).__name__}: use pickle")

    @derived
    def _view(self) -> _core.Learner:
        """What answers the questions. Ours put their core in its place."""
        return self._hosted()

    def _direct(self) -> _core.Learner | None:
        """What plays rounds without a call of `update`, if anything may."""
        return None

    def _hosted(self, bayes: Any = None) -> _core.Learner:
        """This learner as one of the core's, for one call."""
        return host_in_core(Host(self, trusted=True), clipping_range(self), bayes)

    def _refuse_missing(self, name: str) -> NoReturn:
        raise NotImplementedError(f"{type(self).__name__} needs to define {name}")


def host_in_core(host: Host, clip_to: Interval | None, bayes: Any = None) -> _core.learners.Guest:
    accepted = _core.LossRange(*clip_to, True) if clip_to else _core.LossRange()
    return _core.learners.Guest(host.size, host, accepted, bayes)


class Fixed(Learner):
    """Answers the questions about an array of weights."""

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = np.ravel(weights)
