"""Seeded worlds to test learners in. Each streams its losses, so a million experts fit.

>>> from hedgerow.environments import Stochastic
>>> for round_ in Stochastic(3, rounds=2, gap=0.5):
...     print(round_.losses.shape)
(3,)
(3,)
"""

from hedgerow.environments.adversarial import Adaptive, Adversarial
from hedgerow.environments.continuum import Continuum
from hedgerow.environments.lifelong import (
    AdversarialLifelong,
    ContinuumLifelong,
    ForkingLifelong,
    LifelongEnvironment,
    StochasticLifelong,
)
from hedgerow.environments.multi_scale import MultiScale
from hedgerow.environments.protocol import Environment, Round
from hedgerow.environments.recorded import Recorded
from hedgerow.environments.stochastic import Stochastic

__all__ = [
    "Adaptive",
    "Adversarial",
    "AdversarialLifelong",
    "Continuum",
    "ContinuumLifelong",
    "Environment",
    "ForkingLifelong",
    "LifelongEnvironment",
    "MultiScale",
    "Recorded",
    "Round",
    "Stochastic",
    "StochasticLifelong",
]
