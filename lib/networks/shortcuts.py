"""A multilayer perceptron with shortcut (skip) connections, trained online."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from lib._jit import jit
from lib._numerics.activations import sigmoid
from lib._random import Seed, generator
from lib._validation.parameters import check_integer, check_number
from lib.networks._errors import make_divergence_error
from lib.networks._vector_operations import add_multiple, dot_product
from lib.networks.kalman import KalmanFilter, apply_kalman_update


class ShortcutNetwork:
    """Layers of tanh units, each of which receives a bias, the inputs and every earlier layer.

    It uses double precision, which a Kalman filter's covariances need.

    Parameters
    ----------
    sizes : sequence of int
        The number of inputs, then of units in each layer. The last layer is the output.
    random_state : int, Generator or None, default=None
        Seeds the weights, which start uniform in ±√(3/F) for a unit with F weights.

    Attributes
    ----------
    parameters : ndarray of shape (n_weights,)
        Unit by unit: the bias, then the weights on the inputs and on earlier units.
    fan_in : tuple of int
        Each unit's number of weights. As a filter's `groups`, it decouples the units.

    Examples
    --------
    >>> X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> xor = [[-0.8], [0.8], [0.8], [-0.8]]
    >>> network = ShortcutNetwork([2, 3, 1], random_state=0)
    >>> kalman = KalmanFilter(network.fan_in, initial_variance=1)
    >>> losses = list(network.train(X, xor, kalman, n_epochs=100, random_state=0))
    >>> np.sign(network.outputs(X)).ravel()
    array([-1.,  1.,  1., -1.])
    """

    def __init__(self, sizes: Sequence[int], random_state: Seed = None) -> None:
        if np.ndim(sizes) != 1 or len(sizes) < 2:
            raise ValueError(f"sizes must count the inputs and one layer or more, not {sizes!r}")
        self._sizes = [check_integer("each of sizes", size) for size in sizes]
        fan_in = np.repeat(1 + np.cumsum(self._sizes[:-1]), self._sizes[1:])
        self._unit_offsets = np.cumsum([0, *fan_in], dtype=np.int64)
        bounds = np.repeat(np.sqrt(3 / fan_in), fan_in)
        self._parameters = generator(random_state).uniform(-bounds, bounds)

    @property
    def parameters(self) -> np.ndarray:
        """All weights and biases. They may be edited in place."""
        return self._parameters

    @property
    def fan_in(self) -> tuple[int, ...]:
        """Each unit's number of weights, its bias included."""
        return tuple(np.diff(self._unit_offsets).tolist())

    def outputs(self, X: ArrayLike) -> np.ndarray:
        """Compute the activations of the last layer.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            The outputs.
        """
        inputs = _check_matrix("X", X, self._sizes[0])
        activations = np.insert(inputs, 0, 1, axis=1)  # a column of ones for the biases
        offset = 0
        for n_units in self._sizes[1:]:
            n_weights = n_units * activations.shape[1]
            weights = self.parameters[offset : offset + n_weights].reshape(n_units, -1)
            activations = np.hstack([activations, np.tanh(activations @ weights.T)])
            offset += n_weights
        return activations[:, -self._sizes[-1] :]

    def train(
        self,
        X: ArrayLike,
        targets: ArrayLike,
        rule: KalmanFilter | float,
        *,
        n_epochs: int,
        momentum: float = 0.0,
        random_state: Seed = None,
    ) -> Iterator[float]:
        """Train in place with one update for each sample, one shuffled epoch for each iteration.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        targets : array-like of shape (n_samples, n_outputs)
            Their target outputs.
        rule : KalmanFilter or float
            A filter over `parameters`, or the learning rate of stochastic gradient descent.
        n_epochs : int
            The number of passes over the samples.
        momentum : float, default=0.0
            For gradient descent, the fraction of each step that is added to the next.
        random_state : int, Generator or None, default=None
            Seeds the shuffling.

        Yields
        ------
        float
            The mean squared error during each epoch.

        Raises
        ------
        FloatingPointError
            If training diverges. The network keeps the weights of its last complete epoch.
        """
        n_outputs = self._sizes[-1]
        n_weights = self._unit_offsets[-1]
        inputs = _check_matrix("X", X, self._sizes[0])
        target_outputs = _check_matrix("targets", targets, n_outputs)
        if len(target_outputs) != len(inputs):
            raise ValueError(f"X has {len(inputs)} rows, but targets has {len(target_outputs)}")
        check_integer("n_epochs", n_epochs)
        momentum = check_number("momentum", momentum, 0, 1, closed=True)

        if isinstance(rule, KalmanFilter):
            if rule.n_weights != n_weights:
                raise ValueError(
                    f"the filter has {rule.n_weights} weights, but the network has {n_weights}"
                )
            if momentum:
                raise ValueError(f"momentum must be 0 with a KalmanFilter, not {momentum:g}")
            learning_rate = rule.learning_rate
            covariance_blocks = rule._covariance_blocks
            group_offsets = rule._group_offsets
            process_noise = rule.process_noise
        else:
            learning_rate = check_number("rule, as a learning rate,", rule, 0)
            covariance_blocks = np.empty(0)
            group_offsets = self._unit_offsets
            process_noise = 0.0
        rng = generator(random_state)

        def run_epochs() -> Iterator[float]:
            activations, grad_activations = np.ones((2, 1 + sum(self._sizes)))
            jacobian, gains = np.empty((2, n_outputs, n_weights))
            errors = np.empty(n_outputs)
            innovation_covariance = np.empty((n_outputs, n_outputs))
            velocity = np.zeros(n_weights)
            for _ in range(n_epochs):
                weights = self.parameters.copy()
                squared_error = _run_epoch(
                    weights,
                    self._unit_offsets,
                    inputs,
                    target_outputs,
                    rng.permutation(len(inputs)),
                    (activations, grad_activations, jacobian, gains, errors, innovation_covariance),
                    covariance_blocks,
                    group_offsets,
                    velocity,
                    float(learning_rate),
                    float(process_noise),
                    momentum,
                )
                if not np.isfinite(weights).all():
                    raise make_divergence_error(learning_rate)
                self.parameters[:] = weights
                yield squared_error / target_outputs.size

        return run_epochs()  # a nested generator, so that invalid arguments raise at the call


def _check_matrix(name: str, values: ArrayLike, n_columns: int) -> np.ndarray:
    """Return a float64 copy of `values`, if it is a finite matrix with `n_columns` columns."""
    array = check_array(values, dtype=np.float64, order="C", copy=True, input_name=name)
    if array.shape[1] != n_columns:
        raise ValueError(f"{name} has {array.shape[1]} columns, but the network needs {n_columns}")
    return array


@jit
def _run_epoch(
    weights: np.ndarray,
    unit_offsets: np.ndarray,
    X: np.ndarray,
    targets: np.ndarray,
    sample_order: np.ndarray,
    workspace: tuple[np.ndarray, ...],
    covariance_blocks: np.ndarray,
    group_offsets: np.ndarray,
    velocity: np.ndarray,
    learning_rate: float,
    process_noise: float,
    momentum: float,
) -> float:
    """Update `weights` after each sample, and return the summed squared error.

    The activations form one vector: a constant 1, the inputs, then the units in order. Each unit
    reads a prefix of it, so its pre-activation is one contiguous dot product. Empty
    `covariance_blocks` select gradient descent instead of the Kalman filter.
    """
    activations, grad_activations, jacobian, gains, errors, innovation_covariance = workspace
    first_unit = 1 + X.shape[1]
    n_units = len(unit_offsets) - 1
    squared_error = 0.0
    for sample in sample_order:
        for i in range(1, first_unit):
            activations[i] = X[sample, i - 1]
        for unit in range(n_units):
            unit_weights = weights[unit_offsets[unit] : unit_offsets[unit + 1]]
            preactivation = dot_product(unit_weights, activations)
            activations[first_unit + unit] = 1 - 2 * sigmoid(-2 * preactivation)  # a faster tanh

        # One backward pass for each output gives one row of the Jacobian.
        for output in range(len(errors)):
            output_index = len(activations) - len(errors) + output
            errors[output] = targets[sample, output] - activations[output_index]
            squared_error += errors[output] * errors[output]
            for i in range(len(grad_activations)):
                grad_activations[i] = 1.0 if i == output_index else 0.0
            for unit in range(n_units - 1, -1, -1):
                index = first_unit + unit
                delta = grad_activations[index] * (1 - activations[index] * activations[index])
                unit_weights = weights[unit_offsets[unit] : unit_offsets[unit + 1]]
                grad_weights = jacobian[output, unit_offsets[unit] : unit_offsets[unit + 1]]
                for i in range(len(unit_weights)):
                    grad_weights[i] = delta * activations[i]
                    grad_activations[i] += delta * unit_weights[i]

        if len(covariance_blocks):
            apply_kalman_update(
                weights,
                covariance_blocks,
                group_offsets,
                jacobian,
                errors,
                gains,
                innovation_covariance,
                1 / learning_rate,
                process_noise,
            )
        else:
            for output in range(len(errors)):
                add_multiple(velocity, learning_rate * errors[output], jacobian[output])
            for i in range(len(weights)):
                weights[i] += velocity[i]
                velocity[i] *= momentum
    return squared_error
