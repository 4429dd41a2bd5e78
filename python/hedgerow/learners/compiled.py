"""What the learners in the core offer beside the protocol: priors, retirement and their books."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hedgerow import _core
from hedgerow._arrays import per_expert
from hedgerow._ownership import Overridable, is_ours, may_bypass, overrides, own_class
from hedgerow._types import Arrays, Floats, Ids, Interval, Settings
from hedgerow.learners.base import Learner, derived
from hedgerow.storage import Saveable


class CompiledLearner(Saveable, Learner, Overridable):
    """Every learner of hedgerow's has these members, beside those of `Learner`.

    `prior` has a weight for each expert, positive or 0 and in any unit.
    """

    # If a subclass plays other weights than the core's: what it has paid beyond the core, in all
    # and while each expert was awake.
    _surplus: tuple[float, Floats] | None = None

    def __init__(self, core: _core.Learner, settings: Settings) -> None:
        self._core = core
        self._settings = settings
        self._inherits = is_ours(self)  # Asked once, since a small round takes as long as asking.
        if type(self).weights is CompiledLearner.weights:
            self._view, self._update = core, core.update  # type: ignore[method-assign,assignment]

    def update(
        self, losses: ArrayLike, parents: ArrayLike | None = None, *, awake: ArrayLike | None = None
    ) -> float:
        """Play one round, and return the expected loss under the weights played.

        Each entry of `parents` bears a child, which takes the next free id and is first played in
        the next round. `losses` has an entry for every expert, then one for each child.
        """
        return self._update(losses, parents, awake)

    def branch(self, parents: ArrayLike, *, into: ArrayLike | None = None) -> Ids:
        """Between rounds, give each of `parents` a child with its record. Returns their ids.

        They take the next free ids, or else the places `into` of experts that have retired.
        """
        children = self._core.branch(parents, into)
        if self._surplus:
            total, each = self._surplus
            each = np.resize(each, self.n_experts)
            each[children] = each[np.asarray(parents, np.int64)]
            self._surplus = total, each
        return children

    def retire(self, ids: ArrayLike) -> None:
        """Give these experts weight 0 for good. No id moves, and their losses may be NaN."""
        self._core.retire(ids)

    @property
    def weights(self) -> Floats:
        """The probability of each expert in the coming round."""
        return self._core.weights()

    @property
    def n_experts(self) -> int:
        """The number of experts, children and the retired included."""
        return self._core.n_experts()

    @derived
    def retired(self) -> Ids:
        """The experts that have retired, and whose places no child has taken."""
        return np.flatnonzero(self._core.retired())

    @property
    def rounds(self) -> int:
        """The number of rounds played."""
        return self._core.rounds()

    @property
    def parents(self) -> Ids:
        """Each expert's parent, or -1 for a root."""
        return self._core.parents()

    @property
    def total_paid(self) -> float:
        """The sum of what the rounds paid."""
        return self._core.total_paid() + (self._surplus[0] if self._surplus else 0)

    @property
    def regret(self) -> Floats:
        """The total paid less each expert's total loss while awake, with what it inherited."""
        regret = self._core.regret()
        return regret + self._surplus[1] if self._surplus else regret

    def regret_bound(self) -> Floats:
        """A proved upper bound on `regret` as it stands, or infinity where there is none."""
        if overrides(type(self), "weights"):
            return np.full(self.n_experts, np.inf)
        return self._core.regret_bound()

    @derived
    def settings(self) -> Settings:
        """The arguments that it was made with, other than arrays and the number of experts."""
        return dict(self._settings)

    @derived
    def loss_range(self) -> Interval | None:
        """The losses that every expert may have, or None for any."""
        return self._settings.get("loss_range")

    @derived
    def clip(self) -> bool:
        """Whether a finite loss outside `loss_range` is clamped rather than refused."""
        return bool(self._settings.get("clip"))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.n_experts:,} experts, {self.rounds:,} rounds>"

    @derived
    def _view(self) -> _core.Learner:
        return self._core if may_bypass(self, "weights") else self._hosted()

    def _direct(self) -> _core.Learner | None:
        is_plain = self._inherits and "update" not in self.__dict__
        return self._core if is_plain or may_bypass(self, "update") else None

    def _hosted(self, bayes: Any = None) -> _core.Learner:
        hosted = super()._hosted(bayes)
        hosted.retire(np.flatnonzero(self._core.retired()))
        return hosted

    def _update(self, losses: ArrayLike, parents: Any, awake: Any) -> float:
        """For a subclass with its own `weights`. Ours put the core's `update` in its place."""
        played, size = self._hosted(), self.n_experts
        total, each = self._surplus or (0.0, np.zeros(size))
        by_core = self._core.update(losses, parents, awake)
        row, levels = per_expert(losses, "losses"), np.ones(self.n_experts)
        if awake is not None:
            given = per_expert(awake, "awake")
            levels[: len(given)] = given
        paid = self._payment(played, row[:size], levels[:size])
        each = np.concatenate([each, each[self.parents[size:]]])
        each += (paid - by_core) * levels * ~self._core.retired()
        self._surplus = total + (paid - by_core), each
        return paid

    def _payment(self, played: _core.Learner, losses: Any, awake: Floats) -> float:
        return float(played.mix(losses, self._settings.get("loss_range"), awake))

    def _export(self) -> tuple[Settings, Arrays]:
        return dict(self._settings), self._core.state()

    def _import(self, settings: Settings, arrays: Arrays) -> None:
        self._start_blank(settings)
        self._core.restore(arrays)

    def _start_blank(self, settings: Settings) -> None:
        """Become the smallest learner with these settings, ready to take a saved state."""
        own_class(type(self)).__init__(self, 1, **settings)  # type: ignore[misc]


class RangedLearner(CompiledLearner):
    """One that takes a `loss_range`."""

    @classmethod
    def for_range(cls, n_experts: int, loss_range: Interval | None, /, **settings: Any) -> Self:
        """A learner for losses in this range, or for any if it is None. `Lifelong` calls it."""
        told = {} if overrides(cls, "__init__") else {"loss_range": loss_range}
        return super().for_range(n_experts, loss_range, **told | settings)


def core_of(learner: CompiledLearner) -> _core.Learner:
    """For a holder that plays the rounds in the core. The learner must have no other user."""
    assert is_ours(learner)
    return learner._core


def settings_of(learner: CompiledLearner) -> Settings:
    """What `blank` needs, whatever a subclass calls its `settings`."""
    return learner._settings


def blank(cls: type[CompiledLearner], settings: Settings) -> CompiledLearner:
    """The smallest learner with these settings, for a holder to load a state into."""
    learner = cls.__new__(cls)
    learner._start_blank(settings)
    return learner
