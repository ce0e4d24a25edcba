"""The time and peak memory of `pregpu bakeoff` and `pregpu predict`. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_classification, make_regression

TITLE = "The toolbox: time and memory"
# Rows, columns and classes; 0 classes is a regression.
SHAPES = [
    *((n_rows, 20, n_classes) for n_rows in (200, 1000) for n_classes in (2, 5, 0)),
    (5000, 20, 2),
    (50_000, 20, 2),
    (1000, 1999, 2),
    (5000, 20, 50),
    (500_000, 20, 2),
]


def run_command(*arguments):
    """Return the seconds and the peak resident megabytes of one `pregpu` command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "lib.cli", *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} ended with status {status}")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def write_tables(directory, n_rows, n_columns, n_classes):
    options = {"n_informative": 10, "random_state": 0}
    if n_classes:
        X, y = make_classification(n_rows + 1000, n_columns, n_classes=n_classes, **options)
        y = [f"class {label}" for label in y]
    else:
        X, y = make_regression(n_rows + 1000, n_columns, noise=10, **options)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    table[:n_rows].to_csv(directory / "past.csv", index=False, float_format="%.6g")
    table[n_rows:].to_csv(directory / "new.csv", index=False, float_format="%.6g")


def measure_shape(n_rows, n_columns, n_classes):
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_tables(directory, n_rows, n_columns, n_classes)
        fit = run_command("bakeoff", directory / "past.csv", "--target=y", "--out", directory)
        model = directory / "model.pregpu"
        seconds, _ = run_command(
            "predict", model, directory / "new.csv", "--out", directory / "p.csv"
        )
        size = model.stat().st_size / 1e6
    return {
        "Rows by columns": f"{n_rows:,} by {n_columns:,}",
        "Classes": str(n_classes or "A number"),
        "Time, s": fit[0],
        "Peak memory, MB": round(fit[1]),
        "Model file, MB": size,
        "Predict, s": seconds,
    }


def rows():
    for shape in SHAPES[:3]:
        measure_shape(*shape)  # compiles
    for shape in SHAPES:
        yield measure_shape(*shape)
