"""Equilibria of two-player zero-sum games."""

from hedgerow.games.solution import GameSolution, SolveInterrupted, UnfinishedWarning
from hedgerow.games.solve import solve_game

__all__ = ["GameSolution", "SolveInterrupted", "UnfinishedWarning", "solve_game"]
