"""An `Analysis` as one self-contained HTML page."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from sklearn.metrics import roc_auc_score

from lib._paths import ROOT
from lib.toolbox._io.dataset import Dataset
from lib.toolbox._io.inference import CATEGORY, DATE, TEXT
from lib.toolbox._io.target import CLASSIFICATION
from lib.toolbox._reporting import charts, formatting
from lib.toolbox._reporting.analysis import Analysis
from lib.toolbox._reporting.classification import count_confusions, get_probabilities
from lib.toolbox._reporting.rules import list_rules
from lib.toolbox._reporting.summary import write_summary
from lib.toolbox._reporting.templates import render_template
from lib.toolbox._selection.candidates import BASELINE, BLEND

CHAPTERS = {
    BLEND: "12-epilogue/bake-off",
    BASELINE: "00-induction/no-free-lunch",
    "linear": "04-networks-at-work/industry",
    "naive Bayes": "10-text/categorization",
    "neighbours": "02-expert-systems/cases",
    "tree": "00-induction/decision-trees",
    "random forest": "07-ensembles/random-forests",
    "extra trees": "07-ensembles/random-forests",
    "AdaBoost": "07-ensembles/boosting",
    "gradient boosting": "07-ensembles/boosting",
    "SVM": "06-learning-theory/support-vectors",
    "network": "03-connectionism/backpropagation",
    "using": "toolbox/your-data",
    "trusting": "toolbox/trusting-a-score",
}


def get_page_link(page: str, book: str | None) -> str:
    """Return the address of a chapter's `page` in the site at `book`, or else on this machine.

    A `book` that ends in ``/lab/tree`` is a JupyterLab server, which opens the page's source.
    """
    if book is not None:
        book = book.rstrip("/")
        return f"{book}/chapters/{page}.{'md' if book.endswith('/lab/tree') else 'html'}"
    built = ROOT / "_build" / "html" / "chapters" / f"{page}.html"
    return (built if built.exists() else ROOT / "chapters" / f"{page}.md").as_uri()


def render_report(
    analysis: Analysis, notes: Sequence[str], warnings: Sequence[str], book: str | None
) -> str:
    """Return the page. Jinja escapes every name and cell."""
    dataset = analysis.dataset
    results = analysis.selection.lead_results
    has_classes = analysis.rule is not None
    leaderboard = analysis.leaderboard.copy()
    leaderboard.columns = ["loss", "low", "high", "secondary", *leaderboard.columns[4:]]
    used = [analysis.encoder.names[j] for j in results.samples.used_columns]
    return render_template(
        "report.html",
        analysis=analysis,
        dataset=dataset,
        summary=write_summary(analysis),
        notes=list(map(_quote_options, notes)),
        warnings=list(map(_quote_options, warnings)),
        has_classes=has_classes,
        results=results,
        leaderboard=leaderboard,
        columns=list(_describe_columns(dataset, used)),
        rules=list(
            list_rules(dataset.X[dataset.X.columns.intersection(used)], dataset.y, has_classes)
        ),
        learning_chart=charts.draw_learning_curve(analysis.learning_curve, has_classes),
        links={name: get_page_link(page, book) for name, page in CHAPTERS.items()},
        **_build_diagnostics(analysis),
    )


def _quote_options(message: str) -> str:
    return re.sub(r"`([a-z_]+)`", r"“\1”", message)


def _build_diagnostics(analysis: Analysis) -> dict[str, Any]:
    """Return the template's variables for the residuals, or for confusions and calibration."""
    results = analysis.selection.lead_results
    route = analysis.selection.lead_route
    y = results.y
    if analysis.rule is None:
        assert route.intervals is not None
        predictions = results.scores[BLEND][:, 0]
        return {
            "chart": charts.draw_residuals(predictions, y, route.intervals, route.blend.lower_bound)
        }
    probabilities = get_probabilities(results)
    labels = analysis.labels
    is_positive = y == analysis.rule.positive
    positive_probabilities = probabilities[:, analysis.rule.positive]
    if len(labels) == 2:
        chart = charts.draw_calibration(positive_probabilities, is_positive)
    else:
        chart = charts.draw_calibration(
            probabilities.max(axis=1), probabilities.argmax(axis=1) == y
        )
    has_both = 0 < is_positive.mean() < 1
    return {
        "chart": chart,
        "positive": labels[analysis.rule.positive],
        "confusions": pd.DataFrame(count_confusions(results, analysis.rule), labels, labels),
        "roc_area": roc_auc_score(is_positive, positive_probabilities) if has_both else None,
    }


def _describe_columns(dataset: Dataset, used: Sequence[str]) -> Iterator[tuple[str, str, str, str]]:
    """Yield each column's name, type, number of missing values and contents."""
    schemas = {schema.name: schema for schema in dataset.schema.columns}
    for name, column_type in dataset.descriptions.items():
        if name in dataset.unused:
            yield name, column_type, "", f"Not a feature: {dataset.unused[name]}."
            continue
        is_target = name == dataset.y.name
        values = dataset.y if is_target else dataset.X[name]
        if dataset.task == CLASSIFICATION if is_target else column_type == CATEGORY:
            counts = values.value_counts()
            contents = formatting.join_names([f"{label} ({n:,})" for label, n in counts.items()])
        elif column_type == TEXT:
            contents = f"{values.nunique():,} different texts, read as bags of words"
        elif column_type == DATE:
            contents = f"{values.min():%Y-%m-%d} to {values.max():%Y-%m-%d}"
        else:
            low, high, median = (
                formatting.format_number(q)
                if is_target
                else formatting.format_value(q, schemas[name], [])
                for q in values.quantile([0, 1, 0.5])
            )
            contents = f"{low} to {high}, median {median}"
        role = f"target, for {dataset.task}" if is_target else column_type
        if not is_target and name not in used:
            role += ", not a feature of the first blend"
        yield name, role, f"{values.isna().sum():,}", contents
