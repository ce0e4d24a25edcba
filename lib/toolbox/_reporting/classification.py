"""Out-of-fold measures of a classifier: confusions, and precision and recall by threshold."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from lib.toolbox._selection.candidates import BLEND
from lib.toolbox._selection.cross_validation import CVResults
from lib.toolbox._selection.decision import DecisionRule

_THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def get_probabilities(results: CVResults) -> np.ndarray:
    """Return the blend's out-of-fold class probabilities."""
    return softmax(results.scores[BLEND], axis=1)


def measure_flags(is_flagged: np.ndarray, is_positive: np.ndarray) -> dict[str, float]:
    """Return the fraction flagged, and the flags' precision, recall and lift. 0 / 0 gives NaN."""
    hits = np.sum(is_flagged & is_positive)
    with np.errstate(invalid="ignore", divide="ignore"):
        precision = hits / is_flagged.sum()
        return {
            "flagged": is_flagged.mean(),
            "precision": precision,
            "recall": hits / is_positive.sum(),
            "lift": precision / is_positive.mean(),
        }


def tabulate_thresholds(results: CVResults, rule: DecisionRule) -> pd.DataFrame:
    """Return `measure_flags` for the positive class at the rule's threshold and others."""
    probabilities = get_probabilities(results)[:, rule.positive]
    is_positive = results.y == rule.positive
    thresholds = sorted({*_THRESHOLDS, rule.threshold or 0.5})
    rows = [measure_flags(probabilities >= threshold, is_positive) for threshold in thresholds]
    return pd.DataFrame(rows, pd.Index(thresholds, name="threshold"))


def count_confusions(results: CVResults, rule: DecisionRule) -> np.ndarray:
    """Return the confusion matrix, with a row for each actual class."""
    n_classes = results.samples.n_classes
    cells = results.y * n_classes + rule.predict_classes(get_probabilities(results))
    return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)
