"""From class probabilities to a predicted class, with a threshold for a positive class."""

from dataclasses import dataclass

import numpy as np

_RARE = 0.2  # the fraction of the rows below which a class may need a lower threshold
_MIN_RECALL = 0.25


@dataclass(frozen=True)
class DecisionRule:
    """Predicts the `positive` class from `threshold` up, and otherwise the most probable other.

    Without a threshold, it predicts the most probable class.
    """

    positive: int
    threshold: float | None

    def predict_classes(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each row's class index."""
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        adjusted = probabilities.copy()
        adjusted[:, self.positive] = np.where(adjusted[:, self.positive] >= self.threshold, 2, -1)
        return adjusted.argmax(axis=1)


def choose_default_threshold(
    probabilities: np.ndarray, y: np.ndarray, positive: int
) -> float | None:
    """Return a threshold if a rare class of two would hardly ever be predicted, and else None.

    It flags as many rows as are positive. It is set by that count and by no row's own label, so
    the precision and recall measured at it are not optimistic.
    """
    positive_count = np.sum(y == positive)
    is_rare = probabilities.shape[1] == 2 and 0 < positive_count < _RARE * len(y)
    if not is_rare or np.sum(probabilities[:, positive] > 0.5) >= _MIN_RECALL * positive_count:
        return None
    return float(f"{np.sort(probabilities[:, positive])[-positive_count]:.3g}")
