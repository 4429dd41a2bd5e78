"""The numbers that runs and comparisons record, and that the plots draw."""

from dataclasses import dataclass
from typing import NamedTuple

from hedgerow._types import Floats, Ids


@dataclass(frozen=True, repr=False, eq=False)
class Curves:
    """The fields of a `Trace`, which describes them."""

    learner: str
    environment: str
    rounds: Ids
    paid: Floats
    regret: Floats
    pseudo_regret: Floats | None
    bound: Floats
    n_experts: Ids
    leaders: Ids
    leader_weights: Floats
    parents: Ids
    born: Ids
    best: int


class Band(NamedTuple):
    """The mean over seeds at each checkpoint, between the 10th and 90th percentiles."""

    rounds: Ids
    mean: Floats
    low: Floats
    high: Floats
