"""The lifelong learner: its task loop and its questions. The core plays the rounds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import _core
from hedgerow._checks import check_count, check_loss_range, refuse
from hedgerow._core import lifelong
from hedgerow._given_code import SaveableUnlessGivenCode
from hedgerow._ownership import Overridable, may_bypass, update_of
from hedgerow._picking import draw, heaviest
from hedgerow._progress import Progress, progress_bar
from hedgerow._types import Arrays, Floats, Ids, Interval, Seed, Settings
from hedgerow._undo import atomically, checkpoint
from hedgerow.errors import placed
from hedgerow.learners.base import Fixed, derived
from hedgerow.learners.hedge import BranchingHedge, hedge_rule
from hedgerow.learners.losses import Loss, LossFunction, worst_loss
from hedgerow.learners.prod import BranchingProd
from hedgerow.lifelong.pairs import Numbering, Viewed, as_table
from hedgerow.lifelong.recipes import LearnerFactory, Recipe
from hedgerow.lifelong.tasks import count_rounds, replay_by_rounds, task_arrays

Table: TypeAlias = ArrayLike | Sequence[ArrayLike]
PredictorParents: TypeAlias = Mapping[int, ArrayLike]

_ROLES = ("representation_learner", "predictor_learner")
_IN_ONE_ARRAY = ("BranchingHedge", "Hedge", "AdaHedge")


class Lifelong(SaveableUnlessGivenCode, Overridable):
    """Learns one representation for all tasks, and its best predictor afresh in each.

    An expert is a pair of a representation g and one of its predictors h. Each representation has
    a learner over its predictors, which every task restarts. What that learner pays is the
    representation's loss, for one learner over representations that is never restarted. The pair
    (g, h) is played with the product of the two weights. Both levels can branch.

    The defaults are Algorithm 3 of Wu, Hong and Lu, "Lifelong Learning with Branching Experts",
    whose regret over K tasks is O(sqrt(T ln(G T)) + sqrt(T K ln H)) without branching. Its
    worst-case rates learn little in a short task: **for short tasks, choose
    `predictor_learner=AdaHedge`.**

    `n_predictors` is one count, or one for each representation. A learner is a class, yours or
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
    _has_guests: bool  # `_change` keeps it up to date, since asking the recipes slows a round.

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
        self._change(self._core.start_task, counts)

    def _change(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """The core undoes a failed call by itself, unless learners written in Python took part."""
        result = atomically(self, call, *arguments) if self._has_guests else call(*arguments)
        upper, lower = self._recipes
        self._has_guests = upper.has_made_guests or lower.has_made_guests
        return result

    def _assemble(
        self, roots: int, recipes: list[Recipe], accepted: _core.LossRange, settings: Settings
    ) -> None:
        self._recipes = recipes
        self._has_guests = False
        self._settings = {**settings, "n_representations": roots}
        upper, lower = recipes
        if lower.name in _IN_ONE_ARRAY and not lower.keywords.keys() - {"eta"}:
            lower.make(1)  # Checks the rate and the range.
            rule = hedge_rule(lower.name, accepted, lower.keywords.get("eta"))
            self._core = lifelong.Lifelong(upper.make(roots), rule, accepted)
        else:
            self._core = lifelong.Lifelong(upper.make(roots), lower.make, accepted)

    def start_task(self, n_predictors: int | ArrayLike | None = None) -> None:
        """Restart the learners over predictors. They keep their numbers unless given new ones.

        The first task starts itself, and a task without rounds does not count.
        """
        counts = None if n_predictors is None else _check_counts(n_predictors)
        self._change(self._core.start_task, counts)

    def update(
        self,
        losses: Table,
        representation_parents: ArrayLike | None = None,
        predictor_parents: PredictorParents | None = None,
        *,
        awake: Table | None = None,
    ) -> float:
        """Play one round, and return the expected loss under the weights played.

        Each entry of `representation_parents` bears a representation, which inherits its parent's
        predictors from before this round. `predictor_parents` maps a representation, even a newborn
        one, to the parents of its new predictors. The table of losses includes all the newborn.
        `awake` is a table too, for a round without births.
        """
        if awake is not None:
            losses = self._dense(losses, awake, representation_parents, predictor_parents)
        if not self._has_guests:
            return self._core.update(losses, representation_parents, predictor_parents)
        births = representation_parents, predictor_parents
        return float(self._change(self._core.update, losses, *births))

    def learn(
        self,
        forecasts: Table,
        outcome: float,
        loss: str | LossFunction = "square",
        *,
        quantile: float | None = None,
        representation_parents: ArrayLike | None = None,
        predictor_parents: PredictorParents | None = None,
        awake: Table | None = None,
    ) -> float:
        """`update` with each forecast's loss. `loss` and `quantile` are as in `aggregate`."""
        scoring, worst = Loss.for_learning(loss, quantile), worst_loss(self)
        table = as_table(forecasts, "forecasts")
        losses: Table = (
            [scoring.of(row, outcome, worst) for row in table]
            if isinstance(table, list)
            else scoring.of(table, outcome, worst)
        )
        if awake is not None:
            losses = self._dense(losses, awake, representation_parents, predictor_parents)
        if representation_parents is None and predictor_parents is None:
            return float(update_of(self)(losses))
        return float(update_of(self)(losses, representation_parents, predictor_parents))

    def _dense(self, losses: Table, awake: Table, *births: Any) -> Table:
        """The table in which each sleeper loses what the mixture of the others pays."""
        if any(born is not None and len(born) for born in births):
            raise ValueError("Lifelong: a round with awake can have no births: branch before it")
        numbering, view = Numbering(self.n_predictors), self._core.view_pairs()
        with numbering.naming_pairs():
            view.update(numbering.flat(losses, "losses"), None, numbering.flat(awake, "awake"))
        return numbering.table(view.dense_row())

    def branch(
        self,
        representation_parents: ArrayLike | None = None,
        predictor_parents: PredictorParents | None = None,
    ) -> None:
        """Branch as `update` does, but between rounds. Children take the next free ids."""
        self._change(self._core.branch, representation_parents, predictor_parents)

    def replay(
        self,
        tasks: Iterable[ArrayLike],
        *,
        awake: Iterable[ArrayLike] | None = None,
        progress: Progress = False,
    ) -> list[Floats]:
        """Start and play each task, and return an array for each with what its rounds paid.

        A task has shape (rounds, G, H) and brings its own H, or (rounds, pairs) and keeps the
        predictors. One bad value leaves all tasks unplayed, except that an iterator is checked a
        task at a time. Ctrl-C keeps the whole rounds done. `progress=True` shows a bar; a function
        gets the rounds done. `awake` has an array for each task.
        """
        if awake is not None or self._has_guests or not may_bypass(self, "update"):
            masks = None if awake is None else task_arrays(awake)

            def start(losses: NDArray[Any]) -> Iterable[Any]:
                self.start_task(*losses.shape[2:])
                if masks is None:
                    return losses
                _, levels = next(masks, ("", np.empty(0)))
                if levels.shape != losses.shape:
                    refuse("replay", "awake", "the shape of each task", levels.shape)
                return map(self._dense, losses, levels)

            return replay_by_rounds(self, tasks, start, lambda: checkpoint(self), progress)
        checked, total = self._checked_tasks(tasks), count_rounds(tasks)
        if total is not None:
            checked = list(checked)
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
        for name, losses in task_arrays(tasks):
            try:
                if losses.ndim == 3 and losses.shape[1] == rows:
                    counts = [losses.shape[2]]
                    losses = losses.reshape(len(losses), rows * counts[0])
                elif losses.ndim != 2:
                    wanted = f"(rounds, {rows}, predictors) or (rounds, pairs)"
                    raise ValueError(f"the shape is {losses.shape}, but it must be {wanted}")
                self._core.check_task(losses, counts)
            except ValueError as error:
                raise placed(error, name) from None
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
        return weights if weights.ndim == 2 else Numbering(self.n_predictors).table(weights)

    @overload
    def sample(
        self, size: None = None, rng: Seed = None, *, awake: Any = None
    ) -> tuple[int, int]: ...
    @overload
    def sample(self, size: int, rng: Seed = None, *, awake: Any = None) -> tuple[Ids, Ids]: ...
    def sample(
        self, size: int | None = None, rng: Seed = None, *, awake: Table | None = None
    ) -> tuple[int, int] | tuple[Ids, Ids]:
        """Draw a representation and a predictor, or `size` of each with replacement."""
        if size is None and self._is_plain(awake):
            generator = np.random.default_rng(rng)
            row = draw(self.representation_weights, generator)
            return row, draw(self.predictor_weights(row), generator)
        rows, columns = Numbering(self.n_predictors).pairs(self._ask("sample", awake, size, rng))
        return (int(rows), int(columns)) if size is None else (rows, columns)

    def top(self, count: int = 10, *, awake: Table | None = None) -> tuple[Ids, Ids, Floats]:
        """Representations, predictors and weights of up to `count` pairs, heaviest first."""
        count = check_count("top", "count", count, 0, _core.MAX_EXPERTS)
        if self._is_plain(awake):
            chosen, weights = heaviest(self._core.weights().ravel(), count)
        else:
            chosen, weights = self._ask("top", awake, count)
        return *Numbering(self.n_predictors).pairs(chosen), weights

    def weights_of(self, ids: tuple[ArrayLike, ArrayLike], *, awake: Table | None = None) -> Floats:
        """The weights of some pairs, given as (representations, predictors)."""
        return np.asarray(self._ask("weights_of", awake, Numbering(self.n_predictors).numbers(ids)))

    def mix(
        self, forecasts: Table, *, within: Interval | None = None, awake: Table | None = None
    ) -> Any:
        """The weighted mean of a table of finite forecasts, or of a (G, H, d) array's rows.

        `within=(low, high)` clamps each forecast first, and takes NaN for `high`.
        """
        if within is None and getattr(forecasts, "ndim", 2) < 3 and self._is_plain(awake):
            return self._core.mix(forecasts)
        flat = Numbering(self.n_predictors).flat(forecasts, "forecasts")
        return self._ask("mix", awake, flat, within=within)

    def _is_plain(self, awake: Table | None) -> bool:
        """Whether a question can be answered level by level, which is quicker."""
        return awake is None and may_bypass(self, "weights")

    def _ask(self, question: str, awake: Table | None, *arguments: Any, **keywords: Any) -> Any:
        """Of the pairs as one flat learner's experts."""
        numbering, is_own = Numbering(self.n_predictors), may_bypass(self, "weights")
        flat = Viewed(self._core.view_pairs()) if is_own else Fixed(np.concatenate(self.weights))
        with numbering.naming_pairs():
            levels = numbering.flat(awake, "awake")
            return getattr(flat, question)(*arguments, **keywords, awake=levels)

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

    @derived
    def settings(self) -> Settings:
        """The two learners, `loss_range` and `clip`."""
        learners = {role: r.label for role, r in zip(_ROLES, self._recipes, strict=True)}
        return learners | {"loss_range": self.loss_range, "clip": self.clip}

    @derived
    def loss_range(self) -> Interval | None:
        """The losses that every pair may have, or None for any."""
        return self._settings["loss_range"]  # type: ignore[no-any-return]

    @derived
    def clip(self) -> bool:
        """Whether a finite loss outside `loss_range` is clamped rather than refused."""
        return bool(self._settings["clip"])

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
        self._change(self._core.restore, arrays)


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
