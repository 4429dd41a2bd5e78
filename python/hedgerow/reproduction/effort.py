"""How hard an experiment works, and the one measurement that most of them make."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow._types import Floats
from hedgerow.environments import Adaptive, Environment
from hedgerow.runs import Trace, compare


@dataclass(frozen=True)
class Effort:
    """The seeds of an experiment. A quick one has an eighth of them, and the same claims."""

    seed: int = 0
    quick: bool = False

    def seeds(self, count: int) -> range:
        """`count` seeds, or fewer if quick, that no other `seed` shares."""
        first = 1000 * self.seed
        return range(first, first + (max(min(count, 2), count // 8) if self.quick else count))

    def regret(
        self,
        learner: Any,
        world: Environment,
        seeds: int = 1,
        shares_of_bound: list[float] | None = None,
    ) -> Floats:
        """The final regret for each seed. Each over its bound is added to `shares_of_bound`."""
        traces = self._traces(learner, world, seeds, pseudo_regret=False)
        if shares_of_bound is not None:
            shares_of_bound += [trace.regret[-1] / trace.bound[-1] for trace in traces]
        return np.array([trace.regret[-1] for trace in traces])

    def pseudo_regret(self, learner: Any, world: Environment, seeds: int) -> Floats:
        """The final pseudo-regret for each seed."""
        traces = self._traces(learner, world, seeds, pseudo_regret=True)
        return np.array([trace.to_dict()["pseudo_regret"][-1] for trace in traces])

    def _traces(
        self, learner: Any, world: Environment, seeds: int, pseudo_regret: bool
    ) -> list[Trace]:
        chosen = self.seeds(1 if isinstance(world, Adaptive) else seeds)  # It draws nothing.
        runs = compare(
            {"": learner}, world, seeds=chosen, checkpoints=1, pseudo_regret=pseudo_regret
        )
        return runs.traces[""]
