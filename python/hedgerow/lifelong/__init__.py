"""Learning across tasks that share a representation."""

from hedgerow.lifelong.learner import Lifelong

__all__ = ["Lifelong"]
