"""What a learner behind a cover offers, whether it has one level or two."""

import copy
import functools
import threading
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._arrays import per_expert, per_pair, without_tensor
from hedgerow._checks import refuse
from hedgerow._given_code import SaveableUnlessGivenCode
from hedgerow._ownership import Overridable, is_ours, may_bypass, update_of
from hedgerow._types import Arrays, Floats, Ids, Interval, Settings
from hedgerow._undo import Undo, atomically, checkpoint
from hedgerow.covers import guest as version_1
from hedgerow.covers.cover import Cover
from hedgerow.covers.history import HistoryFunction
from hedgerow.covers.inputs import as_losses
from hedgerow.covers.saving import import_part, prefixed
from hedgerow.covers.two_level import LifelongCover
from hedgerow.errors import BadValue
from hedgerow.learners.base import Fixed, Learner, derived
from hedgerow.learners.guest import Guest
from hedgerow.learners.losses import Loss, LossFunction, worst_loss
from hedgerow.storage import Saveable, export, exported_class

AnyCover = TypeVar("AnyCover", Cover, LifelongCover)


class BehindCover(SaveableUnlessGivenCode, Overridable, Generic[AnyCover]):
    """A learner, its cover, and the pool's true total losses. The pool is numbered row by row."""

    cover: AnyCover
    _totals: Floats  # In the shape of the pool.

    @abstractmethod
    def update(self, losses: ArrayLike) -> float: ...

    @property
    @abstractmethod
    def weights(self) -> Floats: ...

    @property
    @abstractmethod
    def regret(self) -> Floats: ...

    @abstractmethod
    def _active(self) -> tuple[Learner, Ids]:
        """A learner over the active experts, and their numbers in the pool."""

    @abstractmethod
    def _in_pool(self, bad: BadValue, number: int) -> BadValue:
        """`bad`, about the expert with this number in the pool."""

    def learn(
        self,
        forecasts: ArrayLike,
        outcome: float,
        loss: str | LossFunction = "square",
        *,
        quantile: float | None = None,
    ) -> float:
        """`update` with each forecast's loss. `loss` and `quantile` are as in `aggregate`."""
        scoring, table = Loss.for_learning(loss, quantile), per_pair(forecasts, "forecasts")
        return self._play(scoring.of(table, outcome, worst_loss(self)))

    def mix(self, forecasts: ArrayLike, *, within: Interval | None = None) -> Any:
        """The weighted mean of a forecast, or a row of them, from each of the pool.

        Only the active ones are read. `within=(low, high)` clamps each, and takes NaN for `high`.
        """
        shape = self._totals.shape
        array = (per_expert if len(shape) == 1 else per_pair)(forecasts, "forecasts")
        if array.shape[: len(shape)] != shape or array.ndim > len(shape) + 1:
            refuse("mix", "forecasts", f"shape {shape}, or a row for each of those", array.shape)
        with self._lock:
            learner, numbers = self._asked()
        try:
            return learner.mix(array[np.unravel_index(numbers, shape)], within=within)
        except BadValue as bad:
            raise self._in_pool(bad, numbers[bad.expert]) from None

    def regret_bound(self) -> Floats:
        """The learner's bound for each representative, plus the error that the cover made."""
        with self._lock:
            if not (is_ours(self) and is_ours(self._player)):
                return np.full(len(self._totals), np.inf)
            room: Floats = self._player.regret_bound() - self._player.regret
            return self.regret + room[self.cover.cells]

    @property
    def learner(self) -> Any:
        """The learner over the active set. Read it, but do not drive it."""
        return self._player.learner if isinstance(self._player, Guest) else self._player

    @property
    def n_active(self) -> int:
        """The number of experts that the learner holds."""
        return self.cover.n_active

    @property
    def rounds(self) -> int:
        """The number of rounds played."""
        return self.cover.rounds

    @property
    def total_paid(self) -> float:
        """The sum of what the rounds paid."""
        return float(self._player.total_paid)

    @derived
    def settings(self) -> Settings:
        """The learner's class and settings, and the cover's epsilon."""
        own = {"learner": type(self.learner).__name__, "epsilon": self.cover.epsilon}
        return own | self._player.settings  # type: ignore[no-any-return]

    @derived
    def loss_range(self) -> Interval | None:
        """The learner's."""
        return self._player.loss_range  # type: ignore[no-any-return]

    @derived
    def clip(self) -> bool:
        """The learner's."""
        return self._player.clip is True

    def __repr__(self) -> str:
        return f"<{type(self.learner).__name__} behind {self.cover!r}>"

    def _adopt(self, player: Any) -> None:
        self._player = player
        self._lock = threading.RLock()
        self._clip_to = player.loss_range if player.clip is True else None

    def _play(self, losses: ArrayLike) -> float:
        return float(update_of(self)(losses))

    def _asked(self) -> tuple[Learner, Ids]:
        return (
            self._active()
            if may_bypass(self, "weights")
            else (Fixed(self.weights), np.arange(self._totals.size))
        )

    def _weights_of(self, numbers: Ids) -> Floats:
        with self._lock:
            learner, active = self._asked()
            order = active.argsort()
            nearest = order[np.searchsorted(active, numbers, sorter=order) % len(active)]
            return np.where(active[nearest] == numbers, learner.weights_of(nearest), 0)

    def _drive(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """Call the learner, which is as it was if that raises."""
        if self.learner is self._player and is_ours(self._player):
            return call(*arguments)
        return atomically(self.learner, call, *arguments)

    def _checkpoint(self) -> Undo:
        """Unlike a deep copy, it leaves out the past losses, which are only ever added to."""
        if not is_ours(self):
            return checkpoint(self)
        player = self._player
        undo_player = player.checkpoint() if isinstance(player, Guest) else checkpoint(player)
        parts, arrays = (self.cover.checkpoint(), undo_player), self._own_arrays()

        def undo() -> None:
            for undo_part in parts:
                undo_part()
            vars(self).update({f"_{name}": array for name, array in arrays.items()})

        return undo

    def _clipped(self, losses: ArrayLike) -> ArrayLike:
        """The cover and the regret must see the losses that a clipping learner sees."""
        return losses if self._clip_to is None else _clip(losses, self._clip_to)

    def _clipped_history(self, history: HistoryFunction | None) -> HistoryFunction | None:
        if self._clip_to is None or not callable(history):
            return history
        return functools.partial(recompute_clipped, history, self._clip_to)

    def _own_arrays(self) -> Arrays:
        return {"totals": self._totals.copy()}

    def _export(self) -> tuple[Settings, Arrays]:
        with self._lock:
            cover, cover_arrays = export(self.cover)
            arrays = self._own_arrays() | prefixed("cover", cover_arrays)
            name = type(self._player).__name__
            if exported_class(name) is not type(self._player):
                return {"cover": cover, "learner": copy.deepcopy(self._player)}, arrays
            learner, learner_arrays = export(self._player)
        settings = {"cover": cover, "learner": learner, "learner_class": name}
        return settings, arrays | prefixed("learner", learner_arrays)

    def _import_parts(self, cover: type[AnyCover], settings: Settings, arrays: Arrays) -> None:
        self.cover = import_part("cover", cover, settings, arrays)
        learner = settings["learner"]
        if isinstance(learner, version_1.Guest):
            learner = learner.migrated(self.cover.rounds)
        if isinstance(learner, Saveable):  # Only pickle brings these.
            self._adopt(learner)
        elif cls := exported_class(settings["learner_class"]):
            self._adopt(import_part("learner", cls, settings, arrays))
        else:
            raise ValueError(f"there is no learner {settings['learner_class']!r}")


def made_by(owner: str, learner: Any, *sizes: int) -> Any:
    """`learner` if it is one, or what it makes."""
    is_maker = isinstance(learner, type) or (callable(learner) and not hasattr(learner, "update"))
    try:
        return learner(*sizes) if is_maker else learner
    except (TypeError, ValueError) as error:
        call = f"{getattr(learner, '__name__', 'learner')}({', '.join(map(str, sizes))})"
        raise ValueError(
            f"{owner}: learner needs to be made by you, for one expert, as {call} fails: {error}"
        ) from error


def check_fresh(owner: str, learner: Any, experts: int) -> None:
    rounds = getattr(learner, "rounds", 0)
    if experts != 1 or rounds:
        refuse(owner, "learner", "one expert and no rounds, since the cover adds the rest", learner)


def refuse_parents(owner: str, name: str, parents: Any) -> None:
    if parents is not None and len(parents):
        refuse(owner, name, "to be left out, since the cover branches", parents)


def _clip(losses: ArrayLike, loss_range: Interval) -> NDArray[Any]:
    array = as_losses("Cover", losses).astype(np.float64, copy=False)
    return np.where(np.isinf(array), array, array.clip(*loss_range))  # Infinity stays an error.


def recompute_clipped(
    history: HistoryFunction, loss_range: Interval, rounds: Ids, candidates: Ids
) -> NDArray[Any]:
    return _clip(np.asarray(without_tensor(history(rounds, candidates))), loss_range)
