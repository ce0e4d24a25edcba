"""LeNet-5's output layer: Euclidean radial basis function units with fixed centers."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array


class OutputCodes:
    """An output layer that measures the distance to a fixed code for each class.

    It must be the last layer. Output i is the squared distance from the previous layer to
    ``codes[i]``, so the predicted class has the **lowest** output. The layer has no parameters,
    and each row of targets holds probabilities, as from `one_hot`. With this layer,
    ``"squared_error"`` is the true class's distance (the paper's equation 8), and ``"log_loss"`` is
    the cross-entropy of the softmax of minus the distances (equation 9, without its constant).

    Parameters
    ----------
    codes : array-like of shape (n_classes, n_units)
        The center of each class. `n_units` is the size of the previous layer.

    Attributes
    ----------
    codes : ndarray of shape (n_classes, n_units)
        A float32 copy of the argument.

    References
    ----------
    LeCun, Bottou, Bengio and Haffner (1998). Gradient-based learning applied to document
    recognition. Proceedings of the IEEE.

    Examples
    --------
    >>> from lib.networks import Dense, Sequential
    >>> network = Sequential(1, [Dense(2), OutputCodes([[1, 1], [0, -3]])])
    >>> network.parameters[:] = 0
    >>> network.outputs([[5]]).tolist()
    [[2.0, 9.0]]
    """

    def __init__(self, codes: ArrayLike) -> None:
        self.codes = check_array(codes, dtype=np.float32, order="C", copy=True, input_name="codes")

    def __repr__(self) -> str:
        n_classes, n_units = self.codes.shape
        return f"OutputCodes(<{n_classes} codes of {n_units} values>)"
