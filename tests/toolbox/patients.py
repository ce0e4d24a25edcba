"""A small made-up table with a column of every kind."""

import numpy as np
import pandas as pd

from lib.toolbox._selection.samples import Samples, fit_table_encoder


def make_patient_table(n=60, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "patient_id": [f"{i:04}" for i in range(n)],
            "visit": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 500, n), "D"),
            "age": rng.integers(20, 90, n),
            "cost": rng.lognormal(7, 1, n).round(2),
            "city": rng.choice(["Zürich", "São Paulo", "Oslo"], n),
        }
    )
    table.loc[[3, 9], "cost"] = np.nan
    return table.assign(outcome=np.where(table.age + rng.normal(0, 8, n) > 55, "ill", "well"))


def make_samples(X, y, n_classes):
    encoder = fit_table_encoder(X)
    return Samples(encoder.transform(X), tuple(encoder.column_types), y, np.ones(len(y)), n_classes)


def run_serially(task, items):
    return list(map(task, items))
