"""The loop of a learner against an environment."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from hedgerow._checks import check_count
from hedgerow._ownership import is_ours
from hedgerow._progress import progress_bar
from hedgerow._types import Floats, Ids
from hedgerow.covers import Covered
from hedgerow.environments import Environment, LifelongEnvironment, Round
from hedgerow.errors import BadValue, placed
from hedgerow.runs.players import Player, player_for
from hedgerow.runs.trace import Trace

DEFAULT_CHECKPOINTS = 100
_LEADERS = 12


def run(
    learner: Any,
    environment: Environment,
    *,
    seed: int | None = None,
    checkpoints: int = DEFAULT_CHECKPOINTS,
    pseudo_regret: bool = True,
    progress: bool = False,
) -> Trace:
    """Play every round of `environment` with `learner`, and return the `Trace`.

    Parameters
    ----------
    learner
        One of hedgerow's that has not played yet, or your own: any object with a `weights`
        attribute and ``update(losses)``, which also takes ``parents=`` if experts are born. The
        run trains it, so it can be inspected afterwards.
    environment
        From `hedgerow.environments`, or your own subclass of `Environment`.
    seed
        Replaces the environment's seed.
    checkpoints
        About how many rounds the trace records; early ones lie closer together. Each costs a few
        rounds' work, so ``checkpoints=environment.rounds``, which records all, is slower.
    pseudo_regret
        Whether to measure it, where the means are known. That costs a `mix` in every round.
    progress
        Show a progress bar, if standard error is a terminal.

    Examples
    --------
    >>> import hedgerow as hr
    >>> world = hr.environments.Stochastic(8, rounds=2000, gap=0.2, branchings=5)
    >>> trace = hr.run(hr.BranchingHedge(8), world)
    >>> int(trace.n_experts[-1]), bool(trace.regret[-1] <= trace.bound[-1])
    (43, True)
    """
    player = player_for(learner, environment)
    with progress_bar(type(learner).__name__, environment.rounds, progress) as report:
        return play_out(player, seed, checkpoints, pseudo_regret, report)


def play_out(
    player: Player,
    seed: int | None,
    checkpoints: int,
    pseudo_regret: bool,
    report: Callable[[int], object],
) -> Trace:
    """The run itself; `report` receives the rounds done at each checkpoint."""
    environment = player.environment
    seed = environment.seed if seed is None else check_count("run", "seed", seed, 0, 2**64)
    marks = iter(_spaced(environment.rounds, checkpoints).tolist())
    recorder = _Recorder(player)
    done, mark, paid, excess, means_known = 0, next(marks), 0.0, 0.0, pseudo_regret
    for round_ in environment.play(np.random.default_rng(seed), player.weights):
        done += 1
        try:
            if round_.gaps is None:
                means_known = False
            elif not means_known:
                round_ = round_._replace(gaps=None)
            round_paid, round_excess = player.play(round_)
            paid, excess = paid + round_paid, excess + round_excess
            if done == mark:
                recorder.note(done, paid, excess)
        except (ValueError, AttributeError) as error:
            _explain(error, done, round_, player)
            raise
        if round_.parents is not None:
            recorder.births.append((done, np.array(round_.parents, dtype=np.int64)))
        if done == mark:
            report(done)
            if done == environment.rounds:
                return recorder.trace(means_known)
            mark = next(marks)
    raise ValueError(
        f"run: {type(environment).__name__} has rounds={environment.rounds:,}, but its play "
        f"stopped after {done:,}"
    )


def _explain(error: Exception, done: int, round_: object, player: Player) -> None:
    """Raise an error that says where a run went wrong and what would fit, if one applies."""
    environment = player.environment
    world = type(environment).__name__
    if not isinstance(round_, Round):
        raise TypeError(
            f"run: {world}.play needs to yield Round(losses), but yielded {type(round_).__name__}"
        ) from None
    if isinstance(error, ValueError):
        place = f"run: {type(player.learner).__name__} in round {done} of {world}"
        explained = placed(error, place, done - 1)
        if isinstance(explained, BadValue) and _has_a_range(player.learner):
            explained = explained.replace(advice=_range_advice(round_, environment))
        raise explained from error


def _has_a_range(learner: object) -> bool:
    return is_ours(learner) and not isinstance(learner, Covered)  # That gives its own advice.


def _range_advice(round_: Round, environment: Environment) -> str:
    """What would fit, if the losses are sound but leave the usual range of [0, 1]."""
    try:
        low, high = float(np.min(round_.losses)), float(np.max(round_.losses))
    except (ValueError, TypeError):
        return ""
    if not np.isfinite(high - low) or 0 <= low <= high <= 1:
        return ""
    advice = f"; this round's losses run from {low:g} to {high:g}, so widen the learner's range"
    if isinstance(environment, LifelongEnvironment):
        return advice
    return f"{advice}, or use hedgerow.{environment.suitable_learner()}"


def _spaced(rounds: int, checkpoints: int) -> Ids:
    """Up to `checkpoints` rounds that end with the last, and serve linear and log axes alike."""
    count = check_count("run", "checkpoints", checkpoints, 1, 10**12)
    if count >= rounds:
        return np.arange(1, rounds + 1)
    # Geometric steps up to where they would outgrow the even ones.
    early = count // 4
    even = np.linspace(0, rounds, count - early + 1)[1:]
    knee = even[min(len(even) - 1, 3)]
    marks = np.concatenate([np.geomspace(1, knee, early, endpoint=False), even])
    return np.unique(marks.round().astype(np.int64))


class _Recorder:
    """Gathers the checkpoints and births of one run."""

    def __init__(self, player: Player) -> None:
        self.player = player
        self.births: list[tuple[int, Ids]] = []
        self.rows: list[tuple[float, ...]] = []
        self.tops: list[tuple[Ids, Floats]] = []
        self.best = 0

    def note(self, done: int, paid: float, excess: float) -> None:
        regret = self.player.books.regret
        self.best = int(regret.argmax())
        worst, n_experts = regret[self.best], len(regret)
        del regret  # Its memory, still in the cache, can then hold the bounds.
        bound = self.player.books.regret_bound()[self.best]
        self.rows.append((done, paid, worst, excess, bound, n_experts))
        self.tops.append(self.player.top(_LEADERS))

    def trace(self, means_known: bool) -> Trace:
        rounds, paid, regret, excess, bound, n_experts = np.array(self.rows).T.copy()
        leaders = np.full((len(rounds), _LEADERS), -1, dtype=np.int64)
        leader_weights = np.zeros(leaders.shape)
        for row, (ids, weights) in enumerate(self.tops):
            leaders[row, : len(ids)], leader_weights[row, : len(ids)] = ids, weights
        births = [(0, np.full(self.player.environment.n_experts, -1)), *self.births]
        return Trace(
            learner=type(self.player.learner).__name__,
            environment=type(self.player.environment).__name__,
            rounds=rounds.astype(np.int64),
            paid=paid,
            regret=regret,
            pseudo_regret=excess if means_known else None,
            bound=bound,
            n_experts=n_experts.astype(np.int64),
            leaders=leaders,
            leader_weights=leader_weights,
            parents=np.concatenate([parents for _, parents in births]),
            born=np.repeat([done for done, _ in births], [len(ids) for _, ids in births]),
            best=self.best,
        )
