"""Play learners against environments, and look at what happened."""

from hedgerow.runs.comparison import Comparison, compare
from hedgerow.runs.curves import Band
from hedgerow.runs.loop import run
from hedgerow.runs.trace import Trace

__all__ = ["Band", "Comparison", "Trace", "compare", "run"]
