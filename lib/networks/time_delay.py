"""Time-delay neural networks: convolutions along time, whose outputs are summed over time."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from lib._random import Seed
from lib._validation.parameters import check_integer
from lib.networks.layers import Convolution, Layer, Subsampling
from lib.networks.sequential import Sequential

_FIRST_WINDOW = 3
_SECOND_WINDOW = 5
_RECEPTIVE_FIELD = _FIRST_WINDOW + _SECOND_WINDOW - 1  # in frames


def time_delay_network(
    n_frames: int, n_bands: int, n_hidden: int, n_classes: int, *, random_state: Seed = None
) -> Sequential:
    """Build a time-delay neural network with tanh hidden units.

    The first layer convolves over 3 frames. The second has one map for each class, and convolves
    over 5 time steps of the first. Each logistic output sums its class's map over time.

    Parameters
    ----------
    n_frames : int
        The number of frames in a sample, at least 7. A row of ``X`` is read frame by frame.
    n_bands : int
        The number of features in a frame.
    n_hidden : int
        The number of feature maps in the first layer.
    n_classes : int
        The number of outputs.
    random_state : int, Generator or None, default=None
        Seeds the initial weights.

    Returns
    -------
    Sequential
        The untrained network.

    References
    ----------
    Waibel, Hanazawa, Hinton, Shikano and Lang (1989). Phoneme recognition using time-delay neural
    networks. IEEE Transactions on Acoustics, Speech, and Signal Processing.

    Examples
    --------
    >>> time_delay_network(15, 16, n_hidden=8, n_classes=3).n_parameters
    521
    """
    n_time_steps = check_integer("n_frames", n_frames, _RECEPTIVE_FIELD) - _RECEPTIVE_FIELD + 1
    layers: list[Layer] = [
        Convolution(check_integer("n_hidden", n_hidden), (1, _FIRST_WINDOW), activation="tanh"),
        Convolution(check_integer("n_classes", n_classes), (1, _SECOND_WINDOW), activation="tanh"),
        Subsampling((1, n_time_steps), activation="logistic"),
    ]
    input_shape = (1, n_frames, check_integer("n_bands", n_bands))
    network = Sequential(input_shape, layers, random_state=random_state)
    # A random output weight near zero would block its class's gradient to the earlier layers.
    network.weights[-1][:] = n_time_steps**-0.5
    network.biases[-1][:] = 0
    return network


def glue_modules(
    modules: Sequence[Sequential], n_glue_units: int, *, random_state: Seed = None
) -> tuple[Sequential, np.ndarray]:
    """Combine trained time-delay networks into one network for all their classes, in order.

    Its first layer holds every module's trained units, followed by new "glue" units. The later
    layers are new.

    Parameters
    ----------
    modules : sequence of Sequential
        Networks from `time_delay_network`, with the same input shape.
    n_glue_units : int
        The number of new feature maps in the first layer.
    random_state : int, Generator or None, default=None
        Seeds the new weights.

    Returns
    -------
    network : Sequential
        The combined network.
    frozen : ndarray of bool
        True for each entry of ``network.parameters`` copied from a module. Pass it to `train`.

    References
    ----------
    Waibel, Sawai and Shikano (1989). Modularity and scaling in large phonemic neural networks.
    IEEE Transactions on Acoustics, Speech, and Signal Processing.

    Examples
    --------
    >>> voiced, voiceless = (time_delay_network(15, 16, 8, 3) for _ in range(2))
    >>> network, frozen = glue_modules([voiced, voiceless], n_glue_units=4)
    >>> network.n_parameters, int(frozen.sum())
    (1598, 784)
    """
    if not isinstance(modules, Sequence) or not modules or not all(map(_is_time_delay, modules)):
        raise ValueError("modules must be a list of networks made by time_delay_network")
    input_shapes = {module.input_shape for module in modules}
    if len(input_shapes) > 1:
        raise ValueError(f"modules have inputs of different shapes: {sorted(input_shapes)}")
    _, n_frames, n_bands = input_shapes.pop()

    trained_weights = np.concatenate([module.weights[0] for module in modules], axis=-1)
    trained_biases = np.concatenate([module.biases[0] for module in modules])
    n_trained = len(trained_biases)
    n_hidden = n_trained + check_integer("n_glue_units", n_glue_units, 0)
    n_classes = sum(len(module.biases[-1]) for module in modules)
    network = time_delay_network(n_frames, n_bands, n_hidden, n_classes, random_state=random_state)
    network.weights[0][..., :n_trained] = trained_weights
    network.biases[0][:n_trained] = trained_biases

    frozen = np.zeros_like(network.free)
    frozen_weights, frozen_biases = network.split(frozen)
    frozen_weights[0][..., :n_trained] = True
    frozen_biases[0][:n_trained] = True
    return network, frozen


def center_in_window(sequences: Iterable[ArrayLike], n_frames: int, shift: int = 0) -> np.ndarray:
    """Center each sequence in a window of fixed length, padding with zeros or cropping.

    Parameters
    ----------
    sequences : iterable of array-like of shape (length, n_bands)
        The sequences, whose lengths may differ.
    n_frames : int
        The length of the window.
    shift : int, default=0
        The delay from the center, in frames, from ``-n_frames`` to `n_frames`.

    Returns
    -------
    ndarray of shape (n_sequences, n_frames * n_bands)
        The flattened windows, in float32.

    Examples
    --------
    >>> center_in_window([[[1], [2]], [[3], [4], [5], [6]]], 4, shift=1).tolist()
    [[0.0, 0.0, 1.0, 2.0], [0.0, 3.0, 4.0, 5.0]]
    """
    n_frames = check_integer("n_frames", n_frames)
    if check_integer("shift", shift, -n_frames) > n_frames:
        raise ValueError(f"shift must be at most n_frames={n_frames}, not {shift}")
    arrays = [np.asarray(sequence) for sequence in sequences]
    if {array.ndim for array in arrays} != {2} or len({array.shape[1] for array in arrays}) > 1:
        raise ValueError("sequences must be arrays of shape (length, n_bands), with equal n_bands")
    frames = check_array(np.concatenate(arrays), dtype=np.float32, input_name="sequences")

    # For each frame: the sequence that it belongs to, and its position in that window.
    lengths = [len(array) for array in arrays]
    sequence_indices = np.repeat(np.arange(len(arrays)), lengths)
    positions = np.concatenate(
        [np.arange(length) + (n_frames - length) // 2 + shift for length in lengths]
    )
    is_inside = (positions >= 0) & (positions < n_frames)
    windows = np.zeros((len(arrays), n_frames, frames.shape[1]), np.float32)
    windows[sequence_indices[is_inside], positions[is_inside]] = frames[is_inside]
    return windows.reshape(len(arrays), -1)


def _is_time_delay(network: object) -> bool:
    """Return whether `network` has the layers that `time_delay_network` builds."""
    if not isinstance(network, Sequential):
        return False
    _, n_frames, n_bands = network.input_shape
    if n_frames < _RECEPTIVE_FIELD:
        return False
    n_hidden = network.biases[0].size
    n_classes = network.biases[-1].size
    return network.layers == time_delay_network(n_frames, n_bands, n_hidden, n_classes).layers
