"""The small forest whose residuals show whether rows depend on each other."""

import numpy as np

from lib import trees
from lib.toolbox._io.inference import TEXT
from lib.toolbox._selection.samples import Samples

MIN_PROBE_ROWS = 30
MAX_PROBE_ROWS = 2000
MAX_PROBES = 4


def get_probe_targets(samples: Samples) -> np.ndarray:
    """Return class indicators, or ranks, so that no outlier decides a test."""
    if samples.n_classes:
        return samples.targets
    sorted_y = np.sort(samples.y)
    doubled_ranks = sorted_y.searchsorted(samples.y) + sorted_y.searchsorted(samples.y, "right")
    return doubled_ranks[:, None].astype(float)


def compute_residuals(
    samples: Samples, splits: list[tuple[np.ndarray, np.ndarray]], seed: int
) -> np.ndarray:
    """Return a forest's residuals on the test rows of `splits`, which are pairs of masks."""
    columns = [j for j in samples.used_columns if samples.column_types[j] != TEXT]
    X = samples.features.X[:, columns]
    targets = get_probe_targets(samples)
    y = samples.y if samples.n_classes else targets[:, 0]
    forest_class = trees.ExtraTreesClassifier if samples.n_classes else trees.ExtraTreesRegressor
    forest = forest_class(
        n_estimators=24,
        max_features=min(len(columns), 30),
        min_samples_leaf=3,
        random_state=seed,
    )
    residuals = targets.copy()
    for is_training, is_test in splits:
        if not columns or not np.ptp(y[is_training]):
            residuals[is_test] -= targets[is_training].mean(axis=0)
            continue
        forest.fit(X[is_training], y[is_training])
        if samples.n_classes:
            residuals[np.ix_(is_test, forest.classes_)] -= forest.predict_proba(X[is_test])
        else:
            residuals[is_test, 0] -= forest.predict(X[is_test])
    return residuals
