"""Prediction with expert advice for millions of branching experts."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Each name is imported on first use, so a program pays only for the parts that it uses.
_EXPORTS = {
    "covers": ["BoxPool", "Cover", "Covered", "CoveredLifelong", "LifelongCover", "run_covered"],
    "errors": ["BadValue"],
    "runs": ["compare", "run"],
    "forecasting": ["Aggregator", "aggregate"],
    "games": ["solve_game"],
    "learners.base": ["Learner"],
    "learners.bayes": ["Bayes"],
    "learners.hedge": ["AdaHedge", "BranchingHedge", "Hedge"],
    "learners.mixtures": ["BOA", "FixedShare", "MLPoly", "MLProd"],
    "learners.muscada": ["MultiScaleHedge", "Muscada"],
    "learners.prod": ["BranchingProd"],
    "learners.rivals": ["AdaNormalHedge", "FollowTheLeader", "RestartHedge", "SplitHedge"],
    "lifelong": ["Lifelong"],
    "runtime": ["build_info", "set_threads"],
    "storage": ["load"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_SUBPACKAGES = (
    "covers",
    "distributed",
    "environments",
    "forecasting",
    "games",
    "lifelong",
    "reproduction",
    "runs",
)

if TYPE_CHECKING:
    from hedgerow.covers import BoxPool as BoxPool
    from hedgerow.covers import Cover as Cover
    from hedgerow.covers import Covered as Covered
    from hedgerow.covers import CoveredLifelong as CoveredLifelong
    from hedgerow.covers import LifelongCover as LifelongCover
    from hedgerow.covers import run_covered as run_covered
    from hedgerow.errors import BadValue as BadValue
    from hedgerow.forecasting import Aggregator as Aggregator
    from hedgerow.forecasting import aggregate as aggregate
    from hedgerow.games import solve_game as solve_game
    from hedgerow.learners.base import Learner as Learner
    from hedgerow.learners.bayes import Bayes as Bayes
    from hedgerow.learners.hedge import AdaHedge as AdaHedge
    from hedgerow.learners.hedge import BranchingHedge as BranchingHedge
    from hedgerow.learners.hedge import Hedge as Hedge
    from hedgerow.learners.mixtures import BOA as BOA
    from hedgerow.learners.mixtures import FixedShare as FixedShare
    from hedgerow.learners.mixtures import MLPoly as MLPoly
    from hedgerow.learners.mixtures import MLProd as MLProd
    from hedgerow.learners.muscada import MultiScaleHedge as MultiScaleHedge
    from hedgerow.learners.muscada import Muscada as Muscada
    from hedgerow.learners.prod import BranchingProd as BranchingProd
    from hedgerow.learners.rivals import AdaNormalHedge as AdaNormalHedge
    from hedgerow.learners.rivals import FollowTheLeader as FollowTheLeader
    from hedgerow.learners.rivals import RestartHedge as RestartHedge
    from hedgerow.learners.rivals import SplitHedge as SplitHedge
    from hedgerow.lifelong import Lifelong as Lifelong
    from hedgerow.runs import compare as compare
    from hedgerow.runs import run as run
    from hedgerow.runtime import build_info as build_info
    from hedgerow.runtime import set_threads as set_threads
    from hedgerow.storage import load as load
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name in _SUBPACKAGES:
            return importlib.import_module(f"hedgerow.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'hedgerow' has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"hedgerow.{_HOMES[name]}"), name)
        return value

    def __dir__():
        return [*__all__, *_SUBPACKAGES, "__version__"]
