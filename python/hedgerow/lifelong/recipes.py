"""How a lifelong learner makes, checks and saves the learners plugged into it."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from hedgerow import _core
from hedgerow._checks import refuse
from hedgerow._guests import is_ours
from hedgerow._types import Settings
from hedgerow.learners.base import Learner
from hedgerow.storage import exported_class

LearnerFactory: TypeAlias = Callable[..., Learner]

_WANTED = (
    "one of hedgerow's learner classes, a functools.partial of one, or a function that makes a "
    "fresh one for n experts"
)


class Recipe:
    """Makes the core of a learner for any number of experts.

    A class, or a partial of one with keywords only, is known by name: it is told the range of the
    losses, and it can be saved. Any other function is called as it is.
    """

    def __init__(self, role: str, factory: Any, loss_range: tuple[float, float] | None) -> None:
        if not callable(factory):
            refuse("Lifelong", role, _WANTED, factory)
        self._role = role
        self._factory = factory
        self._loss_range = loss_range
        self._sizes_checked: set[int] = set()
        is_partial = isinstance(factory, functools.partial) and not factory.args
        target = factory.func if is_partial else factory
        self.keywords: Settings = factory.keywords if is_partial else {}
        is_named = isinstance(target, type) and exported_class(target.__name__) is target
        self.name: str | None = target.__name__ if is_named else None
        self._parameters = inspect.signature(target).parameters if is_named else {}
        self._is_told_the_range = "loss_range" in self._parameters.keys() - self.keywords.keys()

    @classmethod
    def from_description(
        cls, role: str, description: Any, loss_range: tuple[float, float] | None
    ) -> "Recipe":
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
        if not self._is_told_the_range and n_experts not in self._sizes_checked:
            self._check(n_experts)
            self._sizes_checked.add(n_experts)
        return self._build(n_experts)._core

    def _build(self, n_experts: int) -> Learner:
        try:
            learner = self._call(n_experts)
        except (TypeError, ValueError) as error:
            if self.name is None:
                raise
            raise ValueError(
                f"Lifelong: {self._role}={self.name} cannot be made: {error}; choose another, or "
                "set its arguments with functools.partial"
            ) from None
        # The core plays the rounds, so it would ignore a subclass's own `update`.
        if not (isinstance(learner, Learner) and is_ours(learner)):
            refuse("Lifelong", self._role, _WANTED, self._factory)
        if learner.n_experts != n_experts or learner.rounds:
            refuse(
                "Lifelong", self._role, f"to make a fresh learner for {n_experts} experts", learner
            )
        return learner if self.name else copy.deepcopy(learner)

    def _call(self, n_experts: int) -> object:
        if "scales" in self.keywords:
            return self._factory()
        if "scales" in self._parameters:
            if self._loss_range is None:
                raise ValueError("it needs a loss_range")
            low, high = self._loss_range
            return self._factory(np.full(n_experts, (high - low) / 2), center=(low + high) / 2)
        if self._is_told_the_range:
            return self._factory(n_experts, loss_range=self._loss_range)
        return self._factory(n_experts)

    def _check(self, n_experts: int) -> None:
        """Find out now what would otherwise stop a round half-way."""
        for edge in self._loss_range or (-_core.MAX_LOSS, _core.MAX_LOSS):
            learner = self._build(n_experts)
            try:
                learner.update(np.broadcast_to(edge, n_experts))
            except ValueError as error:
                raise ValueError(
                    f"Lifelong: {self._role} needs to accept every loss in loss_range="
                    f"{self._loss_range}, but {error}"
                ) from None
