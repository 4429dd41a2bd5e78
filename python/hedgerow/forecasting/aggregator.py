"""Combining forecasts as they come."""

import math
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from hedgerow._checks import check_count, refuse
from hedgerow._core import forecasting as core
from hedgerow._core import numerics
from hedgerow._progress import progress_bar
from hedgerow._types import Arrays, Floats, Settings
from hedgerow.forecasting.frames import check_distinct, is_pandas, listing, to_floats
from hedgerow.forecasting.inputs import (
    UNKNOWN,
    Inputs,
    Schedule,
    located,
    plan,
    read_inputs,
    read_prior,
)
from hedgerow.forecasting.losses import CUSTOM, Loss, LossFunction
from hedgerow.forecasting.result import Aggregation
from hedgerow.forecasting.rules import Rule, make_learner
from hedgerow.learners.base import Learner
from hedgerow.storage import Saveable, exported_class

_BYTES_PER_EXPERT = 512  # At most, with its name.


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
        self._positions = {name: position for position, name in enumerate(listed)}
        if len(self._positions) < len(listed):
            check_distinct(listed)
        self._retired: set[Any] = set()
        self._size, self._in_order = len(listed), True
        self._loss = Loss.parse("Aggregator", loss, gradient, quantile)
        options = {"forgetting": forgetting, "eta": eta, "alpha": alpha}
        self._rule, self._learner = make_learner("Aggregator", rule, len(listed), options)
        self._core = self._make_core(read_prior("Aggregator", prior, listed))

    def predict(self, row: Any, *, awake: Any = None) -> Any:
        """The combined forecast: NaN if nobody made one. Nothing is learned.

        Given a table of the rounds to come, in order, it returns a column of the same kind.
        """
        if not _is_table(row):
            try:
                return self._core.predict_one(self._row(row), self._activity(awake))
            except ValueError as error:
                raise self._located(error, many=False) from None
        inputs = self._table(read_inputs(row, UNKNOWN, awake=awake))
        return inputs.frame.wrap_column(self._predict_rows(inputs, consecutive=True), "prediction")

    def explain(self, row: Any, *, awake: Any = None) -> tuple[dict[Any, float], float]:
        """The weights and the offset for one row: `predict` gives their weighted sum plus it."""
        try:
            _, offset, weights = self._core.predict(
                self._row(row), self._activity(awake), True, True
            )
        except ValueError as error:
            raise self._located(error, many=False) from None
        return self._by_name(weights), offset.item()

    def update(self, row: Any, y: Any, *, awake: Any = None) -> Any:
        """Learn a row's outcome, and return the loss of the forecast that was issued for it.

        Outcomes may come late and in any order: pass the row as it was given to `predict`, which
        remembers its last 4,096 open forecasts. A missing outcome teaches nothing, and its loss is
        NaN. Given a table and a column of outcomes, it returns a column of losses.
        """
        if not _is_table(row):
            outcome = y if type(y) is float else _one_number(y)
            try:
                return self._core.update_one(self._row(row), self._activity(awake), outcome)
            except ValueError as error:
                raise self._located(error, many=False) from None
        inputs = self._table(read_inputs(row, y, awake=awake))
        try:
            losses = self._core.update(*self._spread_inputs(inputs), inputs.outcomes)
        except ValueError as error:
            raise self._located(error, many=True) from None
        return inputs.frame.wrap_column(losses, "loss")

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
    ) -> Aggregation:
        """Like `aggregate`, carrying on from what has been learned so far."""
        inputs = self._table(read_inputs(forecasts, y, experts=experts, awake=awake, delay=delay))
        return self._play(inputs, plan("replay", inputs, delay, block), keep_weights, progress)

    def add(self, name: Any, parent: Any = None) -> None:
        """Bring in an expert, with its parent's record, or else level with the mixture."""
        if name in self._positions:
            raise ValueError(f"there is already an expert called {name!r}")
        position = self._core.add(None if parent is None else self._position(parent))
        self._positions[name] = position
        self._retired.discard(name)
        self._note_positions(max(self._size, position + 1))

    def retire(self, name: Any) -> None:
        """Drop an expert for good. Rows may still carry its name, and that forecast is ignored."""
        position = self._position(name)
        if len(self._positions) == 1:
            raise ValueError(f"{name!r} is the last expert: add its successor first")
        self._core.retire(position)
        del self._positions[name]
        self._retired.add(name)
        self._note_positions(self._size)

    def use_loss(self, loss: LossFunction, gradient: LossFunction | None = None) -> None:
        """Give a custom loss back after `hedgerow.load`, since a file holds no code."""
        if self._loss.name != CUSTOM or not callable(loss):
            raise ValueError("use_loss needs a function, and an Aggregator made with a custom loss")
        state = self._core.state()
        self._loss = replace(self._loss, function=loss, derivative=gradient)
        self._restore(self._learner_settings(), state)

    @property
    def names(self) -> list[Any]:
        """The experts that have not retired, in the order in which they came."""
        return list(self._positions)

    @property
    def weights(self) -> dict[Any, float]:
        """Each expert's weight in the coming round, if all are awake."""
        return self._by_name(self._core.weights())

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
        return (
            f"<Aggregator: {self._rule}, {len(self._positions):,} experts, {self.rounds:,} rounds>"
        )

    def _play(
        self, inputs: Inputs, schedule: Schedule, keep_weights: bool, progress: bool
    ) -> Aggregation:
        forecasts, awake = map(schedule.arrange, self._spread_inputs(inputs))
        outcomes = schedule.arrange(inputs.outcomes)
        by_columns = inputs.frame.by_columns and schedule.order is None
        try:
            with progress_bar("Aggregating", len(outcomes), progress) as advance:
                predictions, offsets, flat_weights, losses = self._core.replay(
                    forecasts, awake, outcomes, schedule.starts, schedule.restart,
                    schedule.known_after, schedule.block, bool(keep_weights), by_columns, advance,
                )  # fmt: skip
        except ValueError as error:
            raise self._located(error, many=True, order=schedule.order) from None
        weights = None
        if keep_weights:
            weights = flat_weights.reshape(-1, self._size, order="F" if by_columns else "C")
            weights = schedule.put_back(weights)
            if not self._is_aligned(inputs.names):
                weights = weights[:, [self._positions[name] for name in inputs.names]]
        predictions, offsets, losses = map(schedule.put_back, (predictions, offsets, losses))
        live = self if inputs.series is None else None
        return Aggregation(
            self._rule, self._loss, inputs, predictions, offsets, losses, weights, live
        )

    def _predict_rows(self, inputs: Inputs, *, consecutive: bool) -> Floats:
        try:
            return self._core.predict(*self._spread_inputs(inputs), consecutive, False)[0]
        except ValueError as error:
            raise self._located(error, many=True) from None

    def _position(self, name: Any) -> int:
        if name not in self._positions:
            raise ValueError(
                f"there is no expert called {name!r}: add it first, or leave it out. "
                f"The experts are {listing(self.names)}"
            )
        return self._positions[name]

    def _note_positions(self, size: int) -> None:
        self._size = size
        self._in_order = list(self._positions.values()) == list(range(size))

    def _by_name(self, values: Floats) -> dict[Any, float]:
        listed = values.tolist()
        return {name: listed[position] for name, position in self._positions.items()}

    def _row(self, row: Any, absent: float = math.nan) -> Floats:
        """One value for each of the core's positions."""
        if type(row) is np.ndarray and row.dtype == float:
            values = row
        elif type(row) is dict and (plain := self._plain_row(row)) is not None:
            return plain
        elif isinstance(row, Mapping) or is_pandas(row, "Series"):
            cells = [absent] * self._size
            for name, value in row.items():
                if name in self._positions:
                    cells[self._positions[name]] = value
                elif name not in self._retired:
                    self._position(name)
            return to_floats(cells, "a row")
        elif hasattr(row, "_asdict"):  # From pandas' itertuples, which adds the index.
            return self._row({k: v for k, v in row._asdict().items() if k != "Index"}, absent)
        else:
            values = to_floats(row, "a row")
        if values.shape != (len(self._positions),):
            raise ValueError(
                f"a row needs one value for each of {listing(self.names)}, not shape {values.shape}"
            )
        return values if self._in_order else self._spread(values[None], self.names)[0]

    def _plain_row(self, row: dict[Any, Any]) -> Floats | None:
        """The usual case, several times quicker: a number from every expert, and nothing else."""
        if not self._in_order or len(row) != self._size:
            return None
        try:
            return np.frombuffer(array("d", [row[name] for name in self._positions]))
        except (KeyError, TypeError):
            return None

    def _activity(self, awake: Any) -> Floats | None:
        return None if awake is None else self._row(awake, absent=1.0)

    def _table(self, inputs: Inputs) -> Inputs:
        """`inputs` with this aggregator's names, less the columns of those retired."""
        if not inputs.frame.named:
            if len(inputs.names) != len(self._positions):
                raise ValueError(
                    f"the table needs a column for each of {listing(self.names)}, "
                    f"but has {len(inputs.names)}"
                )
            return replace(inputs, names=self.names)
        if self._retired.isdisjoint(inputs.names):
            return inputs
        kept = [k for k, name in enumerate(inputs.names) if name not in self._retired]
        awake = None if inputs.awake is None else inputs.awake[:, kept]
        names = [inputs.names[k] for k in kept]
        return replace(inputs, names=names, forecasts=inputs.forecasts[:, kept], awake=awake)

    def _is_aligned(self, names: list[Any]) -> bool:
        return self._in_order and names == self.names

    def _spread(self, values: Floats, names: list[Any]) -> Floats:
        if self._is_aligned(names):
            return values
        spread = np.full((len(values), self._size), np.nan)
        spread[:, [self._position(name) for name in names]] = values
        return spread

    def _spread_inputs(self, inputs: Inputs) -> tuple[Floats, Floats | None]:
        awake = None if inputs.awake is None else self._spread(inputs.awake, inputs.names)
        return self._spread(inputs.forecasts, inputs.names), awake

    def _located(self, error: ValueError, *, many: bool, order: Any = None) -> ValueError:
        names = {position: name for name, position in self._positions.items()}
        return located(error, [names.get(k, k) for k in range(self._size)], order, many)

    def _make_core(self, prior: Floats) -> core.Aggregator:
        learner = None if self._learner is None else self._learner._core
        return core.Aggregator(prior, learner, self._loss.to_core(), self._loss.gradient)

    def _learner_settings(self) -> Settings | None:
        if self._learner is None:
            return None
        own = next(c for c in type(self._learner).__mro__ if c.__module__.startswith("hedgerow."))
        return {"class": own.__name__, "settings": self._learner._settings}

    def _restore(self, learner: Settings | None, arrays: Arrays) -> None:
        self._learner = None
        if learner is not None:
            cls = exported_class(learner["class"])
            if cls is None or not issubclass(cls, Learner):
                raise ValueError(f"{learner['class']!r} is not a learner")
            self._learner = cls.__new__(cls)
            self._learner._start_blank(learner["settings"])
        self._core = self._make_core(np.ones(self._learner.n_experts if self._learner else 1))
        self._core.restore(arrays)

    def _export(self) -> tuple[Settings, Arrays]:
        settings = {
            "rule": self._rule,
            "learner": self._learner_settings(),
            "loss": [self._loss.name, self._loss.quantile, self._loss.gradient],
            "positions": [[_saved_name(name), k] for name, k in self._positions.items()],
            "retired": sorted(map(_saved_name, self._retired), key=repr),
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
        self._positions = {_loaded_name(name): int(k) for name, k in settings["positions"]}
        self._retired = set(map(_loaded_name, settings["retired"]))
        self._restore(settings["learner"], arrays)
        if sorted(self._positions.values()) != np.flatnonzero(arrays["present"]).tolist():
            raise ValueError("the names do not match the experts")
        self._note_positions(len(arrays["present"]))

    def __getstate__(self) -> tuple[int, Settings, Arrays]:
        version, settings, arrays = super().__getstate__()
        functions = (self._loss.function, self._loss.derivative)
        return version, {**settings, "functions": functions}, arrays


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


def _saved_name(name: Any) -> Any:
    if isinstance(name, tuple):
        return [_saved_name(part) for part in name]
    if isinstance(name, str | float | Integral):
        return int(name) if isinstance(name, Integral) else name
    raise ValueError(f"only names made of text and numbers can be saved, not {name!r}")


def _loaded_name(name: Any) -> Any:
    return tuple(map(_loaded_name, name)) if isinstance(name, list) else name
