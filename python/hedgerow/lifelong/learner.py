"""The lifelong learner: its task loop and its questions. The core plays the rounds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import _core
from hedgerow._checks import check_count, check_loss_range, refuse
from hedgerow._core import lifelong
from hedgerow._given_code import SaveableUnlessGivenCode
from hedgerow._picking import draw, heaviest
from hedgerow._progress import Progress, progress_bar
from hedgerow._types import Arrays, Floats, Ids, Seed, Settings
from hedgerow.learners.hedge import BranchingHedge
from hedgerow.learners.prod import BranchingProd
from hedgerow.lifelong.recipes import LearnerFactory, Recipe

Table: TypeAlias = ArrayLike | Sequence[ArrayLike]
PredictorParents: TypeAlias = Mapping[int, ArrayLike]

_ROLES = ("representation_learner", "predictor_learner")


class Lifelong(SaveableUnlessGivenCode):
    """Learns one representation for all tasks, and its best predictor afresh in each.

    An expert is a pair of a representation g and one of its predictors h. Each representation has
    a learner over its predictors, which every task restarts. What that learner pays is the
    representation's loss, for one learner over representations that is never restarted. The pair
    (g, h) is played with the product of the two weights. Both levels can branch.

    The defaults are Algorithm 3 of Wu, Hong and Lu, "Lifelong Learning with Branching Experts",
    whose regret over K tasks is O(sqrt(T ln(G T)) + sqrt(T K ln H)) without branching. Its
    worst-case rates learn little in a short task: **for short tasks, choose
    `predictor_learner=AdaHedge`.**

    `n_predictors` is one count, or one for each representation. A learner is a class of
    hedgerow's, a `functools.partial` of one, or a function from a number of experts to a learner.
    `loss_range=None` allows any finite loss if both learners do.

    A *table* has a number for each pair: a (G, H) matrix, a list of rows, or all rows end to end.
    Bad input raises ValueError and leaves the learner exactly as it was.

    >>> life = Lifelong(2, 2)
    >>> life.update([[0.0, 0.5], [1.0, 0.5]])
    0.5
    >>> life.start_task()
    >>> life.weights.round(2)
    array([[0.3, 0.3],
           [0.2, 0.2]])
    """

    _other_remedy = ", or give one of hedgerow's classes or a functools.partial of one"

    def __init__(
        self,
        n_representations: int,
        n_predictors: int | ArrayLike,
        *,
        representation_learner: LearnerFactory = BranchingProd,
        predictor_learner: LearnerFactory = BranchingHedge,
        loss_range: tuple[float, float] | None = (0, 1),
        clip: bool = False,
    ) -> None:
        counts = _check_counts(n_predictors)
        most = _core.MAX_EXPERTS // (max(1, int(counts[0])) if len(counts) == 1 else 1)
        roots = check_count("Lifelong", "n_representations", n_representations, 1, most)
        accepted, settings = check_loss_range("Lifelong", loss_range, clip, optional=True)
        recipes = [
            Recipe(role, factory, settings["loss_range"])
            for role, factory in zip(
                _ROLES, (representation_learner, predictor_learner), strict=True
            )
        ]
        self._assemble(roots, recipes, accepted, settings)
        self._core.start_task(counts)

    def _assemble(
        self, roots: int, recipes: list[Recipe], accepted: _core.LossRange, settings: Settings
    ) -> None:
        self._recipes = recipes
        self._settings = {**settings, "n_representations": roots}
        upper, lower = recipes
        rule = getattr(lifelong.RateRule, str(lower.name), None)
        if rule is None or lower.keywords.keys() - {"eta"}:
            self._core = lifelong.Lifelong(upper.make(roots), lower.make, accepted)
        else:
            lower.make(1)  # Checks the rate and the range.
            eta = lower.keywords.get("eta")
            self._core = lifelong.Lifelong(upper.make(roots), rule, eta, accepted)

    def start_task(self, n_predictors: int | ArrayLike | None = None) -> None:
        """Restart the learners over predictors. They keep their numbers unless given new ones.

        The first task starts itself, and a task without rounds does not count.
        """
        self._core.start_task(None if n_predictors is None else _check_counts(n_predictors))

    def update(
        self,
        losses: Table,
        representation_parents: ArrayLike | None = None,
        predictor_parents: PredictorParents | None = None,
    ) -> float:
        """Play one round, and return the expected loss under the weights played.

        Each entry of `representation_parents` bears a representation, which inherits its parent's
        predictors from before this round. `predictor_parents` maps a representation, even a newborn
        one, to the parents of its new predictors. The table of losses includes all the newborn.
        """
        return self._core.update(losses, representation_parents, predictor_parents)

    def branch(
        self,
        representation_parents: ArrayLike | None = None,
        predictor_parents: PredictorParents | None = None,
    ) -> None:
        """Branch as `update` does, but between rounds. Children take the next free ids."""
        self._core.branch(representation_parents, predictor_parents)

    def replay(self, tasks: Iterable[ArrayLike], *, progress: Progress = False) -> list[Floats]:
        """Start and play each task, and return an array for each with what its rounds paid.

        A task has shape (rounds, G, H) and brings its own H, or (rounds, pairs) and keeps the
        predictors. One bad value leaves all tasks unplayed, except that an iterator is checked a
        task at a time. Ctrl-C keeps the whole rounds done. `progress=True` shows a bar; a function
        gets the rounds done.
        """
        if not isinstance(tasks, Iterable):
            refuse("replay", "tasks", "a sequence of arrays, one for each task", tasks)
        checked, total = self._checked_tasks(tasks), None
        if isinstance(tasks, Sequence | np.ndarray):
            checked = list(checked)
            total = sum(len(losses) for losses, _ in checked)
        paid: list[Floats] = []
        done = 0
        with progress_bar("Lifelong", total, progress) as report:

            def report_within_task(rounds: int) -> None:
                report(done + rounds)

            for losses, counts in checked:
                paid.append(self._core.play_task(losses, counts, report_within_task))
                done += len(losses)
                report(done)
        return paid

    def _checked_tasks(
        self, tasks: Iterable[ArrayLike]
    ) -> Iterable[tuple[NDArray[Any], list[int] | None]]:
        counts = None
        rows = self.n_representations
        for index, task in enumerate(tasks):
            try:
                losses = np.asanyarray(task)
                if losses.ndim == 3 and losses.shape[1] == rows:
                    counts = [losses.shape[2]]
                    losses = losses.reshape(len(losses), rows * counts[0])
                elif losses.ndim != 2:
                    wanted = f"(rounds, {rows}, predictors) or (rounds, pairs)"
                    raise ValueError(f"the shape is {losses.shape}, but it must be {wanted}")
                self._core.check_task(losses, counts)
            except ValueError as error:
                raise ValueError(f"task {index}: {error}") from None
            yield losses, counts

    @property
    def representation_weights(self) -> Floats:
        """The probability of each representation in the coming round."""
        return self._core.representation_weights()

    def predictor_weights(self, representation: int) -> Floats:
        """The probability of each predictor in the coming round, given the representation."""
        last = self.n_representations - 1
        row = check_count("predictor_weights", "representation", representation, 0, last)
        return self._core.predictor_weights(row)

    @property
    def weights(self) -> Floats | list[Floats]:
        """Each pair's probability: a (G, H) matrix, or a list of rows if their lengths differ."""
        weights = self._core.weights()
        return weights if weights.ndim == 2 else np.split(weights, self.n_predictors.cumsum()[:-1])

    @overload
    def sample(self, size: None = None, rng: Seed = None) -> tuple[int, int]: ...
    @overload
    def sample(self, size: int, rng: Seed = None) -> tuple[Ids, Ids]: ...
    def sample(
        self, size: int | None = None, rng: Seed = None
    ) -> tuple[int, int] | tuple[Ids, Ids]:
        """Draw a representation and a predictor, or `size` of each with replacement."""
        generator = np.random.default_rng(rng)
        if size is None:
            row = int(draw(self.representation_weights, 1, generator)[0])
            return row, int(draw(self.predictor_weights(row), 1, generator)[0])
        size = check_count("sample", "size", size, 0, _core.numerics.memory_limit() // 48)
        return self._pairs(draw(self._core.weights().ravel(), size, generator))

    def top(self, count: int = 10) -> tuple[Ids, Ids, Floats]:
        """Representations, predictors and weights of up to `count` pairs, heaviest first."""
        count = check_count("top", "count", count, 0, _core.MAX_EXPERTS)
        chosen, weights = heaviest(self._core.weights().ravel(), count)
        return *self._pairs(chosen), weights

    def _pairs(self, positions: Ids) -> tuple[Ids, Ids]:
        counts = self.n_predictors
        starts = counts.cumsum() - counts
        rows = np.searchsorted(starts, positions, side="right") - 1
        return rows, positions - starts[rows]

    def mix(self, forecasts: Table) -> float:
        """The weighted mean of a table of finite forecasts, without forming `weights`."""
        return self._core.mix(forecasts)

    @property
    def n_representations(self) -> int:
        """The number of representations, children included."""
        return self._core.n_representations()

    @property
    def n_predictors(self) -> Ids:
        """The number of predictors that each representation has now."""
        return self._core.n_predictors()

    @property
    def parents(self) -> Ids:
        """Each representation's parent, or -1 for a root."""
        return self._core.parents()

    @property
    def rounds(self) -> int:
        """The number of rounds played in all tasks."""
        return self._core.rounds()

    @property
    def task_rounds(self) -> int:
        """The number of rounds played in the current task."""
        return self._core.task_rounds()

    @property
    def tasks(self) -> int:
        """The number of tasks in which a round has been played."""
        return self._core.tasks()

    @property
    def total_paid(self) -> float:
        """The sum of what the rounds paid."""
        return self._core.total_paid()

    @property
    def regret(self) -> Floats:
        """For each representation, the total paid less its best predictor's loss in each task.

        The largest entry is the paper's regret.
        """
        return self._core.regret()

    def regret_bound(self) -> Floats:
        """A proved upper bound on `regret`, or infinity where a level's learner has none."""
        return self._core.regret_bound()

    def __repr__(self) -> str:
        return (
            f"<Lifelong: {self.n_representations:,} representations, "
            f"{self.n_predictors.sum():,} pairs, {self.tasks:,} tasks, {self.rounds:,} rounds>"
        )

    def _export(self) -> tuple[Settings, Arrays]:
        learners = {
            role: recipe.describe() for role, recipe in zip(_ROLES, self._recipes, strict=True)
        }
        return {**self._settings, **learners}, self._core.state()

    def _import(self, settings: Settings, arrays: Arrays) -> None:
        accepted, kept = check_loss_range(
            "Lifelong", settings["loss_range"], settings["clip"], optional=True
        )
        recipes = [
            Recipe.from_description(role, settings[role], kept["loss_range"]) for role in _ROLES
        ]
        most = len(arrays["predictor_counts"])
        roots = check_count("Lifelong", "n_representations", settings["n_representations"], 1, most)
        self._assemble(roots, recipes, accepted, kept)
        self._core.restore(arrays)


def _check_counts(n_predictors: Any) -> Ids:
    counts = np.asarray(n_predictors)
    if counts.ndim == 0:
        return np.array(
            [check_count("Lifelong", "n_predictors", n_predictors, 1, _core.MAX_EXPERTS)]
        )
    if counts.ndim > 1 or not counts.size or counts.dtype.kind not in "iu":
        refuse(
            "Lifelong", "n_predictors", "an integer, or one for each representation", n_predictors
        )
    return counts
