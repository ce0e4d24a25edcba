"""Stochastic gradient descent, with momentum, dropout and diagonal Levenberg-Marquardt steps."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lib._random import Seed, generator
from lib._validation.arrays import check_binary
from lib._validation.parameters import check_flag, check_integer, check_number, check_option
from lib.networks._dropout import Dropout
from lib.networks._errors import make_divergence_error
from lib.networks._losses import LOSSES, LOSSES_WITH_CURVATURE
from lib.networks._propagation import NO_CURVATURE, backpropagate
from lib.networks.sequential import Sequential, normalize_sample_weight

_N_CURVATURE_SAMPLES = 500


def train(
    network: Sequential,
    X: ArrayLike,
    targets: ArrayLike,
    *,
    n_epochs: int,
    learning_rate: float | Sequence[float],
    damping: float | None = None,
    momentum: float = 0.0,
    dropout: float = 0.0,
    batch_size: int = 1,
    loss: str = "squared_error",
    shuffle: bool = False,
    frozen: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    random_state: Seed = None,
) -> Iterator[float]:
    """Train `network` in place by stochastic gradient descent, one epoch for each iteration.

    Training advances as the result is iterated, so the caller can inspect the network between
    epochs. ``list(train(...))`` runs them all.

    Parameters
    ----------
    network : Sequential
        The network, which continues from its current weights.
    X : array-like of shape (n_samples, n_features)
        The training samples.
    targets : array-like of shape (n_samples, n_outputs)
        Their target outputs.
    n_epochs : int
        The number of passes over the samples.
    learning_rate : float or sequence of float
        The step size, or one for each epoch.
    damping : float, optional
        If given, each parameter's step is divided by ``damping + curvature``, with the curvature
        estimated on 500 random samples before each epoch. This is the stochastic diagonal
        Levenberg-Marquardt method of LeCun et al. (1998), appendix C.
    momentum : float, default=0.0
        The fraction of each step that is added to the next.
    dropout : float, default=0.0
        The probability of dropping a unit of a hidden `Dense` layer, independently for each
        sample. Those layers must use "relu". Between epochs the network holds the weights for
        inference, in which the outgoing weights of such a layer are multiplied by ``1 - dropout``.
    batch_size : int, default=1
        The number of samples in each update. Their summed gradient is divided by `batch_size`.
    loss : {"squared_error", "log_loss", "figure_of_merit"}, default="squared_error"
        Half the sum of a sample's squared errors, or the cross-entropy of the softmax of its
        outputs. `OutputCodes` defines both for distances. The figure of merit of Hampshire and
        Waibel (1990) is the mean logistic of 4 times the margin of the output with the highest
        target over each other output. The loss is one minus that, and allows no `damping`.
    shuffle : bool, default=False
        Whether to reorder the samples for each epoch.
    frozen : array-like of bool, optional
        True for each entry of ``network.parameters`` that must keep its value.
    sample_weight : array-like of shape (n_samples,), optional
        A factor on each sample's loss and gradient. The weights are scaled to a mean of 1.
    random_state : int, Generator or None, default=None
        Seeds the shuffling, the dropout masks and the samples for the curvature.

    Yields
    ------
    float
        The mean training loss during each epoch.

    Raises
    ------
    FloatingPointError
        If training diverges. The network keeps the weights of its last complete epoch.

    References
    ----------
    Rumelhart, Hinton and Williams (1986). Learning representations by back-propagating errors.
    Nature.

    LeCun, Bottou, Bengio and Haffner (1998). Gradient-based learning applied to document
    recognition. Proceedings of the IEEE.

    Examples
    --------
    >>> from lib.networks import Dense
    >>> X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> xor = [[-1], [1], [1], [-1]]
    >>> network = Sequential(2, [Dense(4), Dense(1)], random_state=0)
    >>> losses = list(train(network, X, xor, n_epochs=200, learning_rate=0.1))
    >>> network.outputs(X).round(1).ravel().tolist()
    [-1.0, 1.0, 1.0, -1.0]
    """
    inputs, target_outputs = network._check_training_data(X, targets, loss)
    n_samples = len(inputs)
    loss_weights = normalize_sample_weight(sample_weight, n_samples)
    learning_rates = _check_learning_rates(learning_rate, check_integer("n_epochs", n_epochs))
    momentum = check_number("momentum", momentum, 0, 1, closed=True)
    batch_size = min(check_integer("batch_size", batch_size), n_samples)
    check_flag("shuffle", shuffle)
    if damping is not None:
        check_number("damping", damping, 0)
        check_option("with damping, loss", loss, LOSSES_WITH_CURVATURE)
    trainable_mask = _compute_trainable_mask(network, frozen)
    rng = generator(random_state)
    layout = network._get_layout(batch_size)
    dropout = check_number("dropout", dropout, 0, 1, closed=True)
    dropout_trainer = Dropout(network, layout, dropout) if dropout else None
    loss_index = LOSSES.index(loss)

    def run_epochs() -> Iterator[float]:
        workspace = layout.allocate_workspace()
        velocity = layout.pack_values(0)
        for rate in learning_rates:
            # One factor on the summed gradient for each parameter: negative, or zero if frozen.
            step_sizes = trainable_mask * (-rate / batch_size)
            if damping is not None:
                curvature = _estimate_curvature(network, inputs, loss_weights, loss, rng)
                step_sizes /= damping + curvature
            step_sizes = layout.pack_values(step_sizes)

            # Packed for each epoch, since the caller may have edited the network meanwhile.
            weights = network._pack_parameters(layout)
            sample_order = rng.permutation(n_samples) if shuffle else np.arange(n_samples)
            if dropout_trainer:
                total_loss = dropout_trainer.run_epoch(
                    weights,
                    velocity,
                    step_sizes,
                    momentum,
                    inputs,
                    target_outputs,
                    loss_weights,
                    sample_order,
                    loss_index,
                    workspace,
                    rng,
                )
            else:
                total_loss = backpropagate(
                    layout.tables,
                    weights,
                    inputs,
                    target_outputs,
                    loss_weights,
                    network._codes,
                    sample_order,
                    loss_index,
                    workspace,
                    step_sizes,
                    velocity if momentum else weights,
                    momentum,
                    NO_CURVATURE,
                )
            if not (np.isfinite(total_loss) and np.isfinite(weights).all()):
                raise make_divergence_error(rate)

            # Written in place where possible, so that views of the parameters stay current.
            network.parameters = np.require(network.parameters, np.float32, "W")
            network.parameters[:] = weights[layout.parameter_offsets]
            yield total_loss / n_samples

    return run_epochs()  # a nested generator, so that invalid arguments raise at the call


def _check_learning_rates(learning_rate: float | Sequence[float], n_epochs: int) -> list[float]:
    """Return one positive learning rate for each epoch."""
    rates = [learning_rate] * n_epochs if np.ndim(learning_rate) == 0 else np.ravel(learning_rate)
    if len(rates) != n_epochs:
        raise ValueError(f"learning_rate has {len(rates)} values, but n_epochs={n_epochs}")
    return [check_number("learning_rate", rate, 0) for rate in rates]


def _compute_trainable_mask(network: Sequential, frozen: ArrayLike | None) -> np.ndarray:
    """Return a mask of the parameters that are free and not `frozen`."""
    free_mask = network._check_free_mask()
    if frozen is None:
        return free_mask
    if np.shape(frozen) != free_mask.shape:
        raise ValueError(f"frozen has shape {np.shape(frozen)}, not {free_mask.shape}")
    return free_mask & ~check_binary("frozen", np.asarray(frozen))


def _estimate_curvature(
    network: Sequential,
    X: np.ndarray,
    sample_weight: np.ndarray,
    loss: str,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the curvature on a random subset of the samples of non-zero weight."""
    is_weighted = len(sample_weight) > 0
    candidates = np.flatnonzero(sample_weight) if is_weighted else np.arange(len(X))
    subset = rng.choice(candidates, min(_N_CURVATURE_SAMPLES, len(candidates)), replace=False)
    return network.curvature(X[subset], loss, sample_weight[subset] if is_weighted else None)
