"""FRAME against a NumPy Gibbs sampler, and the face detectors against scikit-learn's learners."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.naive_bayes import CategoricalNB

from lib import vision
from lib.datasets import load_image, load_orl
from lib.vision.frame import N_BINS, N_LEVELS
from tests.benchmarks.timing import race

TITLE = "Textures and detectors"
FILTERS = [[[1]], [[1, -1]], [[1], [-1]], [[0, -1, 0], [-1, 4, -1], [0, -1, 0]]]
FILTER_SIDE = 3
N_ROUNDS = 25
N_CANDIDATES = 500


def learn_with_numpy(model, n_sweeps):
    """Resample together each lattice of pixels that are too far apart to share a response."""
    rng = np.random.default_rng(0)
    selected = model.selected_filters
    taps, weights = model._build_taps(selected)
    size = len(model.sample)
    lattice = FILTER_SIDE * np.indices((size // FILTER_SIDE,) * 2).reshape(2, -1)
    filters, row_offsets, column_offsets = taps.T[:, :, None]
    weights = weights[:, None]
    levels = np.arange(N_LEVELS)[:, None, None]
    for _ in range(n_sweeps):
        responses = np.array(
            [model._scale_responses(model._apply_filter(model.sample, k), k) for k in selected]
        )
        for corner in np.ndindex(FILTER_SIDE, FILTER_SIDE):
            y, x = lattice + np.array(corner)[:, None]
            affected = filters, (y - row_offsets) % size, (x - column_offsets) % size
            at_zero = responses[affected] - weights * model.sample[y, x]
            bins = (at_zero + weights * levels).astype(int).clip(0, N_BINS - 1)
            energies = model.potentials[filters, bins].sum(axis=1)
            model.sample[y, x] = (rng.gumbel(size=energies.shape) - energies).argmax(axis=0)
            responses[affected] = at_zero + weights * model.sample[y, x]
        model.potentials += model._compute_histogram_errors(model.sample, selected)


def compute_histogram_error(learn, texture):
    model = vision.Frame(texture, FILTERS, size=63, random_state=0)
    model.selected_filters = list(range(len(FILTERS)))
    learn(model, 50)
    return model.histogram_distances().mean()


def detect_with_cascade(positives, negatives, windows):
    cascade = vision.Cascade(
        positives, negatives, (N_ROUNDS,), subsample_size=N_CANDIDATES, random_state=0
    )
    return cascade(windows) == 1


def detect_with_adaboost(positives, negatives, windows):
    """Train one stage as `Cascade` does, and compute only the selected features to predict."""
    rng = np.random.default_rng(0)
    features = vision.rectangle_features()
    candidates = features[rng.permutation(features.shape[0])[:N_CANDIDATES]]
    train = np.concatenate([positives, rng.permutation(negatives)[:N_CANDIDATES]])
    X, X_test = (vision.integral_image(w).reshape(len(w), -1) for w in (train, windows))
    y = np.arange(len(X)) < len(positives)
    model = AdaBoostClassifier(n_estimators=N_ROUNDS, random_state=0).fit(X @ candidates.T, y)
    selected = candidates[np.flatnonzero(model.feature_importances_)]
    model.fit(X @ selected.T, y)
    threshold = np.quantile(model.decision_function(X[y] @ selected.T), 0.005, method="lower")
    return model.decision_function(X_test @ selected.T) >= threshold


def detect_with_histograms(positives, negatives, windows):
    return vision.WaveletHistograms(positives, negatives)(windows) > 0


def detect_with_naive_bayes(encode, positives, negatives, windows):
    X = encode(np.concatenate([positives, negatives]))
    model = CategoricalNB(fit_prior=False, min_categories=81)
    return model.fit(X, np.arange(len(X)) < len(positives)).predict(encode(windows))


def benchmark_detectors() -> Iterator[dict]:
    """The error is the mean of the miss rate and the false-positive rate."""
    portraits = load_orl()
    positives = vision.face_windows(portraits[:30], 2, 0)
    test_positives = vision.face_windows(portraits[30:], 1, 0)
    negatives, test_negatives = (
        vision.standardize(vision.scan(vision.crop(load_image(name), [(0, 0, 300)], 150)[0])[0])
        for name in ("camera", "coins")
    )
    windows = np.concatenate([test_positives, test_negatives])

    def compute_error(detect):
        is_detected = detect(positives, negatives, windows)
        hits, false_alarms = np.split(is_detected, [len(test_positives)])
        return (1 - hits.mean() + false_alarms.mean()) / 2

    encode = partial(vision.WaveletHistograms(positives, negatives)._encode_patterns, "windows")
    for name, detect, peer, detect_with_peer in [
        (
            f"Viola-Jones stage of {N_ROUNDS} rounds",
            detect_with_cascade,
            "scikit-learn's AdaBoost",
            detect_with_adaboost,
        ),
        (
            "Wavelet histograms",
            detect_with_histograms,
            "scikit-learn's naive Bayes",
            partial(detect_with_naive_bayes, encode),
        ),
    ]:
        yield from race(
            f"{name}, training and then {len(windows):,} windows",
            partial(compute_error, detect),
            {peer: partial(compute_error, detect_with_peer)},
        )


def rows() -> Iterator[dict]:
    texture = vision.crop(load_image("grass"), [(128, 128, 256)], 128)[0]
    yield from race(
        "FRAME, four filters, 50 sweeps of 63 by 63",
        partial(compute_histogram_error, vision.Frame.learn, texture),
        {"NumPy": partial(compute_histogram_error, learn_with_numpy, texture)},
    )
    yield from benchmark_detectors()
