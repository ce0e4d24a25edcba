"""Kernels of the instance-based learners IB1, IB2 and IB3.

Numeric features are scaled to their range, and NaN marks a missing value.
"""

import numpy as np

from lib._jit import jit

# The columns of a classification record.
_SUCCESSES = 0
_TRIALS = 1


@jit(inline=True)
def compute_squared_distance(a: np.ndarray, b: np.ndarray, is_categorical: np.ndarray) -> float:
    """Return the squared distance, in which a missing value or a different category adds 1."""
    total = 0.0
    for column in range(len(a)):
        difference = a[column] - b[column]
        total += (
            1.0
            if np.isnan(difference) | (is_categorical[column] & (difference != 0))
            else difference * difference
        )
    return total


@jit
def find_nearest(
    X: np.ndarray,
    prototypes: np.ndarray,
    is_categorical: np.ndarray,
    squared_distances: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Write each row's nearest prototype, the earliest among ties, and its squared distance."""
    for row in range(len(X)):
        squared_distances[row] = np.inf
        indices[row] = 0
        for instance in range(len(prototypes)):
            squared_distance = compute_squared_distance(
                X[row], prototypes[instance], is_categorical
            )
            if squared_distance < squared_distances[row]:
                squared_distances[row] = squared_distance
                indices[row] = instance


@jit(inline=True)
def compute_wilson_interval(n_successes: int, n_trials: int, z: float) -> tuple[float, float]:
    """Return Wilson's interval for a proportion. With no trials it is (0, 1)."""
    half_width = z * np.sqrt(n_successes * (n_trials - n_successes) / max(n_trials, 1) + z * z / 4)
    center = n_successes + z * z / 2
    return (center - half_width) / (n_trials + z * z), (center + half_width) / (n_trials + z * z)


@jit(inline=True)
def is_acceptable(record: np.ndarray, class_count: int, n_seen: int, z: float) -> bool:
    """Return whether a record's accuracy is significantly above its class's frequency."""
    min_accuracy, _ = compute_wilson_interval(record[_SUCCESSES], record[_TRIALS], z)
    _, max_frequency = compute_wilson_interval(class_count, n_seen, z)
    return min_accuracy > max_frequency


@jit(allocates=True)
def select_instances(
    X: np.ndarray,
    labels: np.ndarray,
    is_categorical: np.ndarray,
    start: int,
    draws: np.ndarray,
    stored: np.ndarray,
    records: np.ndarray,
    z: tuple[float, float] | None,
) -> np.ndarray:
    """Process one sample for each of `draws`, from `start` on, and return the stored indices.

    `z` holds IB3's critical values for accepting and for dropping an instance. For IB2 it is None,
    and Numba then compiles the record keeping away.
    """
    n_stored = len(stored)
    class_counts = np.zeros(labels.max() + 1, np.intp)
    for label in labels[:start]:
        class_counts[label] += 1
    stored = np.concatenate((stored, np.empty(len(draws), np.intp)))
    squared_distances = np.empty(len(stored))
    for sample in range(start, start + len(draws)):
        # Find the nearest acceptable instance, or else take a random one.
        nearest = -1
        squared_radius = np.inf
        for position in range(n_stored):
            instance = stored[position]
            squared_distances[position] = compute_squared_distance(
                X[sample], X[instance], is_categorical
            )
            if squared_distances[position] < squared_radius and (
                z is None
                or is_acceptable(records[instance], class_counts[labels[instance]], sample, z[0])
            ):
                nearest = instance
                squared_radius = squared_distances[position]
        if nearest < 0 and n_stored:
            position = int(draws[sample - start] * n_stored)
            nearest = stored[position]
            squared_radius = squared_distances[position]
        class_counts[labels[sample]] += 1
        if z is not None:
            # Update the records of the instances at least as near, and drop the poor ones.
            n_retained = 0
            for position in range(n_stored):
                instance = stored[position]
                if squared_distances[position] <= squared_radius:
                    is_correct = labels[instance] == labels[sample]
                    records[instance, _SUCCESSES] += int(is_correct)  # branch-free
                    records[instance, _TRIALS] += 1
                    _, max_accuracy = compute_wilson_interval(
                        records[instance, _SUCCESSES], records[instance, _TRIALS], z[1]
                    )
                    min_frequency, _ = compute_wilson_interval(
                        class_counts[labels[instance]], sample + 1, z[1]
                    )
                    if max_accuracy < min_frequency:
                        continue
                stored[n_retained] = instance
                n_retained += 1
            n_stored = n_retained
        # Store the sample if it was misclassified.
        if nearest < 0 or labels[nearest] != labels[sample]:
            stored[n_stored] = sample
            records[sample] = (
                0 if z is None else 1
            )  # IB3 counts a first success on the sample itself
            n_stored += 1
    return stored[:n_stored]
