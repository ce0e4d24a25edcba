"""The Hopfield network, an associative memory with asynchronous updates."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._random import Seed, draw_seeds, draw_uniform, generator
from lib._validation.arrays import broadcast_finite_array
from lib._validation.parameters import check_flag
from lib.energy._binary_units import check_states, check_symmetric, flip_unit

# A net input of zero flips no unit. One within this fraction of the largest weight counts as zero.
_RELATIVE_TOLERANCE = 1e-9
_MAX_UPDATES_PER_CALL = 2**26  # then the kernel returns to Python, so that Ctrl-C works


class HopfieldNetwork:
    """A network of binary units that recalls a stored pattern from a corrupted copy.

    Units are updated in random order. Each becomes 1 if its input is above its threshold, and 0 if
    it is below.

    Parameters
    ----------
    weights : array-like of shape (n_units, n_units)
        A symmetric matrix. The diagonal is ignored.
    centered : bool, default=False
        Whether a unit's threshold is half the sum of its weights, instead of zero. That is
        equivalent to using states of ±1.

    Attributes
    ----------
    weights : ndarray of shape (n_units, n_units)
        The weights. They may be edited or replaced, and must stay symmetric.
    thresholds : ndarray of shape (n_units,)
        The thresholds. They may be edited or replaced.

    References
    ----------
    Hopfield (1982). Neural networks and physical systems with emergent collective computational
    abilities. Proceedings of the National Academy of Sciences.

    Examples
    --------
    >>> network = HopfieldNetwork.from_patterns([[1, 1, 1, 0, 0, 0]])
    >>> network.recall([[1, 1, 0, 0, 0, 0]]).tolist()
    [[1, 1, 1, 0, 0, 0]]
    """

    def __init__(self, weights: ArrayLike, *, centered: bool = False) -> None:
        self.weights = check_symmetric("weights", weights)
        np.fill_diagonal(self.weights, 0)
        if check_flag("centered", centered):
            self.thresholds = self.weights.sum(axis=1) / 2
        else:
            self.thresholds = np.zeros(len(self.weights))

    @classmethod
    def from_patterns(cls, patterns: ArrayLike, *, centered: bool = False) -> Self:
        """Store `patterns` by Hebb's rule.

        Each pattern adds 1 to a weight if its two units agree, and -1 otherwise.

        Parameters
        ----------
        patterns : array-like of shape (n_patterns, n_units)
            The states to store, of 0 and 1.
        centered : bool, default=False
            Whether a unit's threshold is half the sum of its weights, instead of zero.

        Returns
        -------
        HopfieldNetwork
            A new network.
        """
        spins = 2.0 * check_states("patterns", patterns, None, (0, 1)) - 1
        return cls(spins.T @ spins, centered=centered)

    def energy(self, states: ArrayLike) -> np.ndarray:
        """Compute the energy of each state.

        Parameters
        ----------
        states : array-like of shape (n_samples, n_units)
            States of 0 and 1.

        Returns
        -------
        ndarray of shape (n_samples,)
            ``thresholds @ s - s @ weights @ s / 2`` for each state s.
        """
        weights, thresholds = self._check_attributes()
        states = check_states("states", states, len(weights), (0, 1))
        return ((thresholds - states @ weights / 2) * states).sum(axis=1)

    def recall(self, cues: ArrayLike, random_state: Seed = None) -> np.ndarray:
        """Update the units from each cue until the state is a fixed point.

        Parameters
        ----------
        cues : array-like of shape (n_samples, n_units)
            Initial states of 0 and 1.
        random_state : int, Generator or None, default=None
            Seeds the order of the updates.

        Returns
        -------
        ndarray of shape (n_samples, n_units)
            The fixed points, in int8.
        """
        weights, thresholds = self._check_attributes()
        states = check_states("cues", cues, len(weights), (0, 1))
        net_inputs = states @ weights - thresholds
        tolerance = _RELATIVE_TOLERANCE * abs(weights).max()
        rng_state = np.array(draw_seeds(random_state, 1), np.uint64)
        max_flips = max(1, _MAX_UPDATES_PER_CALL // len(weights))
        while True:
            n_flips = _minimize_energy(states, weights, net_inputs, tolerance, max_flips, rng_state)
            if n_flips < max_flips:
                return states

    def trajectory(self, cue: ArrayLike, random_state: Seed = None) -> np.ndarray:
        """Record every state from one cue to its fixed point.

        Parameters
        ----------
        cue : array-like of shape (n_units,)
            The initial state, of 0 and 1.
        random_state : int, Generator or None, default=None
            Seeds the order of the updates.

        Returns
        -------
        ndarray of shape (n_flips + 1, n_units)
            The cue, and the state after each flip.
        """
        weights, thresholds = self._check_attributes()
        if np.shape(cue) != thresholds.shape:
            raise ValueError(f"cue must have shape {thresholds.shape}, not {np.shape(cue)}")
        states = check_states("cue", np.asarray(cue)[None], len(weights), (0, 1))
        rng = generator(random_state)
        tolerance = _RELATIVE_TOLERANCE * abs(weights).max()
        visited_states = []
        while True:
            visited_states.append(states[0].copy())
            rng_state = np.array(draw_seeds(rng, 1), np.uint64)
            net_inputs = states @ weights - thresholds
            n_flips = _minimize_energy(states, weights, net_inputs, tolerance, 1, rng_state)
            if n_flips == 0:
                return np.array(visited_states)

    def _check_attributes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return copies of `weights` and `thresholds`, if every flip would lower the energy."""
        weights = check_symmetric("weights", self.weights)
        np.fill_diagonal(weights, 0)
        return weights, broadcast_finite_array("thresholds", self.thresholds, (len(weights),))


@jit(allocates=True)
def _minimize_energy(
    states: np.ndarray,
    weights: np.ndarray,
    net_inputs: np.ndarray,
    tolerance: float,
    max_flips: int,
    rng_state: np.ndarray,
) -> int:
    """Flip random unstable units, up to `max_flips` in all, and return the number of flips.

    `states` and `net_inputs` have shape (n_samples, n_units), and are updated in place. Updating a
    stable unit changes nothing, so drawing only from the unstable ones gives the same distribution
    as drawing from all.
    """
    unstable_units = np.empty(states.shape[1], np.int64)
    n_flips = 0
    for sample in range(len(states)):
        state = states[sample]
        net_input = net_inputs[sample]
        while n_flips != max_flips:
            # List the unstable units without a branch: the next entry overwrites a stable one.
            n_unstable = 0
            for unit in range(len(state)):
                unstable_units[n_unstable] = unit
                is_unstable = (1 - 2 * state[unit]) * net_input[unit] > tolerance
                n_unstable += int(is_unstable)
            if n_unstable == 0:
                break
            chosen_unit = unstable_units[int(draw_uniform(rng_state) * n_unstable)]
            flip_unit(chosen_unit, state, weights, net_input)
            n_flips += 1
    return n_flips
