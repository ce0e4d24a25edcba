"""A maze learner on the principle of Minsky's 1951 reinforcement machine, the SNARC."""

from collections.abc import Collection, Hashable, Mapping

import numpy as np

from lib._random import Seed, generator
from lib._validation.parameters import check_fraction, check_integer, check_number

Maze = Mapping[Hashable, Collection[Hashable]]
Link = tuple[Hashable, Hashable]


def learn_maze(
    maze: Maze,
    start: Hashable,
    goal: Hashable,
    *,
    n_trials: int = 100,
    max_steps: int = 100,
    learning_rate: float = 0.2,
    trace_decay: float = 0.9,
    random_state: Seed = None,
) -> tuple[np.ndarray, dict[Link, float]]:
    """Learn a route through a maze, by reinforcing the links that were recently used.

    A signal leaves a junction by a link drawn in proportion to its probability, at first one half.
    After a trial, the probability of each link used moves toward 1 on success and toward 0 on
    failure, by the fraction ``learning_rate * trace_decay ** (steps since its last use)``. The
    principle is Minsky's; the formulas are this book's.

    Parameters
    ----------
    maze : dict
        Maps each junction to those that it leads to.
    start, goal : hashable
        Two junctions.
    n_trials : int
        The number of trials.
    max_steps : int
        The number of steps after which a trial fails.
    learning_rate : float
        The step size for the last link used.
    trace_decay : float
        The factor by which a link's eligibility decays at each step.
    random_state : int, Generator or None
        Seeds the choice of links.

    Returns
    -------
    step_counts : ndarray of shape (n_trials,)
        The length of each trial.
    probabilities : dict
        Each one-way link's final probability of transmitting.

    References
    ----------
    M. Minsky and S. Papert (1988). Perceptrons, expanded edition, prologue. MIT Press.

    Examples
    --------
    >>> maze = {"a": ["b", "c"], "b": ["a"], "c": ["a"]}
    >>> _, probabilities = learn_maze(maze, "a", "c", max_steps=1)
    >>> probabilities["a", "c"] > 0.5 >= probabilities["a", "b"]
    True
    """
    _check_maze(maze, start, goal)
    check_integer("max_steps", max_steps)
    check_number("learning_rate", learning_rate, 0, 1, closed=True)
    check_fraction("trace_decay", trace_decay)
    rng = generator(random_state)
    step_counts = []
    probabilities = {(junction, neighbor): 0.5 for junction in maze for neighbor in maze[junction]}
    for _ in range(check_integer("n_trials", n_trials)):
        junction = start
        last_used = {}
        step = 0
        while junction != goal and step < max_steps:
            exits = [(junction, neighbor) for neighbor in maze[junction]]
            # The exponential race: each link wins in proportion to its probability.
            link = max(exits, key=lambda link: probabilities[link] / rng.exponential())
            junction = link[1]
            step = step + 1
            last_used[link] = step
        reward = 1.0 if junction == goal else 0.0
        for link, last_step in last_used.items():
            step_size = learning_rate * trace_decay ** (step - last_step)
            probabilities[link] += step_size * (reward - probabilities[link])
        step_counts.append(step)
    return np.array(step_counts), probabilities


def _check_maze(maze: Maze, start: Hashable, goal: Hashable) -> None:
    if start not in maze or goal not in maze or start == goal:
        raise ValueError(f"start and goal must be two junctions of the maze: {start!r}, {goal!r}")
    for junction in maze:
        if junction != goal and not len(maze[junction]):
            raise ValueError(f"the maze has no way out of {junction!r}")
        if unknown := [neighbor for neighbor in maze[junction] if neighbor not in maze]:
            raise ValueError(f"{junction!r} leads to {unknown}, which the maze does not list")
