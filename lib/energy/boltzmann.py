"""The Boltzmann machine of 1985: Gibbs sampling with simulated annealing, and its learning rule."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._random import Seed, draw_seeds, draw_uniform
from lib._validation.parameters import check_flag, check_integer, check_number
from lib.energy._binary_units import check_states, check_symmetric, flip_unit

Schedule = Sequence[tuple[int, float]]

#: Marks a unit that is not clamped.
FREE = -1
#: The paper's annealing schedule, as (number of sweeps, temperature).
ANNEALING: Schedule = ((2, 20), (2, 15), (2, 12), (4, 10))
_MAX_CYCLES_PER_CALL = 50  # then the kernel returns to Python, so that Ctrl-C works


class BoltzmannMachine:
    """A network of stochastic binary units with symmetric weights.

    An updated unit becomes 1 with probability ``sigmoid(net input / temperature)``. A sweep, the
    paper's unit of time, is as many updates of a random free unit as there are free units.
    Annealing starts from a random state, and follows a schedule of (number of sweeps, temperature).

    Parameters
    ----------
    links : array-like of shape (n_units, n_units)
        A symmetric matrix, non-zero for each trainable weight, and on the diagonal for each
        trainable bias.
    random_state : int, Generator or None, default=None
        Seeds all sampling.

    Attributes
    ----------
    weights : ndarray of shape (n_units, n_units)
        The weights, initially zero. The diagonal holds the biases.
    links : ndarray of bool of shape (n_units, n_units)
        The mask of the trainable entries of `weights`.

    References
    ----------
    Ackley, Hinton and Sejnowski (1985). A learning algorithm for Boltzmann machines. Cognitive
    Science.

    Examples
    --------
    >>> machine = BoltzmannMachine(np.ones((2, 2)), random_state=0)
    >>> machine.learn([[1, 0], [0, 1]], cycles=200)
    >>> machine.settle([[1, FREE], [0, FREE]]).tolist()
    [[1, 0], [0, 1]]
    """

    def __init__(self, links: ArrayLike, random_state: Seed = None) -> None:
        self.links = check_symmetric("links", links) != 0
        self.weights = np.zeros(self.links.shape)
        self._rng_state = np.array(draw_seeds(random_state, 1), np.uint64)

    def settle(self, clamps: ArrayLike, schedule: Schedule = ANNEALING) -> np.ndarray:
        """Anneal the free units once for each row of `clamps`.

        Parameters
        ----------
        clamps : array-like of shape (n_samples, n_units)
            Each unit's clamped value, 0 or 1, or `FREE`.
        schedule : sequence of (int, float), default=ANNEALING
            The number of sweeps at each temperature.

        Returns
        -------
        ndarray of shape (n_samples, n_units)
            The final states, in int8.
        """
        states, _ = self._sample_states(clamps, schedule, 0)
        return states

    def estimate_cooccurrence(
        self, clamps: ArrayLike, schedule: Schedule = ANNEALING, n_sampling_sweeps: int = 10
    ) -> np.ndarray:
        """Estimate the probability that both units of each pair are 1 at equilibrium.

        Parameters
        ----------
        clamps : array-like of shape (n_samples, n_units)
            Each unit's clamped value, 0 or 1, or `FREE`. Each row is annealed once.
        schedule : sequence of (int, float), default=ANNEALING
            The number of sweeps at each temperature.
        n_sampling_sweeps : int, default=10
            The number of further sweeps at the final temperature. The state after each is counted.

        Returns
        -------
        ndarray of shape (n_units, n_units)
            The frequencies, averaged over the rows of `clamps`.
        """
        n_sampling_sweeps = check_integer("n_sampling_sweeps", n_sampling_sweeps)
        states, counts = self._sample_states(clamps, schedule, n_sampling_sweeps)
        return counts / (n_sampling_sweeps * len(states))

    def learn(
        self,
        patterns: ArrayLike,
        cycles: int,
        *,
        step: float = 2.0,
        proportional: bool = False,
        on_to_off: float = 0.0,
        off_to_on: float = 0.0,
        schedule: Schedule = ANNEALING,
        n_sampling_sweeps: int = 10,
    ) -> None:
        """Continue training from the current weights.

        A learning cycle anneals once with each pattern clamped (the positive phase), and as many
        times with nothing clamped (the negative phase). Each weight then increases by `step` if its
        units' co-occurrence was higher in the positive phase, and decreases if it was lower.

        Parameters
        ----------
        patterns : array-like of shape (n_patterns, n_units)
            0 or 1 for each visible unit, and `FREE` for each hidden unit.
        cycles : int
            The number of learning cycles, each of which is one weight update.
        step : float, default=2.0
            The size of each update.
        proportional : bool, default=False
            Whether the update is `step` times the difference in co-occurrence, not times its sign.
        on_to_off, off_to_on : float, default=0.0
            The probabilities that noise flips a clamped 1, and a clamped 0.
        schedule : sequence of (int, float), default=ANNEALING
            The number of sweeps at each temperature.
        n_sampling_sweeps : int, default=10
            The number of sweeps over which co-occurrences are counted after each annealing.
        """
        weights = check_symmetric("weights", self.weights)
        clamps = check_states("patterns", patterns, len(weights), (0, 1, FREE))
        step = check_number("step", step, 0)
        step_sizes = np.where(check_symmetric("links", self.links) != 0, step, 0.0)
        if step_sizes.shape != weights.shape:
            raise ValueError(f"links has shape {step_sizes.shape}, but weights has {weights.shape}")
        flip_probabilities = np.array(  # indexed by the clamped value
            [
                check_number("off_to_on", off_to_on, 0, 1, closed=True),
                check_number("on_to_off", on_to_off, 0, 1, closed=True),
            ]
        )
        n_sampling_sweeps = check_integer("n_sampling_sweeps", n_sampling_sweeps)
        inverse_temperatures = _expand_schedule(schedule, n_sampling_sweeps)
        is_sign_update = not check_flag("proportional", proportional)

        self.weights = weights
        for start in range(0, check_integer("cycles", cycles), _MAX_CYCLES_PER_CALL):
            _run_learning_cycles(
                weights,
                step_sizes,
                is_sign_update,
                clamps,
                flip_probabilities,
                inverse_temperatures,
                n_sampling_sweeps,
                min(_MAX_CYCLES_PER_CALL, cycles - start),
                self._rng_state,
            )

    def _sample_states(
        self, clamps: ArrayLike, schedule: Schedule, n_sampling_sweeps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the final state for each row of `clamps`, and the co-occurrence counts."""
        weights = check_symmetric("weights", self.weights)
        states = check_states("clamps", clamps, len(weights), (0, 1, FREE))
        inverse_temperatures = _expand_schedule(schedule, n_sampling_sweeps)
        counts = np.zeros_like(weights)
        _anneal_states(
            weights, states, inverse_temperatures, n_sampling_sweeps, counts, 1, self._rng_state
        )
        return states, counts


def _expand_schedule(schedule: Schedule, n_sampling_sweeps: int) -> np.ndarray:
    """Return the inverse temperature of each sweep, the sampling sweeps included."""
    if np.array(schedule, object).shape[1:] != (2,):
        raise ValueError(f"schedule must be pairs of (sweeps, temperature), not {schedule!r}")
    sweep_counts = [check_integer("a sweep count in schedule", count) for count, _ in schedule]
    sweep_counts[-1] += n_sampling_sweeps
    temperatures = [check_number("a temperature in schedule", value, 0) for _, value in schedule]
    return np.repeat([1 / temperature for temperature in temperatures], sweep_counts)


@jit(allocates=True)
def _anneal_states(
    weights: np.ndarray,
    states: np.ndarray,
    inverse_temperatures: np.ndarray,
    n_sampling_sweeps: int,
    counts: np.ndarray,
    increment: int,
    rng_state: np.ndarray,
) -> None:
    """Replace each row of clamps in `states` by its final state, by Gibbs sampling.

    After each of the last `n_sampling_sweeps`, `increment` is added to `counts` for each pair of
    active units. Net inputs are updated only when a unit flips, so a rejected flip costs O(1).
    """
    n_units = len(weights)
    net_inputs = np.empty(n_units)
    state = np.empty(n_units, np.int8)
    free_units = np.empty(n_units, np.int64)
    active_units = np.empty(n_units, np.int64)
    for clamps in states:
        # Start from all zeros, where each net input is the bias, and flip to the initial state.
        n_free = 0
        for unit in range(n_units):
            net_inputs[unit] = weights[unit, unit]
            state[unit] = 0
        for unit in range(n_units):
            if clamps[unit] == FREE:
                free_units[n_free] = unit
                n_free += 1
                is_active = draw_uniform(rng_state) < 0.5
            else:
                is_active = clamps[unit] == 1
            if is_active:
                flip_unit(unit, state, weights, net_inputs)

        for sweep in range(len(inverse_temperatures)):
            for _ in range(n_free):
                unit = free_units[int(draw_uniform(rng_state) * n_free)]
                # A flip raises the energy by `gap` temperatures, and has probability sigmoid(-gap).
                gap = (2 * state[unit] - 1) * net_inputs[unit] * inverse_temperatures[sweep]
                uniform = draw_uniform(rng_state)
                # Most gaps are large, and a cubic lower bound on 1 + exp(gap) rejects those early.
                if gap > 0 and uniform * (2 + gap * (1 + gap * (0.5 + gap / 6))) > 1:
                    continue
                if uniform * (1 + math.exp(gap)) < 1:
                    flip_unit(unit, state, weights, net_inputs)

            if sweep >= len(inverse_temperatures) - n_sampling_sweeps:
                # List the active units without a branch: the next entry overwrites an inactive one.
                n_active = 0
                for unit in range(n_units):
                    active_units[n_active] = unit
                    n_active += state[unit]
                for i in range(n_active):
                    for j in range(n_active):
                        counts[active_units[i], active_units[j]] += increment

        for unit in range(n_units):
            clamps[unit] = state[unit]


@jit(allocates=True)
def _run_learning_cycles(
    weights: np.ndarray,
    step_sizes: np.ndarray,
    is_sign_update: bool,
    patterns: np.ndarray,
    flip_probabilities: np.ndarray,
    inverse_temperatures: np.ndarray,
    n_sampling_sweeps: int,
    n_cycles: int,
    rng_state: np.ndarray,
) -> None:
    """Update `weights` in place, `n_cycles` times, by the difference between the two phases."""
    states = np.empty_like(patterns)
    counts = np.zeros_like(weights)  # the positive phase's co-occurrences minus the negative's
    for _ in range(n_cycles):
        for phase in range(1, -2, -2):  # +1 with the patterns clamped, then -1 with all units free
            for sample in range(len(states)):
                for unit in range(len(weights)):
                    bit = patterns[sample, unit] if phase == 1 else FREE
                    is_flipped = bit != FREE and draw_uniform(rng_state) < flip_probabilities[bit]
                    states[sample, unit] = 1 - bit if is_flipped else bit
            _anneal_states(
                weights, states, inverse_temperatures, n_sampling_sweeps, counts, phase, rng_state
            )

        for i in range(len(weights)):
            for j in range(len(weights)):
                gradient = counts[i, j] / (n_sampling_sweeps * len(states))
                weights[i, j] += step_sizes[i, j] * (
                    np.sign(gradient) if is_sign_update else gradient
                )
                counts[i, j] = 0
