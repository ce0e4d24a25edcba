"""The held-out losses of AutoGluon and CatBoost on the tables that `real_tables` exports.

AutoGluon pins other versions of our dependencies, so this script imports nothing of ours, and
runs in an environment of its own: ``python toolbox_peers.py TABLE_DIRECTORY``. It adds the tables
that `toolbox_peers.json` lacks.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.metrics import log_loss, root_mean_squared_error

AUTOGLUON_SECONDS = 60
RESULTS = Path(__file__).with_suffix(".json")


def predict_with_autogluon(train, test, is_classification):
    problem_type = "regression"
    if is_classification:
        problem_type = "binary" if train["TARGET"].nunique() == 2 else "multiclass"
    metric = "log_loss" if is_classification else "root_mean_squared_error"
    with tempfile.TemporaryDirectory() as directory:
        model = TabularPredictor("TARGET", problem_type, metric, directory, verbosity=0).fit(
            train,
            num_bag_folds=8,
            time_limit=AUTOGLUON_SECONDS,
            num_cpus=1,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        return model.predict_proba(test) if is_classification else model.predict(test)


def predict_with_catboost(train, test, is_classification):
    categories = list(train.select_dtypes("category"))
    X_train, X_test = (
        part.drop(columns="TARGET").astype(dict.fromkeys(categories, str)) for part in (train, test)
    )
    model_class = CatBoostClassifier if is_classification else CatBoostRegressor
    model = model_class(thread_count=1, verbose=0, allow_writing_files=False)
    model.fit(X_train, train["TARGET"], cat_features=categories)
    return model.predict_proba(X_test) if is_classification else model.predict(X_test)


def main(directory):
    results = json.loads(RESULTS.read_text(encoding="utf-8")) if RESULTS.exists() else {}
    for file in sorted(directory.glob("*.train.parquet"), key=lambda file: file.stat().st_mtime):
        name = file.name.partition(".")[0]
        if name in results:
            continue
        train = pd.read_parquet(file)
        test = pd.read_parquet(directory / f"{name}.test.parquet")
        is_classification = train["TARGET"].dtype.kind == "i"
        compute_loss = log_loss if is_classification else root_mean_squared_error
        results[name] = {}
        for peer, predict in [
            ("AutoGluon", predict_with_autogluon),
            ("CatBoost", predict_with_catboost),
        ]:
            start = time.process_time()
            loss = compute_loss(test["TARGET"], predict(train, test, is_classification))
            results[name][peer] = {"loss": loss, "seconds": round(time.process_time() - start, 1)}
        RESULTS.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
