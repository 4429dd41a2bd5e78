"""How a lifelong learner makes and saves the learners plugged into it."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from hedgerow import _core
from hedgerow._checks import refuse
from hedgerow._copies import copy_learner
from hedgerow._guests import looks_like_a_learner
from hedgerow._types import Interval, Settings
from hedgerow.learners.base import Learner
from hedgerow.learners.compiled import core_of
from hedgerow.learners.guest import Guest, adopt
from hedgerow.storage import exported_class

LearnerFactory: TypeAlias = Callable[..., Any]

_WANTED = (
    "one of hedgerow's learner classes or your own, a functools.partial of one, or a function that "
    "makes a fresh one for n experts"
)


class Recipe:
    """Makes the core of a learner for any number of experts.

    A `Learner` class, or a partial of one with keywords only, is told the range of the losses. If
    it is hedgerow's, it has a `name` and can be saved. Any other function is called as it is.
    """

    def __init__(self, role: str, factory: Any, loss_range: Interval | None) -> None:
        if not callable(factory):
            refuse("Lifelong", role, _WANTED, factory)
        self._role = role
        self._factory = factory
        self._loss_range = loss_range
        is_partial = isinstance(factory, functools.partial) and not factory.args
        target = factory.func if is_partial else factory
        self.keywords: Settings = factory.keywords if is_partial else {}
        self._class = target if isinstance(target, type) and issubclass(target, Learner) else None
        is_named = self._class and exported_class(target.__name__) is target
        self.name: str | None = target.__name__ if is_named else None
        self.has_made_guests = False

    @property
    def label(self) -> str:
        """The learner's name, with any keywords."""
        name = getattr(self._class or self._factory, "__name__", "a function")
        given = ", ".join(f"{key}={value!r:.20}" for key, value in self.keywords.items())
        return f"{name}({given})" if given else name

    @classmethod
    def from_description(cls, role: str, description: Any, loss_range: Interval | None) -> "Recipe":
        """The inverse of `describe`."""
        if callable(description):
            return cls(role, description, loss_range)
        learner = exported_class(description["class"])
        if learner is None or not issubclass(learner, Learner):
            refuse("Lifelong", role, _WANTED, description["class"])
        return cls(role, functools.partial(learner, **description["keywords"]), loss_range)

    def describe(self) -> Settings | LearnerFactory:
        """JSON-like settings if the learner is known by name, and otherwise the function."""
        if self.name is None:
            return self._factory  # type: ignore[no-any-return]
        keywords = {key: np.asarray(value).tolist() for key, value in self.keywords.items()}
        return {"class": self.name, "keywords": keywords}

    def make(self, n_experts: int) -> _core.Learner:
        """A core that nothing else refers to, and that accepts every loss in the range."""
        made = self._call(n_experts)
        if self.name is None and not looks_like_a_learner(made):
            refuse("Lifelong", self._role, _WANTED, self._factory)
        learner = adopt(made if self._class else copy_learner(made, {}))
        if learner.n_experts != n_experts or learner.rounds:
            refuse("Lifelong", self._role, f"to make a fresh learner for {n_experts} experts", made)
        if (own := learner.loss_range) and not learner.clip and not self._covered_by(own):
            raise ValueError(
                f"Lifelong: {self._role} needs to accept every loss in loss_range="
                f"{self._loss_range}, but its own range is {own}"
            )
        self.has_made_guests |= isinstance(learner, Guest)
        return core_of(learner)

    def _covered_by(self, own: Interval) -> bool:
        if self._loss_range is None:
            return False
        low, high = self._loss_range
        rounding = 1e-9 * (high - low) + 4 * np.spacing(max(-low, high))
        return bool(own[0] <= low + rounding and high - rounding <= own[1])

    def _call(self, n_experts: int) -> Any:
        if self._class is None:
            return self._factory(n_experts)
        try:
            return self._class.for_range(n_experts, self._loss_range, **self.keywords)
        except (TypeError, ValueError) as error:
            if self.name is None:
                raise
            raise ValueError(
                f"Lifelong: {self._role}={self.name} cannot be made: {error}; choose another, or "
                "set its arguments with functools.partial"
            ) from None
