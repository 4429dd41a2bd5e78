"""What every learner offers."""

from operator import length_hint
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from hedgerow import _core
from hedgerow._checks import check_count
from hedgerow._progress import Progress, progress_bar
from hedgerow._types import Arrays, Floats, Ids, Seed, Settings
from hedgerow.storage import Saveable

_MAX_DRAWS = _core.numerics.memory_limit() // 24  # A draw, its id, and its place in the order.


class Learner(Saveable):
    """Plays weights over experts, sees their losses, and pays the weighted mean.

    Bad input raises ValueError and leaves the learner exactly as it was. Inputs are never changed,
    and arrays handed out are never changed by later calls.
    """

    def __init__(self, core: _core.Learner, settings: Settings) -> None:
        self._core = core
        self._settings = settings

    def update(self, losses: ArrayLike, parents: ArrayLike | None = None) -> float:
        """Play one round, and return the expected loss under the weights played.

        Each entry of `parents` bears a child, which takes the next free id and is first played in
        the next round. `losses` has an entry for every expert, then one for each child.
        """
        return self._core.update(losses, parents)

    def branch(self, parents: ArrayLike) -> Ids:
        """Between rounds, give each of `parents` a child with its record. Returns the new ids."""
        return self._core.branch(parents)

    def replay(self, losses: ArrayLike, *, progress: Progress = False) -> Floats:
        """Play each row of a rounds x experts matrix, and return what each round paid.

        A memory map is read in place. One bad value anywhere leaves all rows unplayed; Ctrl-C
        keeps the whole rounds done. `progress` is True for a bar on a terminal, or a function that
        gets the rows done about ten times a second.
        """
        if not progress:
            return self._core.replay(losses, None)
        with progress_bar("Playing", length_hint(losses) or None, progress) as advance:
            return self._core.replay(losses, advance)

    @property
    def weights(self) -> Floats:
        """The probability of each expert in the coming round."""
        return self._core.weights()

    @overload
    def sample(self, size: None = None, rng: Seed = None) -> int: ...
    @overload
    def sample(self, size: int, rng: Seed = None) -> Ids: ...
    def sample(self, size: int | None = None, rng: Seed = None) -> int | Ids:
        """Draw one id from the weights, or `size` ids with replacement."""
        generator = rng if isinstance(rng, np.random.Generator) else np.random.default_rng(rng)
        if size is None:
            return self._core.sample(generator.random(1)).item()
        size = check_count("sample", "size", size, 0, _MAX_DRAWS)
        return self._core.sample(generator.random(size))

    def top(self, count: int = 10) -> tuple[Ids, Floats]:
        """Ids and weights of up to `count` experts, heaviest first. Ties go to the lower id."""
        return self._core.top(check_count("top", "count", count, 0, _core.MAX_EXPERTS))

    def mix(self, forecasts: ArrayLike) -> float:
        """The weighted mean of one finite forecast from each expert, without forming `weights`."""
        return self._core.mix(forecasts)

    @property
    def n_experts(self) -> int:
        """The number of experts, children included."""
        return self._core.n_experts()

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
        return self._core.total_paid()

    @property
    def regret(self) -> Floats:
        """The total paid less each expert's total loss, with what it inherited."""
        return self._core.regret()

    def regret_bound(self) -> Floats:
        """A proved upper bound on `regret` as it stands, or infinity where there is none."""
        return self._core.regret_bound()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.n_experts:,} experts, {self.rounds:,} rounds>"

    def _export(self) -> tuple[Settings, Arrays]:
        return dict(self._settings), self._core.state()

    def _import(self, settings: Settings, arrays: Arrays) -> None:
        self._start_blank(settings)
        self._core.restore(arrays)

    def _start_blank(self, settings: Settings) -> None:
        """Become the smallest learner with these settings, ready to take a saved state."""
        own = next(cls for cls in type(self).__mro__ if cls.__module__.startswith("hedgerow."))
        own.__init__(self, 1, **settings)  # type: ignore[misc]
