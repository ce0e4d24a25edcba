"""The bake-off's held-out loss against those of AutoGluon and CatBoost.

The peers take half an hour and another environment, so `toolbox_peers.py` stores their losses.
"""

import json
import time
from pathlib import Path

from sklearn.metrics import log_loss, root_mean_squared_error

from lib.toolbox import BakeoffClassifier, BakeoffRegressor
from tests.benchmarks.real_tables import DESIGN, SET_ASIDE, get_table_name, split_table

TITLE = "The toolbox: held-out loss"
PEER_RESULTS = Path(__file__).with_name("toolbox_peers.json")


def compare_with_peers(description, peer_results):
    X_train, X_test, y_train, y_test, is_classification = split_table(description)
    estimator_class = BakeoffClassifier if is_classification else BakeoffRegressor
    start = time.process_time()
    model = estimator_class(nested=False).fit(X_train, y_train)  # nesting changes only the estimate
    seconds = time.process_time() - start
    if is_classification:
        loss = log_loss(y_test, model.predict_proba(X_test))
    else:
        loss = root_mean_squared_error(y_test, model.predict(X_test))
    row = {
        "Table": get_table_name(description),
        "Loss": "log loss" if is_classification else "RMSE",
        "Ours": float(loss),
        "CPU, s": seconds,
    }
    for peer, result in peer_results[row["Table"]].items():
        row[f"Ours over {peer}'s, %"] = round(100 * (loss / result["loss"] - 1), 1)
        row[f"{peer}'s CPU, s"] = result["seconds"]
    return row


def rows():
    peer_results = json.loads(PEER_RESULTS.read_text(encoding="utf-8"))
    for description in ("ionosphere", "modeldata/Sacramento price"):
        compare_with_peers(description, peer_results)  # compiles
    for caption, descriptions in [("Set aside", SET_ASIDE), ("Used for the design", DESIGN)]:
        for description in descriptions:
            yield {"table": caption, **compare_with_peers(description, peer_results)}
