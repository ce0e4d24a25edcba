"""Training by the extended Kalman filter, full or decoupled."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._validation.parameters import check_integer, check_number
from lib.networks._errors import make_divergence_error
from lib.networks._vector_operations import add_multiple, dot_product

MAX_COVARIANCE_ENTRIES = 2**27  # a gigabyte


class KalmanFilter:
    """An optimizer that tracks the covariance of the weights, and converts errors to updates.

    Parameters
    ----------
    groups : sequence of int
        The sizes of consecutive groups of weights. Covariances between groups are taken to be
        zero, so one group gives the full filter, and several give the decoupled filter.
    learning_rate : float, default=1.0
        The inverse of the variance of the measurement noise in a target.
    initial_variance : float, default=100.0
        Each weight's prior variance.
    process_noise : float, default=1e-6
        The variance that each update adds to each weight, so that the gain never falls to zero.

    Attributes
    ----------
    learning_rate, process_noise : float
        As given.

    References
    ----------
    Puskorius and Feldkamp (1991). Decoupled extended Kalman filter training of feedforward layered
    networks. International Joint Conference on Neural Networks.

    Examples
    --------
    With a linear model and no process noise, one epoch gives the ridge regression weights.

    >>> kalman = KalmanFilter([2], initial_variance=1e6, process_noise=0)
    >>> weights = np.zeros(2)
    >>> for x, y in [([1, 0], 1), ([1, 1], 3), ([1, 2], 5)]:
    ...     weights += kalman.step([x], [y - weights @ x])
    >>> weights.round(3)
    array([1., 2.])
    """

    def __init__(
        self,
        groups: Sequence[int],
        *,
        learning_rate: float = 1.0,
        initial_variance: float = 100.0,
        process_noise: float = 1e-6,
    ) -> None:
        if np.ndim(groups) != 1 or not len(groups):
            raise ValueError(f"groups must list the size of each group, not {groups!r}")
        sizes = [check_integer("each of groups", size) for size in groups]
        n_entries = sum(size**2 for size in sizes)
        if n_entries > MAX_COVARIANCE_ENTRIES:
            raise ValueError(
                f"these groups need {n_entries:,} covariances and the limit is "
                f"{MAX_COVARIANCE_ENTRIES:,}; use smaller groups"
            )
        self.learning_rate = check_number("learning_rate", learning_rate, 0)
        self.process_noise = check_number("process_noise", process_noise, 0, closed=True)
        variance = check_number("initial_variance", initial_variance, 0)
        self._group_offsets = np.cumsum([0, *sizes], dtype=np.int64)
        blocks = [variance * np.eye(size).ravel() for size in sizes]
        self._covariance_blocks = np.concatenate(blocks)

    @property
    def n_weights(self) -> int:
        """The number of weights in all the groups."""
        return int(self._group_offsets[-1])

    @property
    def covariances(self) -> list[np.ndarray]:
        """Each group's covariance matrix."""
        sizes = np.diff(self._group_offsets)
        blocks = np.split(self._covariance_blocks, np.cumsum(sizes**2)[:-1])
        return [block.reshape(size, size) for block, size in zip(blocks, sizes, strict=True)]

    def step(self, jacobian: ArrayLike, errors: ArrayLike) -> np.ndarray:
        """Update the covariances with one sample, and return the update of the weights.

        Parameters
        ----------
        jacobian : array-like of shape (n_outputs, n_weights)
            The derivative of each output with respect to each weight.
        errors : array-like of shape (n_outputs,)
            Target minus output.

        Returns
        -------
        ndarray of shape (n_weights,)
            The vector to add to the weights.

        Raises
        ------
        FloatingPointError
            If training diverges.
        """
        jacobian = np.array(jacobian, float, order="C")
        errors = np.array(errors, float)  # a copy, which the kernel overwrites
        if errors.ndim != 1 or jacobian.shape != (len(errors), self.n_weights):
            raise ValueError(
                f"jacobian has shape {jacobian.shape} and errors {errors.shape}; "
                f"they must be (n_outputs, {self.n_weights}) and (n_outputs,)"
            )
        if not (np.isfinite(jacobian).all() and np.isfinite(errors).all()):
            raise ValueError("jacobian and errors must be free of NaN and infinity")

        weight_update = np.zeros(self.n_weights)
        apply_kalman_update(
            weight_update,
            self._covariance_blocks,
            self._group_offsets,
            jacobian,
            errors,
            np.empty_like(jacobian),
            np.empty((len(errors), len(errors))),
            1 / self.learning_rate,
            float(self.process_noise),
        )
        if not np.isfinite(weight_update).all():
            raise make_divergence_error(self.learning_rate)
        return weight_update


@jit
def apply_kalman_update(
    weights: np.ndarray,
    covariance_blocks: np.ndarray,
    group_offsets: np.ndarray,
    jacobian: np.ndarray,
    errors: np.ndarray,
    gains: np.ndarray,
    innovation_covariance: np.ndarray,
    measurement_noise: float,
    process_noise: float,
) -> None:
    """Update `weights` and `covariance_blocks` in place with one measurement.

    The covariance P is block diagonal, and only its blocks are stored, row-major and end to end,
    so the cost is the sum of the squared group sizes. `errors` is overwritten. `gains`, shaped as
    the `jacobian` H, and `innovation_covariance`, of shape (n_outputs, n_outputs), are scratch.
    """
    n_outputs = len(errors)
    n_groups = len(group_offsets) - 1

    # The unnormalized gains are H P, and the innovation covariance is H P H' + R.
    for output in range(n_outputs):
        offset = 0
        for group in range(n_groups):
            gradient = jacobian[output, group_offsets[group] : group_offsets[group + 1]]
            for i in range(group_offsets[group], group_offsets[group + 1]):
                row = covariance_blocks[offset : offset + len(gradient)]
                gains[output, i] = dot_product(row, gradient)
                offset += len(gradient)
        for other in range(n_outputs):
            innovation_covariance[output, other] = dot_product(gains[output], jacobian[other])
        innovation_covariance[output, output] += measurement_noise

    # Gaussian elimination, one output at a time, applies the inverse without forming it.
    for output in range(n_outputs):
        pivot = innovation_covariance[output, output]
        # If rounding has made a variance negative, NaN reports the divergence to the caller.
        precision = 1 / pivot if pivot > 0 else np.nan
        offset = 0
        for group in range(n_groups):
            gain = gains[output, group_offsets[group] : group_offsets[group + 1]]
            for i in range(len(gain)):
                row = covariance_blocks[offset : offset + len(gain)]
                add_multiple(row, -precision * gain[i], gain)
                row[i] += process_noise / n_outputs
                offset += len(gain)
        add_multiple(weights, precision * errors[output], gains[output])
        for other in range(output + 1, n_outputs):
            multiplier = precision * innovation_covariance[other, output]
            errors[other] -= multiplier * errors[output]
            add_multiple(gains[other], -multiplier, gains[output])
            add_multiple(innovation_covariance[other], -multiplier, innovation_covariance[output])
