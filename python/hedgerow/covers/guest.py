"""Format version 1 pickled a user's learner behind a cover under this name."""

from typing import Any

import numpy as np

from hedgerow.learners import guest
from hedgerow.storage import export, rebuild


class Guest:
    """What unpickling gives."""

    learner: Any
    total_paid: float

    def migrated(self, rounds: int) -> guest.Guest:
        settings, arrays = export(guest.Guest(self.learner))
        arrays |= {"rounds": np.array([rounds]), "total_paid": np.array([self.total_paid])}
        return rebuild(guest.Guest, settings, arrays)
