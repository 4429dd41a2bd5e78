"""Small active sets that stand in for huge or infinite classes of experts."""

from hedgerow.covers.box import BoxPool
from hedgerow.covers.cover import Cover
from hedgerow.covers.covered import Covered
from hedgerow.covers.covered_lifelong import CoveredLifelong
from hedgerow.covers.runs import CoveredRun, run_covered
from hedgerow.covers.two_level import LifelongCover

__all__ = [
    "BoxPool",
    "Cover",
    "Covered",
    "CoveredLifelong",
    "CoveredRun",
    "LifelongCover",
    "run_covered",
]
