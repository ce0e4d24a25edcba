"""From a classifier's scores to its labels."""

from typing import Any

import numpy as np

from lib._validation.arrays import check_shape


def check_classes(classes: Any, n_classes: int) -> np.ndarray:
    """Return the attribute `classes_` as an array, if it still has `n_classes` labels."""
    return check_shape("classes_", classes, (n_classes,), np.asarray(classes).dtype)


def select_classes(classes: Any, scores: np.ndarray) -> np.ndarray:
    """Return the class of each row's highest score. A vector scores the second of two classes."""
    if scores.ndim == 1:
        return check_classes(classes, 2)[(scores > 0).astype(int)]
    return check_classes(classes, scores.shape[1])[scores.argmax(axis=1)]
