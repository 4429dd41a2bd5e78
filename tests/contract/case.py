"""How a learner is enrolled in the contract: a `Case` in the CASES of a module in `cases/`."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


def plain(n_experts):
    return {"n_experts": n_experts}


def ranged(n_experts, unit):
    return {"n_experts": n_experts, "loss_range": (0, unit)}


@dataclass(frozen=True)
class Case:
    """One setting of one learner. It must accept every loss in [0, 1] from every expert."""

    learner: type
    statement: type  # Its plain NumPy twin, built from the same arguments.
    variant: str = ""
    arguments: Callable = plain  # (n_experts) -> keyword arguments
    arguments_in_unit: Callable = ranged  # (n_experts, unit) -> the same, for losses in [0, unit]
    out_of_range: float = 1.5
    allows: tuple = ()  # Losses that are not finite, and yet are taken.
    lacks: tuple = ()  # "prior" or "awake", if it refuses them.
    exempt: dict = field(default_factory=dict)  # Name of a test -> why it cannot apply.

    @property
    def name(self):
        return "-".join(filter(None, [self.learner.__name__, self.variant]))

    def make(self, n_experts):
        return self.learner(**self.arguments(n_experts))


def all_cases():
    modules = sorted(Path(__file__).with_name("cases").glob("*.py"))
    return [
        case
        for module in modules
        for case in importlib.import_module(f"tests.contract.cases.{module.stem}").CASES
    ]
