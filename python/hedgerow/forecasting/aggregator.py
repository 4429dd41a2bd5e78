"""Combining forecasts as they come."""

import copy
import hashlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hedgerow._checks import check_count, refuse
from hedgerow._core import forecasting as core
from hedgerow._core import numerics
from hedgerow._ownership import own_class
from hedgerow._progress import progress_bar
from hedgerow._types import Arrays, Floats, PathLike, Settings
from hedgerow._undo import atomically
from hedgerow.errors import BadValue
from hedgerow.forecasting.errors import located
from hedgerow.forecasting.frames import to_floats
from hedgerow.forecasting.inputs import UNKNOWN, Inputs, read_inputs, read_prior
from hedgerow.forecasting.result import Aggregation, Combined
from hedgerow.forecasting.roster import Roster
from hedgerow.forecasting.rules import Rule, make_learner
from hedgerow.forecasting.schedule import Schedule, plan
from hedgerow.forecasting.times import latest
from hedgerow.learners.compiled import CompiledLearner, blank, core_of, settings_of
from hedgerow.learners.guest import Guest
from hedgerow.learners.losses import CUSTOM, Loss, LossFunction
from hedgerow.storage import Saveable, exported_class

_BYTES_PER_EXPERT = 512  # At most, with its name.
_ISSUE, _PREVIEW, _DISTANT = range(3)  # The core's Purpose.


class Aggregator(Saveable):
    """Combines named experts' forecasts, one row at a time, and learns from each outcome.

    `names` lists the experts, or counts them. The other arguments are those of `aggregate`.

    A row is a mapping, named tuple or pandas Series, or a sequence in the order of `names`.
    An expert that is absent, None or NaN sleeps through the round. Memory does not grow with the
    rounds, and a call that raises has changed nothing.

    >>> live = Aggregator(["gam", "gbm"], rule="mlpoly")
    >>> live.predict({"gam": 10, "gbm": 14})
    12.0
    >>> live.update({"gam": 10, "gbm": 14}, 13)
    1.0
    >>> live.add("gbm_v2", parent="gbm")
    >>> live.weights
    {'gam': 0.0, 'gbm': 0.5, 'gbm_v2': 0.5}
    """

    def __init__(
        self,
        names: Iterable[Any] | int,
        rule: Rule = "auto",
        loss: str | LossFunction = "square",
        gradient: bool | LossFunction = True,
        *,
        quantile: float | None = None,
        prior: Any = None,
        forgetting: float | None = None,
        eta: float | None = None,
        alpha: float | None = None,
    ) -> None:
        if isinstance(names, str) or not isinstance(names, Iterable):
            most = numerics.memory_limit() // _BYTES_PER_EXPERT
            names = range(check_count("Aggregator", "names, if not a list,", names, 1, most))
        listed = list(names)
        if not listed:
            refuse("Aggregator", "names", "at least one expert", listed)
        self._roster = Roster.of(listed)
        # The dates of the last rows that `replay` has learned from, and has forecast.
        self._last_learned: float | None = None
        self._last_forecast: float | None = None
        self._loss = Loss.parse("Aggregator", loss, gradient, quantile)
        options = {"forgetting": forgetting, "eta": eta, "alpha": alpha}
        self._rule, self._learner = make_learner("Aggregator", rule, len(listed), options)
        self._core = self._make_core(read_prior("Aggregator", prior, listed))

    def predict(self, row: Any, *, awake: Any = None, key: Any = None) -> Any:
        """The combined forecast: NaN if nobody made one. Nothing is learned.

        Given a table of the rounds to come, in order, it returns a column of the same kind.
        `key`, such as the date, names one row's forecast for a late `update`.
        """
        if _is_table(row):
            inputs = self._read(row, UNKNOWN, key, awake=awake)
            return inputs.frame.wrap_column(self._predict_rows(inputs, _ISSUE), "prediction")
        try:
            return self._core.predict_one(self._roster.row(row), self._activity(awake), _code(key))
        except BadValue as error:
            raise self._located(error) from None

    def predict_apart(self, table: Any) -> Floats:
        """Each row's forecast on its own, as if it lay far in the future. None is remembered."""
        return self._predict_rows(self._read(table, UNKNOWN), _DISTANT)

    def explain(self, row: Any, *, awake: Any = None) -> tuple[dict[Any, float], float]:
        """The weights and the offset for one row: `predict` gives their weighted sum plus it."""
        try:
            _, offset, weights = self._core.predict(
                self._roster.row(row), self._activity(awake), _PREVIEW, True
            )
        except BadValue as error:
            raise self._located(error) from None
        return self._roster.by_name(weights), offset.item()

    def update(self, row: Any, y: Any, *, awake: Any = None, key: Any = None) -> Any:
        """Learn a row's outcome, and return the loss of the forecast that was issued for it.

        Outcomes may come late and in any order. The last 4,096 open forecasts are remembered, each
        under the `key` given to `predict`, or else under its row's values. A missing outcome
        teaches nothing, and its loss is NaN. Given a table and a column of outcomes, it returns a
        column of losses.
        """
        if _is_table(row):
            inputs = self._read(row, y, key, awake=awake)
            try:
                losses = self._change(self._core.update, *self._spread(inputs), inputs.outcomes)
            except BadValue as error:
                raise self._located(error, int) from None
            return inputs.frame.wrap_column(losses, "loss")
        outcome = y if type(y) is float else _one_number(y)
        try:
            return self._change(
                self._core.update_one,
                self._roster.row(row),
                self._activity(awake),
                outcome,
                _code(key),
            )
        except BadValue as error:
            raise self._located(error) from None

    def replay(
        self,
        forecasts: Any,
        y: Any,
        *,
        experts: Sequence[Any] | None = None,
        awake: Any = None,
        delay: Any = 0,
        block: int = 1,
        keep_weights: bool = True,
        progress: bool = False,
    ) -> "Aggregation[Aggregator]":
        """Like `aggregate`, carrying on from what has been learned so far."""
        inputs = self._read(forecasts, y, experts=experts, awake=awake, delay=delay)
        schedule = plan("replay", inputs, delay, block)
        if schedule.times is not None and self._last_forecast is not None:
            schedule = replace(schedule, resent=bool((schedule.times <= self._last_forecast).any()))
        last, dates = self._last_learned, inputs.times
        result = play(self, inputs, schedule, None, keep_weights, progress)
        if last is not None and dates:
            result.repeats_dates = all((reading <= last).any() for reading in dates)
        return result

    def add(self, name: Any, parent: Any = None) -> None:
        """Bring in an expert, with its parent's record, or else level with the mixture."""
        if name in self._roster.positions:
            raise ValueError(f"there is already an expert called {name!r}")
        source = None if parent is None else self._roster.position(parent)
        self._roster.add(name, self._change(self._core.add, source))

    def retire(self, name: Any) -> None:
        """Drop an expert for good. Rows may still carry its name, and that forecast is ignored."""
        position = self._roster.position(name)
        if len(self._roster.names) == 1:
            raise ValueError(f"{name!r} is the last expert: add its successor first")
        self._core.retire(position)
        self._roster.retire(name)

    def use_loss(self, loss: LossFunction, gradient: LossFunction | None = None) -> None:
        """Give a custom loss back after `hedgerow.load`, since a file holds no code."""
        if self._loss.name != CUSTOM or not callable(loss):
            raise ValueError("use_loss needs a function, and an Aggregator made with a custom loss")
        state = self._core.state()
        self._loss = replace(self._loss, function=loss, derivative=gradient)
        self._restore(self._learner_settings(), state)

    def save(self, path: PathLike) -> None:
        """Write the whole state, for `hedgerow.load`. If this fails, an older file stays whole."""
        self._roster.check_saveable()
        super().save(path)

    @property
    def names(self) -> list[Any]:
        """The experts that have not retired, in the order in which they came."""
        return list(self._roster.names)

    @property
    def retired(self) -> set[Any]:
        """The experts that have retired, whose forecasts are ignored."""
        return set(self._roster.retired)

    @property
    def weights(self) -> dict[Any, float]:
        """Each expert's weight in the coming round, if all are awake."""
        return self._roster.by_name(self._core.weights())

    @property
    def rounds(self) -> int:
        """The number of outcomes learned."""
        return self._core.totals()[0]

    @property
    def mean_loss(self) -> float:
        """The mean true loss of the forecasts issued; NaN before any outcome."""
        rounds, total = self._core.totals()
        return total / rounds if rounds else math.nan

    def __repr__(self) -> str:
        return f"<Aggregator: {self._rule}, {len(self.names):,} experts, {self.rounds:,} rounds>"

    def _play(
        self, inputs: Inputs, schedule: Schedule, keep_weights: bool, progress: bool
    ) -> Combined:
        forecasts, awake = map(schedule.arrange, self._spread(inputs))
        outcomes = schedule.arrange(inputs.outcomes)
        by_columns = inputs.frame.by_columns and schedule.order is None
        try:
            with progress_bar("Aggregating", len(outcomes), progress) as advance:
                predictions, offsets, flat_weights, losses = self._change(
                    self._core.replay,
                    forecasts, awake, outcomes, schedule.starts, schedule.restart, schedule.resent,
                    schedule.known_after, schedule.block, bool(keep_weights), by_columns, advance,
                )  # fmt: skip
        except BadValue as error:
            raise self._located(error, schedule.table_row) from None
        weights = None
        if keep_weights:
            weights = flat_weights.reshape(-1, self._roster.size, order="F" if by_columns else "C")
            weights = self._roster.gather(schedule.put_back(weights), inputs.names)
        predictions, offsets, losses = map(schedule.put_back, (predictions, offsets, losses))
        if inputs.times:
            self._last_learned = latest(inputs.times, ~np.isnan(losses), self._last_learned)
            self._last_forecast = latest(inputs.times, True, self._last_forecast)
        return Combined(predictions, offsets, losses, weights)

    def _change(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """The core undoes a failed call by itself, unless the rule is written in Python."""
        if type(self._learner) is Guest:
            return atomically(self, call, *arguments)
        return call(*arguments)

    def _predict_rows(self, inputs: Inputs, purpose: int) -> Floats:
        try:
            return self._core.predict(*self._spread(inputs), purpose, False)[0]
        except BadValue as error:
            raise self._located(error, int) from None

    def _read(self, table: Any, y: Any, key: Any = None, **options: Any) -> Inputs:
        if key is not None:
            raise ValueError("key names the forecast of one row, not those of a table")
        return self._roster.adopt(read_inputs(table, y, **options))

    def _activity(self, awake: Any) -> Floats | None:
        return None if awake is None else self._roster.row(awake, absent=1.0)

    def _spread(self, inputs: Inputs) -> tuple[Floats, Floats | None]:
        awake = None if inputs.awake is None else self._roster.spread(inputs.awake, inputs.names)
        return self._roster.spread(inputs.forecasts, inputs.names), awake

    def _located(self, error: BadValue, table_row: Callable[[int], int] | None = None) -> BadValue:
        return located(error, self._roster.by_position(), table_row)

    def _make_core(self, prior: Floats) -> core.Aggregator:
        learner = None if self._learner is None else core_of(self._learner)
        return core.Aggregator(prior, learner, self._loss.to_core(), self._loss.gradient)

    def _learner_settings(self) -> Settings | None:
        if self._learner is None:
            return None
        own = own_class(type(self._learner)).__name__
        return {"class": own, "settings": settings_of(self._learner)}

    def _restore(self, learner: Settings | None, arrays: Arrays) -> None:
        self._learner = None
        if learner is not None:
            cls = Guest if learner["class"] == "Guest" else exported_class(learner["class"])
            if cls is None or not issubclass(cls, CompiledLearner):
                raise ValueError(f"{learner['class']!r} is not a learner")
            self._learner = blank(cls, learner["settings"])
        self._core = self._make_core(np.ones(self._learner.n_experts if self._learner else 1))
        self._core.restore(arrays)

    def _export(self) -> tuple[Settings, Arrays]:
        settings = {
            "rule": self._rule,
            "learner": self._learner_settings(),
            "loss": [self._loss.name, self._loss.quantile, self._loss.gradient],
            "last_dates": [self._last_learned, self._last_forecast],
            **self._roster.export(),
        }
        return settings, self._core.state()

    def _import(self, settings: Settings, arrays: Arrays) -> None:
        name, quantile, gradient = settings["loss"]
        self._loss = (
            Loss(CUSTOM, None, bool(gradient), *settings.get("functions", ()))
            if name == CUSTOM
            else Loss.parse("Aggregator", name, gradient, quantile)
        )
        self._rule = str(settings["rule"])
        self._last_learned, self._last_forecast = (
            None if date is None else float(date) for date in settings["last_dates"]
        )
        self._restore(settings["learner"], arrays)
        self._roster = Roster.restore(settings, arrays["present"])

    def __getstate__(self) -> tuple[int, Settings, Arrays]:
        version, settings, arrays = super().__getstate__()
        functions = (self._loss.function, self._loss.derivative)
        return version, {**settings, "functions": functions}, arrays


def play(
    live: Aggregator,
    inputs: Inputs,
    schedule: Schedule,
    together: Schedule | None,
    keep_weights: bool,
    progress: bool,
) -> Aggregation[Aggregator]:
    """Combine a table that has been read. With `together`, its series learn from one another."""
    runner = copy.deepcopy(live) if together else None
    combined = live._play(inputs, schedule, keep_weights, progress)
    if runner and together:
        from hedgerow.forecasting.sharing import blend

        running = runner._play(inputs, together, keep_weights, progress)
        combined = blend(combined, running, schedule, together, live._loss, inputs.outcomes)
    kept = live if inputs.series is None else None
    return Aggregation(live._rule, live._loss, inputs, combined, kept)


def _is_table(value: Any) -> bool:
    if type(value) is np.ndarray:
        return value.ndim == 2
    if isinstance(value, (dict, list, tuple)):
        for first in value.values() if isinstance(value, dict) else value:
            sized = type(first) is not float and hasattr(first, "__len__")
            return sized and (isinstance(first, Mapping) or np.ndim(first) > 0)
        return False
    return len(getattr(value, "shape", ())) == 2


def _one_number(y: Any) -> float:
    if isinstance(y, float | int):
        return float(y)
    values = to_floats(y, "y")
    if values.size != 1:
        raise ValueError(f"one row needs one outcome, not {values.size}")
    return values.item()


def _code(key: Any) -> int | None:
    """The same in every process, as `hash` is not."""
    if key is None:
        return None
    return int.from_bytes(hashlib.blake2b(str(key).encode(), digest_size=8).digest(), signed=True)
