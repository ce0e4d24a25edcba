"""Fitness evaluation and stopping criteria, shared by NEAT and ESP."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from lib._validation.parameters import check_flag, check_number
from lib.evolution.phenotypes import Phenotype, PhenotypeBatch

Fitness = Callable[[Any], Any]
SuccessTest = Callable[[Phenotype], Any]


class FitnessTracker:
    """Evaluates each generation, and tracks the best network and the stopping criteria."""

    def __init__(
        self, fitness: Fitness, vectorized: bool, goal: float | None, solved: SuccessTest | None
    ) -> None:
        if not callable(fitness):
            raise ValueError(f"fitness must be a function, not {fitness!r}")
        if solved is not None and not callable(solved):
            raise ValueError(f"solved must be a function or None, not {solved!r}")
        self.fitness = fitness
        self.vectorized = check_flag("vectorized", vectorized)
        self.goal = math.inf if goal is None else check_number("goal", goal)
        self.solved = solved
        self.is_open_ended = goal is None and solved is None
        self.best_fitness = -math.inf
        self.n_evaluations = 0
        self.is_done = False
        self.champion: Phenotype | None = None
        self.history: list[float] = []

    def evaluate(self, networks: PhenotypeBatch) -> np.ndarray:
        """Return each network's fitness, and update the champion and the history."""
        raw_values = (
            self.fitness(networks) if self.vectorized else list(map(self.fitness, networks))
        )
        values = np.array(raw_values, float)
        if values.shape != (len(networks),):
            raise ValueError(
                f"fitness must give one number for each of the {len(networks)} networks, "
                f"not shape {values.shape}"
            )
        is_valid = (values >= 0) & (values < np.inf)
        if not is_valid.all():
            invalid_value = values[is_valid.argmin()]
            description = "NaN" if np.isnan(invalid_value) else invalid_value
            raise ValueError(
                f"fitness returned {description} in generation "
                f"{len(self.history) + 1}; it must be finite and at least 0, and higher is better"
            )
        best_index = int(values.argmax())
        if values[best_index] > self.best_fitness:
            self.best_fitness = float(values[best_index])
            self.champion = networks[best_index]
        self.n_evaluations += len(values)
        self.history.append(self.best_fitness)
        self.is_done = self.best_fitness >= self.goal
        return values

    def check_solved(self, networks: PhenotypeBatch, values: np.ndarray, row: int) -> None:
        """Stop the search with `networks[row]` as its result, if `solved` accepts it."""
        if self.solved and not self.is_done and self.solved(networks[row]):
            self.best_fitness = float(values[row])
            self.champion = networks[row]
            self.is_done = True

    def build_result(self, **extra: Any) -> OptimizeResult:
        """Return the outcome as an `OptimizeResult`, with the `extra` fields."""
        success = self.is_done or self.is_open_ended
        n_generations = len(self.history)
        status = "finished" if success else "no solution"
        return OptimizeResult(
            x=self.champion,
            fun=self.best_fitness,
            nit=n_generations,
            nfev=self.n_evaluations,
            history=np.array(self.history),
            success=success,
            message=f"{status} after {n_generations:,} generations",
            **extra,
        )
